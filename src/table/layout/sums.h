/* Totals and prefix sums over fragments, at a cost that grows with their logarithm. */
#ifndef CF_TABLE_SUMS_H
#define CF_TABLE_SUMS_H
#include "src/table/layout/layout.h"

typedef struct cf_sum {
    cf_text_size text;
    uint64_t stored;    /* bytes of pages */
    uint32_t encodings; /* bit n is set if a page has encoding n */
} cf_sum;

/* A column's total, the tail included. */
int cf_sums_total(cf_snapshot *snapshot, uint32_t column, cf_sum *out, cf_error *err);

/* How rows count toward an offset: `per_row` each, and for each listed column its text in
 * `dialect`, or `per_null`. With no columns and per_row 1, offsets are row numbers. */
typedef struct cf_ruler {
    const uint32_t *columns;
    size_t count;
    cf_dialect dialect;
    uint64_t per_row, per_null;
} cf_ruler;

/* Finds the fragment that holds `offset`, and the offset at which it starts. Past the end, gives
 * cf_fragment_count and the whole length. */
int cf_sums_seek(cf_snapshot *snapshot, const cf_ruler *ruler, uint64_t offset, uint64_t *fragment,
                 uint64_t *start, cf_error *err);
#endif
