/* The rows in which two versions differ, of one dataset or of two.
 *
 * Blocks that both share are skipped undecoded, and the rest are compared in bounded memory. Values
 * are compared in a type that holds both sides', so widening a column changes no row. */
#ifndef CF_DIFF_H
#define CF_DIFF_H
#include "src/table/layout/snapshot.h"

typedef struct cf_diff cf_diff;

typedef struct cf_diff_options {
    /* Without a key, rows are compared whole; but a dataset with files has the key `path`. */
    const char *const *key;
    size_t key_count;
    bool counts_only;
} cf_diff_options;

typedef struct cf_diff_summary {
    uint64_t added, removed, changed;
    /* Differing rows whose key is null or repeated. They are compared whole, as without a key. */
    uint64_t unkeyed;
    /* If the version before `to` cannot be read, the older one that stood in; otherwise 0. */
    int64_t stand_in;
    cf_buf columns; /* a line of text for each change of schema */
} cf_diff_summary;

/* One side of a diff. Version 0 is the newest; but for `from`, when `to` is of the same dataset, it
 * is the one before `to`. */
typedef struct cf_diff_side {
    cf_store *store;
    const char *dataset;
    int64_t version;
} cf_diff_side;

/* The store of `to` must outlive the diff. */
int cf_diff_open(cf_diff_side from, cf_diff_side to, const cf_diff_options *options, cf_diff **out,
                 cf_error *err);
const cf_diff_summary *cf_diff_summary_of(const cf_diff *diff);
/* The rows, in the tables' order. The first column, `change`, is removed, added, before or after; a
 * file's cell is the SHA-256 of its content. Closing the reader frees the diff. */
cf_reader *cf_diff_rows(cf_diff *diff);
void cf_diff_free(cf_diff *diff); /* Accepts NULL. */
#endif
