/* Computing zones from stored pages: a whole column on the pool, or those over some blocks. */
#include <errno.h>

#include "src/base/ordered.h"
#include "src/table/layout/stored.h"
#include "src/table/zonemap/zone_segment.h"

#define WORKERS_MAX 16

/* One column of one fragment. Once loaded, any thread may compute its zones. */
typedef struct chunk {
    cf_task task;
    cf_store *store;
    cf_fragment fragment;
    cf_buf pages;
    cf_vector values;
    uint32_t decoded; /* the block in `values`, from 1 */
    uint64_t rows_per_zone;
    cf_zones zones;
    int rc;
    cf_error err;
} chunk;

static int chunk_load(chunk *work, cf_snapshot *snapshot, const cf_field *field, uint64_t fragment,
                      cf_error *err)
{
    int rc = cf_fragment_load(snapshot, fragment, &work->fragment, err);

    work->store = cf_snapshot_store(snapshot);
    work->zones.type = field->type;
    work->decoded = 0;
    return rc < 0 ? rc : cf_chunk_fetch(snapshot, field->id, &work->fragment, &work->pages, err);
}

static void chunk_free(void *memory)
{
    chunk *work = memory;

    cf_fragment_free(&work->fragment);
    cf_buf_free(&work->pages);
    cf_vector_free(&work->values);
    cf_buf_free(&work->zones.packed);
}

/* Adds the zone over rows [start, end). Ranges must ascend, so that each page decodes once. */
static int chunk_add_zone(chunk *work, uint32_t start, uint32_t end, cf_error *err)
{
    cf_zone zone = {.fragment = work->fragment.index, .start = start}, part;
    const cf_page_ref *pages = (const cf_page_ref *)work->pages.data;

    for (uint32_t i = work->decoded ? work->decoded - 1 : 0; start < end; i++) {
        const cf_block *block = &work->fragment.blocks[i];
        if (start >= block->start + block->rows)
            continue;
        if (work->decoded != i + 1) {
            int rc = cf_page_read(work->store, &pages[i], block->rows, work->zones.type,
                                  &work->values, err);
            if (rc < 0)
                return rc;
            work->decoded = i + 1;
        }
        uint32_t count = CF_MIN(end, block->start + block->rows) - start;
        cf_zone_compute(&work->values, start - block->start, count, &part);
        cf_zone_join(&zone, &part, work->zones.type);
        start += count;
    }
    return cf_check(err, cf_zones_add(&work->zones, &zone));
}

/* Where a zone ends: before the first live row that it has no room for. */
static uint32_t zone_end(const cf_fragment *fragment, uint32_t start, uint64_t live)
{
    if (live >= fragment->rows - start)
        return fragment->rows;
    if (!fragment->deleted)
        return start + (uint32_t)live;
    for (uint32_t row = start; row < fragment->rows; row++)
        if (!cf_bit_get(fragment->deleted, row) && live-- == 0)
            return row;
    return fragment->rows;
}

static void compute_chunk(cf_task *task)
{
    chunk *work = (chunk *)task;

    for (uint32_t start = 0, end; work->rc == 0 && start < work->fragment.rows; start = end) {
        end = zone_end(&work->fragment, start, work->rows_per_zone);
        work->rc = chunk_add_zone(work, start, end, &work->err);
    }
}

static int collect(cf_ordered *jobs, cf_zones *out, cf_error *err)
{
    chunk *work = cf_ordered_take(jobs);

    if (work->rc < 0)
        return cf_fail(err, work->rc, "%s", work->err.message);
    int rc = cf_buf_add(&out->packed, work->zones.packed.data, work->zones.packed.len);
    cf_buf_clear(&work->zones.packed);
    return cf_check(err, rc);
}

static int compute_all(cf_snapshot *snapshot, const cf_field *field, uint64_t rows_per_zone,
                       cf_zones *out, cf_error *err)
{
    uint64_t next = 0, end = cf_snapshot_version(snapshot)->fragments;
    cf_ordered jobs;
    int rc = cf_check(
        err, cf_ordered_open(&jobs, CF_MIN(2 * cf_pool_threads(), WORKERS_MAX), sizeof(chunk)));

    while (rc == 0 && (next < end || cf_ordered_count(&jobs))) {
        chunk *work = next < end ? cf_ordered_vacant(&jobs) : NULL;
        if (!work) {
            rc = collect(&jobs, out, err);
        } else if ((rc = chunk_load(work, snapshot, field, next++, err)) == 0) {
            work->rows_per_zone = rows_per_zone;
            cf_ordered_add(&jobs, compute_chunk, true, 0);
        }
    }
    cf_ordered_close(&jobs, chunk_free);
    return rc;
}

int cf_zonemap_compute(cf_snapshot *snapshot, const cf_field *field, uint64_t rows_per_zone,
                       cf_zones *out, cf_error *err)
{
    out->type = field->type;
    cf_buf_clear(&out->packed);
    int rc = rows_per_zone ? compute_all(snapshot, field, rows_per_zone, out, err)
                           : cf_fail(err, -EINVAL, "a zone needs at least one row");
    return cf_fail_in(err, rc, "%s: column %s", cf_snapshot_name(snapshot), field->name);
}

int cf_zonemap_rebuild(cf_snapshot *draft, const cf_field *field, uint64_t rows_per_zone,
                       cf_error *err)
{
    cf_zones zones = {0};

    if (field->type.kind == CF_BLOB)
        return 0;
    int rc = cf_zonemap_compute(draft, field, rows_per_zone, &zones, err);
    if (rc == 0)
        rc = cf_zonemap_store(draft, field, 0, &zones, err);
    cf_buf_free(&zones.packed);
    return rc;
}

typedef struct refresh {
    cf_snapshot *snapshot;
    const cf_field *field;
    const cf_zone *next, *end; /* the changed blocks that are left */
    cf_buf old;                /* of cf_zone: those of one segment */
    chunk work;                /* whose zones are the new segment's, numbered as in the dataset */
    cf_error *err;
} refresh;

static int keep_zone(void *list, const cf_zone *zone)
{
    return cf_buf_add(list, zone, sizeof *zone);
}

/* Adds the present zone over the range of a stored one, in the loaded fragment. */
static int renew(refresh *state, const cf_zone *old)
{
    uint64_t end = old->start + old->length;

    while (state->next < state->end && state->next->fragment == old->fragment &&
           state->next->start + state->next->length <= old->start)
        state->next++;
    const cf_zone *block = state->next;
    if (block == state->end || block->fragment != old->fragment || block->start >= end)
        return cf_check(state->err, cf_zones_add(&state->work.zones, old));
    if (block->start == old->start && block->length == old->length)
        return cf_check(state->err, cf_zones_add(&state->work.zones, block));
    return chunk_add_zone(&state->work, (uint32_t)old->start,
                          (uint32_t)CF_MIN(end, state->work.fragment.rows), state->err);
}

/* Adds the zones of the fragment of the next changed block, given its stored ones. */
static int renew_fragment(refresh *state, const cf_zone *old, size_t count)
{
    const cf_fragment *fragment = &state->work.fragment;
    int rc =
        chunk_load(&state->work, state->snapshot, state->field, state->next->fragment, state->err);

    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = renew(state, &old[i]);
    /* Where there were none, every row was null. */
    for (uint32_t i = 0; rc == 0 && count == 0 && i < fragment->block_count; i++) {
        const cf_block *block = &fragment->blocks[i];
        rc = renew(state,
                   &(cf_zone){fragment->index, block->start, block->rows, .nulls = block->rows});
    }
    while (rc == 0 && state->next < state->end && state->next->fragment == fragment->index)
        state->next++;
    return cf_fail_in(state->err, rc, "%s: column %s", cf_snapshot_name(state->snapshot),
                      state->field->name);
}

static int store_segment(refresh *state, uint64_t first)
{
    cf_zones *zones = &state->work.zones;
    cf_segment_builder builder = {first, {.type = zones->type}};
    cf_bytes packed = cf_bytes_of(zones->packed.data, zones->packed.len);
    cf_zone zone;
    int rc = 0;

    while (rc == 0 && cf_zones_next(&packed, zones->type, &zone) == 1)
        rc = cf_check(state->err, cf_segment_builder_add(&builder, &zone));
    if (rc == 0)
        rc = cf_segment_put(state->snapshot, state->field->id, &builder, state->err);
    cf_buf_free(&builder.zones.packed);
    return rc;
}

/* A segment of no bytes stands for the fragments before the first. */
static int renew_segment(refresh *state, const cf_segment *segment)
{
    cf_buf_clear(&state->old);
    cf_buf_clear(&state->work.zones.packed);
    int rc = segment->bytes ? cf_segment_visit(state->snapshot, state->field, segment, keep_zone,
                                               &state->old, state->err)
                            : 0;
    const cf_zone *old = (const cf_zone *)state->old.data;
    size_t at = 0, count = state->old.len / sizeof *old;

    while (rc == 0) {
        uint64_t changed =
            state->next < state->end ? CF_MIN(state->next->fragment, segment->end) : segment->end;
        for (; rc == 0 && at < count && old[at].fragment < changed; at++)
            rc = cf_check(state->err, cf_zones_add(&state->work.zones, &old[at]));
        if (rc < 0 || changed == segment->end)
            break;
        size_t first = at;
        while (at < count && old[at].fragment == changed)
            at++;
        rc = renew_fragment(state, at > first ? old + first : NULL, at - first);
    }
    return rc < 0 ? rc : store_segment(state, segment->first);
}

int cf_zonemap_refresh(cf_snapshot *draft, const cf_field *field, const cf_zone *blocks,
                       size_t count, cf_error *err)
{
    if (count == 0)
        return 0;
    refresh state = {draft,     field, blocks, blocks + count, .work.zones.type = field->type,
                     .err = err};
    cf_buf list = {0};
    int rc = cf_segment_list(state.snapshot, field->id, &list, err);
    const cf_segment *segments = (const cf_segment *)list.data;
    size_t stored = list.len / sizeof *segments;
    cf_segment before = {.end = stored ? segments->first
                                       : cf_snapshot_version(state.snapshot)->fragments};

    for (size_t i = 0; rc == 0 && i <= stored && state.next < state.end; i++) {
        const cf_segment *segment = i ? &segments[i - 1] : &before;
        if (state.next->fragment < segment->end)
            rc = renew_segment(&state, segment);
    }
    chunk_free(&state.work);
    cf_buf_free(&list);
    cf_buf_free(&state.old);
    return rc;
}
