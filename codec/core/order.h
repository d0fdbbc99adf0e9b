/* The one order of values, which zones and predicates share.
 *
 * A value of fixed width has an integer key, and keys sort as the values do. An integer, decimal,
 * date or time is its own key. A float's is its magnitude's bits with its sign, so -0 equals 0;
 * every NaN has the one key above infinity's. Strings and binaries sort by their bytes. */
#ifndef CF_ORDER_H
#define CF_ORDER_H
#include "codec/core/vector.h"

/* The keys from low to high, both included. Empty if low > high. */
typedef struct cf_key_span {
    cf_i128 low, high;
} cf_key_span;

/* The keys that the type's width can hold. For a float, `high` is NaN's. */
cf_key_span cf_order_limits(cf_type type);
/* `value` need not be aligned. */
cf_i128 cf_order_key(cf_type type, const void *value);
void cf_order_value(cf_type type, cf_i128 key, void *value);
/* Negative, zero or positive, as memcmp. */
int cf_order_bytes(const void *a, size_t a_len, const void *b, size_t b_len);
/* The same for rows of two vectors of one type. Neither is null. */
int cf_order_rows(const cf_vector *a, uint32_t a_row, const cf_vector *b, uint32_t b_row);

/* The span of the values in a range of rows that are neither null nor NaN. Counts the NaNs. */
cf_key_span cf_order_extremes(const cf_vector *values, uint32_t first, uint32_t count,
                              uint32_t *nans);
/* The rows of the least and greatest strings in a range. Returns false if all are null. */
bool cf_order_extreme_rows(const cf_vector *values, uint32_t first, uint32_t count, uint32_t *least,
                           uint32_t *greatest);
/* Writes a bit for each of at most CF_PAGE_ROWS rows, in whole words: whether its key lies in the
 * span. A null counts as zero. */
void cf_order_select(const cf_vector *values, cf_key_span span, uint64_t *bits);
/* The same for strings: whether each is at or above one row of `limits`. */
void cf_order_select_from(const cf_vector *values, const cf_vector *limits, uint32_t limit,
                          uint64_t *bits);
#endif
