#include "src/manifest/catalog.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

#include "src/manifest/connection.h"
#include "src/manifest/sql.h"

#define VERSION_COLUMNS                                                                            \
    "dataset, number, time, op, schema, rows, fragments, sealed, addresses, tail_bytes,"           \
    " rows_changed, rewritten, action, version.uid, parent"
#define NUMBERS 13
#define AFTER_VERSION 15
/* The cross join makes SQLite start from the dataset. */
#define HEADS                                                                                      \
    "SELECT " VERSION_COLUMNS ", name FROM dataset d CROSS JOIN version ON dataset = d.id"         \
    " AND number = (SELECT max(number) FROM version WHERE dataset = d.id)"

static void read_version(cf_query *query, cf_version *out)
{
    int64_t n[NUMBERS];

    for (int i = 0; i < NUMBERS; i++)
        n[i] = sqlite3_column_int64(query->stmt, i);
    *out = (cf_version){n[0],
                        n[1],
                        n[2],
                        (cf_op)n[3],
                        n[4],
                        n[5],
                        n[6],
                        n[7],
                        n[8],
                        n[9],
                        n[10],
                        n[11],
                        n[12],
                        cf_query_get_uid(query, NUMBERS),
                        cf_query_get_uid(query, NUMBERS + 1),
                        false};
    if (n[3] < 0 || n[3] >= CF_OPS || out->sealed > out->end || out->rows > out->end ||
        out->fragments > out->sealed || out->end - out->sealed > CF_PAGE_ROWS)
        cf_query_heed(query, cf_fail(query->err, -EIO, "version %lld is damaged in the manifest",
                                     (long long)out->number));
}

static int find_version(cf_query *query, cf_version *out)
{
    bool found = cf_query_row(query);

    if (found)
        read_version(query, out);
    return cf_query_found(query, found);
}

int cf_catalog_head(cf_manifest *manifest, const char *name, cf_version *out, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, HEADS " WHERE name = ?");

    cf_query_text(&query, name);
    return find_version(&query, out);
}

int cf_catalog_version(cf_manifest *manifest, int64_t dataset, int64_t number, cf_version *out,
                       cf_error *err)
{
    cf_query query = cf_query_start(
        manifest, err, "SELECT " VERSION_COLUMNS " FROM version WHERE dataset = ? AND number = ?");

    cf_query_int(&query, dataset);
    cf_query_int(&query, number);
    return find_version(&query, out);
}

int cf_catalog_datasets(cf_manifest *manifest, cf_dataset_fn visit, void *context, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, HEADS " ORDER BY name");
    cf_version head;

    while (cf_query_row(&query)) {
        const char *name = cf_query_string(&query, AFTER_VERSION);
        read_version(&query, &head);
        if (query.rc == 0)
            cf_query_heed(&query, visit(context, name, &head, err));
    }
    return cf_query_end(&query);
}

int cf_catalog_versions(cf_manifest *manifest, int64_t dataset, int64_t newest, cf_version_fn visit,
                        void *context, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err,
                                    "SELECT " VERSION_COLUMNS ", detail FROM version"
                                    " WHERE dataset = ? AND number <= ? ORDER BY number DESC");
    cf_version version;

    cf_query_int(&query, dataset);
    cf_query_int(&query, newest);
    while (cf_query_row(&query)) {
        const char *detail = cf_query_string(&query, AFTER_VERSION);
        read_version(&query, &version);
        if (query.rc == 0)
            cf_query_heed(&query, visit(context, &version, detail, err));
    }
    return cf_query_end(&query);
}

int cf_catalog_schema(cf_manifest *manifest, int64_t id, cf_schema *out, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, "SELECT hash, fields FROM schema WHERE id = ?");
    int rc = -EBADMSG;

    cf_query_int(&query, id);
    if (cf_query_row(&query)) {
        cf_bytes fields = cf_query_bytes(&query, 1);
        if ((int64_t)XXH3_64bits(fields.at, fields.left) == sqlite3_column_int64(query.stmt, 0))
            rc = cf_schema_decode(&fields, out);
    }
    if (cf_query_end(&query) < 0)
        return query.rc;
    if (rc == -EBADMSG)
        return cf_fail(err, -EIO, "a list of columns is damaged in the manifest");
    return cf_check(err, rc);
}

int cf_catalog_add_dataset(cf_manifest *manifest, const char *name, int64_t *id, cf_error *err)
{
    cf_uid uid;
    int rc = cf_uid_random(&uid, err);

    if (rc < 0)
        return rc;
    cf_query query =
        cf_query_start(manifest, err, "INSERT INTO dataset VALUES(NULL, ?, 0, ?) RETURNING id");
    cf_query_text(&query, name);
    cf_query_uid(&query, uid);
    rc = cf_query_number(&query, id);
    return CF_MIN(rc, 0);
}

int cf_catalog_rename(cf_manifest *manifest, int64_t dataset, const char *name, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, "UPDATE dataset SET name = ? WHERE id = ?");

    cf_query_text(&query, name);
    cf_query_int(&query, dataset);
    return cf_query_run(&query);
}

int cf_catalog_next_column(cf_manifest *manifest, int64_t dataset, uint32_t *id, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err,
                                    "UPDATE dataset SET last_column = last_column + 1"
                                    " WHERE id = ? RETURNING last_column");
    int64_t next = 0;

    cf_query_int(&query, dataset);
    int rc = cf_query_number(&query, &next);
    if (rc >= 0 && (next < 1 || next > UINT32_MAX))
        return cf_fail(err, -EOVERFLOW, "the dataset has used up its column ids");
    *id = (uint32_t)next;
    return CF_MIN(rc, 0);
}

static int ask_schema(cf_manifest *manifest, const char *sql, const cf_buf *fields, int64_t *id,
                      cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, sql);

    cf_query_int(&query, (int64_t)XXH3_64bits(fields->data, fields->len));
    cf_query_blob(&query, fields->data, fields->len);
    return cf_query_number(&query, id);
}

int cf_catalog_intern(cf_manifest *manifest, const cf_schema *schema, int64_t *id, cf_error *err)
{
    cf_buf fields = {0};
    int rc = cf_check(err, cf_schema_encode(schema, &fields));

    if (rc == 0)
        rc = ask_schema(manifest, "SELECT id FROM schema WHERE hash = ? AND fields = ?", &fields,
                        id, err);
    if (rc == 0)
        rc = ask_schema(manifest, "INSERT INTO schema VALUES(NULL, ?, ?, NULL) RETURNING id",
                        &fields, id, err);
    cf_buf_free(&fields);
    return CF_MIN(rc, 0);
}

/* The uids that one handle gives to a dataset's versions count up from a random start, so that a
 * run of them takes no room. */
static int new_uid(cf_manifest *manifest, const cf_version *version, cf_uid *out, cf_error *err)
{
    pid_t self = getpid();
    int rc = manifest->seeded_by == self ? 0 : cf_uid_random(&manifest->seed, err);

    manifest->seeded_by = rc == 0 ? self : 0;
    *out = (cf_uid){manifest->seed.high + (uint64_t)version->dataset,
                    manifest->seed.low + (uint64_t)version->number};
    return rc;
}

int cf_catalog_add_version(cf_manifest *manifest, const cf_version *v, const char *detail,
                           cf_error *err)
{
    const int64_t numbers[] = {v->dataset,      v->number,    v->time,   v->op,    v->schema,
                               v->rows,         v->fragments, v->sealed, v->end,   v->tail_bytes,
                               v->rows_changed, v->rewritten, v->action, v->copied};
    cf_uid uid = v->uid;
    int rc = v->copied ? 0 : new_uid(manifest, v, &uid, err);

    if (rc < 0)
        return rc;
    cf_query query = cf_query_start(
        manifest, err,
        "INSERT INTO version VALUES(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?15, ?16,"
        " iif(?14, ?17, (SELECT uid FROM version WHERE dataset = ?1 AND number = ?2 - 1)), ?13, "
        "NULL, NULL, NULL)");
    for (size_t i = 0; i < CF_COUNT(numbers); i++)
        cf_query_int(&query, numbers[i]);
    cf_query_text(&query, detail);
    cf_query_uid(&query, uid);
    cf_query_uid(&query, v->parent);
    return cf_query_run(&query);
}

int cf_catalog_set_message(cf_manifest *manifest, int64_t dataset, int64_t number,
                           const char *message, cf_error *err)
{
    cf_query query = cf_query_start(
        manifest, err,
        "UPDATE version SET message = nullif(?, '') WHERE dataset = ? AND number = ?");

    cf_query_text(&query, message);
    cf_query_int(&query, dataset);
    cf_query_int(&query, number);
    return cf_query_run(&query);
}

int cf_catalog_message(cf_manifest *manifest, int64_t dataset, int64_t number, cf_buf *out,
                       cf_error *err)
{
    cf_query query = cf_query_start(manifest, err,
                                    "SELECT message FROM version WHERE dataset = ? AND number = ?");

    cf_query_int(&query, dataset);
    cf_query_int(&query, number);
    cf_buf_clear(out);
    if (cf_buf_printf(out, "%s", cf_query_row(&query) ? cf_query_string(&query, 0) : "") < 0)
        cf_query_heed(&query, cf_check(err, -ENOMEM));
    return cf_query_end(&query);
}

static int find_uid(cf_query *query, cf_uid *out)
{
    bool found = cf_query_row(query);

    *out = found ? cf_query_get_uid(query, 0) : (cf_uid){0};
    return cf_query_found(query, found);
}

int cf_catalog_store_uid(cf_manifest *manifest, cf_uid *out, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, "SELECT uid FROM store");
    int rc = find_uid(&query, out);

    return CF_MIN(rc, 0);
}

int cf_catalog_dataset_uid(cf_manifest *manifest, int64_t dataset, cf_uid *out, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, "SELECT uid FROM dataset WHERE id = ?");

    cf_query_int(&query, dataset);
    return find_uid(&query, out);
}

int cf_catalog_find_dataset(cf_manifest *manifest, cf_uid uid, char name[CF_NAME_MAX + 1],
                            cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, "SELECT name FROM dataset WHERE uid = ?");

    cf_query_uid(&query, uid);
    bool found = cf_query_row(&query);
    if (found)
        snprintf(name, CF_NAME_MAX + 1, "%s", cf_query_string(&query, 0));
    return cf_query_found(&query, found);
}
