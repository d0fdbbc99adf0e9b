/* Zonemap segments as the manifest holds them, for the zone files alone.
 *
 * A segment's key is its first fragment. It speaks for the fragments up to the next segment's key,
 * and whatever it says of later ones is void. So a new segment never has to change an old one. */
#ifndef CF_TABLE_ZONE_SEGMENT_H
#define CF_TABLE_ZONE_SEGMENT_H
#include "src/table/zonemap/zone.h"

typedef struct cf_segment {
    uint64_t first, end; /* the fragments it speaks for */
    size_t bytes;        /* as stored */
} cf_segment;

/* Replaces `list` with a column's cf_segment entries in order, reading none of their zones. */
int cf_segment_list(cf_snapshot *snapshot, uint32_t column, cf_buf *list, cf_error *err);
/* Visits a segment's zones, with their fragments numbered as in the dataset. */
int cf_segment_visit(cf_snapshot *snapshot, const cf_field *field, const cf_segment *segment,
                     cf_zone_fn visit, void *context, cf_error *err);
/* Replaces `out` with the stored form of zones. */
int cf_segment_encode(const cf_zones *zones, cf_buf *out);
/* Replaces `out`. Returns 0, -ENOMEM or -EBADMSG. */
int cf_segment_decode(cf_bytes stored, cf_zones *out);

/* Collects zones whose fragments are numbered as in the dataset, for a segment keyed `first`. */
typedef struct cf_segment_builder {
    uint64_t first;
    cf_zones zones;
} cf_segment_builder;

/* A cf_zone_fn whose context is a cf_segment_builder. */
int cf_segment_builder_add(void *builder, const cf_zone *zone);
/* Stores the builder in place of the segment with its key, if there is one. */
int cf_segment_put(cf_snapshot *snapshot, uint32_t column, const cf_segment_builder *builder,
                   cf_error *err);
#endif
