#include "src/query/pick/pick.h"

#include <errno.h>
#include <stdlib.h>

#include "src/base/idset.h"
#include "src/query/gather.h"
#include "src/query/prefetch.h"

/* A sample of less than this share of the rows is drawn, and a larger one found by a walk. */
#define SPARSE_SHARE 16

void cf_pick_free(cf_pick *pick)
{
    free(pick->positions);
    free(pick->ranked);
    free(pick);
}

size_t cf_pick_bytes(const cf_pick *pick)
{
    size_t row = (pick->positions ? sizeof(uint64_t) : 0) + (pick->ranked ? sizeof(cf_ranked) : 0);

    return sizeof *pick + pick->count * row;
}

/* How many listed positions are below this one. */
static size_t listed_below(const cf_pick *pick, uint64_t position)
{
    size_t low = 0, high = pick->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pick->positions[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t cf_pick_next(const cf_pick *pick, uint64_t position)
{
    if (!pick)
        return position;
    if (!pick->positions)
        return position < pick->end ? CF_MAX(position, pick->start) : UINT64_MAX;
    size_t at = listed_below(pick, position);
    return at < pick->count ? pick->positions[at] : UINT64_MAX;
}

void cf_pick_narrow(const cf_pick *pick, cf_slice *slice)
{
    uint64_t start = slice->position, end = start + slice->rows;

    if (pick->positions) {
        cf_slice_keep_none(slice);
        for (size_t i = listed_below(pick, start); i < pick->count && pick->positions[i] < end; i++)
            cf_slice_keep(slice, (uint32_t)(pick->positions[i] - start));
    } else if (pick->start > start || pick->end < end) {
        for (uint32_t row = 0; row < slice->rows; row++)
            if (start + row < pick->start || start + row >= pick->end)
                cf_slice_drop(slice, row);
    }
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

int cf_pick_index(cf_pick *pick)
{
    if (!(pick->positions = calloc(pick->count + 1, sizeof *pick->positions)))
        return -ENOMEM;
    for (size_t i = 0; i < pick->count; i++)
        pick->positions[i] = pick->ranked[i].position;
    qsort(pick->positions, pick->count, sizeof *pick->positions, compare_numbers);
    return 0;
}

/* Picks the view's rows with these ascending numbers. Takes the list. */
static int pick_numbered(cf_view *view, uint64_t *numbers, size_t count, cf_pick *out,
                         cf_error *err)
{
    const cf_pick *before = cf_view_plan(view)->pick;

    out->count = count;
    if (!cf_pick_is_ranked(before)) {
        out->positions = numbers;
        return cf_view_locate(view, numbers, count, err);
    }
    out->ranked = calloc(count + 1, sizeof *out->ranked);
    for (size_t i = 0; out->ranked && i < count; i++)
        out->ranked[i] = before->ranked[numbers[i]];
    free(numbers);
    return cf_check(err, out->ranked ? cf_pick_index(out) : -ENOMEM);
}

bool cf_pick_number(const char **text, uint64_t *out)
{
    char *rest;

    if (**text < '0' || **text > '9')
        return false;
    errno = 0;
    *out = strtoull(*text, &rest, 10);
    *text = rest;
    return errno == 0;
}

/* A range of a list is a shorter list. Any other is known by its ends, however long it is. */
static int pick_between(cf_view *view, uint64_t first, uint64_t count, cf_pick *out, cf_error *err)
{
    const cf_pick *before = cf_view_plan(view)->pick;
    uint64_t ends[] = {first, first + count - 1};

    if (count && !(before && before->positions)) {
        int rc = cf_view_locate(view, ends, CF_COUNT(ends), err);
        *out = (cf_pick){.count = count, .start = ends[0], .end = ends[1] + 1};
        return rc;
    }
    uint64_t *numbers = calloc(count + 1, sizeof *numbers);
    if (!numbers)
        return cf_check(err, -ENOMEM);
    for (uint64_t i = 0; i < count; i++)
        numbers[i] = first + i;
    return pick_numbered(view, numbers, count, out, err);
}

int cf_pick_range(cf_view *view, const char *text, cf_pick *out, cf_error *err)
{
    uint64_t first, last, rows;

    if (!cf_pick_number(&text, &first) || *text++ != '-' || !cf_pick_number(&text, &last) || *text)
        return cf_fail(err, -ENOENT, "expected FIRST-LAST, such as 1-100");
    if (first == 0)
        return cf_fail(err, -ENOENT, "rows are counted from 1");
    if (last < first)
        return cf_fail(err, -ENOENT, "the last row comes before the first");
    int rc = cf_view_count_up_to(view, last, &rows, err);
    return rc < 0 ? rc
                  : pick_between(view, first - 1, rows < first ? 0 : rows - first + 1, out, err);
}

/* SplitMix64. A seed must always give the same sample, so this never changes. */
static uint64_t random_below(uint64_t *state, uint64_t bound)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (uint64_t)((cf_u128)(bits ^ bits >> 31) * bound >> 64);
}

int cf_pick_choose(uint64_t total, uint64_t count, uint64_t seed, uint64_t *out)
{
    uint64_t state = random_below(&seed, UINT64_MAX), chosen = 0;
    cf_idset drawn = {0};
    int rc = 0;

    if (count > total / SPARSE_SHARE) {
        for (uint64_t row = 0; chosen < count; row++)
            if (random_below(&state, total - row) < count - chosen)
                out[chosen++] = row;
        return 0;
    }
    while (rc >= 0 && chosen < count) {
        out[chosen] = random_below(&state, total);
        rc = cf_idset_add(&drawn, out[chosen] + 1);
        chosen += rc > 0;
    }
    cf_idset_free(&drawn);
    qsort(out, chosen, sizeof *out, compare_numbers);
    return CF_MIN(rc, 0);
}

int cf_pick_sample(cf_view *view, const char *text, cf_pick *out, cf_error *err)
{
    uint64_t count, seed = 0, rows;
    bool sound = cf_pick_number(&text, &count);

    if (sound && *text == ',') {
        text++;
        sound = cf_pick_number(&text, &seed);
    }
    if (!sound || *text || count == 0)
        return cf_fail(err, -ENOENT, "expected N or N,SEED: whole numbers, and N at least 1");
    int rc = cf_view_count(view, &rows, err);
    if (rc < 0 || count >= rows)
        return rc < 0 ? rc : pick_between(view, 0, rows, out, err);
    uint64_t *numbers = calloc(count, sizeof *numbers);
    if (!numbers || cf_pick_choose(rows, count, seed, numbers) < 0) {
        free(numbers);
        return cf_check(err, -ENOMEM);
    }
    return pick_numbered(view, numbers, count, out, err);
}

/* Adds each kept row's position plus one, since a set cannot hold 0. */
static int add_kept(cf_idset *matching, const cf_slice *slice)
{
    uint32_t rows[CF_PAGE_ROWS], count = cf_slice_kept(slice, rows);

    for (uint32_t i = 0; i < count; i++)
        if (cf_idset_add(matching, cf_slice_position(slice, rows[i]) + 1) < 0)
            return -ENOMEM;
    return 0;
}

int cf_pick_matching(cf_view *view, cf_pick *out, cf_error *err)
{
    const cf_pick *before = cf_view_plan(view)->pick;
    const cf_plan *plan = cf_view_plan(view);
    cf_idset matching = {0};
    cf_cursor *cursor;
    cf_slice slice = {0};

    int rc = cf_cursor_of_plan(plan, &cursor, err);
    for (uint64_t at = cf_pick_next(before, 0); rc == 0 && at != UINT64_MAX;
         at = cf_pick_next(before, slice.position + slice.rows)) {
        if ((rc = cf_cursor_find(cursor, at, &slice, err)) < 0)
            break;
        cf_pick_narrow(before, &slice);
        slice.untested = ~(cf_clause_bit(plan->met) - 1);
        if ((rc = cf_slice_filter(&slice, err)) == 0)
            rc = cf_check(err, add_kept(&matching, &slice));
    }
    out->ranked = rc < 0 ? NULL : calloc(matching.count + 1, sizeof *out->ranked);
    for (size_t i = 0; out->ranked && i < before->count; i++)
        if (cf_idset_has(&matching, before->ranked[i].position + 1))
            out->ranked[out->count++] = before->ranked[i];
    cf_slice_free(&slice);
    cf_cursor_close(cursor);
    cf_idset_free(&matching);
    return rc < 0 ? rc : cf_check(err, out->ranked ? cf_pick_index(out) : -ENOMEM);
}
