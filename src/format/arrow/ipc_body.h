/* The buffers of one IPC message. A small body is held in memory; a large one stays in the input,
 * or, if it is compressed, is unpacked into a spool. */
#ifndef CF_ARROW_IPC_BODY_H
#define CF_ARROW_IPC_BODY_H
#include <lz4frame.h>
#include <zstd.h>

#include "src/format/arrow/buffer.h"
#include "src/format/arrow/flatbuf.h"

/* Zero it and set `directory`. */
typedef struct cf_arrow_body {
    int directory;
    cf_arrow_buffer *buffers; /* valid until the next load */
    size_t count;

    cf_buf list, stored, unpacked, piece;
    cf_arrow_window window;
    cf_spool *spill;
    ZSTD_DCtx *zstd;
    LZ4F_dctx *lz4;
} cf_arrow_body;

/* `batch` is a RecordBatch table, and `whole` the body's place in the input. */
int cf_arrow_body_load(cf_arrow_body *body, cf_flat *flat, size_t batch, cf_arrow_buffer whole,
                       cf_error *err);
void cf_arrow_body_free(cf_arrow_body *body);
#endif
