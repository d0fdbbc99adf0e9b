/* Bitmaps in a page, and moving values to and from the rows that a validity bitmap marks. */
#ifndef CF_PAGE_BITMAP_H
#define CF_PAGE_BITMAP_H
#include "codec/page/streams.h"

/* A bitmap is stored as an integer stream of its bytes, with the spare bits clear. Decoding
 * returns how many bits are set, or -1. */
void cf_bitmap_encode(cf_page_coder *coder, const uint8_t *bits, size_t count, cf_buf *out);
int cf_bitmap_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint8_t *bits);

/* Streams of bools, a byte each. */
void cf_bools_encode(cf_page_coder *coder, const uint8_t *values, size_t count, cf_buf *out);
bool cf_bools_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint8_t *values);

/* Copies the values of the rows that have one, or for strings their offsets. `present` has room
 * for one more than the vector holds. */
void cf_nulls_remove(const cf_vector *vector, void *present);
/* The reverse, in place: the vector's values come first, and its validity says where they go. */
void cf_nulls_restore(cf_vector *vector);
#endif
