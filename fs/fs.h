/* The mount: a FUSE daemon that shows a store as directories and files. */
#ifndef CF_FS_H
#define CF_FS_H
#include "src/base/error.h"

typedef struct cf_fs_options {
    const char *store, *mountpoint; /* both are made if they are missing */
    bool foreground;                /* serve in this process, and return after the unmount */
    bool read_only;
    bool nested;         /* infer lists and structs from JSON */
    size_t cache_bytes;  /* 0 for the default */
    const char *options; /* as mount(8) takes them, or NULL */
} cf_fs_options;

/* Returns once a daemon serves the mount. A mount point /dev/fd/N is one that mount.fuse3 has made.
 * It forks, so call it before starting any thread. */
int cf_fs_mount(const cf_fs_options *options, cf_error *err);
/* Returns once the daemon has synced the store, closed it and gone. A daemon that still serves
 * another mount point stays, and `note` then says so. */
int cf_fs_unmount(const char *mountpoint, cf_buf *note, cf_error *err);
#endif
