/* Rows written from start to end, which needs no sizes. */
#include <errno.h>
#include <string.h>

#include "src/base/cancel.h"
#include "src/format/arrow/ipc_write.h"
#include "src/format/parquet/write/writer.h"
#include "src/query/scan.h"
#include "src/render/pass.h"
#include "src/render/sink.h"
#include "src/render/with_paths.h"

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
    if (options->blobs && options->output != CF_SOURCE_ARROW &&
        options->output != CF_SOURCE_PARQUET)
        return cf_fail(err, -EINVAL, "--blobs is for Arrow and Parquet");
    return 0;
}

/* ---- From a reader ---- */

typedef struct batch_stream {
    cf_sink sink;
    const cf_schema *arrow; /* if that is the output */
    cf_parquet_writer *parquet;
    cf_lines lines;
    cf_lines_scratch scratch;
    cf_buf bytes;
} batch_stream;

static int emit_parquet(void *sink, const cf_buf *bytes, cf_error *err)
{
    return cf_sink_add(sink, bytes, err);
}

static int write_head(batch_stream *out, const cf_schema *schema, const cf_stream_options *options,
                      cf_error *err)
{
    if (options->output == CF_SOURCE_PARQUET)
        return cf_parquet_writer_open(schema, emit_parquet, &out->sink, &out->parquet, err);
    out->arrow = options->output == CF_SOURCE_ARROW ? schema : NULL;
    int rc = out->arrow ? cf_arrow_write_head(schema, &out->bytes)
                        : cf_lines_open(&out->lines, schema, options, &out->bytes);
    return rc < 0 ? cf_check(err, rc) : cf_sink_add(&out->sink, &out->bytes, err);
}

static int write_batch(batch_stream *out, cf_batch *batch, cf_error *err)
{
    if (out->parquet)
        return cf_parquet_writer_add(out->parquet, batch, err);
    cf_buf_clear(&out->bytes);
    int rc = out->arrow
                 ? cf_arrow_write_batch(out->arrow, batch, &out->bytes)
                 : cf_lines_write(&out->lines, batch, batch->rows, &out->scratch, &out->bytes);
    if (rc < 0)
        return cf_check(err, rc);
    return (out->arrow ? cf_sink_add_batch : cf_sink_add)(&out->sink, &out->bytes, err);
}

/* Writes the batch's first rows, in pieces that a page can hold. */
static int write_pieces(batch_stream *out, const cf_schema *schema, cf_batch *batch, uint32_t rows,
                        cf_error *err)
{
    cf_batch piece = {0};
    int rc = 0;

    if (rows == batch->rows && rows <= CF_PAGE_ROWS)
        return write_batch(out, batch, err);
    for (uint32_t first = 0; rc == 0 && first < rows; first += CF_PAGE_ROWS) {
        if ((rc = cf_batch_reset(&piece, schema)) == 0)
            rc = cf_batch_append(&piece, batch, first, CF_MIN(rows - first, CF_PAGE_ROWS));
        rc = rc < 0 ? cf_check(err, rc) : write_batch(out, &piece, err);
    }
    cf_batch_free(&piece);
    return rc;
}

int cf_render_batches(cf_reader *rows, const cf_stream_options *options, int fd, cf_error *err)
{
    batch_stream out = {.sink.fd = fd};
    cf_batch batch = {0};

    int rc = check_options(options, err);
    if (rc == 0)
        rc = write_head(&out, rows->schema, options, err);
    for (uint64_t left = options->limit; rc == 0 && left > 0;) {
        if ((rc = cf_cancel_check(err)) < 0 || (rc = rows->next(rows, &batch, err)) <= 0)
            break;
        uint32_t count = (uint32_t)CF_MIN(batch.rows, left);
        left -= count;
        rc = write_pieces(&out, rows->schema, &batch, count, err);
    }
    if (rc == 0 && out.parquet)
        rc = cf_parquet_writer_finish(out.parquet, err);
    if (rc == 0)
        rc = cf_sink_finish(&out.sink, out.arrow, err);
    cf_batch_free(&batch);
    cf_parquet_writer_free(out.parquet);
    cf_lines_close(&out.lines);
    cf_lines_scratch_free(&out.scratch);
    cf_buf_free(&out.bytes);
    cf_sink_free(&out.sink);
    return rc;
}

/* ---- From a view, whose portions the pool writes ---- */

typedef struct view_stream {
    cf_pass pass;
    cf_form form;
    cf_sink sink;
    uint64_t rows_left;
} view_stream;

static int emit_portion(view_stream *out, cf_passed *passed, cf_portion portion, cf_error *err)
{
    bool arrow = out->form.output == CF_SOURCE_ARROW;
    int rc = 0;

    if (!passed->written || portion.rows > out->rows_left) {
        portion.rows = (uint32_t)CF_MIN(portion.rows, out->rows_left);
        rc = cf_form_write(&out->form, &passed->slice, &portion, &passed->bytes, err);
    }
    out->rows_left -= portion.rows;
    return rc < 0 ? rc : (arrow ? cf_sink_add_batch : cf_sink_add)(&out->sink, &passed->bytes, err);
}

static int emit_slice(cf_pass *pass, cf_passed *passed, cf_error *err)
{
    view_stream *out = (view_stream *)pass;
    const cf_portion *portions = (const cf_portion *)passed->portions.data;
    int rc = 0;

    for (size_t i = 0; rc == 0 && out->rows_left && i < passed->portions.len / sizeof *portions;
         i++)
        rc = emit_portion(out, passed, portions[i], err);
    return rc < 0 ? rc : out->rows_left == 0;
}

static int stream_portions(cf_view *view, const cf_stream_options *options, int fd, cf_error *err)
{
    view_stream out = {
        .pass = {.write = true, .visit = emit_slice}, .sink.fd = fd, .rows_left = options->limit};

    int rc = cf_form_open(&out.form, view, NULL, options, err);
    if (rc == 0)
        rc = cf_sink_add(&out.sink, &out.form.head, err);
    if (rc == 0 && out.rows_left > 0)
        rc = cf_pass_run(&out.pass, &out.form, err);
    if (rc == 0)
        rc = cf_sink_finish(&out.sink, options->output == CF_SOURCE_ARROW ? out.form.schema : NULL,
                            err);
    cf_sink_free(&out.sink);
    cf_form_close(&out.form);
    return rc;
}

int cf_render_stream(cf_view *view, const cf_stream_options *options, int fd, cf_error *err)
{
    bool paths = options->blobs && cf_schema_has_blobs(cf_view_schema(view));
    cf_reader *rows = NULL;
    int rc = check_options(options, err);

    if (rc < 0 || (!paths && options->output != CF_SOURCE_PARQUET))
        return rc < 0 ? rc : stream_portions(view, options, fd, err);
    rc = paths ? cf_scan_with_paths(view, &rows, err)
               : cf_scan_open(view, &(cf_scan_options){.batch_rows = CF_PAGE_ROWS}, &rows, err);
    if (rc == 0)
        rc = cf_render_batches(rows, options, fd, err);
    cf_reader_close(rows);
    return rc;
}
