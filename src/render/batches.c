#include "src/render/batches.h"

#include <errno.h>
#include <stdlib.h>

#include "src/blob/cells.h"
#include "src/format/arrow/ipc_write.h"

/* A batch, and the size of each cell in it. */
typedef struct sized_rows {
    const cf_schema *schema;
    const cf_batch *batch;
    uint64_t **cells; /* for each column, NULL unless it is a blob column */
} sized_rows;

static int load_sizes(cf_snapshot *snapshot, const sized_rows *rows, size_t column, cf_error *err)
{
    const cf_field *field = &rows->schema->fields[column];
    const cf_vector *paths = &rows->batch->columns[column];
    uint64_t *sizes = rows->cells[column] = calloc(paths->count, sizeof *sizes);

    if (!sizes)
        return cf_check(err, -ENOMEM);
    int rc = cf_cells_sizes(snapshot, field->id, paths, sizes, err);
    for (uint32_t row = 0; rc == 0 && row < paths->count; row++) {
        size_t len;
        const uint8_t *path = cf_vector_at(paths, row, &len);
        if (sizes[row] != CF_CELL_NULL && sizes[row] > INT32_MAX)
            rc = cf_fail(err, -EFBIG, "%s: %s/%.*s passes the limit of 2 GiB for an Arrow cell",
                         cf_snapshot_name(snapshot), field->name, (int)len, path);
    }
    return rc;
}

static uint64_t cell_bytes(const sized_rows *rows, uint32_t row)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < rows->schema->count; i++)
        if (rows->cells[i] && rows->cells[i][row] != CF_CELL_NULL)
            bytes += rows->cells[i][row];
    return bytes;
}

static uint64_t column_size(const sized_rows *rows, size_t column, const cf_portion *portion)
{
    const cf_vector *values = &rows->batch->columns[column];
    const uint64_t *cells = rows->cells[column];
    cf_text_size size = {0};

    for (uint32_t row = portion->first; row < portion->first + portion->rows; row++) {
        size_t len;
        if (cells ? cells[row] == CF_CELL_NULL : cf_vector_is_null(values, row))
            continue;
        cf_vector_at(values, row, &len);
        size.values++;
        size.bytes += cells ? cells[row] : len;
    }
    return cf_arrow_column_size(rows->schema->fields[column].type, portion->rows, &size);
}

static cf_portion next_portion(const sized_rows *rows, uint32_t first)
{
    cf_portion portion = {.first = first, .rows = 1, .size = cf_arrow_batch_overhead(rows->schema)};
    uint64_t bytes = cell_bytes(rows, first);

    for (; first + portion.rows < rows->batch->rows; portion.rows++) {
        bytes += cell_bytes(rows, first + portion.rows);
        if (bytes > CF_BATCH_BYTES)
            break;
    }
    for (size_t i = 0; i < rows->schema->count; i++)
        portion.size += column_size(rows, i, &portion);
    return portion;
}

int cf_batches_cut(cf_view *view, const cf_batch *rows, cf_buf *portions, cf_error *err)
{
    sized_rows sized = {cf_view_schema(view), rows, calloc(rows->count, sizeof(uint64_t *))};
    int rc = 0;

    if (!sized.cells)
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; rc == 0 && rows->rows > 0 && i < rows->count; i++)
        if (sized.schema->fields[i].type.kind == CF_BLOB)
            rc = load_sizes(cf_view_snapshot(view), &sized, i, err);
    for (uint32_t first = 0; rc == 0 && first < rows->rows;) {
        cf_portion portion = next_portion(&sized, first);
        rc = cf_check(err, cf_buf_add(portions, &portion, sizeof portion));
        first += portion.rows;
    }
    for (size_t i = 0; i < rows->count; i++)
        free(sized.cells[i]);
    free(sized.cells);
    return rc;
}

int cf_batches_measure(cf_view *view, const cf_batch *rows, size_t column,
                       const cf_portion *portion, cf_text_size *out, cf_error *err)
{
    cf_vector paths = {.type = rows->columns[column].type};
    uint64_t *sizes = calloc(portion->rows, sizeof *sizes);
    int rc = sizes ? cf_vector_append(&paths, &rows->columns[column], portion->first, portion->rows)
                   : -ENOMEM;

    *out = (cf_text_size){0};
    rc = rc < 0 ? cf_check(err, rc)
                : cf_cells_sizes(cf_view_snapshot(view), cf_view_schema(view)->fields[column].id,
                                 &paths, sizes, err);
    for (uint32_t row = 0; rc == 0 && sizes && row < portion->rows; row++) {
        out->values += sizes[row] != CF_CELL_NULL;
        out->bytes += sizes[row] != CF_CELL_NULL ? sizes[row] : 0;
    }
    cf_vector_free(&paths);
    free(sizes);
    return rc;
}

int cf_batches_fill(cf_view *view, const cf_schema *schema, const cf_batch *rows,
                    const cf_portion *portion, cf_batch *out, cf_error *err)
{
    int rc = cf_check(err, cf_batch_reset(out, schema));

    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        const cf_vector *from = &rows->columns[i];
        if (schema->fields[i].type.kind == CF_BLOB)
            rc = cf_cells_read(cf_view_snapshot(view), schema->fields[i].id, from, portion->first,
                               portion->rows, &out->columns[i], err);
        else
            rc = cf_check(err,
                          cf_vector_append(&out->columns[i], from, portion->first, portion->rows));
    }
    out->rows = portion->rows;
    return rc;
}
