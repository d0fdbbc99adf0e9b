/* Writing payloads: to a pack, or loose until they add up to one. */
#include <errno.h>
#include <stdlib.h>
#include <zstd.h>

#include "src/blob/pack.h"

/* The manifest keeps the room that loose payloads took, so their stored bytes weigh more. */
#define STORED_WEIGHT 3
#define ROW_WEIGHT 64
#define SAMPLE_BYTES ((size_t)16 << 10)
/* The loose payloads are weighed about once for each such weight that joins them. */
#define WEIGH_EVERY ((uint64_t)64 << 10)

typedef struct bundle_job {
    cf_task task;
    int level, rc;
    cf_buf payloads, members, squeezed;
} bundle_job;

static int squeeze(cf_bytes bytes, int level, cf_buf *out)
{
    size_t bound = ZSTD_compressBound(bytes.left);

    cf_buf_clear(out);
    if (cf_buf_reserve(out, bound) < 0)
        return -ENOMEM;
    size_t len = ZSTD_compress(out->data, bound, bytes.at, bytes.left, level);
    if (ZSTD_isError(len))
        return -ENOMEM;
    if (len >= bytes.left - bytes.left / 32)
        return cf_buf_add(out, bytes.at, bytes.left);
    out->len = len;
    return 0;
}

/* What a quick pass hardly shrinks, such as images, is not worth a slow one. If a sample does
 * shrink, that pass is saved. */
int cf_squeeze(cf_bytes bytes, int level, cf_buf *out)
{
    const size_t lengths[] = {CF_MIN(bytes.left, SAMPLE_BYTES), bytes.left};

    for (size_t i = 0; level > CF_SQUEEZE_BULK; i++) {
        int rc = squeeze(cf_bytes_of(bytes.at, lengths[i]), CF_SQUEEZE_QUICK, out);
        if (rc == 0 && out->len <= lengths[i] - lengths[i] / 8)
            break;
        if (rc < 0 || lengths[i] == bytes.left)
            return rc;
    }
    return squeeze(bytes, level, out);
}

static cf_piece *pieces_of(const cf_packer *packer)
{
    return (cf_piece *)packer->pieces.data;
}

size_t cf_packer_count(const cf_packer *packer)
{
    return packer->pieces.len / sizeof(cf_piece);
}

static int compare_id(const void *id, const void *piece)
{
    uint64_t a = *(const uint64_t *)id, b = ((const cf_piece *)piece)->id;

    return (a > b) - (a < b);
}

const cf_piece *cf_packer_find(const cf_packer *packer, uint64_t id)
{
    size_t count = cf_packer_count(packer);

    return count ? bsearch(&id, pieces_of(packer), count, sizeof(cf_piece), compare_id) : NULL;
}

static void run_job(cf_task *task)
{
    bundle_job *job = (bundle_job *)task;

    job->rc =
        cf_squeeze(cf_bytes_of(job->payloads.data, job->payloads.len), job->level, &job->squeezed);
}

static void release_job(void *object)
{
    bundle_job *job = object;

    cf_buf_free(&job->payloads);
    cf_buf_free(&job->members);
    cf_buf_free(&job->squeezed);
}

/* Writes the oldest bundle that is in flight. */
static int write_bundle(cf_packer *packer, cf_error *err)
{
    const bundle_job *job = cf_ordered_take(&packer->queue);
    cf_bundle bundle = {.stored = job->squeezed.len, .size = job->payloads.len};
    int rc = cf_check(err, job->rc);

    if (rc == 0 && !packer->file)
        rc = cf_datafile_create(packer->store, CF_FOLDER_DATA, &packer->file, err);
    if (rc == 0)
        rc = cf_datafile_append(packer->file, job->squeezed.data, bundle.stored, &bundle.offset,
                                err);
    if (rc < 0)
        return rc;
    bundle.file = cf_datafile_id(packer->file);
    for (size_t i = 0; i < job->members.len / sizeof(size_t); i++)
        pieces_of(packer)[((const size_t *)job->members.data)[i]].bundle = bundle;
    return 0;
}

static int write_all_bundles(cf_packer *packer, cf_error *err)
{
    int rc = 0;

    while (rc == 0 && cf_ordered_count(&packer->queue) > 0)
        rc = write_bundle(packer, err);
    return rc;
}

/* Gives an empty job, or NULL after a failure. */
static bundle_job *next_job(cf_packer *packer, int *rc, cf_error *err)
{
    cf_ordered *queue = &packer->queue;

    *rc = queue->depth ? 0 : cf_ordered_open(queue, cf_pool_threads() + 1, sizeof(bundle_job));
    if (cf_check(err, *rc) == 0 && !cf_ordered_vacant(queue))
        *rc = write_bundle(packer, err);
    if (*rc < 0)
        return NULL;
    bundle_job *job = cf_ordered_vacant(queue);
    cf_buf_clear(&job->payloads);
    cf_buf_clear(&job->members);
    job->level = packer->level;
    return job;
}

static int close_shared(cf_packer *packer, bool pooled, cf_error *err)
{
    int rc = 0;
    bundle_job *job = packer->shared.len ? next_job(packer, &rc, err) : NULL;

    if (!job)
        return rc;
    cf_buf payloads = job->payloads, members = job->members;
    job->payloads = packer->shared;
    job->members = packer->members;
    packer->shared = payloads;
    packer->members = members;
    cf_ordered_add(&packer->queue, run_job, pooled, 0);
    return 0;
}

int cf_packer_add(cf_packer *packer, const cf_piece *piece, cf_bytes payload, cf_error *err)
{
    size_t place = cf_packer_count(packer);
    cf_piece placed = *piece;
    int rc = 0;
    bundle_job *job = payload.left >= CF_PAYLOAD_LARGE ? next_job(packer, &rc, err) : NULL;
    cf_buf *payloads = job ? &job->payloads : &packer->shared;

    placed.bundle = (cf_bundle){0};
    placed.start = payloads->len;
    placed.length = payload.left;
    packer->bytes += payload.left;
    if (rc < 0 || cf_buf_add(&packer->pieces, &placed, sizeof placed) < 0 ||
        cf_buf_add(payloads, payload.at, payload.left) < 0 ||
        cf_buf_add(job ? &job->members : &packer->members, &place, sizeof place) < 0)
        return rc < 0 ? rc : cf_check(err, -ENOMEM);
    if (!job)
        return payloads->len >= CF_BUNDLE_BYTES ? close_shared(packer, true, err) : 0;
    /* Planes are noise or nearly constant, and a search for matches gains nothing on either. */
    if (piece->planes)
        job->level = CF_SQUEEZE_QUICK;
    cf_ordered_add(&packer->queue, run_job, true, 0);
    return 0;
}

static bool has_member(const cf_buf *members, size_t place)
{
    const size_t *places = (const size_t *)members->data;

    return members->len > 0 && places[0] <= place &&
           place <= places[members->len / sizeof place - 1];
}

/* A large payload's place may lie among those of a shared bundle, but its own has only that one. */
int cf_packer_payload(cf_packer *packer, uint64_t id, cf_bytes *out, cf_error *err)
{
    const cf_piece *piece = cf_packer_find(packer, id);
    size_t place = (size_t)(piece - pieces_of(packer));
    bool alone = piece->length >= CF_PAYLOAD_LARGE;
    const cf_buf *payloads = !alone && has_member(&packer->members, place) ? &packer->shared : NULL;

    for (size_t i = 0; !payloads && i < packer->queue.depth; i++) {
        const bundle_job *job = (const bundle_job *)packer->queue.jobs + i;
        bool is_alone = job->members.len == sizeof place && job->payloads.len >= CF_PAYLOAD_LARGE;
        if (alone == is_alone && has_member(&job->members, place))
            payloads = &job->payloads;
    }
    if (!payloads)
        return cf_payload_damaged(piece, err);
    *out = cf_bytes_of(payloads->data + piece->start, piece->length);
    return 0;
}

int cf_packer_flush(cf_packer *packer, cf_error *err)
{
    int rc = close_shared(packer, false, err);

    if (rc == 0)
        rc = write_all_bundles(packer, err);
    return rc == 0 && packer->file ? cf_datafile_sync(packer->file, err) : rc;
}

int cf_packer_record(cf_packer *packer, bool moved, cf_error *err)
{
    cf_pieces stored = cf_pieces_of(packer->store, CF_EPOCH_OF_READERS);
    cf_packed_batch batch = {0};
    int rc = packer->file ? cf_datafile_sync(packer->file, err) : 0;

    for (size_t i = 0; rc == 0 && i < cf_packer_count(packer); i++) {
        const cf_piece *piece = &pieces_of(packer)[i];
        if (!moved || (rc = cf_pieces_find(&stored, piece->id, &(cf_piece){0}, err)) == 1)
            rc = cf_piece_add(&batch, piece, err);
    }
    if (rc == 0)
        rc = cf_packed_write(stored.records.table, &batch, err);
    cf_packed_batch_free(&batch);
    cf_pieces_free(&stored);
    return rc;
}

int cf_packer_hand_over(cf_packer *packer, cf_txn *txn, cf_error *err)
{
    cf_datafile *file = packer->file;

    packer->file = NULL;
    return file ? cf_txn_adopt(txn, file, err) : 0;
}

void cf_packer_free(cf_packer *packer, bool keep)
{
    cf_ordered_close(&packer->queue, release_job);
    cf_datafile_close(packer->file, keep);
    cf_buf_free(&packer->pieces);
    cf_buf_free(&packer->shared);
    cf_buf_free(&packer->members);
    *packer = (cf_packer){.store = packer->store, .level = packer->level};
}

int cf_loose_hold(cf_store *store, const cf_piece *piece, cf_bytes squeezed, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(store);
    uint64_t weight = CF_MAX(piece->length, STORED_WEIGHT * squeezed.left) + ROW_WEIGHT, total = 0;
    int rc = cf_loose_insert(manifest, piece->id, squeezed, weight, err);

    if (rc == 0 && piece->hash % WEIGH_EVERY < weight)
        rc = cf_loose_list(manifest, NULL, &total, err);
    return rc < 0 ? rc : total >= CF_BUNDLE_BYTES - WEIGH_EVERY;
}

/* A damaged payload stays loose. */
static int take_loose(cf_packer *packer, cf_pieces *pieces, uint64_t id, cf_error *err)
{
    cf_bytes payload;
    cf_piece piece;
    int rc = cf_pieces_find(pieces, id, &piece, err);

    if (rc == 1 && (rc = cf_payload_read(pieces, &piece, &payload, err)) == 0 &&
        (rc = cf_packer_add(packer, &piece, payload, err)) == 0)
        return cf_loose_remove(cf_store_manifest(packer->store), id, err);
    return rc == -EIO && !cf_packer_find(packer, id) ? 0 : rc;
}

int cf_loose_pack(cf_packer *packer, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(packer->store);
    cf_pieces pieces = cf_pieces_of(packer->store, CF_EPOCH_OF_READERS);
    cf_buf ids = {0};
    int rc = cf_loose_list(manifest, &ids, &(uint64_t){0}, err);

    for (size_t i = 0; rc == 0 && i < ids.len / sizeof(uint64_t); i++)
        rc = take_loose(packer, &pieces, ((const uint64_t *)ids.data)[i], err);
    cf_pieces_free(&pieces);
    cf_buf_free(&ids);
    if (rc == 0 && (rc = cf_packer_flush(packer, err)) == 0)
        rc = cf_packer_record(packer, false, err);
    return rc < 0 ? rc : cf_loose_forgive(manifest, err);
}
