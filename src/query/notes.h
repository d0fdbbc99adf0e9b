/* Predicates that may not mean what their writer meant. For src/query alone. */
#ifndef CF_QUERY_NOTES_H
#define CF_QUERY_NOTES_H
#include "src/query/view.h"

/* Fails with -ENOENT if a predicate has a slip that makes it match too many rows. */
int cf_view_refuse_slips(cf_view *view, cf_error *err);
#endif
