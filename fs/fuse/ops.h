/* The FUSE handlers. They only translate: the session's user data is the cf_fs. */
#ifndef CF_FS_OPS_H
#define CF_FS_OPS_H
#include <fuse_lowlevel.h>

struct fuse_lowlevel_ops cf_fs_ops(void);
void cf_fs_add_file_ops(struct fuse_lowlevel_ops *ops);
void cf_fs_add_directory_ops(struct fuse_lowlevel_ops *ops);
void cf_fs_add_lock_ops(struct fuse_lowlevel_ops *ops);
#endif
