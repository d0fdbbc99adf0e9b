#include "src/locate/locate.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "src/locate/mount_table.h"

#define MOUNT_TABLE "/proc/self/mounts"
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
    char *line = NULL;
    size_t room = 0;
    int found = 0;

    out->below = false;
    if (!resolve(path, out->point))
        return 0;
    FILE *table = fopen(MOUNT_TABLE, "re");
    if (!table)
        return errno == ENOENT ? 0 : cf_fail_errno(err, "cannot read " MOUNT_TABLE);
    /* The last mount on a directory covers the earlier ones. */
    for (cf_mount_line entry; getline(&line, &room, table) > 0;) {
        if (!cf_mount_line_parse(line, &entry))
            continue;
        bool ours = strcmp(entry.type, MOUNT_TYPE) == 0;
        if (lies_below(out->point, entry.point))
            out->below = ours;
        if (strcmp(entry.point, out->point) != 0)
            continue;
        found = ours;
        out->read_only = entry.read_only;
        snprintf(out->store, sizeof out->store, "%s", entry.source);
    }
    if (!feof(table))
        found = cf_fail_errno(err, "cannot read " MOUNT_TABLE);
    fclose(table);
    free(line);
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

static int locate_store(const char *path, cf_location *out, cf_error *err)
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

static bool holds(const char *directory, const char *name, mode_t kind)
{
    char path[PATH_MAX + 16];
    struct stat status;

    snprintf(path, sizeof path, "%s/%s", directory, name);
    return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == kind;
}

/* A dataset may have a column called manifest.db, but then it has no folder called staging too. */
static bool is_store(const cf_location *location)
{
    /* In a view, a name that is looked up in vain goes to .errors. */
    if (location->mounted || location->below_mount)
        return location->mounted;
    /* One that has lost its manifest is still known by its lock. */
    return (holds(location->store, "manifest.db", S_IFREG) ||
            holds(location->store, "lock", S_IFREG)) &&
           holds(location->store, "staging", S_IFDIR);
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
    int rc = locate_store(parent ? parent : ".", out, err);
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
    int rc = locate_store(path, out, err);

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

int cf_locate_store(const char *path, cf_location *out, cf_error *err)
{
    cf_location above;
    int rc = locate_store(path, out, err);

    if (rc == 0 && !is_store(out) && locate_in_parent(path, &above, NULL) == 0 && is_store(&above))
        return cf_fail(err, -EINVAL, "%s lies in a store; name the whole store, %s", path,
                       above.store);
    return rc;
}
