/* Renames anywhere in the mount. */
#ifndef CF_FS_RENAME_H
#define CF_FS_RENAME_H
#include "fs/tree/node.h"

int cf_fs_rename(cf_request *request, cf_node *parent, const char *name, cf_node *new_parent,
                 const char *new_name, bool exclusive);
#endif
