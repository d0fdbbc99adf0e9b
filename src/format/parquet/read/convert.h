/* From Parquet's physical values to a leaf's type, exactly or not at all.
 *
 * Functions append to a vector without nulls. A value that the type cannot hold is -EINVAL, except
 * that an INT96 too far for nanoseconds is -ERANGE. */
#ifndef CF_PARQUET_READ_CONVERT_H
#define CF_PARQUET_READ_CONVERT_H
#include "src/base/error.h"
#include "src/format/parquet/tree.h"

/* From values of leaf->width bytes, at any alignment. */
int cf_parquet_convert(const cf_parquet_node *leaf, const uint8_t *values, size_t count,
                       cf_vector *out, cf_error *err);
/* From a big-endian decimal of any length. */
int cf_parquet_convert_decimal(const uint8_t *bytes, size_t len, cf_vector *out, cf_error *err);
/* Checks that the strings from a row on are UTF-8. */
int cf_parquet_check_strings(const cf_vector *strings, uint32_t first, cf_error *err);
#endif
