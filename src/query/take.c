/* Rows by number: each block that holds one is decoded once, and the rows are then put in order. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/blob/cells.h"
#include "src/query/prefetch.h"
#include "src/query/scan.h"
#include "src/table/layout/sums.h"

typedef struct wish {
    uint64_t row;
    uint32_t position; /* in the caller's list */
} wish;

/* A source of slices that keep only the wished rows. */
typedef struct picker {
    cf_view *view;
    cf_cursor *cursor;
    const wish *next, *end; /* sorted by row */
    uint64_t row;           /* the number of the first row of the cursor's next slice */
} picker;

static int compare_wishes(const void *a, const void *b)
{
    uint64_t a_row = ((const wish *)a)->row, b_row = ((const wish *)b)->row;

    return (a_row > b_row) - (a_row < b_row);
}

/* Without predicates, the sums tell which fragment holds the next wish. */
static int jump(picker *self, cf_error *err)
{
    static const cf_ruler by_row = {.per_row = 1};
    uint64_t fragment, start;

    if (cf_view_is_filtered(self->view))
        return 0;
    int rc = cf_sums_seek(cf_view_snapshot(self->view), &by_row, self->next->row, &fragment, &start,
                          err);
    if (rc == 0 && start > self->row) {
        cf_cursor_seek(self->cursor, fragment, 0);
        self->row = start;
    }
    return rc;
}

static void keep_wishes(picker *self, cf_slice *slice, uint64_t first)
{
    uint32_t kept[CF_PAGE_ROWS];

    cf_slice_kept(slice, kept);
    cf_slice_keep_none(slice);
    for (; self->next < self->end && self->next->row < self->row; self->next++)
        cf_slice_keep(slice, kept[self->next->row - first]);
    slice->whole = false;
}

static int next_pick(void *context, cf_slice *slice, cf_error *err)
{
    picker *self = context;
    uint32_t count;

    while (self->next < self->end) {
        int rc = cf_cursor_next(self->cursor, slice, err);
        if (rc <= 0 || (rc = cf_slice_count(slice, &count, err)) < 0)
            return rc;
        self->row += count;
        if (self->next->row < self->row) {
            keep_wishes(self, slice, self->row - count);
            return 1;
        }
        if (slice->block == 0 && (rc = jump(self, err)) < 0)
            return rc;
    }
    return 0;
}

/* Reads each wished row once, in the view's order. */
static int read_sorted(cf_view *view, const wish *wishes, size_t count, cf_batch *sorted,
                       cf_error *err)
{
    picker source = {.view = view, .next = wishes, .end = wishes + count};
    cf_prefetch *prefetch = NULL;
    cf_batch block = {0};

    int rc = cf_check(err, cf_batch_reset(sorted, cf_view_schema(view)));
    if (rc == 0)
        rc = cf_cursor_open(view, 0, 0, &source.cursor, err);
    if (rc == 0)
        rc = cf_prefetch_open(cf_view_plan(view), (cf_slice_source){next_pick, NULL, &source},
                              &prefetch, err);
    while (rc == 0 && (rc = cf_prefetch_next(prefetch, &block, err)) > 0)
        rc = cf_check(err, cf_batch_append(sorted, &block, 0, block.rows));
    if (rc == 0 && source.next < source.end)
        rc = cf_fail(err, -EIO, "%s: the fragments hold fewer rows than the version says",
                     cf_view_plan(view)->dataset);
    cf_prefetch_close(prefetch);
    cf_cursor_close(source.cursor);
    cf_batch_free(&block);
    return rc;
}

static int arrange(const cf_plan *plan, cf_batch *sorted, const uint32_t *order, uint32_t count,
                   cf_batch *out, cf_error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < out->count; i++) {
        const cf_field *field = &plan->columns.fields[i];
        cf_vector *column = &out->columns[i], *spare = &sorted->columns[i];
        rc = cf_check(err, cf_vector_gather(column, spare, order, count));
        if (rc == 0 && field->type.kind == CF_BLOB) {
            cf_vector_swap(column, spare);
            spare->type.kind = CF_STRING;
            rc = cf_cells_read(plan->snapshot, field->id, spare, 0, count, column, err);
        }
    }
    if (rc == 0)
        out->rows = count;
    return rc;
}

static int check_range(cf_view *view, uint64_t last, cf_error *err)
{
    uint64_t rows;
    int rc = cf_view_count(view, &rows, err);

    if (rc < 0 || last < rows)
        return rc;
    return cf_fail(err, -ERANGE, "%s: there is no row %" PRIu64 " among %" PRIu64 " rows",
                   cf_view_plan(view)->dataset, last, rows);
}

int cf_view_take(cf_view *view, const uint64_t *rows, size_t count, cf_batch *out, cf_error *err)
{
    int rc = cf_check(err, count > INT32_MAX ? -E2BIG : cf_batch_reset(out, cf_view_schema(view)));

    if (rc < 0 || count == 0)
        return rc;
    wish *wishes = malloc(count * sizeof *wishes);
    uint32_t *order = malloc(count * sizeof *order);
    cf_batch sorted = {0};
    if (!wishes || !order) {
        rc = cf_check(err, -ENOMEM);
        goto out;
    }
    for (uint32_t i = 0; i < count; i++)
        wishes[i] = (wish){rows[i], i};
    qsort(wishes, count, sizeof *wishes, compare_wishes);
    for (uint32_t i = 0, distinct = 0; i < count; i++) {
        distinct += i > 0 && wishes[i].row != wishes[i - 1].row;
        order[wishes[i].position] = distinct;
    }
    rc = check_range(view, wishes[count - 1].row, err);
    if (rc == 0)
        rc = read_sorted(view, wishes, count, &sorted, err);
    if (rc == 0)
        rc = arrange(cf_view_plan(view), &sorted, order, (uint32_t)count, out, err);
out:
    cf_batch_free(&sorted);
    free(wishes);
    free(order);
    return rc;
}
