/* Which versions a vacuum keeps, and which it removes. */
#ifndef CF_UPKEEP_RETENTION_H
#define CF_UPKEEP_RETENTION_H
#include "src/manifest/upkeep.h"
#include "src/upkeep/upkeep.h"

typedef struct cf_plan {
    cf_buf kept, doomed;         /* of cf_span, in order */
    uint64_t versions, datasets; /* that go */
    uint64_t open_versions;
    int claims; /* the descriptor that keeps readers from the doomed versions, or -1 */
} cf_plan;

/* Unless it is a dry run, the caller holds the write lock. Free the plan also after a failure. */
int cf_plan_make(cf_store *store, const cf_vacuum_options *options, cf_plan *out, cf_error *err);
/* Whether any of these versions stays. */
bool cf_plan_keeps(const cf_plan *plan, cf_span versions);
void cf_plan_release_claims(cf_plan *plan);
void cf_plan_free(cf_plan *plan);
#endif
