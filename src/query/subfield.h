/* Where the values of a view's column come from: a stored column, or a field of a stored struct,
 * which is named COLUMN.FIELD and has its column's id. For src/query alone. */
#ifndef CF_QUERY_SUBFIELD_H
#define CF_QUERY_SUBFIELD_H
#include "src/base/batch.h"

/* Zeroed, it says that the column is stored as it is. */
typedef struct cf_subfield {
    cf_type type;    /* of the stored column */
    size_t name_len; /* of the stored column's name, with which the field's starts */
} cf_subfield;

/* Returns whether the name is that of a column, or else of a field at any depth. */
bool cf_subfield_find(const cf_schema *schema, const char *name, cf_field *field,
                      cf_subfield *subfield);
cf_field cf_subfield_column(const cf_field *field, const cf_subfield *subfield);
/* Fills `out` with the field of the stored column's values. Returns 0 or -errno. */
int cf_subfield_extract(const cf_field *field, const cf_subfield *subfield, const cf_vector *stored,
                        cf_vector *out);

static inline bool cf_subfield_is_set(const cf_subfield *subfield)
{
    return subfield->name_len > 0;
}
#endif
