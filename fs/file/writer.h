/* Column and table files that are open for writing.
 *
 * The bytes gather in a spool and change nothing until they commit, whole. Once refused, a draft
 * stays refused. */
#ifndef CF_FS_WRITER_H
#define CF_FS_WRITER_H
#include "fs/file/handle.h"

int cf_draft_open(cf_request *request, cf_handle *handle);
/* Changes the size of a private node's draft, if it has one. */
int cf_draft_change(cf_request *request, cf_node *node, const cf_change *change);
/* For a new file that is still open: forgets it, or has it commit under another name. */
void cf_draft_discard(cf_request *request, cf_node *node);
int cf_draft_rename(cf_request *request, cf_node *node, cf_node *parent, const char *name,
                    bool replaces);
#endif
