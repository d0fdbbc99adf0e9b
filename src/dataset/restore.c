/* Restoring a version, and choosing the one that undoes the last change. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "src/dataset/change.h"
#include "src/dataset/dataset.h"
#include "src/files/paths.h"

static int pass_removals(void *context, const cf_version *version, const char *detail,
                         cf_error *err)
{
    (void)detail;
    (void)err;
    if (version->op != CF_OP_DROP)
        *(int64_t *)context = version->number;
    return version->op != CF_OP_DROP && version->op != CF_OP_DROP_COLUMN &&
           version->op != CF_OP_REMOVE_FILE;
}

/* Whether the last two versions added a column and moved it over another, as `sed -i` does.
 * Returns 1, 0 or -errno. */
static int replaced_through_a_copy(cf_manifest *manifest, const cf_version *head, cf_error *err)
{
    cf_schema schemas[3] = {{0}}; /* newest first */
    cf_version version = *head;
    int rc = head->op == CF_OP_WRITE_COLUMN || head->op == CF_OP_RENAME_COLUMN;

    for (size_t i = 0; rc == 1 && i < CF_COUNT(schemas); i++) {
        rc = cf_catalog_version(manifest, head->dataset, head->number - (int64_t)i, &version, err);
        if (rc == 1 && i == 1 && version.op != CF_OP_WRITE_COLUMN)
            rc = 0;
        if (rc == 1 && (rc = cf_catalog_schema(manifest, version.schema, &schemas[i], err)) == 0)
            rc = 1;
    }
    if (rc == 1)
        rc = schemas[1].count == schemas[2].count + 1 && schemas[0].count == schemas[2].count &&
             !cf_schema_find(&schemas[0], schemas[1].fields[schemas[2].count].name);
    for (size_t i = 0; i < CF_COUNT(schemas); i++)
        cf_schema_free(&schemas[i]);
    return rc;
}

static int pass_file_removals(void *context, const cf_version *version, const char *detail,
                              cf_error *err)
{
    (void)detail;
    (void)err;
    *(int64_t *)context = version->number;
    return version->op != CF_OP_REMOVE_FILE;
}

/* Whether the last version dropped a blob column, as `rm -r` does once it has removed the files.
 * Returns 1, 0 or -errno. */
static int dropped_a_folder(cf_manifest *manifest, const cf_version *head, cf_error *err)
{
    cf_schema before = {0}, after = {0};
    cf_version version;
    bool dropped = false;

    if (head->op != CF_OP_DROP_COLUMN)
        return 0;
    int rc = cf_catalog_version(manifest, head->dataset, head->number - 1, &version, err);
    if (rc == 1 && (rc = cf_catalog_schema(manifest, version.schema, &before, err)) == 0)
        rc = cf_catalog_schema(manifest, head->schema, &after, err);
    for (size_t i = 0; rc == 0 && i < before.count; i++)
        dropped |= before.fields[i].type.kind == CF_BLOB &&
                   !cf_schema_find_id(&after, before.fields[i].id);
    cf_schema_free(&before);
    cf_schema_free(&after);
    return rc < 0 ? rc : dropped;
}

#define RENAMED_TO " to "

/* The newest versions that one command made in a blob column, told by their details. */
typedef struct run {
    const cf_version *head;
    char last[CF_NAME_MAX + 2 * CF_PATH_MAX + 8]; /* COLUMN/PATH, or COLUMN/FROM to TO */
    size_t source; /* the length of COLUMN/FROM, if the run wrote that file */
    int64_t first;
} run;

static bool goes_on(const char *text, const char *start, const char *joint)
{
    size_t len = strlen(start);

    return strncmp(text, start, len) == 0 && strncmp(text + len, joint, strlen(joint)) == 0;
}

/* Passes the removals inside a removed directory, or the writes to a renamed file. */
static int pass_run(void *context, const cf_version *version, const char *detail, cf_error *err)
{
    run *r = context;

    (void)err;
    if (version->number == r->head->number) {
        snprintf(r->last, sizeof r->last, "%s", detail);
    } else if (r->head->op == CF_OP_REMOVE_FILE) {
        if (version->op != CF_OP_REMOVE_FILE || !goes_on(detail, r->last, "/"))
            return 1;
    } else if (version->op == CF_OP_WRITE_FILE && goes_on(r->last, detail, RENAMED_TO)) {
        r->source = strlen(detail);
    } else {
        return 1;
    }
    r->first = version->number;
    return 0;
}

/* Whether the run made a file and moved it over another, as `sed -i` and rsync do. Returns 1, 0 or
 * -errno. */
static int saved_through_a_copy(cf_store *store, const char *dataset, run *r, cf_error *err)
{
    char *from = strchr(r->last, '/');
    cf_snapshot *before;
    cf_entry entry;

    if (!r->source || !from)
        return 0;
    const char *to = r->last + r->source + strlen(RENAMED_TO);
    *from++ = r->last[r->source] = '\0';
    int rc = cf_snapshot_open(store, dataset, r->first - 1, &before, err);
    if (rc < 0)
        return rc == -ENOENT ? 0 : rc;
    const cf_field *column = cf_schema_find(cf_snapshot_schema(before), r->last);
    if (column && (rc = cf_entry_find(before, column->id, to, &entry, err)) == 1) {
        rc = cf_entry_find(before, column->id, from, &entry, err);
        rc = rc < 0 ? rc : !rc;
    }
    cf_snapshot_close(before);
    return rc;
}

static int choose_file_undo(cf_store *store, const char *dataset, const cf_version *head,
                            int64_t *number, cf_error *err)
{
    run r = {.head = head, .first = head->number};

    int rc = cf_catalog_versions(cf_store_manifest(store), head->dataset, head->number, pass_run,
                                 &r, err);
    if (rc >= 0)
        rc = head->op == CF_OP_REMOVE_FILE ? 1 : saved_through_a_copy(store, dataset, &r, err);
    *number = (rc == 1 ? r.first : head->number) - 1;
    return CF_MIN(rc, 0);
}

static int choose_undo(cf_store *store, const char *dataset, const cf_version *head,
                       int64_t *number, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(store);

    if (head->op == CF_OP_REMOVE_FILE || head->op == CF_OP_RENAME_FILE)
        return choose_file_undo(store, dataset, head, number, err);
    if (head->op == CF_OP_DROP)
        return cf_catalog_versions(manifest, head->dataset, head->number, pass_removals, number,
                                   err);
    int rc = dropped_a_folder(manifest, head, err);
    if (rc == 1)
        return cf_catalog_versions(manifest, head->dataset, head->number - 1, pass_file_removals,
                                   number, err);
    if (rc == 0)
        rc = replaced_through_a_copy(manifest, head, err);
    *number = head->number - 1 - (rc == 1);
    return CF_MIN(rc, 0);
}

/* Compacting and indexing change no value, so they do not use up the undo. */
static int pass_upkeep(cf_manifest *manifest, cf_version *last, cf_error *err)
{
    cf_version before;
    int rc = 1;

    while (rc == 1 && (last->op == CF_OP_COMPACT || last->op == CF_OP_INDEX))
        if ((rc = cf_catalog_version(manifest, last->dataset, last->number - 1, &before, err)) == 1)
            *last = before;
    return CF_MIN(rc, 0);
}

static int find_target(cf_store *store, const char *dataset, int64_t number, cf_version *out,
                       cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(store);
    bool undo = number == 0;
    cf_version head;
    int rc = cf_snapshot_head(store, dataset, true, &head, err);

    if (rc == 0 && undo && (rc = pass_upkeep(manifest, &head, err)) == 0)
        rc = choose_undo(store, dataset, &head, &number, err);
    if (rc == 0)
        rc = cf_catalog_version(manifest, head.dataset, number, out, err);
    if (rc < 0 || (rc == 1 && out->op != CF_OP_DROP))
        return CF_MIN(rc, 0);
    if (rc == 1)
        return cf_fail(err, -ENOENT,
                       "%s: the dataset was dropped at version %" PRId64
                       "; name another version from `colfs log`",
                       dataset, number);
    if (number < 1 && undo)
        return cf_fail(err, -ENOENT, "%s: there is no earlier version to restore", dataset);
    if (number < 1 || number > head.number)
        return cf_fail(err, -ENOENT, "%s: no version %" PRId64 "; the newest is %" PRId64, dataset,
                       number, head.number);
    return cf_fail(err, -ENOENT, "%s: version %" PRId64 " was removed by vacuum", dataset, number);
}

int cf_change_restore(cf_change *change, int64_t version, int64_t *restored, cf_error *err)
{
    cf_version target = {0};
    int rc = cf_snapshot_head(change->store, change->dataset, true, &target, err);

    if (rc == 0)
        rc = cf_change_lock(change, CF_TXN_CREATE, err);
    if (rc == 0)
        rc = find_target(change->store, change->dataset, version, &target, err);
    if (rc == 0)
        rc = cf_txn_restore(change->txn, &target, err);
    if (restored)
        *restored = target.number;
    return cf_change_note(change, rc, CF_OP_RESTORE, err, "version %" PRId64, target.number);
}
