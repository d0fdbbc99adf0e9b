#include "src/table/write/page_writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/ordered.h"
#include "src/table/layout/stored.h"

#define JOBS_MAX 24
#define IN_FLIGHT_BYTES (96U << 20)
/* A smaller block costs less to encode than to hand to another thread. */
#define INLINE_BYTES 4096
#define WRITE_BYTES (128U << 10)
/* Within a stripe each column's pages lie together, so that a bucket gives them in one request. */
#define STRIPE_BYTES (16U << 20)
#define SHARED_PAGE_MAX 288
/* How many earlier pages are read in the hope that they hold a block's values. */
#define COMPARISONS_MAX 3

typedef struct job {
    cf_task task;
    cf_batch block;
    size_t weight;
    cf_buf pages; /* end to end */
    cf_encoded *columns;
    cf_store *store;
    cf_earlier_pages earlier;
    cf_buf earlier_pages;
    int rc;
} job;

typedef struct last_page {
    uint64_t offset;
    uint32_t size;
    uint8_t bytes[SHARED_PAGE_MAX];
} last_page;

struct cf_page_writer {
    cf_store *store;
    cf_encoded_fn written;
    void *context;
    cf_ordered jobs;
    size_t depth;
    last_page *last; /* for each column */
    cf_datafile *file;
    uint64_t flushed;
    cf_buf pending;
    /* The stripe: its pages in the order of the blocks, and for each block its rows and columns. A
     * page that has no file yet has its offset in `stripe`. */
    cf_buf stripe, rows, columns;
    size_t width;
};

int cf_page_writer_new(cf_store *store, cf_encoded_fn written, void *context, cf_page_writer **out,
                       cf_error *err)
{
    cf_page_writer *page_writer = *out = calloc(1, sizeof *page_writer);

    if (!page_writer)
        return cf_check(err, -ENOMEM);
    page_writer->store = store;
    page_writer->written = written;
    page_writer->context = context;
    page_writer->depth = CF_MIN(2 * cf_pool_threads(), JOBS_MAX);
    return cf_check(err, cf_ordered_open(&page_writer->jobs, page_writer->depth, sizeof(job)));
}

static bool same_values(const cf_earlier_pages *earlier, const cf_vector *a, const cf_vector *b)
{
    const uint8_t *deleted = earlier->fragment ? earlier->fragment->deleted : NULL;
    uint32_t start = deleted ? earlier->fragment->blocks[earlier->block].start : 0;

    for (uint32_t row = 0; row < a->count; row++)
        if (!cf_vector_same_value(a, row, b, row) && !(deleted && cf_bit_get(deleted, start + row)))
            return false;
    return true;
}

/* A page that cannot be read is passed over, so that writing a column again repairs it. */
static bool reuse(const job *work, const cf_vector *values, cf_encoded *column)
{
    cf_text_size text = column->page.text;
    cf_vector stored = {0};
    bool found = false;

    for (size_t i = 0, tried = 0; !found && i < work->earlier.count && tried < COMPARISONS_MAX;
         i++) {
        const cf_page_ref *page = &work->earlier.pages[i];
        if (page->size == 0 ||
            (memcmp(&page->text, &text, sizeof text) != 0 && (i || !work->earlier.retyped)))
            continue;
        tried++;
        found = cf_page_read(work->store, page, values->count, values->type, &stored, NULL) == 0 &&
                same_values(&work->earlier, values, &stored);
        if (found) {
            column->page = *page;
            column->page.text = text;
            cf_zone_compute(&stored, 0, stored.count, &column->zone);
        }
    }
    cf_vector_free(&stored);
    return found;
}

static void encode(cf_task *task)
{
    job *work = (job *)task;
    cf_page_coder *coder = cf_thread_coder();

    cf_buf_clear(&work->pages);
    work->rc = coder ? 0 : -ENOMEM;
    for (size_t i = 0; work->rc == 0 && i < work->block.count; i++) {
        const cf_vector *values = &work->block.columns[i];
        cf_encoded *column = &work->columns[i];
        size_t before = work->pages.len;
        memset(column, 0, sizeof *column);
        cf_zone_compute(values, 0, values->count, &column->zone);
        if (values->nulls == values->count)
            continue;
        cf_text_measure(values, &column->page.text);
        if (reuse(work, values, column))
            continue;
        work->rc = cf_page_encode(coder, values, &work->pages, &column->page.encoding);
        column->page.size = (uint32_t)(work->pages.len - before);
    }
}

static int flush(cf_page_writer *page_writer, cf_error *err)
{
    uint64_t offset;
    size_t len = page_writer->pending.len;

    page_writer->flushed += len;
    page_writer->pending.len = 0;
    return len ? cf_datafile_append(page_writer->file, page_writer->pending.data, len, &offset, err)
               : 0;
}

/* Gives a page its place in the file. */
static int place(cf_page_writer *page_writer, last_page *last, uint8_t *bytes, cf_page_ref *page)
{
    bool small = page->size <= SHARED_PAGE_MAX;

    page->file = cf_datafile_id(page_writer->file);
    cf_page_bind(bytes, page->size, page->file);
    if (small && page->size == last->size && memcmp(bytes, last->bytes, page->size) == 0) {
        page->offset = last->offset;
        return 0;
    }
    last->offset = page->offset = page_writer->flushed + page_writer->pending.len;
    last->size = page->size;
    if (small)
        memcpy(last->bytes, bytes, page->size);
    return cf_buf_add(&page_writer->pending, bytes, page->size);
}

static int write_stripe(cf_page_writer *page_writer, cf_error *err)
{
    cf_folder folder = cf_store_manifest(page_writer->store) ? CF_FOLDER_DATA : CF_FOLDER_STAGING;
    const uint32_t *rows = (const uint32_t *)page_writer->rows.data;
    cf_encoded *columns = (cf_encoded *)page_writer->columns.data;
    size_t blocks = page_writer->rows.len / sizeof *rows, width = page_writer->width;
    int rc = 0;

    if (page_writer->stripe.len && !page_writer->file)
        rc = cf_datafile_create(page_writer->store, folder, &page_writer->file, err);
    for (size_t i = 0; rc == 0 && i < width * blocks; i++) {
        cf_page_ref *page = &columns[i % blocks * width + i / blocks].page;
        if (page->size && !page->file)
            rc = cf_check(err, place(page_writer, &page_writer->last[i / blocks],
                                     page_writer->stripe.data + page->offset, page));
        if (rc == 0 && page_writer->pending.len >= WRITE_BYTES)
            rc = flush(page_writer, err);
    }
    for (size_t i = 0; rc == 0 && i < blocks; i++)
        rc = page_writer->written(page_writer->context, columns + i * width, rows[i], err);
    page_writer->stripe.len = page_writer->rows.len = page_writer->columns.len = 0;
    return rc;
}

static int hold(cf_page_writer *page_writer, job *work)
{
    size_t at = page_writer->stripe.len;

    page_writer->width = work->block.count;
    for (cf_encoded *column = work->columns; column < work->columns + page_writer->width; column++)
        if (column->page.size && !column->page.file) {
            column->page.offset = at;
            at += column->page.size;
        }
    int rc = cf_buf_add(&page_writer->stripe, work->pages.data, work->pages.len);
    if (rc == 0)
        rc = cf_buf_add(&page_writer->columns, work->columns,
                        page_writer->width * sizeof *work->columns);
    return rc < 0 ? rc : cf_buf_add(&page_writer->rows, &work->block.rows, sizeof(uint32_t));
}

static int collect(cf_page_writer *page_writer, cf_error *err)
{
    job *work = cf_ordered_take(&page_writer->jobs);
    int rc = cf_check(err, work->rc < 0 ? work->rc : hold(page_writer, work));

    /* A single column has nothing to gain by waiting. */
    if (rc == 0 && (page_writer->width <= 1 ||
                    page_writer->stripe.len + page_writer->columns.len >= STRIPE_BYTES))
        rc = write_stripe(page_writer, err);
    /* Otherwise every job of the ring would come to hold as much. */
    if (work->weight > IN_FLIGHT_BYTES / page_writer->depth) {
        cf_batch_free(&work->block);
        cf_buf_free(&work->pages);
    }
    return rc;
}

int cf_page_writer_offer(cf_page_writer *page_writer, cf_batch *block,
                         const cf_earlier_pages *earlier, cf_error *err)
{
    job *work;
    int rc = 0;

    while (rc == 0 && (!(work = cf_ordered_vacant(&page_writer->jobs)) ||
                       page_writer->jobs.weight > IN_FLIGHT_BYTES))
        rc = collect(page_writer, err);
    if (rc < 0)
        return rc;
    if (!page_writer->last &&
        !(page_writer->last = calloc(block->count + 1, sizeof *page_writer->last)))
        return cf_check(err, -ENOMEM);
    if (!work->columns && !(work->columns = calloc(block->count + 1, sizeof *work->columns)))
        return cf_check(err, -ENOMEM);
    cf_buf_clear(&work->earlier_pages);
    if (earlier->count &&
        cf_buf_add(&work->earlier_pages, earlier->pages, earlier->count * sizeof(cf_page_ref)) < 0)
        return cf_check(err, -ENOMEM);
    work->earlier = *earlier;
    work->earlier.pages = (const cf_page_ref *)work->earlier_pages.data;
    work->store = page_writer->store;
    cf_batch_swap(block, &work->block);
    work->weight = cf_batch_bytes(&work->block);
    cf_ordered_add(&page_writer->jobs, encode, work->weight >= INLINE_BYTES, work->weight);
    return 0;
}

int cf_page_writer_add(cf_page_writer *page_writer, cf_batch *block, cf_error *err)
{
    return cf_page_writer_offer(page_writer, block, &(cf_earlier_pages){0}, err);
}

int cf_page_writer_drain(cf_page_writer *page_writer, cf_error *err)
{
    int rc = 0;

    while (rc == 0 && cf_ordered_count(&page_writer->jobs))
        rc = collect(page_writer, err);
    return rc < 0 ? rc : write_stripe(page_writer, err);
}

int cf_page_writer_finish(cf_page_writer *page_writer, cf_datafile **file, cf_error *err)
{
    int rc = cf_page_writer_drain(page_writer, err);

    *file = NULL;
    if (rc == 0 && (rc = flush(page_writer, err)) == 0) {
        *file = page_writer->file;
        page_writer->file = NULL;
    }
    return rc;
}

int cf_page_writer_hand_over(cf_page_writer *page_writer, cf_txn *txn, cf_error *err)
{
    cf_datafile *file;
    int rc = cf_page_writer_finish(page_writer, &file, err);

    return file ? cf_txn_adopt(txn, file, err) : rc;
}

static void free_job(void *memory)
{
    job *work = memory;

    cf_batch_free(&work->block);
    cf_buf_free(&work->pages);
    cf_buf_free(&work->earlier_pages);
    free(work->columns);
}

void cf_page_writer_free(cf_page_writer *page_writer)
{
    if (!page_writer)
        return;
    cf_ordered_close(&page_writer->jobs, free_job);
    cf_datafile_close(page_writer->file, false);
    cf_buf_free(&page_writer->pending);
    cf_buf_free(&page_writer->stripe);
    cf_buf_free(&page_writer->rows);
    cf_buf_free(&page_writer->columns);
    free(page_writer->last);
    free(page_writer);
}
