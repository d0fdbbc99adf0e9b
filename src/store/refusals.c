#include "src/store/refusals.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "src/base/io.h"

#define FOLDER "refused"
#define LOG FOLDER "/log"
#define NOT_KEPT "\t-\n"
#define LOG_BYTES (256U << 10)
#define RESERVED_BYTES (16U << 10)
#define COPY_BYTES (1U << 20)
#define STAMP_LEN (sizeof "2024-03-01 12:00:05" - 1)
#define MINUTE_LEN (sizeof "2024-03-01 12:00" - 1)

static int root_of(cf_store *store)
{
    return cf_store_folder(store, CF_FOLDER_ROOT);
}

/* Locks a descriptor that was just opened. Returns it, or -errno. */
static int locked(int fd, int how)
{
    while (fd >= 0 && flock(fd, how) < 0) {
        if (errno != EINTR) {
            cf_io_close(fd);
            return -errno;
        }
    }
    return fd < 0 ? -errno : fd;
}

/* Those who add share the folder's lock, so a clearing never parts kept bytes from their line. */
static int open_folder(cf_store *store, int how)
{
    if (cf_store_make_folder(store, FOLDER) < 0)
        return -errno;
    return locked(openat(root_of(store), FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC), how);
}

/* Returns the log's descriptor, locked, or -errno. */
static int open_log(cf_store *store, bool writing)
{
    if (writing && cf_store_make_folder(store, FOLDER) < 0)
        return -errno;
    int fd = cf_store_open_file(store, CF_FOLDER_ROOT, LOG, writing ? O_RDWR | O_CREAT : O_RDONLY);
    return fd < 0 ? fd : locked(fd, writing ? LOCK_EX : LOCK_SH);
}

/* Appends the log's whole lines: a crash may have left a part of one. */
static int read_log(int fd, cf_buf *out)
{
    struct stat status;
    size_t got = 0;

    if (fstat(fd, &status) < 0)
        return -errno;
    if (status.st_size == 0)
        return 0;
    int rc = cf_buf_reserve(out, (size_t)status.st_size);
    if (rc == 0)
        rc = cf_io_read_at(fd, 0, out->data + out->len, (size_t)status.st_size, &got);
    while (got && out->data[out->len + got - 1] != '\n')
        got--;
    out->len += got;
    return rc;
}

static int finish(int fd, int rc, cf_error *err)
{
    cf_io_close(fd < 0 ? -1 : fd);
    return rc < 0 ? cf_fail(err, rc, "cannot use the list of refusals: %s", strerror(-rc)) : 0;
}

/* A filesystem that cannot set room aside still works until it is full. */
static int reserve(int fd, size_t used)
{
    if (fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)used, RESERVED_BYTES) == 0)
        return 0;
    return errno == EOPNOTSUPP || errno == ENOSPC || errno == EDQUOT ? 0 : -errno;
}

int cf_refusals_reserve(cf_store *store, cf_error *err)
{
    int fd = open_log(store, true);

    return finish(fd, fd < 0 ? fd : reserve(fd, 0), err);
}

static int copy_spool(cf_spool *bytes, int fd)
{
    cf_buf chunk = {0};
    size_t got = 1;
    int rc = cf_buf_reserve(&chunk, COPY_BYTES);

    for (uint64_t at = 0; rc == 0 && got; at += got) {
        rc = cf_spool_peek(bytes, at, chunk.data, COPY_BYTES, &got, NULL);
        if (rc == 0)
            rc = cf_io_write(fd, chunk.data, got);
    }
    cf_buf_free(&chunk);
    return rc;
}

/* The kept file ends as the path does, since the suffix tells `colfs import` its format. */
static int keep(cf_store *store, const char *path, cf_spool *bytes, char *name, size_t size)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-";
    size_t len = strlen(path);
    int start = snprintf(name, size, FOLDER "/%" PRId64 "-", cf_now());

    snprintf(name + start, size - (size_t)start, "%s", path + len - CF_MIN(len, 64));
    for (char *at = name + start; *at; at++)
        if (!strchr(plain, *at))
            *at = '_';
    int fd = cf_store_open_file(store, CF_FOLDER_ROOT, name, O_WRONLY | O_CREAT | O_EXCL);
    if (fd < 0)
        return fd;
    int rc = copy_spool(bytes, fd);
    /* After a power cut, a line must not name a file that is only a part of the write. */
    if (rc == 0)
        rc = cf_io_sync(fd);
    cf_io_close(fd);
    if (rc < 0)
        unlinkat(root_of(store), name, 0);
    return rc;
}

static int format_line(cf_buf *line, cf_store *store, const char *path, const char *cause,
                       cf_spool *bytes)
{
    char stamp[STAMP_LEN + 1], kept[128];
    time_t now = time(NULL);
    struct tm parts;
    int rc = bytes ? keep(store, path, bytes, kept, sizeof kept) : 0;

    strftime(stamp, sizeof stamp, "%Y-%m-%d %H:%M:%S", gmtime_r(&now, &parts));
    cf_buf_printf(line, "%s+00\t", stamp);
    cf_escape_line(line, path, strlen(path));
    cf_buf_byte(line, '\t');
    cf_escape_line(line, cause, strlen(cause));
    if (rc < 0)
        cf_buf_printf(line, " (the bytes could not be kept: %s)", strerror(-rc));
    if (!bytes || rc < 0)
        return cf_buf_printf(line, NOT_KEPT);
    cf_buf_byte(line, '\t');
    cf_escape_line(line, cf_store_path(store), strlen(cf_store_path(store)));
    return cf_buf_printf(line, "/%s\n", kept);
}

static size_t line_length(const cf_buf *log, size_t at)
{
    const uint8_t *end = memchr(log->data + at, '\n', log->len - at);

    return (size_t)(end - log->data) + 1 - at;
}

static bool is_repeat(const cf_buf *log, const cf_buf *line)
{
    for (size_t at = 0, len; at < log->len; at += len) {
        const uint8_t *old = log->data + at;
        len = line_length(log, at);
        if (len == line->len && memcmp(old, line->data, MINUTE_LEN) == 0 &&
            memcmp(old + STAMP_LEN, line->data + STAMP_LEN, len - STAMP_LEN) == 0)
            return true;
    }
    return false;
}

/* Drops the lines that name no kept file, but for the newest. */
static void trim(cf_buf *log)
{
    const size_t mark = strlen(NOT_KEPT);
    size_t kept = 0;

    for (size_t at = 0, len; at < log->len; at += len) {
        len = line_length(log, at);
        if (log->len - at > LOG_BYTES / 2 && len >= mark &&
            memcmp(log->data + at + len - mark, NOT_KEPT, mark) == 0)
            continue;
        memmove(log->data + kept, log->data + at, len);
        kept += len;
    }
    log->len = kept;
}

static int append(int fd, const cf_buf *line)
{
    cf_buf log = {0};
    int rc = read_log(fd, &log);
    size_t from = log.len;

    if (rc < 0 || is_repeat(&log, line))
        goto out;
    if (log.len > LOG_BYTES)
        trim(&log);
    if (log.len < from)
        from = 0;
    if ((rc = cf_buf_add(&log, line->data, line->len)) < 0 ||
        (rc = cf_io_write_at(fd, from, log.data + from, log.len - from)) < 0)
        goto out;
    rc = ftruncate(fd, (off_t)log.len) < 0 ? -errno : reserve(fd, log.len);
out:
    cf_buf_free(&log);
    return rc;
}

int cf_refusals_add(cf_store *store, const char *path, const char *cause, cf_spool *bytes,
                    cf_error *err)
{
    cf_buf line = {0};
    int folder = open_folder(store, LOCK_SH);
    int rc = folder < 0 ? folder : format_line(&line, store, path, cause, bytes);
    int fd = rc < 0 ? rc : open_log(store, true);

    rc = fd < 0 ? fd : append(fd, &line);
    cf_buf_free(&line);
    cf_io_close(CF_MAX(folder, -1));
    return finish(fd, rc, err);
}

int cf_refusals_list(cf_store *store, cf_buf *out, cf_error *err)
{
    int fd = open_log(store, false);

    if (fd == -ENOENT)
        return 0;
    return finish(fd, fd < 0 ? fd : read_log(fd, out), err);
}

static int remove_kept(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strchr(entry->d_name, '-') && unlinkat(dirfd(folder), entry->d_name, 0) < 0 &&
            errno != ENOENT)
            return -errno;
    return 0;
}

int cf_refusals_clear(cf_store *store, cf_buf *out, cf_error *err)
{
    int lock = open_folder(store, LOCK_EX);
    DIR *folder = lock < 0 ? NULL : fdopendir(lock);

    if (!folder)
        return finish(lock, lock < 0 ? lock : -errno, err);
    int fd = open_log(store, true);
    int rc = fd < 0 ? fd : read_log(fd, out);
    if (rc == 0 && (rc = remove_kept(folder)) == 0)
        rc = ftruncate(fd, 0) < 0 ? -errno : reserve(fd, 0);
    closedir(folder);
    return finish(fd, rc, err);
}
