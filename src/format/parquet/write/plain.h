/* Values in Parquet's PLAIN encoding. */
#ifndef CF_PARQUET_WRITE_PLAIN_H
#define CF_PARQUET_WRITE_PLAIN_H
#include "src/base/error.h"
#include "src/format/parquet/tree.h"

/* What some values take, given their number and, for byte arrays, their bytes. */
uint64_t cf_parquet_plain_size(const cf_parquet_node *leaf, uint64_t values, uint64_t bytes);
/* Appends the values that are not null. A date or a time too far for Parquet's units is -EINVAL. */
int cf_parquet_plain_write(const cf_parquet_node *leaf, const cf_vector *values, cf_buf *out,
                           cf_error *err);
#endif
