/* The names that a directory shows. Each stored value is listed once, so views and tables are not.
 */
#ifndef CF_FS_LISTING_H
#define CF_FS_LISTING_H
#include "fs/tree/node.h"

/* Replaces `out` with the entries: each is the file type's byte (DT_REG), a name and a NUL. */
int cf_listing(cf_request *request, cf_node *directory, cf_buf *out);
/* -ENOTEMPTY if a blob column or a dataset lists anything. */
int cf_listing_check_empty(cf_request *request, cf_node *directory);
#endif
