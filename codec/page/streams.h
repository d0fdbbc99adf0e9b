/* The streams of a page, by the kind of value. Counts are from 1 to CF_PAGE_ROWS, and every
 * array that is decoded into is followed by CF_SLACK usable bytes. */
#ifndef CF_PAGE_STREAMS_H
#define CF_PAGE_STREAMS_H
#include "codec/page/coder.h"

/* 64-bit integers. These use coder->nested, slots and plane, and nothing else of its memory. */
void cf_ints_encode(cf_page_coder *coder, const uint64_t *values, size_t count, cf_buf *out);
/* The same, for places in a dictionary, which skips the trials that cannot help them. */
void cf_codes_encode(cf_page_coder *coder, const uint64_t *codes, size_t count, cf_buf *out);
bool cf_ints_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint64_t *values);

/* Exceptions to `count` values: `patches` of them, from 0 up, as rising rows and their values.
 * Encoding overwrites `rows`; decoding overwrites the rows of `values` that it names. */
void cf_patches_encode(cf_page_coder *coder, uint64_t *rows, const uint64_t *values, size_t patches,
                       cf_buf *out);
bool cf_patches_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint64_t *values);

/* 128-bit integers. */
void cf_wide_encode(cf_page_coder *coder, const cf_u128 *values, size_t count, cf_buf *out);
bool cf_wide_decode(cf_page_coder *coder, cf_bytes *in, size_t count, cf_u128 *values);

/* The bits of floats of `size` bytes, one in each word. They may lie in coder->words[0]. */
void cf_floats_encode(cf_page_coder *coder, const uint64_t *bits, size_t count, size_t size,
                      cf_buf *out);
bool cf_floats_decode(cf_page_coder *coder, cf_bytes *in, size_t count, size_t size,
                      uint64_t *bits);

/* The one encoding that only float32 has, whose number has been read. */
bool cf_exponents_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint32_t *restrict bits);

/* Strings as a vector holds them, `len` bytes in all, followed by CF_SLACK usable bytes. */
typedef struct cf_strings {
    uint8_t *bytes;
    int32_t *offsets;
    size_t count, len;
} cf_strings;

void cf_strings_encode(cf_page_coder *coder, cf_strings strings, cf_buf *out);
bool cf_strings_decode(cf_page_coder *coder, cf_bytes *in, cf_strings strings);

/* Decodes a dictionary stream, whose number has been read, but does not look its strings up. The
 * entries lie in the coder, and the codes, which are unchecked, in coder->codes. */
bool cf_dictionary_decode(cf_page_coder *coder, cf_bytes *in, size_t count, cf_strings *entries);

static inline size_t cf_strings_length(cf_strings strings, size_t i)
{
    return (size_t)(strings.offsets[i + 1] - strings.offsets[i]);
}

/* Whether the stream that comes next has this encoding. If so, its number is consumed. */
static inline bool cf_stream_is(cf_bytes *in, cf_encoding encoding)
{
    return in->left > 0 && *in->at == encoding && cf_bytes_take(in, 1);
}
#endif
