/* Encodes one leaf's pages of a row group, with a dictionary for as long as that pays. */
#ifndef CF_PARQUET_WRITE_CHUNK_H
#define CF_PARQUET_WRITE_CHUNK_H
#include "src/format/parquet/write/dictionary.h"
#include "src/format/parquet/write/file_footer.h"

/* Zeroed, it is empty. Beginning again reuses its memory. */
typedef struct cf_parquet_encoder {
    cf_parquet_chunk chunk;
    bool compress;
    const cf_parquet_node *leaf;
    cf_parquet_dictionary dictionary;
    cf_buf indices, body, packed, pages;
    struct ZSTD_CCtx_s *zstd;
} cf_parquet_encoder;

/* With `compress`, pages get zstd and checksums, and the chunk gets bounds. With neither that nor
 * `dictionary`, they are those of cf_parquet_page_write. */
void cf_parquet_encoder_begin(cf_parquet_encoder *encoder, bool compress, bool dictionary);
/* Adds a page, for one leaf of loaded rows. */
int cf_parquet_encoder_add(cf_parquet_encoder *encoder, cf_parquet_rows *rows, size_t leaf,
                           cf_error *err);
/* Appends the pages, and completes `chunk`. */
int cf_parquet_encoder_finish(cf_parquet_encoder *encoder, cf_buf *out, cf_error *err);
void cf_parquet_encoder_free(cf_parquet_encoder *encoder);

/* Appends the header of a page that readers pass over, such that `out` would have `size` bytes with
 * that page's zeros. Returns 1; 0 if no such page fits; or -ENOMEM. */
int cf_parquet_pad(cf_buf *out, uint64_t size);
#endif
