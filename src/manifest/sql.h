/* Prepared statements, for the files of src/manifest alone.
 *
 *     cf_query q = cf_query_start(manifest, err, "SELECT a FROM t WHERE b = ?");
 *     cf_query_int(&q, b);
 *     while (cf_query_row(&q))
 *         use(sqlite3_column_int64(q.stmt, 0));
 *     return cf_query_end(&q);
 *
 * A query remembers its first failure. `sql` is a string constant: statements are cached by its
 * address. Bound bytes must stay until the end. Queries may nest. */
#ifndef CF_SQL_H
#define CF_SQL_H
#include <sqlite3.h>

#include "src/base/uid.h"
#include "src/manifest/manifest.h"

typedef struct cf_query {
    struct cf_connection *connection;
    sqlite3_stmt *stmt;
    cf_error *err;
    int rc, bound;
    bool done;
    int slot; /* in the connection's cache, or -1 */
} cf_query;

cf_query cf_query_start(cf_manifest *manifest, cf_error *err, const char *sql);
/* Each binds the next parameter. */
void cf_query_int(cf_query *query, int64_t value);
void cf_query_blob(cf_query *query, const void *bytes, size_t len);
void cf_query_text(cf_query *query, const char *text);
void cf_query_uid(cf_query *query, cf_uid uid); /* None is NULL. */
bool cf_query_row(cf_query *query);
cf_bytes cf_query_bytes(cf_query *query, int column);
const char *cf_query_string(cf_query *query, int column); /* Never NULL. */
cf_uid cf_query_get_uid(cf_query *query, int column);
/* Takes a callback's result: stops the query unless it is 0, and keeps it if it is an error. */
void cf_query_heed(cf_query *query, int rc);
/* Returns 0 or the first failure. */
int cf_query_end(cf_query *query);
/* Ends a lookup: returns whether it found a row, or the first failure. */
int cf_query_found(cf_query *query, bool found);
/* Runs a statement that gives no rows, and ends it. */
int cf_query_run(cf_query *query);
/* The same, and takes the number of rows that it changed off *limit. */
int cf_query_spend(cf_query *query, int64_t *limit);
/* Ends a lookup of one number, as cf_query_found does. */
int cf_query_number(cf_query *query, int64_t *out);
/* Runs a statement that has no parameters. */
int cf_query_do(cf_manifest *manifest, cf_error *err, const char *sql);
#endif
