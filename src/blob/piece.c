#include "src/blob/piece.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "codec/delta/delta.h"
#include "codec/delta/tensor.h"

static int damaged(uint64_t id, cf_error *err)
{
    return cf_fail(err, -EIO, "piece %" PRIu64 " is damaged or missing in the manifest", id);
}

bool cf_piece_is_sound(const cf_piece *piece)
{
    return piece->id > 0 && piece->id <= CF_CONTENT_ID_MAX && piece->size > 0 &&
           piece->size <= CF_CDC_MAX && piece->depth <= CF_DEPTH_MAX && piece->base != piece->id &&
           (piece->base == 0) == (piece->depth == 0);
}

int cf_piece_get(cf_pieces *pieces, uint64_t id, uint64_t size, cf_piece *out, cf_error *err)
{
    int found = cf_pieces_find(pieces, id, out, err);

    if (found < 0)
        return found;
    return found && cf_piece_is_sound(out) && (size == 0 || size == out->size) ? 0
                                                                               : damaged(id, err);
}

int cf_piece_get_base(cf_pieces *pieces, const cf_piece *piece, cf_piece *out, cf_error *err)
{
    uint64_t id = piece->id, depth = piece->depth;
    int rc = cf_piece_get(pieces, piece->base, 0, out, err);

    return rc == 0 && out->depth + 1 != depth ? damaged(id, err) : rc;
}

int cf_piece_decode(const cf_piece *piece, cf_bytes base, cf_bytes payload, uint8_t *out,
                    cf_error *err)
{
    int rc = 0;

    if (piece->base && !piece->planes)
        rc = cf_delta_apply(base, payload, out, piece->size);
    else if (payload.left != piece->size)
        rc = -EBADMSG;
    else if (piece->planes)
        rc = cf_tensor_join(piece->planes, base, payload, out);
    else
        memcpy(out, payload.at, payload.left);
    return rc == 0 && XXH3_64bits(out, piece->size) == piece->hash ? 0
                                                                   : cf_payload_damaged(piece, err);
}

int cf_piece_read(cf_pieces *pieces, const cf_piece *piece, uint8_t *out, cf_error *err)
{
    cf_cached *held = NULL;
    cf_piece base = {0};
    cf_bytes payload;
    int rc = piece->base ? cf_piece_get_base(pieces, piece, &base, err) : 0;

    if (rc == 0 && piece->base)
        rc = cf_piece_load(pieces, &base, &held, err);
    if (rc == 0 && (rc = cf_payload_read(pieces, piece, &payload, err)) == 0)
        rc = cf_piece_decode(piece, cf_bytes_of(held ? cf_cached_object(held) : NULL, base.size),
                             payload, out, err);
    cf_cached_release(held);
    return rc;
}

int cf_piece_load(cf_pieces *pieces, const cf_piece *piece, cf_cached **out, cf_error *err)
{
    const uint64_t key[] = {CF_CACHE_PIECE, piece->id, piece->hash, piece->size, pieces->epoch};
    cf_cache *cache = cf_store_cache(pieces->store);

    if ((*out = cf_cache_get(cache, key, sizeof key)))
        return 0;
    uint8_t *bytes = malloc(piece->size + CF_SLACK);
    int rc = bytes ? cf_piece_read(pieces, piece, bytes, err) : cf_check(err, -ENOMEM);
    if (rc < 0) {
        free(bytes);
        return rc;
    }
    *out = cf_cache_put(cache, key, sizeof key, bytes, piece->size, free);
    return *out ? 0 : cf_check(err, -ENOMEM);
}
