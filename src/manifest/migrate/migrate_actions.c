/* Format 1 has no actions: its `restore` guessed from the log which versions belonged together.
 * Only the newest change can be undone, so the guess is made once more, for that one. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "src/manifest/catalog.h"
#include "src/manifest/migrate/migrate.h"
#include "src/manifest/sql.h"

#define GUESSED_ACTION (-1)
#define RENAMED_TO " to "
#define DETAIL_MAX 8704 /* a column and two paths */

/* Looks back from `last` for the first version of its action. */
typedef struct guess {
    cf_manifest *manifest;
    cf_version last;
    char detail[DETAIL_MAX]; /* of `last`: COLUMN/PATH, or COLUMN/FROM to TO */
    int64_t first;
    size_t source; /* the length of COLUMN/FROM, if the action wrote that file */
} guess;

static int pass_upkeep(void *context, const cf_version *version, const char *detail, cf_error *err)
{
    guess *g = context;

    (void)err;
    g->last = *version;
    g->first = version->number;
    snprintf(g->detail, sizeof g->detail, "%s", detail);
    return version->op != CF_OP_COMPACT && version->op != CF_OP_INDEX;
}

static bool goes_on(const char *text, const char *start, const char *joint)
{
    size_t len = strlen(start);

    return strncmp(text, start, len) == 0 && strncmp(text + len, joint, strlen(joint)) == 0;
}

static bool belongs(guess *g, const cf_version *version, const char *detail)
{
    switch (g->last.op) {
    case CF_OP_DROP: /* rm -r DATASET */
        return version->op == CF_OP_DROP || version->op == CF_OP_DROP_COLUMN ||
               version->op == CF_OP_REMOVE_FILE;
    case CF_OP_DROP_COLUMN: /* rm -r of a blob column */
        return version->op == CF_OP_REMOVE_FILE;
    case CF_OP_REMOVE_FILE: /* rm -r of a directory */
        return version->op == CF_OP_REMOVE_FILE && goes_on(detail, g->detail, "/");
    default: /* the writes to a file that was then renamed */
        if (version->op != CF_OP_WRITE_FILE || !goes_on(g->detail, detail, RENAMED_TO))
            return false;
        g->source = strlen(detail);
        return true;
    }
}

static int pass_member(void *context, const cf_version *version, const char *detail, cf_error *err)
{
    guess *g = context;

    (void)err;
    if (!belongs(g, version, detail))
        return 1;
    g->first = version->number;
    return 0;
}

static int look_back(guess *g, cf_error *err)
{
    return cf_catalog_versions(g->manifest, g->last.dataset, g->last.number - 1, pass_member, g,
                               err);
}

/* Returns 1, 0 if the version is gone, or -errno. `op` may be NULL. */
static int schema_at(const guess *g, int64_t number, cf_schema *out, cf_op *op, cf_error *err)
{
    cf_version version;
    int rc = cf_catalog_version(g->manifest, g->last.dataset, number, &version, err);

    if (rc != 1)
        return rc;
    if (op)
        *op = version.op;
    rc = cf_catalog_schema(g->manifest, version.schema, out, err);
    return rc < 0 ? rc : 1;
}

/* Whether the last version dropped a blob column, or the last two added a column and moved it over
 * another, as `sed -i` does. */
static int guess_for_columns(guess *g, cf_error *err)
{
    cf_schema now = {0}, before = {0}, start = {0};
    int64_t number = g->last.number;
    bool dropped_blobs = false;
    cf_op op = CF_OPS;
    int rc = schema_at(g, number, &now, NULL, err);

    if (rc == 1)
        rc = schema_at(g, number - 1, &before, &op, err);
    if (rc == 1 && g->last.op == CF_OP_DROP_COLUMN) {
        for (size_t i = 0; i < before.count; i++)
            dropped_blobs |= before.fields[i].type.kind == CF_BLOB &&
                             !cf_schema_find_id(&now, before.fields[i].id);
        rc = dropped_blobs ? look_back(g, err) : 0;
    } else if (rc == 1 && op == CF_OP_WRITE_COLUMN &&
               (rc = schema_at(g, number - 2, &start, NULL, err)) == 1 &&
               before.count == start.count + 1 && now.count == start.count &&
               !cf_schema_find(&now, before.fields[start.count].name)) {
        g->first = number - 1;
    }
    cf_schema_free(&now);
    cf_schema_free(&before);
    cf_schema_free(&start);
    return CF_MIN(rc, 0);
}

/* Whether the file was there before the action. Returns 1, 0 or -errno. */
static int had_file(const guess *g, uint32_t column, const char *path, cf_error *err)
{
    const char *slash = strrchr(path, '/');
    char key[DETAIL_MAX + 1];
    int64_t born;
    int len = snprintf(key, sizeof key, "%.*s%c%s", slash ? (int)(slash - path) : 0, path, '\0',
                       slash ? slash + 1 : path);
    cf_query query = cf_query_start(g->manifest, err,
                                    "SELECT born FROM old.entry WHERE dataset = ?1 AND col = ?2 AND"
                                    " key = ?3 AND born <= ?4 AND (died = 0 OR died > ?4)");

    cf_query_int(&query, g->last.dataset);
    cf_query_int(&query, column);
    cf_query_blob(&query, key, (size_t)len);
    cf_query_int(&query, g->first - 1);
    return cf_query_number(&query, &born);
}

/* Whether a file was made and moved over another, as `sed -i` and rsync do. */
static int guess_for_rename(guess *g, cf_error *err)
{
    char *from = strchr(g->detail, '/');
    const cf_field *column = NULL;
    cf_schema schema = {0};
    int rc = look_back(g, err);

    if (rc == 0 && g->source && from &&
        (rc = schema_at(g, g->first - 1, &schema, NULL, err)) == 1) {
        *from++ = g->detail[g->source] = '\0';
        column = cf_schema_find(&schema, g->detail);
    }
    bool replaced =
        column &&
        (rc = had_file(g, column->id, g->detail + g->source + strlen(RENAMED_TO), err)) == 1 &&
        (rc = had_file(g, column->id, from, err)) == 0;
    if (!replaced)
        g->first = g->last.number;
    cf_schema_free(&schema);
    return CF_MIN(rc, 0);
}

static int mark_dataset(cf_manifest *fresh, const cf_version *head, cf_error *err)
{
    guess g = {.manifest = fresh};
    int rc = cf_catalog_versions(fresh, head->dataset, head->number, pass_upkeep, &g, err);
    cf_op op = g.last.op;

    if (rc == 0 && (op == CF_OP_DROP || op == CF_OP_REMOVE_FILE))
        rc = look_back(&g, err);
    else if (rc == 0 && op == CF_OP_RENAME_FILE)
        rc = guess_for_rename(&g, err);
    else if (rc == 0 &&
             (op == CF_OP_DROP_COLUMN || op == CF_OP_WRITE_COLUMN || op == CF_OP_RENAME_COLUMN))
        rc = guess_for_columns(&g, err);
    if (rc < 0 || g.first == g.last.number)
        return rc;
    cf_query query = cf_query_start(
        fresh, err,
        "UPDATE main.version SET action = ? WHERE dataset = ? AND number BETWEEN ? AND ?");
    cf_query_int(&query, GUESSED_ACTION);
    cf_query_int(&query, head->dataset);
    cf_query_int(&query, g.first);
    cf_query_int(&query, g.last.number);
    return cf_query_run(&query);
}

int cf_migrate_actions(cf_manifest *fresh, cf_error *err)
{
    cf_buf heads = {0};
    int rc = cf_catalog_heads(fresh, &heads, err);

    for (size_t i = 0; rc == 0 && i < heads.len / sizeof(cf_version); i++)
        rc = mark_dataset(fresh, (const cf_version *)heads.data + i, err);
    cf_buf_free(&heads);
    return rc;
}
