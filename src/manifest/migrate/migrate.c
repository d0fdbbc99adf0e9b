#include "src/manifest/migrate/migrate.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/fork.h"
#include "src/base/io.h"
#include "src/base/pid.h"
#include "src/manifest/connection.h"
#include "src/manifest/sql.h"

static int fill(const cf_manifest *manifest, cf_manifest *fresh, cf_error *err)
{
    char uri[CF_VFS_URI_MAX];
    cf_query attach = cf_query_start(fresh, err, "ATTACH ? AS old");

    cf_query_text(&attach, cf_vfs_uri(manifest->folder, manifest->name, manifest->salvage, uri));
    int rc = cf_query_run(&attach);
    if (rc == 0)
        rc = cf_query_do(fresh, err, "PRAGMA main.journal_mode = OFF");
    if (rc == 0)
        rc = cf_query_do(fresh, err, "PRAGMA main.synchronous = OFF");
    if (rc == 0)
        rc = cf_query_do(fresh, err, "PRAGMA temp_store = MEMORY");
    if (rc == 0)
        rc = cf_query_do(fresh, err, "BEGIN");
    if (rc == 0)
        rc = cf_migrate_tables(fresh, err);
    return rc < 0 ? rc : cf_query_do(fresh, err, "COMMIT");
}

/* Returns the copy's descriptor, or -errno. */
static int make_copy(const cf_manifest *manifest, cf_error *err)
{
    int fd = memfd_create("colfs-manifest", MFD_CLOEXEC);
    int rc = fd < 0 ? cf_check(err, -errno) : cf_manifest_write_tables(fd, NULL, err);
    cf_manifest *fresh = rc < 0 ? NULL : cf_manifest_new(fd, NULL, false);
    cf_connection *connection;

    if (rc == 0)
        rc = fresh ? cf_connection_borrow(fresh, &connection, err) : cf_check(err, -ENOMEM);
    if (rc == 0) {
        rc = fill(manifest, fresh, err);
        cf_connection_return(connection);
    }
    cf_manifest_close(fresh);
    if (rc < 0)
        cf_io_close(fd);
    return rc < 0 ? rc : fd;
}

static void drop_copy(cf_manifest *manifest)
{
    cf_io_close(manifest->copy.fd);
    manifest->copy.fd = -1;
}

static int read_data_version(cf_manifest *manifest, int64_t *out, cf_error *err)
{
    cf_connection_attach(manifest->copy.source);
    cf_query query = cf_query_start(manifest, err, "PRAGMA data_version");
    if (cf_query_row(&query) && !(*out = cf_vfs_lone_stamp(query.connection->file)))
        *out = sqlite3_column_int64(query.stmt, 0);
    int rc = cf_query_end(&query);
    cf_connection_detach(manifest->copy.source);
    return rc;
}

static void leave_format_1(cf_manifest *manifest)
{
    drop_copy(manifest);
    cf_connection_close(manifest->copy.source);
    manifest->copy.source = NULL;
    manifest->is_old = false;
}

static int refresh_once(cf_manifest *manifest, cf_error *err)
{
    int64_t version = 0;
    int rc = 0;

    if (!manifest->copy.source) {
        drop_copy(manifest);
        rc = cf_connection_open(manifest, -1, &manifest->copy.source, err);
    }
    if (rc < 0 || (rc = read_data_version(manifest, &version, err)) < 0)
        return rc;
    if (cf_vfs_format(manifest->copy.source->file) != 1) {
        leave_format_1(manifest);
        return 0;
    }
    if (manifest->copy.fd >= 0 && version == manifest->copy.data_version)
        return 0;
    drop_copy(manifest);
    manifest->copy.data_version = version;
    manifest->copy.serial++;
    rc = make_copy(manifest, err);
    manifest->copy.fd = CF_MAX(rc, -1);
    return CF_MIN(rc, 0);
}

int cf_migrate_refresh(cf_manifest *manifest, cf_error *err)
{
    int rc = manifest->is_old ? refresh_once(manifest, err) : 0;
    int64_t version;

    /* Another process may have migrated the store just before the copying began. */
    if (manifest->copy.source && manifest->copy.fd < 0 &&
        read_data_version(manifest, &version, NULL) == 0 &&
        cf_vfs_format(manifest->copy.source->file) != 1) {
        leave_format_1(manifest);
        rc = 0;
    }
    return rc;
}

static int replace_with_copy(cf_manifest *manifest, cf_error *err)
{
    sqlite3 *db = manifest->copy.source->db;
    cf_connection *copy;
    int rc = cf_connection_open(manifest, manifest->copy.fd, &copy, err);

    if (rc < 0)
        return rc;
    sqlite3_backup *backup = sqlite3_backup_init(db, "main", copy->db, "main");
    int result = backup ? sqlite3_backup_step(backup, -1) : sqlite3_extended_errcode(db);
    sqlite3_backup_finish(backup);
    rc = cf_sqlite_check(db, result, err);
    cf_connection_close(copy);
    /* The log is as large as the manifest now, and the write that follows needs its room. */
    manifest->copy.source->patience = 0;
    if (rc == 0)
        sqlite3_wal_checkpoint_v2(db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    return rc;
}

int cf_manifest_refuse_migration(pid_t holder, cf_error *err)
{
    char name[CF_PID_NAME_MAX];

    return cf_fail(err, -EBUSY,
                   "writing would migrate the store to format 2, but %s has it open with an older "
                   "colfs or with SQLite; unmount or end that first",
                   cf_pid_name(holder, name));
}

/* A program of format 1 that opens the store meanwhile waits, and then finds format 2. */
static int migrate(cf_manifest *manifest, cf_error *err)
{
    cf_vfs_file *file = manifest->copy.source->file;
    pid_t holder = 0;
    int rc = cf_check(err, cf_vfs_why_read_only(file) ? -cf_vfs_why_read_only(file)
                                                      : cf_vfs_exclude_others(file, &holder));

    if (rc == -EBUSY)
        return cf_manifest_refuse_migration(holder, err);
    if (rc == 0 && (rc = replace_with_copy(manifest, err)) == 0)
        leave_format_1(manifest);
    else
        cf_vfs_admit_others(file);
    return cf_fail_in(err, rc, "migrating the store to format 2");
}

static int with_source(cf_manifest *manifest, int (*act)(cf_manifest *, cf_error *), cf_error *err)
{
    if (!manifest->is_old)
        return 0;
    cf_fork_defer();
    pthread_mutex_lock(&manifest->copy.mutex);
    int rc = cf_migrate_refresh(manifest, err);
    if (rc == 0 && manifest->is_old)
        rc = act(manifest, err);
    pthread_mutex_unlock(&manifest->copy.mutex);
    cf_fork_allow();
    return rc;
}

int cf_manifest_migrate(cf_manifest *manifest, cf_error *err)
{
    return with_source(manifest, migrate, err);
}

static int check_source(cf_manifest *manifest, cf_error *err)
{
    cf_connection_attach(manifest->copy.source);
    int rc = cf_manifest_check(manifest, err);
    cf_connection_detach(manifest->copy.source);
    return rc;
}

int cf_migrate_check(cf_manifest *manifest, cf_error *err)
{
    return with_source(manifest, check_source, err);
}
