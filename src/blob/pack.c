/* Reading payloads. */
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
#define EPOCH_SECONDS 10

uint64_t cf_epoch_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return 1 + (uint64_t)now.tv_sec / EPOCH_SECONDS;
}

cf_pieces cf_pieces_of(cf_store *store, uint64_t epoch)
{
    return (cf_pieces){.store = store,
                       .epoch = epoch,
                       .records.table =
                           cf_content_table(cf_store_manifest(store), CF_PACKED_PIECE)};
}

void cf_pieces_free(cf_pieces *pieces)
{
    cf_packed_reader_free(&pieces->records);
    cf_cached_release(pieces->held);
    pieces->held = NULL;
    cf_buf_free(&pieces->stored);
    cf_buf_free(&pieces->whole);
}

int cf_pieces_find(cf_pieces *pieces, uint64_t id, cf_piece *out, cf_error *err)
{
    const cf_piece *own = pieces->pending ? cf_packer_find(pieces->pending, id) : NULL;

    if (own) {
        *out = *own;
        return 1;
    }
    /* A store without its manifest knows only the pieces that it is told of. */
    if (!pieces->records.table.manifest)
        return 0;
    int rc = cf_piece_find(&pieces->records, id, out, err);
    if (rc != 0 || pieces->records.leaves.len == 0)
        return rc;
    cf_packed_reader fresh = {.table = pieces->records.table};
    rc = cf_piece_find(&fresh, id, out, err);
    cf_packed_reader_free(&fresh);
    return rc;
}

int cf_payload_damaged(const cf_piece *piece, cf_error *err)
{
    char name[CF_DATAFILE_NAME_MAX];

    if (piece->bundle.file == 0)
        return cf_fail(err, -EIO, "piece %" PRIu64 " is damaged in the manifest", piece->id);
    return cf_fail(err, -EIO, "piece %" PRIu64 " is damaged in data/%s", piece->id,
                   cf_datafile_name(piece->bundle.file, name));
}

static cf_bytes bytes_in(const cf_buf *buf)
{
    return cf_bytes_of(buf->data, buf->len);
}

static int expand(const cf_piece *piece, cf_bytes stored, void *out, size_t size, cf_error *err)
{
    size_t len = ZSTD_decompress(out, size, stored.at, stored.left);

    if (ZSTD_getErrorCode(len) == ZSTD_error_memory_allocation)
        return cf_check(err, -ENOMEM);
    return len == size ? 0 : cf_payload_damaged(piece, err);
}

int cf_payload_expand(cf_pieces *pieces, const cf_piece *piece, cf_bytes stored, cf_bytes *out,
                      cf_error *err)
{
    *out = stored;
    if (piece->length == 0 || piece->length > CF_CDC_MAX)
        return cf_payload_damaged(piece, err);
    if (stored.left == piece->length)
        return 0;
    cf_buf_clear(&pieces->whole);
    int rc = cf_check(err, cf_buf_reserve(&pieces->whole, piece->length));
    *out = cf_bytes_of(pieces->whole.data, piece->length);
    return rc < 0 ? rc : expand(piece, stored, pieces->whole.data, piece->length, err);
}

/* Makes the piece's bundle the one that is held. */
static int hold_bundle(cf_pieces *pieces, const cf_piece *piece, cf_error *err)
{
    const cf_bundle *bundle = &piece->bundle;
    const uint64_t key[] = {CF_CACHE_PACK, bundle->file, bundle->offset, bundle->size,
                            pieces->epoch};
    cf_cache *cache = cf_store_cache(pieces->store);

    if (pieces->held && memcmp(&pieces->bundle, bundle, sizeof *bundle) == 0)
        return 0;
    cf_cached_release(pieces->held);
    pieces->bundle = *bundle;
    if ((pieces->held = cf_cache_get(cache, key, sizeof key)))
        return 0;
    void *bytes = malloc(bundle->size);
    int rc = bytes ? cf_datafile_read(pieces->store, bundle->file, bundle->offset, bundle->stored,
                                      &pieces->stored, err)
                   : cf_check(err, -ENOMEM);
    if (rc == 0)
        rc = expand(piece, bytes_in(&pieces->stored), bytes, bundle->size, err);
    if (rc < 0) {
        free(bytes);
        return rc;
    }
    pieces->held = cf_cache_put(cache, key, sizeof key, bytes, bundle->size, free);
    return pieces->held ? 0 : cf_check(err, -ENOMEM);
}

static int read_loose(cf_pieces *pieces, const cf_piece *piece, cf_bytes *out, cf_error *err)
{
    int rc = cf_loose_find(cf_store_manifest(pieces->store), piece->id, &pieces->stored, err);

    if (rc == 0)
        return cf_payload_damaged(piece, err);
    return rc < 0 ? rc : cf_payload_expand(pieces, piece, bytes_in(&pieces->stored), out, err);
}

static int read_bundled(cf_pieces *pieces, const cf_piece *piece, cf_bytes *out, cf_error *err)
{
    const cf_bundle *bundle = &piece->bundle;
    bool plain = bundle->stored == bundle->size;
    int rc;

    if (bundle->offset > INT64_MAX - BUNDLE_MAX || bundle->size > BUNDLE_MAX ||
        bundle->stored > bundle->size || piece->start > bundle->size || piece->length == 0 ||
        piece->length > bundle->size - piece->start)
        return cf_payload_damaged(piece, err);
    if (!plain && piece->length < bundle->size) {
        if ((rc = hold_bundle(pieces, piece, err)) == 0)
            *out = cf_bytes_of((const uint8_t *)cf_cached_object(pieces->held) + piece->start,
                               piece->length);
        return rc;
    }
    rc = cf_datafile_read(pieces->store, bundle->file, bundle->offset + piece->start,
                          plain ? piece->length : bundle->stored, &pieces->stored, err);
    return rc < 0 ? rc : cf_payload_expand(pieces, piece, bytes_in(&pieces->stored), out, err);
}

int cf_payload_read(cf_pieces *pieces, const cf_piece *piece, cf_bytes *out, cf_error *err)
{
    const cf_piece *own = pieces->pending ? cf_packer_find(pieces->pending, piece->id) : NULL;
    cf_piece now = own ? *own : *piece;

    if (own && own->bundle.file == 0)
        return cf_packer_payload(pieces->pending, piece->id, out, err);
    for (;;) {
        uint64_t file = now.bundle.file;
        int rc = (file ? read_bundled : read_loose)(pieces, &now, out, err);
        if (rc != -EIO)
            return rc;
        /* Packing or repacking may have taken it since its record was read. */
        cf_packed_reader_free(&pieces->records);
        int found = cf_pieces_find(pieces, piece->id, &now, err);
        if (found < 0)
            return found;
        if (!found || now.bundle.file == file)
            return rc;
    }
}
