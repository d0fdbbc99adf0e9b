#include "src/store/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "src/base/io.h"

#define RESERVE "reserve"
#define TO_OPEN (40 << 10) /* SQLite's log index */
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

static off_t reserved(cf_store *store)
{
    struct stat file;

    return fstatat(cf_store_folder(store, CF_FOLDER_ROOT), RESERVE, &file, 0) < 0 ? 0
                                                                                  : file.st_size;
}

/* Returns 0 or -errno. A failure to grow leaves the old size. */
static int resize(cf_store *store, off_t from, off_t to)
{
    int fd = openat(cf_store_folder(store, CF_FOLDER_ROOT), RESERVE, O_RDWR | O_CREAT | O_CLOEXEC,
                    cf_store_file_mode(store));

    if (fd < 0)
        return -errno;
    int rc = to > from ? -posix_fallocate(fd, 0, to) : 0;
    if (ftruncate(fd, rc < 0 ? from : to) < 0 && rc == 0)
        rc = -errno;
    cf_io_close(fd);
    return rc;
}

int cf_reserve_keep(cf_store *store, cf_error *err)
{
    off_t have = reserved(store), want = free_bytes(store) < PLENTY ? LARGE : SMALL;
    int rc = have >= want ? 0 : resize(store, have, want);

    if (rc == -ENOSPC || rc == -EDQUOT)
        return cf_fail(err, rc,
                       "no space left on the store's disk; remove data, then run "
                       "`colfs vacuum STORE --keep 1`");
    return cf_fail_in(err, cf_check(err, rc), "reserving room in the store");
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

void cf_reserve_spend_to_open(cf_store *store)
{
    off_t have = free_bytes(store) < TO_OPEN ? reserved(store) : 0;

    if (have > 0)
        resize(store, have, CF_MAX(have - TO_OPEN, 0));
}
