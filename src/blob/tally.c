/* Follows content to its pieces and their bases: for sizes, and for vacuum to keep them. */
#include <errno.h>
#include <stdlib.h>

#include "src/blob/piece.h"
#include "src/blob/recipe.h"

struct cf_tally {
    cf_store *store;
    cf_pieces stored;
    cf_idset pieces, recipes, packs;
    uint64_t bytes;
    bool keeps_all;
};

typedef struct rest {
    const cf_tally *tally;
    uint64_t bytes;
} rest;

int cf_tally_new(cf_store *store, cf_tally **out, cf_error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return cf_check(err, -ENOMEM);
    (*out)->store = store;
    (*out)->stored = cf_pieces_of(store, CF_EPOCH_OF_READERS);
    return 0;
}

/* A payload's share of its bundle; a loose one counts as it is before compression. */
static uint64_t room_of(const cf_piece *piece)
{
    const cf_bundle *bundle = &piece->bundle;

    return bundle->size ? piece->length * bundle->stored / bundle->size : piece->length;
}

/* A missing piece takes no room and needs no keeping; verify reports it. */
static int add_chain(cf_tally *tally, uint64_t id, cf_error *err)
{
    cf_piece piece;
    int rc;

    while ((rc = cf_check(err, cf_idset_add(&tally->pieces, id))) == 1 &&
           (rc = cf_pieces_find(&tally->stored, id, &piece, err)) == 1) {
        tally->bytes += room_of(&piece);
        id = piece.base;
        if (cf_idset_add(&tally->packs, piece.bundle.file) < 0)
            return cf_check(err, -ENOMEM);
    }
    return rc;
}

static int add_recipe(void *context, uint64_t id, cf_bytes stored, cf_error *err)
{
    cf_tally *tally = context;

    (void)stored;
    return cf_check(err, cf_idset_add(&tally->recipes, id));
}

int cf_tally_add(cf_tally *tally, uint64_t id, cf_error *err)
{
    cf_buf list = {0};

    if (!CF_CONTENT_IS_RECIPE(id))
        return add_chain(tally, CF_CONTENT_ROW(id), err);
    if (cf_idset_has(&tally->recipes, CF_CONTENT_ROW(id)))
        return 0;
    int rc = cf_recipe_walk(cf_store_manifest(tally->store), CF_CONTENT_ROW(id), add_recipe, tally,
                            &list, err);
    for (size_t i = 0; rc == 0 && i < list.len / sizeof(cf_part); i++)
        rc = add_chain(tally, ((const cf_part *)list.data)[i].piece, err);
    cf_buf_free(&list);
    return rc;
}

static int add_piece(void *tally, const cf_piece *piece, cf_error *err)
{
    return add_chain(tally, piece->id, err);
}

int cf_tally_add_unfinished(cf_tally *tally, cf_error *err)
{
    if (cf_store_is_read_only(tally->store))
        return 0;
    int claim = cf_store_claim(tally->store, -1, CF_CONTENT_GUARD, 0, 0, err);

    cf_store_unlock(claim);
    tally->keeps_all = claim == -EBUSY;
    if (!tally->keeps_all)
        return CF_MIN(claim, 0);
    return cf_piece_scan(cf_store_manifest(tally->store), add_piece, tally, err);
}

uint64_t cf_tally_bytes(const cf_tally *tally)
{
    return tally->bytes;
}

const cf_idset *cf_tally_packs(const cf_tally *tally)
{
    return &tally->packs;
}

int cf_tally_sweep(const cf_tally *tally, int64_t limit, cf_error *err)
{
    if (tally->keeps_all)
        return 0;
    return cf_content_sweep(cf_store_manifest(tally->store), &tally->pieces, &tally->recipes, limit,
                            err);
}

static int add_if_uncounted(void *context, const cf_piece *piece, cf_error *err)
{
    rest *sum = context;

    (void)err;
    if (!cf_idset_has(&sum->tally->pieces, piece->id) &&
        (piece->bundle.file == 0 || cf_idset_has(&sum->tally->packs, piece->bundle.file)))
        sum->bytes += room_of(piece);
    return 0;
}

int cf_tally_rest(const cf_tally *tally, uint64_t *bytes, cf_error *err)
{
    rest sum = {.tally = tally};
    int rc = cf_piece_scan(cf_store_manifest(tally->store), add_if_uncounted, &sum, err);

    *bytes = sum.bytes;
    return rc;
}

void cf_tally_free(cf_tally *tally)
{
    if (!tally)
        return;
    cf_pieces_free(&tally->stored);
    cf_idset_free(&tally->pieces);
    cf_idset_free(&tally->recipes);
    cf_idset_free(&tally->packs);
    free(tally);
}
