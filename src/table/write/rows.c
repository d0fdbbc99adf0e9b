/* Appending, deleting and reading rows. */
#include <errno.h>

#include "src/table/layout/stored.h"
#include "src/table/layout/tail.h"
#include "src/table/write/modify.h"

/* Sums are brought up to date once for fragments that lie this close together. */
#define NEARBY_FRAGMENTS 32

int cf_rows_append(cf_txn *txn, const uint32_t *columns, const cf_batch *batch, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    int rc = 0;

    for (uint32_t row = 0; rc == 0 && row < batch->rows; row++) {
        cf_draft_changes_rows(draft);
        rc = cf_tail_add(draft, columns, batch, row, err);
        if (rc == 0 && cf_tail_is_full(draft))
            rc = cf_tail_flush(txn, err);
    }
    return rc;
}

static size_t count_below(const uint64_t *addresses, size_t count, uint64_t end)
{
    size_t below = 0;

    while (below < count && addresses[below] < end)
        below++;
    return below;
}

/* Measures one column's pages again in the blocks that the addresses lie in. */
static int remeasure(cf_snapshot *draft, const cf_field *field, const cf_fragment *fragment,
                     const uint64_t *addresses, size_t count, bool alone, cf_error *err)
{
    cf_buf list = {0};
    int rc = cf_chunk_fetch(draft, field->id, fragment, &list, err);
    cf_page_ref *pages = (cf_page_ref *)list.data;

    for (uint32_t i = 0; rc == 0 && count; i++) {
        uint64_t end = fragment->address + fragment->blocks[i].start + fragment->blocks[i].rows;
        size_t inside = count_below(addresses, count, end);
        if (inside)
            rc = cf_block_remeasure(draft, field, fragment, i, alone, &pages[i], err);
        addresses += inside;
        count -= inside;
    }
    if (rc == 0)
        rc = cf_chunk_store(draft, field->id, fragment, pages, err);
    cf_buf_free(&list);
    return rc;
}

static int toggle_in(cf_snapshot *draft, cf_fragment *fragment, const uint64_t *addresses,
                     size_t count, bool alone, cf_error *err)
{
    int rc = cf_fragment_toggle(draft, fragment, addresses, count, err);

    for (size_t i = 0; rc == 0 && i < draft->schema->count; i++)
        if (cf_field_has_pages(&draft->schema->fields[i]))
            rc =
                remeasure(draft, &draft->schema->fields[i], fragment, addresses, count, alone, err);
    return rc;
}

int cf_rows_toggle(cf_snapshot *draft, const uint64_t *addresses, size_t count, cf_error *err)
{
    uint64_t first = 0, end = 0; /* the fragments whose sums are behind */
    cf_fragment fragment = {0};
    size_t at = 0;
    int rc = 0;

    while (rc == 0 && at < count && addresses[at] < draft->version.sealed) {
        if ((rc = cf_fragment_find(draft, addresses[at], &fragment, err)) < 0)
            break;
        if (first == end || fragment.index >= end + NEARBY_FRAGMENTS) {
            rc = cf_sums_update_all(draft, first, end, err);
            first = fragment.index;
        }
        end = fragment.index + 1;
        size_t inside = count_below(addresses + at, count - at, fragment.address + fragment.rows);
        if (rc == 0)
            rc = toggle_in(draft, &fragment, addresses + at, inside, count == 1, err);
        at += inside;
    }
    for (; rc == 0 && at < count; at++)
        rc = cf_tail_toggle(draft, addresses[at], err);
    cf_fragment_free(&fragment);
    return rc < 0 ? rc : cf_sums_update_all(draft, first, end, err);
}

int cf_rows_delete(cf_txn *txn, const uint64_t *addresses, size_t count, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    uint64_t rows = draft->version.rows;

    if (count == 0)
        return 0;
    cf_draft_rewrites(draft);
    cf_draft_changes_rows(draft);
    int rc = cf_rows_toggle(draft, addresses, count, err);
    if (rc == 0 && draft->version.rows != rows - count)
        return cf_fail(err, -EINVAL, "%s: a row to delete is deleted already", draft->name);
    return rc;
}

/* Returns 1, 0 or -errno. */
static int is_deleted(cf_snapshot *snapshot, uint64_t address, cf_error *err)
{
    cf_fragment fragment = {0};

    if (address >= snapshot->version.end)
        return 0;
    if (address >= snapshot->version.sealed)
        return cf_tail_is_deleted(snapshot, address, err);
    int rc = cf_fragment_find(snapshot, address, &fragment, err);
    if (rc == 0)
        rc = fragment.deleted && cf_bit_get(fragment.deleted, address - fragment.address);
    cf_fragment_free(&fragment);
    return rc;
}

int cf_rows_revive(cf_txn *txn, uint64_t address, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    int rc = is_deleted(draft, address, err);

    if (rc <= 0)
        return rc;
    cf_draft_rewrites(draft);
    cf_draft_changes_rows(draft);
    rc = cf_rows_toggle(draft, &address, 1, err);
    return rc < 0 ? rc : 1;
}

int cf_rows_get(cf_snapshot *snapshot, const cf_field *field, uint64_t address, cf_vector *out,
                cf_error *err)
{
    cf_fragment fragment = {0};
    cf_cached *values = NULL;
    cf_buf pages = {0};
    uint32_t i = 0;

    cf_vector_reset(out, field->type);
    if (address >= snapshot->version.sealed && address < snapshot->version.end)
        return cf_tail_get(snapshot, address, field->id, out, err);
    int rc = cf_fragment_find(snapshot, address, &fragment, err);
    uint32_t row = (uint32_t)(address - fragment.address);
    if (rc == 0)
        rc = cf_chunk_fetch(snapshot, field->id, &fragment, &pages, err);
    while (rc == 0 && row >= fragment.blocks[i].rows)
        row -= fragment.blocks[i++].rows;
    if (rc == 0)
        rc = cf_block_share(snapshot, field, &fragment.blocks[i], (cf_page_ref *)pages.data + i,
                            &values, err);
    if (rc == 0)
        rc = cf_check(err, cf_vector_append(out, cf_cached_object(values), row, 1));
    cf_cached_release(values);
    cf_buf_free(&pages);
    cf_fragment_free(&fragment);
    return rc;
}

int cf_rows_clear(cf_txn *txn, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    cf_version *version = &draft->version;
    int rc = cf_column_empty(draft, 0, err);

    for (size_t i = 0; rc == 0 && i < draft->schema->count; i++)
        if (cf_field_has_pages(&draft->schema->fields[i]))
            rc = cf_column_empty(draft, draft->schema->fields[i].id, err);
    cf_tail_forget(draft);
    if (version->rows)
        cf_draft_changes_rows(draft);
    version->rows = version->fragments = version->sealed = version->end = version->tail_bytes = 0;
    return rc;
}
