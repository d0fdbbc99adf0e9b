/* What it takes to turn a block's pages into a view's rows. A view has one plan, and a split
 * carries a copy. For src/query alone; immutable once built. */
#ifndef CF_QUERY_PLAN_H
#define CF_QUERY_PLAN_H
#include <string.h>

#include "src/query/cursor.h"
#include "src/query/predicate.h"

typedef struct cf_plan {
    cf_store *store;
    char dataset[CF_NAME_MAX + 1];
    cf_schema columns;
    cf_predicate *predicates;
    size_t predicate_count;

    /* A split has none of these. */
    cf_snapshot *snapshot;
    cf_cache *cache;
    uint32_t path; /* the id of the column that blob cells are found by, or 0 */
} cf_plan;

/* Makes room for predicates, which are then added in turn. */
int cf_plan_reserve(cf_plan *plan, size_t predicates, cf_error *err);
int cf_plan_add_predicate(cf_plan *plan, const cf_schema *schema, const char *text, cf_error *err);
void cf_plan_release(cf_plan *plan);

/* A slice has a page for each column, then one for each predicate. */
static inline size_t cf_plan_pages(const cf_plan *plan)
{
    return plan->columns.count + plan->predicate_count;
}

static inline const cf_field *cf_plan_field(const cf_plan *plan, size_t page)
{
    size_t columns = plan->columns.count;

    return page < columns ? &plan->columns.fields[page] : &plan->predicates[page - columns].field;
}

/* The id of the column that a page belongs to. */
static inline uint32_t cf_plan_source(const cf_plan *plan, size_t page)
{
    const cf_field *field = cf_plan_field(plan, page);

    return field->type.kind == CF_BLOB ? plan->path : field->id;
}

/* A predicate's bit in a set of them. All from the 64th on share the last. */
static inline uint64_t cf_predicate_bit(size_t index)
{
    return UINT64_C(1) << CF_MIN(index, 63);
}

const cf_plan *cf_view_plan(const cf_view *view);

/* Starts a slice of `rows` rows, all of them kept, with room for its pages. */
int cf_slice_reset(cf_slice *slice, const cf_plan *plan, uint32_t rows, cf_error *err);
/* Leaves in `keep` only the rows that match. */
int cf_slice_filter(cf_slice *slice, cf_error *err);
/* Lists the rows in `keep`, and returns how many. */
uint32_t cf_slice_kept(const cf_slice *slice, uint32_t *rows);
uint32_t cf_slice_kept_count(const cf_slice *slice);

static inline void cf_slice_keep_none(cf_slice *slice)
{
    memset(slice->keep, 0, sizeof slice->keep);
}

static inline void cf_slice_keep(cf_slice *slice, uint32_t row)
{
    cf_bit_set((uint8_t *)slice->keep, row);
}

static inline void cf_slice_drop(cf_slice *slice, uint32_t row)
{
    cf_bit_clear((uint8_t *)slice->keep, row);
}
#endif
