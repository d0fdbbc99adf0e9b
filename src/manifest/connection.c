#include "src/manifest/connection.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "src/manifest/page_checksum.h"

#define BUSY_MILLISECONDS 60000
#define FORK_WAIT_SECONDS 30

/* A short log keeps a mounted store near its unmounted size, and within the reserved room. */
static const char settings[] = "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -1024;"
                               "PRAGMA wal_autocheckpoint = 400; PRAGMA secure_delete = OFF;"
                               "PRAGMA journal_size_limit = 1048576; PRAGMA trusted_schema = OFF;";

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static cf_manifest *manifests;
static unsigned lent, forking;
static bool registered;
static bool inherited; /* this process was forked with a connection open */
static _Thread_local cf_connection *borrowed;

static int errno_of(sqlite3 *db, int result)
{
    int system = db ? sqlite3_system_errno(db) : 0;

    if (result == SQLITE_IOERR_NOMEM)
        return -ENOMEM;
    switch (result & 0xff) {
    case SQLITE_NOMEM:
        return -ENOMEM;
    case SQLITE_FULL:
        return -ENOSPC;
    case SQLITE_READONLY:
        return -EROFS;
    case SQLITE_BUSY:
        return -EBUSY;
    case SQLITE_TOOBIG:
        return -E2BIG;
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        if (system == ENOSPC || system == EDQUOT || system == EACCES || system == EMFILE)
            return -system;
        return -EIO;
    default:
        return -EIO;
    }
}

int cf_sqlite_check(sqlite3 *db, int result, cf_error *err)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return 0;
    if (result == SQLITE_IOERR_DATA)
        return cf_fail(err, -EIO, "a page of manifest.db is damaged");
    int rc = errno_of(db, result);
    if (rc == -EIO)
        return cf_fail(err, rc, "manifest: %s", db ? sqlite3_errmsg(db) : sqlite3_errstr(result));
    return cf_fail_in(err, cf_check(err, rc), "manifest");
}

static void disconnect(cf_connection *connection)
{
    for (size_t i = 0; i < CF_STATEMENT_SLOTS; i++)
        sqlite3_finalize(connection->statements[i].stmt);
    sqlite3_close_v2(connection->db);
    free(connection);
}

static bool has_log(const cf_manifest *manifest)
{
    char path[PATH_MAX + sizeof "-wal"];

    snprintf(path, sizeof path, "%s-wal", manifest->path);
    return access(path, F_OK) == 0;
}

bool cf_connection_is_stale(const cf_connection *connection)
{
    const struct stat *then = &connection->file;
    struct stat now;

    return connection->frozen &&
           (stat(connection->manifest->path, &now) < 0 || now.st_size != then->st_size ||
            now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

/* Where it may not write, SQLite can make no log index, and has to be told that nothing changes. */
static int make_uri(const char *path, bool frozen, cf_buf *uri)
{
    cf_buf_printf(uri, "file://");
    for (; *path; path++)
        cf_buf_printf(uri, strchr("%?#", *path) ? "%%%02x" : "%c", *path);
    cf_buf_printf(uri, "%s", frozen ? "?immutable=1" : "");
    return uri->failed ? -ENOMEM : 0;
}

/* To rescue what a damaged manifest still holds, a reader may be told to ignore the seals. */
static const char *vfs_for(const cf_manifest *manifest)
{
    const char *salvage = getenv("COLFS_SALVAGE");

    return manifest->read_only && salvage && strcmp(salvage, "1") == 0 ? NULL
                                                                       : cf_page_checksum_vfs();
}

static int connect_to(cf_manifest *manifest, cf_connection **out, cf_error *err)
{
    const int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI | SQLITE_OPEN_EXRESCODE;
    cf_connection *connection = calloc(1, sizeof *connection);
    cf_buf uri = {0};

    if (!connection)
        return cf_check(err, -ENOMEM);
    connection->manifest = manifest;
    connection->frozen = access(manifest->path, W_OK) < 0 &&
                         stat(manifest->path, &connection->file) == 0 && !has_log(manifest);
    if (make_uri(manifest->path, connection->frozen, &uri) < 0) {
        free(connection);
        cf_buf_free(&uri);
        return cf_check(err, -ENOMEM);
    }
    int result = sqlite3_open_v2((char *)uri.data, &connection->db, flags, vfs_for(manifest));
    sqlite3 *db = connection->db;
    if (result == SQLITE_OK)
        result = sqlite3_busy_timeout(db, BUSY_MILLISECONDS);
    if (result == SQLITE_OK)
        result = sqlite3_exec(db, settings, NULL, NULL, NULL);
    if (result == SQLITE_OK && manifest->read_only)
        result = sqlite3_exec(db, "PRAGMA query_only = ON", NULL, NULL, NULL);
    int rc = cf_sqlite_check(db, result, err);
    if (rc < 0)
        disconnect(connection);
    else
        *out = connection;
    cf_buf_free(&uri);
    return rc;
}

static void disconnect_idle(cf_manifest *manifest)
{
    while (manifest->idle) {
        cf_connection *connection = manifest->idle;
        manifest->idle = connection->next;
        disconnect(connection);
    }
}

/* The wait is bounded because a borrower may itself be waiting for the forking thread. */
static void before_fork(void)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += FORK_WAIT_SECONDS;
    pthread_mutex_lock(&mutex);
    forking++;
    while (lent && !borrowed && pthread_cond_timedwait(&changed, &mutex, &deadline) == 0)
        continue;
    for (cf_manifest *manifest = manifests; manifest; manifest = manifest->next)
        disconnect_idle(manifest);
}

static void after_fork_in_parent(void)
{
    forking--;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
}

static void after_fork_in_child(void)
{
    inherited |= lent > 0;
    forking = lent = 0;
    pthread_cond_init(&changed, NULL);
    pthread_mutex_unlock(&mutex);
}

int cf_connections_start(cf_manifest *manifest)
{
    pthread_mutex_lock(&mutex);
    int rc =
        registered ? 0 : -pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    if (rc == 0) {
        registered = true;
        manifest->next = manifests;
        manifests = manifest;
    }
    pthread_mutex_unlock(&mutex);
    return rc;
}

void cf_connections_end(cf_manifest *manifest)
{
    pthread_mutex_lock(&mutex);
    for (cf_manifest **link = &manifests; *link; link = &(*link)->next)
        if (*link == manifest) {
            *link = manifest->next;
            break;
        }
    disconnect_idle(manifest);
    pthread_mutex_unlock(&mutex);
}

cf_connection *cf_connection_current(const cf_manifest *manifest)
{
    cf_connection *connection = borrowed;

    while (connection && connection->manifest != manifest)
        connection = connection->next;
    return connection;
}

/* Counts a loan, and gives an idle connection if there is one. */
static cf_connection *start_loan(cf_manifest *manifest)
{
    pthread_mutex_lock(&mutex);
    while (forking && !borrowed)
        pthread_cond_wait(&changed, &mutex);
    cf_connection *connection = manifest->idle;
    if (connection)
        manifest->idle = connection->next;
    lent++;
    pthread_mutex_unlock(&mutex);
    return connection;
}

static void end_loan(cf_connection *connection)
{
    pthread_mutex_lock(&mutex);
    if (connection) {
        connection->next = connection->manifest->idle;
        connection->manifest->idle = connection;
    }
    if (--lent == 0 && forking)
        pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
}

int cf_connection_borrow(cf_manifest *manifest, cf_connection **out, cf_error *err)
{
    cf_connection *connection = cf_connection_current(manifest);

    if (inherited)
        return cf_fail(err, -EBUSY, "this process was forked in the middle of a write to a store");
    if (!connection) {
        connection = start_loan(manifest);
        /* Another user, or another mount of the directory, may write after all. */
        if (connection && connection->frozen &&
            (has_log(manifest) || cf_connection_is_stale(connection))) {
            disconnect(connection);
            connection = NULL;
        }
        int rc = connection ? 0 : connect_to(manifest, &connection, err);
        if (rc < 0) {
            end_loan(NULL);
            return rc;
        }
        connection->next = borrowed;
        borrowed = connection;
    }
    connection->uses++;
    *out = connection;
    return 0;
}

void cf_connection_return(cf_connection *connection)
{
    cf_connection **link = &borrowed;

    if (--connection->uses > 0)
        return;
    while (*link != connection)
        link = &(*link)->next;
    *link = connection->next;
    /* A rollback can fail. Closing is the sure way to end a transaction. */
    if (!sqlite3_get_autocommit(connection->db)) {
        disconnect(connection);
        connection = NULL;
    }
    end_loan(connection);
}
