/* Cuts a prefetcher's blocks into the batches that a reader asked for, and fills in blob cells. */
#include "src/query/scan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/blob/cells.h"
#include "src/query/pick/pick.h"
#include "src/query/prefetch.h"

typedef struct scan {
    cf_reader reader;
    const cf_plan *plan;
    cf_prefetch *prefetch;
    uint32_t batch_rows;
    bool has_blobs, wants_addresses;
    cf_error failure; /* the first, which stays: rows may have been lost with it */

    cf_batch block; /* the prefetcher's latest */
    uint32_t used;  /* of its rows */
    uint32_t kept[CF_PAGE_ROWS];
    uint64_t cell_bytes[CF_PAGE_ROWS]; /* of each row, over all blob columns */
    cf_vector cells;
    cf_buf addresses;
} scan;

static bool is_blob(const scan *self, size_t column)
{
    return self->plan->columns.fields[column].type.kind == CF_BLOB;
}

static int measure_cells(scan *self, cf_error *err)
{
    uint64_t *sizes = malloc(self->block.rows * sizeof *sizes);
    int rc = 0;

    if (!sizes)
        return cf_check(err, -ENOMEM);
    memset(self->cell_bytes, 0, self->block.rows * sizeof *sizes);
    for (size_t i = 0; rc == 0 && i < self->block.count; i++) {
        if (!is_blob(self, i))
            continue;
        rc = cf_cells_sizes(self->plan->snapshot, self->plan->columns.fields[i].id,
                            &self->block.columns[i], sizes, err);
        for (uint32_t row = 0; rc == 0 && row < self->block.rows; row++)
            self->cell_bytes[row] += sizes[row] == CF_CELL_NULL ? 0 : sizes[row];
    }
    free(sizes);
    return rc;
}

/* Returns 1 once `block` has unused rows, 0 at the end, or -errno. */
static int refill(scan *self, cf_error *err)
{
    if (self->used < self->block.rows)
        return 1;
    int rc = cf_prefetch_next(self->prefetch, &self->block, err);
    if (rc <= 0)
        return rc;
    self->used = 0;
    if (self->wants_addresses)
        cf_slice_kept(cf_prefetch_slice(self->prefetch), self->kept);
    return self->has_blobs && (rc = measure_cells(self, err)) < 0 ? rc : 1;
}

static size_t string_bytes(const cf_batch *batch)
{
    size_t bytes = 0;

    for (size_t i = 0; i < batch->count; i++)
        bytes += cf_type_width(batch->columns[i].type) ? 0 : cf_vector_bytes(&batch->columns[i]);
    return bytes;
}

/* How many of the block's next rows go in the batch. An empty one always takes a row. */
static uint32_t rows_that_fit(const scan *self, const cf_batch *batch)
{
    uint32_t most = self->block.rows - self->used, count = 0;
    uint64_t bytes = string_bytes(batch);

    if (self->batch_rows)
        most = CF_MIN(most, self->batch_rows - batch->rows);
    if (bytes >= CF_BATCH_BYTES)
        return 0;
    if (!self->has_blobs)
        return most;
    while (count < most && (bytes += self->cell_bytes[self->used + count]) <= CF_BATCH_BYTES)
        count++;
    return count || batch->rows ? count : 1;
}

static int add_addresses(scan *self, uint32_t count)
{
    uint64_t base = cf_prefetch_slice(self->prefetch)->address;

    if (cf_buf_reserve(&self->addresses, count * sizeof base) < 0)
        return -ENOMEM;
    uint64_t *addresses = (uint64_t *)(self->addresses.data + self->addresses.len);
    for (uint32_t i = 0; i < count; i++)
        addresses[i] = base + self->kept[self->used + i];
    self->addresses.len += count * sizeof base;
    return 0;
}

static int add_cells(scan *self, size_t column, uint32_t count, cf_vector *to, cf_error *err)
{
    cf_vector *cells = to->count ? &self->cells : to;
    int rc = cf_cells_read(self->plan->snapshot, self->plan->columns.fields[column].id,
                           &self->block.columns[column], self->used, count, cells, err);

    return rc < 0 || cells == to ? rc : cf_check(err, cf_vector_append(to, cells, 0, count));
}

static int copy_rows(scan *self, uint32_t count, cf_batch *batch, cf_error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < batch->count; i++) {
        cf_vector *to = &batch->columns[i];
        rc = is_blob(self, i)
                 ? add_cells(self, i, count, to, err)
                 : cf_check(err, cf_vector_append(to, &self->block.columns[i], self->used, count));
    }
    batch->rows += count;
    self->used += count;
    return rc;
}

static bool is_full(const scan *self, const cf_batch *batch)
{
    return self->batch_rows ? batch->rows == self->batch_rows : batch->rows > 0;
}

static int fill(scan *self, cf_batch *batch, cf_error *err)
{
    int rc = cf_check(err, cf_batch_reset(batch, &self->plan->columns));

    cf_buf_clear(&self->addresses);
    while (rc == 0 && !is_full(self, batch) && (rc = refill(self, err)) > 0) {
        uint32_t count = rows_that_fit(self, batch);
        if (count == 0)
            return 0;
        if (self->wants_addresses && (rc = add_addresses(self, count)) < 0)
            return cf_check(err, rc);
        rc = 0;
        if (batch->rows == 0 && count == self->block.rows && !self->has_blobs)
            cf_batch_swap(batch, &self->block);
        else
            rc = copy_rows(self, count, batch, err);
    }
    return rc;
}

static int scan_next(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    scan *self = (scan *)reader;

    if (self->failure.code == 0)
        self->failure.code = fill(self, batch, &self->failure);
    if (self->failure.code < 0)
        return cf_fail(err, self->failure.code, "%s", self->failure.message);
    return batch->rows ? CF_READ_BATCH : CF_READ_END;
}

static void scan_close(cf_reader *reader)
{
    scan *self = (scan *)reader;

    cf_prefetch_close(self->prefetch);
    cf_batch_free(&self->block);
    cf_vector_free(&self->cells);
    cf_buf_free(&self->addresses);
    free(self);
}

int cf_scan_of_prefetch(const cf_plan *plan, cf_prefetch *prefetch, uint32_t batch_rows,
                        bool addresses, cf_reader **out, cf_error *err)
{
    scan *self = calloc(1, sizeof *self);

    *out = (cf_reader *)self;
    if (!self) {
        cf_prefetch_close(prefetch);
        return cf_check(err, -ENOMEM);
    }
    self->reader = (cf_reader){&plan->columns, scan_next, scan_close};
    self->plan = plan;
    self->prefetch = prefetch;
    self->batch_rows = CF_MIN(batch_rows, INT32_MAX);
    /* A split's slices come with their cells. */
    self->has_blobs = plan->snapshot && cf_schema_has_blobs(&plan->columns);
    self->wants_addresses = addresses;
    return 0;
}

int cf_scan_open(cf_view *view, const cf_scan_options *options, cf_reader **out, cf_error *err)
{
    cf_scan_options chosen = options ? *options : (cf_scan_options){0};
    cf_prefetch *prefetch;

    *out = NULL;
    if ((chosen.start || chosen.addresses) && cf_pick_is_ranked(cf_view_plan(view)->pick))
        return cf_fail(err, -ENOTSUP, "%s: the rows of a search can only be read",
                       cf_view_plan(view)->dataset);
    int rc = cf_prefetch_of_view(view, chosen.start, &prefetch, err);
    if (rc < 0)
        return rc;
    return cf_scan_of_prefetch(cf_view_plan(view), prefetch, chosen.batch_rows, chosen.addresses,
                               out, err);
}

const uint64_t *cf_scan_addresses(const cf_reader *reader)
{
    return (const uint64_t *)((const scan *)reader)->addresses.data;
}
