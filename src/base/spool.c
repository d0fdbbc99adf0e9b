#include "src/base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"

#define MEMORY_BYTES (1U << 20)
#define PIPE_BYTES (256U << 10)
#define STRETCH ((uint64_t)16 << 20)
#define KEPT_STRETCHES 3
#define SLOW_NANOSECONDS 20000000

struct cf_spool {
    pthread_mutex_t pumping, writing, lock; /* taken in this order */
    pthread_cond_t changed;
    int directory;
    int fd;        /* -1 while the bytes are in memory */
    int pipe;      /* the descriptor to copy from, or -1 */
    bool borrowed; /* fd is the caller's file, and its bytes start at `base` */
    bool finished, cancelled, was_read;
    _Atomic bool slow_disk;
    uint64_t base, size;
    uint64_t awaited; /* the least size that a reader waits for */
    cf_buf memory;
};

int cf_spool_new(int directory, cf_spool **out, cf_error *err)
{
    cf_spool *spool = *out = calloc(1, sizeof *spool);

    if (!spool)
        return cf_check(err, -ENOMEM);
    pthread_mutex_init(&spool->lock, NULL);
    pthread_mutex_init(&spool->pumping, NULL);
    pthread_mutex_init(&spool->writing, NULL);
    pthread_cond_init(&spool->changed, NULL);
    spool->directory = directory;
    spool->fd = spool->pipe = -1;
    spool->awaited = UINT64_MAX;
    return 0;
}

int cf_spool_from_fd(int directory, int fd, cf_spool **out, cf_error *err)
{
    struct stat status;

    *out = NULL;
    if (fstat(fd, &status) < 0)
        return cf_fail_errno(err, "cannot read the input");
    int rc = cf_spool_new(directory, out, err);
    if (rc < 0)
        return rc;
    /* Files such as those of /proc claim to be empty, so they are read as pipes are. */
    off_t at = S_ISREG(status.st_mode) ? lseek(fd, 0, SEEK_CUR) : -1;
    if (at < 0 || at >= status.st_size) {
        (*out)->pipe = fd;
        return 0;
    }
    (*out)->fd = fd;
    (*out)->borrowed = (*out)->finished = true;
    (*out)->base = (uint64_t)at;
    (*out)->size = (uint64_t)(status.st_size - at);
    return 0;
}

void cf_spool_free(cf_spool *spool)
{
    if (!spool)
        return;
    if (!spool->borrowed)
        cf_io_close(spool->fd);
    cf_buf_free(&spool->memory);
    pthread_cond_destroy(&spool->changed);
    pthread_mutex_destroy(&spool->pumping);
    pthread_mutex_destroy(&spool->writing);
    pthread_mutex_destroy(&spool->lock);
    free(spool);
}

static int open_nameless(const cf_spool *spool)
{
    char name[64];
    int fd = openat(spool->directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    if (fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
        snprintf(name, sizeof name, "spool-%d-%p-%" PRIx64, getpid(), (void *)spool, cf_now());
        fd = openat(spool->directory, name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
        if (fd >= 0)
            unlinkat(spool->directory, name, 0);
    }
    return fd < 0 ? -errno : fd;
}

/* Readies the spool to hold `size` bytes, moving it to a file once memory is too small. */
static int make_room(cf_spool *spool, uint64_t size)
{
    if (spool->fd >= 0 || size <= spool->size)
        return 0;
    if (size <= MEMORY_BYTES) {
        spool->memory.failed = false;
        spool->memory.len = spool->size;
        return cf_buf_reserve(&spool->memory, size - spool->size);
    }
    int fd = open_nameless(spool);
    int rc = fd < 0 ? fd : cf_io_write_at(fd, 0, spool->memory.data, spool->size);
    if (rc < 0) {
        cf_io_close(fd);
        return rc;
    }
    spool->fd = fd;
    cf_buf_free(&spool->memory);
    return 0;
}

static void begin_change(cf_spool *spool)
{
    pthread_mutex_lock(&spool->writing);
    pthread_mutex_lock(&spool->lock);
}

/* Ends a change. */
static int settle(cf_spool *spool, int rc, bool appended, cf_error *err)
{
    if (!appended && spool->was_read)
        spool->cancelled = true;
    if (spool->cancelled || spool->size >= spool->awaited) {
        spool->awaited = UINT64_MAX;
        pthread_cond_broadcast(&spool->changed);
    }
    pthread_mutex_unlock(&spool->lock);
    pthread_mutex_unlock(&spool->writing);
    return rc < 0 ? cf_fail(err, rc, "cannot hold the written bytes: %s", strerror(-rc)) : 0;
}

/* Keeps a large spool from flooding the page cache: each stretch goes to the disk, and its pages
 * are given back for the next. A disk that cannot keep up is left alone from then on. */
static int shed_written(cf_spool *spool, uint64_t from, uint64_t to)
{
    uint64_t whole = to / STRETCH;

    if (whole == from / STRETCH || spool->slow_disk)
        return 0;
    sync_file_range(spool->fd, (off_t)((whole - 1) * STRETCH), STRETCH, SYNC_FILE_RANGE_WRITE);
    if (whole <= KEPT_STRETCHES)
        return 0;
    off_t old = (off_t)((whole - 1 - KEPT_STRETCHES) * STRETCH);
    int64_t start = cf_now();
    if (sync_file_range(spool->fd, old, STRETCH, SYNC_FILE_RANGE_WAIT_BEFORE) < 0 &&
        (errno == EIO || errno == ENOSPC))
        return -errno;
    spool->slow_disk = cf_now() - start > SLOW_NANOSECONDS;
    posix_fadvise(spool->fd, old, STRETCH, POSIX_FADV_DONTNEED);
    return 0;
}

static void shed_read(const cf_spool *spool, uint64_t from, uint64_t to)
{
    uint64_t whole = to / STRETCH;

    if (whole > from / STRETCH && whole > 1 && !spool->borrowed && !spool->slow_disk)
        posix_fadvise(spool->fd, (off_t)((whole - 2) * STRETCH), STRETCH, POSIX_FADV_DONTNEED);
}

int cf_spool_write(cf_spool *spool, uint64_t offset, const void *buf, size_t len, cf_error *err)
{
    if (len == 0)
        return 0;
    begin_change(spool);
    bool appended = offset == spool->size && !spool->finished;
    int rc = spool->borrowed ? -EBADF : make_room(spool, offset + len);
    if (rc == 0 && spool->fd >= 0) {
        /* No reader sees past the size, so readers need not wait for an append. */
        if (appended)
            pthread_mutex_unlock(&spool->lock);
        rc = cf_io_write_at(spool->fd, offset, buf, len);
        if (rc == 0 && appended)
            rc = shed_written(spool, offset, offset + len);
        if (appended)
            pthread_mutex_lock(&spool->lock);
        /* What a failed write left past the end would show through a later hole. */
        if (rc < 0 && ftruncate(spool->fd, (off_t)spool->size) < 0)
            spool->cancelled = true;
    } else if (rc == 0) {
        if (offset > spool->size)
            memset(spool->memory.data + spool->size, 0, offset - spool->size);
        memcpy(spool->memory.data + offset, buf, len);
    }
    if (rc == 0)
        spool->size = CF_MAX(spool->size, offset + len);
    return settle(spool, rc, appended, err);
}

int cf_spool_truncate(cf_spool *spool, uint64_t size, cf_error *err)
{
    begin_change(spool);
    bool same = size == spool->size;
    int rc = spool->borrowed ? -EBADF : make_room(spool, size);
    if (rc == 0 && spool->fd >= 0 && ftruncate(spool->fd, (off_t)size) < 0)
        rc = -errno;
    if (rc == 0 && spool->fd < 0 && size > spool->size)
        memset(spool->memory.data + spool->size, 0, size - spool->size);
    if (rc == 0)
        spool->size = size;
    return settle(spool, rc, same, err);
}

uint64_t cf_spool_size(cf_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    uint64_t size = spool->size;
    pthread_mutex_unlock(&spool->lock);
    return size;
}

int cf_spool_peek(cf_spool *spool, uint64_t offset, void *buf, size_t len, size_t *got,
                  cf_error *err)
{
    pthread_mutex_lock(&spool->lock);
    int fd = spool->fd;
    *got = len = offset < spool->size ? CF_MIN(len, spool->size - offset) : 0;
    if (fd < 0 && len)
        memcpy(buf, spool->memory.data + offset, len);
    pthread_mutex_unlock(&spool->lock);
    int rc = fd < 0 ? 0 : cf_io_read_at(fd, spool->base + offset, buf, len, got);
    if (rc < 0)
        return cf_fail(err, rc, "cannot read the input: %s", strerror(-rc));
    if (*got < len && spool->borrowed)
        return cf_fail(err, -EIO, "the input shrank while it was read");
    return 0;
}

/* Copies from the pipe until the spool has `size` bytes or the pipe ends. */
static int pump(cf_spool *spool, uint64_t size, cf_error *err)
{
    cf_buf chunk = {0};
    int rc = 0;

    pthread_mutex_lock(&spool->pumping);
    while (rc == 0 && !spool->finished && spool->size < size) {
        if ((rc = cf_check(err, cf_buf_reserve(&chunk, PIPE_BYTES))) < 0)
            break;
        ssize_t n = read(spool->pipe, chunk.data, PIPE_BYTES);
        if (n > 0)
            rc = cf_spool_write(spool, spool->size, chunk.data, (size_t)n, err);
        else if (n == 0)
            cf_spool_finish(spool);
        else if (errno != EINTR)
            rc = cf_fail_errno(err, "cannot read the input");
    }
    pthread_mutex_unlock(&spool->pumping);
    cf_buf_free(&chunk);
    return rc;
}

int cf_spool_read(cf_spool *spool, uint64_t offset, void *buf, size_t len, size_t *got,
                  cf_error *err)
{
    int rc = spool->pipe >= 0 ? pump(spool, offset + len, err) : 0;

    *got = 0;
    if (rc < 0)
        return rc;
    pthread_mutex_lock(&spool->lock);
    while (!spool->finished && !spool->cancelled && spool->size < offset + len) {
        spool->awaited = CF_MIN(spool->awaited, offset + len);
        pthread_cond_wait(&spool->changed, &spool->lock);
    }
    spool->was_read = true;
    pthread_mutex_unlock(&spool->lock);
    rc = cf_spool_peek(spool, offset, buf, len, got, err);
    shed_read(spool, offset, offset + *got);
    if (rc == 0 && cf_spool_is_cancelled(spool))
        return cf_fail(err, -ECANCELED, "the input changed while it was read");
    return rc;
}

static void raise_flag(cf_spool *spool, bool *flag)
{
    pthread_mutex_lock(&spool->lock);
    *flag = true;
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
}

void cf_spool_finish(cf_spool *spool)
{
    raise_flag(spool, &spool->finished);
}

void cf_spool_cancel(cf_spool *spool)
{
    raise_flag(spool, &spool->cancelled);
}

bool cf_spool_is_cancelled(cf_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    bool cancelled = spool->cancelled;
    pthread_mutex_unlock(&spool->lock);
    return cancelled;
}

void cf_spool_rewind(cf_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    spool->cancelled = spool->was_read = false;
    pthread_mutex_unlock(&spool->lock);
}
