/* Where the values of a view's column come from: a stored column, or a field of a stored struct,
 * which is named COLUMN.FIELD and has its column's id. For src/query alone. */
#ifndef CF_QUERY_ORIGIN_H
#define CF_QUERY_ORIGIN_H
#include "src/base/batch.h"

/* Zeroed, it says that the column is stored as it is. */
typedef struct cf_origin {
    cf_type type;    /* of the stored column */
    size_t name_len; /* of the stored column's name, with which the field's starts */
} cf_origin;

/* Returns whether the name is that of a column, or else of a field at any depth. */
bool cf_origin_find(const cf_schema *schema, const char *name, cf_field *field, cf_origin *origin);
cf_field cf_origin_column(const cf_field *field, const cf_origin *origin);
/* Fills `out` with the field of the stored column's values. Returns 0 or -errno. */
int cf_origin_extract(const cf_field *field, const cf_origin *origin, const cf_vector *stored,
                      cf_vector *out);

static inline bool cf_origin_is_field(const cf_origin *origin)
{
    return origin->name_len > 0;
}
#endif
