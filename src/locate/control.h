/* What commands ask of a mount's daemon, by ioctl on a directory of the mount. */
#ifndef CF_LOCATE_CONTROL_H
#define CF_LOCATE_CONTROL_H
#include <limits.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

typedef struct cf_fs_daemon {
    uint64_t pid_namespace;
    int32_t pid;
    int32_t code; /* of the sync */
} cf_fs_daemon;

#define CF_FS_SYNC _IOR('C', 0xf5, cf_fs_daemon)
/* Gives the store's path or address, where the table of mounts does not have it. */
#define CF_FS_STORE _IOR('C', 0xf6, char[PATH_MAX])

static inline uint64_t cf_fs_pid_namespace(void)
{
    struct stat status;

    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}
#endif
