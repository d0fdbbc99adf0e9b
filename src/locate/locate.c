#include "src/locate/locate.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/locate/control.h"
#include "src/locate/mount_table.h"
#include "src/manifest/manifest.h"
#include "src/remote/address.h"

#define MOUNT_TABLE "/proc/self/mountinfo"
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

typedef struct search {
    char path[PATH_MAX];
    cf_mount *found;
} search;

/* A later mount covers the earlier ones. */
static void consider(void *context, const cf_mount_line *line)
{
    search *s = context;
    cf_mount *mount = s->found;
    size_t len = line->point[1] ? strlen(line->point) : 0;

    if (strncmp(s->path, line->point, len) != 0 || (s->path[len] && s->path[len] != '/'))
        return;
    bool ours = strcmp(line->type, MOUNT_TYPE) == 0;
    /* The table may list a filesystem after those that are mounted on it. */
    if (!ours && len < strlen(mount->point))
        return;
    mount->covers = ours;
    mount->read_only = line->read_only;
    snprintf(mount->point, sizeof mount->point, "%s", line->point);
    snprintf(mount->store, sizeof mount->store, "%s", line->source);
    snprintf(mount->device, sizeof mount->device, "%s", line->device);
    snprintf(mount->inside, sizeof mount->inside, "%s%s", line->root[1] ? line->root : "",
             s->path + len);
}

/* mount.fuse3 names no store when it mounts for a daemon that has no privileges. */
static void ask_for_store(cf_mount *mount)
{
    int fd = open(mount->point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 || ioctl(fd, CF_FS_STORE, mount->store) < 0)
        mount->store[0] = '\0';
    mount->store[sizeof mount->store - 1] = '\0';
    if (fd >= 0)
        close(fd);
}

int cf_locate_mount(const char *path, cf_mount *out, cf_error *err)
{
    search s = {.found = out};

    out->covers = false;
    out->point[0] = '\0';
    int rc = resolve(path, s.path) ? cf_mount_table_read(MOUNT_TABLE, consider, &s) : 0;
    if (rc < 0 && rc != -ENOENT)
        return cf_fail(err, rc, "cannot read " MOUNT_TABLE ": %s", strerror(-rc));
    if (out->covers && out->store[0] != '/' && !cf_is_address(out->store))
        ask_for_store(out);
    return out->covers && strcmp(out->point, s.path) == 0;
}

/* The daemon answers a look at a dataset only once it has committed every file of it that was
 * closed, and a look at .help waits for all of them. */
static void await_commits(const cf_mount *mount)
{
    char path[PATH_MAX + sizeof "/.help"];
    struct stat status;

    snprintf(path, sizeof path, "%s/.help", mount->point);
    lstat(path, &status);
}

static bool holds(const char *directory, const char *name, mode_t kind)
{
    char path[PATH_MAX + 16];
    struct stat status;

    snprintf(path, sizeof path, "%s/%s", directory, name);
    return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == kind;
}

/* A dataset may have a column called manifest.db, but then it has no folder called staging too. */
static bool is_store(const char *path)
{
    /* One that has lost its manifest is still known by its lock. */
    return (holds(path, CF_MANIFEST_NAME, S_IFREG) || holds(path, "lock", S_IFREG)) &&
           holds(path, "staging", S_IFDIR);
}

static int set_dataset(cf_location *out, const char *name, cf_error *err)
{
    int rc = cf_name_check("dataset", name, err);

    if (rc == 0)
        snprintf(out->dataset, sizeof out->dataset, "%.*s", CF_NAME_MAX, name);
    return rc;
}

static int locate_in_mount(const char *path, const cf_mount *mount, cf_location *out, cf_error *err)
{
    const char *name = mount->inside + (mount->inside[0] == '/');

    if (strchr(name, '/'))
        return cf_fail(err, -EINVAL,
                       "%s lies inside a dataset; name MNT/NAME, and for a view give --where, "
                       "--columns or --version",
                       path);
    if (!cf_is_address(mount->store) && (!mount->store[0] || access(mount->store, F_OK) < 0))
        return cf_fail(err, -ENOENT, "%s: the mount's store %s cannot be reached from here", path,
                       mount->store);
    out->mounted = true;
    out->read_only = mount->read_only;
    snprintf(out->store, sizeof out->store, "%s", mount->store);
    await_commits(mount);
    return name[0] ? set_dataset(out, name, err) : 0;
}

/* Takes a path outside any mount for a store. */
static int locate_path(const char *path, cf_location *out, cf_error *err)
{
    cf_mount mount;

    memset(out, 0, sizeof *out);
    if (snprintf(out->store, sizeof out->store, "%s", path) >= (int)sizeof out->store)
        return cf_fail(err, -ENAMETOOLONG, "the path %.40s... is too long", path);
    /* Without the table of mounts, a store can still be named. */
    cf_locate_mount(path, &mount, NULL);
    return mount.covers ? locate_in_mount(path, &mount, out, err) : 0;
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
    int rc = locate_path(parent ? parent : ".", out, err);
    if (rc == 0 && !parent && !out->mounted && !is_store(out->store))
        return cf_fail(err, -ENOENT, "%s is not a store; a dataset is STORE/NAME or MNT/NAME",
                       path);
    return rc < 0 ? rc : set_dataset(out, name, err);
}

int cf_locate(const char *path, cf_location *out, cf_error *err)
{
    int rc = locate_path(path, out, err);

    return rc < 0 || out->mounted || is_store(path) ? rc : locate_in_parent(path, out, err);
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
    int rc = locate_path(path, out, err);

    if (rc == 0 && out->dataset[0])
        above = *out;
    else if (rc < 0 || out->mounted || is_store(path) || locate_in_parent(path, &above, NULL) < 0 ||
             !is_store(above.store))
        return rc;
    return cf_fail(err, -EINVAL, "%s lies in a store; name the whole store, %s", path, above.store);
}
