#include "src/query/prefetch.h"

#include <errno.h>
#include <stdlib.h>

#include "src/base/ordered.h"

#define DEPTH_MAX 32
/* What the blocks in flight may take, as far as their types tell. */
#define AHEAD_BYTES (256U << 20)
/* Fewer values than this decode faster than another thread wakes. */
#define SMALL_JOB 2048
#define SMALL_JOB_BYTES (64U << 10)

typedef struct job {
    cf_task task;
    const cf_prefetch *prefetch;
    cf_slice slice;
    cf_batch batch;
    int rc;
    cf_error err;
} job;

struct cf_prefetch {
    cf_slice_source source;
    cf_prefetch_fn read;
    const void *context;
    bool drained;
    cf_ordered jobs;
    const job *latest; /* that was taken; if it failed, it stays */
};

static size_t depth_for(const cf_plan *plan)
{
    size_t block_bytes = (cf_plan_pages(plan) + 1) * CF_PAGE_ROWS * sizeof(cf_i128);

    /* Only its own thread may read a draft, which may change between batches. */
    if (cf_pool_threads() == 1 || (plan->snapshot && cf_snapshot_is_draft(plan->snapshot)))
        return 1;
    size_t depth = CF_MIN(2 * cf_pool_threads() + 2, DEPTH_MAX);
    return CF_MAX(2, CF_MIN(depth, AHEAD_BYTES / block_bytes));
}

static void close_source(const cf_slice_source *source)
{
    if (source->close)
        source->close(source->context);
}

int cf_prefetch_open(const cf_plan *plan, cf_slice_source source, cf_prefetch **out, cf_error *err)
{
    cf_prefetch *prefetch = calloc(1, sizeof *prefetch);

    *out = NULL;
    if (!prefetch || cf_ordered_open(&prefetch->jobs, depth_for(plan), sizeof(job)) < 0) {
        free(prefetch);
        close_source(&source);
        return cf_check(err, -ENOMEM);
    }
    prefetch->source = source;
    *out = prefetch;
    return 0;
}

void cf_prefetch_read_with(cf_prefetch *prefetch, cf_prefetch_fn read, const void *context)
{
    prefetch->read = read;
    prefetch->context = context;
}

static void run_job(cf_task *task)
{
    job *work = (job *)task;
    const cf_prefetch *prefetch = work->prefetch;

    work->rc = prefetch->read
                   ? prefetch->read(prefetch->context, &work->slice, &work->batch, &work->err)
                   : cf_slice_read(&work->slice, &work->batch, &work->err);
}

static bool is_small(const cf_slice *slice)
{
    size_t pages = slice->untested ? cf_plan_pages(slice->plan) : slice->plan->columns.count;
    size_t bytes = 0;

    for (size_t i = 0; i < pages; i++)
        bytes += slice->pages[i].size;
    return slice->rows * pages < SMALL_JOB && bytes < SMALL_JOB_BYTES;
}

static void start_jobs(cf_prefetch *prefetch)
{
    for (job *work; !prefetch->drained && (work = cf_ordered_vacant(&prefetch->jobs));) {
        work->prefetch = prefetch;
        int rc = work->rc =
            prefetch->source.next(prefetch->source.context, &work->slice, &work->err);
        prefetch->drained = rc <= 0;
        if (rc < 0)
            cf_ordered_add(&prefetch->jobs, NULL, false, 0);
        else if (rc > 0)
            cf_ordered_add(&prefetch->jobs, run_job,
                           prefetch->jobs.depth > 1 && !is_small(&work->slice), 0);
    }
}

int cf_prefetch_next(cf_prefetch *prefetch, cf_batch *batch, cf_error *err)
{
    while (!prefetch->latest || prefetch->latest->rc >= 0) {
        start_jobs(prefetch);
        job *work = cf_ordered_take(&prefetch->jobs);
        if (!work)
            return 0;
        prefetch->latest = work;
        if (work->rc == 0 && work->batch.rows) {
            cf_batch_swap(batch, &work->batch);
            return 1;
        }
    }
    return cf_fail(err, prefetch->latest->rc, "%s", prefetch->latest->err.message);
}

const cf_slice *cf_prefetch_slice(const cf_prefetch *prefetch)
{
    return &prefetch->latest->slice;
}

static void release_job(void *work)
{
    cf_slice_free(&((job *)work)->slice);
    cf_batch_free(&((job *)work)->batch);
}

void cf_prefetch_close(cf_prefetch *prefetch)
{
    if (!prefetch)
        return;
    cf_ordered_close(&prefetch->jobs, release_job);
    close_source(&prefetch->source);
    free(prefetch);
}

/* A cursor that leaves out the rows before an address. */
typedef struct view_source {
    cf_cursor *cursor;
    uint64_t start;
} view_source;

static int next_of_view(void *context, cf_slice *slice, cf_error *err)
{
    view_source *source = context;
    int rc;

    do
        rc = cf_cursor_next(source->cursor, slice, err);
    while (rc > 0 && slice->address + slice->rows <= source->start);
    if (rc <= 0 || slice->address >= source->start)
        return rc;
    /* Other readers share the block's matches, so those are found first. */
    if ((rc = cf_slice_filter(slice, err)) < 0)
        return rc;
    for (uint32_t row = 0; row < source->start - slice->address; row++)
        cf_slice_drop(slice, row);
    slice->whole = false;
    return 1;
}

static void close_view_source(void *source)
{
    cf_cursor_close(((view_source *)source)->cursor);
    free(source);
}

static int fragment_at(cf_snapshot *snapshot, uint64_t address, uint64_t *index, cf_error *err)
{
    cf_fragment fragment = {0};
    int rc = 0;

    if (address >= cf_snapshot_version(snapshot)->end)
        fragment.index = cf_fragment_count(snapshot);
    else if (address > 0)
        rc = cf_fragment_find(snapshot, address, &fragment, err);
    *index = fragment.index;
    cf_fragment_free(&fragment);
    return rc;
}

int cf_prefetch_of_view(cf_view *view, uint64_t start, cf_prefetch **out, cf_error *err)
{
    view_source *source = calloc(1, sizeof *source);
    uint64_t fragment;

    *out = NULL;
    if (!source)
        return cf_check(err, -ENOMEM);
    source->start = start;
    int rc = fragment_at(cf_view_snapshot(view), start, &fragment, err);
    if (rc == 0)
        rc = cf_cursor_open(view, fragment, 0, &source->cursor, err);
    if (rc < 0) {
        free(source);
        return rc;
    }
    return cf_prefetch_open(cf_view_plan(view),
                            (cf_slice_source){next_of_view, close_view_source, source}, out, err);
}

int cf_prefetch_of_column(const cf_view *view, const cf_field *field, cf_prefetch **out,
                          cf_error *err)
{
    cf_view *narrow;
    int rc = cf_view_project(view, field, field ? 1 : 0, &narrow, err);

    *out = NULL;
    if (rc == 0)
        rc = cf_prefetch_of_view(narrow, 0, out, err);
    cf_view_close(narrow);
    return rc;
}
