/* A view written from start to end, which needs no sizes. */
#include <errno.h>
#include <string.h>

#include "src/base/io.h"
#include "src/format/arrow/ipc_write.h"
#include "src/render/pass.h"

/* Smaller portions are gathered into one write. */
#define WRITE_BYTES_MIN (16U << 10)

typedef struct stream {
    cf_pass pass;
    cf_form form;
    int fd;
    uint64_t rows_left, offset;
    cf_buf pending;
    cf_buf batches; /* of cf_arrow_block */
} stream;

static int write_out(const stream *out, const cf_buf *bytes, cf_error *err)
{
    int rc = bytes->len ? cf_io_write(out->fd, bytes->data, bytes->len) : 0;

    return rc < 0 ? cf_fail(err, rc, "cannot write the rows: %s", strerror(-rc)) : 0;
}

static int flush(stream *out, cf_error *err)
{
    int rc = write_out(out, &out->pending, err);

    cf_buf_clear(&out->pending);
    return rc;
}

static int emit(stream *out, const cf_buf *bytes, cf_error *err)
{
    int rc = out->pending.len + bytes->len >= WRITE_BYTES_MIN ? flush(out, err) : 0;

    out->offset += bytes->len;
    if (rc < 0)
        return rc;
    if (bytes->len >= WRITE_BYTES_MIN)
        return write_out(out, bytes, err);
    return cf_check(err, cf_buf_add(&out->pending, bytes->data, bytes->len));
}

static int emit_portion(stream *out, cf_passed *passed, cf_portion portion, cf_error *err)
{
    int rc = 0;

    if (!passed->written || portion.rows > out->rows_left) {
        portion.rows = (uint32_t)CF_MIN(portion.rows, out->rows_left);
        rc = cf_form_write(&out->form, &passed->slice, &portion, &passed->bytes, err);
    }
    out->rows_left -= portion.rows;
    if (rc == 0 && out->form.output == CF_SOURCE_ARROW) {
        cf_arrow_block batch = {out->offset, portion.size};
        rc = cf_check(err, cf_buf_add(&out->batches, &batch, sizeof batch));
    }
    return rc < 0 ? rc : emit(out, &passed->bytes, err);
}

static int emit_slice(cf_pass *pass, cf_passed *passed, cf_error *err)
{
    stream *out = (stream *)pass;
    const cf_portion *portions = (const cf_portion *)passed->portions.data;
    int rc = 0;

    for (size_t i = 0; rc == 0 && out->rows_left && i < passed->portions.len / sizeof *portions;
         i++)
        rc = emit_portion(out, passed, portions[i], err);
    return rc < 0 ? rc : out->rows_left == 0;
}

static int check_options(const cf_stream_options *options, cf_error *err)
{
    bool delimited = options->output == CF_SOURCE_CSV || options->output == CF_SOURCE_TSV;
    char usual = options->output == CF_SOURCE_CSV ? ',' : '\t';
    char reserved[] = {'"', '\n', '\r', options->delimiter ? options->delimiter : usual, 0};

    if (!delimited && (options->delimiter || options->null || options->no_header))
        return cf_fail(err, -EINVAL, "--delimiter, --null and --no-header are for CSV and TSV");
    if (options->delimiter & 0x80 || memchr(reserved, options->delimiter, 3))
        return cf_fail(err, -EINVAL,
                       "the delimiter must be an ASCII character, and not a quote or a line end");
    if (options->null && strpbrk(options->null, reserved))
        return cf_fail(err, -EINVAL, "--null cannot hold the delimiter, a quote or a line end");
    if (options->blobs && !cf_format_of(options->output)->typed)
        return cf_fail(err, -EINVAL, "--blobs is for Arrow and Parquet");
    return 0;
}

int cf_render_stream(cf_view *view, const cf_stream_options *options, int fd, cf_error *err)
{
    stream out = {.pass = {true, emit_slice}, .fd = fd, .rows_left = options->limit};

    int rc = check_options(options, err);
    if (rc == 0)
        rc = cf_form_open(&out.form, view, NULL, options, err);
    if (rc == 0)
        rc = emit(&out, &out.form.head, err);
    if (rc == 0 && out.rows_left > 0)
        rc = cf_pass_run(&out.pass, &out.form, err);
    if (rc == 0 && options->output == CF_SOURCE_ARROW)
        rc = cf_check(
            err, cf_arrow_write_footer(out.form.schema, (cf_arrow_block *)out.batches.data,
                                       out.batches.len / sizeof(cf_arrow_block), &out.pending));
    if (rc == 0)
        rc = flush(&out, err);
    cf_buf_free(&out.pending);
    cf_buf_free(&out.batches);
    cf_form_close(&out.form);
    return rc;
}
