/* Finds mounts in the kernel's table, and ends them. */
#include "fs/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <mntent.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fs/control.h"
#include "fs/fs.h"
#include "src/base/io.h"

/* A mount whose daemon died cannot be looked at, so then only its parent is resolved. */
static bool resolve(const char *path, char out[PATH_MAX])
{
    char above[PATH_MAX], name[PATH_MAX], parent[PATH_MAX];

    if (realpath(path, out))
        return true;
    if (snprintf(above, sizeof above, "%s", path) >= PATH_MAX)
        return false;
    memcpy(name, above, sizeof name);
    return realpath(dirname(above), parent) &&
           snprintf(out, PATH_MAX, "%s/%s", parent[1] ? parent : "", basename(name)) < PATH_MAX;
}

int cf_fs_store_of(const char *path, char store[PATH_MAX], cf_error *err)
{
    char wanted[PATH_MAX], line[4 * PATH_MAX];
    struct mntent entry;
    bool found = false;

    if (!resolve(path, wanted))
        return 0;
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return errno == ENOENT ? 0 : cf_fail_errno(err, "cannot read /proc/self/mounts");
    /* The last mount on a directory covers the earlier ones. */
    while (getmntent_r(table, &entry, line, sizeof line)) {
        if (strcmp(entry.mnt_dir, wanted) != 0)
            continue;
        found = strcmp(entry.mnt_type, CF_FS_TYPE) == 0;
        if (found)
            snprintf(store, PATH_MAX, "%s", entry.mnt_fsname);
    }
    endmntent(table);
    return found;
}

/* Without privilege, only fusermount3 may unmount. It gives no cause that a program can read. */
static int detach(char *path, bool lazily)
{
    char *words[] = {"fusermount3", lazily ? "-uz" : "-u", "-q", "--", path, NULL};
    pid_t child;
    int status;

    if (umount2(path, UMOUNT_NOFOLLOW | (lazily ? MNT_DETACH : 0)) == 0)
        return 0;
    if (errno != EPERM)
        return -errno;
    int rc = posix_spawnp(&child, words[0], NULL, NULL, words, environ);
    if (rc != 0)
        return -rc;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return -errno;
    return status == 0 ? 0 : -EBUSY;
}

int cf_fs_clear_dead(const char *mountpoint, cf_error *err)
{
    char path[PATH_MAX], store[PATH_MAX];
    int rc = resolve(mountpoint, path) ? detach(path, true) : -ENOENT;

    /* fusermount3 may have been quicker. */
    if (rc == 0 || cf_fs_store_of(mountpoint, store, err) == 0)
        return 0;
    return cf_fail(err, rc, "the daemon of %s has died: run `fusermount3 -uz %s`", mountpoint,
                   mountpoint);
}

/* Has the daemon sync. Gives a descriptor that is readable once it has gone, or -1. */
static int call_daemon(const char *path, int *daemon)
{
    cf_fs_daemon reply = {0};
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    *daemon = -1;
    if (fd < 0)
        return 0;
    if (ioctl(fd, CF_FS_SYNC, &reply) == 0 && reply.pid_namespace == cf_fs_pid_namespace())
        *daemon = (int)syscall(SYS_pidfd_open, (pid_t)reply.pid, 0);
    close(fd);
    return reply.code;
}

int cf_fs_unmount(const char *mountpoint, cf_error *err)
{
    char path[PATH_MAX], store[PATH_MAX];
    struct pollfd daemon = {.events = POLLIN};
    int rc = cf_fs_store_of(mountpoint, store, err);

    if (rc < 0)
        return rc;
    if (rc == 0 || !resolve(mountpoint, path))
        return cf_fail(err, -EINVAL, "%s is not a colfs mount point", mountpoint);
    int synced = call_daemon(path, &daemon.fd);
    rc = detach(path, false);
    while (rc == 0 && daemon.fd >= 0 && poll(&daemon, 1, -1) < 0 && errno == EINTR)
        ;
    cf_io_close(daemon.fd);
    if (rc == -EBUSY)
        return cf_fail(err, rc, "%s is in use: close its files and leave its directories first",
                       mountpoint);
    if (rc < 0)
        return cf_fail(err, rc, "cannot unmount %s: %s", mountpoint, strerror(-rc));
    if (synced < 0)
        return cf_fail(err, synced, "%s is unmounted, but %s could not be synced: %s", mountpoint,
                       store, strerror(-synced));
    return 0;
}
