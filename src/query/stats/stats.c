/* A column's figures over a view's rows: from sums and zones where those serve, else from pages. */
#include <errno.h>
#include <stdlib.h>

#include "src/blob/cells.h"
#include "src/query/prefetch.h"
#include "src/query/stats/extremes.h"
#include "src/table/layout/sums.h"

static int count_null_cells(cf_view *view, const cf_field *field, const cf_vector *paths,
                            uint64_t *nulls, cf_error *err)
{
    uint64_t *sizes = malloc(paths->count * sizeof *sizes);

    if (!sizes)
        return cf_check(err, -ENOMEM);
    int rc = cf_cells_sizes(cf_view_snapshot(view), field->id, paths, sizes, err);
    for (uint32_t row = 0; rc == 0 && row < paths->count; row++)
        *nulls += sizes[row] == CF_CELL_NULL;
    free(sizes);
    return rc;
}

static int from_pages(cf_view *view, const cf_field *field, cf_column_stats *out, cf_error *err)
{
    cf_batch batch = {0};
    cf_prefetch *prefetch;
    int rc = cf_prefetch_of_column(view, field, &prefetch, err);

    out->nulls = 0;
    while (rc == 0 && (rc = cf_prefetch_next(prefetch, &batch, err)) > 0) {
        if (field->type.kind == CF_BLOB) {
            rc = count_null_cells(view, field, &batch.columns[0], &out->nulls, err);
            continue;
        }
        out->nulls += batch.columns[0].nulls;
        rc = cf_type_is_nested(field->type)
                 ? 0
                 : cf_check(err, cf_extremes_extend(&out->range, &batch.columns[0]));
    }
    cf_prefetch_close(prefetch);
    cf_batch_free(&batch);
    return rc;
}

static bool needs_pages(const cf_view *view, const cf_field *field)
{
    return cf_view_is_filtered(view) || field->type.kind == CF_BLOB;
}

int cf_view_totals(cf_view *view, const cf_field *field, cf_column_stats *out, cf_error *err)
{
    cf_snapshot *snapshot = cf_view_snapshot(view);
    cf_sum sum = {0};

    cf_vector_reset(&out->range, field->type);
    int rc = field->id == CF_DISTANCE_ID ? 0 : cf_sums_total(snapshot, field->id, &sum, err);
    out->nulls = cf_snapshot_version(snapshot)->rows - sum.text.values;
    out->stored = sum.stored;
    out->encodings = sum.encodings;
    if (rc == 0 && field->type.kind == CF_BLOB)
        rc = cf_cells_stored(snapshot, field->id, &out->stored, err);
    out->segments = 0;
    if (rc == 0 && field->id != CF_DISTANCE_ID)
        rc = cf_zonemap_segments(snapshot, field->id, &out->segments, err);
    return rc == 0 && needs_pages(view, field) ? from_pages(view, field, out, err) : rc;
}

int cf_view_stats(cf_view *view, const cf_field *field, cf_column_stats *out, cf_error *err)
{
    cf_view *column;
    int rc = cf_view_totals(view, field, out, err);

    if (rc < 0 || needs_pages(view, field) || cf_type_is_nested(field->type))
        return rc;
    rc = cf_view_project(view, field, 1, &column, err);
    if (rc == 0)
        rc = cf_extremes_of_column(column, &out->range, err);
    cf_view_close(column);
    return rc;
}

void cf_column_stats_free(cf_column_stats *stats)
{
    cf_vector_free(&stats->range);
}
