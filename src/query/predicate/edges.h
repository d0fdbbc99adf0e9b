/* Turns the values of a predicate into its edges or its pattern. */
#ifndef CF_QUERY_EDGES_H
#define CF_QUERY_EDGES_H
#include "src/query/predicate.h"

/* Adds one value, whose text has no escapes and a NUL after it, and may be changed. One that the
 * compared type cannot read is -ENOENT. */
int cf_edges_add(cf_predicate *predicate, cf_buf *value, cf_error *err);
/* Sorts the edges that a list gave, and drops repeats. Returns 0 or -ENOMEM. */
int cf_edges_sort(cf_vector *edges);
#endif
