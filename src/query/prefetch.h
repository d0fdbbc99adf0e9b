/* Decodes slices ahead on the pool and hands their rows over in order. For src/query alone.
 *
 * Invariants: a bounded number of blocks is in memory; a failure comes after the rows before it,
 * and then stays. One thread at a time may use a prefetcher. */
#ifndef CF_QUERY_PREFETCH_H
#define CF_QUERY_PREFETCH_H
#include "src/query/plan.h"

typedef struct cf_prefetch cf_prefetch;

typedef struct cf_slice_source {
    /* Returns as cf_cursor_next does. Only the prefetcher's user calls it, never the pool. */
    int (*next)(void *context, cf_slice *slice, cf_error *err);
    void (*close)(void *context); /* May be NULL. */
    void *context;
} cf_slice_source;

/* Fills a batch from a slice, on any thread, with a row for each that is kept. */
typedef int (*cf_prefetch_fn)(const void *context, cf_slice *slice, cf_batch *batch, cf_error *err);

/* Takes the source, also on failure. The plan must last until the source is closed. */
int cf_prefetch_open(const cf_plan *plan, cf_slice_source source, cf_prefetch **out, cf_error *err);
/* Over the view's rows from an address on. It keeps the view open. */
int cf_prefetch_of_view(cf_view *view, uint64_t start, cf_prefetch **out, cf_error *err);
/* Over all the view's rows, with one field of its snapshot for a column, or with none. */
int cf_prefetch_of_column(const cf_view *view, const cf_field *field, cf_prefetch **out,
                          cf_error *err);
/* Puts a function in place of cf_slice_read, before the first batch is asked for. */
void cf_prefetch_read_with(cf_prefetch *prefetch, cf_prefetch_fn read, const void *context);
/* Swaps the batch for the next that has rows. Returns 1, 0 at the end, or -errno. */
int cf_prefetch_next(cf_prefetch *prefetch, cf_batch *batch, cf_error *err);
/* The slice of the latest batch, valid until the next. */
const cf_slice *cf_prefetch_slice(const cf_prefetch *prefetch);
void cf_prefetch_close(cf_prefetch *prefetch); /* Accepts NULL. */

/* Makes a reader of a prefetcher, which it takes also on failure. See cf_scan_options. */
int cf_scan_of_prefetch(const cf_plan *plan, cf_prefetch *prefetch, uint32_t batch_rows,
                        bool addresses, cf_reader **out, cf_error *err);
#endif
