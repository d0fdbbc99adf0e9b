/* What the zones say of a view's predicates, from which a cursor knows what to skip and what to
 * test. It is made from the zonemaps alone, loading no fragment. For src/query alone. */
#ifndef CF_QUERY_SELECTION_H
#define CF_QUERY_SELECTION_H
#include "src/query/view.h"

typedef struct cf_selection cf_selection;

/* A row's place. Places sort as rows do. */
static inline uint64_t cf_position(uint64_t fragment, uint64_t row)
{
    return (fragment << 32) + row;
}

static inline uint64_t cf_position_fragment(uint64_t position)
{
    return position >> 32;
}

/* The selection lives as long as the view. */
int cf_selection_of(cf_view *view, const cf_selection **out, cf_error *err);
/* A number other than 0 that no other selection of this process has. */
uint64_t cf_selection_serial(const cf_selection *selection);
/* The first place from `place` on whose row may match, or UINT64_MAX. */
uint64_t cf_selection_next(const cf_selection *selection, uint64_t position);
/* The predicates that a row in [start, end) may fail. */
uint64_t cf_selection_untested(const cf_selection *selection, uint64_t start, uint64_t end);
#endif
