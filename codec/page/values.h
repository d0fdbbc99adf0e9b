/* A run of 1 to CF_PAGE_ROWS values that are not nested, as a page or a strip holds it: the count
 * of nulls, the bytes of any strings, a stream of the values, and a bitmap of the rows that have
 * one. */
#ifndef CF_PAGE_VALUES_H
#define CF_PAGE_VALUES_H
#include "codec/page/coder.h"

typedef struct cf_values_head {
    uint32_t rows, nulls;
    size_t bytes;
} cf_values_head;

/* Returns the encoding of the stream. */
uint8_t cf_values_encode(cf_page_coder *coder, const cf_vector *values, cf_buf *out);
/* Leaves `in` at the stream. */
bool cf_values_read_head(cf_bytes *in, cf_type type, uint32_t rows, cf_values_head *out);
/* `out` has the type, and room as the head says. */
bool cf_values_decode(cf_page_coder *coder, cf_bytes *in, const cf_values_head *head,
                      cf_vector *out);
#endif
