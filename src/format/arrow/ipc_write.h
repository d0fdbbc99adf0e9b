/* The pieces of an Arrow IPC file: a head, any number of record batches, and a footer.
 *
 * Invariants: every function is pure; a piece's size is known without its values, so a file can be
 * sized and read at any offset; every size is a multiple of 16, but the footer's. Functions append
 * to `out` and return 0, -ENOMEM or -E2BIG. Blob columns are written as large_binary. */
#ifndef CF_ARROW_IPC_WRITE_H
#define CF_ARROW_IPC_WRITE_H
#include "codec/text/text.h"
#include "src/base/batch.h"

/* Where one record batch lies in the file. */
typedef struct cf_arrow_block {
    uint64_t offset, size;
} cf_arrow_block;

int cf_arrow_write_head(const cf_schema *schema, cf_buf *out);
int cf_arrow_write_batch(const cf_schema *schema, const cf_batch *batch, cf_buf *out);
int cf_arrow_write_footer(const cf_schema *schema, const cf_arrow_block *blocks, size_t count,
                          cf_buf *out);

/* A record batch takes cf_arrow_batch_overhead, plus cf_arrow_column_size for each column. Only
 * `values` and `bytes` of the size are read. */
uint64_t cf_arrow_batch_overhead(const cf_schema *schema);
uint64_t cf_arrow_column_size(cf_type type, uint64_t rows, const cf_text_size *size);
/* A footer takes what one without blocks does, plus this for each block. */
#define CF_ARROW_BLOCK_BYTES 24
#endif
