/* Ends mounts. */
#include "fs/fuse/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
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

#include "fs/fs.h"
#include "src/base/io.h"
#include "src/locate/control.h"
#include "src/locate/locate.h"
#include "src/locate/mount_table.h"

/* For a daemon that has nothing left to sync, and that no process in sight keeps mounted. */
#define PATIENCE_MS 8000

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

typedef struct holder {
    const char *device;
    char point[PATH_MAX];
} holder;

static void match_device(void *context, const cf_mount_line *line)
{
    holder *h = context;

    if (strcmp(line->device, h->device) == 0)
        snprintf(h->point, sizeof h->point, "%s", line->point);
}

/* A bind mount, or a copy in another mount namespace, keeps the daemon serving. */
static bool is_mounted_elsewhere(const cf_mount *mount, cf_buf *note)
{
    holder h = {.device = mount->device};
    glob_t tables = {0};

    glob("/proc/[0-9]*/mountinfo", GLOB_NOSORT, NULL, &tables);
    for (size_t i = 0; i < tables.gl_pathc && !h.point[0]; i++)
        if (cf_mount_table_read(tables.gl_pathv[i], match_device, &h) == 0 && h.point[0])
            cf_buf_printf(note, "the store is still mounted on %s for process %ld", h.point,
                          strtol(tables.gl_pathv[i] + strlen("/proc/"), NULL, 10));
    globfree(&tables);
    return h.point[0];
}

static bool has_gone(int daemon, int milliseconds)
{
    int ready;

    while ((ready = poll(&(struct pollfd){daemon, POLLIN, 0}, 1, milliseconds)) < 0 &&
           errno == EINTR)
        ;
    return ready != 0;
}

static void await_daemon(int daemon, const cf_mount *mount, cf_buf *note)
{
    if (has_gone(daemon, PATIENCE_MS / 100))
        return;
    if (!is_mounted_elsewhere(mount, note)) {
        if (has_gone(daemon, PATIENCE_MS))
            return;
        cf_buf_printf(note, "the store may still be mounted in another mount namespace");
    }
    cf_buf_printf(note, ", so its daemon goes on; all writes so far are on disk");
}

int cf_fs_unmount(const char *mountpoint, cf_buf *note, cf_error *err)
{
    int daemon;
    cf_mount mount;
    int rc = cf_locate_mount(mountpoint, &mount, err);

    if (rc < 0)
        return rc;
    if (rc == 0)
        return cf_fail(err, -EINVAL, "%s is not a colfs mount point", mountpoint);
    int synced = call_daemon(mount.point, &daemon);
    rc = detach(mount.point, false);
    if (rc == 0 && daemon >= 0)
        await_daemon(daemon, &mount, note);
    cf_io_close(daemon);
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
