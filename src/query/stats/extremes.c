#include "src/query/stats/extremes.h"

#include "codec/core/order.h"
#include "src/query/prefetch.h"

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

int cf_extremes_extend(cf_vector *range, const cf_vector *values)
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

typedef struct finder {
    cf_snapshot *snapshot;
    cf_vector *range;
    cf_vector bounds;
    cf_fragment fragment; /* the last one loaded, if it has rows */
    cf_zones doubtful;    /* those whose pages may be needed; `start` is an address */
    cf_error failure;

    cf_cursor *cursor;
    cf_bytes pending; /* of the doubtful zones */
    cf_zone zone;     /* the one being read */
    uint64_t reached_fragment, reached_address;
} finder;

/* Whether a zone may hold a value outside the range so far. Returns 1, 0 or -ENOMEM. */
static int may_extend(finder *self, const cf_zone *zone)
{
    const cf_vector *range = self->range, *bounds = &self->bounds;
    int rc = list_bounds(zone, &self->bounds);
    size_t len;

    if (rc < 0 || bounds->count == 0)
        return rc;
    if (range->count == 0 || cf_order_rows(bounds, 0, range, 0) < 0)
        return 1;
    if (!zone->max.cut)
        return cf_order_rows(bounds, bounds->count - 1, range, 1) > 0;
    const uint8_t *greatest = cf_vector_at(range, 1, &len);
    return cf_order_bytes(zone->max.bytes, zone->max.len, greatest, CF_MIN(len, zone->max.len)) >=
           0;
}

static bool has_deleted_rows(const cf_fragment *fragment, const cf_zone *zone)
{
    for (uint32_t i = 0; fragment->deleted && i < fragment->block_count; i++) {
        const cf_block *block = &fragment->blocks[i];
        if (block->live < block->rows && block->start < zone->start + zone->length &&
            block->start + block->rows > zone->start)
            return true;
    }
    return false;
}

static int take_or_doubt(void *context, const cf_zone *zone)
{
    finder *self = context;
    const cf_version *version = cf_snapshot_version(self->snapshot);
    bool cut = zone->min.cut || zone->max.cut;
    int rc = may_extend(self, zone);

    if (rc <= 0)
        return rc;
    if (!cut && version->rows == version->end)
        return extend_by_zone(self->range, zone);
    if ((!self->fragment.rows || self->fragment.index != zone->fragment) &&
        (rc = cf_fragment_load(self->snapshot, zone->fragment, &self->fragment, &self->failure)) <
            0)
        return rc;
    if (!cut && !has_deleted_rows(&self->fragment, zone))
        return extend_by_zone(self->range, zone);
    cf_zone placed = *zone;
    placed.start += self->fragment.address;
    return cf_zones_add(&self->doubtful, &placed);
}

/* Moves to a doubtful zone that has unread rows and still matters. Returns 1, 0 or -errno. */
static int find_zone(finder *self)
{
    for (;;) {
        bool unread = self->zone.start + self->zone.length > self->reached_address;
        int rc = unread ? may_extend(self, &self->zone) : 0;
        if (rc != 0 || (rc = cf_zones_next(&self->pending, self->doubtful.type, &self->zone)) <= 0)
            return rc;
    }
}

static int next_doubtful(void *context, cf_slice *slice, cf_error *err)
{
    finder *self = context;
    int rc;

    while ((rc = cf_check(err, find_zone(self))) > 0) {
        if (self->zone.fragment > self->reached_fragment)
            cf_cursor_seek(self->cursor, self->zone.fragment, 0);
        if ((rc = cf_cursor_next(self->cursor, slice, err)) <= 0)
            break;
        self->reached_fragment = slice->fragment;
        self->reached_address = slice->address + slice->rows;
        if (self->reached_address > self->zone.start)
            break;
    }
    return rc;
}

static int read_doubtful(cf_view *column, finder *self, cf_error *err)
{
    cf_slice_source source = {next_doubtful, NULL, self};
    cf_batch batch = {0};
    cf_prefetch *prefetch = NULL;

    self->pending = cf_bytes_of(self->doubtful.packed.data, self->doubtful.packed.len);
    int rc = cf_cursor_open(column, 0, 0, &self->cursor, err);
    if (rc == 0)
        rc = cf_prefetch_open(cf_view_plan(column), source, &prefetch, err);
    while (rc == 0 && (rc = cf_prefetch_next(prefetch, &batch, err)) > 0)
        rc = cf_check(err, cf_extremes_extend(self->range, &batch.columns[0]));
    cf_prefetch_close(prefetch);
    cf_cursor_close(self->cursor);
    cf_batch_free(&batch);
    return rc;
}

int cf_extremes_of_column(cf_view *column, cf_vector *range, cf_error *err)
{
    const cf_field *field = &cf_view_schema(column)->fields[0];
    finder self = {.snapshot = cf_view_snapshot(column),
                   .range = range,
                   .bounds.type = field->type,
                   .doubtful.type = field->type};

    int rc = cf_zonemap_visit(self.snapshot, field, take_or_doubt, &self, err);
    if (self.failure.code < 0)
        rc = cf_fail(err, self.failure.code, "%s", self.failure.message);
    if (rc == 0 && self.doubtful.packed.len)
        rc = read_doubtful(column, &self, err);
    cf_vector_free(&self.bounds);
    cf_fragment_free(&self.fragment);
    cf_buf_free(&self.doubtful.packed);
    return rc;
}
