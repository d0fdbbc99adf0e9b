/* Ends mounts. */
#include "fs/fuse/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fs/fs.h"
#include "fs/fuse/control.h"
#include "src/base/io.h"
#include "src/locate/locate.h"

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
    cf_mount mount;
    int rc = cf_locate_mount(mountpoint, &mount, err);

    if (rc > 0)
        rc = detach(mount.point, true);
    /* fusermount3 may have been quicker. */
    if (rc == 0 || cf_locate_mount(mountpoint, &mount, err) == 0)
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
    struct pollfd daemon = {.events = POLLIN};
    cf_mount mount;
    int rc = cf_locate_mount(mountpoint, &mount, err);

    if (rc < 0)
        return rc;
    if (rc == 0)
        return cf_fail(err, -EINVAL, "%s is not a colfs mount point", mountpoint);
    int synced = call_daemon(mount.point, &daemon.fd);
    rc = detach(mount.point, false);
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
                       mount.store, strerror(-synced));
    return 0;
}
