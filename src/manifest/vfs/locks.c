/* The database's locks, and the index of its log in shared memory. The bytes are those that
 * SQLite's "WAL-mode File Format" gives, but for two.
 *
 * A connection here shares only the first of the database's 510 shared bytes, so that the others
 * tell of other programs. And a reader that finds no index to lock holds a byte of the database
 * instead, which each checkpoint takes too. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/manifest/vfs/file.h"

/* In the database. */
#define PENDING_BYTE 0x40000000
#define SHARED_FIRST (PENDING_BYTE + 2)
#define SHARED_BYTES 510
#define LONE_READER_BYTE (SHARED_FIRST + SHARED_BYTES)
/* In the index. */
#define SLOT_FIRST 120
#define ATTACHED_BYTE 128
#define WRITER_SLOT 0
#define CHECKPOINT_SLOT 1
#define DATABASE_READER_SLOT 3

static int set(int fd, short type, off_t start, off_t len)
{
    struct flock range = {.l_type = type, .l_start = start, .l_len = len};

    if (fcntl(fd, F_OFD_SETLK, &range) == 0)
        return SQLITE_OK;
    return errno == EAGAIN || errno == EACCES ? SQLITE_BUSY : cf_vfs_fail(SQLITE_IOERR_LOCK, errno);
}

/* A lock that another holds there; of type F_UNLCK if there is none. */
static struct flock holder_of(int fd, off_t start, off_t len)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = start, .l_len = len};

    fcntl(fd, F_OFD_GETLK, &range);
    return range;
}

/* Only a closing connection, which folds the log in, goes beyond sharing. */
int cf_vfs_lock(sqlite3_file *base, int level)
{
    cf_vfs_file *file = (cf_vfs_file *)base;
    int result = SQLITE_OK;

    if (level <= file->lock || !file->name[0])
        return SQLITE_OK;
    if (level == SQLITE_LOCK_SHARED)
        result = set(file->database, F_RDLCK, SHARED_FIRST, 1);
    else if (file->read_only)
        result = SQLITE_BUSY;
    else if (level == SQLITE_LOCK_EXCLUSIVE)
        result = set(file->database, F_WRLCK, SHARED_FIRST, SHARED_BYTES);
    if (result == SQLITE_OK)
        file->lock = level;
    return result;
}

int cf_vfs_unlock(sqlite3_file *base, int level)
{
    cf_vfs_file *file = (cf_vfs_file *)base;

    if (level >= file->lock)
        return SQLITE_OK;
    file->lock = level;
    if (level == SQLITE_LOCK_NONE)
        return set(file->database, F_UNLCK, SHARED_FIRST, SHARED_BYTES);
    cf_vfs_admit_others(file);
    return set(file->database, F_RDLCK, SHARED_FIRST, 1);
}

int cf_vfs_exclude_others(cf_vfs_file *file, pid_t *holder)
{
    int result = set(file->database, F_WRLCK, SHARED_FIRST + 1, SHARED_BYTES - 1);

    if (result != SQLITE_BUSY)
        return result == SQLITE_OK ? 0 : -cf_vfs_take_failure().code;
    *holder = CF_MAX(holder_of(file->database, SHARED_FIRST + 1, SHARED_BYTES - 1).l_pid, 0);
    return -EBUSY;
}

void cf_vfs_admit_others(cf_vfs_file *file)
{
    set(file->database, F_UNLCK, SHARED_FIRST + 1, SHARED_BYTES - 1);
}

/* An index that nobody has open is left from a crash or a copy, and is made again. */
static int start_index(cf_vfs_file *file, int fd, int bytes)
{
    int result = file->read_only ? SQLITE_READONLY_CANTINIT : set(fd, F_WRLCK, ATTACHED_BYTE, 1);

    if (result != SQLITE_OK)
        return result;
    int code = ftruncate(fd, 0) < 0 ? errno : posix_fallocate(fd, 0, bytes);
    if (code != ENOSPC && code != EDQUOT)
        return code ? cf_vfs_fail(SQLITE_IOERR_SHMOPEN, code) : SQLITE_OK;
    file->read_only = code;
    return SQLITE_READONLY_CANTINIT;
}

/* SQLITE_READONLY_CANTINIT makes SQLite keep an index of its own, and ask again at each read. */
static int attach(cf_vfs_file *file, int bytes)
{
    int fd = cf_vfs_open_beside(file, "-shm"), result = SQLITE_READONLY_CANTINIT;
    int others = fd < 0 ? F_UNLCK : holder_of(fd, ATTACHED_BYTE, 1).l_type;

    if (fd < 0 && fd != -ENOENT)
        return cf_vfs_fail(SQLITE_IOERR_SHMOPEN, -fd);
    if (fd >= 0)
        result = others == F_UNLCK ? start_index(file, fd, bytes) : SQLITE_OK;
    if (others == F_UNLCK && result != SQLITE_BUSY)
        cf_vfs_survey_log(file);
    if (result == SQLITE_OK)
        result = others == F_WRLCK ? SQLITE_BUSY : set(fd, F_RDLCK, ATTACHED_BYTE, 1);
    if (result == SQLITE_OK)
        file->index = fd;
    else
        cf_io_close(fd);
    return result;
}

static size_t region_count(const cf_vfs_file *file)
{
    return file->regions.len / sizeof(char *);
}

/* A mapping starts at a page of memory, which may be larger than a region. */
static size_t lead_of(const cf_vfs_file *file, size_t region)
{
    return region * file->region_bytes % (size_t)sysconf(_SC_PAGESIZE);
}

static int map_up_to(cf_vfs_file *file, size_t last, bool extend)
{
    off_t size = (off_t)((last + 1) * file->region_bytes);
    struct stat status;

    if (fstat(file->index, &status) < 0)
        return cf_vfs_fail(SQLITE_IOERR_SHMSIZE, errno);
    if (status.st_size < size && (!extend || file->read_only))
        return SQLITE_OK;
    int code = status.st_size < size ? posix_fallocate(file->index, 0, size) : 0;
    if (code)
        return cf_vfs_fail(SQLITE_IOERR_SHMSIZE, code);
    for (size_t i = region_count(file); i <= last; i++) {
        size_t lead = lead_of(file, i);
        if (cf_buf_reserve(&file->regions, sizeof(char *)) < 0)
            return SQLITE_IOERR_NOMEM;
        char *start = mmap(NULL, lead + file->region_bytes,
                           file->read_only ? PROT_READ : PROT_READ | PROT_WRITE, MAP_SHARED,
                           file->index, (off_t)(i * file->region_bytes - lead));
        if (start == MAP_FAILED)
            return cf_vfs_fail(SQLITE_IOERR_SHMMAP, errno);
        start += lead;
        cf_buf_add(&file->regions, (const void *)&start, sizeof start);
    }
    return SQLITE_OK;
}

int cf_vfs_shm_map(sqlite3_file *base, int region, int bytes, int extend, void volatile **out)
{
    cf_vfs_file *file = (cf_vfs_file *)base;
    int result = file->index < 0 ? attach(file, bytes) : SQLITE_OK;

    file->region_bytes = (size_t)bytes;
    if (result == SQLITE_OK && (size_t)region >= region_count(file))
        result = map_up_to(file, (size_t)region, extend);
    *out = (size_t)region < region_count(file) ? ((char **)file->regions.data)[region] : NULL;
    return result == SQLITE_OK && file->read_only ? SQLITE_READONLY : result;
}

bool cf_vfs_take_stamp(const cf_vfs_file *file, cf_vfs_stamp *out)
{
    if (region_count(file) == 0)
        return false;
    const _Atomic uint32_t *header = *(const _Atomic uint32_t **)file->regions.data;
    for (size_t i = 0; i < CF_COUNT(out->words); i++)
        out->words[i] = header[i];
    return true;
}

static bool covers(int slot, int count, int wanted)
{
    return slot <= wanted && wanted < slot + count;
}

int cf_vfs_shm_lock(sqlite3_file *base, int slot, int count, int flags)
{
    cf_vfs_file *file = (cf_vfs_file *)base;
    bool exclusive = flags & SQLITE_SHM_EXCLUSIVE;
    short type = flags & SQLITE_SHM_UNLOCK ? F_UNLCK : exclusive ? F_WRLCK : F_RDLCK;
    bool twice = covers(slot, count, DATABASE_READER_SLOT) && (exclusive || file->read_only);

    if (covers(slot, count, WRITER_SLOT)) {
        cf_buf_clear(&file->frames);
        file->frame_read = 0;
    }
    if (type == F_UNLCK)
        cf_ledger_close(file);
    if (type == F_WRLCK && file->read_only)
        return SQLITE_READONLY;
    int result = twice ? set(file->database, type, LONE_READER_BYTE, 1) : SQLITE_OK;
    if (result == SQLITE_OK && file->index >= 0)
        result = set(file->index, type, SLOT_FIRST + slot, count);
    if (result != SQLITE_OK && twice)
        set(file->database, F_UNLCK, LONE_READER_BYTE, 1);
    if (result == SQLITE_OK && exclusive && covers(slot, count, CHECKPOINT_SLOT)) {
        file->checkpointing = type == F_WRLCK;
        file->ledger_judged = false;
    }
    return result;
}

int cf_vfs_shm_unmap(sqlite3_file *base, int remove)
{
    cf_vfs_file *file = (cf_vfs_file *)base;
    char name[CF_VFS_NAME_MAX + sizeof "-shm"];

    for (size_t i = 0; i < region_count(file); i++)
        munmap(((char **)file->regions.data)[i] - lead_of(file, i),
               lead_of(file, i) + file->region_bytes);
    cf_buf_free(&file->regions);
    snprintf(name, sizeof name, "%s-shm", file->name);
    if (remove)
        unlinkat(file->folder, name, 0);
    cf_io_close(file->index);
    file->index = -1;
    return SQLITE_OK;
}
