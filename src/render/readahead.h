/* The written portions of one open file: those being read, those written ahead on the pool for a
 * reader that goes in order, and a few recent ones.
 *
 * Invariants: any thread may call; a pinned part's bytes stay; a failure is not remembered, so it
 * reaches only readers of that portion, and each of them tries anew. */
#ifndef CF_RENDER_READAHEAD_H
#define CF_RENDER_READAHEAD_H
#include "src/render/map.h"

typedef struct cf_readahead cf_readahead;
typedef struct cf_part cf_part;

/* The map must outlive the readahead, which does all its seeking. NULL without memory. */
cf_readahead *cf_readahead_new(cf_map *map);
void cf_readahead_free(cf_readahead *readahead); /* Accepts NULL. No part may still be pinned. */

/* Pins the part that holds an offset below the map's size, and gives its bytes from there, at most
 * `len` of them. */
int cf_readahead_pin(cf_readahead *readahead, uint64_t offset, size_t len, cf_part **out,
                     struct iovec *bytes, cf_error *err);
void cf_readahead_unpin(cf_readahead *readahead, cf_part *part); /* Accepts a NULL part. */
#endif
