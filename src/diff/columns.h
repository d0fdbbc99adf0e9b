/* The columns of two versions side by side: the new one's, then those that only the old one has. */
#ifndef CF_DIFF_COLUMNS_H
#define CF_DIFF_COLUMNS_H
#include "src/keyed/join.h"
#include "src/table/layout/snapshot.h"

typedef struct cf_diff_column {
    const cf_field *fields[CF_JOIN_SIDES]; /* NULL where a side lacks it; its cells are then null */
    size_t tried;                          /* types that did not hold every value */
} cf_diff_column;

typedef struct cf_diff_columns {
    cf_snapshot *sides[CF_JOIN_SIDES];
    cf_schema schema; /* with the types that cells are compared in; a file's is a string */
    cf_diff_column *each;
} cf_diff_columns;

/* Fills all but `sides`, and appends a line for each change of schema. Free it also on failure. */
int cf_diff_columns_pair(cf_diff_columns *columns, cf_buf *changes, cf_error *err);
/* Moves a column on to the next type that may hold both sides. Returns false if none is left. */
bool cf_diff_columns_widen(cf_diff_columns *columns, size_t at);
void cf_diff_columns_free(cf_diff_columns *columns);

static inline bool cf_diff_is_blob(const cf_field *field)
{
    return field && field->type.kind == CF_BLOB;
}
#endif
