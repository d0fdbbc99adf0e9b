/* The coordinator: checks workers' zones, stores them as a segment, and merges small segments. */
#include <errno.h>
#include <inttypes.h>

#include "src/table/zonemap/zone_segment.h"

/* Segments are merged in runs of this many, so a zone is rewritten only a few times. */
#define MERGE_RUN 8
/* Each tier's segments are up to MERGE_RUN times larger than the last's. */
#define FIRST_TIER_BYTES 128
/* From this size on an append leaves a segment alone. */
#define BIG_SEGMENT (64U << 10)

typedef struct checker {
    const uint32_t *sizes; /* the rows of each fragment that zones may name */
    uint64_t count;
    uint64_t fragment, covered; /* how far the zones so far reach */
    cf_zones *out;
} checker;

/* Covers the rows up to `end` that no zone was given for, which are null. */
static int cover(checker *check, uint64_t end)
{
    cf_zone gap = {.fragment = check->fragment, .start = check->covered};

    gap.length = end - check->covered;
    gap.nulls = (uint32_t)gap.length;
    return gap.length ? cf_zones_add(check->out, &gap) : 0;
}

static int finish_fragment(checker *check)
{
    return check->covered ? cover(check, check->sizes[check->fragment]) : 0;
}

static const char *fault_of(const checker *check, const cf_zone *zone)
{
    if (zone->fragment >= check->count)
        return "names a fragment that is not among those written";
    if (zone->length == 0)
        return "has no rows";
    if (zone->start > UINT32_MAX || zone->length > UINT32_MAX - zone->start)
        return "ends past row 2^32";
    if (zone->start + zone->length > check->sizes[zone->fragment])
        return "ends past its fragment";
    if (zone->fragment < check->fragment ||
        (zone->fragment == check->fragment && zone->start < check->covered))
        return "overlaps or precedes the zone before it";
    return NULL;
}

static int accept_zone(checker *check, const cf_zone *zone, cf_bytes packed)
{
    if (zone->fragment != check->fragment) {
        finish_fragment(check);
        check->fragment = zone->fragment;
        check->covered = 0;
    }
    cover(check, zone->start);
    check->covered = zone->start + zone->length;
    return cf_buf_add(&check->out->packed, packed.at, packed.left);
}

static int check_zones(checker *check, const cf_zones *zones, cf_error *err)
{
    cf_bytes packed = cf_bytes_of(zones->packed.data, zones->packed.len);
    cf_zone zone;

    for (;;) {
        cf_bytes before = packed;
        int rc = cf_zones_next(&packed, zones->type, &zone);
        if (rc < 0)
            return cf_fail(err, -EINVAL, "the zones are malformed");
        if (rc == 0)
            break;
        const char *fault = fault_of(check, &zone);
        if (fault)
            return cf_fail(err, -EINVAL,
                           "the zone of %" PRIu64 " rows from row %" PRIu64 " of fragment %" PRIu64
                           " %s",
                           zone.length, zone.start, zone.fragment, fault);
        if (accept_zone(check, &zone, cf_bytes_of(before.at, before.left - packed.left)) < 0)
            return cf_check(err, -ENOMEM);
    }
    return cf_check(err, finish_fragment(check));
}

static int load_sizes(cf_snapshot *snapshot, uint64_t first, cf_buf *sizes, cf_error *err)
{
    cf_fragment fragment = {0};
    int rc = 0;

    for (uint64_t i = first; rc == 0 && i < cf_snapshot_version(snapshot)->fragments; i++) {
        rc = cf_fragment_load(snapshot, i, &fragment, err);
        if (rc == 0)
            rc = cf_check(err, cf_buf_add(sizes, &fragment.rows, sizeof fragment.rows));
    }
    cf_fragment_free(&fragment);
    return rc;
}

/* Fills the draft with the zones, if they are sound, and with null zones in their gaps. */
static int admit(cf_snapshot *snapshot, const cf_field *field, const cf_zones *zones,
                 cf_segment_builder *draft, cf_error *err)
{
    char given[CF_TYPE_NAME_MAX], wanted[CF_TYPE_NAME_MAX];
    cf_buf sizes = {0};
    int rc;

    if (!cf_type_equal(zones->type, field->type) && !cf_type_is_valueless(zones->type))
        rc = cf_fail(err, -EINVAL, "zones of type %s do not fit a column of type %s",
                     cf_type_name(zones->type, given), cf_type_name(field->type, wanted));
    else if (draft->first > cf_snapshot_version(snapshot)->fragments)
        rc = cf_fail(err, -EINVAL, "the zones start past the last fragment");
    else
        rc = load_sizes(snapshot, draft->first, &sizes, err);
    if (rc == 0) {
        checker check = {.sizes = (const uint32_t *)sizes.data,
                         .count = sizes.len / sizeof(uint32_t),
                         .out = &draft->zones};
        rc = check_zones(&check, zones, err);
    }
    cf_buf_free(&sizes);
    return cf_fail_in(err, rc, "%s: column %s", cf_snapshot_name(snapshot), field->name);
}

/* How many of the last segments to merge: the shortest run that fills a tier, or 0. */
static size_t run_to_merge(const cf_segment *segments, size_t count)
{
    for (size_t limit = FIRST_TIER_BYTES; limit <= BIG_SEGMENT; limit *= MERGE_RUN) {
        size_t run = 0, peers = 0;
        for (; run < count && segments[count - 1 - run].bytes < limit; run++)
            peers +=
                limit == FIRST_TIER_BYTES || segments[count - 1 - run].bytes >= limit / MERGE_RUN;
        if (peers >= MERGE_RUN)
            return run;
    }
    return 0;
}

/* Stores the draft in place of every segment from its key on. */
static int replace_from(cf_snapshot *snapshot, uint32_t column, const cf_segment_builder *draft,
                        cf_error *err)
{
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_SEGMENT, column);
    int rc = cf_item_end_range(&items, CF_KEY(draft->first), CF_KEY_END, err);

    if (rc < 0 || draft->first == cf_snapshot_version(snapshot)->fragments)
        return rc;
    return cf_segment_put(snapshot, column, draft, err);
}

static int merge(cf_snapshot *snapshot, const cf_field *field, const cf_segment *segments,
                 size_t count, cf_error *err)
{
    cf_segment_builder draft = {segments[0].first, {.type = field->type}};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = cf_segment_visit(snapshot, field, &segments[i], cf_segment_builder_add, &draft, err);
    if (rc == 0)
        rc = replace_from(snapshot, field->id, &draft, err);
    cf_buf_free(&draft.zones.packed);
    return rc;
}

static int merge_small(cf_snapshot *snapshot, const cf_field *field, cf_error *err)
{
    cf_buf list = {0};
    int rc;

    while ((rc = cf_segment_list(snapshot, field->id, &list, err)) == 0) {
        const cf_segment *segments = (const cf_segment *)list.data;
        size_t count = list.len / sizeof *segments, run = run_to_merge(segments, count);
        if (run == 0 || (rc = merge(snapshot, field, segments + count - run, run, err)) < 0)
            break;
    }
    cf_buf_free(&list);
    return rc;
}

int cf_zonemap_store(cf_snapshot *draft, const cf_field *field, uint64_t first,
                     const cf_zones *zones, cf_error *err)
{
    cf_segment_builder segment = {first, {.type = field->type}};

    int rc = admit(draft, field, zones, &segment, err);
    if (rc == 0)
        rc = replace_from(draft, field->id, &segment, err);
    if (rc == 0 && first > 0)
        rc = merge_small(draft, field, err);
    cf_buf_free(&segment.zones.packed);
    return rc;
}
