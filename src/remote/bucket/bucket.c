#include "src/remote/bucket/bucket.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/hex.h"
#include "src/dataset/copy/history.h"
#include "src/store/transfer.h"

#define HEX "0123456789abcdef"

int cf_bucket_open(const cf_address *address, cf_bucket *out, cf_error *err)
{
    *out = (cf_bucket){.address = *address};
    snprintf(out->name, sizeof out->name, CF_ADDRESS_SCHEME "%s%s%s", address->bucket,
             address->key[0] ? "/" : "", address->key);
    if (strlen(address->key) > CF_OBJECT_KEY_MAX - CF_BUCKET_KEY_ROOM)
        return cf_fail(err, -ENAMETOOLONG, "the address %.40s... is too long", out->name);
    return cf_s3_open(address->bucket, &out->s3, err);
}

void cf_bucket_close(cf_bucket *bucket)
{
    cf_s3_close(bucket->s3);
    cf_head_free(&bucket->head);
    cf_file_list_free(&bucket->files);
    bucket->s3 = NULL;
}

char *cf_bucket_key(const cf_bucket *bucket, cf_object_key out, const char *format, ...)
{
    size_t len = strlen(bucket->address.key);
    va_list args;

    memcpy(out, bucket->address.key, len);
    if (len > 0)
        out[len++] = '/';
    va_start(args, format);
    vsnprintf(out + len, sizeof(cf_object_key) - len, format, args);
    va_end(args);
    return out;
}

char *cf_bucket_log_key(const cf_bucket *bucket, uint64_t epoch, const cf_log_ref *log,
                        cf_object_key out)
{
    char name[2 * CF_SHA256_BYTES + 1];

    cf_hex(log->hash, sizeof log->hash, name);
    return cf_bucket_key(bucket, out, "log/%" PRIu64 "/%s", epoch, name);
}

char *cf_bucket_origin(const cf_bucket *bucket, uint64_t epoch, char out[CF_ORIGIN_MAX])
{
    snprintf(out, CF_ORIGIN_MAX, "%s/data/%" PRIu64, bucket->name, epoch);
    return out;
}

bool cf_bucket_parse_key(const char *below, uint64_t *epoch, uint64_t *id)
{
    size_t digits = strspn(below, "0123456789");

    if (digits == 0 || digits > 18 || below[0] == '0' || below[digits] != '/')
        return false;
    const char *name = below + digits + 1;
    size_t len = strspn(name, HEX);
    *epoch = strtoull(below, NULL, 10);
    *id = cf_datafile_id_named(name);
    return *id ? *id <= CF_LOG_FILE_ID_MAX : !name[len] && len == 2 * CF_SHA256_BYTES;
}

void cf_log_ref_hash(cf_bytes object, uint8_t out[CF_SHA256_BYTES])
{
    cf_sha256 hash;

    cf_sha256_start(&hash);
    cf_sha256_add(&hash, object.at, object.left);
    cf_sha256_get(&hash, out);
}

int cf_bucket_read_head(cf_bucket *bucket, cf_error *err)
{
    cf_object_key key;
    char etag[CF_ETAG_MAX] = "";
    cf_buf object = {0};
    cf_head head = {.epoch = 1};
    int rc = cf_s3_get(bucket->s3, cf_bucket_key(bucket, key, "head"), CF_HEAD_BYTES_MAX, &object,
                       etag, err);

    if (rc == 0 && !etag[0])
        rc = cf_fail(err, -EIO, "%s/head: the server gave no ETag", bucket->name);
    if (rc == 0)
        rc = cf_fail_in(err, cf_head_decode(cf_bytes_of(object.data, object.len), &head, err),
                        "%s/head", bucket->name);
    cf_buf_free(&object);
    if (rc < 0 && rc != -ENOENT) {
        cf_head_free(&head);
        return rc;
    }
    cf_head_free(&bucket->head);
    bucket->head = head;
    memcpy(bucket->etag, etag, sizeof etag);
    return rc == 0 ? 0 : cf_fail(err, rc, "%s: there is no such store", bucket->name);
}

int cf_bucket_write_head(cf_bucket *bucket, const cf_head *head, cf_error *err)
{
    cf_object_key key;
    char etag[CF_ETAG_MAX];
    cf_buf object = {0};
    int rc = cf_head_encode(head, &object, err);

    memcpy(etag, bucket->etag, sizeof etag);
    if (rc == 0 && (rc = cf_s3_put(bucket->s3, cf_bucket_key(bucket, key, "head"),
                                   cf_bytes_of(object.data, object.len), etag, err)) == -EIO)
        cf_fail_in(err, rc, "the change may or may not be committed");
    cf_buf_free(&object);
    return rc;
}

int cf_bucket_write_log(const cf_bucket *bucket, uint64_t epoch, cf_bytes object, int64_t last,
                        cf_head_dataset *dataset, cf_error *err)
{
    cf_log_ref *log = &dataset->logs[dataset->log_count++];
    cf_object_key key;

    *log = (cf_log_ref){.size = object.left, .last = last};
    cf_log_ref_hash(object, log->hash);
    return cf_s3_put(bucket->s3, cf_bucket_log_key(bucket, epoch, log, key), object, NULL, err);
}

/* Returns 0 if the server refused a write whose condition is false, 1 if it did not, or -errno. */
static int write_probe(const cf_bucket *bucket, const char *condition, cf_error *err)
{
    cf_object_key key;
    char etag[CF_ETAG_MAX];

    snprintf(etag, sizeof etag, "%s", condition);
    int rc =
        cf_s3_put(bucket->s3, cf_bucket_key(bucket, key, "probe"), cf_bytes_of("\n", 1), etag, err);
    return rc == 0 ? 1 : rc == -EEXIST ? 0 : rc;
}

int cf_bucket_probe(const cf_bucket *bucket, cf_error *err)
{
    /* The very first write finds no object, and makes it. */
    int rc = write_probe(bucket, "", err);

    if (rc == 1)
        rc = write_probe(bucket, "", err);
    if (rc == 0)
        rc = write_probe(bucket, "\"00000000000000000000000000000000\"", err);
    if (rc == 1)
        return cf_fail(err, -ENOTSUP,
                       "%s: the server ignores conditional writes, so two writers could undo each "
                       "other's work; colfs only reads from it",
                       bucket->name);
    return rc;
}

int cf_bucket_lost_race(const cf_bucket *bucket, cf_error *err)
{
    return cf_fail(err, -EAGAIN, "%s: another writer came first, so nothing was committed",
                   bucket->name);
}

typedef struct named {
    char name[CF_NAME_MAX + 1];
    cf_version newest;
} named;

static int note_dataset(void *list, const char *name, const cf_version *newest, cf_error *err)
{
    named dataset = {.newest = *newest};

    snprintf(dataset.name, sizeof dataset.name, "%s", name);
    return cf_check(err, cf_buf_add(list, &dataset, sizeof dataset));
}

int cf_head_entries_of(cf_store *store, cf_head_entry_fn visit, void *context, cf_error *err)
{
    cf_buf list = {0};
    int rc = cf_catalog_datasets(cf_store_manifest(store), note_dataset, &list, err);

    for (size_t i = 0; rc == 0 && i < list.len / sizeof(named); i++) {
        const named *dataset = (const named *)list.data + i;
        cf_head_dataset entry = {.newest = dataset->newest.uid, .log_count = 1};
        memcpy(entry.name, dataset->name, sizeof entry.name);
        entry.logs[0].last = dataset->newest.number;
        if ((rc = cf_history_tags(store, dataset->newest.dataset, &entry.tags, err)) == 0)
            rc = visit(context, &entry, &dataset->newest, err);
        cf_buf_free(&entry.tags);
    }
    cf_buf_free(&list);
    return rc;
}
