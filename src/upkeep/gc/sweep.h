/* The store's files as they lie on disk: their room, and the removal of those that nothing needs.
 */
#ifndef CF_UPKEEP_SWEEP_H
#define CF_UPKEEP_SWEEP_H
#include "src/upkeep/gc/mark.h"

typedef struct cf_swept {
    uint64_t files, bytes;
} cf_swept;

/* Removes, or only counts, the data files that are neither `needed` nor being written, and what
 * crashed writers left elsewhere. Files with names that colfs does not give are left alone. To
 * remove, the caller holds the write lock and has synced the manifest. */
int cf_sweep(cf_store *store, const cf_live *needed, bool dry_run, cf_swept *out, cf_error *err);
/* Adds up the sizes of all files. */
int cf_store_measure(cf_store *store, uint64_t *bytes, cf_error *err);
#endif
