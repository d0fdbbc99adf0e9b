/* The rows of the table `version`, for the files of src/manifest alone.
 *
 * Copying a folder makes a version for each file, so a row may hold a run of them: consecutive
 * versions with one schema. The row's columns are the newest's, and the others are compressed. */
#ifndef CF_MANIFEST_VERSIONS_H
#define CF_MANIFEST_VERSIONS_H
#include "src/manifest/catalog.h"
#include "src/manifest/sql.h"

#define CF_VERSION_COLUMNS                                                                         \
    "dataset, number, time, op, schema, rows, fragments, sealed, addresses, tail_bytes,"           \
    " rows_changed, rewritten, action, version.uid, parent"
#define CF_VERSION_COLUMN_COUNT 15

/* From a row that starts with CF_VERSION_COLUMNS. */
void cf_versions_read_row(cf_query *query, cf_version *out);
/* Visits versions [oldest, newest], newest first. */
int cf_versions_scan(cf_manifest *manifest, int64_t dataset, int64_t oldest, int64_t newest,
                     cf_version_entry_fn visit, void *context, cf_error *err);
/* Adds a version above the others, in a row of its own, and now and then joins those before it. */
int cf_versions_add(cf_manifest *manifest, const cf_version_entry *entry, cf_error *err);
/* Moves versions [first, last] to the lineage, oldest first, and takes their number off *limit.
 * Stops once that is used up. */
int cf_versions_remove(cf_manifest *manifest, int64_t dataset, int64_t first, int64_t last,
                       int64_t *limit, cf_error *err);
#endif
