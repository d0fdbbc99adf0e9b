/* Filtering and decoding one block. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/blob/cells.h"
#include "src/query/plan.h"
#include "src/query/shared.h"
#include "src/store/datafile.h"

int cf_slice_reset(cf_slice *slice, const cf_plan *plan, uint32_t rows, cf_error *err)
{
    if (cf_plan_pages(plan) > slice->pages_cap) {
        cf_page_ref *pages = realloc(slice->pages, cf_plan_pages(plan) * sizeof *pages);
        if (!pages)
            return cf_check(err, -ENOMEM);
        slice->pages = pages;
        slice->pages_cap = cf_plan_pages(plan);
    }
    slice->plan = plan;
    slice->rows = slice->live = rows;
    slice->untested = slice->selection = slice->decoded_column = 0;
    memset(slice->keep, 0xff, rows / 64 * sizeof *slice->keep);
    if (rows % 64)
        slice->keep[rows / 64] = (UINT64_C(1) << rows % 64) - 1;
    return 0;
}

void cf_slice_free(cf_slice *slice)
{
    free(slice->pages);
    cf_vector_free(&slice->decoded);
    *slice = (cf_slice){0};
}

static int read_page(const cf_slice *slice, size_t page, cf_vector *out, cf_error *err)
{
    const cf_plan *plan = slice->plan;
    const cf_field *field = cf_plan_field(plan, page);
    cf_type type = field->type.kind == CF_BLOB ? (cf_type){.kind = CF_STRING} : field->type;
    int rc = cf_page_read(plan->store, &slice->pages[page], slice->rows, type, out, err);

    return cf_fail_in(err, rc, "%s: column %s", plan->dataset, field->name);
}

static int decode(cf_slice *slice, size_t page, cf_error *err)
{
    const cf_field *field = cf_plan_field(slice->plan, page);

    if (field->id && slice->decoded_column == field->id &&
        cf_type_equal(slice->decoded.type, field->type))
        return 0;
    int rc = read_page(slice, page, &slice->decoded, err);
    slice->decoded_column = rc == 0 ? field->id : 0;
    return rc;
}

uint32_t cf_slice_kept_count(const cf_slice *slice)
{
    uint32_t count = 0;

    for (size_t i = 0; i < cf_mask_words(slice->rows); i++)
        count += (uint32_t)__builtin_popcountll(slice->keep[i]);
    return count;
}

uint32_t cf_slice_kept(const cf_slice *slice, uint32_t *rows)
{
    uint32_t count = 0;

    for (uint32_t word = 0; word < cf_mask_words(slice->rows); word++)
        for (uint64_t left = slice->keep[word]; left; left &= left - 1)
            rows[count++] = word * 64 + (uint32_t)__builtin_ctzll(left);
    return count;
}

/* Tests whether rows have a file, with their paths in `decoded`. */
static int filter_cells(cf_slice *slice, const cf_predicate *predicate, cf_error *err)
{
    uint64_t *sizes = malloc(slice->rows * sizeof *sizes);

    if (!sizes)
        return cf_check(err, -ENOMEM);
    int rc =
        cf_cells_sizes(slice->plan->snapshot, predicate->field.id, &slice->decoded, sizes, err);
    for (uint32_t row = 0; rc == 0 && row < slice->rows; row++)
        if ((sizes[row] == CF_CELL_NULL) != predicate->null_passes)
            cf_slice_drop(slice, row);
    free(sizes);
    return rc;
}

static int test_predicates(cf_slice *slice, cf_error *err)
{
    const cf_plan *plan = slice->plan;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < plan->predicate_count && cf_slice_kept_count(slice); i++) {
        const cf_predicate *predicate = &plan->predicates[i];
        if (!(slice->untested & cf_predicate_bit(i)))
            continue;
        if ((rc = decode(slice, plan->columns.count + i, err)) < 0)
            break;
        rc = predicate->field.type.kind == CF_BLOB
                 ? filter_cells(slice, predicate, err)
                 : cf_check(err, cf_predicate_filter(predicate, &slice->decoded, slice->keep));
    }
    return rc;
}

typedef struct __attribute__((packed)) mask_key {
    uint8_t space, kind;
    uint64_t selection, address;
} mask_key;

static int test_once(cf_slice *slice, cf_error *err)
{
    mask_key key = {CF_CACHE_SELECTION, CF_SHARE_MASK, slice->selection, slice->address};
    size_t bytes = cf_mask_words(slice->rows) * sizeof *slice->keep;
    cf_cached *known = cf_cache_get(slice->plan->cache, &key, sizeof key);

    if (known) {
        memcpy(slice->keep, cf_cached_object(known), bytes);
        cf_cached_release(known);
        return 0;
    }
    int rc = test_predicates(slice, err);
    void *mask = rc == 0 ? malloc(bytes) : NULL;
    /* Without memory the next reader simply tests again. */
    if (mask) {
        memcpy(mask, slice->keep, bytes);
        cf_cached_release(cf_cache_put(slice->plan->cache, &key, sizeof key, mask, bytes, free));
    }
    return rc;
}

int cf_slice_filter(cf_slice *slice, cf_error *err)
{
    if (!slice->untested)
        return 0;
    int rc = slice->selection ? test_once(slice, err) : test_predicates(slice, err);
    if (rc == 0)
        slice->untested = 0;
    return rc;
}

int cf_slice_count(cf_slice *slice, uint32_t *rows, cf_error *err)
{
    int rc = cf_slice_filter(slice, err);

    *rows = rc == 0 ? cf_slice_kept_count(slice) : 0;
    return rc;
}

static int read_all(cf_slice *slice, cf_batch *batch, cf_error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < batch->count; i++)
        rc = read_page(slice, i, &batch->columns[i], err);
    return rc;
}

static int read_kept(cf_slice *slice, cf_batch *batch, cf_error *err)
{
    uint32_t rows[CF_PAGE_ROWS], count = cf_slice_kept(slice, rows);
    size_t first = 0;
    int rc = 0;

    /* The column that a predicate left decoded goes first. */
    while (first < batch->count && cf_plan_field(slice->plan, first)->id != slice->decoded_column)
        first++;
    for (size_t i = 0; rc == 0 && i < batch->count; i++) {
        size_t page = (first + i) % batch->count;
        if ((rc = decode(slice, page, err)) < 0)
            break;
        cf_vector_reset(&batch->columns[page], slice->decoded.type);
        rc = cf_check(err, cf_vector_gather(&batch->columns[page], &slice->decoded, rows, count));
    }
    return rc;
}

int cf_slice_read(cf_slice *slice, cf_batch *batch, cf_error *err)
{
    uint32_t count = 0;
    int rc = cf_check(err, cf_batch_reset(batch, &slice->plan->columns));

    cf_datafile_run(true);
    if (rc == 0)
        rc = cf_slice_count(slice, &count, err);
    if (rc == 0 && count && batch->count)
        rc = count == slice->rows ? read_all(slice, batch, err) : read_kept(slice, batch, err);
    cf_datafile_run(false);
    if (rc == 0)
        batch->rows = count;
    return rc;
}
