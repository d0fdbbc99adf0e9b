#include "src/render/tally.h"

#include <errno.h>

#include "src/render/batches.h"

/* Stored bytes for each row. */
#define REPETITIVE_BYTES 2

typedef struct tallier {
    cf_form *form;
    cf_slice *slice;
    cf_batch batch; /* the slice's rows, if it was read */
    cf_vector values;
    cf_parquet_rows rows;
    cf_buf portions, header;
} tallier;

/* Stored counts are sums over a column's leaves, so they serve only where it has one; and zonemaps
 * have no bounds for a struct's field. */
static bool is_told_by_counts(const cf_parquet_node *root)
{
    return !root->type.nested ||
           (root->leaves == 1 && !cf_parquet_has_bounds(cf_parquet_after(root) - 1));
}

bool cf_tally_decodes(const cf_form *form)
{
    const cf_parquet_node *root = form->layout.nodes;

    for (size_t i = 0; i < form->schema->count; i++, root = cf_parquet_after(root))
        if (!is_told_by_counts(root))
            return true;
    return false;
}

static cf_parquet_tally stored_tally(cf_type type, uint32_t rows, const cf_text_size *text)
{
    if (!type.nested)
        return (cf_parquet_tally){.entries = rows, .values = text->values, .bytes = text->bytes};
    return (cf_parquet_tally){.entries = rows - text->values + text->leaf_values + text->leaf_gaps,
                              .values = text->leaf_values,
                              .bytes = text->leaf_bytes};
}

/* Gives a column's values in a portion. */
static int decode(tallier *self, size_t column, const cf_portion *portion, const cf_vector **out,
                  cf_error *err)
{
    const cf_field *field = &self->form->schema->fields[column];
    const cf_slice *slice = self->slice;

    *out = &self->values;
    if (!self->batch.count) {
        cf_snapshot *snapshot = cf_view_snapshot(self->form->view);
        int rc = cf_page_read(cf_snapshot_store(snapshot), &slice->pages[column], slice->rows,
                              field->type, &self->values, err);
        return cf_fail_in(err, rc, "%s: column %s", cf_snapshot_name(snapshot), field->name);
    }
    if (portion->rows == self->batch.rows) {
        *out = &self->batch.columns[column];
        return 0;
    }
    cf_vector_reset(&self->values, field->type);
    return cf_check(err, cf_vector_append(&self->values, &self->batch.columns[column],
                                          portion->first, portion->rows));
}

/* Fills the tallies of a column's leaves. */
static int tally_column(tallier *self, size_t column, const cf_parquet_node *root,
                        cf_tallied *pages, cf_error *err)
{
    const cf_portion *portion = &pages->portion;
    const cf_vector *values;
    cf_text_size cells;
    int rc = 0;

    if (root->type.kind == CF_BLOB) {
        rc = cf_batches_measure(self->form->view, &self->batch, column, portion, &cells, err);
        pages->tally = stored_tally(root->type, portion->rows, &cells);
        return rc;
    }
    if (self->slice->whole && !self->form->blobs && is_told_by_counts(root)) {
        pages->tally = stored_tally(root->type, portion->rows, &self->slice->pages[column].text);
        pages->repetitive =
            root->type.kind == CF_STRING &&
            self->slice->pages[column].size <= REPETITIVE_BYTES * (uint64_t)portion->rows;
        pages->by_zones = !root->type.nested && cf_parquet_has_bounds(root);
        return 0;
    }
    if ((rc = decode(self, column, portion, &values, err)) == 0)
        rc = cf_parquet_rows_load(&self->rows, &self->form->layout, values, err);
    for (size_t i = 0; rc == 0 && i < root->leaves; i++)
        if ((rc = cf_parquet_rows_select(&self->rows, root->leaf + i, &pages[i].tally, err)) == 0)
            cf_parquet_rows_bound(&self->rows, &pages[i].tally);
    return rc;
}

static int tally_portion(tallier *self, cf_portion portion, cf_buf *out, cf_error *err)
{
    const cf_parquet_layout *layout = &self->form->layout;
    const cf_parquet_node *root = layout->nodes;
    int rc = cf_check(err, cf_buf_reserve(out, layout->leaves * sizeof(cf_tallied)));

    if (rc < 0 || portion.rows == 0)
        return rc;
    cf_tallied *pages = (cf_tallied *)(out->data + out->len);
    out->len += layout->leaves * sizeof *pages;
    for (portion.leaf = 0; portion.leaf < layout->leaves; portion.leaf++)
        pages[portion.leaf] = (cf_tallied){.portion = portion};
    for (size_t i = 0; rc == 0 && i < layout->schema->count; i++, root = cf_parquet_after(root))
        rc = tally_column(self, i, root, pages + root->leaf, err);
    for (size_t i = 0; rc == 0 && i < layout->leaves; i++)
        rc = cf_check(err, cf_parquet_page_size(cf_parquet_leaf_node(layout, i), &pages[i].tally,
                                                &self->header, &pages[i].portion.size));
    return rc;
}

int cf_tally_slice(cf_form *form, cf_slice *slice, cf_buf *pages, cf_error *err)
{
    tallier self = {.form = form, .slice = slice};
    cf_portion all = {.rows = slice->live};
    int rc = 0;

    cf_buf_clear(pages);
    if (!slice->whole || form->blobs || (slice->live < slice->rows && cf_tally_decodes(form))) {
        rc = cf_slice_read(slice, &self.batch, err);
        all.rows = self.batch.rows;
    }
    if (rc == 0 && form->blobs)
        rc = cf_batches_cut(form->view, &self.batch, &self.portions, err);
    else if (rc == 0)
        rc = cf_check(err, cf_buf_add(&self.portions, &all, sizeof all));
    for (size_t i = 0; rc == 0 && i < self.portions.len / sizeof all; i++)
        rc = tally_portion(&self, ((cf_portion *)self.portions.data)[i], pages, err);
    cf_batch_free(&self.batch);
    cf_vector_free(&self.values);
    cf_parquet_rows_free(&self.rows);
    cf_buf_free(&self.portions);
    cf_buf_free(&self.header);
    return rc;
}
