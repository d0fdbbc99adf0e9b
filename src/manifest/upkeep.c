#include "src/manifest/upkeep.h"

#include "src/manifest/sql.h"
#include "src/manifest/tables.h"

#define SCAN(t) "SELECT dataset, born, died, length(key), hash, value FROM " t
#define ORPHANS(t)                                                                                 \
    "DELETE FROM " t " WHERE (dataset, col, key, born) IN (SELECT dataset, col, key, born FROM " t \
    " i WHERE NOT EXISTS (SELECT 1 FROM version v WHERE v.dataset = i.dataset AND number >= born"  \
    " AND number < iif(died, died, 1 << 62)) LIMIT ?)"

static int64_t number(cf_query *query, int column)
{
    return sqlite3_column_int64(query->stmt, column);
}

int cf_past_scan(cf_manifest *manifest, cf_item_kind kind, cf_past_item_fn visit, void *context,
                 cf_error *err)
{
    static const char *const sql[] = {CF_ITEM_TABLES(SCAN)};
    cf_query query = cf_query_start(manifest, err, sql[kind]);

    while (cf_query_row(&query)) {
        int64_t died = number(&query, 2);
        cf_past_item item = {
            .life = {number(&query, 0), number(&query, 1), died ? died - 1 : INT64_MAX},
            .key_bytes = (size_t)number(&query, 3),
            .value = cf_query_bytes(&query, 5)};
        item.damaged = cf_item_hash(item.value.at, item.value.left) != number(&query, 4);
        if (query.rc == 0)
            cf_query_heed(&query, visit(context, &item, err));
    }
    return cf_query_end(&query);
}

/* Binds the limit as the last parameter, runs the deletion, and takes its rows off the limit. */
static int delete_rows(cf_query *query, int64_t *limit)
{
    cf_query_int(query, *limit);
    cf_query_row(query);
    if (query->rc == 0)
        *limit -= sqlite3_changes(sqlite3_db_handle(query->stmt));
    return cf_query_end(query);
}

static int remove_span(cf_manifest *manifest, cf_version_span span, int64_t *limit, cf_error *err)
{
    cf_query query = cf_query_start(
        manifest, err,
        "DELETE FROM version WHERE dataset = ?1 AND number IN (SELECT number FROM version"
        " WHERE dataset = ?1 AND number BETWEEN ?2 AND ?3 ORDER BY number LIMIT ?4)");

    cf_query_int(&query, span.dataset);
    cf_query_int(&query, span.first);
    cf_query_int(&query, span.last);
    return delete_rows(&query, limit);
}

int cf_past_remove_versions(cf_manifest *manifest, const cf_version_span *spans, size_t count,
                            int64_t limit, cf_error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && limit > 0 && i < count; i++)
        rc = remove_span(manifest, spans[i], &limit, err);
    if (rc < 0)
        return rc;
    cf_query query = cf_query_start(manifest, err,
                                    "DELETE FROM dataset WHERE NOT EXISTS"
                                    " (SELECT 1 FROM version WHERE version.dataset = dataset.id)");
    rc = cf_query_run(&query);
    return rc < 0 ? rc : limit == 0;
}

int cf_past_remove_orphans(cf_manifest *manifest, int64_t limit, cf_error *err)
{
    static const char *const sql[] = {
        ("DELETE FROM loose WHERE piece IN"
         " (SELECT piece FROM loose WHERE piece NOT IN (SELECT id FROM piece) LIMIT ?)"),
        ("DELETE FROM bundle WHERE id IN"
         " (SELECT id FROM bundle WHERE id NOT IN (SELECT bundle FROM piece) LIMIT ?)"),
        ("DELETE FROM hint WHERE key IN (SELECT key FROM hint WHERE iif(key & 3 = 2,"
         " target NOT IN (SELECT id FROM recipe), target NOT IN (SELECT id FROM piece)) LIMIT ?)"),
        ("DELETE FROM schema WHERE id IN"
         " (SELECT id FROM schema WHERE id NOT IN (SELECT schema FROM version) LIMIT ?)"),
        ("DELETE FROM paths WHERE (dataset, path) IN (SELECT dataset, path FROM paths"
         " WHERE dataset NOT IN (SELECT id FROM dataset) LIMIT ?)"),
        CF_ITEM_TABLES(ORPHANS)};
    int rc = 0;

    for (size_t i = 0; rc == 0 && limit > 0 && i < CF_COUNT(sql); i++) {
        cf_query query = cf_query_start(manifest, err, sql[i]);
        rc = delete_rows(&query, &limit);
    }
    return rc < 0 ? rc : limit == 0;
}
