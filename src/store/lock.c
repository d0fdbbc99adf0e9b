/* The store's locks. Byte 0 of the lock file is the writer's; each version has a byte of its own.
 */
#include <errno.h>
#include <fcntl.h>

#include "src/base/io.h"
#include "src/store/store.h"

#define VERSION_BITS 36
#define DATASET_BYTES ((INT64_C(1) << 26) - 1)

typedef struct holding {
    const cf_store *store;
    int fd;
    unsigned depth;
} holding;

/* The first write lock that this thread holds, and how many times it has taken it. */
static _Thread_local holding writer;

/* Datasets far apart may share bytes, which only makes vacuum spare more. */
static off_t byte_of(int64_t dataset, int64_t version)
{
    int64_t last = (INT64_C(1) << VERSION_BITS) - 1;

    return ((dataset % DATASET_BYTES + 1) << VERSION_BITS) + CF_MIN(version, last);
}

static int take(int fd, int command, short type, off_t first, off_t last)
{
    struct flock range = {.l_type = type, .l_start = first, .l_len = last - first + 1};

    while (fcntl(fd, command, &range) < 0)
        if (errno != EINTR)
            return errno == EAGAIN || errno == EACCES ? -EBUSY : -errno;
    return 0;
}

static int open_and_take(cf_store *store, int command, short type, off_t first, off_t last,
                         cf_error *err)
{
    int fd = openat(cf_store_folder(store, CF_FOLDER_ROOT), "lock",
                    (type == F_RDLCK ? O_RDONLY : O_RDWR) | O_CREAT | O_CLOEXEC,
                    cf_store_file_mode(store));
    int rc = fd < 0 ? -errno : take(fd, command, type, first, last);

    if (rc == 0)
        return fd;
    cf_io_close(fd);
    return cf_fail_in(err, cf_check(err, rc), "locking %s", cf_store_path(store));
}

int cf_store_lock(cf_store *store, cf_error *err)
{
    if (cf_store_is_read_only(store))
        return cf_fail(err, -EROFS, "the store is open read-only");
    int fd = writer.depth && writer.store == store
                 ? writer.fd
                 : open_and_take(store, F_OFD_SETLKW, F_WRLCK, 0, 0, err);
    if (fd >= 0 && (writer.depth == 0 || writer.store == store))
        writer = (holding){store, fd, writer.depth + 1};
    return fd;
}

void cf_store_unlock(int fd)
{
    if (writer.depth && writer.fd == fd && --writer.depth > 0)
        return;
    if (fd >= 0)
        take(fd, F_OFD_SETLK, F_UNLCK, 0, -1);
    cf_io_close(fd);
}

int cf_store_pin(cf_store *store, int64_t dataset, int64_t version, cf_error *err)
{
    off_t byte = byte_of(dataset, version);

    return open_and_take(store, F_OFD_SETLKW, F_RDLCK, byte, byte, err);
}

int cf_store_claim(cf_store *store, int fd, int64_t dataset, int64_t first, int64_t last,
                   cf_error *err)
{
    off_t from = byte_of(dataset, first), to = byte_of(dataset, last);

    if (fd < 0)
        return open_and_take(store, F_OFD_SETLK, F_WRLCK, from, to, err);
    int rc = cf_check(err, take(fd, F_OFD_SETLK, F_WRLCK, from, to));
    return rc < 0 ? rc : fd;
}
