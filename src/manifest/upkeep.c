#include "src/manifest/upkeep.h"

#include "src/manifest/blob/history.h"
#include "src/manifest/content.h"
#include "src/manifest/sql.h"

typedef struct past_scan {
    cf_past_item_fn visit;
    void *context;
} past_scan;

static int visit_record(void *context, const cf_item_record *record, cf_error *err)
{
    const past_scan *scan = context;
    cf_past_item item = {
        {record->dataset, record->born, record->died ? record->died - 1 : INT64_MAX},
        record->key.len,
        record->value,
        record->damaged};

    return scan->visit(scan->context, &item, err);
}

int cf_past_scan(cf_manifest *manifest, cf_item_kind kind, cf_past_item_fn visit, void *context,
                 cf_error *err)
{
    return cf_item_history(manifest, kind, 0, 0, visit_record, &(past_scan){visit, context}, err);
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
    cf_query query = cf_query_start(
        manifest, err,
        "DELETE FROM schema WHERE id IN"
        " (SELECT id FROM schema WHERE id NOT IN (SELECT schema FROM version) LIMIT ?)");
    int rc = delete_rows(&query, &limit);

    if (rc == 0 && limit > 0)
        rc = cf_content_remove_orphans(manifest, &limit, err);
    if (rc == 0 && limit > 0)
        rc = cf_item_remove_orphans(manifest, &limit, err);
    return rc < 0 ? rc : limit <= 0;
}
