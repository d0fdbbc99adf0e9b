/* Committing to a bucket: data files, then a log for each dataset, then the head. */
#include <errno.h>
#include <inttypes.h>

#include "src/dataset/copy/history.h"
#include "src/manifest/lineage.h"
#include "src/remote/bucket/bucket.h"
#include "src/remote/lazy/disk_cache.h"
#include "src/remote/parallel.h"

#define HEAD_ATTEMPTS 50

typedef struct pusher {
    cf_bucket *bucket;
    cf_store *store;
    cf_traffic *traffic;
    cf_head changed;
    cf_bucket latest; /* borrows the client, and has the head that the commit is to replace */
    bool surveyed;
    size_t folder_len;
} pusher;

static int note_object(void *context, const char *key, uint64_t size, cf_error *err)
{
    pusher *p = context;
    cf_file_ref file = {.size = size};

    if (!cf_bucket_parse_key(key + p->folder_len, &file.epoch, &file.id) || !file.id)
        return 0;
    return cf_file_list_add(&p->bucket->files, &file, err);
}

/* Finds the files that other datasets or an interrupted copy have put there. One of an earlier
 * epoch counts only if a log names it, since a vacuum may be about to remove the rest. */
static int survey(pusher *p, cf_error *err)
{
    cf_bucket *bucket = p->bucket;
    cf_object_key folder;

    p->surveyed = true;
    p->folder_len = strlen(cf_bucket_key(bucket, folder, "data/"));
    int rc = cf_s3_list(bucket->s3,
                        cf_bucket_key(bucket, folder, "data/%" PRIu64 "/", bucket->head.epoch),
                        note_object, p, err);
    cf_file_list_sort(&bucket->files);
    if (rc == 0 && bucket->head.epoch > 1 &&
        (rc = cf_bucket_pull(bucket, NULL, NULL, err)) == -ENOENT)
        rc = -EAGAIN;
    return rc;
}

static int send_files(pusher *p, cf_file_list *files, cf_error *err)
{
    cf_bucket *bucket = p->bucket;
    cf_object_key folder;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < files->count && !p->surveyed; i++)
        if (!files->at[i].is_local && !cf_file_list_find(&bucket->files, files->at[i].id))
            rc = survey(p, err);
    for (size_t i = 0; i < files->count; i++) {
        const cf_file_ref *there = cf_file_list_find(&bucket->files, files->at[i].id);
        files->at[i].epoch = there && there->size == files->at[i].size ? there->epoch : 0;
    }
    if (rc == 0)
        rc = cf_files_upload(files, bucket->s3,
                             cf_bucket_key(bucket, folder, "data/%" PRIu64, bucket->head.epoch),
                             p->traffic, err);
    for (size_t i = 0; rc == 0 && i < files->count; i++)
        if (!files->at[i].epoch) {
            files->at[i].epoch = bucket->head.epoch;
            rc = cf_file_list_add(&bucket->files, &files->at[i], err);
        }
    cf_file_list_sort(&bucket->files);
    return rc;
}

/* A full list gives up its newest logs, to be written again as part of the next. It takes them
 * while the one before is not much larger, so that a version is rewritten only a few times. */
static void make_room(cf_head_dataset *dataset)
{
    uint64_t merged = 0;

    if (dataset->log_count < CF_LOGS_MAX)
        return;
    do
        merged += dataset->logs[--dataset->log_count].size;
    while (dataset->log_count > 0 && dataset->logs[dataset->log_count - 1].size <= 2 * merged);
}

static int send_versions(pusher *p, cf_head_dataset *entry, const cf_version *newest, cf_error *err)
{
    cf_history history = {0};
    cf_file_list files = {0};
    cf_buf log = {0};

    make_room(entry);
    int64_t since = cf_head_newest(entry);
    int rc = cf_history_export(p->store,
                               (cf_history_span){newest->dataset, since, since + 1, newest->number},
                               &history, err);
    if (rc == 0)
        rc = cf_file_list_describe(&files, p->store, &history.files, err);
    if (rc == 0)
        rc = send_files(p, &files, err);
    if (rc == 0)
        rc = cf_log_encode(&files, cf_bytes_of(history.records.data, history.records.len), &log,
                           err);
    if (rc == 0)
        rc = cf_bucket_write_log(p->bucket, p->bucket->head.epoch, cf_bytes_of(log.data, log.len),
                                 newest->number, entry, err);
    if (rc == 0 && p->traffic) {
        p->traffic->bytes += log.len;
        p->traffic->total += log.len;
    }
    cf_history_free(&history);
    cf_file_list_free(&files);
    cf_buf_free(&log);
    return rc;
}

static int send_dataset(void *context, const cf_head_dataset *own, const cf_version *newest,
                        cf_error *err)
{
    pusher *p = context;
    const cf_head_dataset *base = cf_head_find(&p->bucket->head, own->name);
    cf_head_dataset entry = *own;

    if (cf_head_same(own, base))
        return 0;
    int rc = p->changed.count == 0 ? cf_bucket_probe(p->bucket, err) : 0;
    entry.log_count = base ? base->log_count : 0;
    if (base)
        memcpy(entry.logs, base->logs, sizeof entry.logs);
    if (rc == 0 && newest->number > cf_head_newest(base))
        rc = send_versions(p, &entry, newest, err);
    return rc < 0 ? rc : cf_head_put(&p->changed, &entry, err);
}

/* Whether the bucket's dataset has, or once had, the version that we tried to commit. Returns 1, 0
 * or -errno. */
static int has_version(cf_bucket *bucket, const cf_head_dataset *ours, cf_error *err)
{
    cf_cache_folder folder;
    cf_store *store = NULL;
    cf_version newest;
    int64_t number = 0;
    int rc = cf_cache_folder_temporary(&folder, err);

    if (rc == 0)
        rc = cf_store_open(folder.path, CF_STORE_CREATE, CF_STORE_CACHE, &store, err);
    if (rc == 0)
        rc = cf_bucket_pull(bucket, store, ours->name, err);
    if (rc == 0 && (rc = cf_catalog_head(cf_store_manifest(store), ours->name, &newest, err)) > 0)
        rc = cf_lineage_find(cf_store_manifest(store), newest.dataset, ours->newest, &number, err);
    cf_store_close(store);
    cf_cache_folder_close(&folder);
    return rc < 0 ? rc : number >= cf_head_newest(ours);
}

/* A write whose reply was lost is refused when it is sent again, just as if it had lost the race.
 * Returns 1 if the head now has our change, else 0 or -errno. */
static int is_committed(pusher *p, cf_error *err)
{
    const cf_head_dataset *ours = &p->changed.datasets[0];
    const cf_head_dataset *now = cf_head_find(&p->latest.head, ours->name);

    /* Only a copy changes several, and running it again does no harm. */
    if (p->changed.count > 1)
        return 0;
    if (cf_head_same(ours, now))
        return 1;
    if (cf_head_newest(now) < cf_head_newest(ours) ||
        cf_head_newest(ours) == cf_head_newest(cf_head_find(&p->bucket->head, ours->name)))
        return 0;
    if (cf_head_newest(now) == cf_head_newest(ours))
        return cf_uid_equal(now->newest, ours->newest);
    return has_version(&p->latest, ours, err);
}

static int put_all(cf_head *head, const cf_head *from, cf_error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < from->count; i++)
        rc = cf_head_put(head, &from->datasets[i], err);
    return rc;
}

static int write_next_head(pusher *p, cf_bucket *on, cf_error *err)
{
    cf_head next = {
        .store = on->head.store, .epoch = on->head.epoch, .serial = on->head.serial + 1};
    int rc = cf_uid_is_none(next.store) ? cf_uid_random(&next.store, err) : 0;

    if (rc == 0)
        rc = put_all(&next, &on->head, err);
    if (rc == 0)
        rc = put_all(&next, &p->changed, err);
    if (rc == 0)
        rc = cf_bucket_write_head(on, &next, err);
    cf_head_free(&next);
    return rc;
}

/* Returns 1 if the change is in the head, 0 if it still fits on it, or -errno. */
static int after_refusal(pusher *p, cf_error *err)
{
    const cf_head *now = &p->latest.head, *pulled = &p->bucket->head;
    int rc = -ENOENT;

    /* A vacuum may take the logs of the head that was just read. */
    for (unsigned i = 0; rc == -ENOENT && i < 3; i++)
        if ((rc = cf_bucket_read_head(&p->latest, err)) == 0)
            rc = is_committed(p, err);
    if (rc != 0)
        return rc > 0 ? 1 : cf_fail_in(err, rc, "the change may or may not be committed");
    bool fits = now->epoch == pulled->epoch &&
                (cf_uid_is_none(pulled->store) || cf_uid_equal(now->store, pulled->store));
    for (size_t i = 0; i < p->changed.count; i++) {
        const char *name = p->changed.datasets[i].name;
        fits &= cf_head_same(cf_head_find(now, name), cf_head_find(pulled, name));
    }
    return fits ? 0 : -EAGAIN;
}

static int commit(pusher *p, cf_error *err)
{
    int rc = write_next_head(p, p->bucket, err);

    for (unsigned attempt = 0; rc == -EEXIST && attempt < HEAD_ATTEMPTS; attempt++) {
        if (attempt > 1)
            cf_back_off(0);
        if ((rc = after_refusal(p, err)) == 0)
            rc = write_next_head(p, &p->latest, err);
    }
    if (rc == -EEXIST)
        return cf_fail(err, -EBUSY, "%s: the server keeps refusing the new head", p->bucket->name);
    return rc < 0 ? rc : put_all(&p->bucket->head, &p->changed, err);
}

int cf_bucket_push(cf_bucket *bucket, cf_store *store, cf_traffic *traffic, cf_error *err)
{
    pusher p = {bucket, store, traffic, .latest = {.s3 = bucket->s3, .address = bucket->address}};
    int rc = cf_head_entries_of(store, send_dataset, &p, err);

    memcpy(p.latest.name, bucket->name, sizeof bucket->name);
    if (rc == 0 && p.changed.count > 0)
        rc = commit(&p, err);
    p.latest.s3 = NULL;
    cf_bucket_close(&p.latest);
    cf_head_free(&p.changed);
    return rc == -EAGAIN ? cf_bucket_lost_race(bucket, err) : rc;
}
