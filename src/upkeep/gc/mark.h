/* What the versions that a retention keeps still need. */
#ifndef CF_UPKEEP_MARK_H
#define CF_UPKEEP_MARK_H
#include "src/base/idset.h"
#include "src/blob/content.h"
#include "src/upkeep/gc/retention.h"

typedef struct cf_live {
    cf_idset files; /* of pages */
    cf_tally *content;
    uint64_t dead_item_bytes;
} cf_live;

/* Fails if the manifest is too damaged to tell. Free the result also after a failure. */
int cf_mark_live(cf_store *store, const cf_retention *retention, cf_live *out, cf_error *err);
bool cf_live_has_file(const cf_live *live, uint64_t file);
/* -EIO if a needed file is missing, and has no origin. The manifest may then be older than the
 * files, and one that it does not name may be all that holds the data. The caller holds the write
 * lock. */
int cf_live_check_present(cf_store *store, const cf_live *live, cf_error *err);
void cf_live_free(cf_live *live);
#endif
