/* The descriptor that a stream goes to. Small pieces are gathered into one write. */
#ifndef CF_RENDER_SINK_H
#define CF_RENDER_SINK_H
#include "src/base/batch.h"

/* Zero it and set `fd`. */
typedef struct cf_sink {
    int fd;
    uint64_t offset;
    cf_buf pending;
    cf_buf batches; /* of cf_arrow_block */
} cf_sink;

int cf_sink_add(cf_sink *sink, const cf_buf *bytes, cf_error *err);
/* The same for an Arrow record batch, which the footer must list. */
int cf_sink_add_batch(cf_sink *sink, const cf_buf *bytes, cf_error *err);
/* Writes what is pending, and then an Arrow footer if given its schema. */
int cf_sink_finish(cf_sink *sink, const cf_schema *arrow, cf_error *err);
void cf_sink_free(cf_sink *sink);
#endif
