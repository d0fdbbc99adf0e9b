/* Finding a type that holds both a column's values and new ones, for the files of src/table. */
#ifndef CF_TABLE_WIDEN_H
#define CF_TABLE_WIDEN_H
#include "src/table/write/txn.h"

/* As cf_cast, but only between types of one sort: text is not read as a number, nor a number
 * turned into text. -ERANGE names the value. */
int cf_values_fit(const cf_vector *values, cf_type type, cf_vector *out, cf_error *err);

/* Returns 0 if the new values fit a type, -ERANGE if not, or another -errno. */
typedef int (*cf_fits_fn)(void *context, cf_type type, cf_error *err);

/* Gives the column the narrowest type that changes no value, old or new, or refuses (-EINVAL). */
int cf_column_widen(cf_txn *txn, uint32_t id, cf_type incoming, cf_fits_fn fits, void *context,
                    cf_type *agreed, cf_error *err);
#endif
