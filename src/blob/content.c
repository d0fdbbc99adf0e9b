/* Writes content. Preparing cuts the bytes into pieces, finds what is stored already, and writes
 * the rest to a pack, only reading the manifest. Committing enters the rows. If vacuum took a piece
 * that the prepared content leans on in between, the prepared content is prepared again under the
 * lock. */
#include "src/blob/content.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "src/blob/piece.h"

#define WINDOW_BYTES (4 * CF_CDC_MAX)
/* A larger file is compressed for speed, and synced before the lock is taken. */
#define BULK_BYTES ((uint64_t)16 << 20)
#define TWIN_SLOTS_MAX ((size_t)1 << 20)

typedef struct part {
    cf_piece piece; /* has an id from the start if it was stored already */
    uint64_t offset;
    size_t twin;                /* an earlier part with the same bytes, counted from 1 */
    size_t loose_at, loose_len; /* its squeezed payload, unless the packer has it */
    cf_sketch sketch;
} part;

struct cf_content_prepared {
    cf_store *store;
    cf_spool *spool;
    cf_content_hints hints;
    cf_buf parts, loose;
    cf_packer packer;
};

/* What only preparing needs. */
typedef struct tokenizer {
    cf_content_prepared *prepared;
    uint64_t size;
    size_t *twins; /* the last new part with each hash, counted from 1 */
    size_t twin_slots;
    cf_buf window, delta, scratch;
} tokenizer;

static part *parts_of(const cf_content_prepared *prepared)
{
    return (part *)prepared->parts.data;
}

static size_t part_count(const cf_content_prepared *prepared)
{
    return prepared->parts.len / sizeof(part);
}

static int append_input(cf_spool *spool, uint64_t offset, size_t len, cf_buf *out, cf_error *err)
{
    size_t got = 0;
    int rc = cf_check(err, cf_buf_reserve(out, len));

    if (rc == 0)
        rc = cf_spool_peek(spool, offset, out->data + out->len, len, &got, err);
    if (rc == 0 && got < len)
        rc = cf_fail(err, -EIO, "the file shrank while it was being stored");
    out->len += got;
    return rc;
}

/* The piece of a hinted content that lies at an offset, or its last one. */
static int piece_near(cf_store *store, uint64_t content, uint64_t offset, uint64_t *id,
                      cf_error *err)
{
    cf_cached *held = NULL;

    *id = CF_CONTENT_IS_RECIPE(content) ? 0 : CF_CONTENT_ROW(content);
    if (!CF_CONTENT_IS_RECIPE(content))
        return 0;
    int rc = cf_recipe_load(store, CF_CONTENT_ROW(content), &held, err);
    if (rc < 0)
        return rc == -EIO ? 0 : rc;
    const cf_recipe *recipe = cf_cached_object(held);
    size_t at = cf_recipe_seek(recipe, offset);
    *id = recipe->parts[CF_MIN(at, recipe->count - 1)].piece;
    cf_cached_release(held);
    return 0;
}

static int find_twin(tokenizer *c, cf_bytes bytes, part *p, cf_error *err)
{
    size_t number = c->twins[p->piece.hash % c->twin_slots];
    const part *earlier = number ? &parts_of(c->prepared)[number - 1] : NULL;

    if (!earlier || earlier->piece.hash != p->piece.hash || earlier->piece.size != bytes.left)
        return 0;
    cf_buf_clear(&c->scratch);
    int rc = append_input(c->prepared->spool, earlier->offset, bytes.left, &c->scratch, err);
    if (rc == 0 && memcmp(c->scratch.data, bytes.at, bytes.left) == 0)
        p->twin = number;
    return rc;
}

static int place_payload(tokenizer *c, cf_bytes payload, part *p, cf_error *err)
{
    cf_content_prepared *prepared = c->prepared;

    p->piece.length = payload.left;
    if (payload.left >= CF_PAYLOAD_LARGE || prepared->packer.bytes > 0 ||
        prepared->loose.len >= CF_PAYLOAD_LARGE)
        return cf_packer_add(&prepared->packer, payload, &p->piece, err);
    int rc = cf_squeeze(payload, CF_SQUEEZE_QUICK, &c->scratch);
    p->loose_at = prepared->loose.len;
    p->loose_len = c->scratch.len;
    return cf_check(err,
                    rc < 0 ? rc : cf_buf_add(&prepared->loose, c->scratch.data, c->scratch.len));
}

static int encode_part(tokenizer *c, cf_bytes bytes, part *p, cf_error *err)
{
    const cf_content_hints *hints = &c->prepared->hints;
    cf_store *store = c->prepared->store;
    uint64_t middle = p->offset + bytes.left / 2;
    cf_kin kin = {.depth = hints->depth};

    if (hints->depth > 0)
        kin.sketch = p->sketch = cf_sketch_of(bytes.at, bytes.left);
    int rc = piece_near(store, hints->previous, middle, &kin.previous, err);
    if (rc == 0)
        rc = piece_near(store, hints->neighbour, middle, &kin.neighbour, err);
    if (rc == 0)
        rc = cf_piece_relate(store, bytes, &kin, &p->piece, &c->delta, err);
    if (rc < 0)
        return rc;
    c->twins[p->piece.hash % c->twin_slots] = part_count(c->prepared) + 1;
    return place_payload(c, p->piece.base ? cf_bytes_of(c->delta.data, c->delta.len) : bytes, p,
                         err);
}

static int add_part(tokenizer *c, uint64_t offset, cf_bytes bytes, cf_error *err)
{
    part p = {.offset = offset};

    p.piece = (cf_piece){.size = bytes.left, .hash = XXH3_64bits(bytes.at, bytes.left)};
    int rc = find_twin(c, bytes, &p, err);
    if (rc == 0 && !p.twin)
        rc = cf_piece_match(c->prepared->store, bytes, &p.piece, err);
    if (rc == 0 && !p.twin && !p.piece.id)
        rc = encode_part(c, bytes, &p, err);
    return rc < 0 ? rc : cf_check(err, cf_buf_add(&c->prepared->parts, &p, sizeof p));
}

static int cut_all(tokenizer *c, cf_error *err)
{
    cf_buf *window = &c->window;
    size_t at = 0;
    int rc = 0;

    for (uint64_t offset = 0; rc == 0 && offset < c->size;) {
        size_t have = window->len - at;
        if (have < CF_MIN(CF_CDC_MAX, c->size - offset)) {
            if (have > 0)
                memmove(window->data, window->data + at, have);
            window->len = have;
            at = 0;
            rc = append_input(c->prepared->spool, offset + have,
                              CF_MIN(WINDOW_BYTES, c->size - offset) - have, window, err);
            continue;
        }
        size_t len = c->size <= CF_CDC_MAX ? have : cf_cdc_next(window->data + at, have);
        rc = add_part(c, offset, cf_bytes_of(window->data + at, len), err);
        at += len;
        offset += len;
    }
    return rc;
}

static void clear(cf_content_prepared *prepared)
{
    cf_packer_free(&prepared->packer, false);
    cf_buf_free(&prepared->parts);
    cf_buf_free(&prepared->loose);
}

static int fill(cf_content_prepared *prepared, cf_error *err)
{
    tokenizer c = {.prepared = prepared, .size = cf_spool_size(prepared->spool)};
    bool bulk = c.size > BULK_BYTES;

    prepared->packer =
        (cf_packer){.store = prepared->store, .level = bulk ? CF_SQUEEZE_BULK : CF_SQUEEZE_TIGHT};
    c.twin_slots = CF_MIN(1 + 64 * (c.size / CF_CDC_MEAN), TWIN_SLOTS_MAX);
    c.twins = calloc(c.twin_slots, sizeof *c.twins);
    int rc = c.twins ? cut_all(&c, err) : cf_check(err, -ENOMEM);
    if (rc == 0)
        rc = cf_packer_flush(&prepared->packer, err);
    if (rc == 0 && bulk && prepared->packer.file)
        rc = cf_datafile_sync(prepared->packer.file, err);
    free(c.twins);
    cf_buf_free(&c.window);
    cf_buf_free(&c.delta);
    cf_buf_free(&c.scratch);
    return rc;
}

int cf_content_prepare(cf_store *store, cf_spool *bytes, const cf_content_hints *hints,
                       cf_content_prepared **out, cf_error *err)
{
    cf_content_prepared *prepared = malloc(sizeof *prepared);

    *out = NULL;
    if (!prepared)
        return cf_check(err, -ENOMEM);
    *prepared = (cf_content_prepared){.store = store, .spool = bytes, .hints = *hints};
    int rc = fill(prepared, err);
    if (rc < 0)
        cf_content_prepared_free(prepared);
    else
        *out = prepared;
    return rc;
}

void cf_content_prepared_free(cf_content_prepared *prepared)
{
    if (!prepared)
        return;
    clear(prepared);
    free(prepared);
}

/* Returns 1 if every stored piece that the prepared content names is still there, else 0 or -errno.
 */
static int still_stands(const cf_content_prepared *prepared, cf_error *err)
{
    int rc = 1;

    for (size_t i = 0; rc == 1 && i < part_count(prepared); i++) {
        const cf_piece *piece = &parts_of(prepared)[i].piece;
        uint64_t needed = piece->id ? piece->id : piece->base;
        if (needed)
            rc = cf_piece_find(cf_store_manifest(prepared->store), needed, &(cf_piece){0}, err);
    }
    return rc;
}

static int record_part(cf_content_prepared *prepared, cf_txn *txn, part *p, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(prepared->store);
    cf_piece *piece = &p->piece;

    if (p->twin)
        piece->id = parts_of(prepared)[p->twin - 1].piece.id;
    if (piece->id)
        return 0;
    if (p->loose_len == 0)
        piece->bundle.id = cf_packer_bundle(&prepared->packer, piece->bundle.id);
    int rc = cf_piece_insert(manifest, piece, err);
    if (rc == 0)
        rc = cf_hint_put(manifest, CF_HINT_EQUAL, piece->hash, piece->id, err);
    for (unsigned i = 0; rc == 0 && i < p->sketch.count; i++)
        rc = cf_hint_put(manifest, CF_HINT_SIMILAR, p->sketch.hashes[i], piece->id, err);
    if (rc == 0 && p->loose_len > 0)
        rc = cf_pack_hold(txn, piece, cf_bytes_of(prepared->loose.data + p->loose_at, p->loose_len),
                          err);
    return rc;
}

static int intern_recipe(cf_manifest *manifest, cf_bytes recipe, uint64_t *id, cf_error *err)
{
    uint64_t hash = XXH3_64bits(recipe.at, recipe.left), stored_hash = 0;
    cf_buf stored = {0};
    int rc = cf_hint_find(manifest, CF_HINT_RECIPE, hash, id, err);

    if (rc == 1)
        rc = cf_recipe_find(manifest, *id, &stored_hash, &stored, err);
    bool known = rc == 1 && stored_hash == hash && stored.len == recipe.left &&
                 memcmp(stored.data, recipe.at, recipe.left) == 0;
    cf_buf_free(&stored);
    if (rc < 0 || known)
        return known ? 0 : rc;
    rc = cf_recipe_insert(manifest, hash, recipe, id, err);
    return rc < 0 ? rc : cf_hint_put(manifest, CF_HINT_RECIPE, hash, *id, err);
}

static int name_content(const cf_content_prepared *prepared, uint64_t *id, cf_error *err)
{
    const part *parts = parts_of(prepared);
    size_t count = part_count(prepared);
    cf_buf recipe = {0};
    uint64_t row = 0;
    int rc = 0;

    if (count <= 1) {
        *id = count ? CF_CONTENT_OF_PIECE(parts[0].piece.id) : CF_CONTENT_EMPTY;
        return 0;
    }
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = cf_check(err, cf_recipe_append(&recipe, i ? parts[i - 1].piece.id : 0,
                                            parts[i].piece.id, parts[i].piece.size));
    if (rc == 0)
        rc = intern_recipe(cf_store_manifest(prepared->store), cf_bytes_of(recipe.data, recipe.len),
                           &row, err);
    *id = CF_CONTENT_OF_RECIPE(row);
    cf_buf_free(&recipe);
    return rc;
}

static int record(cf_content_prepared *prepared, cf_txn *txn, uint64_t *id, cf_error *err)
{
    int rc = cf_packer_hand_over(&prepared->packer, txn, err);

    for (size_t i = 0; rc == 0 && i < part_count(prepared); i++)
        rc = record_part(prepared, txn, &parts_of(prepared)[i], err);
    return rc < 0 ? rc : name_content(prepared, id, err);
}

int cf_content_commit(cf_content_prepared *prepared, cf_txn *txn, uint64_t *id, cf_error *err)
{
    int rc = still_stands(prepared, err);

    if (rc == 0) {
        clear(prepared);
        rc = fill(prepared, err);
    }
    return rc < 0 ? rc : record(prepared, txn, id, err);
}
