#include "src/manifest/upkeep.h"

#include "src/manifest/content.h"
#include "src/manifest/packed/history.h"
#include "src/manifest/versions.h"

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

int cf_past_remove_versions(cf_manifest *manifest, const cf_version_span *spans, size_t count,
                            int64_t limit, cf_error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && limit > 0 && i < count; i++)
        rc = cf_versions_remove(manifest, spans[i].dataset, spans[i].first, spans[i].last, &limit,
                                err);
    if (rc == 0)
        rc = cf_query_do(manifest, err,
                         "DELETE FROM dataset WHERE NOT EXISTS"
                         " (SELECT 1 FROM version WHERE version.dataset = dataset.id)");
    if (rc == 0)
        rc = cf_query_do(manifest, err,
                         "DELETE FROM vacuumed WHERE dataset NOT IN (SELECT id FROM dataset)");
    return rc < 0 ? rc : limit == 0;
}

/* A difference is newer than its base, and so goes first. */
static int remove_schemas(cf_manifest *manifest, int64_t *limit, cf_error *err)
{
    cf_query query = cf_query_start(
        manifest, err,
        "DELETE FROM schema WHERE id IN (SELECT id FROM schema WHERE id NOT IN (SELECT schema FROM"
        " version UNION SELECT ifnull(base, id) FROM schema WHERE id IN (SELECT schema FROM "
        "version))"
        " ORDER BY id DESC LIMIT ?)");

    cf_query_int(&query, *limit);
    return cf_query_spend(&query, limit);
}

int cf_past_remove_orphans(cf_manifest *manifest, int64_t limit, cf_error *err)
{
    int rc = remove_schemas(manifest, &limit, err);

    if (rc == 0 && limit > 0)
        rc = cf_content_remove_orphans(manifest, &limit, err);
    if (rc == 0 && limit > 0)
        rc = cf_item_remove_orphans(manifest, &limit, err);
    return rc < 0 ? rc : limit <= 0;
}
