/* What a store holds: its datasets and their versions, without those that are dropped. */
#ifndef CF_DATASET_LIST_H
#define CF_DATASET_LIST_H
#include "src/table/layout/snapshot.h"

/* Returns 0 to go on, 1 to stop, or -errno. */
typedef int (*cf_name_fn)(void *context, const char *name);

/* In order of name. */
int cf_list_datasets(cf_store *store, cf_name_fn visit, void *context, cf_error *err);
/* The numbers from the snapshot's own down, as text. */
int cf_list_versions(const cf_snapshot *snapshot, cf_name_fn visit, void *context, cf_error *err);
/* Keeps a version from vacuum. Returns a descriptor for cf_store_unlock, -ESTALE if the version has
 * gone, or another -errno. */
int cf_version_pin(cf_store *store, int64_t dataset, int64_t number, cf_error *err);
#endif
