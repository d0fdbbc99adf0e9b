/* What it takes to turn a block's pages into a view's rows. A view has one plan, and a split
 * carries a copy. For src/query alone; immutable once built. */
#ifndef CF_QUERY_PLAN_H
#define CF_QUERY_PLAN_H
#include <string.h>

#include "src/query/cursor.h"
#include "src/query/predicate.h"

/* No stored column has this id. */
#define CF_DISTANCE_ID UINT32_MAX
extern const cf_field cf_distance_field;

typedef struct cf_plan {
    cf_store *store;
    char dataset[CF_NAME_MAX + 1];
    cf_schema columns;
    cf_buf subfields; /* a cf_subfield for each column */
    bool derived;     /* one of the columns is not stored as it is */
    /* A run of predicates that are joined is a clause, and every clause must hold. */
    cf_predicate *predicates;
    size_t predicate_count;

    /* A split has none of these. */
    const struct cf_pick *pick; /* the rows that the predicates choose among, or NULL for all */
    size_t picked_at;           /* how many predicates came before the pick's stage */
    size_t met;                 /* how many of those need no test, since the pick lists its rows */
    cf_snapshot *snapshot;
    cf_cache *cache;
    uint32_t path; /* the id of the column that blob cells are found by, or 0 */
} cf_plan;

int cf_plan_add_column(cf_plan *plan, const cf_field *field, const cf_subfield *subfield,
                       cf_error *err);
/* Makes room for predicates, which are then added in turn. */
int cf_plan_reserve(cf_plan *plan, size_t predicates, cf_error *err);
int cf_plan_add_predicate(cf_plan *plan, const cf_schema *schema, const cf_view_stage *stage,
                          bool joined, cf_error *err);
void cf_plan_release(cf_plan *plan);

/* Where the clause that starts at a predicate ends. */
static inline size_t cf_plan_clause_end(const cf_plan *plan, size_t start)
{
    while (++start < plan->predicate_count && plan->predicates[start].joined)
        continue;
    return start;
}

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

static inline const cf_subfield *cf_plan_origin(const cf_plan *plan, size_t page)
{
    size_t columns = plan->columns.count;

    return page < columns ? (const cf_subfield *)plan->subfields.data + page
                          : &plan->predicates[page - columns].subfield;
}

/* The type of what a page holds. */
static inline cf_type cf_plan_stored_type(const cf_plan *plan, size_t page)
{
    cf_type type = cf_plan_field(plan, page)->type;

    if (cf_subfield_is_set(cf_plan_origin(plan, page)))
        return cf_plan_origin(plan, page)->type;
    return type.kind == CF_BLOB ? (cf_type){.kind = CF_STRING} : type;
}

/* The id of the column that a page belongs to. */
static inline uint32_t cf_plan_source(const cf_plan *plan, size_t page)
{
    const cf_field *field = cf_plan_field(plan, page);

    return field->type.kind == CF_BLOB ? plan->path : field->id;
}

/* A clause's bit in a set of them, by its first predicate. All from the 64th on share the last. */
static inline uint64_t cf_clause_bit(size_t index)
{
    return UINT64_C(1) << CF_MIN(index, 63);
}

const cf_plan *cf_view_plan(const cf_view *view);

/* A cursor over all live rows, whatever the plan's stages. The plan must outlive it. */
int cf_cursor_of_plan(const cf_plan *plan, cf_cursor **out, cf_error *err);
/* Fills the slice with the block that has a live row's position. */
int cf_cursor_find(cf_cursor *cursor, uint64_t position, cf_slice *slice, cf_error *err);

/* Starts a slice of `rows` rows, all of them kept, with room for its pages. */
int cf_slice_reset(cf_slice *slice, const cf_plan *plan, uint32_t rows, cf_error *err);
/* Leaves in `keep` only the rows that match. */
int cf_slice_filter(cf_slice *slice, cf_error *err);
/* Lists the rows in `keep`, and returns how many. */
uint32_t cf_slice_kept(const cf_slice *slice, uint32_t *rows);
/* The position of a row of the slice. */
uint64_t cf_slice_position(const cf_slice *slice, uint32_t row);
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
