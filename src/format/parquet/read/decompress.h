/* The codecs of Parquet's pages. */
#ifndef CF_PARQUET_READ_DECOMPRESS_H
#define CF_PARQUET_READ_DECOMPRESS_H
#include "src/base/error.h"

/* Working memory. Zeroed, it is empty. */
typedef struct cf_parquet_codecs {
    struct ZSTD_DCtx_s *zstd;
} cf_parquet_codecs;

/* Replaces `out` with what must be exactly `size` bytes, or fails with -EINVAL. Memory follows what
 * the input can really give, whatever `size` claims. */
int cf_parquet_decompress(cf_parquet_codecs *codecs, int codec, cf_bytes in, size_t size,
                          cf_buf *out, cf_error *err);
void cf_parquet_codecs_free(cf_parquet_codecs *codecs);
#endif
