#include "src/blob/writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <xxhash.h>

#include "codec/delta/tensor.h"
#include "src/base/cancel.h"
#include "src/base/fork.h"
#include "src/blob/recipe.h"
#include "src/blob/search.h"

#define WINDOW_BYTES (4 * CF_CDC_MAX)
/* A larger file is compressed for speed, and so is all that follows BULK_PACK_BYTES. */
#define BULK_FILE_BYTES ((uint64_t)16 << 20)
#define BULK_PACK_BYTES ((uint64_t)64 << 20)
/* A lengthy writer enters its content when it has so much. */
#define SPILL_PIECES ((size_t)128 << 10)
#define SPILL_BYTES ((uint64_t)512 << 20)
#define LOOSE_PIECES 8

struct cf_content_writer {
    cf_packer packer;
    cf_search search;
    cf_buf recipes; /* each as sized bytes */
    cf_buf leaned;  /* the ids of stored pieces that new content needs */
    cf_buf loose;   /* after the finish: each piece's squeezed payload, sized, if none is packed */
    int guard;      /* a lengthy writer's, or -1 */
    cf_txn *txn;
    uint64_t taken; /* by earlier packs */
    /* The file at hand. */
    cf_recipe previous, neighbour;
    cf_content_hints hints;
    cf_buf window;
    size_t cut;      /* of the window's bytes, those that are parts already */
    uint64_t origin; /* where its array starts, if it has one */
    cf_buf parts;
    /* The file before, whose recipe may not be in the manifest yet. */
    cf_buf last_parts;
    uint64_t last;
};

static pthread_mutex_t id_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t next_id;

static void forget_run(void)
{
    next_id = 0;
}

/* Each process has a run of ids, so that neighbours differ by 1 and stores never agree by chance.
 */
static int new_piece_id(uint64_t *id, cf_error *err)
{
    static cf_fork_guard guard = {.mutex = &id_lock, .in_child = forget_run};
    uint64_t random = 0;

    cf_fork_register(&guard);
    pthread_mutex_lock(&id_lock);
    if (next_id == 0 && getentropy(&random, sizeof random) == 0)
        next_id = cf_piece_run_start(random);
    *id = next_id ? next_id++ : 0;
    pthread_mutex_unlock(&id_lock);
    return *id ? 0 : cf_fail_errno(err, "cannot get random numbers");
}

uint64_t cf_name_hint(const char *path)
{
    const char *last = strrchr(path, '/');
    const char *before = last ? memrchr(path, '/', (size_t)(last - path)) : NULL;

    return before ? XXH3_64bits(before, strlen(before)) : 0;
}

int cf_content_writer_new(cf_store *store, cf_content_writer **out, cf_error *err)
{
    cf_content_writer *w = *out = calloc(1, sizeof *w);

    if (!w)
        return cf_check(err, -ENOMEM);
    w->packer.store = store;
    w->search = cf_search_of(&w->packer);
    w->guard = -1;
    return 0;
}

/* The lock lets a vacuum end that has already decided what to remove. */
int cf_content_writer_new_lengthy(cf_store *store, cf_txn *txn, cf_content_writer **out,
                                  cf_error *err)
{
    int lock = txn ? -1 : cf_store_lock(store, err);
    int guard = lock < 0 && !txn ? lock : cf_store_pin(store, CF_CONTENT_GUARD, 0, err);

    cf_store_unlock(lock);
    *out = NULL;
    int rc = guard < 0 ? guard : cf_content_writer_new(store, out, err);
    if (!*out) {
        cf_store_unlock(guard);
        return rc;
    }
    (*out)->guard = guard;
    (*out)->txn = txn;
    return 0;
}

void cf_content_writer_free(cf_content_writer *w)
{
    if (!w)
        return;
    cf_search_free(&w->search);
    cf_packer_free(&w->packer, false);
    cf_recipe_close(&w->previous);
    cf_recipe_close(&w->neighbour);
    cf_buf *bufs[] = {&w->recipes, &w->leaned, &w->loose, &w->window, &w->parts, &w->last_parts};
    for (size_t i = 0; i < CF_COUNT(bufs); i++)
        cf_buf_free(bufs[i]);
    cf_store_unlock(w->guard);
    free(w);
}

static int record_loose(cf_content_writer *w, cf_txn *txn, cf_error *err)
{
    cf_piece *pieces = (cf_piece *)w->packer.pieces.data;
    cf_packer packer = {.store = w->packer.store, .level = CF_SQUEEZE_TIGHT};
    cf_bytes loose = cf_bytes_of(w->loose.data, w->loose.len);
    bool due = false;
    int rc = 0;

    for (size_t i = 0; rc >= 0 && loose.left > 0; i++, due |= rc == 1)
        rc = cf_loose_hold(packer.store, &pieces[i], cf_bytes_sized(&loose), err);
    if (rc >= 0 && due && (rc = cf_loose_pack(&packer, err)) == 0)
        rc = cf_packer_hand_over(&packer, txn, err);
    cf_packer_free(&packer, false);
    return CF_MIN(rc, 0);
}

static int record(cf_content_writer *w, cf_error *err)
{
    cf_bytes recipes = cf_bytes_of(w->recipes.data, w->recipes.len);
    int rc = cf_packer_record(&w->packer, false, err);

    while (rc == 0 && recipes.left > 0)
        rc = cf_recipe_insert(cf_store_manifest(w->packer.store), cf_bytes_sized(&recipes), err);
    return rc < 0 ? rc : cf_search_record(&w->search, err);
}

/* `named` tells whether a commit may name the pack: one that failed may still be on disk. */
static int record_alone(cf_content_writer *w, bool *named, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(w->packer.store);
    int lock = cf_store_lock(w->packer.store, err);
    int rc = lock < 0 ? lock : cf_manifest_begin(manifest, err);

    if (rc == 0 && (rc = record(w, err)) < 0) {
        cf_manifest_rollback(manifest);
    } else if (rc == 0) {
        rc = cf_manifest_commit(manifest, err);
        *named = rc != -ENOSPC;
    }
    cf_store_unlock(lock);
    return rc;
}

static int spill(cf_content_writer *w, cf_error *err)
{
    bool named = false;
    int rc = cf_packer_flush(&w->packer, err);

    if (rc == 0)
        rc = w->txn ? record(w, err) : record_alone(w, &named, err);
    if (rc == 0 && w->txn)
        rc = cf_packer_hand_over(&w->packer, w->txn, err);
    w->taken += w->packer.bytes;
    cf_packer_free(&w->packer, named);
    cf_search_free(&w->search);
    w->recipes.len = 0;
    return rc;
}

static size_t part_count(const cf_buf *parts)
{
    return parts->len / sizeof(cf_part);
}

/* Where the next part starts. */
static uint64_t offset_of(const cf_content_writer *w)
{
    return w->parts.len ? ((const cf_part *)w->parts.data)[part_count(&w->parts) - 1].end : 0;
}

static int add_part(cf_content_writer *w, uint64_t piece, uint64_t size, cf_error *err)
{
    cf_part part = {piece, offset_of(w) + size};

    if (!piece && w->parts.len && !((cf_part *)w->parts.data)[part_count(&w->parts) - 1].piece)
        w->parts.len -= sizeof part;
    return cf_check(err, cf_buf_add(&w->parts, &part, sizeof part));
}

/* The piece of another file that lies at an offset, or its last one. */
static uint64_t piece_near(const cf_recipe *recipe, uint64_t offset)
{
    size_t at = cf_recipe_seek(recipe, offset);

    return recipe->count ? cf_recipe_part(recipe, CF_MIN(at, recipe->count - 1)).piece : 0;
}

static int lean_on(cf_content_writer *w, uint64_t id, cf_error *err)
{
    bool safe = id == 0 || w->guard >= 0 || cf_packer_find(&w->packer, id);

    return safe ? 0 : cf_check(err, cf_buf_add(&w->leaned, &id, sizeof id));
}

static int open_hint(cf_content_writer *w, uint64_t content, cf_recipe *out, cf_error *err)
{
    cf_recipe_close(out);
    if (content == w->last && CF_CONTENT_IS_RECIPE(content)) {
        *out =
            (cf_recipe){(const cf_part *)w->last_parts.data, .count = part_count(&w->last_parts)};
        return 0;
    }
    int rc = cf_recipe_open(w->packer.store, content, UINT64_MAX, out, err);
    return rc == -EIO ? 0 : rc;
}

static int open_hints(cf_content_writer *w, cf_error *err)
{
    int rc = open_hint(w, w->hints.previous, &w->previous, err);

    return rc < 0 ? rc : open_hint(w, w->hints.neighbour, &w->neighbour, err);
}

static cf_kin kin_of(const cf_content_writer *w, size_t len)
{
    uint64_t offset = offset_of(w), middle = offset + len / 2;
    bool is_whole_file = offset == 0 && len == w->window.len;

    return (cf_kin){
        .previous = piece_near(&w->previous, middle),
        .neighbour = len < CF_SMALL_FILE ? 0 : piece_near(&w->neighbour, middle),
        .place = (offset - CF_MIN(offset, w->origin)) / CF_TENSOR_CUT,
        .depth = w->hints.depth,
        .name = is_whole_file ? w->hints.name : 0,
    };
}

static int store_new_piece(cf_content_writer *w, cf_bytes bytes, cf_piece *piece, cf_error *err)
{
    cf_bytes payload;
    int rc = new_piece_id(&piece->id, err);

    if (rc == 0 && w->hints.find && (rc = w->hints.find(w->hints.context, &w->hints, err)) == 0)
        rc = open_hints(w, err);
    w->hints.find = NULL;
    cf_kin kin = kin_of(w, bytes.left);
    if (rc == 0 && (rc = cf_search_encode(&w->search, bytes, &kin, piece, &payload, err)) == 0)
        rc = cf_packer_add(&w->packer, piece, payload, err);
    return rc;
}

static int store_piece(cf_content_writer *w, cf_bytes bytes, cf_error *err)
{
    cf_piece piece = {.size = bytes.left, .hash = XXH3_64bits(bytes.at, bytes.left)};
    cf_kin kin = kin_of(w, bytes.left);

    int rc = cf_search_equal(&w->search, bytes, &kin, &piece, err);
    uint64_t equal = piece.id;
    if (rc == 0 && !equal)
        rc = store_new_piece(w, bytes, &piece, err);
    if (rc == 0)
        rc = lean_on(w, equal ? equal : piece.base, err);
    if (rc == 0)
        rc = add_part(w, piece.id, piece.size, err);
    bool full = cf_packer_count(&w->packer) >= SPILL_PIECES || w->packer.bytes >= SPILL_BYTES;
    return rc == 0 && full && w->guard >= 0 ? spill(w, err) : rc;
}

static int store_part(cf_content_writer *w, cf_bytes bytes, cf_error *err)
{
    bool is_hole = bytes.at[0] == 0 && memcmp(bytes.at, bytes.at + 1, bytes.left - 1) == 0;

    return is_hole ? add_part(w, 0, bytes.left, err) : store_piece(w, bytes, err);
}

/* An array is cut by offset, since its next state shares no bytes with it. */
static size_t next_cut(cf_content_writer *w, cf_bytes bytes)
{
    uint64_t offset = offset_of(w);

    if (offset < w->origin)
        return cf_cdc_next(bytes.at, CF_MIN(bytes.left, w->origin - offset));
    if (!cf_tensor_detect(cf_bytes_of(bytes.at, CF_MIN(bytes.left, CF_TENSOR_CUT))))
        return cf_cdc_next(bytes.at, bytes.left);
    return CF_MIN(bytes.left, CF_TENSOR_CUT - (offset - w->origin) % CF_TENSOR_CUT);
}

/* Turns the window into parts, until no more than `spare` bytes are left. */
static int cut_window(cf_content_writer *w, size_t spare, cf_error *err)
{
    int rc = 0;

    if (w->parts.len == 0 && w->window.len > spare)
        w->origin = cf_tensor_header(cf_bytes_of(w->window.data, w->window.len));
    while (rc == 0 && w->window.len - w->cut > spare && (rc = cf_cancel_check(err)) == 0) {
        cf_bytes bytes = cf_bytes_of(w->window.data + w->cut, w->window.len - w->cut);
        w->cut += bytes.left = next_cut(w, bytes);
        rc = store_part(w, bytes, err);
    }
    if (w->cut > 0)
        memmove(w->window.data, w->window.data + w->cut, w->window.len -= w->cut);
    w->cut = 0;
    return rc;
}

int cf_content_begin(cf_content_writer *w, const cf_content_hints *hints, uint64_t size,
                     cf_error *err)
{
    bool bulk = size > BULK_FILE_BYTES || w->taken + w->packer.bytes > BULK_PACK_BYTES;

    w->packer.level = bulk ? CF_SQUEEZE_BULK : CF_SQUEEZE_TIGHT;
    w->hints = *hints;
    w->origin = w->parts.len = w->window.len = 0;
    int rc = cf_check(err, cf_buf_reserve(&w->window, CF_MIN(size, WINDOW_BYTES)));
    return rc < 0 ? rc : open_hints(w, err);
}

int cf_content_room(cf_content_writer *w, size_t *len, uint8_t **out, cf_error *err)
{
    *len = CF_MIN(*len, WINDOW_BYTES - w->window.len);
    int rc = cf_check(err, cf_buf_reserve(&w->window, *len));

    *out = rc < 0 ? NULL : w->window.data + w->window.len;
    return rc;
}

int cf_content_filled(cf_content_writer *w, size_t len, cf_error *err)
{
    w->window.len += len;
    return w->window.len == WINDOW_BYTES ? cut_window(w, CF_CDC_MAX, err) : 0;
}

int cf_content_add(cf_content_writer *w, cf_bytes bytes, cf_error *err)
{
    int rc = 0;

    while (rc == 0 && bytes.left > 0) {
        size_t len = bytes.left;
        uint8_t *room;
        if ((rc = cf_content_room(w, &len, &room, err)) < 0 || !room)
            break;
        memcpy(room, cf_bytes_take(&bytes, len), len);
        rc = cf_content_filled(w, len, err);
    }
    return rc;
}

int cf_content_add_zeros(cf_content_writer *w, uint64_t len, cf_error *err)
{
    static const uint8_t zeros[4096];
    int rc = 0;

    if (len >= CF_HOLE_MIN)
        return cf_content_add_piece(w, 0, len, err);
    for (; rc == 0 && len > 0; len -= CF_MIN(len, sizeof zeros))
        rc = cf_content_add(w, cf_bytes_of(zeros, CF_MIN(len, sizeof zeros)), err);
    return rc;
}

int cf_content_add_piece(cf_content_writer *w, uint64_t piece, uint64_t size, cf_error *err)
{
    int rc = cut_window(w, CF_CDC_MAX, err);

    /* What lies between two stored pieces most likely stands for one that was there. */
    if (rc == 0 && w->window.len > 0)
        rc = store_part(w, cf_bytes_of(w->window.data, w->window.len), err);
    w->window.len = 0;
    return rc < 0 ? rc : add_part(w, piece, size, err);
}

int cf_content_end(cf_content_writer *w, uint64_t *id, cf_error *err)
{
    bool is_small = w->parts.len == 0 && w->window.len > 0 && w->window.len <= CF_CDC_MAX;
    int rc = is_small ? store_piece(w, cf_bytes_of(w->window.data, w->window.len), err)
                      : cut_window(w, 0, err);

    if (rc == 0)
        rc = cf_check(err, cf_recipe_make((const cf_part *)w->parts.data, part_count(&w->parts),
                                          &w->recipes, id));
    if (rc < 0)
        return rc;
    cf_buf spare = w->last_parts;
    w->last_parts = w->parts;
    w->parts = spare;
    w->last = *id;
    return 0;
}

int cf_content_writer_finish(cf_content_writer *w, cf_error *err)
{
    cf_piece *pieces = (cf_piece *)w->packer.pieces.data;
    size_t count = cf_packer_count(&w->packer);
    cf_buf squeezed = {0};
    int rc = 0;

    if (w->packer.bytes >= CF_PAYLOAD_LARGE || count > LOOSE_PIECES)
        return cf_packer_flush(&w->packer, err);
    for (size_t i = 0; rc == 0 && i < count; pieces[i++].start = 0) {
        cf_bytes payload = cf_bytes_of(w->packer.shared.data + pieces[i].start, pieces[i].length);
        if (payload.left >= CF_SMALL_FILE &&
            (rc = cf_squeeze(payload, CF_SQUEEZE_QUICK, &squeezed)) == 0)
            payload = cf_bytes_of(squeezed.data, squeezed.len);
        if (rc == 0)
            rc = cf_buf_sized(&w->loose, payload.at, payload.left);
    }
    cf_buf_free(&squeezed);
    return cf_check(err, rc);
}

/* Returns 1 if all that the content leans on is still there, else 0 or -errno. */
static int still_stands(cf_content_writer *w, cf_error *err)
{
    cf_pieces pieces = cf_pieces_of(w->packer.store, CF_EPOCH_OF_READERS);
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < w->leaned.len / sizeof(uint64_t); i++) {
        cf_piece piece;
        rc = cf_piece_get(&pieces, ((const uint64_t *)w->leaned.data)[i], 0, &piece, err);
        while (rc == 0 && piece.base)
            rc = cf_piece_get_base(&pieces, &piece, &piece, err);
    }
    cf_pieces_free(&pieces);
    return rc == -EIO ? 0 : rc < 0 ? rc : 1;
}

int cf_content_writer_commit(cf_content_writer *w, cf_txn *txn, cf_error *err)
{
    int rc = still_stands(w, err);

    if (rc <= 0)
        return rc;
    if ((rc = record(w, err)) == 0 && (rc = record_loose(w, txn, err)) == 0)
        rc = cf_packer_hand_over(&w->packer, txn, err);
    return rc < 0 ? rc : 1;
}
