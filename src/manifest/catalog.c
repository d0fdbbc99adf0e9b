#include "src/manifest/catalog.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "src/manifest/connection.h"
#include "src/manifest/versions.h"

/* Each request to a mount asks for the head again, mostly with no commit in between. */
static bool knows_head(const cf_connection *connection)
{
    const cf_known_head *known = &connection->head;
    cf_vfs_stamp now;

    return known->name[0] && known->changes == sqlite3_total_changes64(connection->db) &&
           cf_vfs_take_stamp(connection->file, &now) && !memcmp(&now, &known->stamp, sizeof now);
}

/* The stamp comes first, so that the answer is never older than it. */
static int read_head(cf_connection *connection, const char *name, cf_version *out, cf_error *err)
{
    cf_known_head known = {.changes = sqlite3_total_changes64(connection->db)};
    bool lasts = sqlite3_txn_state(connection->db, NULL) == SQLITE_TXN_NONE &&
                 strlen(name) < sizeof known.name &&
                 cf_vfs_take_stamp(connection->file, &known.stamp);
    cf_query query = cf_query_start(connection->manifest, err,
                                    "SELECT " CF_VERSION_COLUMNS " FROM version"
                                    " WHERE dataset = (SELECT id FROM dataset WHERE name = ?)"
                                    " ORDER BY number DESC LIMIT 1");

    cf_query_text(&query, name);
    bool found = cf_query_row(&query);
    if (found)
        cf_versions_read_row(&query, out);
    int rc = cf_query_found(&query, found);
    if (rc == 1 && lasts) {
        memcpy(known.name, name, strlen(name) + 1);
        known.version = *out;
        connection->head = known;
    }
    return rc;
}

int cf_catalog_head(cf_manifest *manifest, const char *name, cf_version *out, cf_error *err)
{
    cf_connection *connection;
    int rc = cf_connection_borrow(manifest, &connection, err);

    if (rc < 0)
        return rc;
    rc = strcmp(connection->head.name, name) == 0 && knows_head(connection);
    if (rc)
        *out = connection->head.version;
    else
        rc = read_head(connection, name, out, err);
    cf_connection_return(connection);
    return rc;
}

static int copy_version(void *out, const cf_version_entry *entry, cf_error *err)
{
    (void)err;
    *(cf_version *)out = entry->version;
    return 1;
}

int cf_catalog_version(cf_manifest *manifest, int64_t dataset, int64_t number, cf_version *out,
                       cf_error *err)
{
    cf_version found = {0};
    cf_connection *connection;
    int rc = cf_connection_borrow(manifest, &connection, err);

    if (rc < 0)
        return rc;
    const cf_version *head = &connection->head.version;
    if (head->dataset == dataset && head->number == number && knows_head(connection))
        found = *head;
    else
        rc = cf_versions_scan(manifest, dataset, number, number, copy_version, &found, err);
    cf_connection_return(connection);
    if (found.number)
        *out = found;
    return rc < 0 ? rc : found.number != 0;
}

int cf_catalog_datasets(cf_manifest *manifest, cf_dataset_fn visit, void *context, cf_error *err)
{
    /* The cross join makes SQLite start from the dataset. */
    cf_query query = cf_query_start(
        manifest, err,
        "SELECT " CF_VERSION_COLUMNS ", name FROM dataset d CROSS JOIN version ON dataset = d.id"
        " AND number = (SELECT max(number) FROM version WHERE dataset = d.id) ORDER BY name");
    cf_version head;

    while (cf_query_row(&query)) {
        const char *name = cf_query_string(&query, CF_VERSION_COLUMN_COUNT);
        cf_versions_read_row(&query, &head);
        if (query.rc == 0)
            cf_query_heed(&query, visit(context, name, &head, err));
    }
    return cf_query_end(&query);
}

static int note_head(void *heads, const char *name, const cf_version *head, cf_error *err)
{
    (void)name;
    return cf_check(err, cf_buf_add(heads, head, sizeof *head));
}

int cf_catalog_heads(cf_manifest *manifest, cf_buf *heads, cf_error *err)
{
    return cf_catalog_datasets(manifest, note_head, heads, err);
}

typedef struct version_visitor {
    cf_version_fn visit;
    void *context;
} version_visitor;

static int visit_entry(void *context, const cf_version_entry *entry, cf_error *err)
{
    const version_visitor *visitor = context;

    return visitor->visit(visitor->context, &entry->version, entry->detail, err);
}

int cf_catalog_versions(cf_manifest *manifest, int64_t dataset, int64_t newest, cf_version_fn visit,
                        void *context, cf_error *err)
{
    return cf_versions_scan(manifest, dataset, 1, newest, visit_entry,
                            &(version_visitor){visit, context}, err);
}

int cf_catalog_log(cf_manifest *manifest, int64_t dataset, int64_t newest,
                   cf_version_entry_fn visit, void *context, cf_error *err)
{
    return cf_versions_scan(manifest, dataset, 1, newest, visit, context, err);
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

int cf_catalog_add_version(cf_manifest *manifest, const cf_version *version, const char *detail,
                           cf_error *err)
{
    cf_version_entry entry = {*version, detail ? detail : "", ""};
    int rc = version->copied ? 0 : new_uid(manifest, version, &entry.version.uid, err);

    return rc < 0 ? rc : cf_versions_add(manifest, &entry, err);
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
