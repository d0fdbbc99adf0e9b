/* The mount: a FUSE daemon that shows a store as directories and files.
 *
 * In /proc/self/mountinfo a mount has the type CF_FS_TYPE, and the store's absolute path as its
 * source. */
#ifndef CF_FS_H
#define CF_FS_H
#include <limits.h>

#include "src/base/error.h"

#define CF_FS_TYPE "fuse.colfs"

typedef struct cf_fs_options {
    const char *store, *mountpoint; /* both are made if they are missing */
    bool foreground;                /* serve in this process, and return after the unmount */
    bool read_only;
    size_t cache_bytes;  /* 0 for the default */
    const char *options; /* for FUSE, separated by commas; may be NULL */
} cf_fs_options;

/* Returns once a daemon serves the mount. It forks, so call it before starting any thread. */
int cf_fs_mount(const cf_fs_options *options, cf_error *err);
/* Returns once the daemon has synced the store, closed it and gone. */
int cf_fs_unmount(const char *mountpoint, cf_error *err);
/* If `path` is a colfs mount point, gives its store and returns 1. Otherwise 0 or -errno. */
int cf_fs_store_of(const char *path, char store[PATH_MAX], cf_error *err);
#endif
