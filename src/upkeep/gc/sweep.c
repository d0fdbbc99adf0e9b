#include "src/upkeep/gc/sweep.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/store/transfer.h"

/* No lock guards a worker's file between its end and the job's commit, so only time tells. */
#define STAGING_SECONDS (24 * 3600)
#define SPOOL_PREFIX "spool-"

typedef int (*file_fn)(void *context, int folder, const char *name, const struct stat *status,
                       cf_error *err);

typedef struct sweeper {
    const cf_live *needed;
    bool dry_run;
    cf_swept *found;
} sweeper;

static int visit_name(int folder, const char *name, file_fn visit, void *context, cf_error *err)
{
    struct stat status;

    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return 0;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return visit(context, folder, name, &status, err);
    return errno == ENOENT ? 0 : cf_fail_errno(err, "cannot examine the store's file %s", name);
}

static int visit_folder(int parent, const char *name, file_fn visit, void *context, cf_error *err)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC), rc = 0;
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);

    if (!listing) {
        cf_io_close(fd);
        return errno == ENOENT ? 0 : cf_fail_errno(err, "cannot list the store");
    }
    while (rc == 0) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry) {
            rc = errno ? cf_fail_errno(err, "cannot list the store") : 0;
            break;
        }
        rc = visit_name(fd, entry->d_name, visit, context, err);
    }
    closedir(listing);
    return rc;
}

/* The lock is held over the removal, so that a writer who has just made the file finds it gone. */
static int discard(sweeper *s, int folder, const char *name, const struct stat *status,
                   cf_error *err)
{
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC), rc = 0;

    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0 &&
        (s->dry_run || unlinkat(folder, name, 0) == 0)) {
        s->found->files++;
        s->found->bytes += (uint64_t)status->st_size;
    } else if (errno != EWOULDBLOCK && errno != ENOENT) {
        rc = cf_fail_errno(err, "cannot remove the store's file %s", name);
    }
    cf_io_close(fd);
    return rc;
}

static int sweep_data(void *context, int folder, const char *name, const struct stat *status,
                      cf_error *err)
{
    sweeper *s = context;
    uint64_t id = S_ISREG(status->st_mode) ? cf_datafile_id_named(name) : 0;

    return id && !cf_live_has_file(s->needed, id) ? discard(s, folder, name, status, err) : 0;
}

static int sweep_staging(void *context, int folder, const char *name, const struct stat *status,
                         cf_error *err)
{
    bool stale = status->st_mtime < time(NULL) - STAGING_SECONDS;

    return stale ? sweep_data(context, folder, name, status, err) : 0;
}

/* A spool has a name only for an instant, and its owner does not need it. */
static int sweep_spools(void *context, int folder, const char *name, const struct stat *status,
                        cf_error *err)
{
    bool spool = S_ISREG(status->st_mode) && !strncmp(name, SPOOL_PREFIX, strlen(SPOOL_PREFIX));

    return spool ? discard(context, folder, name, status, err) : 0;
}

int cf_sweep(cf_store *store, const cf_live *needed, bool dry_run, cf_swept *out, cf_error *err)
{
    static const file_fn sweeps[CF_FOLDERS] = {[CF_FOLDER_DATA] = sweep_data,
                                               [CF_FOLDER_STAGING] = sweep_staging,
                                               [CF_FOLDER_TMP] = sweep_spools};
    sweeper s = {needed, dry_run, out};
    int rc = 0;

    for (cf_folder folder = 0; rc == 0 && folder < CF_FOLDERS; folder++)
        if (sweeps[folder] && cf_store_folder(store, folder) >= 0)
            rc = visit_folder(cf_store_folder(store, folder), ".", sweeps[folder], &s, err);
    return rc;
}

static int add_size(void *bytes, int folder, const char *name, const struct stat *status,
                    cf_error *err)
{
    if (S_ISDIR(status->st_mode))
        return strcmp(name, "lost+found") ? visit_folder(folder, name, add_size, bytes, err) : 0;
    *(uint64_t *)bytes += (uint64_t)status->st_size;
    return 0;
}

int cf_store_measure(cf_store *store, uint64_t *bytes, cf_error *err)
{
    *bytes = 0;
    return visit_folder(cf_store_folder(store, CF_FOLDER_ROOT), ".", add_size, bytes, err);
}
