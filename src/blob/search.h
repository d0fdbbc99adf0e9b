/* Finds stored pieces that a new one equals or resembles, and so its shortest payload. A candidate
 * that is damaged, or that vacuum has just taken, is passed over, so writing a hurt file again
 * heals it. */
#ifndef CF_BLOB_SEARCH_H
#define CF_BLOB_SEARCH_H
#include "src/blob/piece.h"

/* What one writer can find: the store's pieces and hints, and its own that are not entered yet. */
typedef struct cf_search {
    cf_pieces pieces;
    cf_packed_reader hints;
    cf_buf own; /* a hash table of hints */
    size_t own_count;
    cf_buf delta, trial;
} cf_search;

/* What a new piece may resemble. Ids are of pieces, and may be 0. */
typedef struct cf_kin {
    uint64_t previous, neighbour;
    uint64_t place; /* of the piece in its file's array, if that is what it holds */
    unsigned depth;
    uint64_t name; /* its file's cf_name_hint, or 0 */
} cf_kin;

cf_search cf_search_of(cf_packer *packer);
/* Leaves the search fit for use. */
void cf_search_free(cf_search *search);

/* Finds a piece with these very bytes, given piece->hash. Sets piece->id, or leaves it 0. */
int cf_search_equal(cf_search *search, cf_bytes bytes, const cf_kin *kin, cf_piece *piece,
                    cf_error *err);
/* For a new piece that has its id: sets its base, depth and planes, gives a payload that is valid
 * until the next call, and notes the hints that will find the piece. */
int cf_search_encode(cf_search *search, cf_bytes bytes, const cf_kin *kin, cf_piece *piece,
                     cf_bytes *payload, cf_error *err);
/* Enters the noted hints, in a transaction of the manifest. */
int cf_search_record(cf_search *search, cf_error *err);
#endif
