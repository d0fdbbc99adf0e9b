/* A view's rows as batches: all of them in order, or some by number. Pages decode on the pool. */
#ifndef CF_QUERY_SCAN_H
#define CF_QUERY_SCAN_H
#include "src/query/view.h"

typedef struct cf_scan_options {
    /* Rows in each batch but the last, fewer where CF_BATCH_BYTES of strings or blobs are reached.
     * With 0, batches come as they are stored, and nothing is copied. */
    uint32_t batch_rows;
    uint64_t start; /* rows at lower addresses are left out */
    bool addresses; /* for cf_scan_addresses */
} cf_scan_options;

/* `options` may be NULL. The reader keeps the view open. It swaps the caller's batch for a full
 * one and decodes into the old buffers, so passing the same batch again allocates nothing. */
int cf_scan_open(cf_view *view, const cf_scan_options *options, cf_reader **out, cf_error *err);
/* The address of each row of the scan's latest batch, valid until the next. */
const uint64_t *cf_scan_addresses(const cf_reader *reader);

/* Resets `out` and fills it with the listed rows of the view, counted from 0, in any order and with
 * repeats. A number past the end is -ERANGE. */
int cf_view_take(cf_view *view, const uint64_t *rows, size_t count, cf_batch *out, cf_error *err);
#endif
