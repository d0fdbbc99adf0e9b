/* The store's locks. The writer's starts at byte 0 of the lock file, and its length says who holds
 * it. Each version has a byte of its own. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "src/base/cancel.h"
#include "src/base/io.h"
#include "src/base/pid.h"
#include "src/base/process/thread.h"
#include "src/store/lease.h"
#include "src/store/upgrade.h"

#define POLL_MILLISECONDS INT64_C(50)
#define VERSION_BITS 36
#define DATASET_BYTES ((INT64_C(1) << 26) - 1)

typedef struct holding {
    cf_store *store;
    int fd;
    unsigned depth;
    pid_t process; /* A forked child holds nothing. */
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

typedef struct request {
    int fd, rc;
    short type;
    off_t first, last;
} request;

static const char *holder_of(const request *r, char name[CF_PID_NAME_MAX])
{
    struct flock range = {.l_type = r->type, .l_start = r->first, .l_len = 1};
    bool known =
        fcntl(r->fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK && !range.l_start;

    return cf_pid_name(known ? cf_pid_of_token((uint64_t)range.l_len - 1) : 0, name);
}

static void *block(void *context)
{
    request *r = context;

    r->rc = take(r->fd, F_OFD_SETLKW, r->type, r->first, r->last);
    return NULL;
}

/* Only a signal ends the kernel's wait, and the signals are the program's. Polling would let a busy
 * writer starve the others. So a thread of its own waits, which can be cancelled. */
static int wait_for(request *r, cf_error *err)
{
    char holder[CF_PID_NAME_MAX];
    pthread_t thread;
    int rc = cf_thread_start(&thread, NULL, block, r);

    for (int64_t waited = POLL_MILLISECONDS; rc == 0; waited += POLL_MILLISECONDS) {
        int64_t then = cf_now() + POLL_MILLISECONDS * 1000000;
        struct timespec deadline = {then / 1000000000, then % 1000000000};
        if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
            return cf_check(err, r->rc);
        const char *name = holder_of(r, holder);
        if (cf_cancel_wait(name, waited)) {
            pthread_cancel(thread);
            pthread_join(thread, NULL);
            return cf_fail(err, -EINTR, "interrupted while waiting for %s", name);
        }
    }
    return cf_check(err, rc);
}

static int open_and_take(cf_store *store, bool waits, short type, off_t first, off_t last,
                         cf_error *err)
{
    char holder[CF_PID_NAME_MAX];
    int fd = cf_store_open_file(store, CF_FOLDER_ROOT, "lock",
                                (type == F_RDLCK ? O_RDONLY : O_RDWR) | O_CREAT);
    request r = {fd, 0, type, first, last};
    int rc = cf_check(err, fd < 0 ? fd : take(fd, F_OFD_SETLK, type, first, last));

    if (rc == -EBUSY)
        rc = waits ? wait_for(&r, err) : cf_fail(err, rc, "%s has the lock", holder_of(&r, holder));
    if (rc == 0)
        return fd;
    cf_io_close(fd);
    return cf_fail_in(err, rc, "locking %s", cf_store_path(store));
}

static int lock_writer(cf_store *store, bool waits, cf_error *err)
{
    pid_t self = getpid();

    if (cf_store_is_read_only(store))
        return cf_fail(err, -EROFS, "the store is open read-only");
    if (writer.process != self)
        writer.depth = 0;
    int fd = writer.depth && writer.store == store
                 ? writer.fd
                 : open_and_take(store, waits, F_WRLCK, 0, (off_t)cf_pid_token(), err);
    if (fd >= 0 && (writer.depth == 0 || writer.store == store))
        writer = (holding){store, fd, writer.depth + 1, self};
    int rc = fd >= 0 && cf_store_manifest(store) ? cf_upgrade(store, fd, err) : 0;
    if (rc < 0)
        cf_store_unlock(fd);
    return rc < 0 ? rc : fd;
}

int cf_store_lock(cf_store *store, cf_error *err)
{
    return lock_writer(store, true, err);
}

int cf_store_try_lock(cf_store *store, cf_error *err)
{
    return lock_writer(store, false, err);
}

void cf_store_unlock(int fd)
{
    bool writers = writer.depth && writer.fd == fd;

    if (writers && --writer.depth > 0)
        return;
    if (fd >= 0 && (!writers || writer.process == getpid()))
        take(fd, F_OFD_SETLK, F_UNLCK, 0, -1);
    cf_io_close(fd);
    if (writers && writer.process == getpid())
        cf_lease_recall(writer.store);
}

int cf_store_pin(cf_store *store, int64_t dataset, int64_t version, cf_error *err)
{
    off_t byte = byte_of(dataset, version);

    /* The second byte tells it from the pin of a program of format 1. */
    return open_and_take(store, true, F_RDLCK, byte,
                         byte + (cf_manifest_format(cf_store_manifest(store)) == 1), err);
}

int cf_store_claim(cf_store *store, int fd, int64_t dataset, int64_t first, int64_t last,
                   cf_error *err)
{
    off_t from = byte_of(dataset, first), to = byte_of(dataset, last);

    if (fd < 0)
        return open_and_take(store, false, F_WRLCK, from, to, err);
    int rc = cf_check(err, take(fd, F_OFD_SETLK, F_WRLCK, from, to));
    return rc < 0 ? rc : fd;
}
