#include "src/format/text/pipeline.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/cancel.h"
#include "src/base/ordered.h"
#include "src/format/text/columns.h"

#define JOBS_MAX 16
/* No further grid is cut while those under way hold this much. */
#define FLIGHT_BYTES (32U << 20)
/* One is the rule. Only a file that changes while it is read could need many. */
#define RESTARTS_MAX 8

typedef struct job {
    cf_task task;
    cf_conversion conversion;
    size_t column_cap;
    int rc;
} job;

typedef struct pipeline {
    cf_reader reader;
    cf_records *records;
    cf_source_options options;
    cf_schema target;
    unsigned flags;
    cf_buf *report;
    cf_columns columns;

    cf_ordered jobs;
    bool drained;     /* the last grid was cut, or cutting failed */
    cf_error failure; /* of cutting, held back until the grids before it are judged */
    bool surveying;   /* what was given out is void, and only evidence is gathered */
    bool surveyed;    /* the evidence is that of every row */
    bool misfit;      /* the failure was a value that does not fit */
    bool reported;
    unsigned restarts;
} pipeline;

static void run_job(cf_task *task)
{
    job *work = (job *)task;

    work->rc = cf_convert(&work->conversion);
}

static void free_job(void *work)
{
    cf_conversion_free(&((job *)work)->conversion);
}

static cf_grid *vacant_grid(const pipeline *p)
{
    return &((job *)cf_ordered_vacant(&p->jobs))->conversion.grid;
}

/* Converts the grid that the next free job holds. */
static int submit(pipeline *p, cf_error *err)
{
    job *work = cf_ordered_vacant(&p->jobs);
    cf_conversion *c = &work->conversion;
    size_t count = p->columns.schema.count;

    if (count >= work->column_cap) {
        cf_column *columns = realloc(c->columns, (count + 1) * sizeof *columns);
        if (!columns)
            return cf_check(err, -ENOMEM);
        c->columns = columns;
        work->column_cap = count + 1;
    }
    if (cf_batch_reset(&c->batch, &p->columns.schema) < 0)
        return cf_check(err, -ENOMEM);
    memcpy(c->columns, p->columns.each, count * sizeof *c->columns);
    c->options = &p->options;
    c->surveying = p->surveying;
    /* A short file is done sooner than a worker wakes. */
    cf_ordered_add(&p->jobs, run_job, cf_ordered_count(&p->jobs) || !c->grid.last,
                   c->grid.text.len + cf_grid_count(&c->grid) * count * sizeof(int64_t));
    return 0;
}

static int cut_grid(pipeline *p, cf_error *err)
{
    cf_grid *grid = vacant_grid(p);
    int rc = p->records->next(p->records, grid, err);

    if (rc == 0 && p->records->names.count > p->columns.schema.count) {
        p->surveying = true;
        rc = cf_columns_name(&p->columns, &p->records->names, err);
    }
    if (rc == 0)
        rc = submit(p, err);
    p->drained = rc < 0 || grid->last;
    return rc;
}

/* Waits for the oldest job, and takes in its evidence. Its grid and batch stay until the next
 * grid is cut. */
static int judge(pipeline *p, cf_conversion **out, cf_error *err)
{
    job *work = cf_ordered_take(&p->jobs);
    cf_conversion *c = *out = &work->conversion;

    int rc = work->rc < 0 ? work->rc : cf_columns_learn(&p->columns, c);
    if (rc < 0)
        return cf_check(err, rc);
    p->surveying |= rc;
    p->misfit = c->fit == CF_HOPELESS || (c->fit == CF_MISFIT && p->surveyed && !p->surveying);
    p->surveying |= c->fit == CF_MISFIT;
    return p->misfit ? cf_columns_refuse(&p->columns, c, err) : 0;
}

static int rewind_input(pipeline *p, cf_error *err)
{
    while (cf_ordered_count(&p->jobs))
        cf_ordered_take(&p->jobs);
    p->drained = p->surveying = false;
    p->failure.code = 0;
    cf_columns_recount(&p->columns);
    if (++p->restarts > RESTARTS_MAX)
        return cf_fail(err, -EIO, "the input keeps changing while it is read");
    return p->records->rewind(p->records, err);
}

/* Guesses the types from the first grid, and sets about converting it. */
static int prime(pipeline *p, cf_error *err)
{
    cf_conversion *c;

    p->surveying = true;
    p->surveyed = false;
    int rc = cut_grid(p, err);
    if (rc < 0 || (rc = judge(p, &c, err)) < 0)
        return rc;
    p->surveying = false;
    p->surveyed = c->grid.last;
    cf_grid_swap(&c->grid, vacant_grid(p));
    return submit(p, err);
}

/* Passes a result through, unless it is a misfit that is to be forgiven. */
static int forgive(pipeline *p, int rc, cf_error *err)
{
    if (rc != -EINVAL || !p->misfit || !(p->flags & CF_COLUMN_IF_FITS))
        return rc;
    p->flags &= ~CF_COLUMN_IF_FITS;
    cf_columns_start_afresh(&p->columns);
    if (err)
        *err = (cf_error){0};
    if ((rc = rewind_input(p, err)) < 0 || (rc = prime(p, err)) < 0)
        return rc;
    return CF_READ_RESTART;
}

static int finish(pipeline *p, cf_error *err)
{
    const cf_names *names = &p->records->names;

    if (p->failure.code)
        return cf_fail(err, p->failure.code, "%s", p->failure.message);
    int rc = cf_columns_check_types(&p->columns, names, err);
    if (rc == 0 && p->surveying) {
        p->surveyed = true;
        rc = rewind_input(p, err);
        return rc < 0 ? rc : CF_READ_RESTART;
    }
    if (rc < 0 || !p->report || p->reported)
        return rc;
    p->reported = true;
    p->records->report(p->records, p->report);
    cf_names_report(names, &p->columns.schema, p->report);
    cf_columns_report(&p->columns, p->report);
    return cf_check(err, p->report->failed ? -ENOMEM : CF_READ_END);
}

static size_t room_of(const cf_batch *batch)
{
    size_t bytes = 0;

    for (size_t i = 0; i < batch->cap; i++)
        bytes += batch->columns[i].values_cap;
    return bytes;
}

static int next_batch(pipeline *p, cf_batch *batch, cf_error *err)
{
    cf_conversion *c;

    for (;;) {
        while (!p->drained && cf_ordered_vacant(&p->jobs) && p->jobs.weight < FLIGHT_BYTES) {
            int rc = cut_grid(p, &p->failure);
            p->failure.code = rc;
        }
        if (cf_ordered_count(&p->jobs) == 0)
            return finish(p, err);
        int rc = cf_cancel_check(err);
        if (rc < 0 || (rc = judge(p, &c, err)) < 0)
            return rc;
        bool wanted = !p->surveying && c->batch.rows > 0;
        if (wanted && p->report && cf_columns_count(&p->columns, c) < 0)
            return cf_check(err, -ENOMEM);
        if (wanted)
            cf_batch_swap(batch, &c->batch);
        /* Huge cells that move from column to column would leave each with room for one. */
        if (room_of(&c->batch) > FLIGHT_BYTES)
            cf_batch_free(&c->batch);
        cf_grid_clear(&c->grid);
        if (wanted)
            return CF_READ_BATCH;
    }
}

static int pipeline_next(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    pipeline *p = (pipeline *)reader;

    return forgive(p, next_batch(p, batch, err), err);
}

static void pipeline_close(cf_reader *reader)
{
    pipeline *p = (pipeline *)reader;

    cf_ordered_close(&p->jobs, free_job);
    p->records->close(p->records);
    cf_columns_free(&p->columns);
    cf_schema_free(&p->target);
    free(p);
}

int cf_pipeline_open(cf_records *records, const cf_source_options *options, unsigned flags,
                     cf_buf *report, cf_reader **out, cf_error *err)
{
    pipeline *p = calloc(1, sizeof *p);

    *out = NULL;
    if (!p) {
        records->close(records);
        return cf_check(err, -ENOMEM);
    }
    p->reader = (cf_reader){&p->columns.schema, pipeline_next, pipeline_close};
    p->records = records;
    p->options = *options;
    p->flags = flags;
    p->report = report;
    p->columns = (cf_columns){&p->options, records->syntax, .alone = flags & CF_PIPELINE_COLUMN};
    size_t depth = CF_MIN(cf_pool_threads() + 2, JOBS_MAX);
    int rc = cf_check(err, cf_ordered_open(&p->jobs, depth, sizeof(job)));
    if (rc == 0 && options->target) {
        rc = cf_check(err, cf_schema_copy(&p->target, options->target));
        p->options.target = &p->target;
    }
    if (rc == 0)
        rc = cf_columns_name(&p->columns, &records->names, err);
    if (rc == 0 && !records->open_ended)
        rc = cf_columns_check_types(&p->columns, &records->names, err);
    if (rc == 0)
        rc = forgive(p, prime(p, err), err);
    if (rc < 0) {
        pipeline_close(&p->reader);
        return rc;
    }
    *out = &p->reader;
    return 0;
}

int cf_pipeline_line(cf_reader *reader, uint64_t row, uint64_t *line, cf_error *err)
{
    pipeline *p = (pipeline *)reader;
    int rc = rewind_input(p, err);
    cf_grid *grid = vacant_grid(p);

    while (rc == 0 && (rc = p->records->next(p->records, grid, err)) == 0) {
        if (row < cf_grid_count(grid))
            *line = cf_grid_line(grid, (uint32_t)row, 0);
        if (*line || grid->last)
            break;
        row -= cf_grid_count(grid);
    }
    return rc;
}
