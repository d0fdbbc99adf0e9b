#include "src/store/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "src/base/io.h"

#define RESERVE "reserve"
/* A store smaller than this could give little back, and the reserve would be much of its size. */
#define WORTHWHILE (2 << 20)
#define SMALL (64 << 10)
#define LARGE (1 << 20)
#define FOR_VACUUM (384 << 10)
#define PLENTY (UINT64_C(1) << 30)

static uint64_t free_bytes(cf_store *store)
{
    struct statvfs disk;

    if (fstatvfs(cf_store_folder(store, CF_FOLDER_ROOT), &disk) < 0 || disk.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t)disk.f_bavail * disk.f_frsize;
}

static off_t size_of(cf_store *store, const char *name)
{
    struct stat file;

    return fstatat(cf_store_folder(store, CF_FOLDER_ROOT), name, &file, 0) < 0 ? 0 : file.st_size;
}

static off_t reserved(cf_store *store)
{
    return size_of(store, RESERVE);
}

/* Returns 0 or -errno. A failure to grow leaves the old size. */
static int resize(cf_store *store, off_t from, off_t to)
{
    int fd = cf_store_open_file(store, CF_FOLDER_ROOT, RESERVE, O_RDWR | O_CREAT);

    if (fd < 0)
        return fd;
    int rc = to > from ? -posix_fallocate(fd, 0, to) : 0;
    if (ftruncate(fd, rc < 0 ? from : to) < 0 && rc == 0)
        rc = -errno;
    cf_io_close(fd);
    return rc;
}

int cf_reserve_keep(cf_store *store, cf_error *err)
{
    off_t have = reserved(store), want = free_bytes(store) < PLENTY ? LARGE : SMALL;

    if (want == SMALL && have == 0 && size_of(store, CF_MANIFEST_NAME) < WORTHWHILE)
        return 0;
    int rc = have >= want ? 0 : resize(store, have, want);
    if (rc == -ENOSPC || rc == -EDQUOT)
        return cf_fail(err, rc,
                       "no space left on the store's disk; remove data, then run "
                       "`colfs vacuum STORE --keep 1`");
    return cf_fail_in(err, cf_check(err, rc), "reserving room in the store");
}

static int add_size(void *total, const cf_datafile_record *record, cf_error *err)
{
    (void)err;
    *(uint64_t *)total += record->size;
    return *(uint64_t *)total >= WORTHWHILE;
}

void cf_reserve_start(cf_store *store)
{
    uint64_t total = 0;

    if (reserved(store) == 0 &&
        cf_datafiles_scan(cf_store_manifest(store), add_size, &total, NULL) == 0 &&
        total >= WORTHWHILE)
        resize(store, 0, SMALL);
}

/* With the log folded in, the commit reuses its room, and leaves the next one little to fold. */
static bool spend(cf_store *store, off_t left)
{
    if (free_bytes(store) >= LARGE)
        return false;
    off_t have = reserved(store);
    resize(store, have, CF_MIN(have, left));
    cf_manifest_checkpoint(cf_store_manifest(store), NULL);
    return true;
}

bool cf_reserve_spend(cf_store *store)
{
    return spend(store, reserved(store) > SMALL ? FOR_VACUUM : SMALL / 2);
}

bool cf_reserve_spend_all(cf_store *store)
{
    return spend(store, 0);
}

void cf_reserve_recover(cf_store *store)
{
    off_t have = reserved(store);

    if (have < LARGE)
        resize(store, have, have + (off_t)CF_MIN(free_bytes(store), (uint64_t)(LARGE - have)));
}
