/* Pieces as readers see them: decoded, checked against their hash, and cached. Anything missing or
 * damaged is -EIO. */
#ifndef CF_PIECE_H
#define CF_PIECE_H
#include "codec/delta/cdc.h"
#include "src/blob/content.h"
#include "src/blob/pack.h"

#define CF_DEPTH_MAX 255
/* No dataset has this id. A long write pins its version 0 to keep vacuum from all content. */
#define CF_CONTENT_GUARD 0

/* Whether a record can be a piece's, wherever its payload lies. */
bool cf_piece_is_sound(const cf_piece *piece);
/* `size` is what a recipe or an entry says that the piece holds, or 0. */
int cf_piece_get(cf_pieces *pieces, uint64_t id, uint64_t size, cf_piece *out, cf_error *err);
/* Gets a delta's base, which is one less deep, so that a chain always ends. */
int cf_piece_get_base(cf_pieces *pieces, const cf_piece *piece, cf_piece *out, cf_error *err);
/* Fills `out` with the piece's bytes, given its payload and its base's bytes. */
int cf_piece_decode(const cf_piece *piece, cf_bytes base, cf_bytes payload, uint8_t *out,
                    cf_error *err);
/* Fills `out` with the piece's bytes, and caches only what they are made from. */
int cf_piece_read(cf_pieces *pieces, const cf_piece *piece, uint8_t *out, cf_error *err);
/* Gives a held cache entry whose object is the piece's bytes. */
int cf_piece_load(cf_pieces *pieces, const cf_piece *piece, cf_cached **out, cf_error *err);

/* Decodes every piece of some content but those in `sound`, to which it adds, and gives its size.
 */
int cf_content_check(cf_pieces *pieces, uint64_t id, cf_idset *sound, uint64_t *size,
                     cf_error *err);

/* The pack files that counted content lies in. */
const cf_idset *cf_tally_packs(const cf_tally *tally);
/* For vacuum, which holds the write lock: counts all content if a long write is under way, since
 * no version names yet what that has stored or leans on. */
int cf_tally_add_unfinished(cf_tally *tally, cf_error *err);
/* One step of cf_content_sweep, over all content that the tally has not counted. */
int cf_tally_sweep(const cf_tally *tally, int64_t limit, cf_error *err);
/* The room that such content takes in the manifest, and in packs beside counted content. */
int cf_tally_rest(const cf_tally *tally, uint64_t *bytes, cf_error *err);
#endif
