/* Tags: names for versions of a dataset. Vacuum keeps a version that has one.
 *
 * Changes need a transaction. Lookups return 1, 0 if there is no such tag, or -errno. */
#ifndef CF_MANIFEST_TAGS_H
#define CF_MANIFEST_TAGS_H
#include "src/manifest/manifest.h"

/* Returns as cf_item_fn does. */
typedef int (*cf_tag_fn)(void *context, const char *name, int64_t version, cf_error *err);

/* Makes or moves a tag. The caller has checked the name, and that the version exists. */
int cf_tags_set(cf_manifest *manifest, int64_t dataset, const char *name, int64_t version,
                cf_error *err);
int cf_tags_remove(cf_manifest *manifest, int64_t dataset, const char *name, cf_error *err);
int cf_tags_find(cf_manifest *manifest, int64_t dataset, const char *name, int64_t *version,
                 cf_error *err);
/* In order of name. */
int cf_tags_list(cf_manifest *manifest, int64_t dataset, cf_tag_fn visit, void *context,
                 cf_error *err);
#endif
