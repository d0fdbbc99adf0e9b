/* Integers as an entropy-coded bin and some plain bits. Bins are single values near a centre, and
 * double in size as they leave it, the way floats do. So at most 256 follow a skewed spread
 * closely. */
#ifndef CF_PAGE_BINS_H
#define CF_PAGE_BINS_H
#include "codec/page/coder.h"

/* Appends the stream and returns true, unless it promises to take `to_beat` bytes or more. `plain`
 * is room for a word a value. */
bool cf_bins_encode(cf_page_coder *coder, const uint64_t *values, size_t count, cf_min_max span,
                    uint64_t centre, size_t to_beat, uint64_t *plain, cf_buf *out);
/* The encoding's number has been read. */
bool cf_bins_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint64_t *values);
#endif
