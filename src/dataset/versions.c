#include "src/dataset/versions.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/parse.h"
#include "src/manifest/lineage.h"

#define NUMBER_DIGITS_MAX 18
#define SECOND 1000000000

static bool is_tag(const char *name)
{
    return isalpha((unsigned char)name[0]) || name[0] & 0x80;
}

static int refuse_tag(const char *dataset, const char *name, cf_error *err)
{
    return cf_fail(err, -ENOENT, "%s: there is no tag %s; `colfs tag` lists them", dataset, name);
}

static int find_at_time(cf_store *store, const char *dataset, const cf_version *head,
                        const char *text, int64_t *number, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(store);
    cf_moment moment = {0};
    cf_version found;

    if (!cf_moment_scan(text, strlen(text), &moment) || !moment.has_date)
        return cf_fail(err, -EINVAL, "%s: @%s is no time; write @2026-12-24 or @2026-12-24T18:00",
                       dataset, text);
    cf_i128 nanos = cf_moment_nanos(&moment);
    /* The log gives whole seconds, and a time copied from it must find its version. */
    if (strchr(text, ':') != strrchr(text, ':') && !strchr(text, '.'))
        nanos += SECOND - 1;
    int rc = cf_lineage_at(manifest, head->dataset,
                           (int64_t)CF_MAX(CF_MIN(nanos, INT64_MAX), INT64_MIN), number, err);
    if (rc == 0)
        return cf_fail(err, -ENOENT, "%s: it has no version as early as %s (UTC)", dataset, text);
    return rc < 0 ? rc
                  : cf_fail_in(err, cf_version_require(store, dataset, head, *number, &found, err),
                               "@%s", text);
}

/* 0 if the name is no number. */
static int64_t number_of(const char *name)
{
    size_t digits = name ? strspn(name, "0123456789") : 0;

    return digits && !name[digits] && digits <= NUMBER_DIGITS_MAX ? strtoll(name, NULL, 10) : 0;
}

int cf_version_check_name(const char *name, cf_error *err)
{
    if (!name || number_of(name) > 0 || name[0] == '@' || is_tag(name))
        return 0;
    return cf_fail(err, -EINVAL, "a VERSION is a whole number from 1, a tag or @TIME, not \"%s\"",
                   name);
}

int cf_version_named(cf_store *store, const char *dataset, const char *name, int64_t *number,
                     cf_error *err)
{
    cf_version head;
    int rc = cf_version_check_name(name, err);

    *number = number_of(name);
    if (rc < 0 || !name || *number > 0)
        return rc;
    rc = cf_snapshot_head(store, dataset, true, &head, err);
    if (rc < 0 || name[0] == '@')
        return rc < 0 ? rc : find_at_time(store, dataset, &head, name + 1, number, err);
    rc = cf_tags_find(cf_store_manifest(store), head.dataset, name, number, err);
    return rc == 0 ? refuse_tag(dataset, name, err) : CF_MIN(rc, 0);
}

int cf_version_require(cf_store *store, const char *dataset, const cf_version *head, int64_t number,
                       cf_version *out, cf_error *err)
{
    int rc = cf_catalog_version(cf_store_manifest(store), head->dataset, number, out, err);

    if (rc < 0 || (rc == 1 && out->op != CF_OP_DROP))
        return CF_MIN(rc, 0);
    if (rc == 1)
        return cf_fail(err, -ENOENT,
                       "%s: the dataset was dropped at version %" PRId64
                       "; name another version from `colfs log`",
                       dataset, number);
    if (number < 1 || number > head->number)
        return cf_fail(err, -ENOENT, "%s: no version %" PRId64 "; the newest is %" PRId64, dataset,
                       number, head->number);
    return cf_fail(err, -ENOENT, "%s: version %" PRId64 " was removed by vacuum", dataset, number);
}

int cf_list_tags(cf_store *store, const char *dataset, cf_tag_fn visit, void *context,
                 cf_error *err)
{
    cf_version head;
    int rc = cf_snapshot_head(store, dataset, true, &head, err);

    return rc < 0 ? rc : cf_tags_list(cf_store_manifest(store), head.dataset, visit, context, err);
}

/* A dropped dataset has tags too, which keep it from vacuum until they are removed. */
static int lock_tags(cf_change *change, unsigned flags, cf_error *err)
{
    cf_version head;
    int rc = cf_snapshot_head(change->store, change->dataset, true, &head, err);

    change->unversioned = true;
    return rc < 0 ? rc : cf_change_lock(change, CF_TXN_CREATE | flags, err);
}

int cf_change_tag(cf_change *change, const char *name, int64_t version, bool force, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(change->store);
    cf_version tagged;
    int64_t former = 0;

    if (!is_tag(name))
        return cf_fail(err, -EINVAL, "%s: a tag starts with a letter, and \"%s\" does not",
                       change->dataset, name);
    int rc = cf_fail_in(err, cf_name_check("tag", name, err), "%s", change->dataset);
    if (rc < 0 || (rc = lock_tags(change, 0, err)) < 0)
        return rc;
    const cf_version *head = cf_txn_head(change->txn);
    rc = cf_version_require(change->store, change->dataset, head, version ? version : head->number,
                            &tagged, err);
    if (rc < 0 || (rc = cf_tags_find(manifest, head->dataset, name, &former, err)) < 0)
        return rc;
    if (rc == 1 && former != tagged.number && !force)
        return cf_fail(err, -EEXIST,
                       "%s: the tag %s names version %" PRId64 "; `colfs tag --force` moves it",
                       change->dataset, name, former);
    return cf_tags_set(manifest, head->dataset, name, tagged.number, err);
}

int cf_change_untag(cf_change *change, const char *name, cf_error *err)
{
    int rc = lock_tags(change, CF_TXN_FREES, err);

    if (rc == 0)
        rc = cf_tags_remove(cf_store_manifest(change->store), cf_txn_head(change->txn)->dataset,
                            name, err);
    return rc == 0 ? refuse_tag(change->dataset, name, err) : CF_MIN(rc, 0);
}
