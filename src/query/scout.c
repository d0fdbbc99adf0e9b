#include "src/query/scout.h"

#include "src/query/plan.h"
#include "src/store/datafile.h"

#define FIRST_BYTES (UINT64_C(512) << 10)
#define FIRST_DOUBLINGS 5
#define AHEAD_BYTES (UINT64_C(48) << 20)
/* Fetching a smaller gap costs less than another request. */
#define GAP_BYTES (128U << 10)

typedef struct range {
    uint64_t file, start, end;
} range;

static void announce(cf_store *store, range *r)
{
    if (r->end > r->start)
        cf_datafile_prefetch(store, r->file, r->start, r->end - r->start);
    *r = (range){0};
}

static uint64_t bytes_of(const cf_slice *slice)
{
    uint64_t bytes = 1;

    for (size_t i = 0; i < cf_plan_pages(slice->plan); i++)
        bytes += slice->pages[i].size;
    return bytes;
}

static void note(cf_scout *scout, const cf_slice *slice)
{
    for (size_t i = 0; i < cf_plan_pages(slice->plan); i++) {
        const cf_page_ref *page = &slice->pages[i];
        range *r = (range *)scout->ranges.data + i;
        if (page->size == 0 || (i >= slice->plan->columns.count && !slice->untested))
            continue;
        if (page->file != r->file || page->offset < r->start || page->offset > r->end + GAP_BYTES) {
            announce(slice->plan->store, r);
            *r = (range){page->file, page->offset, page->offset};
        }
        r->end = CF_MAX(r->end, page->offset + page->size);
    }
    scout->seen += bytes_of(slice);
}

/* A failure is left for the reader to meet. */
void cf_scout_follow(cf_scout *scout, const cf_slice *slice, uint64_t fragment, uint32_t block)
{
    size_t pages = cf_plan_pages(slice->plan);

    if (pages == 0 || cf_buf_reserve(&scout->ranges, pages * sizeof(range)) < 0)
        return;
    memset(scout->ranges.data, 0, pages * sizeof(range));
    if (scout->steps == 0 || fragment != scout->fragment || block != scout->block) {
        scout->steps = scout->seen = scout->read = 0;
        cf_cursor_seek(scout->cursor, slice->fragment, slice->block);
    }
    scout->fragment = slice->fragment;
    scout->block = slice->block + 1;
    uint64_t lead =
        CF_MIN((FIRST_BYTES << CF_MIN(scout->steps, FIRST_DOUBLINGS)) + scout->read, AHEAD_BYTES);
    if (scout->seen <= scout->read + lead / 2)
        while (scout->seen < scout->read + lead &&
               cf_cursor_next(scout->cursor, &scout->slice, NULL) > 0)
            note(scout, &scout->slice);
    for (size_t i = 0; i < pages; i++)
        announce(slice->plan->store, (range *)scout->ranges.data + i);
    scout->steps++;
    scout->read += bytes_of(slice);
}

void cf_scout_free(cf_scout *scout)
{
    cf_cursor_close(scout->cursor);
    cf_slice_free(&scout->slice);
    cf_buf_free(&scout->ranges);
}
