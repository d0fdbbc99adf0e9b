#include "src/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

int cf_io_read_at(int fd, uint64_t offset, void *buf, size_t len, size_t *got)
{
    for (*got = 0; *got < len;) {
        ssize_t n = pread(fd, (char *)buf + *got, len - *got, (off_t)(offset + *got));
        if (n == 0)
            break;
        if (n < 0 && errno != EINTR)
            return -errno;
        *got += n > 0 ? (size_t)n : 0;
    }
    return 0;
}

int cf_io_write_at(int fd, uint64_t offset, const void *buf, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t n = pwrite(fd, (const char *)buf + done, len - done, (off_t)(offset + done));
        if (n < 0 && errno != EINTR)
            return -errno;
        done += n > 0 ? (size_t)n : 0;
    }
    return 0;
}

int cf_io_write(int fd, const void *buf, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t n = write(fd, (const char *)buf + done, len - done);
        if (n < 0 && errno != EINTR)
            return -errno;
        done += n > 0 ? (size_t)n : 0;
    }
    return 0;
}

int cf_io_sync(int fd)
{
    while (fsync(fd) < 0)
        if (errno != EINTR)
            return -errno;
    return 0;
}

int cf_io_sync_data(int fd)
{
    while (fdatasync(fd) < 0)
        if (errno != EINTR)
            return -errno;
    return 0;
}

void cf_io_close(int fd)
{
    int saved = errno;

    if (fd >= 0)
        close(fd);
    errno = saved;
}

/* Only root may give a file away, but any member of a group may give it that group. A filesystem
 * with no owners or modes refuses both, and needs neither. */
static void make_like(int fd, const struct stat *like, mode_t mode)
{
    struct stat made;

    if (fstat(fd, &made) < 0)
        return;
    bool alike = made.st_uid == like->st_uid && made.st_gid == like->st_gid;
    bool changed = !alike && (fchown(fd, like->st_uid, like->st_gid) == 0 ||
                              fchown(fd, (uid_t)-1, like->st_gid) == 0);
    if (changed || (made.st_mode & ALLPERMS) != mode)
        fchmod(fd, mode);
}

int cf_io_open_like(int like, int folder, const char *name, int flags)
{
    struct stat model;
    int fd = -1;

    flags |= O_CLOEXEC;
    /* Only a file that this very call made may be given away. */
    if (!(flags & O_EXCL) && ((fd = openat(folder, name, flags & ~O_CREAT)) >= 0 ||
                              errno != ENOENT || !(flags & O_CREAT)))
        return fd < 0 ? -errno : fd;
    if (fstat(like, &model) < 0)
        return -errno;
    fd = openat(folder, name, flags | O_EXCL, model.st_mode & DEFFILEMODE);
    if (fd >= 0)
        make_like(fd, &model, model.st_mode & DEFFILEMODE);
    else if (errno == EEXIST && !(flags & O_EXCL))
        fd = openat(folder, name, flags & ~O_CREAT);
    return fd < 0 ? -errno : fd;
}

int cf_io_mkdir_like(int like, const char *name)
{
    struct stat model;

    if (fstat(like, &model) < 0 || mkdirat(like, name, model.st_mode & ACCESSPERMS) < 0)
        return -errno;
    int fd = openat(like, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0)
        make_like(fd, &model, model.st_mode & (ACCESSPERMS | S_ISGID));
    cf_io_close(fd);
    return 0;
}

int64_t cf_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
