/* Making, opening and syncing the manifest, and its transaction. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/manifest/connection.h"
#include "src/manifest/migrate.h"
#include "src/manifest/page_checksum.h"
#include "src/manifest/paths.h"
#include "src/manifest/sql.h"
#include "src/manifest/tables.h"

#define APPLICATION_ID 1129270342 /* "COLF" */
#define SPELL(number) #number
#define NUMBER(macro) SPELL(macro)

/* Small pages keep both an empty store and each commit's log small. */
static const char page_size[] = "PRAGMA page_size = " NUMBER(CF_MANIFEST_PAGE_BYTES);
static const char preamble[] = "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF;"
                               "PRAGMA synchronous = OFF; BEGIN;";
static const char closing[] =
    "PRAGMA application_id = " NUMBER(APPLICATION_ID) "; PRAGMA user_version = " NUMBER(
        CF_FORMAT_VERSION) "; COMMIT;"
                           "PRAGMA journal_mode = WAL;";

int cf_manifest_create(const char *path, cf_error *err)
{
    const char *const scripts[] = {page_size,      preamble,          cf_catalog_tables,
                                   cf_item_tables, cf_content_tables, cf_paths_tables,
                                   closing};
    int reserved = CF_PAGE_CHECKSUM_BYTES;
    sqlite3 *db = NULL;

    int result = sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_EXRESCODE,
                                 cf_page_checksum_vfs());
    if (result == SQLITE_OK)
        result = sqlite3_file_control(db, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved);
    for (size_t i = 0; result == SQLITE_OK && i < CF_COUNT(scripts); i++)
        result = sqlite3_exec(db, scripts[i], NULL, NULL, NULL);
    int rc = cf_sqlite_check(db, result, err);
    sqlite3_close(db);
    return rc;
}

static int run(cf_manifest *manifest, const char *sql, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, sql);

    return cf_query_run(&query);
}

static int read_number(cf_manifest *manifest, const char *sql, int64_t *out, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, sql);

    *out = cf_query_row(&query) ? sqlite3_column_int64(query.stmt, 0) : 0;
    return cf_query_end(&query);
}

/* Opens SQLite's log, on which it holds no lock that closing a descriptor would drop. */
static int open_log(const cf_manifest *manifest)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof path, "%s-wal", manifest->path) >= (int)sizeof path)
        return -ENAMETOOLONG;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

/* Keeps the closing connection from folding in a log that another release left. */
static void leave_log_alone(const cf_manifest *manifest)
{
    int fd = open_log(manifest);
    struct stat log;

    if (manifest->idle && fd >= 0 && fstat(fd, &log) == 0 && log.st_size > 0)
        sqlite3_db_config(manifest->idle->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    cf_io_close(fd);
}

static int make_copy(const cf_manifest *manifest, char *path, cf_error *err)
{
    cf_manifest *fresh = NULL;

    cf_io_close(mkstemp(path));
    int rc = cf_manifest_create(path, err);
    if (rc < 0 || (rc = cf_manifest_open(path, false, &fresh, err)) < 0)
        return rc;
    cf_query query =
        cf_query_start(fresh, err, "ATTACH 'file:' || ? || iif(?, '?immutable=1', '') AS old");
    cf_query_text(&query, manifest->path);
    cf_query_int(&query, manifest->idle->frozen);
    if ((rc = cf_query_run(&query)) == 0 && (rc = cf_manifest_begin(fresh, err)) == 0) {
        if ((rc = cf_migrate_tables(fresh, err)) == 0)
            rc = cf_manifest_commit(fresh, err);
        else
            cf_manifest_rollback(fresh);
    }
    if (rc == 0)
        rc = run(fresh, "DETACH old", err);
    if (rc == 0 && !manifest->read_only && !manifest->idle->frozen) {
        sqlite3_backup *backup =
            sqlite3_backup_init(manifest->idle->db, "main", fresh->idle->db, "main");
        sqlite3_backup_step(backup, -1);
        rc = cf_sqlite_check(manifest->idle->db, sqlite3_backup_finish(backup), err);
    }
    cf_manifest_close(fresh);
    return rc;
}

static int migrate(cf_manifest *manifest, cf_error *err)
{
    char path[] = "/tmp/colfs-XXXXXX";
    int rc = make_copy(manifest, path, err);

    if (rc < 0 || (!manifest->read_only && !manifest->idle->frozen)) {
        unlink(path);
        return rc;
    }
    cf_connections_end(manifest);
    free(manifest->path);
    manifest->private_copy = true;
    manifest->path = strdup(path);
    return cf_check(err, manifest->path ? cf_connections_start(manifest) : -ENOMEM);
}

static int check_format(cf_manifest *manifest, cf_error *err)
{
    int64_t application, format;
    int rc = read_number(manifest, "PRAGMA application_id", &application, err);

    if (rc == 0)
        rc = read_number(manifest, "PRAGMA user_version", &format, err);
    if (rc < 0 || (application == APPLICATION_ID && format == CF_FORMAT_VERSION))
        return rc;
    if (application == APPLICATION_ID && format == 1)
        return migrate(manifest, err);
    leave_log_alone(manifest);
    if (application != APPLICATION_ID || format < CF_FORMAT_VERSION)
        return cf_fail(err, -EINVAL, "manifest.db is not the manifest of a colfs store");
    return cf_fail(err, -ENOTSUP,
                   "the store has format version %lld, which is newer than the version %d that "
                   "colfs " COLFS_VERSION " reads; upgrade colfs",
                   (long long)format, CF_FORMAT_VERSION);
}

int cf_manifest_open(const char *path, bool read_only, cf_manifest **out, cf_error *err)
{
    cf_manifest *manifest = calloc(1, sizeof *manifest);

    *out = NULL;
    if (!manifest)
        return cf_check(err, -ENOMEM);
    manifest->read_only = read_only;
    manifest->path = strdup(path);
    int rc = cf_check(err, manifest->path ? cf_connections_start(manifest) : -ENOMEM);
    if (rc == 0)
        rc = check_format(manifest, err);
    if (rc < 0)
        cf_manifest_close(manifest);
    else
        *out = manifest;
    return rc;
}

void cf_manifest_close(cf_manifest *manifest)
{
    if (!manifest)
        return;
    cf_connections_end(manifest);
    if (manifest->private_copy && manifest->path)
        unlink(manifest->path);
    free(manifest->path);
    free(manifest);
}

int cf_manifest_begin(cf_manifest *manifest, cf_error *err)
{
    cf_connection *connection;
    int rc = cf_connection_borrow(manifest, &connection, err);

    if (rc == 0 && (rc = run(manifest, "BEGIN IMMEDIATE", err)) < 0)
        cf_connection_return(connection);
    return rc;
}

int cf_manifest_commit(cf_manifest *manifest, cf_error *err)
{
    sqlite3 *db = cf_connection_current(manifest)->db;
    int rc = run(manifest, "COMMIT", err);

    /* Room for the log's index is sought after the commit is whole in the log. */
    if (rc == -ENOSPC && sqlite3_extended_errcode(db) == SQLITE_IOERR_SHMSIZE)
        rc = cf_fail(err, -EIO, "manifest: no space left for the log's index");
    cf_manifest_rollback(manifest);
    return rc;
}

void cf_manifest_rollback(cf_manifest *manifest)
{
    cf_connection *connection = cf_connection_current(manifest);

    if (!sqlite3_get_autocommit(connection->db))
        run(manifest, "ROLLBACK", NULL);
    cf_connection_return(connection);
}

bool cf_manifest_is_writing(const cf_manifest *manifest)
{
    const cf_connection *connection = cf_connection_current(manifest);

    return connection && sqlite3_txn_state(connection->db, NULL) == SQLITE_TXN_WRITE;
}

/* Each commit is either in the log, or was synced by the checkpoint that took it out. */
int cf_manifest_sync(cf_manifest *manifest, cf_error *err)
{
    int fd = open_log(manifest);
    int rc = fd == -ENOENT ? 0 : fd < 0 ? fd : cf_io_sync(fd);

    cf_io_close(fd);
    return cf_fail_in(err, cf_check(err, rc), "syncing the manifest");
}

int cf_manifest_checkpoint(cf_manifest *manifest, cf_error *err)
{
    return run(manifest, "PRAGMA wal_checkpoint(RESTART)", err);
}

int cf_manifest_shrink(cf_manifest *manifest, cf_error *err)
{
    static const char checkpoint[] = "PRAGMA wal_checkpoint(TRUNCATE)";
    int rc = run(manifest, checkpoint, err);

    if (rc < 0)
        return rc;
    /* Rebuilding also packs half-empty pages, but needs room for a copy. */
    rc = run(manifest, "VACUUM", err);
    if (rc == -ENOSPC && (rc = run(manifest, checkpoint, err)) == 0)
        rc = run(manifest, "PRAGMA incremental_vacuum", err);
    return rc < 0 ? rc : run(manifest, checkpoint, err);
}

int cf_manifest_check(cf_manifest *manifest, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, "PRAGMA integrity_check(1)");

    if (cf_query_row(&query)) {
        const char *verdict = cf_query_string(&query, 0);
        if (query.rc == 0 && strcmp(verdict, "ok") != 0)
            cf_query_heed(&query, cf_fail(err, -EIO, "the manifest is damaged: %s", verdict));
    }
    return cf_query_end(&query);
}
