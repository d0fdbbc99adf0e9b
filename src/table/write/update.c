/* Setting single cells. Each page in which a value changes is written again, on the pool. */
#include <errno.h>

#include "src/base/ordered.h"
#include "src/table/layout/stored.h"
#include "src/table/layout/tail.h"
#include "src/table/write/modify.h"
#include "src/table/zonemap/zone.h"

#define JOBS_MAX 16
/* A job gives back what large values made it take. */
#define KEPT_BYTES (1U << 20)

typedef struct update {
    cf_txn *txn;
    const cf_field *field;
    const uint64_t *addresses;
    const cf_vector *values;
    uint8_t *changed;
    uint32_t at; /* the next value */
    cf_fragment fragment;
    cf_buf pages;
    cf_buf zones; /* of cf_zone: one for each block that got a new page */
    cf_ordered jobs;
} update;

typedef struct job {
    cf_task task;
    const update *run;
    uint32_t block;
    uint32_t first, end; /* its values */
    cf_vector old, patched;
    cf_buf differing; /* of uint32_t: the values that are not those stored */
    cf_buf bytes;
    cf_page_ref page;
    cf_zone zone;
    int rc;
    cf_error err;
} job;

static void free_job(void *memory)
{
    job *work = memory;

    cf_vector_free(&work->old);
    cf_vector_free(&work->patched);
    cf_buf_free(&work->differing);
    cf_buf_free(&work->bytes);
}

static int patch(job *work, uint64_t start)
{
    const update *run = work->run;
    uint32_t row = 0;
    int rc = 0;

    cf_vector_reset(&work->patched, run->field->type);
    for (uint32_t at = work->first; rc == 0 && at < work->end; at++) {
        uint32_t target = (uint32_t)(run->addresses[at] - start);
        if (cf_vector_same_value(&work->old, target, run->values, at))
            continue;
        if ((rc = cf_vector_append(&work->patched, &work->old, row, target - row)) == 0 &&
            (rc = cf_vector_append(&work->patched, run->values, at, 1)) == 0)
            rc = cf_buf_add(&work->differing, &at, sizeof at);
        row = target + 1;
    }
    return rc < 0 || row == 0
               ? rc
               : cf_vector_append(&work->patched, &work->old, row, work->old.count - row);
}

static int encode(job *work)
{
    cf_page_coder *coder = cf_thread_coder();
    const cf_vector *values = &work->patched;

    cf_zone_compute(values, 0, values->count, &work->zone);
    work->page = (cf_page_ref){0};
    if (values->nulls == values->count)
        return 0;
    int rc = coder ? cf_page_encode(coder, values, &work->bytes, &work->page.encoding) : -ENOMEM;
    work->page.size = (uint32_t)work->bytes.len;
    return rc < 0 ? rc
                  : cf_block_measure(&work->run->fragment, work->block, values, &work->page.text);
}

static void rewrite(cf_task *task)
{
    job *work = (job *)task;
    const update *run = work->run;
    const cf_block *block = &run->fragment.blocks[work->block];

    cf_buf_clear(&work->differing);
    cf_buf_clear(&work->bytes);
    work->zone = (cf_zone){.fragment = run->fragment.index, .start = block->start};
    work->rc = cf_block_read(cf_txn_snapshot(run->txn), run->field, block, &work->page, &work->old,
                             &work->err);
    if (work->rc == 0)
        work->rc = cf_check(&work->err, patch(work, run->fragment.address + block->start));
    if (work->rc == 0 && work->differing.len)
        work->rc = cf_check(&work->err, encode(work));
}

static void note_change(const update *run, uint32_t value)
{
    cf_draft_rewrites(cf_txn_snapshot(run->txn));
    cf_draft_touches(cf_txn_snapshot(run->txn), run->field->id);
    if (run->changed)
        cf_bit_set(run->changed, value);
}

static int store_page(update *run, job *work, cf_error *err)
{
    cf_datafile *file;
    int rc = cf_check(err, cf_buf_add(&run->zones, &work->zone, sizeof work->zone));

    if (rc == 0 && work->page.size && (rc = cf_txn_file(run->txn, &file, err)) == 0) {
        work->page.file = cf_datafile_id(file);
        cf_page_bind(work->bytes.data, work->bytes.len, work->page.file);
        rc = cf_datafile_append(file, work->bytes.data, work->bytes.len, &work->page.offset, err);
    }
    ((cf_page_ref *)run->pages.data)[work->block] = work->page;
    return rc;
}

static int collect(update *run, cf_error *err)
{
    job *work = cf_ordered_take(&run->jobs);
    const uint32_t *differing = (const uint32_t *)work->differing.data;

    if (work->rc < 0)
        return cf_fail(err, work->rc, "%s", work->err.message);
    for (size_t i = 0; i < work->differing.len / sizeof *differing; i++)
        note_change(run, differing[i]);
    int rc = work->differing.len ? store_page(run, work, err) : 0;
    if (work->old.values_cap + work->patched.values_cap > KEPT_BYTES)
        free_job(work);
    return rc;
}

static bool next_is_below(const update *run, uint64_t end)
{
    return run->at < run->values->count && run->addresses[run->at] < end;
}

static int start_block(update *run, uint32_t i, cf_error *err)
{
    const cf_block *block = &run->fragment.blocks[i];
    uint32_t first = run->at;

    while (next_is_below(run, run->fragment.address + block->start + block->rows))
        run->at++;
    if (run->at == first)
        return 0;
    int rc = cf_ordered_vacant(&run->jobs) ? 0 : collect(run, err);
    if (rc < 0)
        return rc;
    job *work = cf_ordered_vacant(&run->jobs);
    work->run = run;
    work->block = i;
    work->first = first;
    work->end = run->at;
    work->page = ((const cf_page_ref *)run->pages.data)[i];
    cf_ordered_add(&run->jobs, rewrite, run->at < run->values->count, 0);
    return 0;
}

static int update_fragment(update *run, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(run->txn);
    cf_fragment *fragment = &run->fragment;
    uint32_t column = run->field->id;
    size_t zones = run->zones.len;
    int rc = cf_fragment_find(draft, run->addresses[run->at], fragment, err);

    if (rc == 0)
        rc = cf_chunk_fetch(draft, column, fragment, &run->pages, err);
    for (uint32_t i = 0; rc == 0 && i < fragment->block_count; i++)
        rc = start_block(run, i, err);
    while (rc == 0 && cf_ordered_count(&run->jobs))
        rc = collect(run, err);
    if (rc < 0 || run->zones.len == zones)
        return rc;
    rc = cf_chunk_store(draft, column, fragment, (const cf_page_ref *)run->pages.data, err);
    return rc < 0 ? rc : cf_sums_update(draft, column, fragment->index, fragment->index + 1, err);
}

static int update_tail(update *run, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(run->txn);
    cf_vector old = {0};
    int rc = 0;

    for (; rc == 0 && run->at < run->values->count; run->at++) {
        uint64_t address = run->addresses[run->at];
        cf_vector_reset(&old, run->field->type);
        rc = cf_tail_get(draft, address, run->field->id, &old, err);
        if (rc < 0 || cf_vector_same_value(&old, 0, run->values, run->at))
            continue;
        note_change(run, run->at);
        rc = cf_tail_set(draft, address, run->field->id, run->values, run->at, err);
    }
    cf_vector_free(&old);
    return rc == 0 && cf_tail_is_full(draft) ? cf_tail_flush(run->txn, err) : rc;
}

int cf_rows_set(cf_txn *txn, uint32_t column, const uint64_t *addresses, const cf_vector *values,
                uint8_t *changed, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    update run = {txn, .addresses = addresses, .values = values, .changed = changed};
    cf_field *field;
    int rc = cf_draft_field(draft, column, &field, err);

    run.field = field;
    for (uint32_t i = 1; rc == 0 && i < values->count; i++)
        rc = cf_check(err, addresses[i - 1] < addresses[i] ? 0 : -EINVAL);
    if (rc == 0)
        rc = cf_check(
            err, cf_ordered_open(&run.jobs, CF_MIN(2 * cf_pool_threads(), JOBS_MAX), sizeof(job)));
    while (rc == 0 && next_is_below(&run, draft->version.sealed))
        rc = update_fragment(&run, err);
    cf_ordered_close(&run.jobs, free_job);
    if (rc == 0)
        rc = cf_zonemap_refresh(cf_txn_snapshot(txn), field, (const cf_zone *)run.zones.data,
                                run.zones.len / sizeof(cf_zone), err);
    if (rc == 0)
        rc = update_tail(&run, err);
    cf_fragment_free(&run.fragment);
    cf_buf_free(&run.pages);
    cf_buf_free(&run.zones);
    return rc;
}

int cf_rows_update(cf_txn *txn, uint32_t column, const uint64_t *addresses, const cf_vector *values,
                   cf_error *err)
{
    return cf_rows_set(txn, column, addresses, values, NULL, err);
}
