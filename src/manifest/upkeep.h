/* The manifest across all versions, and the removal of what no version needs. */
#ifndef CF_MANIFEST_UPKEEP_H
#define CF_MANIFEST_UPKEEP_H
#include "src/manifest/manifest.h"

/* Versions [first, last] of a dataset. */
typedef struct cf_version_span {
    int64_t dataset, first, last;
} cf_version_span;

/* An item of any version. Valid during the callback, which returns as cf_item_fn does. */
typedef struct cf_past_item {
    cf_version_span life;
    size_t key_bytes;
    cf_bytes value;
    bool damaged;
} cf_past_item;

typedef int (*cf_past_item_fn)(void *context, const cf_past_item *item, cf_error *err);

int cf_past_scan(cf_manifest *manifest, cf_item_kind kind, cf_past_item_fn visit, void *context,
                 cf_error *err);

/* A removal goes in steps, so that a full disk can bear it: each deletes about `limit` rows, in the
 * caller's transaction, and returns 1 if more may be left, else 0 or -errno. The manifest is sound
 * after every step. */

/* Oldest first. A dataset goes with its last version. */
int cf_past_remove_versions(cf_manifest *manifest, const cf_version_span *spans, size_t count,
                            int64_t limit, cf_error *err);
/* Items, schemas and paths that no version has, and rows that no piece or recipe does. */
int cf_past_remove_orphans(cf_manifest *manifest, int64_t limit, cf_error *err);
#endif
