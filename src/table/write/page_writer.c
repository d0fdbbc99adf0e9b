#include "src/table/write/page_writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/pool.h"
#include "src/table/layout/stored.h"

#define JOBS_MAX 24
#define IN_FLIGHT_BYTES (96U << 20)
/* A smaller block costs less to encode than to hand to another thread. */
#define INLINE_BYTES 4096
#define WRITE_BYTES (128U << 10)
#define SHARED_PAGE_MAX 288

typedef struct job {
    cf_task task;
    cf_batch block;
    size_t weight;
    cf_buf pages; /* end to end */
    cf_written *columns;
    int rc;
} job;

typedef struct last_page {
    uint64_t offset;
    uint32_t size;
    uint8_t bytes[SHARED_PAGE_MAX];
} last_page;

struct cf_pager {
    cf_store *store;
    cf_written_fn written;
    void *context;
    job jobs[JOBS_MAX];
    size_t depth, added, done, in_flight;
    last_page *last; /* for each column */
    cf_datafile *file;
    uint64_t flushed;
    cf_buf pending;
};

int cf_pager_new(cf_store *store, cf_written_fn written, void *context, cf_pager **out,
                 cf_error *err)
{
    cf_pager *pager = *out = calloc(1, sizeof *pager);

    if (!pager)
        return cf_check(err, -ENOMEM);
    pager->store = store;
    pager->written = written;
    pager->context = context;
    pager->depth = CF_MIN(2 * cf_pool_threads(), JOBS_MAX);
    return 0;
}

static void encode(cf_task *task)
{
    job *work = (job *)task;
    cf_page_coder *coder = cf_thread_coder();

    cf_buf_clear(&work->pages);
    work->rc = coder ? 0 : -ENOMEM;
    for (size_t i = 0; work->rc == 0 && i < work->block.count; i++) {
        const cf_vector *values = &work->block.columns[i];
        cf_written *column = &work->columns[i];
        size_t before = work->pages.len;
        memset(column, 0, sizeof *column);
        cf_zone_compute(values, 0, values->count, &column->zone);
        if (values->nulls == values->count)
            continue;
        cf_text_measure(values, &column->page.text);
        work->rc = cf_page_encode(coder, values, &work->pages, &column->page.encoding);
        column->page.size = (uint32_t)(work->pages.len - before);
    }
}

static int flush(cf_pager *pager, cf_error *err)
{
    uint64_t offset;
    size_t len = pager->pending.len;

    pager->flushed += len;
    pager->pending.len = 0;
    return len ? cf_datafile_append(pager->file, pager->pending.data, len, &offset, err) : 0;
}

/* Gives a page its place in the file. */
static int place(cf_pager *pager, last_page *last, uint8_t *bytes, cf_page_ref *page)
{
    bool small = page->size <= SHARED_PAGE_MAX;

    page->file = cf_datafile_id(pager->file);
    cf_page_bind(bytes, page->size, page->file);
    if (small && page->size == last->size && memcmp(bytes, last->bytes, page->size) == 0) {
        page->offset = last->offset;
        return 0;
    }
    last->offset = page->offset = pager->flushed + pager->pending.len;
    last->size = page->size;
    if (small)
        memcpy(last->bytes, bytes, page->size);
    return cf_buf_add(&pager->pending, bytes, page->size);
}

static int collect(cf_pager *pager, cf_error *err)
{
    job *work = &pager->jobs[pager->done++ % pager->depth];
    cf_folder folder = cf_store_manifest(pager->store) ? CF_FOLDER_DATA : CF_FOLDER_STAGING;
    size_t at = 0;

    cf_task_wait(&work->task);
    pager->in_flight -= work->weight;
    int rc = cf_check(err, work->rc);
    if (rc == 0 && work->pages.len && !pager->file)
        rc = cf_datafile_create(pager->store, folder, &pager->file, err);
    for (size_t i = 0; rc == 0 && i < work->block.count; i++) {
        cf_page_ref *page = &work->columns[i].page;
        if (page->size)
            rc = cf_check(err, place(pager, &pager->last[i], work->pages.data + at, page));
        at += page->size;
    }
    if (rc == 0 && pager->pending.len >= WRITE_BYTES)
        rc = flush(pager, err);
    if (rc == 0)
        rc = pager->written(pager->context, work->columns, work->block.rows, err);
    /* Otherwise every job of the ring would come to hold as much. */
    if (work->weight > IN_FLIGHT_BYTES / pager->depth) {
        cf_batch_free(&work->block);
        cf_buf_free(&work->pages);
    }
    return rc;
}

int cf_pager_add(cf_pager *pager, cf_batch *block, cf_error *err)
{
    job *work = &pager->jobs[pager->added % pager->depth];
    int rc = 0;

    while (rc == 0 &&
           (pager->added - pager->done == pager->depth || pager->in_flight > IN_FLIGHT_BYTES))
        rc = collect(pager, err);
    if (rc < 0)
        return rc;
    if (!pager->last && !(pager->last = calloc(block->count + 1, sizeof *pager->last)))
        return cf_check(err, -ENOMEM);
    if (!work->columns && !(work->columns = calloc(block->count + 1, sizeof *work->columns)))
        return cf_check(err, -ENOMEM);
    cf_batch_swap(block, &work->block);
    work->weight = cf_batch_bytes(&work->block);
    pager->in_flight += work->weight;
    pager->added++;
    if (work->weight < INLINE_BYTES)
        encode(&work->task);
    else
        cf_task_submit(&work->task, encode);
    return 0;
}

int cf_pager_drain(cf_pager *pager, cf_error *err)
{
    int rc = 0;

    while (rc == 0 && pager->done < pager->added)
        rc = collect(pager, err);
    return rc;
}

int cf_pager_finish(cf_pager *pager, cf_datafile **file, cf_error *err)
{
    int rc = cf_pager_drain(pager, err);

    *file = NULL;
    if (rc == 0 && (rc = flush(pager, err)) == 0) {
        *file = pager->file;
        pager->file = NULL;
    }
    return rc;
}

int cf_pager_hand_over(cf_pager *pager, cf_txn *txn, cf_error *err)
{
    cf_datafile *file;
    int rc = cf_pager_finish(pager, &file, err);

    return file ? cf_txn_adopt(txn, file, err) : rc;
}

void cf_pager_free(cf_pager *pager)
{
    if (!pager)
        return;
    for (size_t i = 0; i < pager->depth; i++) {
        cf_task_cancel(&pager->jobs[i].task);
        cf_batch_free(&pager->jobs[i].block);
        cf_buf_free(&pager->jobs[i].pages);
        free(pager->jobs[i].columns);
    }
    cf_datafile_close(pager->file, false);
    cf_buf_free(&pager->pending);
    free(pager->last);
    free(pager);
}
