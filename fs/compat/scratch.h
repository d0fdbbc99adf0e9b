/* Scratch files: what editors, rsync and sed write beside a column or a table, and then rename
 * over it. They are plain files until then. */
#ifndef CF_FS_SCRATCH_H
#define CF_FS_SCRATCH_H
#include "fs/file/handle.h"

/* Whether a name in the root or in a dataset can only be a scratch file's. */
bool cf_is_scratch_name(const cf_node *parent, const char *name);
/* Whether a file is being made as mkstemp makes one. `mode` is before the umask. */
bool cf_is_temporary(int flags, uint32_t mode);

int cf_scratch_create(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
                      cf_node **out);
int cf_scratch_open(cf_request *request, cf_handle *handle);
int cf_scratch_change(cf_request *request, cf_node *node, const cf_setattr *change);
int cf_scratch_remove(cf_request *request, cf_node *parent, const char *name);
#endif
