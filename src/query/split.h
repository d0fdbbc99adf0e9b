/* Splits: parts of a view, described in bytes that a worker reads with only the data files.
 *
 * A split pins nothing: its maker keeps the view open while workers read. */
#ifndef CF_QUERY_SPLIT_H
#define CF_QUERY_SPLIT_H
#include "src/query/view.h"

#define CF_SPLIT_VERSION 2

/* The bytes are valid during the call. Returns 0 or -errno. */
typedef int (*cf_split_fn)(void *context, cf_bytes split, cf_error *err);

/* Cuts the blocks that may match, in order, into splits of about `rows` rows (0 is a fragment's
 * worth). There may be none. A view with an order of its own is -ENOTSUP. */
int cf_view_split(cf_view *view, uint64_t rows, cf_split_fn emit, void *context, cf_error *err);
/* Reads a split, which is copied. The store may be CF_STORE_FILES_ONLY, and must outlive the
 * reader. `batch_rows` is as in cf_scan_options. Bytes that are no split are -EBADMSG. */
int cf_split_open(cf_store *store, cf_bytes split, uint32_t batch_rows, cf_reader **out,
                  cf_error *err);

/* What a split's rows come to before its predicates are tested. */
typedef struct cf_split_size {
    uint64_t rows;
    uint64_t bytes; /* in memory, about */
} cf_split_size;

int cf_split_measure(cf_bytes split, cf_split_size *out, cf_error *err);
#endif
