#include "src/blob/piece.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "codec/delta/delta.h"

static int damaged(const char *what, uint64_t id, cf_error *err)
{
    return cf_fail(err, -EIO, "%s %" PRIu64 " is damaged or missing in the manifest", what, id);
}

int cf_piece_get(cf_store *store, uint64_t id, cf_piece *out, cf_error *err)
{
    int found = cf_piece_find(cf_store_manifest(store), id, out, err);

    if (found < 0)
        return found;
    if (!found || out->size == 0 || out->size > CF_CDC_MAX || out->depth > CF_DEPTH_MAX ||
        out->base >= id || (out->base == 0) != (out->depth == 0))
        return damaged("piece", id, err);
    return 0;
}

int cf_piece_get_base(cf_store *store, const cf_piece *piece, cf_piece *out, cf_error *err)
{
    uint64_t id = piece->id, depth = piece->depth;
    int rc = cf_piece_get(store, piece->base, out, err);

    return rc == 0 && out->depth + 1 != depth ? damaged("piece", id, err) : rc;
}

/* Replaces a delta with what it makes of the piece's base. */
static int apply(cf_store *store, const cf_piece *piece, uint64_t epoch, cf_buf *bytes,
                 cf_error *err)
{
    cf_cached *held = NULL;
    cf_buf whole = {0};
    cf_piece base;
    int rc = cf_piece_get_base(store, piece, &base, err);

    if (rc == 0)
        rc = cf_piece_load(store, &base, epoch, &held, err);
    if (rc == 0)
        rc = cf_check(err, cf_buf_reserve(&whole, piece->size));
    /* A bad delta leaves no bytes, which the caller finds to be too few. */
    if (rc == 0 &&
        cf_delta_apply(cf_bytes_of(cf_cached_object(held), base.size),
                       cf_bytes_of(bytes->data, bytes->len), whole.data, piece->size) == 0)
        whole.len = piece->size;
    cf_cached_release(held);
    cf_buf_free(bytes);
    *bytes = whole;
    return rc;
}

int cf_piece_decode(cf_store *store, const cf_piece *piece, uint64_t epoch, cf_buf *bytes,
                    cf_error *err)
{
    int rc = piece->base ? apply(store, piece, epoch, bytes, err) : 0;

    if (rc == 0 &&
        (bytes->len != piece->size || XXH3_64bits(bytes->data, bytes->len) != piece->hash))
        rc = cf_payload_damaged(piece, err);
    return rc;
}

int cf_piece_load(cf_store *store, const cf_piece *piece, uint64_t epoch, cf_cached **out,
                  cf_error *err)
{
    const uint64_t key[] = {CF_CACHE_PIECE, CF_CONTENT_OF_PIECE(piece->id), piece->hash,
                            piece->size, epoch};
    cf_buf bytes = {0};

    *out = cf_cache_get(cf_store_cache(store), key, sizeof key);
    if (*out)
        return 0;
    int rc = cf_payload_read(store, piece, epoch, &bytes, err);
    if (rc == 0)
        rc = cf_piece_decode(store, piece, epoch, &bytes, err);
    if (rc < 0) {
        cf_buf_free(&bytes);
        return rc;
    }
    *out = cf_cache_put(cf_store_cache(store), key, sizeof key, bytes.data, bytes.cap, free);
    return *out ? 0 : cf_check(err, -ENOMEM);
}

int cf_recipe_append(cf_buf *stored, uint64_t before, uint64_t piece, uint64_t size)
{
    cf_buf_varint(stored, piece >= before ? (piece - before) << 1 : (before - piece) << 1 | 1);
    cf_buf_varint(stored, size);
    return stored->failed ? -ENOMEM : 0;
}

int cf_recipe_parse(cf_bytes stored, cf_recipe **out)
{
    uint64_t piece = 0, end = 0;
    size_t varints = 0;

    for (size_t i = 0; i < stored.left; i++)
        varints += stored.at[i] < 0x80;
    cf_recipe *recipe = malloc(sizeof *recipe + varints / 2 * sizeof recipe->parts[0]);
    if (!recipe)
        return -ENOMEM;
    recipe->count = varints / 2;
    for (size_t i = 0; i < recipe->count; i++) {
        uint64_t step = cf_bytes_varint(&stored), size = cf_bytes_bounded(&stored, CF_CDC_MAX);
        piece = step & 1 ? piece - (step >> 1) : piece + (step >> 1);
        end += size;
        stored.failed |= size == 0;
        recipe->parts[i].piece = piece;
        recipe->parts[i].end = end;
    }
    if (stored.failed || stored.left > 0 || recipe->count == 0) {
        free(recipe);
        return -EBADMSG;
    }
    *out = recipe;
    return 0;
}

static int read_recipe(cf_store *store, uint64_t id, cf_recipe **out, cf_error *err)
{
    cf_buf stored = {0};
    uint64_t hash = 0;
    int rc = cf_recipe_find(cf_store_manifest(store), id, &hash, &stored, err);

    if (rc >= 0) {
        bool whole = rc == 1 && XXH3_64bits(stored.data, stored.len) == hash;
        rc = whole ? cf_recipe_parse(cf_bytes_of(stored.data, stored.len), out) : -EBADMSG;
        rc = rc == -EBADMSG ? damaged("recipe", id, err) : cf_check(err, rc);
    }
    cf_buf_free(&stored);
    return rc;
}

int cf_recipe_load(cf_store *store, uint64_t id, cf_cached **out, cf_error *err)
{
    uint64_t key[] = {CF_CACHE_PIECE, CF_CONTENT_OF_RECIPE(id), 0};
    cf_recipe *recipe = NULL;
    int rc = cf_recipe_find(cf_store_manifest(store), id, &key[2], NULL, err);

    *out = rc == 1 ? cf_cache_get(cf_store_cache(store), key, sizeof key) : NULL;
    if (*out)
        return 0;
    if (rc >= 0)
        rc = read_recipe(store, id, &recipe, err);
    if (!recipe)
        return rc;
    *out = cf_cache_put(cf_store_cache(store), key, sizeof key, recipe,
                        recipe->count * sizeof recipe->parts[0], free);
    return *out ? 0 : cf_check(err, -ENOMEM);
}

size_t cf_recipe_seek(const cf_recipe *recipe, uint64_t offset)
{
    size_t low = 0, high = recipe->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (recipe->parts[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `size` is what a recipe says that the piece holds, or 0. */
static int get_part(cf_store *store, uint64_t id, uint64_t size, cf_piece *out, cf_error *err)
{
    int rc = cf_piece_get(store, id, out, err);

    return rc == 0 && size != 0 && size != out->size ? damaged("piece", id, err) : rc;
}

static int read_piece(cf_store *store, uint64_t id, uint64_t size, uint64_t offset, uint8_t *buf,
                      size_t len, size_t *got, cf_error *err)
{
    cf_cached *held = NULL;
    cf_piece piece;
    int rc = get_part(store, id, size, &piece, err);

    if (rc == 0)
        rc = cf_piece_load(store, &piece, CF_EPOCH_OF_READERS, &held, err);
    if (rc == 0 && offset < piece.size) {
        len = CF_MIN(len, piece.size - offset);
        memcpy(buf, (const uint8_t *)cf_cached_object(held) + offset, len);
        *got += len;
    }
    cf_cached_release(held);
    return rc;
}

int cf_content_read(cf_store *store, uint64_t id, uint64_t offset, void *buf, size_t len,
                    size_t *got, cf_error *err)
{
    cf_cached *held = NULL;

    *got = 0;
    if (id == CF_CONTENT_EMPTY || len == 0)
        return 0;
    if (!CF_CONTENT_IS_RECIPE(id))
        return read_piece(store, CF_CONTENT_ROW(id), 0, offset, buf, len, got, err);
    int rc = cf_recipe_load(store, CF_CONTENT_ROW(id), &held, err);
    if (rc < 0)
        return rc;
    const cf_recipe *recipe = cf_cached_object(held);
    for (size_t i = cf_recipe_seek(recipe, offset); rc == 0 && i < recipe->count && *got < len;
         i++) {
        uint64_t start = i > 0 ? recipe->parts[i - 1].end : 0;
        rc = read_piece(store, recipe->parts[i].piece, recipe->parts[i].end - start,
                        offset + *got - start, (uint8_t *)buf + *got, len - *got, got, err);
    }
    cf_cached_release(held);
    return rc;
}

/* `size` is what a recipe says that the piece holds, or 0, and becomes what it does hold. */
static int check_piece(cf_store *store, uint64_t id, cf_idset *sound, uint64_t *size, cf_error *err)
{
    cf_cached *held = NULL;
    cf_piece piece;
    int rc = get_part(store, id, *size, &piece, err);

    if (rc == 0 && !cf_idset_has(sound, id))
        rc = cf_piece_load(store, &piece, CF_EPOCH_OF_READERS, &held, err);
    cf_cached_release(held);
    if (rc < 0)
        return rc;
    *size = piece.size;
    return cf_idset_add(sound, id) < 0 ? cf_check(err, -ENOMEM) : 0;
}

int cf_content_check(cf_store *store, uint64_t id, cf_idset *sound, uint64_t *size, cf_error *err)
{
    cf_cached *held = NULL;

    *size = 0;
    if (id == CF_CONTENT_EMPTY)
        return 0;
    if (!CF_CONTENT_IS_RECIPE(id))
        return check_piece(store, CF_CONTENT_ROW(id), sound, size, err);
    int rc = cf_recipe_load(store, CF_CONTENT_ROW(id), &held, err);
    if (rc < 0)
        return rc;
    const cf_recipe *recipe = cf_cached_object(held);
    for (size_t i = 0; rc == 0 && i < recipe->count; *size = recipe->parts[i++].end) {
        uint64_t part = recipe->parts[i].end - *size;
        rc = check_piece(store, recipe->parts[i].piece, sound, &part, err);
    }
    cf_cached_release(held);
    return rc;
}
