/* Applying a bucket's logs to a local store. */
#include <errno.h>
#include <stdlib.h>

#include "src/dataset/copy/history.h"
#include "src/remote/bucket/bucket.h"
#include "src/remote/lazy/disk_cache.h"
#include "src/remote/parallel.h"

/* Logs are fetched together until they add up to this. */
#define BATCH_BYTES (64U << 20)

typedef struct due_log {
    const cf_head_dataset *dataset;
    const cf_log_ref *log; /* NULL if only the tags differ */
    cf_buf object;
} due_log;

typedef struct puller {
    cf_bucket *bucket;
    cf_store *store;
    cf_buf due; /* of due_log, in order */
    uint64_t due_bytes;
    cf_file_list files; /* of the log at hand */
} puller;

static bool is_sound(const due_log *due)
{
    uint8_t hash[CF_SHA256_BYTES];

    cf_log_ref_hash(cf_bytes_of(due->object.data, due->object.len), hash);
    return memcmp(hash, due->log->hash, sizeof hash) == 0;
}

static int fetch_log(void *context, size_t index, cf_error *err)
{
    const puller *p = context;
    due_log *due = (due_log *)p->due.data + index;
    char etag[CF_ETAG_MAX];
    cf_object_key key;

    if (!due->log)
        return 0;
    const char *name =
        strrchr(cf_bucket_log_key(p->bucket, p->bucket->head.epoch, due->log, key), '/');
    if (!p->bucket->uncached && cf_disk_cache_get(name, &due->object) && is_sound(due))
        return 0;
    int rc = cf_s3_get(p->bucket->s3, key, due->log->size, &due->object, etag, err);
    if (rc == 0 && !is_sound(due))
        return cf_fail(err, -EBADMSG, CF_ADDRESS_SCHEME "%s/%s: the object is damaged",
                       p->bucket->address.bucket, key);
    if (rc == 0)
        cf_disk_cache_put(name, cf_bytes_of(due->object.data, due->object.len));
    return rc;
}

static int enter_files(void *context, cf_error *err)
{
    const puller *p = context;

    return cf_files_enter(&p->files, p->store, true, err);
}

/* Origins are made here, so that a bucket cannot send a reader anywhere else. */
static int place_files(puller *p, cf_error *err)
{
    char origin[CF_ORIGIN_MAX];
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < p->files.count; i++) {
        cf_file_ref *file = &p->files.at[i];
        rc = cf_file_list_add(&p->bucket->files, file, err);
        if (!(file->origin = strdup(cf_bucket_origin(p->bucket, file->epoch, origin))))
            rc = cf_check(err, -ENOMEM);
    }
    return rc;
}

static int apply_log(puller *p, const due_log *due, cf_error *err)
{
    cf_history_import import = {.dataset = due->dataset->name,
                                .tags =
                                    cf_bytes_of(due->dataset->tags.data, due->dataset->tags.len),
                                .replica = true,
                                .relocate = true,
                                .enter_files = enter_files,
                                .context = p};
    cf_buf room = {0};
    int rc = due->log ? cf_log_decode(cf_bytes_of(due->object.data, due->object.len), &room,
                                      &p->files, &import.records, err)
                      : 0;

    if (rc == 0)
        rc = place_files(p, err);
    if (rc == 0 && p->store && (rc = cf_history_apply(p->store, &import, err)) == 0 && due->log &&
        import.newest != due->log->last)
        rc = cf_fail(err, -ESTALE, "%s: a log does not end where the head says", import.dataset);
    cf_file_list_free(&p->files);
    cf_buf_free(&room);
    return cf_fail_in(err, rc, "%s", p->bucket->name);
}

/* Empties the list also after a failure, which `rc` may be. */
static int apply_due(puller *p, int rc, cf_error *err)
{
    due_log *due = (due_log *)p->due.data;
    size_t count = p->due.len / sizeof *due;

    if (rc == 0)
        rc = cf_parallel(count, CF_PARALLEL_MAX, fetch_log, p, err);
    for (size_t i = 0; i < count; i++) {
        if (rc == 0)
            rc = apply_log(p, &due[i], err);
        cf_buf_free(&due[i].object);
    }
    cf_buf_clear(&p->due);
    p->due_bytes = 0;
    return rc;
}

static int add_due(puller *p, const cf_head_dataset *dataset, const cf_log_ref *log, cf_error *err)
{
    p->due_bytes += log ? log->size : 0;
    return cf_check(err, cf_buf_add(&p->due, &(due_log){dataset, log, {0}}, sizeof(due_log)));
}

static int plan(puller *p, const cf_head_dataset *dataset, cf_error *err)
{
    cf_head_dataset own = {.log_count = 1};
    cf_version newest = {0};
    int rc =
        p->store ? cf_catalog_head(cf_store_manifest(p->store), dataset->name, &newest, err) : 0;

    if (rc > 0) {
        own.logs[0].last = newest.number;
        own.newest = newest.uid;
        rc = cf_history_tags(p->store, newest.dataset, &own.tags, err);
    }
    int64_t has = cf_head_newest(&own);
    if (rc == 0 && has >= cf_head_newest(dataset) && !cf_head_same(&own, dataset))
        rc = has == cf_head_newest(dataset) && cf_uid_equal(own.newest, dataset->newest)
                 ? add_due(p, dataset, NULL, err)
                 : cf_fail(err, -ESTALE, "%s: %s has gone back in time", p->bucket->name,
                           dataset->name);
    for (size_t i = 0; rc == 0 && i < dataset->log_count; i++)
        if (dataset->logs[i].last > has)
            rc = add_due(p, dataset, &dataset->logs[i], err);
    cf_buf_free(&own.tags);
    return rc;
}

int cf_bucket_pull(cf_bucket *bucket, cf_store *store, const char *dataset, cf_error *err)
{
    puller p = {.bucket = bucket, .store = store};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < bucket->head.count; i++) {
        if (!dataset || strcmp(dataset, bucket->head.datasets[i].name) == 0)
            rc = plan(&p, &bucket->head.datasets[i], err);
        if (p.due_bytes > BATCH_BYTES)
            rc = apply_due(&p, rc, err);
    }
    rc = apply_due(&p, rc, err);
    cf_file_list_sort(&bucket->files);
    cf_buf_free(&p.due);
    return rc;
}
