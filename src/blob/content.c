#include "src/blob/content.h"

#include <errno.h>
#include <string.h>

#include "src/base/cancel.h"
#include "src/blob/piece.h"
#include "src/blob/recipe.h"

/* Less than this does not pay for a data file. */
#define SETTLE_WEIGHT ((uint64_t)32 << 10)

/* `size` is what a recipe says that the piece holds, or 0. */
static int read_piece(cf_pieces *pieces, uint64_t id, uint64_t size, uint64_t offset, uint8_t *buf,
                      size_t len, size_t *got, cf_error *err)
{
    cf_cached *held = NULL;
    cf_piece piece;
    int rc = cf_piece_get(pieces, id, size, &piece, err);

    if (rc < 0 || offset >= piece.size)
        return rc;
    len = CF_MIN(len, piece.size - offset);
    /* A piece that is merely copied out of its bundle is not worth a place in the cache. */
    if (len == piece.size && !piece.base && piece.size < CF_PAYLOAD_LARGE)
        rc = cf_piece_read(pieces, &piece, buf, err);
    else if ((rc = cf_piece_load(pieces, &piece, &held, err)) == 0)
        memcpy(buf, (const uint8_t *)cf_cached_object(held) + offset, len);
    *got += rc == 0 ? len : 0;
    cf_cached_release(held);
    return rc;
}

int cf_content_read(cf_store *store, uint64_t id, uint64_t offset, void *buf, size_t len,
                    size_t *got, cf_error *err)
{
    cf_pieces pieces = cf_pieces_of(store, CF_EPOCH_OF_READERS);
    cf_recipe recipe;
    int rc = cf_recipe_open(store, id, UINT64_MAX, &recipe, err);

    *got = 0;
    for (size_t i = cf_recipe_seek(&recipe, offset); rc == 0 && i < recipe.count && *got < len;
         i++) {
        cf_part part = cf_recipe_part(&recipe, i);
        uint64_t start = cf_recipe_start(&recipe, i), at = offset + *got;
        if (part.piece) {
            rc = read_piece(&pieces, part.piece, recipe.parts ? part.end - start : 0, at - start,
                            (uint8_t *)buf + *got, len - *got, got, err);
            continue;
        }
        size_t zeros = CF_MIN(len - *got, part.end - at);
        memset((uint8_t *)buf + *got, 0, zeros);
        *got += zeros;
    }
    cf_recipe_close(&recipe);
    cf_pieces_free(&pieces);
    return rc;
}

int cf_content_digest(cf_store *store, uint64_t id, uint8_t out[CF_SHA256_BYTES], cf_error *err)
{
    cf_buf bytes = {0};
    cf_sha256 hash;
    int rc = cf_check(err, cf_buf_reserve(&bytes, CF_CDC_MAX));

    cf_sha256_start(&hash);
    for (uint64_t offset = 0; rc == 0 && offset % CF_CDC_MAX == 0; offset += bytes.len) {
        if ((rc = cf_cancel_check(err)) == 0)
            rc = cf_content_read(store, id, offset, bytes.data, CF_CDC_MAX, &bytes.len, err);
        if (rc < 0 || bytes.len == 0)
            break;
        cf_sha256_add(&hash, bytes.data, bytes.len);
    }
    cf_sha256_get(&hash, out);
    cf_buf_free(&bytes);
    return rc;
}

/* `size` is what a recipe says that the piece holds, or 0, and becomes what it does hold. */
static int check_piece(cf_pieces *pieces, uint64_t id, cf_idset *sound, uint64_t *size,
                       cf_error *err)
{
    cf_cached *held = NULL;
    cf_piece piece;
    int rc = cf_piece_get(pieces, id, *size, &piece, err);

    if (rc == 0 && !cf_idset_has(sound, id))
        rc = cf_piece_load(pieces, &piece, &held, err);
    cf_cached_release(held);
    /* What a lazy copy has not fetched cannot be checked. */
    if (rc < 0 && rc != -EREMOTE)
        return rc;
    *size = piece.size;
    return cf_idset_add(sound, id) < 0 ? cf_check(err, -ENOMEM) : 0;
}

int cf_content_check(cf_pieces *pieces, uint64_t id, cf_idset *sound, uint64_t *size, cf_error *err)
{
    cf_buf list = {0};

    *size = 0;
    if (!CF_CONTENT_IS_RECIPE(id))
        return id == CF_CONTENT_EMPTY ? 0
                                      : check_piece(pieces, CF_CONTENT_ROW(id), sound, size, err);
    int rc = cf_recipe_walk(cf_store_manifest(pieces->store), CF_CONTENT_ROW(id), NULL, NULL, &list,
                            err);
    const cf_part *parts = (const cf_part *)list.data;
    for (size_t i = 0; rc == 0 && i < list.len / sizeof *parts; *size = parts[i++].end)
        if (parts[i].piece)
            rc = check_piece(pieces, parts[i].piece, sound, &(uint64_t){parts[i].end - *size}, err);
    cf_buf_free(&list);
    return rc;
}

static int settle(cf_packer *packer, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(packer->store);
    uint64_t weight = 0;
    int rc = cf_loose_list(manifest, NULL, &weight, err);

    if (rc == 0 && weight >= SETTLE_WEIGHT)
        rc = cf_loose_pack(packer, err);
    return rc < 0 ? rc : cf_packed_settle(manifest, err);
}

int cf_content_settle(cf_store *store, cf_error *err)
{
    cf_packer packer = {.store = store, .level = CF_SQUEEZE_TIGHT};
    cf_manifest *manifest = cf_store_manifest(store);
    int lock = cf_store_try_lock(store, err);
    int rc = lock < 0 ? lock : cf_manifest_begin(manifest, err);
    bool named = false;

    if (rc == 0 && (rc = settle(&packer, err)) < 0) {
        cf_manifest_rollback(manifest);
    } else if (rc == 0) {
        rc = cf_manifest_commit(manifest, err);
        named = rc != -ENOSPC;
    }
    cf_packer_free(&packer, named);
    if (rc == 0)
        rc = cf_manifest_trim(manifest, err);
    cf_store_unlock(lock);
    return lock == -EBUSY ? 0 : rc;
}
