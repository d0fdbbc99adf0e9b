/* Whole changes to columns, with the rules that blob columns put on `path`. Each is one
 * transaction and one version. `flags` is 0 or CF_TXN_DURABLE. */
#ifndef CF_DATASET_COLUMN_H
#define CF_DATASET_COLUMN_H
#include "src/base/spool.h"
#include "src/table/write/txn.h"

typedef struct cf_column_write {
    const char *dataset, *column;
    cf_spool *text; /* finished; empty makes a new column of nulls */
    unsigned flags;
    /* The version at which the file was opened, or 0: -ESTALE if rows came or went since. */
    int64_t opened;
    int64_t dataset_id; /* which that version is of, or 0: -ESTALE if another has taken the name */
    /* A column to drop in the same version, or NULL: the one whose bytes these were. */
    const char *renamed_from;
    /* For a column that is made again: what it was and where, or NULL. */
    const cf_field *former;
    size_t former_position;
} cf_column_write;

/* Adds or replaces a column. */
int cf_edit_write_column(cf_store *store, const cf_column_write *write, cf_error *err);
/* Also a blob column, with whatever it holds. */
int cf_edit_drop_column(cf_store *store, const char *dataset, const char *column, unsigned flags,
                        cf_error *err);
/* Over another column, the values take that one's place and type. */
int cf_edit_rename_column(cf_store *store, const char *dataset, const char *from, const char *to,
                          unsigned flags, cf_error *err);
/* `type` may be NULL and `delta_depth` -1, to leave them. */
int cf_edit_alter(cf_store *store, const char *dataset, const char *column, const cf_type *type,
                  int delta_depth, cf_error *err);
#endif
