/* Naming a dataset's versions: by number, by tag or by time. */
#ifndef CF_DATASET_VERSIONS_H
#define CF_DATASET_VERSIONS_H
#include "src/dataset/change.h"
#include "src/manifest/tags.h"

/* Gives the number that a VERSION stands for: 7, run-42 or @2026-12-24T18:00. NULL gives 0, for the
 * newest. A number is passed through unchecked. Text that is none of these is -EINVAL; an unknown
 * tag, or a time whose version is not there, is -ENOENT. */
int cf_version_named(cf_store *store, const char *dataset, const char *name, int64_t *number,
                     cf_error *err);
/* Only the check of its form, which needs no store. */
int cf_version_check_name(const char *name, cf_error *err);
/* The catalog's record of a version that can be read, or -ENOENT with the reason why not. */
int cf_version_require(cf_store *store, const char *dataset, const cf_version *head, int64_t number,
                       cf_version *out, cf_error *err);
/* In order of name. */
int cf_list_tags(cf_store *store, const char *dataset, cf_tag_fn visit, void *context,
                 cf_error *err);

/* These steps make no version. Version 0 is the newest. Moving a tag is -EEXIST unless forced. */
int cf_change_tag(cf_change *change, const char *name, int64_t version, bool force, cf_error *err);
int cf_change_untag(cf_change *change, const char *name, cf_error *err);
#endif
