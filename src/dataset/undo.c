#include "src/dataset/undo.h"

#include <errno.h>
#include <inttypes.h>

#define NAME_ONE "name a version from `colfs log`"

/* A walk down the versions, from the newest. */
typedef struct walk {
    cf_version last;  /* the newest that is no upkeep; its number is 0 until one is met */
    int64_t first;    /* the oldest of its action */
    int64_t intruder; /* the newest of another action */
    bool interrupted; /* the action has a version before that one */
} walk;

/* Compacting and indexing change no value, so they do not use up the undo. */
static bool is_upkeep(const cf_version *version)
{
    return version->op == CF_OP_COMPACT || version->op == CF_OP_INDEX;
}

static int follow_action(void *context, const cf_version *version, const char *detail,
                         cf_error *err)
{
    walk *w = context;

    (void)detail, (void)err;
    if (is_upkeep(version))
        return 0;
    if (!w->last.number)
        w->last = *version;
    if (version->action != w->last.action)
        w->intruder = w->intruder ? w->intruder : version->number;
    else if (w->intruder)
        w->interrupted = true;
    else
        w->first = version->number;
    return !w->last.action || w->interrupted;
}

typedef struct removals {
    int64_t first;
    bool columns; /* count too, and not just files */
} removals;

static int follow_removals(void *context, const cf_version *version, const char *detail,
                           cf_error *err)
{
    removals *run = context;

    (void)detail, (void)err;
    if (version->op != CF_OP_REMOVE_FILE && !(run->columns && version->op == CF_OP_DROP_COLUMN))
        return 1;
    run->first = version->number;
    return 0;
}

/* Whether a version dropped a blob column. Returns 1, 0 or -errno. */
static int dropped_a_folder(cf_manifest *manifest, const cf_version *drop, cf_error *err)
{
    cf_schema before = {0}, after = {0};
    cf_version version;
    bool dropped = false;

    if (drop->op != CF_OP_DROP_COLUMN)
        return 0;
    int rc = cf_catalog_version(manifest, drop->dataset, drop->number - 1, &version, err);
    if (rc == 1 && (rc = cf_catalog_schema(manifest, version.schema, &before, err)) == 0)
        rc = cf_catalog_schema(manifest, drop->schema, &after, err);
    for (size_t i = 0; rc == 0 && i < before.count; i++)
        dropped |= before.fields[i].type.kind == CF_BLOB &&
                   !cf_schema_find_id(&after, before.fields[i].id);
    cf_schema_free(&before);
    cf_schema_free(&after);
    return rc < 0 ? rc : dropped;
}

/* A directory is empty when it goes, so an action that only removed it is undone together with the
 * removals that emptied it. */
static int add_emptying(cf_store *store, const cf_version *last, int64_t *first, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(store);
    removals run = {*first, .columns = last->op == CF_OP_DROP};
    int rc = run.columns ? 1 : dropped_a_folder(manifest, last, err);

    if (rc == 1)
        rc = cf_catalog_versions(manifest, last->dataset, last->number - 1, follow_removals, &run,
                                 err);
    *first = run.first;
    return rc;
}

int cf_undo_target(cf_store *store, const char *dataset, const cf_version *head, int64_t *number,
                   cf_error *err)
{
    walk w = {0};
    int rc = cf_catalog_versions(cf_store_manifest(store), head->dataset, head->number,
                                 follow_action, &w, err);

    if (rc == 0 && w.first == w.last.number)
        rc = add_emptying(store, &w.last, &w.first, err);
    if (rc < 0)
        return rc;
    if (w.interrupted)
        return cf_fail(
            err, -EINVAL,
            "%s: another writer made version %" PRId64
            " in the middle of the last action, so that cannot be undone alone; " NAME_ONE,
            dataset, w.intruder);
    if (w.last.op == CF_OP_RENAME && w.first == w.last.number)
        return cf_fail(err, -EINVAL,
                       "%s: the last change renamed the dataset, which `mv` undoes; one that had "
                       "the name before is kept as %s~NUMBER (see `colfs info`). Or " NAME_ONE,
                       dataset, dataset);
    if (w.first <= 1)
        return cf_fail(err, -ENOENT, "%s: there is no earlier version to restore", dataset);
    *number = w.first - 1;
    return 0;
}
