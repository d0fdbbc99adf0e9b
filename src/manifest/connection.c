#include "src/manifest/connection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/cancel.h"
#include "src/base/fork.h"
#include "src/base/io.h"
#include "src/manifest/migrate/migrate.h"

#define PATIENCE_MILLISECONDS 60000
#define RUNS_BYTES (8U << 20)
#define PAUSE_MILLISECONDS 2

/* A short log keeps a mounted store near its unmounted size, and within the reserved room. */
static const char settings[] = "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -1024;"
                               "PRAGMA wal_autocheckpoint = 400; PRAGMA secure_delete = OFF;"
                               "PRAGMA journal_size_limit = 1048576; PRAGMA trusted_schema = OFF;";

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static cf_manifest *manifests;
static _Thread_local cf_connection *borrowed;

static int errno_of(sqlite3 *db, int result, int system)
{
    if (result == SQLITE_IOERR_NOMEM)
        return ENOMEM;
    switch (result & 0xff) {
    case SQLITE_NOMEM:
        return ENOMEM;
    case SQLITE_FULL:
        return ENOSPC;
    case SQLITE_READONLY:
        system = cf_vfs_file_of(db) ? cf_vfs_why_read_only(cf_vfs_file_of(db)) : 0;
        return system ? system : EROFS;
    case SQLITE_BUSY:
        return cf_cancelled() ? EINTR : EBUSY;
    case SQLITE_TOOBIG:
        return E2BIG;
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        /* A missing manifest must not pass for a missing dataset. */
        return system && system != ENOENT ? system : EIO;
    default:
        return EIO;
    }
}

int cf_sqlite_check(sqlite3 *db, int result, cf_error *err)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return 0;
    cf_vfs_failure failure = cf_vfs_take_failure();
    if (result == SQLITE_IOERR_DATA)
        return cf_fail(err, -EIO, "%s", failure.damage ? failure.damage : "manifest.db is damaged");
    int rc = -errno_of(db, result, failure.code);
    if (rc == -EIO)
        return cf_fail(err, rc, "manifest: %s", db ? sqlite3_errmsg(db) : sqlite3_errstr(result));
    return cf_fail_in(err, cf_check(err, rc), "manifest");
}

static int pause_for_lock(void *context, int tries)
{
    const cf_connection *connection = context;

    if (tries >= connection->patience / PAUSE_MILLISECONDS || cf_cancelled())
        return false;
    usleep(PAUSE_MILLISECONDS * 1000);
    return true;
}

/* A reader that may not write the log's index has to wait for the writer who is making it. */
bool cf_connection_retries(cf_connection *connection, int result, int tries)
{
    return (result == SQLITE_READONLY_RECOVERY || result == SQLITE_READONLY_CANTINIT) &&
           pause_for_lock(connection, tries);
}

int cf_connection_check_format(const cf_connection *connection, cf_error *err)
{
    uint32_t format = cf_vfs_format(connection->file);

    if (format <= CF_FORMAT_VERSION)
        return 0;
    sqlite3_db_config(connection->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE,
                      cf_vfs_log_has_frames(connection->file), NULL);
    return cf_fail(err, -ENOTSUP,
                   "the store has format version %u, which is newer than the version %d that "
                   "colfs " COLFS_VERSION " reads; upgrade colfs",
                   format, CF_FORMAT_VERSION);
}

void cf_connection_close(cf_connection *connection)
{
    if (!connection || connection->inherited)
        return;
    for (size_t i = 0; i < CF_STATEMENT_SLOTS; i++)
        sqlite3_finalize(connection->statements[i].stmt);
    sqlite3_close_v2(connection->db);
    free(connection);
}

static int set_up(cf_connection *connection, cf_error *err)
{
    sqlite3 *db = connection->db;
    int result, tries = 0;

    connection->file = cf_vfs_file_of(db);
    sqlite3_busy_handler(db, pause_for_lock, connection);
    /* Otherwise a SQLite that is built with STAT4 plans a range again for each new bound. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_QPSG, 1, NULL);
    do
        result = sqlite3_exec(db, settings, NULL, NULL, NULL);
    while (cf_connection_retries(connection, result, tries++));
    if (result == SQLITE_OK && connection->manifest->read_only)
        result = sqlite3_exec(db, "PRAGMA query_only = ON", NULL, NULL, NULL);
    int rc = cf_connection_check_format(connection, err);
    if (rc == 0)
        rc = cf_sqlite_check(db, result, err);
    /* A log that is refused, or read only to salvage, must not be folded in. */
    if (rc < 0 || connection->manifest->salvage)
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE,
                          cf_vfs_log_has_frames(connection->file), NULL);
    return rc;
}

int cf_connection_open(cf_manifest *manifest, int copy, cf_connection **out, cf_error *err)
{
    const int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI | SQLITE_OPEN_EXRESCODE;
    cf_connection *connection = calloc(1, sizeof *connection);
    char uri[CF_VFS_URI_MAX];

    *out = NULL;
    if (!connection)
        return cf_check(err, -ENOMEM);
    connection->manifest = manifest;
    connection->patience = PATIENCE_MILLISECONDS;
    cf_vfs_uri(copy < 0 ? manifest->folder : copy, copy < 0 ? manifest->name : NULL,
               manifest->salvage, uri);
    int result = sqlite3_open_v2(uri, &connection->db, flags, NULL);
    int rc = cf_sqlite_check(connection->db, result, err);
    if (rc == 0 && copy < 0 && manifest->inode &&
        manifest->inode != cf_vfs_inode(cf_vfs_file_of(connection->db)))
        rc = cf_manifest_refuse_replaced(err);
    if (rc == 0)
        rc = set_up(connection, err);
    if (rc < 0)
        cf_connection_close(connection);
    else
        *out = connection;
    return rc;
}

int cf_manifest_refuse_replaced(cf_error *err)
{
    return cf_fail(err, -ESTALE,
                   "the store's manifest was removed or replaced while it was open; open or mount "
                   "the store again");
}

static void close_all(cf_connection *connection)
{
    while (connection) {
        cf_connection *next = connection->next;
        cf_connection_close(connection);
        connection = next;
    }
}

static void before_fork(void)
{
    for (cf_manifest *manifest = manifests; manifest; manifest = manifest->next) {
        close_all(manifest->idle);
        manifest->idle = NULL;
        if (pthread_mutex_trylock(&manifest->copy.mutex) == 0) {
            cf_connection_close(manifest->copy.source);
            manifest->copy.source = NULL;
            pthread_mutex_unlock(&manifest->copy.mutex);
        }
    }
}

static void in_child(void)
{
    for (cf_connection *connection = borrowed; connection; connection = connection->next) {
        connection->inherited = true;
        cf_vfs_abandon(connection->file);
    }
}

static void guard_forks(void)
{
    static cf_fork_guard guard = {.mutex = &mutex, .before = before_fork, .in_child = in_child};

    cf_fork_register(&guard);
}

cf_manifest *cf_manifest_new(int folder, const char *name, bool read_only)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    cf_manifest *manifest = malloc(sizeof *manifest);

    if (!manifest)
        return NULL;
    *manifest = (cf_manifest){.folder = folder,
                              .name = name,
                              .read_only = read_only,
                              .copy = {.mutex = PTHREAD_MUTEX_INITIALIZER, .fd = -1}};
    if (!(manifest->runs = cf_cache_new(RUNS_BYTES))) {
        free(manifest);
        return NULL;
    }
    pthread_once(&once, guard_forks);
    pthread_mutex_lock(&mutex);
    manifest->next = manifests;
    manifests = manifest;
    pthread_mutex_unlock(&mutex);
    return manifest;
}

void cf_connections_drop(cf_manifest *manifest)
{
    cf_fork_defer();
    pthread_mutex_lock(&mutex);
    cf_connection *idle = manifest->idle;
    manifest->idle = NULL;
    pthread_mutex_unlock(&mutex);
    close_all(idle);
    cf_fork_allow();
}

void cf_manifest_close(cf_manifest *manifest)
{
    if (!manifest)
        return;
    cf_fork_defer();
    pthread_mutex_lock(&mutex);
    cf_manifest **link = &manifests;
    while (*link != manifest)
        link = &(*link)->next;
    *link = manifest->next;
    pthread_mutex_unlock(&mutex);
    close_all(manifest->idle);
    cf_connection_close(manifest->copy.source);
    cf_io_close(manifest->copy.fd);
    cf_fork_allow();
    cf_cache_free(manifest->runs);
    free(manifest);
}

cf_connection *cf_connection_current(const cf_manifest *manifest)
{
    cf_connection *connection = borrowed;

    while (connection && connection->manifest != manifest)
        connection = connection->next;
    return connection;
}

void cf_connection_attach(cf_connection *connection)
{
    connection->next = borrowed;
    connection->uses = 1;
    borrowed = connection;
}

void cf_connection_detach(cf_connection *connection)
{
    cf_connection **link = &borrowed;

    while (*link != connection)
        link = &(*link)->next;
    *link = connection->next;
}

/* An idle connection to that copy, or NULL. */
static cf_connection *take_idle(cf_manifest *manifest, uint64_t copy)
{
    for (;;) {
        pthread_mutex_lock(&mutex);
        cf_connection *connection = manifest->idle;
        if (connection)
            manifest->idle = connection->next;
        pthread_mutex_unlock(&mutex);
        if (!connection || connection->copy == copy)
            return connection;
        cf_connection_close(connection);
    }
}

/* Leaves *out NULL if the store turns out to have been migrated. */
static int find_for_copy(cf_manifest *manifest, cf_connection **out, cf_error *err)
{
    pthread_mutex_lock(&manifest->copy.mutex);
    int rc = cf_migrate_refresh(manifest, err);
    if (rc == 0 && manifest->is_old && !(*out = take_idle(manifest, manifest->copy.serial)) &&
        (rc = cf_connection_open(manifest, manifest->copy.fd, out, err)) == 0)
        (*out)->copy = manifest->copy.serial;
    pthread_mutex_unlock(&manifest->copy.mutex);
    return rc;
}

int cf_connection_borrow(cf_manifest *manifest, cf_connection **out, cf_error *err)
{
    cf_connection *connection = cf_connection_current(manifest);

    if (cf_fork_was_unsafe() || (connection && connection->inherited))
        return cf_fail(err, -EBUSY, "this process was forked in the middle of a write to a store");
    if (connection) {
        connection->uses++;
        *out = connection;
        return 0;
    }
    cf_fork_defer();
    int rc = manifest->is_old ? find_for_copy(manifest, &connection, err) : 0;
    if (rc == 0 && !connection && !(connection = take_idle(manifest, 0)))
        rc = cf_connection_open(manifest, -1, &connection, err);
    if (rc < 0) {
        cf_fork_allow();
        return rc;
    }
    cf_connection_attach(connection);
    *out = connection;
    return 0;
}

void cf_connection_return(cf_connection *connection)
{
    if (--connection->uses > 0)
        return;
    cf_connection_detach(connection);
    /* A rollback can fail. Closing is the sure way to end a transaction. */
    if (connection->inherited || !sqlite3_get_autocommit(connection->db)) {
        cf_connection_close(connection);
    } else {
        pthread_mutex_lock(&mutex);
        connection->next = connection->manifest->idle;
        connection->manifest->idle = connection;
        pthread_mutex_unlock(&mutex);
    }
    cf_fork_allow();
}
