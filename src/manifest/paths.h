/* The path index: each `path` of a dataset that has a blob column, and its row's address.
 *
 * It describes the newest version alone, and only writers use it. */
#ifndef CF_MANIFEST_PATHS_H
#define CF_MANIFEST_PATHS_H
#include "src/manifest/manifest.h"

extern const char cf_paths_tables[];

typedef struct cf_path_index {
    cf_manifest *manifest;
    int64_t dataset;
} cf_path_index;

/* Returns 1, 0 if no row has the path, or -errno. */
int cf_path_index_get(cf_path_index index, cf_bytes path, uint64_t *address, cf_error *err);
/* Returns 1, 0 if a row has the path already, or -errno. */
int cf_path_index_add(cf_path_index index, cf_bytes path, uint64_t address, cf_error *err);
int cf_path_index_remove(cf_path_index index, cf_bytes path, cf_error *err);
int cf_path_index_clear(cf_path_index index, cf_error *err);
#endif
