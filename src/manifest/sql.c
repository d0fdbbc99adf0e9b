#include "src/manifest/sql.h"

#include <errno.h>
#include <string.h>

#include "src/manifest/connection.h"

/* The slot that holds the statement or is free for it; -1 if it is running or all are taken. */
static int find_slot(const cf_connection *connection, const char *sql)
{
    size_t start = (size_t)((uintptr_t)sql * UINT64_C(0x9e3779b97f4a7c15) >> 40);

    for (size_t i = 0; i < CF_STATEMENT_SLOTS; i++) {
        size_t slot = (start + i) % CF_STATEMENT_SLOTS;
        const cf_statement *statement = &connection->statements[slot];
        if (!statement->sql || (statement->sql == sql && !statement->busy))
            return (int)slot;
    }
    return -1;
}

static void note(cf_query *query, int result)
{
    if (query->rc == 0)
        query->rc = cf_sqlite_check(query->connection->db, result, query->err);
}

cf_query cf_query_start(cf_manifest *manifest, cf_error *err, const char *sql)
{
    cf_query query = {.err = err, .slot = -1};

    query.rc = cf_connection_borrow(manifest, &query.connection, err);
    if (query.rc < 0)
        return query;
    int slot = find_slot(query.connection, sql);
    if (slot >= 0)
        query.stmt = query.connection->statements[slot].stmt;
    if (!query.stmt)
        note(&query, sqlite3_prepare_v2(query.connection->db, sql, -1, &query.stmt, NULL));
    if (query.rc == 0 && slot >= 0) {
        query.connection->statements[slot] = (cf_statement){sql, query.stmt, true};
        query.slot = slot;
    }
    return query;
}

void cf_query_int(cf_query *query, int64_t value)
{
    if (query->rc == 0)
        note(query, sqlite3_bind_int64(query->stmt, ++query->bound, value));
}

void cf_query_blob(cf_query *query, const void *bytes, size_t len)
{
    if (query->rc == 0)
        note(query, sqlite3_bind_blob64(query->stmt, ++query->bound, len ? bytes : "", len,
                                        SQLITE_STATIC));
}

void cf_query_text(cf_query *query, const char *text)
{
    if (query->rc == 0)
        note(query, sqlite3_bind_text(query->stmt, ++query->bound, text, -1, SQLITE_STATIC));
}

void cf_query_uid(cf_query *query, cf_uid uid)
{
    if (query->rc == 0)
        note(query,
             sqlite3_bind_blob(query->stmt, ++query->bound, cf_uid_is_none(uid) ? NULL : &uid,
                               sizeof uid, SQLITE_TRANSIENT));
}

bool cf_query_row(cf_query *query)
{
    if (query->rc < 0 || query->done)
        return false;
    int result = sqlite3_step(query->stmt);
    for (int tries = 0; cf_connection_retries(query->connection, result, tries); tries++) {
        sqlite3_reset(query->stmt);
        result = sqlite3_step(query->stmt);
    }
    note(query, result);
    query->done = result != SQLITE_ROW;
    return !query->done;
}

cf_bytes cf_query_bytes(cf_query *query, int column)
{
    const void *bytes = sqlite3_column_blob(query->stmt, column);

    if (!bytes && sqlite3_errcode(query->connection->db) == SQLITE_NOMEM)
        note(query, SQLITE_NOMEM);
    if (!bytes)
        return cf_bytes_of("", 0);
    return cf_bytes_of(bytes, (size_t)sqlite3_column_bytes(query->stmt, column));
}

const char *cf_query_string(cf_query *query, int column)
{
    const char *text = (const char *)sqlite3_column_text(query->stmt, column);

    if (!text && sqlite3_errcode(query->connection->db) == SQLITE_NOMEM)
        note(query, SQLITE_NOMEM);
    return text ? text : "";
}

cf_uid cf_query_get_uid(cf_query *query, int column)
{
    cf_bytes bytes = cf_query_bytes(query, column);
    cf_uid uid = {0};

    if (bytes.left == sizeof uid)
        memcpy(&uid, bytes.at, sizeof uid);
    return uid;
}

void cf_query_heed(cf_query *query, int rc)
{
    if (rc != 0)
        query->done = true;
    if (rc < 0 && query->rc == 0)
        query->rc = rc;
}

int cf_query_end(cf_query *query)
{
    if (!query->connection)
        return query->rc;
    if (query->slot >= 0) {
        note(query, sqlite3_reset(query->stmt));
        sqlite3_clear_bindings(query->stmt);
        query->connection->statements[query->slot].busy = false;
    } else {
        note(query, sqlite3_finalize(query->stmt));
    }
    if (query->rc == 0 || query->rc == -EIO) {
        int newer = cf_connection_check_format(query->connection, query->err);
        query->rc = newer ? newer : query->rc;
    }
    cf_connection_return(query->connection);
    query->connection = NULL;
    return query->rc;
}

int cf_query_found(cf_query *query, bool found)
{
    int rc = cf_query_end(query);

    return rc < 0 ? rc : found;
}

int cf_query_run(cf_query *query)
{
    while (cf_query_row(query))
        continue;
    return cf_query_end(query);
}

int cf_query_spend(cf_query *query, int64_t *limit)
{
    cf_query_row(query);
    if (query->rc == 0)
        *limit -= sqlite3_changes(query->connection->db);
    return cf_query_end(query);
}

int cf_query_number(cf_query *query, int64_t *out)
{
    bool found = cf_query_row(query);

    if (found)
        *out = sqlite3_column_int64(query->stmt, 0);
    return cf_query_found(query, found);
}

int cf_query_do(cf_manifest *manifest, cf_error *err, const char *sql)
{
    cf_query query = cf_query_start(manifest, err, sql);

    return cf_query_run(&query);
}
