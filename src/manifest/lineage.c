#include "src/manifest/lineage.h"

#include "src/manifest/sql.h"

typedef struct search {
    int64_t time;
    cf_uid uid;
    int64_t found; /* 0 for none */
} search;

int cf_lineage_vacuumed(cf_manifest *manifest, int64_t dataset, cf_vacuumed_fn visit, void *context,
                        cf_error *err)
{
    cf_query query = cf_query_start(
        manifest, err,
        "SELECT first, last, uid, time FROM vacuumed WHERE dataset = ? ORDER BY first DESC");

    cf_query_int(&query, dataset);
    while (cf_query_row(&query)) {
        cf_vacuumed_run run = {sqlite3_column_int64(query.stmt, 0),
                               sqlite3_column_int64(query.stmt, 1), cf_query_get_uid(&query, 2),
                               sqlite3_column_int64(query.stmt, 3)};
        if (query.rc == 0)
            cf_query_heed(&query, visit(context, &run, err));
    }
    return cf_query_end(&query);
}

int cf_lineage_add(cf_manifest *manifest, int64_t dataset, const cf_vacuumed_run *run,
                   cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, "REPLACE INTO vacuumed VALUES(?, ?, ?, ?, ?)");

    cf_query_int(&query, dataset);
    cf_query_int(&query, run->first);
    cf_query_int(&query, run->last);
    cf_query_uid(&query, run->uid);
    cf_query_int(&query, run->time);
    return cf_query_run(&query);
}

static int note(search *s, bool matches, int64_t number)
{
    if (matches)
        s->found = CF_MAX(s->found, number);
    return matches;
}

static int version_at(void *context, const cf_version *version, const char *detail, cf_error *err)
{
    (void)detail;
    (void)err;
    return note(context, version->time <= ((search *)context)->time, version->number);
}

static int run_at(void *context, const cf_vacuumed_run *run, cf_error *err)
{
    (void)err;
    return note(context, run->time <= ((search *)context)->time, run->first);
}

static int version_named(void *context, const cf_version *version, const char *detail,
                         cf_error *err)
{
    (void)detail;
    (void)err;
    return note(context, cf_uid_equal(version->uid, ((search *)context)->uid), version->number);
}

static int run_named(void *context, const cf_vacuumed_run *run, cf_error *err)
{
    search *s = context;
    uint64_t step = s->uid.low - run->uid.low;

    (void)err;
    if (s->uid.high != run->uid.high || step > (uint64_t)(run->last - run->first))
        return 0;
    return note(s, true, run->first + (int64_t)step);
}

/* A version that a vacuum takes meanwhile is met among the runs, which come second. */
static int find(cf_manifest *manifest, int64_t dataset, search s, cf_version_fn version,
                cf_vacuumed_fn run, int64_t *number, cf_error *err)
{
    int rc = cf_catalog_versions(manifest, dataset, INT64_MAX, version, &s, err);

    if (rc == 0)
        rc = cf_lineage_vacuumed(manifest, dataset, run, &s, err);
    *number = s.found;
    return rc < 0 ? rc : s.found > 0;
}

int cf_lineage_at(cf_manifest *manifest, int64_t dataset, int64_t time, int64_t *number,
                  cf_error *err)
{
    return find(manifest, dataset, (search){.time = time}, version_at, run_at, number, err);
}

int cf_lineage_find(cf_manifest *manifest, int64_t dataset, cf_uid uid, int64_t *number,
                    cf_error *err)
{
    return find(manifest, dataset, (search){.uid = uid}, version_named, run_named, number, err);
}
