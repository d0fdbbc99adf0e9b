/* Making, opening and syncing the manifest, and its transaction. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/fork.h"
#include "src/manifest/connection.h"
#include "src/manifest/migrate/migrate.h"
#include "src/manifest/sql.h"
#include "src/manifest/tables.h"

#define APPLICATION_ID 1129270342 /* "COLF" */
/* Long enough for the queries of other colfs processes, which are short. */
#define CHECKPOINT_MILLISECONDS 250
/* A manifest so small is rebuilt when it is trimmed, if such a part of it is free. */
#define SMALL_PAGES 2048
#define SPARSE_PART 16
#define SPELL(number) #number
#define NUMBER(macro) SPELL(macro)
#define SET_FORMAT "PRAGMA user_version = " NUMBER(CF_FORMAT_VERSION)

/* Small pages keep both an empty store and each commit's log small. */
static const char page_size[] = "PRAGMA page_size = " NUMBER(CF_MANIFEST_PAGE_BYTES);
static const char preamble[] = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                               "PRAGMA auto_vacuum = INCREMENTAL; BEGIN;";
static const char closing[] =
    "PRAGMA application_id = " NUMBER(APPLICATION_ID) ";" SET_FORMAT "; COMMIT";

void cf_manifest_tune_process(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

int cf_manifest_write_tables(int folder, const char *name, cf_error *err)
{
    const char *const scripts[] = {page_size,
                                   preamble,
                                   cf_catalog_tables,
                                   cf_item_tables,
                                   cf_content_tables,
                                   closing,
                                   name ? "PRAGMA journal_mode = WAL" : ""};
    int reserved = CF_TRAILER_BYTES;
    char uri[CF_VFS_URI_MAX];
    sqlite3 *db = NULL;

    int result =
        sqlite3_open_v2(cf_vfs_uri(folder, name, false, uri), &db,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_EXRESCODE, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_file_control(db, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved);
    for (size_t i = 0; result == SQLITE_OK && i < CF_COUNT(scripts); i++)
        result = sqlite3_exec(db, scripts[i], NULL, NULL, NULL);
    int rc = cf_sqlite_check(db, result, err);
    sqlite3_close(db);
    return rc;
}

int cf_manifest_create(int folder, const char *name, cf_error *err)
{
    cf_fork_defer();
    int rc = cf_manifest_write_tables(folder, name, err);
    cf_fork_allow();
    return rc;
}

static int identify(cf_manifest *manifest, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, "PRAGMA application_id");
    bool ours = cf_query_row(&query) && sqlite3_column_int64(query.stmt, 0) == APPLICATION_ID;
    uint32_t format = ours ? cf_vfs_format(query.connection->file) : 0;

    if (ours) {
        manifest->inode = cf_vfs_inode(query.connection->file);
        manifest->dropped_commits = cf_vfs_dropped_commits(query.connection->file);
    }
    if (cf_query_end(&query) < 0)
        return query.rc;
    manifest->is_old = format == 1;
    return format ? 0 : cf_fail(err, -EINVAL, "manifest.db is not the manifest of a colfs store");
}

int cf_manifest_open(int folder, bool read_only, cf_manifest **out, cf_error *err)
{
    cf_manifest *manifest = cf_manifest_new(folder, CF_MANIFEST_NAME, read_only);
    const char *salvage = getenv("COLFS_SALVAGE");

    *out = NULL;
    if (!manifest)
        return cf_check(err, -ENOMEM);
    /* To rescue what a damaged manifest still holds, a reader may be told to ignore checksums. */
    manifest->salvage = read_only && salvage && strcmp(salvage, "1") == 0;
    int rc = identify(manifest, err);
    if (rc < 0)
        cf_manifest_close(manifest);
    else
        *out = manifest;
    return rc;
}

int cf_manifest_format(cf_manifest *manifest)
{
    cf_connection *connection;

    if (manifest->is_old && cf_connection_borrow(manifest, &connection, NULL) == 0)
        cf_connection_return(connection);
    return manifest->is_old ? 1 : CF_FORMAT_VERSION;
}

bool cf_manifest_dropped_commits(const cf_manifest *manifest)
{
    return manifest->dropped_commits;
}

/* A connection that found the disk full is read-only for good, but a new one may fare better. */
static int borrow_to_write(cf_manifest *manifest, cf_connection **out, cf_error *err)
{
    int rc = cf_connection_borrow(manifest, out, err);

    if (rc == 0 && cf_vfs_why_read_only((*out)->file)) {
        cf_connection_return(*out);
        cf_connections_drop(manifest);
        rc = cf_connection_borrow(manifest, out, err);
    }
    return rc;
}

int cf_manifest_begin(cf_manifest *manifest, cf_error *err)
{
    cf_connection *connection;
    int rc = borrow_to_write(manifest, &connection, err);

    if (rc < 0)
        return rc;
    if (connection->copy)
        rc = cf_fail(err, -EROFS, "the store has yet to be migrated from format 1");
    else if (cf_vfs_has_moved(connection->file))
        rc = cf_manifest_refuse_replaced(err);
    else
        rc = cf_query_do(manifest, err, "BEGIN IMMEDIATE");
    connection->changes = sqlite3_total_changes64(connection->db);
    if (rc < 0)
        cf_connection_return(connection);
    return rc;
}

int cf_manifest_commit(cf_manifest *manifest, cf_error *err)
{
    const cf_connection *connection = cf_connection_current(manifest);
    bool changed = sqlite3_total_changes64(connection->db) != connection->changes;
    /* This writes the first page, whose trailer counts the commits. */
    int rc = changed ? cf_query_do(manifest, err, SET_FORMAT) : 0;

    if (rc == 0)
        rc = cf_query_do(manifest, err, "COMMIT");
    /* Room for the log's index is sought after the commit is whole in the log. */
    if (rc == -ENOSPC && sqlite3_extended_errcode(connection->db) == SQLITE_IOERR_SHMSIZE)
        rc = cf_fail(err, -EIO, "manifest: no space left for the log's index");
    cf_manifest_rollback(manifest);
    return rc;
}

void cf_manifest_rollback(cf_manifest *manifest)
{
    cf_connection *connection = cf_connection_current(manifest);

    if (!sqlite3_get_autocommit(connection->db))
        cf_query_do(manifest, NULL, "ROLLBACK");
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
    if (manifest->is_old)
        return 0;
    cf_query query = cf_query_start(manifest, err, "PRAGMA user_version");
    if (cf_query_row(&query))
        cf_query_heed(&query, cf_check(err, cf_vfs_sync_log(query.connection->file)));
    return cf_fail_in(err, cf_query_end(&query), "syncing the manifest");
}

/* Returns 1, 0 if a reader kept it from finishing, or -errno. */
static int checkpoint(cf_manifest *manifest, int mode, cf_error *err)
{
    cf_connection *connection;
    int rc = borrow_to_write(manifest, &connection, err);

    if (rc < 0)
        return rc;
    int patience = connection->patience;
    connection->patience = CHECKPOINT_MILLISECONDS;
    int result = sqlite3_wal_checkpoint_v2(connection->db, NULL, mode, NULL, NULL);
    connection->patience = patience;
    rc = (result & 0xff) == SQLITE_BUSY ? 0 : cf_sqlite_check(connection->db, result, err);
    cf_connection_return(connection);
    return rc < 0 ? rc : result == SQLITE_OK;
}

int cf_manifest_checkpoint(cf_manifest *manifest, cf_error *err)
{
    int rc = checkpoint(manifest, SQLITE_CHECKPOINT_RESTART, err);

    return CF_MIN(rc, 0);
}

int cf_manifest_shrink(cf_manifest *manifest, cf_error *err)
{
    int rc = checkpoint(manifest, SQLITE_CHECKPOINT_TRUNCATE, err);

    /* Beside a lasting reader, rebuilding would only add a copy to the log. */
    if (rc <= 0)
        return rc;
    /* Rebuilding also packs half-empty pages, but needs room for a copy. */
    rc = cf_query_do(manifest, err, "VACUUM");
    if (rc == -ENOSPC && (rc = checkpoint(manifest, SQLITE_CHECKPOINT_TRUNCATE, err)) >= 0)
        rc = cf_query_do(manifest, err, "PRAGMA incremental_vacuum");
    if (rc == 0)
        rc = checkpoint(manifest, SQLITE_CHECKPOINT_TRUNCATE, err);
    return CF_MIN(rc, 0);
}

static int read_number(cf_manifest *manifest, const char *sql, int64_t *out, cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, sql);
    int rc = cf_query_number(&query, out);

    return CF_MIN(rc, 0);
}

int cf_manifest_trim(cf_manifest *manifest, cf_error *err)
{
    int64_t pages = 0, unused = 0;
    int rc = read_number(manifest, "PRAGMA page_count", &pages, err);

    if (rc == 0)
        rc = read_number(manifest, "PRAGMA freelist_count", &unused, err);
    if (rc < 0 || unused == 0)
        return rc;
    if (pages < SMALL_PAGES && unused > pages / SPARSE_PART)
        return cf_manifest_shrink(manifest, err);
    return cf_query_do(manifest, err, "PRAGMA incremental_vacuum");
}

int cf_manifest_check(cf_manifest *manifest, cf_error *err)
{
    if (manifest->is_old && !cf_connection_current(manifest))
        return cf_migrate_check(manifest, err);
    cf_query query = cf_query_start(manifest, err, "PRAGMA integrity_check(1)");
    if (cf_query_row(&query)) {
        const char *verdict = cf_query_string(&query, 0);
        if (query.rc == 0 && strcmp(verdict, "ok") != 0)
            cf_query_heed(&query, cf_fail(err, -EIO, "the manifest is damaged: %s", verdict));
    }
    return cf_query_end(&query);
}

int cf_manifest_damaged(cf_error *err)
{
    return cf_fail(err, -EIO, "a record of the manifest is damaged");
}
