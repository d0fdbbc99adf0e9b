/* The rows that a range, a sample or a search leaves. For src/query alone; immutable once made. */
#ifndef CF_QUERY_PICK_H
#define CF_QUERY_PICK_H
#include "src/query/cursor.h"

/* A row's position. Positions sort as rows do. */
static inline uint64_t cf_position(uint64_t fragment, uint64_t row)
{
    return (fragment << 32) + row;
}

static inline uint64_t cf_position_fragment(uint64_t position)
{
    return position >> 32;
}

typedef struct cf_ranked {
    uint64_t position;
    double distance;
} cf_ranked;

/* Without a list, it is the rows in [start, end) that meet the predicates before its stage. */
typedef struct cf_pick {
    uint64_t count;
    uint64_t start, end;
    uint64_t *positions; /* ascending */
    cf_ranked *ranked;   /* the same rows in the view's order, if it has one of its own */
} cf_pick;

/* Each fills a zeroed pick from the rows of a view, or fails with -ENOENT for text that is bad. */
int cf_pick_range(cf_view *view, const char *text, cf_pick *out, cf_error *err);
int cf_pick_sample(cf_view *view, const char *text, cf_pick *out, cf_error *err);
/* The last stage is the search, and the view has the rows of those before it. */
int cf_pick_near(cf_view *view, const cf_view_stage *stages, size_t count, cf_pick *out,
                 cf_error *err);
/* The ranked rows of a view that also meet the predicates after its search. */
int cf_pick_matching(cf_view *view, cf_pick *out, cf_error *err);
/* Gives a pick that has its ranked rows their positions. Returns 0 or -ENOMEM. */
int cf_pick_index(cf_pick *pick);
size_t cf_pick_bytes(const cf_pick *pick);
void cf_pick_free(cf_pick *pick);

/* Takes a whole number from the start of the text, and returns whether there was one. */
bool cf_pick_number(const char **text, uint64_t *out);
/* Chooses `count` of the numbers below `total`, each set as likely as any other, and lists them in
 * ascending order. Returns 0 or -ENOMEM. */
int cf_pick_choose(uint64_t total, uint64_t count, uint64_t seed, uint64_t *out);

/* The first position from this one on that may be picked, or UINT64_MAX. NULL picks all. */
uint64_t cf_pick_next(const cf_pick *pick, uint64_t position);
/* Drops the rows of a stored block that are not picked. */
void cf_pick_narrow(const cf_pick *pick, cf_slice *slice);

static inline bool cf_pick_is_ranked(const cf_pick *pick)
{
    return pick && pick->ranked;
}
#endif
