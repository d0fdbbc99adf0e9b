/* Changes to a table's rows and columns, inside a transaction. They keep sums, text lengths and
 * zones right, and know nothing of blobs: a blob column is a field with no pages. */
#ifndef CF_TABLE_MODIFY_H
#define CF_TABLE_MODIFY_H
#include "src/table/layout/layout.h"
#include "src/table/write/txn.h"

/* Adds a column of nulls at a position (past the end means last), and gives its id. */
int cf_column_add(cf_txn *txn, const cf_field *field, size_t at, uint32_t *id, cf_error *err);
/* Dropping the last column leaves no rows. */
int cf_column_remove(cf_txn *txn, uint32_t id, cf_error *err);
/* Removes every column, and so every row. */
int cf_columns_clear(cf_txn *txn, cf_error *err);
/* Replaces a column's values and type with a one-column reader's, a value for each live row.
 * Pages that hold the same values, in this column or another, are used again.
 * Another count is -EINVAL. The reader may scan a committed snapshot. */
int cf_column_set_values(cf_txn *txn, uint32_t id, cf_reader *values, cf_error *err);
/* Changes the type as cf_reinterpret does, or gives -ERANGE. Pages stay where cf_cast_in_place
 * allows.
 */
int cf_column_retype(cf_txn *txn, uint32_t id, cf_type type, cf_error *err);
/* Widens a column as an append of these values would, and fills `out` with them in its type. */
int cf_column_fit(cf_txn *txn, uint32_t id, const cf_vector *values, cf_vector *out, cf_error *err);
/* Gives a column the type `type`, or the narrowest wider one that holds its values. */
int cf_column_conform(cf_txn *txn, uint32_t id, cf_type type, cf_error *err);

/* Appends rows to the tail, sealing it as it fills. The batch has the given columns, in their
 * types; the others are null. The first row's address is the draft's `end` before the call. */
int cf_rows_append(cf_txn *txn, const uint32_t *columns, const cf_batch *batch, cf_error *err);
/* Addresses ascend and are of live rows. */
int cf_rows_delete(cf_txn *txn, const uint64_t *addresses, size_t count, cf_error *err);
/* Brings back a deleted row, with the cells that it has kept: all but those of columns that were
 * written whole since. Returns 1, 0 if no deleted row has the address, or -errno. */
int cf_rows_revive(cf_txn *txn, uint64_t address, cf_error *err);
/* Sets cells of one column, an ascending address for each value, rewriting only the pages in which
 * one changes. */
int cf_rows_update(cf_txn *txn, uint32_t column, const uint64_t *addresses, const cf_vector *values,
                   cf_error *err);
/* The same, and sets bit i of `changed`, unless that is NULL, if value i was not the stored one. */
int cf_rows_set(cf_txn *txn, uint32_t column, const uint64_t *addresses, const cf_vector *values,
                uint8_t *changed, cf_error *err);
/* Reads one row's cell, also a deleted row's, as a vector of one value. */
int cf_rows_get(cf_snapshot *snapshot, const cf_field *field, uint64_t address, cf_vector *out,
                cf_error *err);
/* Removes every row and keeps the columns. */
int cf_rows_clear(cf_txn *txn, cf_error *err);
/* Moves the tail's rows, if it has any, into a new fragment. Their addresses stay. */
int cf_tail_flush(cf_txn *txn, cf_error *err);
#endif
