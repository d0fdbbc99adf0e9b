/* What a dataset remembers of its versions, vacuumed ones too: their uids and times. */
#ifndef CF_MANIFEST_LINEAGE_H
#define CF_MANIFEST_LINEAGE_H
#include "src/manifest/catalog.h"

/* Versions [first, last] that are gone. Version first + i had `uid` with i added to its low half.
 */
typedef struct cf_vacuumed_run {
    int64_t first, last;
    cf_uid uid;
    int64_t time; /* the earliest of them */
} cf_vacuumed_run;

/* Returns as cf_item_fn does. */
typedef int (*cf_vacuumed_fn)(void *context, const cf_vacuumed_run *run, cf_error *err);

/* The number of the newest version made at or before `time`, even if it is vacuumed, in which case
 * cf_catalog_version does not find it. Returns 1, 0 if there is none so old, or -errno. */
int cf_lineage_at(cf_manifest *manifest, int64_t dataset, int64_t time, int64_t *number,
                  cf_error *err);
/* The newest version, vacuumed or not, that has this uid. Returns 1, 0 or -errno. */
int cf_lineage_find(cf_manifest *manifest, int64_t dataset, cf_uid uid, int64_t *number,
                    cf_error *err);
/* Newest first. */
int cf_lineage_vacuumed(cf_manifest *manifest, int64_t dataset, cf_vacuumed_fn visit, void *context,
                        cf_error *err);
/* Replaces a run with the same first version. */
int cf_lineage_add(cf_manifest *manifest, int64_t dataset, const cf_vacuumed_run *run,
                   cf_error *err);
#endif
