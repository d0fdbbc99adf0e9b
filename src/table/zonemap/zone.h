/* Zonemaps: bounds on runs of a column's rows, computed by workers and stored by a coordinator.
 *
 * A zone describes rows as written, deleted ones too, in the column's present type. Rows that no
 * zone covers in a fragment are null: their column was added later. */
#ifndef CF_TABLE_ZONE_H
#define CF_TABLE_ZONE_H
#include "src/table/layout/layout.h"

#define CF_ZONE_BOUND 48

typedef struct cf_bound {
    uint8_t bytes[CF_ZONE_BOUND]; /* a value as it lies in a vector */
    uint8_t len;
    bool cut; /* a longer string's prefix: a maximum then stands for all that start with it */
} cf_bound;

typedef struct cf_zone {
    uint64_t fragment;
    uint64_t start, length;
    uint32_t nulls, nans;
    cf_bound min, max; /* of the values that are neither; empty if there are none */
} cf_zone;

/* Zones in row order, packed. Zeroed but for its type, it is empty. */
typedef struct cf_zones {
    cf_type type;
    cf_buf packed;
} cf_zones;

/* Fills all but `fragment` and `start` from a range of rows. */
void cf_zone_compute(const cf_vector *values, uint32_t first, uint32_t count, cf_zone *out);
/* Returns 0 or -ENOMEM. */
int cf_zones_add(cf_zones *zones, const cf_zone *zone);
/* Reads from a cursor over `packed`. Returns 1, 0 at the end, or -EBADMSG. */
int cf_zones_next(cf_bytes *packed, cf_type type, cf_zone *out);

/* Checks zones against the draft's fragments and stores them as one segment, in place of the
 * column's segments from fragment `first` on. Their fragment numbers count from `first`. Small
 * segments are merged as they add up. */
int cf_zonemap_store(cf_snapshot *draft, const cf_field *field, uint64_t first,
                     const cf_zones *zones, cf_error *err);
/* Computes a column's zones from its pages, in parallel, and stores them as one segment. */
int cf_zonemap_rebuild(cf_snapshot *draft, const cf_field *field, uint64_t rows_per_zone,
                       cf_error *err);
/* Takes in the zones of blocks whose pages changed, in row order. Stored zones over other ranges
 * are computed anew from the pages. */
int cf_zonemap_refresh(cf_snapshot *draft, const cf_field *field, const cf_zone *blocks,
                       size_t count, cf_error *err);

/* The two halves of a rebuild: this one reads every page, and writes nothing. Zones have
 * `rows_per_zone` live rows each, but for the last of a fragment. */
int cf_zonemap_compute(cf_snapshot *snapshot, const cf_field *field, uint64_t rows_per_zone,
                       cf_zones *out, cf_error *err);

/* Returns 0 or -errno. */
typedef int (*cf_zone_fn)(void *context, const cf_zone *zone);
/* Visits a column's zones in row order, and last one computed over the tail. The zones of a
 * fragment cover all of it or there are none. */
int cf_zonemap_visit(cf_snapshot *snapshot, const cf_field *field, cf_zone_fn visit, void *context,
                     cf_error *err);
int cf_zonemap_segments(cf_snapshot *snapshot, uint32_t column, uint64_t *count, cf_error *err);

static inline bool cf_zone_has_bounds(const cf_zone *zone)
{
    return (uint64_t)zone->nulls + zone->nans < zone->length;
}

/* Extends a zone over the rows of the one that follows it. */
void cf_zone_join(cf_zone *zone, const cf_zone *next, cf_type type);
#endif
