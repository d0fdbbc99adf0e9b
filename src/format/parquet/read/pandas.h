/* What pandas keeps in a file's metadata and nowhere else: an index that is a range. */
#ifndef CF_PARQUET_READ_PANDAS_H
#define CF_PARQUET_READ_PANDAS_H
#ifdef __cplusplus
extern "C" {
#endif
#include "codec/core/buf.h"

typedef struct cf_pandas_range {
    int64_t start, step;
} cf_pandas_range;

/* Looks in the value of the key "pandas" for a range that has a name and `rows` values. Returns 1,
 * having appended that name, and to `rest` the same JSON without that index; else 0, or -ENOMEM. */
int cf_pandas_find_range(cf_bytes json, uint64_t rows, cf_pandas_range *out, cf_buf *name,
                         cf_buf *rest);
#ifdef __cplusplus
}
#endif
#endif
