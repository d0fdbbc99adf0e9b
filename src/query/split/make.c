/* A split is a plan and some slices. Numbers are varints, and texts have their length first.
 *
 *     split      version (a byte), dataset, column count, fields, predicate count, predicates,
 *                slices, its rows and its bytes (8 bytes each), and XXH3 of all that (8 bytes)
 *     field      a column as in a stored schema, then COLUMN.FIELD (empty for the column itself)
 *     predicate  a field, whether it is of lines, whether it is joined (a byte each), its text
 *     slice      rows, untested clauses, kept rows (a bitmap; empty for all), a page for each
 *                column and predicate, and where the kept rows' files lie
 *     page       size, then file, offset and skip; or size 0, then the page (empty for nulls)
 *
 * Only the last slice may carry pages, which are the tail's. Splits are never stored. */
#include "src/query/split.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/page/page.h"
#include "src/base/checksum.h"
#include "src/blob/cells.h"
#include "src/query/pick/pick.h"
#include "src/query/plan.h"

/* A split with files ends once it has this much of them, however few its rows. */
#define SPLIT_BLOB_BYTES (128U << 20)

static void put_text(cf_buf *out, const char *text)
{
    cf_buf_sized(out, text, strlen(text));
}

static void put_field(cf_buf *out, const cf_plan *plan, size_t page)
{
    const cf_field *field = cf_plan_field(plan, page);
    const cf_subfield *subfield = cf_plan_origin(plan, page);
    cf_field column = cf_subfield_column(field, subfield);

    cf_field_encode(&column, out);
    put_text(out, cf_subfield_is_set(subfield) ? field->name : "");
}

static void put_plan(cf_buf *out, const cf_plan *plan, size_t predicates)
{
    cf_buf_byte(out, CF_SPLIT_VERSION);
    put_text(out, plan->dataset);
    cf_buf_varint(out, plan->columns.count);
    for (size_t i = 0; i < plan->columns.count; i++)
        put_field(out, plan, i);
    cf_buf_varint(out, predicates);
    for (size_t i = 0; i < predicates; i++) {
        put_field(out, plan, plan->columns.count + i);
        cf_buf_byte(out, plan->predicates[i].of_lines);
        cf_buf_byte(out, plan->predicates[i].joined);
        put_text(out, plan->predicates[i].text);
    }
}

static int put_held_page(cf_buf *out, const cf_slice *slice, size_t index, cf_error *err)
{
    cf_page_coder *coder = cf_page_coder_new();
    cf_vector values = {0};
    cf_buf page = {0};
    uint8_t encoding;

    int rc = coder ? cf_page_read(slice->plan->store, &slice->pages[index], slice->rows,
                                  cf_plan_stored_type(slice->plan, index), &values, err)
                   : cf_check(err, -ENOMEM);
    if (rc == 0 && values.nulls < values.count)
        rc = cf_check(err, cf_page_encode(coder, &values, &page, &encoding));
    cf_buf_sized(out, page.data, page.len);
    cf_buf_free(&page);
    cf_vector_free(&values);
    cf_page_coder_free(coder);
    return rc;
}

static int put_slice(cf_buf *out, const cf_slice *slice, size_t predicates, cf_error *err)
{
    uint32_t kept = cf_slice_kept_count(slice);
    int rc = 0;

    cf_buf_varint(out, slice->rows);
    cf_buf_varint(out, slice->untested);
    cf_buf_sized(out, slice->keep, kept == slice->rows ? 0 : cf_mask_words(slice->rows) * 8);
    for (size_t i = 0; rc == 0 && i < slice->plan->columns.count + predicates; i++) {
        static const cf_page_ref none;
        bool is_blob = cf_plan_field(slice->plan, i)->type.kind == CF_BLOB;
        const cf_page_ref *page = is_blob ? &none : &slice->pages[i];
        cf_buf_varint(out, page->held ? 0 : page->size);
        if (page->held) {
            rc = put_held_page(out, slice, i, err);
        } else if (page->size) {
            cf_buf_varint(out, page->file);
            cf_buf_varint(out, page->offset);
            cf_buf_varint(out, page->skip);
        } else {
            cf_buf_sized(out, NULL, 0);
        }
    }
    return rc;
}

static void measure_slice(const cf_slice *slice, cf_split_size *size)
{
    const cf_schema *columns = &slice->plan->columns;
    uint64_t rows = cf_slice_kept_count(slice);

    size->rows += rows;
    for (size_t i = 0; i < columns->count; i++) {
        size_t width = cf_type_width(columns->fields[i].type);
        size->bytes +=
            width ? rows * width
                  : rows * sizeof(int32_t) + slice->pages[i].text.bytes * rows / slice->live;
    }
}

typedef struct maker {
    const cf_plan *plan;
    size_t predicates; /* that the workers test */
    uint64_t rows;     /* of a split */
    cf_split_fn emit;
    void *context;
    cf_buf split;
    cf_split_size size;
    cf_vector paths, piece; /* of a block, and of the rows of it that make one slice */
    cf_buf cells;
    uint64_t sizes[CF_PAGE_ROWS], row_bytes[CF_PAGE_ROWS];
} maker;

static int emit_split(maker *self, cf_error *err)
{
    cf_buf_add(&self->split, &self->size, sizeof self->size);
    int rc = cf_check(err, cf_checksum_add(&self->split, 0));
    if (rc == 0)
        rc = self->emit(self->context, cf_bytes_of(self->split.data, self->split.len), err);
    cf_buf_clear(&self->split);
    self->size = (cf_split_size){0};
    return rc;
}

static bool is_held(const cf_slice *slice)
{
    for (size_t i = 0; i < cf_plan_pages(slice->plan); i++)
        if (slice->pages[i].held)
            return true;
    return false;
}

/* Adds a slice whose files, if it has any, are described in `cells`. */
static int add_slice(maker *self, const cf_slice *slice, cf_error *err)
{
    if (self->split.len == 0)
        put_plan(&self->split, self->plan, self->predicates);
    int rc = put_slice(&self->split, slice, self->predicates, err);
    cf_buf_sized(&self->split, self->cells.data, self->cells.len);
    measure_slice(slice, &self->size);
    bool full = self->size.rows >= self->rows || is_held(slice) ||
                (self->cells.len && self->size.bytes >= SPLIT_BLOB_BYTES);
    return rc == 0 && full ? emit_split(self, err) : rc;
}

/* Reads a block's paths, and the size of each row's files. */
static int measure_files(maker *self, const cf_slice *slice, cf_error *err)
{
    const cf_plan *plan = self->plan;
    int rc = 0;

    memset(self->row_bytes, 0, sizeof self->row_bytes);
    for (size_t i = 0; rc == 0 && i < plan->columns.count; i++) {
        if (plan->columns.fields[i].type.kind != CF_BLOB)
            continue;
        rc = cf_page_read(plan->store, &slice->pages[i], slice->rows, cf_plan_stored_type(plan, i),
                          &self->paths, err);
        if (rc == 0)
            rc = cf_cells_sizes(plan->snapshot, plan->columns.fields[i].id, &self->paths,
                                self->sizes, err);
        for (uint32_t row = 0; rc == 0 && row < slice->rows; row++)
            self->row_bytes[row] += self->sizes[row] == CF_CELL_NULL ? 0 : self->sizes[row];
    }
    return rc;
}

static int describe_files(maker *self, const uint32_t *rows, uint32_t count, cf_error *err)
{
    const cf_plan *plan = self->plan;

    cf_buf_clear(&self->cells);
    cf_vector_reset(&self->piece, self->paths.type);
    int rc = cf_check(err, cf_vector_gather(&self->piece, &self->paths, rows, count));
    for (size_t i = 0; rc == 0 && i < plan->columns.count; i++)
        if (plan->columns.fields[i].type.kind == CF_BLOB)
            rc = cf_cells_describe(plan->snapshot, plan->columns.fields[i].id, &self->piece,
                                   &self->cells, &self->size.bytes, err);
    return rc;
}

/* A block's files may be of any size, so it is cut into slices that each make one batch. */
static int add_with_files(maker *self, cf_slice *slice, cf_error *err)
{
    uint32_t rows[CF_PAGE_ROWS], count = cf_slice_kept(slice, rows);
    int rc = count ? measure_files(self, slice, err) : 0;

    for (uint32_t first = 0, end = 0; rc == 0 && first < count; first = end) {
        cf_slice_keep_none(slice);
        for (uint64_t bytes = 0; end < count; end++) {
            bytes += self->row_bytes[rows[end]];
            if (end > first &&
                (bytes > CF_BATCH_BYTES || self->size.rows + (end - first) >= self->rows))
                break;
            cf_slice_keep(slice, rows[end]);
        }
        if ((rc = describe_files(self, rows + first, end - first, err)) == 0)
            rc = add_slice(self, slice, err);
    }
    return rc;
}

/* Files are found through the manifest, so then the maker of a split tests every predicate. */
static size_t predicates_for_workers(const cf_plan *plan)
{
    for (size_t i = 0; i < cf_plan_pages(plan); i++)
        if (cf_plan_field(plan, i)->type.kind == CF_BLOB)
            return 0;
    return plan->predicate_count;
}

int cf_view_split(cf_view *view, uint64_t rows, cf_split_fn emit, void *context, cf_error *err)
{
    const cf_plan *plan = cf_view_plan(view);
    bool has_files = cf_schema_has_blobs(&plan->columns);
    cf_cursor *cursor;
    cf_slice slice = {0};

    if (cf_pick_is_ranked(plan->pick))
        return cf_fail(err, -ENOTSUP, "%s: a search cannot be read in splits", plan->dataset);
    maker *self = calloc(1, sizeof *self);
    if (!self)
        return cf_check(err, -ENOMEM);
    self->plan = plan;
    self->predicates = predicates_for_workers(plan);
    self->rows = rows ? rows : CF_FRAGMENT_ROWS;
    self->emit = emit;
    self->context = context;
    int rc = cf_cursor_open(view, 0, 0, &cursor, err);
    while (rc == 0 && (rc = cf_cursor_next(cursor, &slice, err)) > 0) {
        rc = self->predicates ? 0 : cf_slice_filter(&slice, err);
        if (rc == 0)
            rc = has_files ? add_with_files(self, &slice, err) : add_slice(self, &slice, err);
    }
    if (rc == 0 && (self->split.len || self->split.failed))
        rc = emit_split(self, err);
    cf_buf_free(&self->split);
    cf_buf_free(&self->cells);
    cf_vector_free(&self->paths);
    cf_vector_free(&self->piece);
    free(self);
    cf_slice_free(&slice);
    cf_cursor_close(cursor);
    return rc;
}
