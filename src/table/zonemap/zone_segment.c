#include "src/table/zonemap/zone_segment.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd.h>

/* zstd needs at least a few bytes for each block of 128 KiB, so a larger claim is damage. */
#define EXPANSION_MAX (ZSTD_BLOCKSIZE_MAX / 3)

int cf_segment_encode(const cf_zones *zones, cf_buf *out)
{
    size_t room = ZSTD_compressBound(zones->packed.len);
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    int rc = -ENOMEM;

    cf_buf_clear(out);
    cf_type_encode(zones->type, out);
    if (!zstd || out->failed || cf_buf_reserve(out, room) < 0)
        goto out;
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    size_t len =
        ZSTD_compress2(zstd, out->data + out->len, room, zones->packed.data, zones->packed.len);
    if (!ZSTD_isError(len)) {
        out->len += len;
        rc = 0;
    }
out:
    ZSTD_freeCCtx(zstd);
    return rc;
}

int cf_segment_decode(cf_bytes stored, cf_zones *out)
{
    if (!cf_type_decode(&stored, &out->type))
        return -EBADMSG;
    unsigned long long len = ZSTD_getFrameContentSize(stored.at, stored.left);
    if (len / EXPANSION_MAX > stored.left)
        return -EBADMSG;
    cf_buf_clear(&out->packed);
    ZSTD_DCtx *zstd = cf_buf_reserve(&out->packed, len + 1) == 0 ? ZSTD_createDCtx() : NULL;
    if (!zstd)
        return -ENOMEM;
    size_t got = ZSTD_decompressDCtx(zstd, out->packed.data, len, stored.at, stored.left);
    ZSTD_freeDCtx(zstd);
    if (got != len)
        return -EBADMSG;
    out->packed.len = got;
    return 0;
}

static int list_one(void *list, const cf_item *item, cf_error *err)
{
    cf_segment segment = {.first = (uint64_t)item->key.number, .bytes = item->value.left};

    return cf_check(err, cf_buf_add(list, &segment, sizeof segment));
}

int cf_segment_list(cf_snapshot *snapshot, uint32_t column, cf_buf *list, cf_error *err)
{
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_SEGMENT, column);
    uint64_t end = cf_snapshot_version(snapshot)->fragments;

    cf_buf_clear(list);
    int rc = cf_item_scan_sizes(&items, CF_KEY(0), CF_KEY(end), list_one, list, err);
    cf_segment *segments = (cf_segment *)list->data;
    for (size_t i = list->len / sizeof *segments; i-- > 0; end = segments[i].first)
        segments[i].end = end;
    return rc < 0 ? rc : 0;
}

static int visit_zones(const cf_zones *zones, const cf_segment *segment, cf_zone_fn visit,
                       void *context)
{
    cf_bytes packed = cf_bytes_of(zones->packed.data, zones->packed.len);
    cf_zone zone;
    int rc;

    while ((rc = cf_zones_next(&packed, zones->type, &zone)) == 1) {
        if (zone.fragment >= segment->end - segment->first)
            return 0;
        zone.fragment += segment->first;
        if ((rc = visit(context, &zone)) < 0)
            break;
    }
    return rc;
}

int cf_segment_visit(cf_snapshot *snapshot, const cf_field *field, const cf_segment *segment,
                     cf_zone_fn visit, void *context, cf_error *err)
{
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_SEGMENT, field->id);
    cf_buf stored = {0};
    cf_zones zones = {0};

    int rc = cf_item_get(&items, CF_KEY(segment->first), &stored, err);
    if (rc < 0)
        goto out;
    rc = rc ? cf_segment_decode(cf_bytes_of(stored.data, stored.len), &zones) : -EBADMSG;
    /* Zones made before a column had a type count only nulls, and stay true. */
    if (rc == 0 && !cf_type_equal(zones.type, field->type) && !cf_type_is_valueless(zones.type))
        rc = -EBADMSG;
    if (rc == 0)
        rc = visit_zones(&zones, segment, visit, context);
    if (rc == -EBADMSG)
        rc = cf_fail(err, -EIO,
                     "%s: column %s: the zonemap from fragment %" PRIu64
                     " is damaged; colfs index rebuilds it",
                     cf_snapshot_name(snapshot), field->name, segment->first);
    else
        cf_check(err, rc);
out:
    cf_buf_free(&stored);
    cf_buf_free(&zones.packed);
    return rc;
}

int cf_segment_builder_add(void *builder, const cf_zone *zone)
{
    cf_segment_builder *to = builder;
    cf_zone moved = *zone;

    moved.fragment -= to->first;
    return cf_zones_add(&to->zones, &moved);
}

int cf_segment_put(cf_snapshot *snapshot, uint32_t column, const cf_segment_builder *builder,
                   cf_error *err)
{
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_SEGMENT, column);
    cf_buf stored = {0};

    int rc = cf_check(err, cf_segment_encode(&builder->zones, &stored));
    if (rc == 0)
        rc = cf_item_put(&items, CF_KEY(builder->first), stored.data, stored.len, err);
    cf_buf_free(&stored);
    return rc;
}

int cf_zonemap_segments(cf_snapshot *snapshot, uint32_t column, uint64_t *count, cf_error *err)
{
    cf_buf list = {0};
    int rc = cf_segment_list(snapshot, column, &list, err);

    *count = list.len / sizeof(cf_segment);
    cf_buf_free(&list);
    return rc;
}

static int visit_tail(cf_snapshot *snapshot, const cf_field *field, cf_zone_fn visit, void *context,
                      cf_error *err)
{
    cf_zone zone = {.fragment = cf_snapshot_version(snapshot)->fragments};
    cf_fragment tail = {0};
    cf_vector values = {0};
    cf_page_ref page;

    if (zone.fragment == cf_fragment_count(snapshot))
        return 0;
    int rc = cf_fragment_load(snapshot, zone.fragment, &tail, err);
    if (rc == 0)
        rc = cf_chunk_load(snapshot, field->id, &tail, &page, err);
    if (rc == 0)
        rc = cf_page_read(cf_snapshot_store(snapshot), &page, tail.rows, field->type, &values, err);
    if (rc == 0) {
        cf_zone_compute(&values, 0, values.count, &zone);
        rc = cf_check(err, visit(context, &zone));
    }
    cf_vector_free(&values);
    cf_fragment_free(&tail);
    return rc;
}

int cf_zonemap_visit(cf_snapshot *snapshot, const cf_field *field, cf_zone_fn visit, void *context,
                     cf_error *err)
{
    cf_buf list = {0};
    int rc = cf_segment_list(snapshot, field->id, &list, err);
    const cf_segment *segments = (const cf_segment *)list.data;

    for (size_t i = 0; rc == 0 && i < list.len / sizeof *segments; i++)
        rc = cf_segment_visit(snapshot, field, &segments[i], visit, context, err);
    cf_buf_free(&list);
    return rc < 0 ? rc : visit_tail(snapshot, field, visit, context, err);
}
