#include "src/manifest/transfer/transfer.h"

#include "src/manifest/connection.h"
#include "src/manifest/sql.h"

int cf_manifest_begin_reading(cf_manifest *manifest, cf_error *err)
{
    cf_connection *connection;
    int rc = cf_connection_borrow(manifest, &connection, err);

    if (rc < 0)
        return rc;
    /* The state is that of the first read, and a remembered head needs none. */
    if ((rc = cf_query_do(manifest, err, "BEGIN DEFERRED")) < 0 ||
        (rc = cf_query_do(manifest, err, "PRAGMA user_version")) < 0)
        cf_manifest_rollback(manifest);
    return rc;
}

int cf_last_column_get(cf_manifest *manifest, int64_t dataset, uint32_t *out, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, "SELECT last_column FROM dataset WHERE id = ?");

    cf_query_int(&query, dataset);
    *out = cf_query_row(&query) ? (uint32_t)sqlite3_column_int64(query.stmt, 0) : 0;
    return cf_query_end(&query);
}

int cf_last_column_raise(cf_manifest *manifest, int64_t dataset, uint32_t id, cf_error *err)
{
    cf_query query = cf_query_start(
        manifest, err, "UPDATE dataset SET last_column = max(last_column, ?) WHERE id = ?");

    cf_query_int(&query, id);
    cf_query_int(&query, dataset);
    return cf_query_run(&query);
}
