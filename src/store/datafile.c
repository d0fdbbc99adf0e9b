#include "src/store/datafile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/cancel.h"
#include "src/base/io.h"
#include "src/store/reserve.h"

#define ID_BYTES 6
#define MEASURE_BYTES (1U << 20)
#define TRUSTED_BYTES (1U << 20)
/* Writeback starts after each such stretch, so that the closing sync has little left to do. */
#define WRITEBACK_BYTES (8U << 20)

struct cf_datafile {
    cf_file_hash hash;
    cf_store *store;
    uint64_t id;
    int folder;
    int fd;      /* -1 for a worker's file, which the worker synced */
    pid_t owner; /* A forked child must leave the file to its parent. */
    pthread_mutex_t mutex;
    uint64_t size;
    bool synced;
};

const char *cf_datafile_name(uint64_t id, char name[CF_DATAFILE_NAME_MAX])
{
    snprintf(name, CF_DATAFILE_NAME_MAX, "%012" PRIx64, id);
    return name;
}

/* Returns 0, 1 if another id must be tried, or -errno. */
static int try_new_id(cf_datafile *file, cf_folder folder)
{
    char name[CF_DATAFILE_NAME_MAX];
    struct stat made;

    if (getrandom(&file->id, ID_BYTES, 0) != ID_BYTES)
        return errno == EINTR ? 1 : -errno;
    if (file->id == 0)
        return 1;
    file->fd = cf_store_open_file(file->store, folder, cf_datafile_name(file->id, name),
                                  O_WRONLY | O_CREAT | O_EXCL);
    if (file->fd < 0)
        return file->fd == -EEXIST ? 1 : file->fd;
    /* Until it is locked, vacuum may take the file for garbage. */
    int rc = flock(file->fd, LOCK_EX | LOCK_NB) < 0 || fstat(file->fd, &made) < 0 ? -errno : 0;
    if (rc == 0 && made.st_nlink > 0)
        return 0;
    unlinkat(file->folder, name, 0);
    cf_io_close(file->fd);
    return rc == 0 || rc == -EWOULDBLOCK ? 1 : rc;
}

static cf_datafile *datafile_new(cf_store *store, cf_folder folder)
{
    cf_datafile *file = aligned_alloc(_Alignof(cf_datafile), sizeof *file);

    if (!file)
        return NULL;
    *file = (cf_datafile){.store = store,
                          .folder = cf_store_folder(store, folder),
                          .fd = -1,
                          .owner = getpid(),
                          .mutex = PTHREAD_MUTEX_INITIALIZER};
    cf_file_hash_start(&file->hash, NULL);
    return file;
}

int cf_datafile_create(cf_store *store, cf_folder folder, cf_datafile **out, cf_error *err)
{
    int rc = 1;

    *out = NULL;
    if (cf_store_is_read_only(store))
        return cf_fail(err, -EROFS, "the store is open read-only");
    cf_datafile *file = datafile_new(store, folder);
    if (!file)
        return cf_check(err, -ENOMEM);
    while (rc == 1)
        rc = try_new_id(file, folder);
    if (rc < 0)
        free(file);
    else
        *out = file;
    return cf_fail_in(err, cf_check(err, rc), "making a data file");
}

int cf_datafile_admit(cf_store *store, uint64_t id, cf_datafile **out, cf_error *err)
{
    int data = cf_store_folder(store, CF_FOLDER_DATA);
    cf_datafile *file = datafile_new(store, CF_FOLDER_DATA);
    char name[CF_DATAFILE_NAME_MAX];

    *out = NULL;
    if (!file)
        return cf_check(err, -ENOMEM);
    errno = EEXIST;
    if (faccessat(data, cf_datafile_name(id, name), F_OK, 0) == 0 ||
        renameat(cf_store_folder(store, CF_FOLDER_STAGING), name, data, name) < 0) {
        int rc = cf_fail_errno(err, "taking in the worker's file staging/%s", name);
        free(file);
        return rc;
    }
    file->id = id;
    *out = file;
    return 0;
}

uint64_t cf_datafile_id(const cf_datafile *file)
{
    return file->id;
}

int cf_datafile_append(cf_datafile *file, const void *bytes, size_t len, uint64_t *offset,
                       cf_error *err)
{
    if (file->owner != getpid())
        return cf_fail(err, -EBUSY, "this process was forked in the middle of a write to a store");
    pthread_mutex_lock(&file->mutex);
    *offset = file->size;
    file->size += len;
    file->synced = false;
    cf_file_hash_add(&file->hash, bytes, len);
    pthread_mutex_unlock(&file->mutex);
    int rc = cf_io_write_at(file->fd, *offset, bytes, len);
    uint64_t from = *offset / WRITEBACK_BYTES, to = (*offset + len) / WRITEBACK_BYTES;

    if (rc == 0 && to > from)
        sync_file_range(file->fd, (off_t)(from * WRITEBACK_BYTES),
                        (off_t)((to - from) * WRITEBACK_BYTES), SYNC_FILE_RANGE_WRITE);
    return cf_fail_in(err, cf_check(err, rc), "writing a data file");
}

static int record_file(cf_datafile *file, cf_error *err)
{
    cf_datafile_record record = {.id = file->id, .size = file->size};
    int64_t size = cf_datafile_size(file->store, file->id);
    char name[CF_DATAFILE_NAME_MAX];

    if (size < 0 || (file->fd >= 0 && (uint64_t)size != file->size))
        return cf_fail(err, -EIO, "data file %s was removed or changed before its commit",
                       cf_datafile_name(file->id, name));
    cf_file_hash_get(&file->hash, record.hash);
    int rc = file->fd < 0 ? 0 : cf_datafiles_put(cf_store_manifest(file->store), &record, err);
    if (rc == 0)
        cf_reserve_start(file->store);
    return rc;
}

int cf_datafile_sync(cf_datafile *file, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(file->store);
    int rc = file->synced || file->fd < 0 ? 0 : cf_io_sync(file->fd);

    if (rc == 0 && !file->synced)
        rc = cf_io_sync(file->folder);
    if (rc < 0)
        return cf_fail_in(err, cf_check(err, rc), "syncing a data file");
    file->synced = true;
    return manifest && cf_manifest_is_writing(manifest) ? record_file(file, err) : 0;
}

void cf_datafile_close(cf_datafile *file, bool keep)
{
    char name[CF_DATAFILE_NAME_MAX];

    if (!file)
        return;
    if (!keep && file->owner == getpid())
        unlinkat(file->folder, cf_datafile_name(file->id, name), 0);
    cf_io_close(file->fd);
    free(file);
}

/* Reads up to `len` bytes. A damaged length must not size the buffer, so a large one is checked. */
static int read_range(int fd, uint64_t offset, size_t len, cf_buf *out)
{
    struct stat file;

    if (len > TRUSTED_BYTES && fstat(fd, &file) < 0)
        return -errno;
    if (offset > INT64_MAX - len || (len > TRUSTED_BYTES && len > (uint64_t)file.st_size))
        return 0;
    int rc = cf_buf_reserve(out, len);
    return rc < 0 ? rc : cf_io_read_at(fd, offset, out->data, len, &out->len);
}

/* The file that this thread read last, while it is in a run of reads. */
static _Thread_local struct {
    bool in_run;
    int folder, fd;
    uint64_t id; /* 0 if none is open */
} last;

static void close_last(void)
{
    if (last.id)
        cf_io_close(last.fd);
    last.id = 0;
}

void cf_datafile_run(bool starts)
{
    close_last();
    last.in_run = starts;
}

static int open_to_read(int folder, uint64_t id)
{
    char name[CF_DATAFILE_NAME_MAX];

    if (last.id && last.id == id && last.folder == folder)
        return last.fd;
    close_last();
    if (id == 0)
        return -ENOENT;
    if ((last.fd = openat(folder, cf_datafile_name(id, name), O_RDONLY | O_CLOEXEC)) < 0)
        return -errno;
    last.folder = folder;
    last.id = id;
    return last.fd;
}

static int refuse_read(uint64_t id, int rc, cf_error *err)
{
    char name[CF_DATAFILE_NAME_MAX];

    cf_datafile_name(id, name);
    if (rc == -ENOENT)
        return cf_fail(err, -EIO, "data file %s is missing", name);
    if (rc == 0)
        return cf_fail(err, -EIO, "data file %s is cut short", name);
    return cf_fail_in(err, cf_check(err, rc), "reading data file %s", name);
}

static int fetch(cf_store *store, uint64_t id, uint64_t offset, size_t len, cf_buf *out,
                 cf_error *err)
{
    const cf_fetcher *fetcher = cf_store_fetcher(store);
    cf_manifest *manifest = cf_store_manifest(store);
    char name[CF_DATAFILE_NAME_MAX];
    cf_datafile_record record;
    int rc = manifest ? cf_datafiles_find(manifest, id, &record, err) : 0;

    if (rc < 0)
        return rc;
    if (rc == 0 || !record.origin[0])
        return refuse_read(id, -ENOENT, err);
    if (offset > record.size || len > record.size - offset)
        return refuse_read(id, 0, err);
    if (!fetcher->fetch)
        return cf_fail(err, -EREMOTE, "data file %s has not been fetched from %s",
                       cf_datafile_name(id, name), record.origin);
    return fetcher->fetch(fetcher->context, &record, offset, len, out, err);
}

int cf_datafile_read(cf_store *store, uint64_t id, uint64_t offset, size_t len, cf_buf *out,
                     cf_error *err)
{
    cf_buf_clear(out);
    int fd = open_to_read(cf_store_folder(store, CF_FOLDER_DATA), id);
    int rc = fd < 0 ? fd : read_range(fd, offset, len, out);
    if (!last.in_run)
        close_last();
    if (rc == -ENOENT)
        return fetch(store, id, offset, len, out, err);
    return rc == 0 && out->len == len ? 0 : refuse_read(id, rc, err);
}

void cf_datafile_prefetch(cf_store *store, uint64_t id, uint64_t offset, size_t len)
{
    const cf_fetcher *fetcher = cf_store_fetcher(store);
    cf_manifest *manifest = cf_store_manifest(store);
    cf_datafile_record record;

    if (manifest && fetcher->prefetch && cf_datafile_size(store, id) == -ENOENT &&
        cf_datafiles_find(manifest, id, &record, NULL) == 1 && record.origin[0] &&
        offset <= record.size && len <= record.size - offset)
        fetcher->prefetch(fetcher->context, &record, offset, len);
}

static int measure(cf_store *store, uint64_t id, cf_datafile_record *out, cf_error *err)
{
    int64_t size = cf_datafile_size(store, id);
    int rc = size < 0 ? refuse_read(id, (int)size, err) : 0;
    cf_buf bytes = {0};
    cf_file_hash hash;

    *out = (cf_datafile_record){.id = id};
    cf_file_hash_start(&hash, NULL);
    while (rc == 0 && out->size < (uint64_t)size && (rc = cf_cancel_check(err)) == 0) {
        rc = cf_datafile_read(store, id, out->size, CF_MIN(size - out->size, MEASURE_BYTES), &bytes,
                              err);
        cf_file_hash_add(&hash, bytes.data, bytes.len);
        out->size += bytes.len;
    }
    cf_file_hash_get(&hash, out->hash);
    cf_buf_free(&bytes);
    return rc;
}

int cf_datafile_describe(cf_store *store, uint64_t id, cf_datafile_record *out, cf_error *err)
{
    int rc = cf_datafiles_find(cf_store_manifest(store), id, out, err);

    return rc == 0 ? measure(store, id, out, err) : CF_MIN(rc, 0);
}

int64_t cf_datafile_size(cf_store *store, uint64_t id)
{
    int data = cf_store_folder(store, CF_FOLDER_DATA);
    char name[CF_DATAFILE_NAME_MAX];
    struct stat status;

    if (data < 0)
        return -ENOENT;
    return fstatat(data, cf_datafile_name(id, name), &status, 0) < 0 ? -errno : status.st_size;
}

int cf_datafile_remove(cf_store *store, cf_folder folder, uint64_t id)
{
    char name[CF_DATAFILE_NAME_MAX];

    return unlinkat(cf_store_folder(store, folder), cf_datafile_name(id, name), 0) < 0 ? -errno : 0;
}
