/* Writes batches as a Parquet file for keeping: zstd, dictionaries where they pay, checksums and
 * statistics. Memory holds one row group, whose columns are encoded on the pool. */
#ifndef CF_PARQUET_WRITE_WRITER_H
#define CF_PARQUET_WRITE_WRITER_H
#include "src/base/batch.h"

typedef struct cf_parquet_writer cf_parquet_writer;
/* Takes the file's next bytes. */
typedef int (*cf_parquet_emit)(void *context, const cf_buf *bytes, cf_error *err);

/* The schema must outlive the writer. What Parquet cannot hold is -EINVAL, here or later. */
int cf_parquet_writer_open(const cf_schema *schema, cf_parquet_emit emit, void *context,
                           cf_parquet_writer **out, cf_error *err);
/* Swaps the batch, which has at most CF_PAGE_ROWS rows, for one that is no longer needed. */
int cf_parquet_writer_add(cf_parquet_writer *writer, cf_batch *batch, cf_error *err);
int cf_parquet_writer_finish(cf_parquet_writer *writer, cf_error *err);
void cf_parquet_writer_free(cf_parquet_writer *writer); /* Accepts NULL. */
#endif
