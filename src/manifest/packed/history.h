/* Items across versions: reading all of their lives, and entering many at once. */
#ifndef CF_MANIFEST_HISTORY_H
#define CF_MANIFEST_HISTORY_H
#include "src/manifest/manifest.h"

/* An item that lives for versions [born, died); `died` is 0 while it does. */
typedef struct cf_item_record {
    int64_t dataset;
    uint32_t column;
    cf_key key;
    int64_t born, died;
    cf_bytes value;
    bool damaged; /* the value fails its hash */
} cf_item_record;

/* Returns as cf_item_fn does. The record is valid during the call. */
typedef int (*cf_item_record_fn)(void *context, const cf_item_record *record, cf_error *err);

/* Visits the items that were born or died after version `since`: a dataset's, or all if `dataset`
 * is 0. */
int cf_item_history(cf_manifest *manifest, cf_item_kind kind, int64_t dataset, int64_t since,
                    cf_item_record_fn visit, void *context, cf_error *err);
/* Adds items, each in place of one with its dataset, column, key and birth. */
int cf_item_enter(cf_manifest *manifest, cf_item_kind kind, const cf_item_record *records,
                  size_t count, cf_error *err);
/* Deletes items that no version has, up to *limit, and takes them off it. */
int cf_item_remove_orphans(cf_manifest *manifest, int64_t *limit, cf_error *err);
#endif
