/* A run of values of one type, laid out as Arrow lays it out (but a byte for each bool).
 *
 * Invariants: a zeroed vector is empty and owns nothing; a null's value is zero, or empty;
 * `validity` means something only while nulls > 0; offsets[0] is 0; every buffer is 16-byte
 * aligned and followed by CF_SLACK usable bytes. Functions return 0 or -ENOMEM, and -E2BIG
 * once the bytes of a vector would pass what 32-bit offsets hold. */
#ifndef CF_VECTOR_H
#define CF_VECTOR_H
#include "codec/core/buf.h"
#include "codec/core/type.h"

#define CF_PAGE_ROWS 8192

typedef struct cf_vector {
    cf_type type;
    uint32_t count, nulls;
    uint8_t *validity; /* bit i is set when row i has a value */
    void *values;      /* fixed-width values, or the bytes of all strings */
    int32_t *offsets;  /* count + 1 of them, where the type's width is 0 */
    size_t validity_cap, values_cap, offsets_cap; /* in bytes */
} cf_vector;

static inline bool cf_bit_get(const uint8_t *bits, size_t i)
{
    return bits[i >> 3] >> (i & 7) & 1;
}

static inline void cf_bit_set(uint8_t *bits, size_t i)
{
    bits[i >> 3] |= (uint8_t)(1U << (i & 7));
}

static inline void cf_bit_clear(uint8_t *bits, size_t i)
{
    bits[i >> 3] &= (uint8_t) ~(1U << (i & 7));
}

static inline bool cf_vector_is_null(const cf_vector *vector, uint32_t row)
{
    return vector->nulls && !cf_bit_get(vector->validity, row);
}

/* The bytes of one value, of any type. */
static inline const uint8_t *cf_vector_at(const cf_vector *vector, uint32_t row, size_t *len)
{
    const uint8_t *values = (const uint8_t *)vector->values;
    size_t width = cf_type_width(vector->type);

    *len = width ? width : (size_t)(vector->offsets[row + 1] - vector->offsets[row]);
    return values + (width ? row * width : (size_t)vector->offsets[row]);
}

/* Empties the vector and gives it a type. Keeps the memory. */
void cf_vector_reset(cf_vector *vector, cf_type type);
/* Makes room for `rows` rows in all, validity included, and `bytes` string bytes in all. */
int cf_vector_reserve(cf_vector *vector, size_t rows, size_t bytes);
/* The length of `values` in use. */
size_t cf_vector_bytes(const cf_vector *vector);
/* Adds one value, as cf_vector_at gives it. */
int cf_vector_push(cf_vector *vector, const void *value, size_t len);
int cf_vector_push_nulls(cf_vector *vector, uint32_t count);
/* Counts one more row, whose value or offset the caller has written into reserved room. */
void cf_vector_count_row(cf_vector *vector, bool null);
/* Add rows of `from`, which has the same layout: a range, or those listed. */
int cf_vector_append(cf_vector *vector, const cf_vector *from, uint32_t first, uint32_t count);
int cf_vector_gather(cf_vector *vector, const cf_vector *from, const uint32_t *rows,
                     uint32_t count);
/* Whether rows of two vectors of one layout are both null, or have the same bytes. */
bool cf_vector_same_value(const cf_vector *a, uint32_t a_row, const cf_vector *b, uint32_t b_row);
void cf_vector_swap(cf_vector *a, cf_vector *b);
void cf_vector_free(cf_vector *vector);
#endif
