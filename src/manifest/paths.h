/* The path index: each `path` of a dataset that has a blob column, and its row's address.
 *
 * It describes the newest version alone, and only writers use it. */
#ifndef CF_MANIFEST_PATHS_H
#define CF_MANIFEST_PATHS_H
#include "src/manifest/packed/packed.h"

typedef struct cf_path_index {
    cf_manifest *manifest;
    int64_t dataset;
} cf_path_index;

/* Returns 1, 0 if no row has the path, or -errno. */
int cf_path_index_get(cf_path_index index, cf_bytes path, uint64_t *address, cf_error *err);
/* Returns 1, 0 if a row has the path already, or -errno. */
int cf_path_index_add(cf_path_index index, cf_bytes path, uint64_t address, cf_error *err);
/* Adds or replaces; with a NULL address, removes. */
int cf_path_index_put(cf_path_index index, cf_bytes path, const uint64_t *address, cf_error *err);
int cf_path_index_remove(cf_path_index index, cf_bytes path, cf_error *err);
int cf_path_index_clear(cf_path_index index, cf_error *err);
/* Empties the index and marks it, so that the first writer who needs it builds it again. */
int cf_path_index_invalidate(cf_path_index index, cf_error *err);
/* Returns 1 if it is so marked, else 0 or -errno. */
int cf_path_index_is_invalid(cf_path_index index, cf_error *err);

/* For many paths at once: the index as a table, to read through a reader and write by batches. */
cf_packed cf_path_index_table(cf_path_index index);
int cf_path_index_find(cf_packed_reader *reader, cf_bytes path, uint64_t *address, cf_error *err);
/* With a NULL address, the path is to be removed. */
int cf_path_index_stage(cf_packed_batch *batch, cf_bytes path, const uint64_t *address,
                        cf_error *err);
#endif
