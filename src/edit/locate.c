#include "src/edit/locate.h"

#include <errno.h>
#include <libgen.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MOUNT_TYPE "fuse.colfs"

/* A mount whose daemon died cannot be looked at, so then only its parent is resolved. */
static bool resolve(const char *path, char out[PATH_MAX])
{
    char above[PATH_MAX], name[PATH_MAX], parent[PATH_MAX];

    if (realpath(path, out))
        return true;
    if (snprintf(above, sizeof above, "%s", path) >= PATH_MAX)
        return false;
    memcpy(name, above, sizeof name);
    return realpath(dirname(above), parent) &&
           snprintf(out, PATH_MAX, "%s/%s", parent[1] ? parent : "", basename(name)) < PATH_MAX;
}

static bool lies_below(const char *path, const char *directory)
{
    size_t len = strlen(directory);

    return strncmp(path, directory, len) == 0 && path[len] == '/';
}

int cf_locate_mount(const char *path, cf_mount *out, cf_error *err)
{
    char line[4 * PATH_MAX];
    struct mntent entry;
    bool found = false;

    out->below = false;
    if (!resolve(path, out->point))
        return 0;
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return errno == ENOENT ? 0 : cf_fail_errno(err, "cannot read /proc/self/mounts");
    /* The last mount on a directory covers the earlier ones. */
    while (getmntent_r(table, &entry, line, sizeof line)) {
        bool ours = strcmp(entry.mnt_type, MOUNT_TYPE) == 0;
        if (lies_below(out->point, entry.mnt_dir))
            out->below = ours;
        if (strcmp(entry.mnt_dir, out->point) != 0)
            continue;
        found = ours;
        out->read_only = hasmntopt(&entry, "ro") != NULL;
        snprintf(out->store, sizeof out->store, "%s", entry.mnt_fsname);
    }
    endmntent(table);
    return found;
}

/* The daemon answers this lookup only once it has committed every file that was closed. */
static void await_commits(const cf_mount *mount)
{
    char path[PATH_MAX + sizeof "/.help"];
    struct stat status;

    snprintf(path, sizeof path, "%s/.help", mount->point);
    lstat(path, &status);
}

int cf_locate_store(const char *path, cf_location *out, cf_error *err)
{
    cf_mount mount;

    memset(out, 0, sizeof *out);
    if (snprintf(out->store, sizeof out->store, "%s", path) >= (int)sizeof out->store)
        return cf_fail(err, -ENAMETOOLONG, "the path %.40s... is too long", path);
    /* Without the table of mounts, a store can still be named. */
    out->mounted = cf_locate_mount(path, &mount, NULL) > 0;
    out->below_mount = mount.below;
    if (!out->mounted)
        return 0;
    out->read_only = mount.read_only;
    snprintf(out->store, sizeof out->store, "%s", mount.store);
    await_commits(&mount);
    return 0;
}

/* A dataset may have a column called manifest.db, but then it has no folder called staging too. */
static bool is_store(const cf_location *location)
{
    char path[PATH_MAX + 16];
    struct stat status;

    /* In a view, a name that is looked up in vain goes to .errors. */
    if (location->mounted || location->below_mount)
        return location->mounted;
    snprintf(path, sizeof path, "%s/manifest.db", location->store);
    if (stat(path, &status) < 0)
        return false;
    snprintf(path, sizeof path, "%s/staging", location->store);
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Cuts the last name off a path, and gives the directory that holds it. */
static const char *split(char *path, const char **name)
{
    size_t len = strlen(path);

    while (len > 1 && path[len - 1] == '/')
        path[--len] = '\0';
    char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    if (!slash)
        return NULL;
    *slash = '\0';
    return slash == path ? "/" : path;
}

static int locate_in_parent(const char *path, cf_location *out, cf_error *err)
{
    char copy[PATH_MAX];
    const char *name;

    snprintf(copy, sizeof copy, "%s", path);
    const char *parent = split(copy, &name);
    if ((strcmp(name, ".") == 0 || strcmp(name, "..") == 0) && realpath(path, copy))
        parent = split(copy, &name);
    int rc = cf_locate_store(parent ? parent : ".", out, err);
    if (rc == 0 && out->below_mount && !out->mounted)
        return cf_fail(err, -EINVAL,
                       "%s lies inside a dataset; name MNT/NAME, and for a view give --where, "
                       "--columns or --version",
                       path);
    if (rc == 0 && !parent && !is_store(out))
        return cf_fail(err, -ENOENT, "%s is not a store; a dataset is STORE/NAME or MNT/NAME",
                       path);
    if (rc == 0)
        rc = cf_name_check("dataset", name, err);
    if (rc == 0)
        snprintf(out->dataset, sizeof out->dataset, "%s", name);
    return rc;
}

int cf_locate(const char *path, cf_location *out, cf_error *err)
{
    int rc = cf_locate_store(path, out, err);

    return rc < 0 || is_store(out) ? rc : locate_in_parent(path, out, err);
}

int cf_locate_dataset(const char *path, cf_location *out, cf_error *err)
{
    int rc = cf_locate(path, out, err);

    if (rc == 0 && !out->dataset[0])
        return cf_fail(err, -EINVAL, "%s is a whole store; name a dataset in it, as in %s/NAME",
                       path, path);
    return rc;
}
