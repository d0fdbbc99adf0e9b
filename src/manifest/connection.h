/* The pool of SQLite connections behind a manifest, for the files of src/manifest alone.
 *
 * A thread borrows one connection for all of its nested uses. Idle ones are closed before a fork,
 * since a child would share their locks. While the store is of format 1, what is lent is a
 * connection to a migrated copy: see migrate.h. */
#ifndef CF_CONNECTION_H
#define CF_CONNECTION_H
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>

#include "src/base/cache.h"
#include "src/base/uid.h"
#include "src/manifest/catalog.h"
#include "src/manifest/vfs/vfs.h"

#define CF_STATEMENT_SLOTS 256

typedef struct cf_statement {
    const char *sql;
    sqlite3_stmt *stmt;
    bool busy;
} cf_statement;

/* The head that a connection last read outside a transaction. It holds while the stamp does. */
typedef struct cf_known_head {
    char name[CF_NAME_MAX + 1]; /* empty if there is none */
    cf_version version;
    cf_vfs_stamp stamp;
    int64_t changes; /* SQLite's count, which tells of changes that are not committed yet */
} cf_known_head;

typedef struct cf_connection {
    cf_manifest *manifest;
    sqlite3 *db;
    cf_vfs_file *file;
    struct cf_connection *next; /* among the manifest's idle ones, or the thread's borrowed ones */
    unsigned uses;
    uint64_t copy;   /* the serial of the copy that it reads, or 0 */
    bool inherited;  /* borrowed across a fork, so the parent's */
    int patience;    /* milliseconds to wait for a lock */
    int64_t changes; /* SQLite's count when the transaction began */
    cf_known_head head;
    cf_statement statements[CF_STATEMENT_SLOTS];
} cf_connection;

struct cf_manifest {
    int folder;
    const char *name; /* NULL if `folder` is itself a private file */
    bool read_only, salvage, dropped_commits;
    ino_t inode;
    cf_connection *idle;
    struct cf_manifest *next;
    cf_cache *runs; /* of versions, unpacked */
    cf_uid seed;    /* of the uids of new versions; the write lock guards it */
    pid_t seeded_by;

    atomic_bool is_old; /* of format 1, when last looked at */
    struct {
        pthread_mutex_t mutex;
        cf_connection *source; /* to the store's own manifest */
        int64_t data_version;  /* the source's, when it was copied */
        int fd;                /* -1 if there is no copy */
        uint64_t serial;
    } copy;
};

/* Connects to nothing. NULL if out of memory. */
cf_manifest *cf_manifest_new(int folder, const char *name, bool read_only);

/* A connection outside the pool, to the manifest itself if `copy` is -1. The caller defers forks.
 */
int cf_connection_open(cf_manifest *manifest, int copy, cf_connection **out, cf_error *err);
void cf_connection_close(cf_connection *connection); /* Accepts NULL. */
/* Closes the idle connections, so that the next is opened afresh. */
void cf_connections_drop(cf_manifest *manifest);

int cf_connection_borrow(cf_manifest *manifest, cf_connection **out, cf_error *err);
void cf_connection_return(cf_connection *connection);
/* The connection that this thread has borrowed, or NULL. */
cf_connection *cf_connection_current(const cf_manifest *manifest);
/* Makes this thread's queries use a connection from outside the pool, until it is detached. */
void cf_connection_attach(cf_connection *connection);
void cf_connection_detach(cf_connection *connection);

/* Refuses a format that is newer than this release's, as of the connection's last read. */
int cf_connection_check_format(const cf_connection *connection, cf_error *err);
int cf_manifest_refuse_replaced(cf_error *err);
/* Whether a statement that has given no row yet should be run again, after a pause. */
bool cf_connection_retries(cf_connection *connection, int result, int tries);
/* Turns SQLite's result into 0 or -errno. */
int cf_sqlite_check(sqlite3 *db, int result, cf_error *err);
#endif
