/* The pool of SQLite connections behind a manifest, for the files of src/manifest alone.
 *
 * A thread borrows one connection for all of its nested uses. Before a fork every connection is
 * closed, because SQLite's record of its file locks would be wrong in the child. */
#ifndef CF_CONNECTION_H
#define CF_CONNECTION_H
#include <sqlite3.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "src/base/uid.h"
#include "src/manifest/manifest.h"

#define CF_STATEMENT_SLOTS 256

typedef struct cf_statement {
    const char *sql;
    sqlite3_stmt *stmt;
    bool busy;
} cf_statement;

typedef struct cf_connection {
    cf_manifest *manifest;
    sqlite3 *db;
    struct cf_connection *next; /* among the manifest's idle ones, or the thread's borrowed ones */
    unsigned uses;
    /* One that may not write, and finds no log, reads the file as if it could never change. */
    bool frozen;
    struct stat file; /* as a frozen one found it */
    cf_statement statements[CF_STATEMENT_SLOTS];
} cf_connection;

struct cf_manifest {
    char *path;
    bool read_only;
    cf_connection *idle;
    struct cf_manifest *next;
    cf_uid seed; /* of the uids of new versions; the write lock guards it */
    pid_t seeded_by;
    bool private_copy;
};

/* Starts and ends a manifest's pool. Starting returns 0 or -errno, and connects to nothing. */
int cf_connections_start(cf_manifest *manifest);
void cf_connections_end(cf_manifest *manifest);

int cf_connection_borrow(cf_manifest *manifest, cf_connection **out, cf_error *err);
void cf_connection_return(cf_connection *connection);
/* The connection that this thread has borrowed, or NULL. */
cf_connection *cf_connection_current(const cf_manifest *manifest);

/* Whether the file was written under a frozen connection, which then gives wrong answers. */
bool cf_connection_is_stale(const cf_connection *connection);
/* Turns SQLite's result into 0 or -errno. */
int cf_sqlite_check(sqlite3 *db, int result, cf_error *err);
#endif
