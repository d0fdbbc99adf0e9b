/* Setting single cells: each touched page is written again, and no other. */
#include <errno.h>

#include "src/table/layout/stored.h"
#include "src/table/layout/tail.h"
#include "src/table/write/modify.h"
#include "src/table/zonemap/zone.h"

typedef struct update {
    cf_txn *txn;
    const cf_field *field;
    const uint64_t *addresses;
    const cf_vector *values;
    uint32_t at; /* the next value */
    cf_fragment fragment;
    cf_buf pages;
    cf_buf touched; /* of uint32_t: the blocks that got a new page */
    cf_vector old, patched;
    cf_buf bytes;
} update;

static bool next_is_below(const update *run, uint64_t end)
{
    return run->at < run->values->count && run->addresses[run->at] < end;
}

static int patch(update *run, uint64_t start)
{
    uint32_t row = 0;
    int rc = 0;

    cf_vector_reset(&run->patched, run->field->type);
    for (; rc == 0 && next_is_below(run, start + run->old.count); run->at++) {
        uint64_t target = run->addresses[run->at] - start;
        if (run->addresses[run->at] < start + row)
            return -EINVAL;
        rc = cf_vector_append(&run->patched, &run->old, row, (uint32_t)target - row);
        if (rc == 0)
            rc = cf_vector_append(&run->patched, run->values, run->at, 1);
        row = (uint32_t)target + 1;
    }
    return rc < 0 ? rc : cf_vector_append(&run->patched, &run->old, row, run->old.count - row);
}

static int write_page(update *run, uint32_t block, cf_page_ref *page, cf_error *err)
{
    cf_page_coder *coder = cf_thread_coder();
    cf_datafile *file;

    *page = (cf_page_ref){0};
    if (run->patched.nulls == run->patched.count)
        return 0;
    cf_buf_clear(&run->bytes);
    int rc = coder ? cf_page_encode(coder, &run->patched, &run->bytes, &page->encoding) : -ENOMEM;
    if (rc == 0)
        rc = cf_block_measure(&run->fragment, block, &run->patched, &page->text);
    if ((rc = cf_check(err, rc)) < 0 || (rc = cf_txn_file(run->txn, &file, err)) < 0)
        return rc;
    page->file = cf_datafile_id(file);
    page->size = (uint32_t)run->bytes.len;
    cf_page_bind(run->bytes.data, run->bytes.len, page->file);
    return cf_datafile_append(file, run->bytes.data, run->bytes.len, &page->offset, err);
}

static int update_block(update *run, uint32_t i, cf_error *err)
{
    const cf_block *block = &run->fragment.blocks[i];
    cf_page_ref *page = (cf_page_ref *)run->pages.data + i;
    uint64_t start = run->fragment.address + block->start;

    if (!next_is_below(run, start + block->rows))
        return 0;
    int rc = cf_block_read(cf_txn_snapshot(run->txn), run->field, block, page, &run->old, err);
    if (rc == 0 && (rc = cf_check(err, patch(run, start))) == 0)
        rc = write_page(run, i, page, err);
    return rc < 0 ? rc : cf_check(err, cf_buf_add(&run->touched, &i, sizeof i));
}

static int update_fragment(update *run, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(run->txn);
    cf_fragment *fragment = &run->fragment;
    uint32_t column = run->field->id;
    int rc = cf_fragment_find(draft, run->addresses[run->at], fragment, err);

    cf_buf_clear(&run->touched);
    if (rc == 0)
        rc = cf_chunk_fetch(draft, column, fragment, &run->pages, err);
    for (uint32_t i = 0; rc == 0 && i < fragment->block_count; i++)
        rc = update_block(run, i, err);
    if (rc == 0)
        rc = cf_chunk_store(draft, column, fragment, (const cf_page_ref *)run->pages.data, err);
    const uint32_t *touched = (const uint32_t *)run->touched.data;
    for (size_t i = 0; rc == 0 && i < run->touched.len / sizeof *touched; i++)
        rc = cf_zonemap_refresh(run->txn, run->field, fragment, touched[i], err);
    return rc < 0 ? rc : cf_sums_update(draft, column, fragment->index, fragment->index + 1, err);
}

int cf_rows_update(cf_txn *txn, uint32_t column, const uint64_t *addresses, const cf_vector *values,
                   cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    update run = {txn, .addresses = addresses, .values = values};
    cf_field *field;
    int rc = cf_draft_field(draft, column, &field, err);

    run.field = field;
    cf_draft_rewrites(draft);
    while (rc == 0 && next_is_below(&run, draft->version.sealed))
        rc = update_fragment(&run, err);
    for (; rc == 0 && run.at < values->count; run.at++)
        rc = cf_tail_set(draft, addresses[run.at], column, values, run.at, err);
    if (rc == 0 && cf_tail_is_full(draft))
        rc = cf_tail_flush(txn, err);
    cf_fragment_free(&run.fragment);
    cf_buf_free(&run.pages);
    cf_buf_free(&run.touched);
    cf_buf_free(&run.bytes);
    cf_vector_free(&run.old);
    cf_vector_free(&run.patched);
    return rc;
}
