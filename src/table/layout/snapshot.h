/* One version of a dataset, pinned against vacuum while it is open.
 *
 * Opening reads a version and a schema, never the fragments. A snapshot is immutable, counted
 * and thread-safe; the store must outlive it. */
#ifndef CF_TABLE_SNAPSHOT_H
#define CF_TABLE_SNAPSHOT_H
#include "src/manifest/catalog.h"
#include "src/store/store.h"

typedef struct cf_snapshot cf_snapshot;

/* Version 0 is the newest. A missing or dropped dataset or version is -ENOENT; the numbered
 * versions of a dropped dataset still open. */
int cf_snapshot_open(cf_store *store, const char *dataset, int64_t version, cf_snapshot **out,
                     cf_error *err);
/* Opens a version from the catalog, whatever its dataset is called by now. */
int cf_snapshot_open_listed(cf_store *store, const char *name, const cf_version *version,
                            cf_snapshot **out, cf_error *err);
/* Looks up the newest version without opening it. A dropped dataset is -ENOENT unless `dropped`. */
int cf_snapshot_head(cf_store *store, const char *dataset, bool dropped, cf_version *out,
                     cf_error *err);
cf_snapshot *cf_snapshot_retain(cf_snapshot *snapshot);
void cf_snapshot_close(cf_snapshot *snapshot); /* Accepts NULL. */

cf_store *cf_snapshot_store(const cf_snapshot *snapshot);
const char *cf_snapshot_name(const cf_snapshot *snapshot);
const cf_version *cf_snapshot_version(const cf_snapshot *snapshot);
/* Whether it is the version that a transaction is making. */
bool cf_snapshot_is_draft(const cf_snapshot *snapshot);
/* With blob columns. */
const cf_schema *cf_snapshot_schema(const cf_snapshot *snapshot);
cf_items cf_snapshot_items(const cf_snapshot *snapshot, cf_item_kind kind, uint32_t column);
/* Finds a column, or fails with -ENOENT. */
int cf_snapshot_field(const cf_snapshot *snapshot, const char *name, const cf_field **out,
                      cf_error *err);

/* In place of a column's id: the index that was kept of it no longer holds. */
#define CF_INDEX_STALE UINT32_MAX
#endif
