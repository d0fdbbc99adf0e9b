/* The FUSE handlers. They only translate: the session's user data is the cf_fs. */
#ifndef CF_FS_OPS_H
#define CF_FS_OPS_H
#include <fuse_lowlevel.h>

extern const struct fuse_lowlevel_ops cf_fs_ops;
#endif
