#include "src/query/cursor.h"

#include <errno.h>
#include <stdlib.h>

#include "src/base/cancel.h"
#include "src/query/pick/pick.h"
#include "src/query/plan.h"
#include "src/query/scout.h"
#include "src/query/selection.h"

#define MADE_UP_ROWS 4096U

struct cf_cursor {
    cf_view *view;
    const cf_plan *plan;
    const cf_selection *selection; /* NULL for all live rows */
    uint64_t next_fragment;
    uint32_t next_block;

    bool loaded;
    cf_fragment fragment;
    cf_buf chunks;  /* for each of the plan's pages, a cf_page_ref for each block */
    cf_scout scout; /* has a cursor if the store fetches its data */
};

static int open_cursor(cf_view *view, uint64_t fragment, uint32_t block, cf_cursor **out,
                       cf_error *err)
{
    const cf_selection *selection;
    int rc = cf_selection_of(view, &selection, err);

    *out = rc < 0 ? NULL : malloc(sizeof **out);
    if (!*out)
        return rc < 0 ? rc : cf_check(err, -ENOMEM);
    **out = (cf_cursor){
        .view = cf_view_retain(view), .plan = cf_view_plan(view), .selection = selection};
    cf_cursor_seek(*out, fragment, block);
    return 0;
}

int cf_cursor_open(cf_view *view, uint64_t fragment, uint32_t block, cf_cursor **out, cf_error *err)
{
    int rc = open_cursor(view, fragment, block, out, err);

    if (rc == 0 && cf_store_fetcher(cf_view_plan(view)->store)->prefetch)
        open_cursor(view, fragment, block, &(*out)->scout.cursor, NULL);
    return rc;
}

int cf_cursor_of_plan(const cf_plan *plan, cf_cursor **out, cf_error *err)
{
    if (!(*out = calloc(1, sizeof **out)))
        return cf_check(err, -ENOMEM);
    (*out)->plan = plan;
    return 0;
}

void cf_cursor_seek(cf_cursor *cursor, uint64_t fragment, uint32_t block)
{
    cursor->next_fragment = fragment;
    cursor->next_block = block;
}

void cf_cursor_close(cf_cursor *cursor)
{
    if (!cursor)
        return;
    cf_scout_free(&cursor->scout);
    cf_fragment_free(&cursor->fragment);
    cf_buf_free(&cursor->chunks);
    cf_view_close(cursor->view);
    free(cursor);
}

static int load_fragment(cf_cursor *cursor, cf_error *err)
{
    const cf_plan *plan = cursor->plan;
    const cf_fragment *fragment = &cursor->fragment;

    if (cursor->loaded && fragment->index == cursor->next_fragment)
        return 0;
    cursor->loaded = false;
    int rc = cf_fragment_load(plan->snapshot, cursor->next_fragment, &cursor->fragment, err);
    if (rc < 0)
        return rc;
    size_t chunk_bytes = fragment->block_count * sizeof(cf_page_ref);
    rc = cf_check(err, cf_buf_reserve(&cursor->chunks, cf_plan_pages(plan) * chunk_bytes));
    for (size_t i = 0; rc == 0 && fragment->live && i < cf_plan_pages(plan); i++) {
        cf_page_ref *pages = (cf_page_ref *)(cursor->chunks.data + i * chunk_bytes);
        if (cf_plan_source(plan, i) == CF_DISTANCE_ID)
            memset(pages, 0, chunk_bytes);
        else
            rc = cf_chunk_load(plan->snapshot, cf_plan_source(plan, i), fragment, pages, err);
    }
    cursor->loaded = rc == 0;
    return rc;
}

static void drop_deleted(cf_slice *slice, const cf_fragment *fragment)
{
    uint32_t rows[CF_PAGE_ROWS];
    uint32_t live = cf_fragment_live_rows(fragment, slice->block, rows);

    cf_slice_keep_none(slice);
    for (uint32_t i = 0; i < live; i++)
        cf_slice_keep(slice, rows[i]);
}

static int fill_live(const cf_cursor *cursor, uint32_t index, cf_slice *slice, cf_error *err)
{
    const cf_fragment *fragment = &cursor->fragment;
    const cf_block *block = &fragment->blocks[index];
    const cf_page_ref *chunks = (const cf_page_ref *)cursor->chunks.data;
    int rc = cf_cancel_check(err);

    if (rc < 0 || (rc = cf_slice_reset(slice, cursor->plan, block->rows, err)) < 0)
        return rc;
    slice->fragment = fragment->index;
    slice->block = index;
    slice->address = fragment->address + block->start;
    slice->position = cf_position(fragment->index, block->start);
    slice->live = block->live;
    for (size_t i = 0; i < cf_plan_pages(cursor->plan); i++)
        slice->pages[i] = chunks[i * fragment->block_count + index];
    if (block->live < block->rows)
        drop_deleted(slice, fragment);
    return 0;
}

int cf_cursor_find(cf_cursor *cursor, uint64_t position, cf_slice *slice, cf_error *err)
{
    const cf_fragment *fragment = &cursor->fragment;
    uint32_t low = 0;

    cursor->next_fragment = cf_position_fragment(position);
    int rc = load_fragment(cursor, err);
    if (rc < 0)
        return rc;
    for (uint32_t high = fragment->block_count; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        *(fragment->blocks[middle].start <= (uint32_t)position ? &low : &high) = middle;
    }
    return fill_live(cursor, low, slice, err);
}

/* Returns 1, 0 if no row of the block can match, or -errno. */
static int fill_slice(const cf_cursor *cursor, uint32_t index, cf_slice *slice, cf_error *err)
{
    const cf_plan *plan = cursor->plan;
    const cf_block *block = &cursor->fragment.blocks[index];
    uint64_t start = cf_position(cursor->fragment.index, block->start), end = start + block->rows;

    if (block->live == 0 || cf_selection_next(cursor->selection, plan->pick, start) >= end)
        return 0;
    int rc = fill_live(cursor, index, slice, err);
    if (rc < 0)
        return rc;
    if (plan->pick)
        cf_pick_narrow(plan->pick, slice);
    slice->untested = cf_selection_untested(cursor->selection, start, end);
    slice->whole = slice->untested == 0 && !plan->derived &&
                   (!plan->pick || cf_slice_kept_count(slice) == slice->live);
    slice->selection = cf_selection_serial(cursor->selection);
    return 1;
}

static int next_made_up(cf_cursor *cursor, cf_slice *slice, cf_error *err)
{
    const cf_plan *plan = cursor->plan;
    uint64_t rank = (uint64_t)cursor->next_block * MADE_UP_ROWS;

    if (cursor->next_fragment > 0 || rank >= plan->pick->count)
        return 0;
    int rc =
        cf_slice_reset(slice, plan, (uint32_t)CF_MIN(plan->pick->count - rank, MADE_UP_ROWS), err);
    if (rc < 0)
        return rc;
    slice->fragment = 0;
    slice->block = cursor->next_block++;
    slice->address = slice->position = rank;
    slice->made_up = true;
    for (size_t i = 0; i < cf_plan_pages(plan); i++)
        slice->pages[i] = (cf_page_ref){0};
    return 1;
}

/* Moves past fragments that zones rule out, and returns whether one is left. */
static bool skip_fragments(cf_cursor *cursor)
{
    uint64_t count = cf_fragment_count(cursor->plan->snapshot);

    if (cursor->next_fragment >= count)
        return false;
    uint64_t position = cf_selection_next(cursor->selection, cursor->plan->pick,
                                          cf_position(cursor->next_fragment, 0));
    if (cf_position_fragment(position) > cursor->next_fragment)
        cf_cursor_seek(cursor, CF_MIN(cf_position_fragment(position), count), 0);
    return cursor->next_fragment < count;
}

int cf_cursor_next(cf_cursor *cursor, cf_slice *slice, cf_error *err)
{
    const uint64_t fragment = cursor->next_fragment;
    const uint32_t block = cursor->next_block;

    if (cf_pick_is_ranked(cursor->plan->pick))
        return next_made_up(cursor, slice, err);
    for (; skip_fragments(cursor); cf_cursor_seek(cursor, cursor->next_fragment + 1, 0)) {
        int rc = load_fragment(cursor, err);
        while (rc == 0 && cursor->next_block < cursor->fragment.block_count) {
            rc = fill_slice(cursor, cursor->next_block, slice, err);
            cursor->next_block += rc >= 0;
        }
        if (rc > 0 && cursor->scout.cursor)
            cf_scout_follow(&cursor->scout, slice, fragment, block);
        if (rc != 0)
            return rc;
    }
    return 0;
}
