/* Computing zones from stored pages: a whole column on the pool, or those over one block. */
#include <errno.h>
#include <stdlib.h>

#include "src/base/pool.h"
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

static void chunk_free(chunk *work)
{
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

/* Waits for a worker and moves its zones to `out`, unless `rc` is already a failure. */
static int collect(chunk *work, cf_zones *out, int rc, cf_error *err)
{
    cf_task_wait(&work->task);
    if (rc == 0 && work->rc < 0)
        rc = cf_fail(err, work->rc, "%s", work->err.message);
    if (rc == 0 && work->zones.packed.len)
        rc = cf_check(err,
                      cf_buf_add(&out->packed, work->zones.packed.data, work->zones.packed.len));
    cf_buf_clear(&work->zones.packed);
    return rc;
}

static int compute_all(cf_snapshot *snapshot, const cf_field *field, uint64_t rows_per_zone,
                       cf_zones *out, cf_error *err)
{
    size_t depth = CF_MIN(2 * cf_pool_threads(), WORKERS_MAX);
    chunk *ring = calloc(depth, sizeof *ring);
    uint64_t next = 0;
    int rc = 0;

    if (!ring)
        return cf_check(err, -ENOMEM);
    for (; rc == 0 && next < cf_snapshot_version(snapshot)->fragments; next++) {
        chunk *work = &ring[next % depth];
        rc = collect(work, out, rc, err);
        work->rows_per_zone = rows_per_zone;
        if (rc == 0 && (rc = chunk_load(work, snapshot, field, next, err)) == 0)
            cf_task_submit(&work->task, compute_chunk);
    }
    for (size_t i = 0; i < depth; i++) {
        rc = collect(&ring[(next + i) % depth], out, rc, err);
        chunk_free(&ring[(next + i) % depth]);
    }
    free(ring);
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

int cf_zonemap_rebuild(cf_txn *txn, const cf_field *field, uint64_t rows_per_zone, cf_error *err)
{
    cf_zones zones = {0};

    if (field->type.kind == CF_BLOB)
        return 0;
    int rc = cf_zonemap_compute(cf_txn_snapshot(txn), field, rows_per_zone, &zones, err);
    if (rc == 0)
        rc = cf_zonemap_store(txn, field, 0, &zones, err);
    cf_buf_free(&zones.packed);
    return rc;
}

/* The zones of a segment: before one fragment, in it, and after it. */
typedef struct refresh {
    const cf_block *block;
    uint64_t fragment;
    cf_segment_builder draft;
    cf_buf own; /* the fragment's old zones, as cf_zone entries */
    cf_segment_builder after;
} refresh;

static int sort_zone(void *context, const cf_zone *zone)
{
    refresh *state = context;

    if (zone->fragment == state->fragment)
        return cf_buf_add(&state->own, zone, sizeof *zone);
    return cf_segment_builder_add(zone->fragment < state->fragment ? &state->draft : &state->after,
                                  zone);
}

/* Leaves the fragment's zones in work->zones: the old ones, but anew where the block lies. */
static int recompute(chunk *work, const refresh *state, cf_error *err)
{
    const cf_zone *old = (const cf_zone *)state->own.data;
    const cf_block *block = state->block;
    int rc = 0;

    if (state->own.len == 0)
        for (uint32_t i = 0; rc == 0 && i < work->fragment.block_count; i++) {
            block = &work->fragment.blocks[i];
            rc = chunk_add_zone(work, block->start, block->start + block->rows, err);
        }
    for (size_t i = 0; rc == 0 && i < state->own.len / sizeof *old; i++) {
        uint64_t start = old[i].start, end = start + old[i].length;
        if (end <= block->start || start >= block->start + block->rows)
            rc = cf_check(err, cf_zones_add(&work->zones, &old[i]));
        else
            rc = chunk_add_zone(work, (uint32_t)start, (uint32_t)CF_MIN(end, work->fragment.rows),
                                err);
    }
    return rc;
}

static int splice(refresh *state, const cf_zones *own)
{
    cf_bytes packed = cf_bytes_of(own->packed.data, own->packed.len);
    const cf_buf *after = &state->after.zones.packed;
    cf_zone zone;
    int rc = 0;

    while (rc == 0 && cf_zones_next(&packed, own->type, &zone) == 1)
        rc = cf_segment_builder_add(&state->draft, &zone);
    return rc < 0 || !after->len ? rc
                                 : cf_buf_add(&state->draft.zones.packed, after->data, after->len);
}

int cf_zonemap_refresh(cf_txn *txn, const cf_field *field, const cf_fragment *fragment,
                       uint32_t block, cf_error *err)
{
    cf_snapshot *snapshot = cf_txn_snapshot(txn);
    refresh state = {.block = &fragment->blocks[block], .fragment = fragment->index};
    const cf_segment *home = NULL;
    cf_buf list = {0};
    chunk work = {0};

    if (fragment->index >= cf_snapshot_version(snapshot)->fragments)
        return 0; /* The tail has no stored zones. */
    int rc = cf_segment_list(snapshot, field->id, &list, err);
    const cf_segment *segments = (const cf_segment *)list.data;
    for (size_t i = 0; i < list.len / sizeof *segments && segments[i].first <= fragment->index; i++)
        home = &segments[i];
    state.draft = state.after = (cf_segment_builder){home ? home->first : 0, {.type = field->type}};
    if (rc == 0 && home)
        rc = cf_segment_visit(snapshot, field, home, sort_zone, &state, err);
    if (rc == 0)
        rc = chunk_load(&work, snapshot, field, fragment->index, err);
    if (rc == 0)
        rc = cf_fail_in(err, recompute(&work, &state, err), "%s: column %s",
                        cf_snapshot_name(snapshot), field->name);
    if (rc == 0)
        rc = cf_check(err, splice(&state, &work.zones));
    if (rc == 0)
        rc = cf_segment_put(snapshot, field->id, &state.draft, err);
    chunk_free(&work);
    cf_buf_free(&list);
    cf_buf_free(&state.own);
    cf_buf_free(&state.draft.zones.packed);
    cf_buf_free(&state.after.zones.packed);
    return rc;
}
