#include "src/query/plan.h"

#include <errno.h>
#include <stdlib.h>

int cf_plan_reserve(cf_plan *plan, size_t predicates, cf_error *err)
{
    if (predicates && !(plan->predicates = calloc(predicates, sizeof *plan->predicates)))
        return cf_check(err, -ENOMEM);
    return 0;
}

int cf_plan_add_predicate(cf_plan *plan, const cf_schema *schema, const char *text, cf_error *err)
{
    int rc = cf_predicate_parse(schema, text, &plan->predicates[plan->predicate_count++], err);

    return cf_fail_in(err, rc, "%s", plan->dataset);
}

void cf_plan_release(cf_plan *plan)
{
    for (size_t i = 0; i < plan->predicate_count; i++)
        cf_predicate_free(&plan->predicates[i]);
    free(plan->predicates);
    cf_schema_free(&plan->columns);
}
