/* Rows as bytes, for temporary files. Equal rows of the same types have equal bytes and hashes. */
#ifndef CF_KEYED_ROW_H
#define CF_KEYED_ROW_H
#include "src/base/batch.h"

/* Some of a batch's columns, by position. With `at` NULL, they are the first `count`. */
typedef struct cf_row_columns {
    const size_t *at;
    size_t count;
} cf_row_columns;

/* Appends the cells. A failure shows in `out`. */
void cf_row_encode(const cf_batch *batch, cf_row_columns columns, uint32_t row, cf_buf *out);
/* Adds a row to the batch's columns from `first` on. Returns 0, -ENOMEM, -E2BIG or -EIO. */
int cf_row_decode(cf_bytes cells, cf_batch *batch, size_t first);
/* Fills a hash for each row of the batch. */
void cf_row_hash(const cf_batch *batch, cf_row_columns columns, uint64_t *hashes);
/* Gives every NaN the same bytes, and with `zeros` also -0 those of 0. */
void cf_floats_unify(cf_vector *values, bool zeros);
bool cf_row_has_null(cf_bytes cells);
/* Appends encoded cells as text for a message, such as `7` or `(7, Oslo)`. */
int cf_row_describe(cf_bytes cells, const cf_schema *schema, cf_row_columns columns, cf_buf *out);
#endif
