/* Follows content to its pieces and their bases: for sizes, and for vacuum to keep them. */
#include <errno.h>
#include <stdlib.h>

#include "src/blob/piece.h"

struct cf_tally {
    cf_store *store;
    cf_idset pieces, recipes, packs;
    uint64_t bytes;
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
           (rc = cf_piece_find(cf_store_manifest(tally->store), id, &piece, err)) == 1) {
        tally->bytes += room_of(&piece);
        id = piece.base;
        if (cf_idset_add(&tally->packs, piece.bundle.file) < 0)
            return cf_check(err, -ENOMEM);
    }
    return rc;
}

int cf_tally_add(cf_tally *tally, uint64_t id, cf_error *err)
{
    cf_cached *held = NULL;

    if (!CF_CONTENT_IS_RECIPE(id))
        return add_chain(tally, CF_CONTENT_ROW(id), err);
    int rc = cf_check(err, cf_idset_add(&tally->recipes, CF_CONTENT_ROW(id)));
    if (rc == 1)
        rc = cf_recipe_load(tally->store, CF_CONTENT_ROW(id), &held, err);
    if (!held)
        return rc;
    const cf_recipe *recipe = cf_cached_object(held);
    for (size_t i = 0; rc == 0 && i < recipe->count; i++)
        rc = add_chain(tally, recipe->parts[i].piece, err);
    cf_cached_release(held);
    return rc;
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
    return cf_content_sweep(cf_store_manifest(tally->store), &tally->pieces, &tally->recipes, limit,
                            err);
}

static int add_if_uncounted(void *context, const cf_piece *piece, cf_error *err)
{
    rest *sum = context;

    (void)err;
    if (!cf_idset_has(&sum->tally->pieces, piece->id) &&
        (piece->bundle.id == 0 || cf_idset_has(&sum->tally->packs, piece->bundle.file)))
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
    cf_idset_free(&tally->pieces);
    cf_idset_free(&tally->recipes);
    cf_idset_free(&tally->packs);
    free(tally);
}
