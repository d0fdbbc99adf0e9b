/* Tags in a history. Each names its version by uid too, since numbers can differ between stores. */
#include <stdio.h>
#include <string.h>

#include "src/dataset/copy/records.h"
#include "src/manifest/tags.h"

typedef struct lister {
    cf_manifest *manifest;
    int64_t dataset;
    cf_buf *out;
} lister;

static int write_tag(void *context, const char *name, int64_t number, cf_error *err)
{
    const lister *l = context;
    cf_history_tag tag = {.number = number};
    cf_version version;
    int found = cf_catalog_version(l->manifest, l->dataset, number, &version, err);

    if (found <= 0)
        return found;
    snprintf(tag.name, sizeof tag.name, "%s", name);
    tag.uid = version.uid;
    cf_history_put_tag(l->out, &tag);
    return cf_check(err, l->out->failed ? -ENOMEM : 0);
}

int cf_history_tags(cf_store *store, int64_t dataset, cf_buf *out, cf_error *err)
{
    lister l = {cf_store_manifest(store), dataset, out};

    return cf_tags_list(l.manifest, dataset, write_tag, &l, err);
}

static int remove_all(cf_manifest *manifest, int64_t dataset, cf_error *err)
{
    cf_buf tags = {0};
    cf_history_tag tag;
    int rc = cf_tags_list(manifest, dataset, write_tag, &(lister){manifest, dataset, &tags}, err);

    for (cf_bytes in = cf_bytes_of(tags.data, tags.len); rc >= 0 && in.left > 0 && !in.failed;) {
        cf_history_get_tag(&in, &tag);
        rc = cf_tags_remove(manifest, dataset, tag.name, err);
    }
    cf_buf_free(&tags);
    return CF_MIN(rc, 0);
}

/* Returns 1, 0 or -errno. */
static int has_uid(cf_manifest *manifest, int64_t dataset, int64_t number, cf_uid uid,
                   cf_error *err)
{
    cf_version version;
    int found = cf_catalog_version(manifest, dataset, number, &version, err);

    return found <= 0 ? found : cf_uid_equal(version.uid, uid);
}

static int apply_tag(cf_manifest *manifest, int64_t dataset, cf_history_tag *tag,
                     cf_history_import *import, cf_error *err)
{
    int64_t before = 0;
    int tagged = cf_tags_find(manifest, dataset, tag->name, &before, err);
    int rc = tagged <= 0 ? tagged : has_uid(manifest, dataset, before, tag->uid, err);

    if (rc != 0)
        return CF_MIN(rc, 0);
    rc = has_uid(manifest, dataset, tag->number, tag->uid, err);
    if (rc == 0 && (rc = cf_lineage_find(manifest, dataset, tag->uid, &tag->number, err)) > 0)
        rc = has_uid(manifest, dataset, tag->number, tag->uid, err);
    if (rc <= 0)
        return rc;
    import->tags_set++;
    import->tags_moved += tagged;
    return cf_tags_set(manifest, dataset, tag->name, tag->number, err);
}

int cf_history_apply_tags(cf_manifest *manifest, int64_t dataset, cf_history_import *import,
                          cf_error *err)
{
    int rc = import->replica ? remove_all(manifest, dataset, err) : 0;
    cf_history_tag tag;

    for (cf_bytes in = import->tags; rc == 0 && in.left > 0;) {
        cf_history_get_tag(&in, &tag);
        rc = in.failed ? cf_history_damaged(err) : apply_tag(manifest, dataset, &tag, import, err);
    }
    return rc;
}
