/* The values of one page, in any encoding, a few at a time. Bad content is -EINVAL. */
#ifndef CF_PARQUET_READ_VALUES_H
#define CF_PARQUET_READ_VALUES_H
#include "src/base/error.h"
#include "src/format/parquet/read/integers.h"
#include "src/format/parquet/tree.h"

/* Zero it and set `leaf`. */
typedef struct cf_parquet_values {
    const cf_parquet_node *leaf;
    size_t weight; /* the bytes to expect for each value, so that a step can be kept small */

    int encoding;
    cf_bytes in;
    size_t done; /* values of the page so far */
    cf_parquet_runs runs;
    cf_parquet_deltas deltas, prefixes;
    cf_buf previous, fixed;
    cf_vector arrays; /* byte arrays that have yet to be converted */
    cf_vector dictionary;
    size_t longest; /* in the dictionary */
} cf_parquet_values;

/* In both, the page is followed by CF_SLACK readable bytes. */

/* Replaces the dictionary. */
int cf_parquet_values_define(cf_parquet_values *values, cf_bytes page, size_t count, cf_error *err);
/* Starts on a page of at most `count` values, which must stay until they have been read. */
int cf_parquet_values_begin(cf_parquet_values *values, int encoding, cf_bytes page, size_t count,
                            cf_error *err);
/* Appends at most CF_PARQUET_STEP to a vector without nulls, as convert.h says. */
int cf_parquet_values_read(cf_parquet_values *values, size_t count, cf_vector *out, cf_error *err);
void cf_parquet_values_free(cf_parquet_values *values);
#endif
