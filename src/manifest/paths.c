#include "src/manifest/paths.h"

#include "src/manifest/sql.h"

const char cf_paths_tables[] = "CREATE TABLE paths(dataset INTEGER, path BLOB, address INTEGER,"
                               " PRIMARY KEY(dataset, path)) WITHOUT ROWID;";

static cf_query start(cf_path_index index, cf_bytes path, cf_error *err, const char *sql)
{
    cf_query query = cf_query_start(index.manifest, err, sql);

    cf_query_int(&query, index.dataset);
    cf_query_blob(&query, path.left ? path.at : (const uint8_t *)"", path.left);
    return query;
}

int cf_path_index_get(cf_path_index index, cf_bytes path, uint64_t *address, cf_error *err)
{
    cf_query query =
        start(index, path, err, "SELECT address FROM paths WHERE dataset = ? AND path = ?");
    bool found = cf_query_row(&query);

    if (found)
        *address = (uint64_t)sqlite3_column_int64(query.stmt, 0);
    return cf_query_found(&query, found);
}

int cf_path_index_add(cf_path_index index, cf_bytes path, uint64_t address, cf_error *err)
{
    cf_query query = start(index, path, err, "INSERT OR IGNORE INTO paths VALUES(?, ?, ?)");

    cf_query_int(&query, (int64_t)address);
    cf_query_row(&query);
    bool added = query.rc == 0 && sqlite3_changes(sqlite3_db_handle(query.stmt)) > 0;
    return cf_query_found(&query, added);
}

int cf_path_index_remove(cf_path_index index, cf_bytes path, cf_error *err)
{
    cf_query query = start(index, path, err, "DELETE FROM paths WHERE dataset = ? AND path = ?");

    return cf_query_run(&query);
}

int cf_path_index_clear(cf_path_index index, cf_error *err)
{
    cf_query query = cf_query_start(index.manifest, err, "DELETE FROM paths WHERE dataset = ?");

    cf_query_int(&query, index.dataset);
    return cf_query_run(&query);
}
