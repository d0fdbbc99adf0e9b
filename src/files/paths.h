/* What keeps files and rows together when a table changes: steps for the caller's transaction.
 *
 * While a dataset has a blob column, an unversioned index maps each `path` to its row's address.
 * Every function here does nothing to a dataset that has no blob column, unless it says so. */
#ifndef CF_FILES_PATHS_H
#define CF_FILES_PATHS_H
#include "src/base/idset.h"
#include "src/blob/entry.h"
#include "src/table/write/txn.h"

/* Notes that the index is right for a draft that has not changed yet. */
void cf_paths_begin(cf_txn *txn);
/* Rebuilds the index if the draft has outdated it; cf_change calls this after each step. `path`
 * then becomes a string column if it is not. Refuses (-EINVAL) a repeated path, one that escapes,
 * and a file that no row names. */
int cf_paths_refresh(cf_txn *txn, cf_error *err);
/* Before the index is used: builds it if a copy of the dataset came without one. */
int cf_paths_require(cf_txn *txn, cf_error *err);
/* Before `lines` values are written to a column, new or not: adds or removes rows where a copy of
 * a dataset needs it, whose files, paths and labels arrive in any order. Where no rule applies,
 * it leaves the rows for cf_column_set_values to refuse the count. `nulls` are to follow the
 * values. */
int cf_paths_fit_rows(cf_txn *txn, const char *column, uint64_t lines, uint64_t *nulls,
                      cf_error *err);
/* In place of cf_rows_delete, for any dataset: removes the rows, and their files with them. */
int cf_paths_delete_rows(cf_txn *txn, const uint64_t *addresses, size_t count, cf_error *err);
/* In place of cf_column_remove, for any column of any dataset. A blob column takes along the rows
 * of its files that have only a path left. `path` is only marked while a file needs it. */
int cf_paths_drop_column(cf_txn *txn, uint32_t id, cf_error *err);
/* Adds the row of a file to a set, as its address plus 1, given a reader of the index. */
int cf_paths_note_row(cf_packed_reader *index, const char *path, cf_idset *rows, cf_error *err);
/* After the files of such rows were removed: deletes those that have only a path left. */
int cf_paths_release_rows(cf_txn *txn, const cf_idset *rows, cf_error *err);
/* After files were removed: takes out a `path` that is leaving, unless a file still needs it. */
int cf_paths_settle(cf_txn *txn, cf_error *err);
/* Whether the draft has a file or symlink, which forbids renaming `path`. Returns 1, 0 or -errno.
 */
int cf_paths_needed(cf_txn *txn, cf_error *err);
#endif
