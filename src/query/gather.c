#include "src/query/gather.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/blob/cells.h"
#include "src/query/prefetch.h"
#include "src/query/scan.h"
#include "src/table/layout/sums.h"

/* In a view of all rows, the sums tell which fragment holds a row. */
static int jump(cf_view *view, cf_cursor *cursor, uint64_t wanted, uint64_t *row, cf_error *err)
{
    static const cf_ruler by_row = {.per_row = 1};
    uint64_t fragment, start;
    int rc = cf_sums_seek(cf_view_snapshot(view), &by_row, wanted, &fragment, &start, err);

    if (rc == 0 && start > *row) {
        cf_cursor_seek(cursor, fragment, 0);
        *row = start;
    }
    return rc;
}

int cf_view_locate(cf_view *view, uint64_t *numbers, size_t count, cf_error *err)
{
    uint64_t row = 0, *end = numbers + count;
    uint32_t kept[CF_PAGE_ROWS], rows;
    cf_cursor *cursor = NULL;
    cf_slice slice = {0};
    cf_view *bare;

    int rc = cf_view_project(view, NULL, 0, &bare, err);
    if (rc == 0)
        rc = cf_cursor_open(bare, 0, 0, &cursor, err);
    while (rc == 0 && numbers < end) {
        if ((rc = cf_cursor_next(cursor, &slice, err)) == 0)
            rc = cf_fail(err, -EIO, "%s: the fragments hold fewer rows than the version says",
                         cf_view_plan(view)->dataset);
        if (rc < 0 || (rc = cf_slice_count(&slice, &rows, err)) < 0)
            break;
        if (*numbers < row + rows && rows < slice.rows)
            cf_slice_kept(&slice, kept);
        for (; numbers < end && *numbers < row + rows; numbers++)
            *numbers = slice.position + (rows < slice.rows ? kept[*numbers - row] : *numbers - row);
        row += rows;
        if (numbers < end && slice.block == 0 && !cf_view_is_filtered(bare))
            rc = jump(bare, cursor, *numbers, &row, err);
    }
    cf_slice_free(&slice);
    cf_cursor_close(cursor);
    cf_view_close(bare);
    return rc;
}

typedef struct wish {
    uint64_t key;   /* a row's number or position */
    uint32_t index; /* in the caller's list */
} wish;

static int compare_wishes(const void *a, const void *b)
{
    uint64_t a_key = ((const wish *)a)->key, b_key = ((const wish *)b)->key;

    return (a_key > b_key) - (a_key < b_key);
}

/* A source of slices that keep only the wished rows. */
typedef struct wish_source {
    cf_cursor *cursor;
    const wish *next, *end; /* sorted by position */
} wish_source;

static int next_wished(void *context, cf_slice *slice, cf_error *err)
{
    wish_source *self = context;

    if (self->next == self->end)
        return 0;
    int rc = cf_cursor_find(self->cursor, self->next->key, slice, err);
    if (rc < 0)
        return rc;
    cf_slice_keep_none(slice);
    for (; self->next < self->end && self->next->key < slice->position + slice->rows; self->next++)
        cf_slice_keep(slice, (uint32_t)(self->next->key - slice->position));
    return 1;
}

/* Reads each wished row once, in stored order. */
static int read_sorted(const cf_plan *plan, const wish *wishes, size_t count, cf_batch *sorted,
                       cf_error *err)
{
    wish_source source = {.next = wishes, .end = wishes + count};
    cf_prefetch *prefetch = NULL;
    cf_batch block = {0};

    int rc = cf_check(err, cf_batch_reset(sorted, &plan->columns));
    if (rc == 0)
        rc = cf_cursor_of_plan(plan, &source.cursor, err);
    if (rc == 0)
        rc = cf_prefetch_open(plan, (cf_slice_source){next_wished, NULL, &source}, &prefetch, err);
    while (rc == 0 && (rc = cf_prefetch_next(prefetch, &block, err)) > 0)
        rc = cf_check(err, cf_batch_append(sorted, &block, 0, block.rows));
    cf_prefetch_close(prefetch);
    cf_cursor_close(source.cursor);
    cf_batch_free(&block);
    return rc;
}

static int arrange(const cf_plan *plan, const cf_ranked *rows, const cf_batch *sorted,
                   const uint32_t *order, cf_batch *out)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < out->count; i++) {
        cf_vector *column = &out->columns[i];
        if (column->type.kind == CF_BLOB)
            column->type.kind = CF_STRING;
        if (plan->columns.fields[i].id != CF_DISTANCE_ID)
            rc = cf_vector_gather(column, &sorted->columns[i], order, out->rows);
        while (rc == 0 && column->count < out->rows)
            rc = cf_vector_push(column, &rows[column->count].distance, sizeof(double));
    }
    return rc;
}

int cf_gather(const cf_plan *plan, const cf_ranked *rows, uint32_t count, cf_batch *out,
              cf_error *err)
{
    wish *wishes = calloc((size_t)count + 1, sizeof *wishes);
    uint32_t *order = calloc((size_t)count + 1, sizeof *order);
    cf_batch sorted = {0};
    int rc = cf_check(err, wishes && order ? cf_batch_reset(out, &plan->columns) : -ENOMEM);

    if (!wishes || !order || rc < 0 || count == 0)
        goto out;
    for (uint32_t i = 0; i < count; i++)
        wishes[i] = (wish){rows[i].position, i};
    qsort(wishes, count, sizeof *wishes, compare_wishes);
    for (uint32_t i = 0, distinct = 0; i < count; i++) {
        distinct += i > 0 && wishes[i].key != wishes[i - 1].key;
        order[wishes[i].index] = distinct;
    }
    if ((rc = read_sorted(plan, wishes, count, &sorted, err)) < 0)
        goto out;
    out->rows = count;
    rc = cf_check(err, arrange(plan, rows, &sorted, order, out));
out:
    cf_batch_free(&sorted);
    free(wishes);
    free(order);
    return rc;
}

/* Finds the rows that have these numbers, in any order. */
static int find_numbered(cf_view *view, const uint64_t *numbers, uint32_t count, cf_ranked *out,
                         cf_error *err)
{
    const cf_pick *pick = cf_view_plan(view)->pick;

    if (cf_pick_is_ranked(pick)) {
        for (uint32_t i = 0; i < count; i++)
            out[i] = pick->ranked[numbers[i]];
        return 0;
    }
    wish *wishes = calloc(count, sizeof *wishes + sizeof *numbers);
    if (!wishes)
        return cf_check(err, -ENOMEM);
    uint64_t *sorted = (uint64_t *)(wishes + count);
    for (uint32_t i = 0; i < count; i++)
        wishes[i] = (wish){numbers[i], i};
    qsort(wishes, count, sizeof *wishes, compare_wishes);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = wishes[i].key;
    int rc = cf_view_locate(view, sorted, count, err);
    for (uint32_t i = 0; i < count; i++)
        out[wishes[i].index].position = sorted[i];
    free(wishes);
    return rc;
}

static int check_range(cf_view *view, const uint64_t *numbers, size_t count, cf_error *err)
{
    uint64_t rows, last = 0;
    int rc = cf_view_count(view, &rows, err);

    for (size_t i = 0; i < count; i++)
        last = CF_MAX(last, numbers[i]);
    if (rc < 0 || last < rows)
        return rc;
    return cf_fail(err, -ERANGE, "%s: there is no row %" PRIu64 " among %" PRIu64 " rows",
                   cf_view_plan(view)->dataset, last, rows);
}

/* Replaces the paths that blob columns have with their cells. */
static int read_cells(const cf_plan *plan, cf_batch *batch, cf_error *err)
{
    cf_vector paths = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < batch->count; i++) {
        const cf_field *field = &plan->columns.fields[i];
        if (field->type.kind != CF_BLOB)
            continue;
        cf_vector_swap(&paths, &batch->columns[i]);
        rc = cf_cells_read(plan->snapshot, field->id, &paths, 0, batch->rows, &batch->columns[i],
                           err);
    }
    cf_vector_free(&paths);
    return rc;
}

int cf_view_take(cf_view *view, const uint64_t *rows, size_t count, cf_batch *out, cf_error *err)
{
    int rc = cf_check(err, count > INT32_MAX ? -E2BIG : cf_batch_reset(out, cf_view_schema(view)));

    if (rc < 0 || count == 0 || (rc = check_range(view, rows, count, err)) < 0)
        return rc;
    cf_ranked *found = calloc(count, sizeof *found);
    if (!found)
        return cf_check(err, -ENOMEM);
    rc = find_numbered(view, rows, (uint32_t)count, found, err);
    if (rc == 0)
        rc = cf_gather(cf_view_plan(view), found, (uint32_t)count, out, err);
    free(found);
    return rc < 0 ? rc : read_cells(cf_view_plan(view), out, err);
}
