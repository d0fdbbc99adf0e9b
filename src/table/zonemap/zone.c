/* One zone: computing, joining and packing it. docs/format-zones.md describes the bytes. */
#include "src/table/zonemap/zone.h"

#include <errno.h>
#include <string.h>

#include "codec/core/order.h"

enum { HAS_START = 1, HAS_NULLS = 2, HAS_NANS = 4, MIN_CUT = 8, MAX_CUT = 16, ALL_FLAGS = 31 };

static void bound_from_key(cf_bound *bound, cf_type type, cf_i128 key)
{
    cf_order_value(type, key, bound->bytes);
    bound->len = (uint8_t)cf_type_width(type);
}

static void bound_from_row(cf_bound *bound, const cf_vector *values, uint32_t row)
{
    size_t len;
    const uint8_t *value = cf_vector_at(values, row, &len);

    bound->cut = len > CF_ZONE_BOUND;
    bound->len = (uint8_t)CF_MIN(len, CF_ZONE_BOUND);
    memcpy(bound->bytes, value, bound->len);
}

static uint32_t count_nulls(const cf_vector *values, uint32_t first, uint32_t count)
{
    uint32_t nulls = 0;

    if (values->nulls == 0 || count == values->count)
        return values->nulls;
    for (uint32_t row = first; row < first + count; row++)
        nulls += !cf_bit_get(values->validity, row);
    return nulls;
}

void cf_zone_compute(const cf_vector *values, uint32_t first, uint32_t count, cf_zone *out)
{
    uint32_t least, greatest;

    out->length = count;
    out->nulls = count_nulls(values, first, count);
    out->nans = 0;
    out->min = out->max = (cf_bound){0};
    if (out->nulls == count)
        return;
    if (cf_type_width(values->type)) {
        cf_key_span span = cf_order_extremes(values, first, count, &out->nans);
        if (span.low <= span.high) {
            bound_from_key(&out->min, values->type, span.low);
            bound_from_key(&out->max, values->type, span.high);
        }
    } else if (values->type.nested) {
        /* They have no order, so the bounds admit everything. */
        out->max.cut = true;
    } else if (cf_order_extreme_rows(values, first, count, &least, &greatest)) {
        bound_from_row(&out->min, values, least);
        bound_from_row(&out->max, values, greatest);
    }
}

static int compare_bounds(const cf_bound *a, const cf_bound *b, cf_type type)
{
    if (cf_type_width(type)) {
        cf_i128 a_key = cf_order_key(type, a->bytes), b_key = cf_order_key(type, b->bytes);
        return (a_key > b_key) - (a_key < b_key);
    }
    int order = cf_order_bytes(a->bytes, a->len, b->bytes, b->len);
    return order ? order : a->cut - b->cut;
}

void cf_zone_join(cf_zone *zone, const cf_zone *next, cf_type type)
{
    bool had = cf_zone_has_bounds(zone);

    if (cf_zone_has_bounds(next) && (!had || compare_bounds(&next->min, &zone->min, type) < 0))
        zone->min = next->min;
    if (cf_zone_has_bounds(next) && (!had || compare_bounds(&next->max, &zone->max, type) > 0))
        zone->max = next->max;
    zone->length += next->length;
    zone->nulls += next->nulls;
    zone->nans += next->nans;
}

static void put_bounds(cf_buf *out, cf_type type, const cf_bound *min, const cf_bound *max)
{
    if (cf_type_width(type)) {
        cf_i128 low = cf_order_key(type, min->bytes);
        cf_buf_varint_wide(out, cf_zigzag_wide(low));
        cf_buf_varint_wide(out, (cf_u128)cf_order_key(type, max->bytes) - (cf_u128)low);
        return;
    }
    uint8_t shared = 0;
    while (shared < min->len && shared < max->len && min->bytes[shared] == max->bytes[shared])
        shared++;
    cf_buf_sized(out, min->bytes, min->len);
    cf_buf_byte(out, shared);
    cf_buf_sized(out, max->bytes + shared, (size_t)(max->len - shared));
}

static bool get_fixed_bounds(cf_bytes *in, cf_type type, cf_zone *zone)
{
    cf_key_span limits = cf_order_limits(type);
    cf_i128 low = cf_unzigzag_wide(cf_bytes_varint_wide(in));
    cf_u128 reach = cf_bytes_varint_wide(in);

    limits.high -= cf_type_is_float(type); /* NaN is no bound. */
    if (low < limits.low || low > limits.high || reach > (cf_u128)limits.high - (cf_u128)low)
        return false;
    bound_from_key(&zone->min, type, low);
    bound_from_key(&zone->max, type, (cf_i128)((cf_u128)low + reach));
    return true;
}

static bool get_string_bounds(cf_bytes *in, cf_type type, cf_zone *zone)
{
    cf_bytes min = cf_bytes_sized(in);
    size_t shared = cf_bytes_byte(in);
    cf_bytes rest = cf_bytes_sized(in);

    if (in->failed || cf_type_is_valueless(type) || min.left > CF_ZONE_BOUND || shared > min.left ||
        rest.left > CF_ZONE_BOUND - shared)
        return false;
    memcpy(zone->min.bytes, min.at, min.left);
    memcpy(zone->max.bytes, min.at, shared);
    memcpy(zone->max.bytes + shared, rest.at, rest.left);
    zone->min.len = (uint8_t)min.left;
    zone->max.len = (uint8_t)(shared + rest.left);
    return compare_bounds(&zone->min, &zone->max, type) <= 0;
}

int cf_zones_add(cf_zones *zones, const cf_zone *zone)
{
    cf_buf *out = &zones->packed;

    cf_buf_byte(out, (zone->start ? HAS_START : 0) | (zone->nulls ? HAS_NULLS : 0) |
                         (zone->nans ? HAS_NANS : 0) | (zone->min.cut ? MIN_CUT : 0) |
                         (zone->max.cut ? MAX_CUT : 0));
    cf_buf_varint(out, zone->fragment);
    cf_buf_varint(out, zone->length);
    if (zone->start)
        cf_buf_varint(out, zone->start);
    if (zone->nulls)
        cf_buf_varint(out, zone->nulls);
    if (zone->nans)
        cf_buf_varint(out, zone->nans);
    if (cf_zone_has_bounds(zone))
        put_bounds(out, zones->type, &zone->min, &zone->max);
    return out->failed ? -ENOMEM : 0;
}

int cf_zones_next(cf_bytes *packed, cf_type type, cf_zone *out)
{
    if (packed->left == 0)
        return 0;
    uint8_t flags = cf_bytes_byte(packed);
    /* Field by field, since clearing the bounds' bytes would take longer than all the rest. */
    out->start = out->nulls = out->nans = out->min.len = out->max.len = 0;
    out->min.cut = flags & MIN_CUT;
    out->max.cut = flags & MAX_CUT;
    out->fragment = cf_bytes_varint(packed);
    out->length = cf_bytes_varint(packed);
    if (flags & HAS_START)
        out->start = cf_bytes_varint(packed);
    if (flags & HAS_NULLS)
        out->nulls = (uint32_t)cf_bytes_bounded(packed, UINT32_MAX);
    if (flags & HAS_NANS)
        out->nans = (uint32_t)cf_bytes_bounded(packed, UINT32_MAX);
    bool sound = flags <= ALL_FLAGS && (uint64_t)out->nulls + out->nans <= out->length &&
                 (out->nans == 0 || cf_type_is_float(type));
    if (sound && cf_zone_has_bounds(out))
        sound = cf_type_width(type) ? get_fixed_bounds(packed, type, out)
                                    : get_string_bounds(packed, type, out);
    return sound && !packed->failed ? 1 : -EBADMSG;
}
