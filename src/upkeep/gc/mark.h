/* What the versions that a plan keeps still need. */
#ifndef CF_UPKEEP_MARK_H
#define CF_UPKEEP_MARK_H
#include "src/base/idset.h"
#include "src/blob/content.h"
#include "src/upkeep/gc/retention.h"

typedef struct cf_reach {
    cf_idset files; /* of pages */
    cf_tally *content;
    uint64_t dead_item_bytes;
} cf_reach;

/* Fails if the manifest is too damaged to tell. Free the result also after a failure. */
int cf_reach_find(cf_store *store, const cf_plan *plan, cf_reach *out, cf_error *err);
bool cf_reach_has_file(const cf_reach *reach, uint64_t file);
/* -EIO if a needed file is missing. The manifest may then be older than the files, and one that it
 * does not name may be all that holds the data. The caller holds the write lock. */
int cf_reach_check_present(cf_store *store, const cf_reach *reach, cf_error *err);
void cf_reach_free(cf_reach *reach);
#endif
