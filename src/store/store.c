#include "src/store/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/base/process/env.h"
#include "src/store/upgrade.h"

#define MANIFEST CF_MANIFEST_NAME
#define NEW_MANIFEST "manifest.new"
#define PRIVATE 0700

struct cf_store {
    char path[PATH_MAX];
    unsigned flags;
    int folders[CF_FOLDERS];
    cf_manifest *manifest;
    cf_cache *cache;
    cf_fetcher fetcher;
};

static const char *const folder_names[CF_FOLDERS] = {".", "data", "staging", "tmp"};

static int open_folder(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int sync_at(int parent, const char *name, cf_error *err)
{
    int fd = openat(parent, name, O_RDONLY | O_CLOEXEC);
    int rc = fd < 0 ? -errno : cf_io_sync(fd);

    cf_io_close(fd);
    return cf_check(err, rc);
}

static bool holds(const cf_store *store, const char *name)
{
    return faccessat(store->folders[CF_FOLDER_ROOT], name, F_OK, 0) == 0;
}

static void make_directories(const char *path)
{
    char prefix[PATH_MAX];

    snprintf(prefix, sizeof prefix, "%s", path);
    for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/'))
        if (slash[strspn(slash, "/")] != '\0') {
            *slash = '\0';
            mkdir(prefix, 0777);
            *slash = '/';
        }
    mkdir(path, PRIVATE);
}

/* Whether the directory holds no more than an unfinished store. Returns 1, 0 or -errno. */
static int is_vacant(const cf_store *store)
{
    static const char *const harmless[] = {".", "..", "lost+found", "lock"};
    int fd = open_folder(store->folders[CF_FOLDER_ROOT], ".");
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    bool vacant = true;

    if (!listing) {
        cf_io_close(fd);
        return -errno;
    }
    for (struct dirent *entry; vacant && (entry = readdir(listing));) {
        vacant = strncmp(entry->d_name, NEW_MANIFEST, strlen(NEW_MANIFEST)) == 0;
        for (size_t i = 0; i < CF_COUNT(harmless); i++)
            vacant |= strcmp(entry->d_name, harmless[i]) == 0;
    }
    closedir(listing);
    return vacant;
}

/* The manifest gets its name last, so a store is either whole or still vacant. */
static int write_manifest(cf_store *store, cf_error *err)
{
    int root = store->folders[CF_FOLDER_ROOT];
    int fd = cf_io_open_like(root, root, NEW_MANIFEST, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);

    if (fd < 0)
        return cf_check(err, fd);
    cf_io_close(fd);
    int rc = cf_manifest_create(root, NEW_MANIFEST, err);
    if (rc == 0)
        rc = sync_at(root, NEW_MANIFEST, err);
    if (rc == 0 && renameat(root, NEW_MANIFEST, root, MANIFEST) < 0)
        rc = cf_check(err, -errno);
    if (rc == 0)
        rc = sync_at(root, ".", err);
    if (rc == 0 && (rc = sync_at(root, "..", err)) == -EACCES)
        rc = 0;
    return rc;
}

static int create(cf_store *store, cf_error *err)
{
    int vacant = cf_check(err, is_vacant(store));

    if (vacant <= 0)
        return vacant;
    if (fchmod(store->folders[CF_FOLDER_ROOT], PRIVATE) < 0)
        return cf_fail_errno(err, "making the directory private");
    int lock = cf_store_lock(store, err);
    int rc = lock < 0 ? lock : holds(store, MANIFEST) ? 0 : write_manifest(store, err);
    cf_store_unlock(lock);
    return rc;
}

static int open_root(cf_store *store, const char *path, cf_error *err)
{
    bool creating = (store->flags & CF_STORE_CREATE) && !cf_store_is_read_only(store);
    struct statvfs disk;

    if (creating)
        make_directories(path);
    int fd = store->folders[CF_FOLDER_ROOT] = open_folder(AT_FDCWD, path);
    if (fd < 0 && errno == ENOENT && !creating)
        return cf_fail(err, -ENOENT, "there is no such store; `colfs mount` or `import` makes one");
    if (fd < 0 || !realpath(path, store->path))
        return cf_check(err, -errno);
    if (fstatvfs(fd, &disk) == 0 && (disk.f_flag & ST_RDONLY) && holds(store, MANIFEST))
        store->flags |= CF_STORE_READ_ONLY;
    int rc = creating && !holds(store, MANIFEST) ? create(store, err) : 0;
    if (rc < 0 || holds(store, MANIFEST) ||
        ((store->flags & CF_STORE_FILES_ONLY) && holds(store, "data")))
        return rc;
    if (holds(store, "data") && holds(store, "lock"))
        return cf_fail(err, -EIO,
                       "the store's " MANIFEST
                       " is missing; restore the whole store from a backup");
    return cf_fail(err, -EINVAL,
                   "not a colfs store; name an existing store, or a new or empty directory to "
                   "mount or import into");
}

/* Makes those that are missing, as in a new store or one copied without its empty folders. */
static int open_folders(cf_store *store, cf_error *err)
{
    int root = store->folders[CF_FOLDER_ROOT];
    bool made = false;

    for (size_t i = CF_FOLDER_DATA; i < CF_FOLDERS; i++) {
        if (!holds(store, folder_names[i]))
            made |= cf_io_mkdir_like(root, folder_names[i]) == 0;
        store->folders[i] = open_folder(root, folder_names[i]);
        if (store->folders[i] < 0 && !(errno == ENOENT && cf_store_is_read_only(store)))
            return cf_fail_errno(err, "%s", folder_names[i]);
    }
    return made ? sync_at(root, ".", err) : 0;
}

/* A reader spools too, as when it sorts. */
static void find_room_for_spools(cf_store *store)
{
    int *tmp = &store->folders[CF_FOLDER_TMP];
    const char *path = cf_env("TMPDIR");

    if (!cf_store_is_read_only(store) || faccessat(*tmp, ".", W_OK, AT_EACCESS) == 0)
        return;
    cf_io_close(*tmp);
    *tmp = open_folder(AT_FDCWD, path ? path : P_tmpdir);
}

/* No call failed, so there is no caller to tell. */
static void tell_of_dropped_commits(const cf_store *store)
{
    fprintf(stderr,
            "colfs: %s: warning: " MANIFEST
            "-wal breaks off, from a power cut or damage; the versions "
            "after the break had not been synced, and are lost\n",
            store->path);
}

int cf_store_open(const char *path, unsigned flags, size_t cache_bytes, cf_store **out,
                  cf_error *err)
{
    cf_store *store = calloc(1, sizeof *store);

    *out = NULL;
    if (!store)
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; i < CF_FOLDERS; i++)
        store->folders[i] = -1;
    store->flags = flags;
    store->cache = cf_cache_new(cache_bytes);
    int rc = store->cache ? open_root(store, path, err) : cf_check(err, -ENOMEM);
    if (rc == 0 && !(flags & CF_STORE_FILES_ONLY))
        rc = cf_manifest_open(store->folders[CF_FOLDER_ROOT], cf_store_is_read_only(store),
                              &store->manifest, err);
    if (rc == 0)
        rc = open_folders(store, err);
    if (rc == 0) {
        cf_upgrade_mark(store);
        find_room_for_spools(store);
    }
    if (rc == 0 && store->manifest && cf_manifest_dropped_commits(store->manifest))
        tell_of_dropped_commits(store);
    if (rc < 0)
        cf_store_close(store);
    else
        *out = store;
    return cf_fail_in(err, rc, "%s", path);
}

void cf_store_close(cf_store *store)
{
    if (!store)
        return;
    if (store->fetcher.close)
        store->fetcher.close(store->fetcher.context);
    cf_cache_free(store->cache);
    cf_manifest_close(store->manifest);
    for (size_t i = 0; i < CF_FOLDERS; i++)
        cf_io_close(store->folders[i]);
    free(store);
}

int cf_store_sync(cf_store *store, cf_error *err)
{
    return cf_store_is_read_only(store) ? 0 : cf_manifest_sync(store->manifest, err);
}

const char *cf_store_path(const cf_store *store)
{
    return store->path;
}

bool cf_store_is_read_only(const cf_store *store)
{
    return store->flags & CF_STORE_READ_ONLY;
}

cf_manifest *cf_store_manifest(const cf_store *store)
{
    return store->manifest;
}

cf_cache *cf_store_cache(const cf_store *store)
{
    return store->cache;
}

void cf_store_set_fetcher(cf_store *store, const cf_fetcher *fetcher)
{
    store->fetcher = *fetcher;
}

const cf_fetcher *cf_store_fetcher(const cf_store *store)
{
    return &store->fetcher;
}

int cf_store_folder(const cf_store *store, cf_folder folder)
{
    return store->folders[folder];
}

int cf_store_make_folder(const cf_store *store, const char *name)
{
    int rc = cf_io_mkdir_like(store->folders[CF_FOLDER_ROOT], name);

    errno = -rc;
    return rc == 0 || rc == -EEXIST ? 0 : -1;
}

int cf_store_open_file(const cf_store *store, cf_folder folder, const char *name, int flags)
{
    return cf_io_open_like(store->folders[CF_FOLDER_ROOT], store->folders[folder], name,
                           flags | O_NOFOLLOW);
}
