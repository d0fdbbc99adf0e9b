/* Merging a table on `path` into a dataset that has a blob column.
 *
 * No file is touched, and rows and columns that the table does not mention stay. The rows are
 * sorted by address on disk first, so memory is bounded and no page is rewritten often. */
#ifndef CF_FILES_MERGE_H
#define CF_FILES_MERGE_H
#include "src/table/write/txn.h"

/* Reads all of `rows`, and counts them in `merged`, and in `changed` the stored ones that now
 * differ. Appends a line to `report` on paths that match no file. A table with no `path`, or with a
 * null, repeated or escaping one, is -EINVAL. A text source should be told that `path` is a string.
 */
int cf_merge_on_path(cf_txn *txn, cf_reader *rows, uint64_t *merged, uint64_t *changed,
                     cf_buf *report, cf_error *err);
#endif
