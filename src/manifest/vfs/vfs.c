/* Opening the manifest's files, and SQLite's plain methods on them. A path is "/FD/NAME". */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/manifest/vfs/file.h"

#define VFS_NAME "colfs"
#define SECTOR_BYTES 4096

typedef struct log_file {
    sqlite3_file base;
    cf_vfs_file *owner;
} log_file;

static sqlite3_vfs own_vfs, *system_vfs;
static _Thread_local cf_vfs_failure failure;

int cf_vfs_fail(int result, int code)
{
    failure = (cf_vfs_failure){code, NULL};
    return result;
}

int cf_vfs_damage(const char *damage)
{
    failure = (cf_vfs_failure){EIO, damage};
    return SQLITE_IOERR_DATA;
}

cf_vfs_failure cf_vfs_take_failure(void)
{
    cf_vfs_failure last = failure;

    failure = (cf_vfs_failure){0};
    return last;
}

static int check_io(int rc, int result)
{
    if (rc >= 0)
        return SQLITE_OK;
    return cf_vfs_fail(rc == -ENOSPC && result == SQLITE_IOERR_WRITE ? SQLITE_FULL : result, -rc);
}

int cf_vfs_read(int fd, void *buf, size_t len, int64_t offset)
{
    size_t got = 0;
    int rc = cf_io_read_at(fd, (uint64_t)offset, buf, len, &got);

    memset((char *)buf + got, 0, len - got);
    return rc == 0 && got < len ? SQLITE_IOERR_SHORT_READ : check_io(rc, SQLITE_IOERR_READ);
}

int cf_vfs_write(int fd, const void *buf, size_t len, int64_t offset)
{
    return check_io(cf_io_write_at(fd, (uint64_t)offset, buf, len), SQLITE_IOERR_WRITE);
}

static int open_file(cf_vfs_file *file, const char *name, int flags)
{
    int fd = file->read_only ? -file->read_only
                             : cf_io_open_like(file->folder, file->folder, name, O_RDWR | flags);

    if (fd != -EACCES && fd != -EPERM && fd != -EROFS && fd != -ENOSPC && fd != -EDQUOT)
        return fd;
    file->read_only = -fd;
    return cf_io_open_like(file->folder, file->folder, name, O_RDONLY);
}

int cf_vfs_open_beside(cf_vfs_file *file, const char *suffix)
{
    char name[2 * CF_VFS_NAME_MAX];

    snprintf(name, sizeof name, "%s%s", file->name, suffix);
    return open_file(file, name, O_CREAT | O_NOFOLLOW);
}

int cf_vfs_log(cf_vfs_file *file)
{
    int fd = file->log >= 0 ? file->log : cf_vfs_open_beside(file, "-wal");

    file->log = CF_MAX(fd, -1);
    return fd;
}

static int size_of(int fd, sqlite3_int64 *out)
{
    struct stat status = {0};
    int rc = fd == -ENOENT ? 0 : fd < 0 ? fd : fstat(fd, &status) < 0 ? -errno : 0;

    *out = status.st_size;
    return check_io(rc, SQLITE_IOERR_FSTAT);
}

static int truncate_to(int fd, sqlite3_int64 size)
{
    return check_io(ftruncate(fd, size) < 0 ? -errno : 0, SQLITE_IOERR_TRUNCATE);
}

static cf_vfs_file *owner_of(sqlite3_file *log)
{
    return ((log_file *)log)->owner;
}

static int close_log(sqlite3_file *log)
{
    cf_vfs_file *file = owner_of(log);

    cf_io_close(file->log);
    file->log = -1;
    file->has_log = file->folder_synced = false;
    return SQLITE_OK;
}

static int read_log(sqlite3_file *log, void *buf, int len, sqlite3_int64 offset)
{
    return cf_vfs_read_log(owner_of(log), buf, len, offset);
}

static int write_log(sqlite3_file *log, const void *buf, int len, sqlite3_int64 offset)
{
    return cf_vfs_write_log(owner_of(log), buf, len, offset);
}

/* The log's name must last too. */
static int sync_with_name(cf_vfs_file *file)
{
    int rc = cf_io_sync_data(file->log);

    if (rc == 0 && !file->folder_synced)
        rc = cf_io_sync(file->folder);
    file->folder_synced |= rc == 0;
    return rc;
}

static int sync_log(sqlite3_file *log, int flags)
{
    (void)flags;
    return check_io(sync_with_name(owner_of(log)), SQLITE_IOERR_FSYNC);
}

int cf_vfs_sync_log(cf_vfs_file *file)
{
    int rc = cf_vfs_log(file) < 0 ? 0 : sync_with_name(file);

    if (rc == 0 && file->format == 2)
        cf_ledger_note_durable(file);
    return rc;
}

/* If a power cut left only the start of a log that was being emptied, recovery would put those old
 * pages over newer ones. So its header goes first. A disk too full for that must still get the
 * room. */
static int truncate_log(sqlite3_file *log, sqlite3_int64 size)
{
    static const uint8_t zeros[CF_LOG_HEADER_BYTES];
    int fd = owner_of(log)->log;
    int result = size > 0 ? SQLITE_OK : cf_vfs_write(fd, zeros, sizeof zeros, 0);

    if (size == 0 && result == SQLITE_OK)
        result = sync_log(log, 0);
    return result == SQLITE_OK || result == SQLITE_FULL ? truncate_to(fd, size) : result;
}

static int size_of_log(sqlite3_file *log, sqlite3_int64 *out)
{
    return size_of(cf_vfs_log(owner_of(log)), out);
}

void cf_vfs_abandon(cf_vfs_file *file)
{
    cf_vfs_shm_unmap(&file->base, false);
    cf_buf_free(&file->frames);
    cf_io_close(file->database);
    cf_io_close(file->log);
    cf_ledger_close(file);
    file->database = file->log = -1;
}

static int close_database(sqlite3_file *base)
{
    cf_vfs_abandon((cf_vfs_file *)base);
    return SQLITE_OK;
}

static int read_database(sqlite3_file *base, void *buf, int len, sqlite3_int64 offset)
{
    return cf_vfs_read_database((cf_vfs_file *)base, buf, len, offset);
}

static int write_database(sqlite3_file *base, const void *buf, int len, sqlite3_int64 offset)
{
    return cf_vfs_write_database((cf_vfs_file *)base, buf, len, offset);
}

static int truncate_database(sqlite3_file *base, sqlite3_int64 size)
{
    cf_vfs_file *file = (cf_vfs_file *)base;

    if (file->has_log)
        cf_ledger_truncate(file, (uint32_t)(size / CF_MANIFEST_PAGE_BYTES));
    return truncate_to(file->database, size);
}

static int sync_database(sqlite3_file *base, int flags)
{
    (void)flags;
    return check_io(cf_io_sync_data(((cf_vfs_file *)base)->database), SQLITE_IOERR_FSYNC);
}

static int size_of_database(sqlite3_file *base, sqlite3_int64 *out)
{
    return size_of(((cf_vfs_file *)base)->database, out);
}

static int is_reserved(sqlite3_file *base, int *out)
{
    (void)base;
    *out = 0;
    return SQLITE_OK;
}

bool cf_vfs_has_moved(const cf_vfs_file *file)
{
    struct stat status;

    return file->name[0] &&
           (fstatat(file->folder, file->name, &status, 0) < 0 || status.st_ino != file->inode ||
            (file->log >= 0 && fstat(file->log, &status) == 0 && status.st_nlink == 0));
}

/* A connection that has moved must not fold in and remove the log of what took its place. */
static int control(sqlite3_file *base, int request, void *argument)
{
    if (request != SQLITE_FCNTL_HAS_MOVED)
        return SQLITE_NOTFOUND;
    *(int *)argument = cf_vfs_has_moved((cf_vfs_file *)base);
    return SQLITE_OK;
}

static int control_log(sqlite3_file *log, int request, void *argument)
{
    (void)log, (void)request, (void)argument;
    return SQLITE_NOTFOUND;
}

static int sector_bytes(sqlite3_file *base)
{
    (void)base;
    return SECTOR_BYTES;
}

/* This also keeps SQLite from splitting a page's write in two. */
static int characteristics(sqlite3_file *base)
{
    (void)base;
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static void barrier(sqlite3_file *base)
{
    static atomic_int fence;

    (void)base;
    atomic_fetch_add(&fence, 0);
}

/* Version 3 of the methods could map the file, and read it unchecked. */
static const sqlite3_io_methods database_methods = {.iVersion = 2,
                                                    .xClose = close_database,
                                                    .xRead = read_database,
                                                    .xWrite = write_database,
                                                    .xTruncate = truncate_database,
                                                    .xSync = sync_database,
                                                    .xFileSize = size_of_database,
                                                    .xLock = cf_vfs_lock,
                                                    .xUnlock = cf_vfs_unlock,
                                                    .xCheckReservedLock = is_reserved,
                                                    .xFileControl = control,
                                                    .xSectorSize = sector_bytes,
                                                    .xDeviceCharacteristics = characteristics,
                                                    .xShmMap = cf_vfs_shm_map,
                                                    .xShmLock = cf_vfs_shm_lock,
                                                    .xShmBarrier = barrier,
                                                    .xShmUnmap = cf_vfs_shm_unmap};

static const sqlite3_io_methods log_methods = {.iVersion = 1,
                                               .xClose = close_log,
                                               .xRead = read_log,
                                               .xWrite = write_log,
                                               .xTruncate = truncate_log,
                                               .xSync = sync_log,
                                               .xFileSize = size_of_log,
                                               .xFileControl = control_log,
                                               .xSectorSize = sector_bytes,
                                               .xDeviceCharacteristics = characteristics};

static const char *split_path(const char *path, int *folder)
{
    char *slash;

    *folder = (int)strtol(path + 1, &slash, 10);
    return slash + (*slash == '/');
}

static int open_database(const char *path, cf_vfs_file *file)
{
    struct stat status;

    *file = (cf_vfs_file){.log = -1, .index = -1, .ledger = -1};
    snprintf(file->name, sizeof file->name, "%s", split_path(path, &file->folder));
    file->salvage = sqlite3_uri_boolean(path, "salvage", false);
    file->database = file->name[0] ? open_file(file, file->name, 0)
                                   : fcntl(file->folder, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (file->database < 0)
        return file->name[0] ? file->database : -errno;
    file->base.pMethods = &database_methods;
    if (fstat(file->database, &status) < 0)
        return -errno;
    file->inode = status.st_ino;
    return 0;
}

static int open_log(cf_vfs_file *file, log_file *log)
{
    int fd = cf_vfs_log(file);

    if (fd < 0 && (fd != -ENOENT || !file->read_only))
        return fd;
    *log = (log_file){{&log_methods}, file};
    file->has_log = true;
    return 0;
}

static int open_any(sqlite3_vfs *vfs, const char *path, sqlite3_file *base, int flags, int *got)
{
    (void)vfs;
    if (!path)
        return system_vfs->xOpen(system_vfs, path, base, flags, got);
    base->pMethods = NULL;
    bool is_database = flags & SQLITE_OPEN_MAIN_DB;
    if (!is_database && !(flags & SQLITE_OPEN_WAL))
        return cf_vfs_fail(SQLITE_CANTOPEN, EINVAL);
    cf_vfs_file *file = (cf_vfs_file *)(is_database ? base : sqlite3_database_file_object(path));
    int rc = is_database ? open_database(path, file) : open_log(file, (log_file *)base);
    if (got)
        *got = file->read_only ? SQLITE_OPEN_READONLY : flags;
    return check_io(rc, SQLITE_CANTOPEN);
}

static int remove_file(sqlite3_vfs *vfs, const char *path, int sync)
{
    int folder;
    const char *name = split_path(path, &folder);

    (void)vfs, (void)sync;
    return check_io(unlinkat(folder, name, 0) < 0 && errno != ENOENT ? -errno : 0,
                    SQLITE_IOERR_DELETE);
}

/* There is never a journal to roll back, and an empty log counts as none. */
static int has_file(sqlite3_vfs *vfs, const char *path, int flags, int *out)
{
    struct stat status;
    int folder;
    const char *name = split_path(path, &folder);

    (void)vfs, (void)flags;
    *out = !strstr(name, "-journal") && fstatat(folder, name, &status, 0) == 0 && status.st_size;
    return SQLITE_OK;
}

static int keep_path(sqlite3_vfs *vfs, const char *path, int room, char *out)
{
    (void)vfs;
    snprintf(out, (size_t)room, "%s", path);
    return SQLITE_OK;
}

/* If this fails, so does each open. */
static void register_vfs(void)
{
    if (!(system_vfs = sqlite3_vfs_find(NULL)))
        return;
    own_vfs = *system_vfs;
    own_vfs.zName = VFS_NAME;
    own_vfs.szOsFile = CF_MAX(system_vfs->szOsFile, (int)sizeof(cf_vfs_file));
    own_vfs.xOpen = open_any;
    own_vfs.xDelete = remove_file;
    own_vfs.xAccess = has_file;
    own_vfs.xFullPathname = keep_path;
    sqlite3_vfs_register(&own_vfs, 0);
}

const char *cf_vfs_uri(int folder, const char *name, bool salvage, char uri[CF_VFS_URI_MAX])
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, register_vfs);
    snprintf(uri, CF_VFS_URI_MAX, "file:/%d/%s?vfs=" VFS_NAME "&salvage=%d", folder,
             name ? name : "", salvage);
    return uri;
}

cf_vfs_file *cf_vfs_file_of(sqlite3 *db)
{
    cf_vfs_file *file = NULL;

    sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    return file;
}

uint32_t cf_vfs_format(const cf_vfs_file *file)
{
    return file->format;
}

int cf_vfs_why_read_only(const cf_vfs_file *file)
{
    return file->read_only;
}

ino_t cf_vfs_inode(const cf_vfs_file *file)
{
    return file->inode;
}

bool cf_vfs_dropped_commits(const cf_vfs_file *file)
{
    return file->dropped_commits;
}

bool cf_vfs_log_has_frames(const cf_vfs_file *file)
{
    sqlite3_int64 size;

    return file->log >= 0 && (size_of(file->log, &size) != SQLITE_OK || size > 0);
}

int64_t cf_vfs_lone_stamp(const cf_vfs_file *file)
{
    struct stat status;

    if (file->index >= 0 || cf_vfs_log_has_frames(file) || fstat(file->database, &status) < 0)
        return 0;
    return -(status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec + status.st_size);
}
