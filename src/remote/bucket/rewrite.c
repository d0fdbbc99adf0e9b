/* A bucket's vacuum: one new log for each dataset, a head that begins the next epoch, and only then
 * the removal of what earlier epochs left. Wherever it stops, the next one finishes the work. */
#include <errno.h>

#include "src/dataset/copy/history.h"
#include "src/remote/bucket/bucket.h"
#include "src/remote/parallel.h"

typedef struct rewriter {
    cf_bucket *bucket;
    cf_store *store;
    bool dry_run;
    cf_head next;
    cf_file_list live;
    uint64_t written; /* bytes of the new logs */
    /* The sweep: */
    size_t folder_len;
    cf_buf keys, starts; /* each key ends in a NUL, and has a size_t that says where it starts */
    cf_traffic *removed;
} rewriter;

static int keep_files(rewriter *r, const cf_idset *ids, cf_file_list *files, cf_error *err)
{
    int rc = cf_file_list_describe(files, r->store, ids, err);

    for (size_t i = 0; rc == 0 && i < files->count; i++) {
        const cf_file_ref *there = cf_file_list_find(&r->bucket->files, files->at[i].id);
        if (!there)
            return cf_fail(err, -EIO, "%s: a log leaves out a data file", r->bucket->name);
        files->at[i].epoch = there->epoch;
        rc = cf_file_list_add(&r->live, there, err);
    }
    return rc;
}

static int rewrite_dataset(void *context, const cf_head_dataset *own, const cf_version *newest,
                           cf_error *err)
{
    rewriter *r = context;
    cf_head_dataset entry = *own;
    cf_history history = {0};
    cf_file_list files = {0};
    cf_buf log = {0};
    int rc = cf_history_export(r->store, (cf_history_span){newest->dataset, 0, 1, newest->number},
                               &history, err);

    entry.log_count = 0;
    if (rc == 0)
        rc = keep_files(r, &history.files, &files, err);
    if (rc == 0)
        rc = cf_log_encode(&files, cf_bytes_of(history.records.data, history.records.len), &log,
                           err);
    r->written += log.len;
    if (rc == 0 && !r->dry_run)
        rc = cf_bucket_write_log(r->bucket, r->next.epoch, cf_bytes_of(log.data, log.len),
                                 newest->number, &entry, err);
    cf_history_free(&history);
    cf_file_list_free(&files);
    cf_buf_free(&log);
    return rc < 0 ? rc : cf_head_put(&r->next, &entry, err);
}

/* An object with a name that is not of ours is never garbage. */
static int is_garbage(void *context, const char *key, uint64_t size, cf_error *err)
{
    const rewriter *r = context;
    uint64_t epoch, id;

    (void)size, (void)err;
    if (!cf_bucket_parse_key(key + r->folder_len, &epoch, &id) || epoch >= r->next.epoch)
        return 0;
    const cf_file_ref *live = cf_file_list_find(&r->live, id);
    return !live || live->epoch != epoch;
}

static int note_garbage(void *context, const char *key, uint64_t size, cf_error *err)
{
    rewriter *r = context;
    size_t start = r->keys.len;

    if (!is_garbage(r, key, size, err))
        return 0;
    r->removed->bytes += size;
    int rc = cf_buf_add(&r->keys, key, strlen(key) + 1);
    return cf_check(err, rc < 0 ? rc : cf_buf_add(&r->starts, &start, sizeof start));
}

static int remove_object(void *context, size_t index, cf_error *err)
{
    const rewriter *r = context;

    return cf_s3_delete(r->bucket->s3,
                        (const char *)r->keys.data + ((const size_t *)r->starts.data)[index], err);
}

static int list_garbage(rewriter *r, const char *name, cf_object_key folder, cf_error *err)
{
    r->folder_len = strlen(cf_bucket_key(r->bucket, folder, "%s/", name));
    return cf_s3_list(r->bucket->s3, folder, note_garbage, r, err);
}

static int sweep(rewriter *r, cf_error *err)
{
    cf_object_key folder;
    int rc = list_garbage(r, "log", folder, err);
    size_t logs = r->starts.len / sizeof(size_t);

    if (rc == 0)
        rc = list_garbage(r, "data", folder, err);
    size_t count = r->starts.len / sizeof(size_t);
    r->removed->files = count - logs;
    r->removed->bytes -= CF_MIN(r->removed->bytes, r->written);
    if (rc < 0 || r->dry_run)
        return rc;
    rc = cf_parallel(count, CF_PARALLEL_MAX, remove_object, r, err);
    if (rc == 0 && (rc = cf_s3_abort_uploads(r->bucket->s3, folder, is_garbage, r, err)) == -EACCES)
        rc = 0;
    return rc;
}

/* Returns 0 if the head is ours, which it may be although the write was refused. */
static int commit(rewriter *r, cf_error *err)
{
    const cf_head *now = &r->bucket->head;
    int rc = cf_bucket_write_head(r->bucket, &r->next, err);

    if (rc != -EEXIST || (rc = cf_bucket_read_head(r->bucket, err)) < 0)
        return rc;
    bool ours = cf_uid_equal(now->store, r->next.store) && now->epoch == r->next.epoch &&
                now->serial == r->next.serial && now->count == r->next.count;
    for (size_t i = 0; ours && i < now->count; i++)
        ours = now->datasets[i].log_count == 1 &&
               memcmp(now->datasets[i].logs[0].hash, r->next.datasets[i].logs[0].hash,
                      CF_SHA256_BYTES) == 0;
    return ours ? 0 : cf_bucket_lost_race(r->bucket, err);
}

int cf_bucket_rewrite(cf_bucket *bucket, cf_store *store, bool dry_run, cf_traffic *removed,
                      cf_error *err)
{
    const cf_head *now = &bucket->head;
    rewriter r = {
        bucket, store, dry_run, .removed = removed,
        .next = {.store = now->store, .epoch = now->epoch + 1, .serial = now->serial + 1}};
    int rc = dry_run ? 0 : cf_bucket_probe(bucket, err);

    if (rc == 0)
        rc = cf_head_entries_of(store, rewrite_dataset, &r, err);
    cf_file_list_sort(&r.live);
    if (rc == 0 && !dry_run)
        rc = commit(&r, err);
    if (rc == 0)
        rc = sweep(&r, err);
    cf_head_free(&r.next);
    cf_file_list_free(&r.live);
    cf_buf_free(&r.keys);
    cf_buf_free(&r.starts);
    return rc;
}
