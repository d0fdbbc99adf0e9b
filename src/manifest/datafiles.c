#include "src/manifest/datafiles.h"

#include <stdio.h>
#include <string.h>

#include "src/manifest/sql.h"

#define SELECT "SELECT id, size, hash, origin FROM datafile"

static bool next_record(cf_query *query, cf_datafile_record *out)
{
    if (!cf_query_row(query))
        return false;
    cf_bytes hash = cf_query_bytes(query, 2);
    out->id = (uint64_t)sqlite3_column_int64(query->stmt, 0);
    out->size = (uint64_t)sqlite3_column_int64(query->stmt, 1);
    snprintf(out->origin, sizeof out->origin, "%s", cf_query_string(query, 3));
    if (hash.left == sizeof out->hash)
        memcpy(out->hash, hash.at, hash.left);
    else if (query->rc == 0)
        cf_query_heed(query, cf_manifest_damaged(query->err));
    return query->rc == 0;
}

int cf_datafiles_find(cf_manifest *manifest, uint64_t id, cf_datafile_record *out, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, SELECT " WHERE id = ?");

    cf_query_int(&query, (int64_t)id);
    return cf_query_found(&query, next_record(&query, out));
}

int cf_datafiles_scan(cf_manifest *manifest, cf_datafile_fn visit, void *context, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, SELECT);
    cf_datafile_record record;

    while (next_record(&query, &record))
        cf_query_heed(&query, visit(context, &record, err));
    return cf_query_end(&query);
}

int cf_datafiles_put(cf_manifest *manifest, const cf_datafile_record *record, cf_error *err)
{
    cf_query query =
        cf_query_start(manifest, err, "REPLACE INTO datafile VALUES(?, ?, ?, nullif(?, ''))");

    cf_query_int(&query, (int64_t)record->id);
    cf_query_int(&query, (int64_t)record->size);
    cf_query_blob(&query, record->hash, sizeof record->hash);
    cf_query_text(&query, record->origin);
    return cf_query_run(&query);
}

int cf_datafiles_remove(cf_manifest *manifest, uint64_t id, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, "DELETE FROM datafile WHERE id = ?");

    cf_query_int(&query, (int64_t)id);
    return cf_query_run(&query);
}
