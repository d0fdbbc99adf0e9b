/* Pieces and recipes as readers see them: decoded, checked against their hash, and cached.
 *
 * Cache keys hold the hash beside the id, since a transaction that rolls back gives its ids to the
 * next one. Anything missing or damaged is -EIO. */
#ifndef CF_PIECE_H
#define CF_PIECE_H
#include "codec/delta/cdc.h"
#include "src/blob/content.h"
#include "src/blob/pack.h"

#define CF_DEPTH_MAX 255

/* A content id is twice a piece's id, or twice a recipe's plus one. */
#define CF_CONTENT_OF_PIECE(id) ((id) << 1)
#define CF_CONTENT_OF_RECIPE(id) ((id) << 1 | 1)
#define CF_CONTENT_IS_RECIPE(content) (((content)&1) != 0)
#define CF_CONTENT_ROW(content) ((content) >> 1)

int cf_piece_get(cf_store *store, uint64_t id, cf_piece *out, cf_error *err);
/* Gets a delta's base, which is older and one less deep, so that a chain always ends. */
int cf_piece_get_base(cf_store *store, const cf_piece *piece, cf_piece *out, cf_error *err);
/* Turns the piece's payload, in `bytes`, into its bytes. */
int cf_piece_decode(cf_store *store, const cf_piece *piece, uint64_t epoch, cf_buf *bytes,
                    cf_error *err);
/* Gives a held cache entry whose object is the piece's bytes. */
int cf_piece_load(cf_store *store, const cf_piece *piece, uint64_t epoch, cf_cached **out,
                  cf_error *err);

typedef struct cf_recipe {
    size_t count;
    struct {
        uint64_t piece, end; /* the offset in the file at which it ends */
    } parts[];
} cf_recipe;

/* Adds a part to a stored recipe. `before` is the previous part's piece, or 0. */
int cf_recipe_append(cf_buf *stored, uint64_t before, uint64_t piece, uint64_t size);
/* Returns 0, -EBADMSG or -ENOMEM. The caller frees the result. */
int cf_recipe_parse(cf_bytes stored, cf_recipe **out);
/* Gives a held cache entry whose object is a cf_recipe. */
int cf_recipe_load(cf_store *store, uint64_t id, cf_cached **out, cf_error *err);
/* The part that holds an offset, or `count` past the end. */
size_t cf_recipe_seek(const cf_recipe *recipe, uint64_t offset);

/* Finds a stored piece with these very bytes, given piece->hash. Sets piece->id, or leaves it. */
int cf_piece_match(cf_store *store, cf_bytes bytes, cf_piece *piece, cf_error *err);

/* What a new piece may resemble. Ids are of pieces, and may be 0. */
typedef struct cf_kin {
    uint64_t previous, neighbour;
    cf_sketch sketch;
    unsigned depth;
} cf_kin;

/* Looks for a delta that is worth keeping. If there is one, puts it in `delta` and sets the piece's
 * base and depth. */
int cf_piece_relate(cf_store *store, cf_bytes bytes, const cf_kin *kin, cf_piece *piece,
                    cf_buf *delta, cf_error *err);

/* Decodes every piece of some content but those in `sound`, to which it adds, and gives its size.
 */
int cf_content_check(cf_store *store, uint64_t id, cf_idset *sound, uint64_t *size, cf_error *err);

/* The pack files that counted content lies in. */
const cf_idset *cf_tally_packs(const cf_tally *tally);
/* One step of cf_content_sweep, over all content that the tally has not counted. */
int cf_tally_sweep(const cf_tally *tally, int64_t limit, cf_error *err);
/* The room that such content takes in the manifest, and in packs beside counted content. */
int cf_tally_rest(const cf_tally *tally, uint64_t *bytes, cf_error *err);
#endif
