/* A column's nulls and range over a view's rows: from zones where those are exact, else from pages.
 */
#include <errno.h>
#include <stdlib.h>

#include "codec/order.h"
#include "src/blob/cells.h"
#include "src/table/sums.h"
#include "src/view/feed.h"

/* Extends `range`, which is empty or a minimum and a maximum, over two more such values. */
static int extend(cf_vector *range, const cf_vector *values, uint32_t least, uint32_t greatest)
{
    bool lower = !range->count || cf_order_rows(values, least, range, 0) < 0;
    bool higher = !range->count || cf_order_rows(values, greatest, range, 1) > 0;
    cf_vector wider = {.type = range->type};

    if (!lower && !higher)
        return 0;
    int rc = cf_vector_append(&wider, lower ? values : range, lower ? least : 0, 1);
    if (rc == 0)
        rc = cf_vector_append(&wider, higher ? values : range, higher ? greatest : 1, 1);
    cf_vector_swap(range, &wider);
    cf_vector_free(&wider);
    return rc;
}

/* Replaces `bounds` with a zone's bounds and then NaN, as far as it has them. */
static int list_bounds(const cf_zone *zone, cf_vector *bounds)
{
    int rc = 0;

    cf_vector_reset(bounds, bounds->type);
    if (cf_zone_has_bounds(zone) &&
        (rc = cf_vector_push(bounds, zone->min.bytes, zone->min.len)) == 0)
        rc = cf_vector_push(bounds, zone->max.bytes, zone->max.len);
    if (rc == 0 && zone->nans) {
        uint64_t nan = bounds->type.kind == CF_FLOAT32 ? 0x7fc00000 : 0x7ff8000000000000;
        rc = cf_vector_push(bounds, &nan, cf_type_width(bounds->type));
    }
    return rc;
}

static int extend_by_zone(cf_vector *range, const cf_zone *zone)
{
    cf_vector bounds = {.type = range->type};
    int rc = list_bounds(zone, &bounds);

    if (rc == 0 && bounds.count)
        rc = extend(range, &bounds, 0, bounds.count - 1);
    cf_vector_free(&bounds);
    return rc;
}

static int extend_by_values(cf_vector *range, const cf_vector *values)
{
    uint32_t least, greatest;
    cf_zone zone;

    if (cf_type_width(values->type)) {
        cf_zone_compute(values, 0, values->count, &zone);
        return extend_by_zone(range, &zone);
    }
    if (!cf_order_extreme_rows(values, 0, values->count, &least, &greatest))
        return 0;
    return extend(range, values, least, greatest);
}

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
    cf_feed *feed;
    int rc = cf_feed_of_column(view, field, &feed, err);

    out->nulls = 0;
    while (rc == 0 && (rc = cf_feed_next(feed, &batch, err)) > 0) {
        if (field->type.kind == CF_BLOB) {
            rc = count_null_cells(view, field, &batch.columns[0], &out->nulls, err);
            continue;
        }
        out->nulls += batch.columns[0].nulls;
        rc = cf_check(err, extend_by_values(&out->range, &batch.columns[0]));
    }
    cf_feed_close(feed);
    cf_batch_free(&batch);
    return rc;
}

typedef struct overall {
    cf_type type;
    cf_zone bounds; /* its counts say only whether there are values and NaNs, so none overflows */
} overall;

static int join_zone(void *context, const cf_zone *zone)
{
    overall *all = context;

    cf_zone_join(&all->bounds, zone, all->type);
    bool bounded = cf_zone_has_bounds(&all->bounds);
    all->bounds.nulls = 0;
    all->bounds.nans = all->bounds.nans > 0;
    all->bounds.length = all->bounds.nans + bounded;
    return 0;
}

/* Returns 1 if the zones gave the range, 0 if pages must, or -errno. */
static int from_zones(cf_view *view, const cf_field *field, cf_vector *range, cf_error *err)
{
    const cf_version *version = cf_snapshot_version(cf_view_snapshot(view));
    overall all = {.type = field->type};

    if (cf_view_is_filtered(view) || version->rows != version->end || field->type.kind == CF_BLOB)
        return 0;
    int rc = cf_zonemap_visit(cf_view_snapshot(view), field, join_zone, &all, err);
    if (rc < 0 || all.bounds.min.cut || all.bounds.max.cut)
        return rc;
    rc = cf_check(err, extend_by_zone(range, &all.bounds));
    return rc < 0 ? rc : 1;
}

int cf_view_stats(cf_view *view, const cf_field *field, cf_column_stats *out, cf_error *err)
{
    cf_snapshot *snapshot = cf_view_snapshot(view);
    cf_sum sum = {0};

    cf_vector_reset(&out->range, field->type);
    int rc = cf_sums_total(snapshot, field->id, &sum, err);
    out->nulls = cf_snapshot_version(snapshot)->rows - sum.text.values;
    out->stored = sum.stored;
    out->encodings = sum.encodings;
    if (rc == 0 && field->type.kind == CF_BLOB)
        rc = cf_cells_stored(snapshot, field->id, &out->stored, err);
    if (rc == 0)
        rc = cf_zonemap_segments(snapshot, field->id, &out->segments, err);
    if (rc == 0)
        rc = from_zones(view, field, &out->range, err);
    if (rc == 0)
        rc = from_pages(view, field, out, err);
    return rc < 0 ? rc : 0;
}

void cf_column_stats_free(cf_column_stats *stats)
{
    cf_vector_free(&stats->range);
}
