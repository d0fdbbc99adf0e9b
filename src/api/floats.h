/* Decimal columns as float64, each value the nearest there is. */
#ifndef CF_API_FLOATS_H
#define CF_API_FLOATS_H
#include "src/base/batch.h"

/* Replaces `out` with the schema that such rows have. Returns 0 or -ENOMEM. */
int cf_floats_schema(const cf_schema *schema, cf_schema *out);
/* Replaces a reader with one that gives its rows so. On failure it is closed. */
int cf_floats_wrap(cf_reader **reader, cf_error *err);
#endif
