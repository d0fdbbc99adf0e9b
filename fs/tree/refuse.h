/* The kernel carries only a number, so the words of a failure go to .errors. */
#ifndef CF_FS_REFUSE_H
#define CF_FS_REFUSE_H
#include "fs/tree/node.h"
#include "src/base/spool.h"

/* Notes the request's failure at a node, or at a name in it, and returns `code`. Keeps `bytes`
 * unless they are NULL or space is short. A request is noted once. */
int cf_refuse(cf_request *request, const cf_node *node, const char *name, int code,
              cf_spool *bytes);
/* Answers a later request on a file that was refused with `code`, and notes nothing more. */
int cf_refuse_again(cf_request *request, int code);
/* The errno to answer with. Notes the failure unless that number says it all. */
int cf_refuse_unless_plain(cf_request *request, const cf_node *node, const char *name, int code);
#endif
