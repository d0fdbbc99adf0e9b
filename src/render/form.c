#include "src/render/form.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "src/format/arrow/ipc_write.h"
#include "src/format/parquet/write/chunk.h"
#include "src/render/batches.h"

/* Fewer values take less time to write than a thread takes to wake. */
#define POOL_VALUES_MIN 1024

/* What one thread needs while it works. Few are in use at once, so they stay in the cache. */
typedef struct cf_workspace {
    cf_batch batch, range;
    cf_lines_scratch scratch;
    cf_parquet_rows rows;
    cf_parquet_encoder encoder;
} cf_workspace;

static cf_workspace *take_workspace(cf_form *form)
{
    for (size_t i = 0; i < CF_FORM_SPARES; i++) {
        cf_workspace *spare = atomic_exchange(&form->spares[i], NULL);
        if (spare)
            return spare;
    }
    return calloc(1, sizeof(cf_workspace));
}

static void free_workspace(cf_workspace *work)
{
    if (!work)
        return;
    cf_batch_free(&work->batch);
    cf_batch_free(&work->range);
    cf_lines_scratch_free(&work->scratch);
    cf_parquet_rows_free(&work->rows);
    cf_parquet_encoder_free(&work->encoder);
    free(work);
}

static void return_workspace(cf_form *form, cf_workspace *work)
{
    for (size_t i = 0; work && i < CF_FORM_SPARES; i++)
        work = atomic_exchange(&form->spares[i], work);
    free_workspace(work);
}

static int project_column(cf_view *view, const char *name, bool text, cf_view **out, cf_error *err)
{
    const char *dataset = cf_snapshot_name(cf_view_snapshot(view));
    const cf_field *field = cf_schema_find(cf_view_schema(view), name);

    if (!field)
        return cf_fail(err, -ENOENT, "%s: there is no column %s", dataset, name);
    if (field->type.kind == CF_BLOB && text)
        return cf_fail(err, -EISDIR, "%s: column %s holds files, not text", dataset, name);
    return cf_view_project(view, field, 1, out, err);
}

int cf_form_open(cf_form *form, cf_view *view, const char *column, const cf_stream_options *options,
                 cf_error *err)
{
    form->output = options->output;
    bool text = cf_form_is_text(form);
    int rc = 0;

    if (column)
        rc = project_column(view, column, text, &form->view, err);
    else if (text && cf_schema_has_blobs(cf_view_schema(view)))
        rc = cf_view_without_blobs(view, &form->view, err);
    else
        form->view = cf_view_retain(view);
    if (rc < 0)
        return rc;
    form->schema = cf_view_schema(form->view);
    form->blobs = cf_schema_has_blobs(form->schema);
    if (form->output == CF_SOURCE_PARQUET) {
        rc = cf_check(err, cf_buf_add(&form->head, CF_PARQUET_MAGIC, CF_PARQUET_MAGIC_BYTES));
        if (rc == 0)
            rc = cf_parquet_layout_open(&form->layout, form->schema, err);
        return cf_fail_in(err, rc, "%s", cf_snapshot_name(cf_view_snapshot(view)));
    }
    if (form->output == CF_SOURCE_ARROW)
        return cf_check(err, cf_arrow_write_head(form->schema, &form->head));
    rc = cf_check(err, cf_lines_open(&form->lines, form->schema, options, &form->head));
    if (column && form->lines.dialect == CF_AS_ROWS) {
        form->lines.dialect = CF_AS_COLUMN;
        form->lines.per_null = strlen(cf_text_null_of(form->schema->fields->type, CF_AS_COLUMN));
    }
    return rc;
}

void cf_form_close(cf_form *form)
{
    for (size_t i = 0; i < CF_FORM_SPARES; i++)
        free_workspace(form->spares[i]);
    cf_lines_close(&form->lines);
    cf_parquet_layout_close(&form->layout);
    cf_buf_free(&form->head);
    cf_view_close(form->view);
}

bool cf_form_has_body(const cf_form *form)
{
    return form->schema->count > 0 || form->output == CF_SOURCE_ARROW;
}

uint64_t cf_form_weight(const cf_form *form, const cf_slice *slice)
{
    uint64_t weight = form->lines.per_row * slice->rows;

    for (size_t i = 0; i < form->schema->count; i++) {
        const cf_text_size *text = &slice->pages[i].text;
        weight += slice->rows * sizeof(cf_i128) + text->bytes + text->as[form->lines.dialect];
    }
    return weight;
}

bool cf_form_suits_pool(const cf_form *form, const cf_slice *slice)
{
    /* Cells are found through the manifest, which tasks stay out of. */
    return !form->blobs && slice->rows * form->schema->count >= POOL_VALUES_MIN;
}

static uint64_t overhead(const cf_form *form, uint32_t rows)
{
    if (form->output == CF_SOURCE_ARROW)
        return cf_arrow_batch_overhead(form->schema);
    return rows * form->lines.per_row;
}

static uint64_t column_size(const cf_form *form, size_t column, uint32_t rows,
                            const cf_text_size *text)
{
    if (form->output == CF_SOURCE_ARROW)
        return cf_arrow_column_size(form->schema->fields[column].type, rows, text);
    return text->as[form->lines.dialect] + (rows - text->values) * form->lines.per_null;
}

static cf_portion stored_portion(const cf_form *form, const cf_slice *slice)
{
    cf_portion portion = {.rows = slice->live, .size = overhead(form, slice->live)};

    for (size_t i = 0; i < form->schema->count; i++)
        portion.size += column_size(form, i, portion.rows, &slice->pages[i].text);
    return portion;
}

static cf_portion measured_portion(const cf_form *form, const cf_batch *batch)
{
    cf_portion portion = {.rows = batch->rows, .size = overhead(form, batch->rows)};

    for (size_t i = 0; i < batch->count; i++) {
        const cf_vector *column = &batch->columns[i];
        cf_text_size text = {column->count - column->nulls, cf_vector_bytes(column), {0}};
        if (form->output != CF_SOURCE_ARROW)
            cf_text_measure(column, &text);
        portion.size += column_size(form, i, portion.rows, &text);
    }
    return portion;
}

static int add_portion(cf_buf *portions, cf_portion portion, cf_error *err)
{
    return portion.rows ? cf_check(err, cf_buf_add(portions, &portion, sizeof portion)) : 0;
}

int cf_form_measure(cf_form *form, cf_slice *slice, cf_buf *portions, cf_error *err)
{
    cf_buf_clear(portions);
    if (slice->whole && !form->blobs)
        return add_portion(portions, stored_portion(form, slice), err);
    cf_workspace *work = take_workspace(form);
    if (!work)
        return cf_check(err, -ENOMEM);
    int rc = cf_slice_read(slice, &work->batch, err);
    if (rc == 0 && form->blobs)
        rc = cf_batches_cut(form->view, &work->batch, portions, err);
    else if (rc == 0)
        rc = add_portion(portions, measured_portion(form, &work->batch), err);
    return_workspace(form, work);
    return rc;
}

static int write_page(const cf_form *form, cf_workspace *work, const cf_portion *portion,
                      cf_buf *out, cf_error *err)
{
    const cf_field *field = &form->schema->fields[form->layout.paths[portion->leaf].column];
    const cf_vector *values = work->batch.columns;
    int rc = 0;

    if (form->blobs) {
        cf_schema one = {.fields = (cf_field *)field, .count = 1};
        rc = cf_batches_fill(form->view, &one, &work->batch, portion, &work->range, err);
        values = work->range.columns;
    }
    if (rc < 0)
        return rc;
    if ((rc = cf_parquet_rows_load(&work->rows, &form->layout, values, err)) == 0)
        rc = cf_parquet_page_write(&work->rows, portion->leaf, out, err);
    return cf_fail_in(err, rc, "%s: column %s", cf_snapshot_name(cf_view_snapshot(form->view)),
                      field->name);
}

static int write_rows(const cf_form *form, cf_workspace *work, const cf_portion *portion,
                      cf_buf *out, cf_error *err)
{
    cf_batch *batch = &work->batch;

    if (form->output == CF_SOURCE_PARQUET)
        return write_page(form, work, portion, out, err);
    if (form->output != CF_SOURCE_ARROW)
        return cf_check(err,
                        cf_lines_write(&form->lines, batch, portion->rows, &work->scratch, out));
    if (form->blobs || portion->rows < batch->rows) {
        int rc = cf_batches_fill(form->view, form->schema, batch, portion, &work->range, err);
        if (rc < 0)
            return rc;
        batch = &work->range;
    }
    return cf_check(err, cf_arrow_write_batch(form->schema, batch, out));
}

int cf_form_write(cf_form *form, cf_slice *slice, cf_portion *portion, cf_buf *out, cf_error *err)
{
    cf_workspace *work = take_workspace(form);

    cf_buf_clear(out);
    if (!work)
        return cf_check(err, -ENOMEM);
    int rc = cf_slice_read(slice, &work->batch, err);
    if (rc == 0)
        portion->rows =
            CF_MIN(portion->rows, work->batch.rows - CF_MIN(portion->first, work->batch.rows));
    if (rc == 0 && portion->rows > 0)
        rc = write_rows(form, work, portion, out, err);
    return_workspace(form, work);
    portion->size = out->len;

    bool recorded = slice->whole && portion->rows == slice->live && !form->blobs &&
                    !form->lines.restyled && form->output != CF_SOURCE_PARQUET;
    if (rc == 0 && recorded && portion->size != stored_portion(form, slice).size)
        return cf_form_mismatch(form, slice->fragment, err);
    return rc;
}

static int encode_chunk(const cf_form *form, cf_workspace *work, cf_slice *slices,
                        const cf_portion *portion, bool dictionary, cf_buf *out, cf_error *err)
{
    int rc = 0;

    cf_buf_clear(out);
    cf_parquet_encoder_begin(&work->encoder, false, dictionary);
    for (uint32_t i = 0; rc == 0 && i < portion->slices; i++)
        if ((rc = cf_slice_read(&slices[i], &work->batch, err)) == 0 &&
            (rc = cf_parquet_rows_load(&work->rows, &form->layout, work->batch.columns, err)) == 0)
            rc = cf_parquet_encoder_add(&work->encoder, &work->rows, portion->leaf, err);
    return rc < 0 ? rc : cf_parquet_encoder_finish(&work->encoder, out, err);
}

int cf_form_write_chunk(cf_form *form, cf_slice *slices, const cf_portion *portion, cf_buf *out,
                        cf_error *err)
{
    cf_workspace *work = take_workspace(form);

    if (!work)
        return cf_check(err, -ENOMEM);
    int rc = encode_chunk(form, work, slices, portion, true, out, err);
    if (rc == 0 && out->len != portion->size &&
        (rc = cf_check(err, cf_parquet_pad(out, portion->size))) == 0)
        rc = encode_chunk(form, work, slices, portion, false, out, err);
    return_workspace(form, work);
    if (rc == 0 && out->len != portion->size)
        return cf_form_mismatch(form, slices->fragment, err);
    return CF_MIN(rc, 0);
}

int cf_form_mismatch(const cf_form *form, uint64_t fragment, cf_error *err)
{
    bool one = form->schema->count == 1;

    return cf_fail(err, -EIO,
                   "%s: %s%s%sfragment %" PRIu64 ": the values do not have their recorded length; "
                   "run colfs verify",
                   cf_snapshot_name(cf_view_snapshot(form->view)), one ? "column " : "",
                   one ? form->schema->fields[0].name : "", one ? ", " : "", fragment);
}
