/* Merging a table on `path` into a dataset that has a blob column.
 *
 * No file is touched, and rows and columns that the table does not mention stay. The rows are
 * sorted by address on disk first, so memory is bounded and no page is rewritten often. */
#ifndef CF_FILES_MERGE_H
#define CF_FILES_MERGE_H
#include "src/format/report.h"
#include "src/table/write/txn.h"

typedef struct cf_path_merge {
    uint64_t added, changed; /* rows */
    uint64_t unmatched;      /* paths that name no file, whether or not they had a row */
    cf_excerpt first_unmatched;
} cf_path_merge;

/* Reads all of `rows`, which must not restart. A table with no `path`, or with a null, repeated or
 * escaping one, is -EINVAL. A text source should be told that `path` is a string. */
int cf_merge_on_path(cf_txn *txn, cf_reader *rows, cf_path_merge *out, cf_error *err);
#endif
