#include "src/query/selection.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/query/plan.h"
#include "src/query/shared.h"

/* What holds for the rows from one position up to the next step's. */
typedef struct step {
    uint64_t position;
    uint64_t untested;
    bool ruled_out;
} step;

struct cf_selection {
    uint64_t serial;
    cf_buf steps; /* the first is at position 0, and no two neighbours say the same */
};

static const step *steps_begin(const cf_buf *steps)
{
    return (const step *)steps->data;
}

static const step *steps_end(const cf_buf *steps)
{
    return (const step *)(steps->data + steps->len);
}

static int add_step(cf_buf *steps, step next)
{
    const step *last = steps->len ? steps_end(steps) - 1 : NULL;

    if (last && last->untested == next.untested && last->ruled_out == next.ruled_out)
        return 0;
    return cf_buf_add(steps, &next, sizeof next);
}

/* Turns one predicate's zones into steps. */
typedef struct judge {
    const cf_predicate *predicate;
    uint64_t bit;
    uint64_t unseen; /* the first fragment that no zone so far lies in */
    cf_buf steps;
} judge;

static int add_outcome(judge *state, uint64_t position, unsigned may)
{
    step next = {position, may & CF_MAY_FAIL ? state->bit : 0, !(may & CF_MAY_PASS)};

    return add_step(&state->steps, next);
}

/* Fragments without zones are null. */
static int add_unseen(judge *state)
{
    static const cf_zone nulls = {.length = 1, .nulls = 1};

    return add_outcome(state, cf_position(state->unseen, 0),
                       cf_predicate_judge(state->predicate, &nulls));
}

static int judge_zone(void *context, const cf_zone *zone)
{
    judge *state = context;

    if (zone->fragment > state->unseen && add_unseen(state) < 0)
        return -ENOMEM;
    state->unseen = zone->fragment + 1;
    return add_outcome(state, cf_position(zone->fragment, zone->start),
                       cf_predicate_judge(state->predicate, zone));
}

static int judge_column(cf_snapshot *snapshot, judge *state, cf_error *err)
{
    const cf_field *field = &state->predicate->field;

    if (field->type.kind == CF_BLOB)
        return cf_check(err, add_outcome(state, 0, CF_MAY_PASS | CF_MAY_FAIL));
    cf_field column = cf_subfield_column(field, &state->predicate->subfield);
    int rc = cf_zonemap_visit(snapshot, &column, judge_zone, state, err);
    return rc < 0 ? rc : cf_check(err, add_unseen(state));
}

static step both_hold(const step *a, const step *b)
{
    return (step){0, a->untested | b->untested, a->ruled_out || b->ruled_out};
}

/* The steps are of one clause, and so have one bit. */
static step either_holds(const step *a, const step *b)
{
    return (step){0, a->untested & b->untested, a->ruled_out && b->ruled_out};
}

/* Replaces `steps` with what they and `more` say together. */
static int combine(cf_buf *steps, const cf_buf *more, step (*join)(const step *, const step *))
{
    const step *a = steps_begin(steps), *b = steps_begin(more);
    cf_buf both = {0};
    int rc = 0;

    for (uint64_t position = 0; rc == 0 && position != UINT64_MAX;) {
        step joined = join(a, b);
        joined.position = position;
        rc = add_step(&both, joined);
        uint64_t a_next = a + 1 < steps_end(steps) ? a[1].position : UINT64_MAX;
        uint64_t b_next = b + 1 < steps_end(more) ? b[1].position : UINT64_MAX;
        position = CF_MIN(a_next, b_next);
        a += a_next == position;
        b += b_next == position;
    }
    cf_buf_free(steps);
    *steps = both;
    return rc;
}

static int add_clause(const cf_plan *plan, size_t start, cf_buf *steps, cf_error *err)
{
    uint64_t bit = cf_clause_bit(start);
    cf_buf clause = {0};
    int rc = cf_check(err, add_step(&clause, (step){0, bit, true}));

    for (size_t i = start, end = cf_plan_clause_end(plan, start); rc == 0 && i < end; i++) {
        judge state = {.predicate = &plan->predicates[i], .bit = bit};
        rc = judge_column(plan->snapshot, &state, err);
        if (rc == 0)
            rc = cf_check(err, combine(&clause, &state.steps, either_holds));
        cf_buf_free(&state.steps);
    }
    if (rc == 0)
        rc = cf_check(err, combine(steps, &clause, both_hold));
    cf_buf_free(&clause);
    return rc;
}

static int make_selection(cf_view *view, const void *context, void **object, size_t *bytes,
                          cf_error *err)
{
    static atomic_uint_fast64_t made;
    const cf_plan *plan = cf_view_plan(view);
    cf_selection *selection = *object = calloc(1, sizeof *selection);

    (void)context;
    if (!selection)
        return cf_check(err, -ENOMEM);
    selection->serial = ++made;
    int rc = cf_check(err, add_step(&selection->steps, (step){0}));
    for (size_t i = plan->met; rc == 0 && i < plan->predicate_count;
         i = cf_plan_clause_end(plan, i))
        rc = add_clause(plan, i, &selection->steps, err);
    *bytes = sizeof *selection + selection->steps.cap;
    return rc;
}

static void destroy_selection(void *selection)
{
    cf_buf_free(&((cf_selection *)selection)->steps);
    free(selection);
}

int cf_selection_of(cf_view *view, const cf_selection **out, cf_error *err)
{
    static const cf_share_maker maker = {CF_SHARE_SELECTION, make_selection, destroy_selection,
                                         NULL};
    const void *selection = NULL;
    int rc = cf_view_share(view, &maker, &selection, err);

    *out = selection;
    return rc;
}

uint64_t cf_selection_serial(const cf_selection *selection)
{
    return selection->serial;
}

static const step *step_at(const cf_selection *selection, uint64_t position)
{
    const step *low = steps_begin(&selection->steps), *high = steps_end(&selection->steps);

    while (high - low > 1) {
        const step *middle = low + (high - low) / 2;
        if (middle->position <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
}

uint64_t cf_selection_next(const cf_selection *selection, const cf_pick *pick, uint64_t position)
{
    const step *end = steps_end(&selection->steps);

    while ((position = cf_pick_next(pick, position)) != UINT64_MAX) {
        const step *at = step_at(selection, position);
        if (!at->ruled_out)
            break;
        while (at < end && at->ruled_out)
            at++;
        position = at < end ? at->position : UINT64_MAX;
    }
    return position;
}

uint64_t cf_selection_untested(const cf_selection *selection, uint64_t start, uint64_t end)
{
    const step *last = steps_end(&selection->steps);
    uint64_t untested = 0;

    for (const step *at = step_at(selection, start); at < last && at->position < end; at++)
        untested |= at->untested;
    return untested;
}

typedef struct tally {
    const cf_selection *selection;
    const cf_pick *pick;
    uint64_t read, total;
    uint64_t unseen;
} tally;

static void count_zone(tally *state, uint64_t start, uint64_t end)
{
    state->total++;
    state->read += cf_selection_next(state->selection, state->pick, start) < end;
}

/* A fragment without zones counts as one. */
static void count_unseen(tally *state, uint64_t end)
{
    for (; state->unseen < end; state->unseen++)
        count_zone(state, cf_position(state->unseen, 0), cf_position(state->unseen + 1, 0));
}

static int tally_zone(void *context, const cf_zone *zone)
{
    tally *state = context;
    uint64_t start = cf_position(zone->fragment, zone->start);

    count_unseen(state, zone->fragment);
    count_zone(state, start, start + zone->length);
    state->unseen = zone->fragment + 1;
    return 0;
}

/* Columns may be zoned differently, so one is counted: the first tested, else the first shown. */
static const cf_field *counted_field(const cf_plan *plan)
{
    for (size_t i = 0, pages = cf_plan_pages(plan); i < pages; i++) {
        const cf_field *field = cf_plan_field(plan, (plan->columns.count + i) % pages);
        if (field->type.kind != CF_BLOB && field->id != CF_DISTANCE_ID)
            return cf_schema_find_id(cf_snapshot_schema(plan->snapshot), field->id);
    }
    const cf_schema *schema = cf_snapshot_schema(plan->snapshot);
    return schema->count && schema->fields[0].type.kind != CF_BLOB ? &schema->fields[0] : NULL;
}

int cf_view_explain(cf_view *view, uint64_t *read, uint64_t *total, cf_error *err)
{
    const cf_plan *plan = cf_view_plan(view);
    const cf_field *field = counted_field(plan);
    tally state = {.pick = plan->pick};

    int rc = cf_selection_of(view, &state.selection, err);
    if (rc == 0 && field)
        rc = cf_zonemap_visit(plan->snapshot, field, tally_zone, &state, err);
    if (rc == 0)
        count_unseen(&state, cf_fragment_count(plan->snapshot));
    *read = state.read;
    *total = state.total;
    return rc;
}
