/* Column and table files that are open for writing.
 *
 * The bytes gather in a spool and change nothing until they commit, whole. Once refused, a writer
 * stays refused. */
#ifndef CF_FS_WRITER_H
#define CF_FS_WRITER_H
#include "fs/file/handle.h"

int cf_writer_open(cf_request *request, cf_handle *handle);
/* Changes the size of a node's writer. Without one, nothing changes. */
int cf_writer_change(cf_request *request, cf_node *node, const cf_setattr *change);
/* For a new file that is still open: forgets it, or has it commit under another name. */
void cf_writer_discard(cf_request *request, cf_node *node);
int cf_writer_rename(cf_request *request, cf_node *node, cf_node *parent, const char *name,
                     bool replaces);
#endif
