#include "src/blob/pack.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "codec/delta/cdc.h"

#define BUNDLE_MAX (CF_BUNDLE_BYTES + CF_CDC_MAX)
/* The manifest keeps the room that loose payloads took, so their stored bytes weigh more. */
#define STORED_WEIGHT 3
#define ROW_WEIGHT 64
#define EPOCH_SECONDS 10

int cf_squeeze(cf_bytes bytes, int level, cf_buf *out)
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

int cf_payload_damaged(const cf_piece *piece, cf_error *err)
{
    char name[CF_DATAFILE_NAME_MAX];

    if (piece->bundle.id == 0)
        return cf_fail(err, -EIO, "piece %" PRIu64 " is damaged in the manifest", piece->id);
    return cf_fail(err, -EIO, "piece %" PRIu64 " is damaged in data/%s", piece->id,
                   cf_datafile_name(piece->bundle.file, name));
}

static int expand(const cf_piece *piece, const cf_buf *stored, void *out, size_t size,
                  cf_error *err)
{
    size_t len = ZSTD_decompress(out, size, stored->data, stored->len);

    if (ZSTD_getErrorCode(len) == ZSTD_error_memory_allocation)
        return cf_check(err, -ENOMEM);
    return len == size ? 0 : cf_payload_damaged(piece, err);
}

/* Turns the stored form of one payload, in `bytes`, into the payload. */
static int unsqueeze(const cf_piece *piece, cf_buf *bytes, cf_error *err)
{
    cf_buf whole = {0};

    if (bytes->len == piece->length)
        return 0;
    int rc = cf_check(err, cf_buf_reserve(&whole, piece->length));
    if (rc == 0)
        rc = expand(piece, bytes, whole.data, piece->length, err);
    whole.len = rc == 0 ? piece->length : 0;
    cf_buf_free(bytes);
    *bytes = whole;
    return rc;
}

uint64_t cf_epoch_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return 1 + (uint64_t)now.tv_sec / EPOCH_SECONDS;
}

static int read_shared(cf_store *store, const cf_piece *piece, uint64_t epoch, cf_buf *out,
                       cf_error *err)
{
    const cf_bundle *bundle = &piece->bundle;
    const uint64_t key[] = {CF_CACHE_PACK, bundle->file, bundle->offset, bundle->size, epoch};
    cf_cached *held = cf_cache_get(cf_store_cache(store), key, sizeof key);
    int rc = 0;

    if (!held) {
        void *bytes = malloc(bundle->size);
        if (!bytes)
            return cf_check(err, -ENOMEM);
        rc = cf_datafile_read(store, bundle->file, bundle->offset, bundle->stored, out, err);
        if (rc == 0)
            rc = expand(piece, out, bytes, bundle->size, err);
        if (rc < 0) {
            free(bytes);
            return rc;
        }
        held = cf_cache_put(cf_store_cache(store), key, sizeof key, bytes, bundle->size, free);
        if (!held)
            return cf_check(err, -ENOMEM);
    }
    cf_buf_clear(out);
    rc = cf_buf_add(out, (const uint8_t *)cf_cached_object(held) + piece->start, piece->length);
    cf_cached_release(held);
    return cf_check(err, rc);
}

static int read_in_place(cf_store *store, const cf_piece *piece, uint64_t epoch, cf_buf *out,
                         cf_error *err)
{
    const cf_bundle *bundle = &piece->bundle;
    int rc;

    if (piece->length == 0 || piece->length > CF_CDC_MAX)
        return cf_payload_damaged(piece, err);
    if (bundle->id == 0) {
        rc = cf_loose_find(cf_store_manifest(store), piece->id, out, err);
        if (rc == 0)
            return cf_payload_damaged(piece, err);
        return rc < 0 ? rc : unsqueeze(piece, out, err);
    }
    if (bundle->offset > INT64_MAX - BUNDLE_MAX || bundle->size > BUNDLE_MAX ||
        bundle->stored > bundle->size || piece->start > bundle->size ||
        piece->length > bundle->size - piece->start)
        return cf_payload_damaged(piece, err);
    if (bundle->stored == bundle->size)
        return cf_datafile_read(store, bundle->file, bundle->offset + piece->start, piece->length,
                                out, err);
    if (piece->length < bundle->size)
        return read_shared(store, piece, epoch, out, err);
    rc = cf_datafile_read(store, bundle->file, bundle->offset, bundle->stored, out, err);
    return rc < 0 ? rc : unsqueeze(piece, out, err);
}

int cf_payload_read(cf_store *store, const cf_piece *piece, uint64_t epoch, cf_buf *out,
                    cf_error *err)
{
    cf_piece now = *piece;

    for (;;) {
        uint64_t file = now.bundle.file;
        int rc = read_in_place(store, &now, epoch, out, err);
        if (rc != -EIO)
            return rc;
        /* Sealing or repacking may have taken it since its row was read. */
        int found = cf_piece_find(cf_store_manifest(store), piece->id, &now, err);
        if (found < 0)
            return found;
        if (!found || now.bundle.file == file)
            return rc;
    }
}

static cf_bundle *bundle_at(const cf_packer *packer, size_t index)
{
    return (cf_bundle *)packer->bundles.data + index;
}

static size_t bundle_count(const cf_packer *packer)
{
    return packer->bundles.len / sizeof(cf_bundle);
}

static int write_bundle(cf_packer *packer, size_t index, cf_bytes payloads, cf_error *err)
{
    cf_bundle *bundle = bundle_at(packer, index);
    int rc = cf_check(err, cf_squeeze(payloads, packer->level, &packer->squeezed));

    if (rc == 0 && !packer->file)
        rc = cf_datafile_create(packer->store, CF_FOLDER_DATA, &packer->file, err);
    if (rc < 0)
        return rc;
    bundle->file = cf_datafile_id(packer->file);
    bundle->size = payloads.left;
    bundle->stored = packer->squeezed.len;
    return cf_datafile_append(packer->file, packer->squeezed.data, packer->squeezed.len,
                              &bundle->offset, err);
}

int cf_packer_add(cf_packer *packer, cf_bytes payload, cf_piece *piece, cf_error *err)
{
    bool alone = payload.left >= CF_PAYLOAD_LARGE;
    size_t index = packer->shared_index;

    if (alone || packer->shared.len == 0) {
        index = bundle_count(packer);
        if (cf_buf_add(&packer->bundles, &(cf_bundle){0}, sizeof(cf_bundle)) < 0)
            return cf_check(err, -ENOMEM);
    }
    piece->bundle = (cf_bundle){.id = index + 1};
    piece->start = alone ? 0 : packer->shared.len;
    packer->bytes += payload.left;
    if (alone)
        return write_bundle(packer, index, payload, err);
    packer->shared_index = index;
    if (cf_buf_add(&packer->shared, payload.at, payload.left) < 0)
        return cf_check(err, -ENOMEM);
    return packer->shared.len >= CF_BUNDLE_BYTES ? cf_packer_flush(packer, err) : 0;
}

int cf_packer_flush(cf_packer *packer, cf_error *err)
{
    cf_bytes payloads = cf_bytes_of(packer->shared.data, packer->shared.len);

    packer->shared.len = 0;
    return payloads.left ? write_bundle(packer, packer->shared_index, payloads, err) : 0;
}

int cf_packer_record(cf_packer *packer, cf_error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < bundle_count(packer); i++)
        rc = cf_bundle_insert(cf_store_manifest(packer->store), bundle_at(packer, i), err);
    return rc;
}

int cf_packer_hand_over(cf_packer *packer, cf_txn *txn, cf_error *err)
{
    cf_datafile *file = packer->file;

    if (!file)
        return 0;
    packer->file = NULL;
    int rc = cf_txn_adopt(txn, file, err);
    return rc < 0 ? rc : cf_packer_record(packer, err);
}

uint64_t cf_packer_bundle(const cf_packer *packer, uint64_t number)
{
    return bundle_at(packer, number - 1)->id;
}

void cf_packer_free(cf_packer *packer, bool keep)
{
    cf_datafile_close(packer->file, keep);
    cf_buf_free(&packer->bundles);
    cf_buf_free(&packer->shared);
    cf_buf_free(&packer->squeezed);
    *packer = (cf_packer){.store = packer->store, .level = packer->level};
}

int cf_mover_add(cf_mover *mover, const cf_piece *piece, cf_error *err)
{
    cf_piece moved = *piece;
    int rc = cf_packer_add(&mover->packer, cf_bytes_of(mover->payload.data, mover->payload.len),
                           &moved, err);

    return rc < 0 ? rc : cf_check(err, cf_buf_add(&mover->pieces, &moved, sizeof moved));
}

int cf_mover_record(cf_mover *mover, cf_error *err)
{
    cf_piece *pieces = (cf_piece *)mover->pieces.data;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < mover->pieces.len / sizeof *pieces; i++) {
        pieces[i].bundle.id = cf_packer_bundle(&mover->packer, pieces[i].bundle.id);
        rc = cf_piece_move(cf_store_manifest(mover->packer.store), &pieces[i], err);
    }
    return rc;
}

void cf_mover_free(cf_mover *mover, bool keep)
{
    cf_packer_free(&mover->packer, keep);
    cf_buf_free(&mover->pieces);
    cf_buf_free(&mover->payload);
}

/* A damaged payload stays loose. */
static int move_loose(void *context, const cf_piece *piece, cf_error *err)
{
    cf_mover *mover = context;
    int rc = cf_payload_read(mover->packer.store, piece, CF_EPOCH_OF_READERS, &mover->payload, err);

    return rc == -EIO ? 0 : rc < 0 ? rc : cf_mover_add(mover, piece, err);
}

static int seal(cf_store *store, cf_txn *txn, cf_error *err)
{
    cf_mover mover = {.packer = {.store = store, .level = CF_SQUEEZE_TIGHT}};
    int rc = cf_loose_scan(cf_store_manifest(store), move_loose, &mover, err);

    if (rc == 0)
        rc = cf_packer_flush(&mover.packer, err);
    if (rc == 0)
        rc = cf_packer_hand_over(&mover.packer, txn, err);
    if (rc == 0)
        rc = cf_mover_record(&mover, err);
    if (rc == 0)
        rc = cf_loose_release(cf_store_manifest(store), err);
    cf_mover_free(&mover, false);
    return rc;
}

int cf_pack_hold(cf_txn *txn, const cf_piece *piece, cf_bytes squeezed, cf_error *err)
{
    cf_store *store = cf_snapshot_store(cf_txn_snapshot(txn));
    uint64_t weight = CF_MAX(piece->length, STORED_WEIGHT * squeezed.left) + ROW_WEIGHT, total = 0;
    int rc = cf_loose_insert(cf_store_manifest(store), piece->id, squeezed, weight, &total, err);

    return rc == 0 && total >= CF_BUNDLE_BYTES ? seal(store, txn, err) : rc;
}
