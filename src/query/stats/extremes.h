/* The least and greatest values of a column, as a vector that is empty or holds the two.
 * For src/query alone. */
#ifndef CF_QUERY_EXTREMES_H
#define CF_QUERY_EXTREMES_H
#include "src/query/view.h"

/* Returns 0 or -ENOMEM. */
int cf_extremes_extend(cf_vector *range, const cf_vector *values);
/* Extends a range over the one column of a view that has no predicates. Zones give most of it;
 * pages are read only where a bound that matters was cut, or may be of a deleted row. */
int cf_extremes_of_column(cf_view *column, cf_vector *range, cf_error *err);
#endif
