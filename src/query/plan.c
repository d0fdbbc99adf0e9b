#include "src/query/plan.h"

#include <errno.h>
#include <stdlib.h>

const cf_field cf_distance_field = {
    .name = CF_DISTANCE_COLUMN, .type = {.kind = CF_FLOAT64}, .id = CF_DISTANCE_ID};

int cf_plan_add_column(cf_plan *plan, const cf_field *field, const cf_subfield *subfield,
                       cf_error *err)
{
    int rc = cf_buf_add(&plan->subfields, subfield, sizeof *subfield);

    plan->derived |= cf_subfield_is_set(subfield) || field->id == CF_DISTANCE_ID;
    return cf_check(err, rc < 0 ? rc : cf_schema_add(&plan->columns, field));
}

int cf_plan_reserve(cf_plan *plan, size_t predicates, cf_error *err)
{
    if (predicates && !(plan->predicates = calloc(predicates, sizeof *plan->predicates)))
        return cf_check(err, -ENOMEM);
    return 0;
}

int cf_plan_add_predicate(cf_plan *plan, const cf_schema *schema, const cf_view_stage *stage,
                          bool joined, cf_error *err)
{
    cf_predicate *predicate = &plan->predicates[plan->predicate_count++];
    int rc = stage->kind == CF_VIEW_WHERE_IN
                 ? cf_predicate_parse_lines(schema, stage->text, predicate, err)
                 : cf_predicate_parse(schema, stage->text, predicate, err);

    predicate->joined = joined;
    return cf_fail_in(err, rc, "%s", plan->dataset);
}

void cf_plan_release(cf_plan *plan)
{
    for (size_t i = 0; i < plan->predicate_count; i++)
        cf_predicate_free(&plan->predicates[i]);
    free(plan->predicates);
    cf_buf_free(&plan->subfields);
    cf_schema_free(&plan->columns);
}
