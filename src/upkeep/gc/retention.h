/* Which versions a vacuum keeps, and which it removes. */
#ifndef CF_UPKEEP_RETENTION_H
#define CF_UPKEEP_RETENTION_H
#include "src/manifest/upkeep.h"
#include "src/upkeep/upkeep.h"

typedef struct cf_retention {
    cf_buf kept, doomed;         /* of cf_version_span, in order */
    uint64_t versions, datasets; /* that go */
    uint64_t open_versions;
    int claims; /* the descriptor that keeps readers from the doomed versions, or -1 */
} cf_retention;

/* Unless it is a dry run, the caller holds the write lock. Free the retention also after a failure.
 */
int cf_retention_make(cf_store *store, const cf_vacuum_options *options, cf_retention *out,
                      cf_error *err);
/* Whether any of these versions stays. */
bool cf_retention_keeps(const cf_retention *retention, cf_version_span versions);
void cf_retention_release_claims(cf_retention *retention);
void cf_retention_free(cf_retention *retention);
#endif
