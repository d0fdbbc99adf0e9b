/* Scratch files: what editors, rsync and sed write beside a column or a table, and then rename
 * over it. They are plain files until then. */
#ifndef CF_FS_SCRATCH_H
#define CF_FS_SCRATCH_H
#include "fs/compat/callers.h"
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
/* To another scratch name, or else into the column or table `to`. If the file is still being
 * written, that happens at its close. */
int cf_scratch_rename(cf_request *request, cf_node *parent, cf_node *node, const char *from,
                      const char *to);
/* Makes a scratch file with the bytes of a column or table node. `former`, unless NULL, is the
 * column, whose place and type the file regains if it is renamed to a new column. */
int cf_scratch_copy(cf_request *request, cf_node *parent, cf_node *source, const char *name,
                    const cf_former *former);
#endif
