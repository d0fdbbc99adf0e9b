#include "src/dataset/expect.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "src/blob/entry.h"

#define AGAIN " after the file was opened; write it again"
#define GONE "the dataset was renamed or dropped" AGAIN

cf_expect cf_expect_rows(int64_t dataset, int64_t version, const char *column)
{
    bool names_files = column && strcmp(column, CF_PATH_COLUMN) == 0;

    return (cf_expect){.dataset = dataset,
                       .version = version,
                       .same = CF_SAME_ROWS | (names_files ? CF_SAME_PATHS : 0),
                       .column = column};
}

typedef struct since {
    int64_t seen, next; /* the version to be visited, from the newest down */
} since;

static int pass_unrenamed(void *context, const cf_version *version, const char *detail,
                          cf_error *err)
{
    since *s = context;

    (void)detail, (void)err;
    if (s->next == s->seen || version->number != s->next || version->op == CF_OP_RENAME_FILE)
        return 1;
    s->next--;
    return 0;
}

/* A version that vacuum has removed may have renamed a file too. */
static int check_paths(const cf_expect *expect, cf_store *store, const cf_version *head,
                       cf_error *err)
{
    since s = {expect->version, head->number};
    int rc = cf_catalog_versions(cf_store_manifest(store), head->dataset, s.next, pass_unrenamed,
                                 &s, err);

    if (rc < 0 || s.next <= s.seen)
        return rc;
    return cf_fail(err, -ESTALE,
                   "a file was renamed, or may have been (version %" PRId64 ")," AGAIN, s.next);
}

static int find_last_edit(void *found, const cf_version *version, const char *detail, cf_error *err)
{
    (void)detail, (void)err;
    *(cf_version *)found = *version;
    return version->op != CF_OP_COMPACT && version->op != CF_OP_INDEX &&
           version->op != CF_OP_RENAME;
}

static int check_values(const cf_expect *expect, cf_snapshot *snapshot, const cf_version *head,
                        cf_error *err)
{
    cf_version last = {0};

    if (head->number == expect->version || cf_schema_has_blobs(cf_snapshot_schema(snapshot)))
        return 0;
    int rc = cf_catalog_versions(cf_store_manifest(cf_snapshot_store(snapshot)), head->dataset,
                                 head->number, find_last_edit, &last, err);
    if (rc < 0 || last.number <= expect->version || last.op == CF_OP_IMPORT)
        return rc;
    return cf_fail(err, -ESTALE, "%s (version %" PRId64 ")" AGAIN,
                   head->rows_changed > expect->version ? "rows were added or removed"
                                                        : "the table was changed",
                   last.number);
}

static int check_history(const cf_expect *expect, cf_store *store, const cf_version *head,
                         cf_error *err)
{
    if ((expect->same & CF_SAME_VERSION) && head->number != expect->version)
        return cf_fail(err, -ESTALE, "the newest version is %" PRId64 ", not %" PRId64,
                       head->number, expect->version);
    if (!expect->version)
        return 0;
    if ((expect->same & CF_SAME_ROWS) && head->rows_changed > expect->version)
        return cf_fail(err, -ESTALE, "rows were added or removed (version %" PRId64 ")" AGAIN,
                       head->rows_changed);
    if ((expect->same & CF_SAME_STORED) && head->rewritten > expect->version)
        return cf_fail(err, -ESTALE, "version %" PRId64 " changed the table meanwhile",
                       head->rewritten);
    return expect->same & CF_SAME_PATHS ? check_paths(expect, store, head, err) : 0;
}

static int check_contents(const cf_expect *expect, cf_snapshot *snapshot, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(snapshot);
    const cf_field *field = expect->column ? cf_schema_find(schema, expect->column) : NULL;
    cf_entry entry = {0};
    int rc = 0;

    if (expect->alone && (!field || schema->count > 1))
        return cf_fail(err, -ESTALE, "the columns changed" AGAIN);
    if (expect->empty && field)
        rc = cf_entry_has_children(snapshot, field->id, "", err);
    if (rc == 1 || (expect->empty && !expect->column && schema->count))
        return cf_fail(err, -ENOTEMPTY, "it is not empty");
    if (rc < 0 || !expect->path || !field)
        return rc;
    rc = cf_entry_find(snapshot, field->id, expect->path, &entry, err);
    if (rc >= 0 && entry.content != expect->content)
        return cf_fail(err, -ESTALE, "\"%s\" was changed by another writer meanwhile",
                       expect->path);
    return CF_MIN(rc, 0);
}

int cf_expect_check(const cf_expect *expect, cf_snapshot *snapshot, const cf_version *head,
                    cf_error *err)
{
    int rc = 0;

    if (expect->dataset && head->op == CF_OP_DROP)
        rc = cf_fail(err, -ESTALE, GONE);
    else if (expect->dataset && head->dataset != expect->dataset)
        rc = cf_fail(err, -ESTALE, "another dataset took the name" AGAIN);
    if (rc == 0)
        rc = check_history(expect, cf_snapshot_store(snapshot), head, err);
    if (rc == 0 && expect->version && (expect->same & CF_SAME_VALUES))
        rc = check_values(expect, snapshot, head, err);
    if (rc == 0)
        rc = check_contents(expect, snapshot, err);
    if (expect->column)
        cf_fail_in(err, rc, "column %s", expect->column);
    return cf_fail_in(err, rc, "%s", cf_snapshot_name(snapshot));
}

int cf_expect_precheck(const cf_expect *expect, cf_store *store, const char *dataset, cf_error *err)
{
    cf_snapshot *snapshot = NULL;

    if (!expect->dataset && !expect->version)
        return 0;
    int rc = cf_snapshot_open(store, dataset, 0, &snapshot, err);
    if (rc == -ENOENT)
        return cf_fail(err, -ESTALE, "%s: " GONE, dataset);
    if (rc == 0)
        rc = cf_expect_check(expect, snapshot, cf_snapshot_version(snapshot), err);
    cf_snapshot_close(snapshot);
    return rc;
}
