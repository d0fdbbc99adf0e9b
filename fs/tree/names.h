/* Makes and removes names anywhere in the mount. Nodes come with a reference. */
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
/* setattr. `handle` may be NULL. */
int cf_fs_change(cf_request *request, cf_node *node, cf_handle *handle, const cf_setattr *change);

/* ---- The parts that a rename shares ---- */

/* Refuses a name that no table or column in that directory can have. */
int cf_names_check_file(cf_request *request, const cf_node *parent, const char *name);
int cf_names_check_dataset(cf_request *request, const char *name);
/* Drops a dataset or a blob column, if it is empty. */
int cf_names_drop_directory(cf_request *request, cf_node *parent, cf_node *node, const char *name);
int cf_names_hide_table(cf_request *request, const cf_node *root, const char *name);
#endif
