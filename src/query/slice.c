/* Filtering and decoding one block. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/blob/cells.h"
#include "src/query/gather.h"
#include "src/query/pick/pick.h"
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
    slice->whole = slice->made_up = false;
    cf_mask_fill(slice->keep, rows);
    return 0;
}

void cf_slice_free(cf_slice *slice)
{
    free(slice->pages);
    free(slice->codes);
    cf_vector_free(&slice->decoded);
    *slice = (cf_slice){0};
}

static int fail_in_column(const cf_slice *slice, size_t page, int rc, cf_error *err)
{
    return cf_fail_in(err, rc, "%s: column %s", slice->plan->dataset,
                      cf_plan_field(slice->plan, page)->name);
}

static int read_page(const cf_slice *slice, size_t page, cf_vector *out, cf_error *err)
{
    int rc = cf_page_read(slice->plan->store, &slice->pages[page], slice->rows,
                          cf_plan_stored_type(slice->plan, page), out, err);

    return fail_in_column(slice, page, rc, err);
}

static bool is_decoded(const cf_slice *slice, size_t page)
{
    uint32_t id = cf_plan_field(slice->plan, page)->id;

    return id && slice->decoded_column == id &&
           cf_type_equal(slice->decoded.type, cf_plan_stored_type(slice->plan, page));
}

/* Leaves a page of strings as its dictionary and codes, where it has them. */
static int read_coded(cf_slice *slice, size_t page, cf_error *err)
{
    if (!slice->codes && !(slice->codes = malloc(CF_PAGE_ROWS * sizeof *slice->codes)))
        return cf_check(err, -ENOMEM);
    int rc = cf_page_read_coded(slice->plan->store, &slice->pages[page], slice->rows,
                                cf_plan_stored_type(slice->plan, page), &slice->decoded,
                                slice->codes, err);
    slice->coded = rc == 1 && slice->decoded.count <= CF_PAGE_ROWS;
    if (rc == 1 && !slice->coded)
        return read_page(slice, page, &slice->decoded, err);
    return fail_in_column(slice, page, CF_MIN(rc, 0), err);
}

static int decode(cf_slice *slice, size_t page, cf_error *err)
{
    const cf_field *field = cf_plan_field(slice->plan, page);
    bool strings = (field->type.kind == CF_STRING || field->type.kind == CF_BINARY) &&
                   !cf_subfield_is_set(cf_plan_origin(slice->plan, page));

    if (is_decoded(slice, page))
        return 0;
    slice->coded = false;
    int rc = strings ? read_coded(slice, page, err) : read_page(slice, page, &slice->decoded, err);
    slice->decoded_column = rc == 0 ? field->id : 0;
    return rc;
}

/* Fills `out` with the listed rows of the page that is decoded. */
static int gather_decoded(const cf_slice *slice, const uint32_t *rows, uint32_t count,
                          cf_vector *out)
{
    uint32_t entries[CF_PAGE_ROWS];

    for (uint32_t i = 0; slice->coded && i < count; i++)
        entries[i] = slice->codes[rows[i]];
    cf_vector_reset(out, slice->decoded.type);
    return cf_vector_gather(out, &slice->decoded, slice->coded ? entries : rows, count);
}

uint64_t cf_slice_position(const cf_slice *slice, uint32_t row)
{
    uint64_t at = slice->position + row;

    return slice->made_up ? slice->plan->pick->ranked[at].position : at;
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
static int filter_cells(cf_slice *slice, const cf_predicate *predicate, uint64_t *keep,
                        cf_error *err)
{
    uint64_t *sizes = malloc(slice->rows * sizeof *sizes);

    if (!sizes)
        return cf_check(err, -ENOMEM);
    int rc =
        cf_cells_sizes(slice->plan->snapshot, predicate->field.id, &slice->decoded, sizes, err);
    for (uint32_t row = 0; rc == 0 && row < slice->rows; row++)
        if ((sizes[row] == CF_CELL_NULL) != predicate->null_passes)
            cf_bit_clear((uint8_t *)keep, row);
    free(sizes);
    return rc;
}

static int filter_values(const cf_predicate *predicate, const cf_vector *stored, uint64_t *keep,
                         cf_error *err)
{
    bool is_field = cf_subfield_is_set(&predicate->subfield);
    cf_vector field = {0};
    int rc =
        is_field ? cf_subfield_extract(&predicate->field, &predicate->subfield, stored, &field) : 0;

    if (rc == 0)
        rc = cf_predicate_filter(predicate, is_field ? &field : stored, keep);
    cf_vector_free(&field);
    if (rc != -ELOOP)
        return cf_check(err, rc);
    return cf_fail(err, -EINVAL, "the pattern \"%.300s\" takes too much work on one of the values",
                   predicate->text + predicate->value_start);
}

/* Tests each entry of the dictionary once. */
static int filter_entries(const cf_slice *slice, const cf_predicate *predicate, uint64_t *keep,
                          cf_error *err)
{
    uint64_t passed[CF_PAGE_ROWS / 64] = {0};
    uint8_t flags[CF_PAGE_ROWS];
    uint32_t entries = slice->decoded.count;

    /* A pattern may fail on a value, which only the rows that are still kept may bring about. */
    if (predicate->test == CF_TEST_MATCH) {
        memset(flags, 0, entries);
        for (uint32_t row = 0; row < slice->rows; row++)
            flags[slice->codes[row]] |= cf_bit_get((const uint8_t *)keep, row);
        for (uint32_t entry = 0; entry < entries; entry++)
            passed[entry / 64] |= (uint64_t)flags[entry] << entry % 64;
    } else {
        cf_mask_fill(passed, entries);
    }
    int rc = filter_values(predicate, &slice->decoded, passed, err);
    for (uint32_t entry = 0; entry < entries; entry++)
        flags[entry] = cf_bit_get((const uint8_t *)passed, entry);
    for (uint32_t first = 0; first < slice->rows; first += 64) {
        uint64_t word = 0;
        for (uint32_t row = CF_MIN(first + 64, slice->rows); row > first;)
            word = 2 * word + flags[slice->codes[--row]];
        keep[first / 64] &= word;
    }
    return rc;
}

/* Clears in `keep` the rows that fail. */
static int test_predicate(cf_slice *slice, size_t index, uint64_t *keep, cf_error *err)
{
    const cf_predicate *predicate = &slice->plan->predicates[index];
    size_t page = slice->plan->columns.count + index;
    int rc = decode(slice, page, err);

    if (rc < 0)
        return rc;
    if (predicate->field.type.kind == CF_BLOB)
        return filter_cells(slice, predicate, keep, err);
    rc = slice->coded ? filter_entries(slice, predicate, keep, err)
                      : filter_values(predicate, &slice->decoded, keep, err);
    return fail_in_column(slice, page, rc, err);
}

/* Each predicate is tried on the rows that all before it have failed. */
static int test_clause(cf_slice *slice, size_t start, cf_error *err)
{
    size_t words = cf_mask_words(slice->rows), end = cf_plan_clause_end(slice->plan, start);
    uint64_t failed[CF_PAGE_ROWS / 64], passed[CF_PAGE_ROWS / 64], any = 1;
    int rc = 0;

    memcpy(failed, slice->keep, words * sizeof *failed);
    for (size_t i = start; rc == 0 && any && i < end; i++) {
        memcpy(passed, failed, words * sizeof *failed);
        rc = test_predicate(slice, i, passed, err);
        any = 0;
        for (size_t word = 0; word < words; word++)
            any |= failed[word] &= ~passed[word];
    }
    for (size_t word = 0; rc == 0 && word < words; word++)
        slice->keep[word] &= ~failed[word];
    return rc;
}

static int test_predicates(cf_slice *slice, cf_error *err)
{
    const cf_plan *plan = slice->plan;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < plan->predicate_count; i = cf_plan_clause_end(plan, i))
        if ((slice->untested & cf_clause_bit(i)) && cf_slice_kept_count(slice))
            rc = test_clause(slice, i, err);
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

typedef struct __attribute__((packed)) page_key {
    uint8_t space, kind;
    uint64_t file, offset;
    uint32_t skip, rows;
} page_key;

static void destroy_vector(void *vector)
{
    cf_vector_free(vector);
    free(vector);
}

/* A loader takes a few files at a time, from all over, so the cache keeps the pages of paths. */
static int read_paths(const cf_slice *slice, size_t page, const uint32_t *rows, uint32_t count,
                      cf_vector *out, cf_error *err)
{
    const cf_page_ref *at = &slice->pages[page];
    page_key key = {CF_CACHE_SELECTION, CF_SHARE_PAGE, at->file, at->offset, at->skip, slice->rows};
    cf_cached *known = cf_cache_get(slice->plan->cache, &key, sizeof key);
    cf_vector *all = known ? cf_cached_object(known) : calloc(1, sizeof *all);

    if (!all)
        return cf_check(err, -ENOMEM);
    int rc = known ? 0 : read_page(slice, page, all, err);
    cf_vector_reset(out, all->type);
    if (rc == 0)
        rc = cf_check(err, cf_vector_gather(out, all, rows, count));
    if (!known && rc == 0)
        known = cf_cache_put(slice->plan->cache, &key, sizeof key, all,
                             all->values_cap + all->count * sizeof *all->offsets, destroy_vector);
    else if (!known)
        destroy_vector(all);
    cf_cached_release(known);
    return rc;
}

/* Fills `out` with the kept rows of a page. `rows` lists them, unless they are all. */
static int read_stored(cf_slice *slice, size_t page, const uint32_t *rows, uint32_t count,
                       cf_vector *out, cf_error *err)
{
    const cf_plan *plan = slice->plan;
    cf_type type = cf_plan_stored_type(plan, page);

    if (count == slice->rows)
        return read_page(slice, page, out, err);
    if (is_decoded(slice, page))
        return cf_check(err, gather_decoded(slice, rows, count, out));
    if (plan->path && cf_plan_source(plan, page) == plan->path && type.kind == CF_STRING &&
        slice->pages[page].size)
        return read_paths(slice, page, rows, count, out, err);
    int rc = cf_page_read_rows(plan->store, &slice->pages[page], slice->rows, type, rows, count,
                               out, err);
    return fail_in_column(slice, page, rc, err);
}

static int read_columns(cf_slice *slice, uint32_t count, cf_batch *batch, cf_error *err)
{
    uint32_t rows[CF_PAGE_ROWS];
    cf_vector stored = {0};
    int rc = 0;

    if (count < slice->rows)
        cf_slice_kept(slice, rows);
    for (size_t i = 0; rc == 0 && i < batch->count; i++) {
        const cf_subfield *subfield = cf_plan_origin(slice->plan, i);
        bool is_field = cf_subfield_is_set(subfield);
        if (!slice->plan->snapshot && batch->columns[i].type.kind == CF_BLOB)
            rc = fail_in_column(slice, i,
                                cf_cells_read_described(slice->plan->store, &slice->cells, count,
                                                        &batch->columns[i], err),
                                err);
        else
            rc = read_stored(slice, i, rows, count, is_field ? &stored : &batch->columns[i], err);
        if (rc == 0 && is_field)
            rc = cf_check(err, cf_subfield_extract(cf_plan_field(slice->plan, i), subfield, &stored,
                                                   &batch->columns[i]));
    }
    cf_vector_free(&stored);
    return rc;
}

static int read_made_up(const cf_slice *slice, cf_batch *batch, cf_error *err)
{
    uint32_t rows[CF_PAGE_ROWS], count = cf_slice_kept(slice, rows);
    cf_ranked *wanted = malloc((count + 1) * sizeof *wanted);

    if (!wanted)
        return cf_check(err, -ENOMEM);
    for (uint32_t i = 0; i < count; i++)
        wanted[i] = slice->plan->pick->ranked[slice->position + rows[i]];
    int rc = cf_gather(slice->plan, wanted, count, batch, err);
    free(wanted);
    return rc;
}

int cf_slice_read(cf_slice *slice, cf_batch *batch, cf_error *err)
{
    uint32_t count = 0;
    int rc = cf_check(err, cf_batch_reset(batch, &slice->plan->columns));

    if (rc == 0 && slice->made_up && batch->count)
        return read_made_up(slice, batch, err);
    cf_datafile_run(true);
    if (rc == 0)
        rc = cf_slice_count(slice, &count, err);
    if (rc == 0 && count && batch->count)
        rc = read_columns(slice, count, batch, err);
    cf_datafile_run(false);
    if (rc == 0)
        batch->rows = count;
    return rc;
}
