#include "src/edit/locate.h"

#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool lies_below(const char *path, const char *directory)
{
    size_t len = strlen(directory);

    return strncmp(path, directory, len) == 0 && path[len] == '/';
}

/* The last line for a mount point wins, since it covers the ones before. */
static void find_mount(const char *path, cf_location *out)
{
    char real[PATH_MAX], line[4 * PATH_MAX];
    struct mntent mount;
    FILE *table = realpath(path, real) ? setmntent("/proc/self/mounts", "re") : NULL;

    while (table && getmntent_r(table, &mount, line, sizeof line)) {
        bool ours = strcmp(mount.mnt_type, "fuse.colfs") == 0;
        if (lies_below(real, mount.mnt_dir))
            out->below_mount = ours;
        if (strcmp(mount.mnt_dir, real) != 0)
            continue;
        out->mounted = ours;
        out->read_only = ours && hasmntopt(&mount, "ro");
        snprintf(out->store, sizeof out->store, "%s", ours ? mount.mnt_fsname : path);
    }
    if (table)
        endmntent(table);
}

int cf_locate_store(const char *path, cf_location *out, cf_error *err)
{
    memset(out, 0, sizeof *out);
    if (snprintf(out->store, sizeof out->store, "%s", path) >= (int)sizeof out->store)
        return cf_fail(err, -ENAMETOOLONG, "the path %.40s... is too long", path);
    find_mount(path, out);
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
