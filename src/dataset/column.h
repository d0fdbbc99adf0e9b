/* Steps that change whole columns, with the rules that blob columns put on `path`. */
#ifndef CF_DATASET_COLUMN_H
#define CF_DATASET_COLUMN_H
#include "src/base/spool.h"
#include "src/dataset/change.h"

typedef struct cf_column_write {
    const char *column;
    cf_spool *text; /* finished; empty makes a new column of nulls */
    /* A column to drop in the same version, or NULL: the one whose bytes these were. */
    const char *renamed_from;
    /* For a column that is made again: what it was and where, or NULL. */
    const cf_field *former;
    size_t former_position;
    bool nested; /* lines of JSON make a nested column */
} cf_column_write;

/* Adds or replaces a column. */
int cf_change_write_column(cf_change *change, const cf_column_write *write, cf_error *err);
/* For other steps, which hold the lock: the same from a reader of one column, with its name and
 * type. A new column goes at `position`. */
int cf_change_put_column(cf_change *change, cf_reader *values, size_t position, cf_error *err);
/* Also a blob column, with whatever it holds. */
int cf_change_drop_column(cf_change *change, const char *column, cf_error *err);
/* Over another column, the values take that one's place and type. */
int cf_change_rename_column(cf_change *change, const char *from, const char *to, cf_error *err);
/* `type` may be NULL and `delta_depth` -1, to leave them. */
int cf_change_alter(cf_change *change, const char *column, const cf_type *type, int delta_depth,
                    cf_error *err);
#endif
