#include "src/remote/files.h"

#include <errno.h>
#include <unistd.h>

#include "src/base/cancel.h"
#include "src/base/io.h"
#include "src/remote/lazy/origin.h"
#include "src/remote/parallel.h"
#include "src/store/transfer.h"

#define RANGE_BYTES (4U << 20)
#define RANGES_AT_ONCE 8
/* A larger file keeps several requests in flight by itself. */
#define SMALL_FILE_BYTES (8U << 20)
#define SMALL_AT_ONCE 16
#define LARGE_AT_ONCE 2

typedef struct mover mover;
typedef int (*move_fn)(const mover *m, const cf_file_ref *file, cf_error *err);

struct mover {
    const cf_file_list *list;
    bool (*is_due)(const mover *m, const cf_file_ref *file);
    move_fn move;
    cf_origins *origins;
    cf_traffic *traffic;
    bool large; /* which files this pass takes */
    cf_store *store;
    cf_s3 *s3;
    const char *folder;
};

/* One file, read in order. */
typedef struct reading {
    cf_file_hash hash;
    const mover *mover;
    const cf_file_ref *file;
    uint64_t at;
    cf_buf ranges[RANGES_AT_ONCE];
} reading;

static int move_one(void *context, size_t index, cf_error *err)
{
    const mover *m = context;
    const cf_file_ref *file = &m->list->at[index];

    if ((file->size > SMALL_FILE_BYTES) != m->large || !m->is_due(m, file))
        return 0;
    int rc = m->move(m, file, err);
    m->traffic->files += rc == 0;
    return rc;
}

static int move_all(mover *m, cf_error *err)
{
    size_t due[2] = {0};
    cf_traffic unwatched = {0};

    m->traffic = m->traffic ? m->traffic : &unwatched;
    for (const cf_file_ref *file = m->list->at; file != m->list->at + m->list->count; file++)
        if (m->is_due(m, file)) {
            m->traffic->total += file->size;
            due[file->size > SMALL_FILE_BYTES]++;
        }
    if (!(m->origins = cf_origins_new()))
        return cf_check(err, -ENOMEM);
    int rc = cf_parallel(m->list->count, CF_MIN(due[0], SMALL_AT_ONCE), move_one, m, err);
    m->large = true;
    if (rc == 0)
        rc = cf_parallel(m->list->count, CF_MIN(due[1], LARGE_AT_ONCE), move_one, m, err);
    cf_origins_free(m->origins);
    return rc;
}

static int check_hash(const reading *r, cf_error *err)
{
    uint8_t hash[CF_FILE_HASH_BYTES];

    cf_file_hash_get(&r->hash, hash);
    if (memcmp(hash, r->file->hash, sizeof hash) == 0)
        return 0;
    return cf_fail(err, -EBADMSG, "%s is damaged: its hash is not the recorded one",
                   cf_datafile_path_in(r->file->origin, r->file->id).text);
}

static int read_range(void *context, size_t index, cf_error *err)
{
    reading *r = context;
    uint64_t offset = r->at + index * RANGE_BYTES;

    return cf_origin_read(r->mover->origins, r->file->origin, r->file->id, offset,
                          CF_MIN(RANGE_BYTES, r->file->size - offset), &r->ranges[index], err);
}

/* Reads the rest, writes it to `fd` unless that is -1, and checks the whole. */
static int read_rest(reading *r, int fd, cf_error *err)
{
    size_t width = cf_is_address(r->file->origin) ? RANGES_AT_ONCE : 1;
    int rc = 0;

    while (rc == 0 && r->at < r->file->size && (rc = cf_cancel_check(err)) == 0) {
        size_t count = CF_MIN(width, (r->file->size - r->at - 1) / RANGE_BYTES + 1);
        rc = cf_parallel(count, count, read_range, r, err);
        for (const cf_buf *range = r->ranges; rc == 0 && range < r->ranges + count; range++) {
            cf_file_hash_add(&r->hash, range->data, range->len);
            if (fd >= 0)
                rc = cf_check(err, cf_io_write_at(fd, r->at, range->data, range->len));
            r->at += range->len;
            r->mover->traffic->bytes += range->len;
        }
    }
    for (size_t i = 0; i < RANGES_AT_ONCE; i++)
        cf_buf_free(&r->ranges[i]);
    return rc < 0 ? rc : check_hash(r, err);
}

/* Takes in what an earlier copy left. */
static int read_staged(reading *r, int fd, cf_error *err)
{
    cf_buf *room = &r->ranges[0];
    size_t most = (size_t)CF_MIN(RANGE_BYTES, r->file->size);
    int rc = cf_buf_reserve(room, most);

    while (rc == 0 &&
           (rc = cf_io_read_at(fd, r->at, room->data, CF_MIN(most, r->file->size - r->at),
                               &room->len)) == 0 &&
           room->len > 0) {
        cf_file_hash_add(&r->hash, room->data, room->len);
        r->at += room->len;
    }
    r->mover->traffic->total -= r->at;
    if (rc < 0)
        cf_buf_free(room);
    return cf_check(err, rc);
}

static int stage(const mover *m, const cf_file_ref *file, int fd, cf_error *err)
{
    reading r = {.mover = m, .file = file};

    cf_file_hash_start(&r.hash, file->hash);
    int rc = read_staged(&r, fd, err);
    bool resumed = r.at > 0;
    if (rc == 0)
        rc = read_rest(&r, fd, err);
    if ((rc == 0 || rc == -EBADMSG) && ftruncate(fd, rc == 0 ? (off_t)file->size : 0) < 0)
        return cf_check(err, -errno);
    if (rc == -EBADMSG && resumed)
        return stage(m, file, fd, err);
    return rc < 0 ? rc : cf_check(err, cf_io_sync(fd));
}

static bool is_absent(const mover *m, const cf_file_ref *file)
{
    return cf_datafile_size(m->store, file->id) < 0;
}

static int download(const mover *m, const cf_file_ref *file, cf_error *err)
{
    int fd = cf_datafile_open_staged(m->store, file->id, err);
    int rc = fd < 0 ? fd : stage(m, file, fd, err);

    cf_datafile_close_staged(fd);
    return rc;
}

int cf_files_download(const cf_file_list *list, cf_store *store, cf_traffic *traffic, cf_error *err)
{
    mover m = {list, is_absent, download, .traffic = traffic, .store = store};

    return move_all(&m, err);
}

/* A damaged file fails at its last part, so the object is never made. */
static int read_part(void *context, uint64_t offset, size_t len, cf_buf *out, cf_error *err)
{
    reading *r = context;
    int rc = cf_cancel_check(err);

    if (rc == 0)
        rc = cf_origin_read(r->mover->origins, r->file->origin, r->file->id, offset, len, out, err);
    if (rc < 0)
        return rc;
    cf_file_hash_add(&r->hash, out->data, len);
    r->at += len;
    return r->at < r->file->size ? 0 : check_hash(r, err);
}

static void count_part(void *context, uint64_t bytes)
{
    ((reading *)context)->mover->traffic->bytes += bytes;
}

static bool has_no_epoch(const mover *m, const cf_file_ref *file)
{
    (void)m;
    return file->epoch == 0;
}

static int upload(const mover *m, const cf_file_ref *file, cf_error *err)
{
    cf_datafile_path key = cf_datafile_path_in(m->folder, file->id);
    reading r = {.mover = m, .file = file};

    cf_file_hash_start(&r.hash, file->hash);
    return cf_s3_upload(m->s3, key.text, &(cf_s3_source){file->size, read_part, count_part, &r},
                        err);
}

int cf_files_upload(const cf_file_list *list, cf_s3 *s3, const char *folder, cf_traffic *traffic,
                    cf_error *err)
{
    mover m = {list, has_no_epoch, upload, .traffic = traffic, .s3 = s3, .folder = folder};

    return move_all(&m, err);
}

int cf_file_check(const cf_file_ref *file, cf_error *err)
{
    cf_traffic traffic = {0};
    const mover m = {.origins = cf_origins_new(), .traffic = &traffic};
    reading r = {.mover = &m, .file = file};

    cf_file_hash_start(&r.hash, file->hash);
    int rc = m.origins ? read_rest(&r, -1, err) : cf_check(err, -ENOMEM);
    cf_origins_free(m.origins);
    return rc;
}
