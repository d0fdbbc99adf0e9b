#include "src/manifest/migrate/migrate.h"

#include <errno.h>
#include <xxhash.h>

#include "src/manifest/content.h"
#include "src/manifest/sql.h"

#define COPY(table) ("INSERT INTO main." table " SELECT * FROM old." table)

/* Format 1 has no uids. Those made here depend only on what it stored, so that a reader's private
 * copy agrees with the later migration, and copies of a store agree on the versions they share. */
static void uid_of(sqlite3_context *context, int count, sqlite3_value **values)
{
    XXH128_hash_t hash = {0};

    for (int i = 0; i < count; i++) {
        const void *text = sqlite3_value_text(values[i]);
        XXH128_hash_t part = XXH3_128bits_withSeed(text, (size_t)sqlite3_value_bytes(values[i]),
                                                   hash.low64 + (uint64_t)i);
        hash = (XXH128_hash_t){part.low64, part.high64 ^ hash.high64};
    }
    sqlite3_result_blob(context, &hash, sizeof hash, SQLITE_TRANSIENT);
}

static int add_function(cf_manifest *fresh, cf_error *err)
{
    cf_query query = cf_query_start(fresh, err, "SELECT 1");

    if (query.rc == 0 && sqlite3_create_function(sqlite3_db_handle(query.stmt), "uid_of", -1,
                                                 SQLITE_UTF8, NULL, uid_of, NULL, NULL))
        cf_query_heed(&query, cf_check(err, -ENOMEM));
    return cf_query_end(&query);
}

int cf_migrate_tables(cf_manifest *fresh, cf_error *err)
{
    static const char *const steps[] = {
        "INSERT INTO main.sqlite_sequence SELECT * FROM old.sqlite_sequence",
        ("INSERT INTO main.dataset SELECT id, name, last_column,"
         " uid_of(id, (SELECT min(time) FROM old.version WHERE dataset = id)) FROM old.dataset"),
        ("INSERT INTO main.version SELECT *, uid_of(dataset, number, time, op, rows, detail),"
         " NULL, 0, NULL, NULL, NULL FROM old.version"),
        ("UPDATE main.version AS v SET parent = (SELECT uid FROM main.version"
         " WHERE dataset = v.dataset AND number = v.number - 1)"),
        /* Format 1 did not note when the versions that vacuum took were made. */
        ("INSERT INTO main.vacuumed SELECT dataset, before + 1, number - 1, NULL, since + 1 FROM"
         " (SELECT dataset, number, lag(number, 1, 0) OVER w AS before, lag(time, 1, 0) OVER w"
         " AS since FROM old.version WINDOW w AS (PARTITION BY dataset ORDER BY number))"
         " WHERE before < number - 1"),
        "INSERT INTO main.schema SELECT *, NULL FROM old.schema", COPY("fragment"), COPY("chunk"),
        COPY("deletion"), COPY("sum"), COPY("segment")};
    int rc = add_function(fresh, err);

    for (size_t i = 0; rc == 0 && i < CF_COUNT(steps); i++)
        rc = cf_query_do(fresh, err, steps[i]);
    if (rc == 0)
        rc = cf_migrate_actions(fresh, err);
    return rc < 0 ? rc : cf_content_migrate(fresh, err);
}
