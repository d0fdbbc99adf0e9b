/* What the zones say of a view's predicates, from which a cursor knows what to skip and what to
 * test. It is made from the zonemaps alone, loading no fragment. For src/query alone. */
#ifndef CF_QUERY_SELECTION_H
#define CF_QUERY_SELECTION_H
#include "src/query/pick/pick.h"

typedef struct cf_selection cf_selection;

/* The selection lives as long as the view. */
int cf_selection_of(cf_view *view, const cf_selection **out, cf_error *err);
/* A number other than 0 that no other selection of this process has. */
uint64_t cf_selection_serial(const cf_selection *selection);
/* The first position from this one on whose row may match and be picked, or UINT64_MAX. */
uint64_t cf_selection_next(const cf_selection *selection, const cf_pick *pick, uint64_t position);
/* The clauses that a row in [start, end) may fail. */
uint64_t cf_selection_untested(const cf_selection *selection, uint64_t start, uint64_t end);
#endif
