#include "src/remote/bucket/head.h"

#include <errno.h>
#include <stdlib.h>
#include <zstd.h>

#include "src/base/checksum.h"

#define MAGIC "colfs head\n"
#define DATASETS_MAX 100000
#define OBJECT_BYTES_MAX (UINT64_C(1) << 46)
#define LEVEL 3

static void get_hash(cf_bytes *in, uint8_t out[CF_SHA256_BYTES])
{
    const uint8_t *hash = cf_bytes_take(in, CF_SHA256_BYTES);

    if (hash)
        memcpy(out, hash, CF_SHA256_BYTES);
}

int cf_head_encode(const cf_head *head, cf_buf *out, cf_error *err)
{
    cf_buf_clear(out);
    cf_buf_add(out, MAGIC, strlen(MAGIC));
    cf_buf_varint(out, CF_FORMAT_VERSION);
    cf_buf_uid(out, head->store);
    cf_buf_varint(out, head->epoch);
    cf_buf_varint(out, head->serial);
    for (size_t i = 0; i < head->count; i++) {
        const cf_head_dataset *dataset = &head->datasets[i];
        cf_buf_sized(out, dataset->name, strlen(dataset->name));
        cf_buf_uid(out, dataset->newest);
        cf_buf_sized(out, dataset->tags.data, dataset->tags.len);
        cf_buf_varint(out, dataset->log_count);
        for (const cf_log_ref *log = dataset->logs; log < dataset->logs + dataset->log_count;
             log++) {
            cf_buf_add(out, log->hash, sizeof log->hash);
            cf_buf_varint(out, log->size);
            cf_buf_varint(out, (uint64_t)log->last);
        }
    }
    int rc = cf_check(err, cf_checksum_add(out, 0));
    if (rc == 0 && (out->len > CF_HEAD_BYTES_MAX || head->count > DATASETS_MAX))
        return cf_fail(err, -EFBIG, "a store in a bucket cannot have so many datasets and tags");
    return rc;
}

static int damaged(cf_error *err)
{
    return cf_fail(err, -EIO, "the object is damaged");
}

static int decode_dataset(cf_bytes *in, cf_head *head, cf_error *err)
{
    cf_head_dataset dataset = {0};
    int64_t before = 0;

    cf_bytes_text(in, dataset.name, sizeof dataset.name);
    dataset.newest = cf_bytes_uid(in);
    cf_bytes tags = cf_bytes_sized(in);
    dataset.tags = (cf_buf){.data = (uint8_t *)tags.at, .len = tags.left};
    dataset.log_count = cf_bytes_bounded(in, CF_LOGS_MAX);
    for (cf_log_ref *log = dataset.logs; log < dataset.logs + dataset.log_count; log++) {
        get_hash(in, log->hash);
        log->size = cf_bytes_bounded(in, CF_LOG_BYTES_MAX);
        log->last = (int64_t)cf_bytes_bounded(in, INT64_MAX);
        in->failed |= log->last <= before || log->size == 0;
        before = log->last;
    }
    if (in->failed || before == 0 || head->count == DATASETS_MAX ||
        cf_name_check("dataset", dataset.name, NULL) < 0 ||
        (head->count > 0 && strcmp(head->datasets[head->count - 1].name, dataset.name) >= 0))
        return damaged(err);
    return cf_head_put(head, &dataset, err);
}

int cf_head_decode(cf_bytes in, cf_head *out, cf_error *err)
{
    if (in.left < strlen(MAGIC) || memcmp(in.at, MAGIC, strlen(MAGIC)) != 0)
        return cf_fail(err, -EIO, "the object is damaged, or is not the head of a colfs store");
    if (!cf_checksum_take(&in))
        return damaged(err);
    cf_bytes_take(&in, strlen(MAGIC));
    uint64_t format = cf_bytes_varint(&in);
    if (format > CF_FORMAT_VERSION)
        return cf_fail(err, -ENOTSUP,
                       "the store has format version %llu, which is newer than colfs " COLFS_VERSION
                       " reads; upgrade colfs",
                       (unsigned long long)format);
    out->store = cf_bytes_uid(&in);
    out->epoch = cf_bytes_bounded(&in, INT64_MAX);
    out->serial = cf_bytes_bounded(&in, INT64_MAX);
    int rc = in.failed || out->epoch == 0 ? damaged(err) : 0;
    while (rc == 0 && in.left > 0)
        rc = decode_dataset(&in, out, err);
    return rc;
}

void cf_head_free(cf_head *head)
{
    for (size_t i = 0; i < head->count; i++)
        cf_buf_free(&head->datasets[i].tags);
    free(head->datasets);
    *head = (cf_head){0};
}

/* The position of the first dataset whose name is not less. */
static size_t position(const cf_head *head, const char *name)
{
    size_t low = 0, high = head->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(head->datasets[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

cf_head_dataset *cf_head_find(const cf_head *head, const char *name)
{
    size_t at = position(head, name);

    return at < head->count && strcmp(head->datasets[at].name, name) == 0 ? &head->datasets[at]
                                                                          : NULL;
}

static cf_head_dataset *insert(cf_head *head, size_t at)
{
    if (head->count == head->cap) {
        size_t cap = 2 * head->cap + 4;
        cf_head_dataset *grown = realloc(head->datasets, cap * sizeof *grown);
        if (!grown)
            return NULL;
        head->datasets = grown;
        head->cap = cap;
    }
    cf_head_dataset *slot = &head->datasets[at];
    memmove(slot + 1, slot, (head->count++ - at) * sizeof *slot);
    slot->tags = (cf_buf){0};
    return slot;
}

int cf_head_put(cf_head *head, const cf_head_dataset *dataset, cf_error *err)
{
    cf_head_dataset *slot = cf_head_find(head, dataset->name);

    if (!slot && !(slot = insert(head, position(head, dataset->name))))
        return cf_check(err, -ENOMEM);
    cf_buf_free(&slot->tags);
    *slot = *dataset;
    slot->tags = (cf_buf){0};
    return cf_check(err, cf_buf_add(&slot->tags, dataset->tags.data, dataset->tags.len));
}

bool cf_head_same(const cf_head_dataset *a, const cf_head_dataset *b)
{
    if (!a || !b)
        return a == b;
    return cf_head_newest(a) == cf_head_newest(b) && cf_uid_equal(a->newest, b->newest) &&
           a->tags.len == b->tags.len &&
           (a->tags.len == 0 || memcmp(a->tags.data, b->tags.data, a->tags.len) == 0);
}

int cf_log_encode(const cf_file_list *files, cf_bytes history, cf_buf *out, cf_error *err)
{
    cf_buf plain = {0};

    cf_buf_varint(&plain, files->count);
    for (size_t i = 0; i < files->count; i++) {
        cf_buf_varint(&plain, files->at[i].id);
        cf_buf_varint(&plain, files->at[i].size);
        cf_buf_varint(&plain, files->at[i].epoch);
        cf_buf_add(&plain, files->at[i].hash, CF_SHA256_BYTES);
    }
    cf_buf_add(&plain, history.at, history.left);
    cf_buf_clear(out);
    int rc =
        cf_check(err, plain.failed ? -ENOMEM : cf_buf_reserve(out, ZSTD_compressBound(plain.len)));
    if (rc == 0 && plain.len > CF_LOG_BYTES_MAX)
        rc = cf_fail(err, -EFBIG, "the dataset's history is too large for a bucket; vacuum it");
    if (rc == 0) {
        size_t len = ZSTD_compress(out->data, out->cap, plain.data, plain.len, LEVEL);
        out->len = ZSTD_isError(len) ? 0 : len;
        rc = cf_check(err, out->len ? 0 : -ENOMEM);
    }
    cf_buf_free(&plain);
    return rc;
}

/* The room grows with what the frame gives, not with what it claims. */
static int decompress(cf_bytes in, cf_buf *room, cf_error *err)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer frame = {in.at, in.left, 0};
    int rc = cf_check(err, context ? 0 : -ENOMEM);

    cf_buf_clear(room);
    for (size_t more = 1; rc == 0 && more > 0;) {
        if ((rc = cf_check(err, cf_buf_reserve(room, ZSTD_DStreamOutSize()))) < 0)
            break;
        ZSTD_outBuffer plain = {room->data, room->cap, room->len};
        more = ZSTD_decompressStream(context, &plain, &frame);
        room->len = plain.pos;
        if (ZSTD_isError(more) || room->len > CF_LOG_BYTES_MAX ||
            (more > 0 && frame.pos == frame.size && plain.pos < plain.size))
            rc = damaged(err);
    }
    ZSTD_freeDCtx(context);
    return rc;
}

int cf_log_decode(cf_bytes in, cf_buf *room, cf_file_list *files, cf_bytes *history, cf_error *err)
{
    int rc = decompress(in, room, err);

    *history = cf_bytes_of(room->data, rc == 0 ? room->len : 0);
    for (uint64_t left = cf_bytes_varint(history); rc == 0 && left > 0; left--) {
        cf_file_ref file = {.id = cf_bytes_bounded(history, CF_LOG_FILE_ID_MAX)};
        file.size = cf_bytes_bounded(history, OBJECT_BYTES_MAX);
        file.epoch = cf_bytes_varint(history);
        get_hash(history, file.hash);
        rc = history->failed || !file.id || !file.epoch ? damaged(err)
                                                        : cf_file_list_add(files, &file, err);
    }
    return rc == 0 && history->left == 0 ? damaged(err) : rc;
}
