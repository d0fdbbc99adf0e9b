#include "src/render/sink.h"

#include <string.h>

#include "src/base/io.h"
#include "src/format/arrow/ipc_write.h"

#define WRITE_BYTES_MIN (16U << 10)

static int write_out(const cf_sink *sink, const cf_buf *bytes, cf_error *err)
{
    int rc = bytes->len ? cf_io_write(sink->fd, bytes->data, bytes->len) : 0;

    return rc < 0 ? cf_fail(err, rc, "cannot write the rows: %s", strerror(-rc)) : 0;
}

static int flush(cf_sink *sink, cf_error *err)
{
    int rc = write_out(sink, &sink->pending, err);

    cf_buf_clear(&sink->pending);
    return rc;
}

int cf_sink_add(cf_sink *sink, const cf_buf *bytes, cf_error *err)
{
    int rc = sink->pending.len + bytes->len >= WRITE_BYTES_MIN ? flush(sink, err) : 0;

    sink->offset += bytes->len;
    if (rc < 0)
        return rc;
    if (bytes->len >= WRITE_BYTES_MIN)
        return write_out(sink, bytes, err);
    return cf_check(err, cf_buf_add(&sink->pending, bytes->data, bytes->len));
}

int cf_sink_add_batch(cf_sink *sink, const cf_buf *bytes, cf_error *err)
{
    cf_arrow_block batch = {sink->offset, bytes->len};
    int rc = cf_check(err, cf_buf_add(&sink->batches, &batch, sizeof batch));

    return rc < 0 ? rc : cf_sink_add(sink, bytes, err);
}

int cf_sink_finish(cf_sink *sink, const cf_schema *arrow, cf_error *err)
{
    const cf_arrow_block *batches = (const cf_arrow_block *)sink->batches.data;
    size_t count = sink->batches.len / sizeof *batches;
    int rc =
        arrow ? cf_check(err, cf_arrow_write_footer(arrow, batches, count, &sink->pending)) : 0;

    return rc < 0 ? rc : flush(sink, err);
}

void cf_sink_free(cf_sink *sink)
{
    cf_buf_free(&sink->pending);
    cf_buf_free(&sink->batches);
}
