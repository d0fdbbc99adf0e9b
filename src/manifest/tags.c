#include "src/manifest/tags.h"

#include "src/manifest/sql.h"

static cf_query start(cf_manifest *manifest, int64_t dataset, const char *name, cf_error *err,
                      const char *sql)
{
    cf_query query = cf_query_start(manifest, err, sql);

    cf_query_int(&query, dataset);
    if (name)
        cf_query_text(&query, name);
    return query;
}

int cf_tags_set(cf_manifest *manifest, int64_t dataset, const char *name, int64_t version,
                cf_error *err)
{
    cf_query query = start(manifest, dataset, name, err, "REPLACE INTO tag VALUES(?, ?, ?)");

    cf_query_int(&query, version);
    return cf_query_run(&query);
}

int cf_tags_remove(cf_manifest *manifest, int64_t dataset, const char *name, cf_error *err)
{
    cf_query query = start(manifest, dataset, name, err,
                           "DELETE FROM tag WHERE dataset = ? AND name = ? RETURNING version");
    int64_t version;

    return cf_query_number(&query, &version);
}

int cf_tags_find(cf_manifest *manifest, int64_t dataset, const char *name, int64_t *version,
                 cf_error *err)
{
    cf_query query = start(manifest, dataset, name, err,
                           "SELECT version FROM tag WHERE dataset = ? AND name = ?");

    return cf_query_number(&query, version);
}

int cf_tags_list(cf_manifest *manifest, int64_t dataset, cf_tag_fn visit, void *context,
                 cf_error *err)
{
    cf_query query = start(manifest, dataset, NULL, err,
                           "SELECT name, version FROM tag WHERE dataset = ? ORDER BY name");

    while (cf_query_row(&query)) {
        const char *name = cf_query_string(&query, 0);
        if (query.rc == 0)
            cf_query_heed(&query, visit(context, name, sqlite3_column_int64(query.stmt, 1), err));
    }
    return cf_query_end(&query);
}
