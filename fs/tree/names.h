/* Makes, removes and renames names anywhere in the mount. Nodes come with a reference. */
#ifndef CF_FS_NAMES_H
#define CF_FS_NAMES_H
#include "fs/file/handle.h"

/* The file exists once the caller has opened the node. */
int cf_fs_create(cf_request *request, cf_node *parent, const char *name, int flags, uint32_t mode,
                 uint32_t umask, cf_node **out);
/* mknod of a regular file, which is how GNU tar makes one that has extended attributes. */
int cf_fs_make_empty(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
                     uint32_t umask, cf_node **out);
int cf_fs_mkdir(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
                cf_node **out);
/* Makes a symlink to `target`, or else a hard link to `source`. */
int cf_fs_link(cf_request *request, cf_node *parent, const char *name, const char *target,
               cf_node *source, cf_node **out);
int cf_fs_remove(cf_request *request, cf_node *parent, const char *name, bool directory);
int cf_fs_rename(cf_request *request, cf_node *parent, const char *name, cf_node *new_parent,
                 const char *new_name, bool exclusive);
/* setattr. `handle` may be NULL. */
int cf_fs_change(cf_request *request, cf_node *node, cf_handle *handle, const cf_setattr *change);
#endif
