#include "fs/compat/scratch_store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "fs/tree/resolve.h"
#include "src/base/io.h"

#define FOLDER "scratch"
#define LABEL ".name"

typedef struct spot {
    char bytes[80], label[80 + sizeof LABEL];
} spot;

static spot spot_of(const cf_shelf *shelf, const char *name)
{
    XXH128_hash_t hash = XXH3_128bits(name, strlen(name));
    spot at;

    snprintf(at.bytes, sizeof at.bytes, FOLDER "/%" PRId64 "-%016" PRIx64 "%016" PRIx64,
             shelf->dataset, hash.high64, hash.low64);
    snprintf(at.label, sizeof at.label, "%s" LABEL, at.bytes);
    return at;
}

static int root_of(const cf_shelf *shelf)
{
    return cf_store_folder(shelf->request->fs->store, CF_FOLDER_ROOT);
}

static int failure(cf_request *request)
{
    return cf_fail_errno(&request->err, "cannot use a scratch file");
}

int cf_shelf_of(cf_request *request, const cf_node *directory, cf_shelf *out)
{
    cf_version head = {0};
    cf_place place;

    int rc = cf_place_of(request, directory, &place);
    if (rc == 0 && place.dataset[0])
        rc = cf_place_head(request, place.dataset, &head);
    *out = (cf_shelf){request, head.dataset};
    return rc;
}

static cf_facts facts_of(const struct stat *status)
{
    return (cf_facts){
        .kind = CF_NODE_SCRATCH,
        .mode = status->st_mode,
        .mtime = status->st_mtim.tv_sec * CF_SECOND + status->st_mtim.tv_nsec,
        .size = (uint64_t)status->st_size,
        .content = status->st_ino,
    };
}

int cf_shelf_find(const cf_shelf *shelf, const char *name, cf_facts *out)
{
    struct stat status;

    if (fstatat(root_of(shelf), spot_of(shelf, name).bytes, &status, 0) < 0)
        return failure(shelf->request);
    *out = facts_of(&status);
    return 0;
}

int cf_shelf_describe(cf_request *request, int fd, cf_facts *out)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return failure(request);
    *out = facts_of(&status);
    return 0;
}

/* The label comes first and goes last, so a crash leaves no bytes that cannot be listed. */
static int label(const cf_shelf *shelf, const char *name)
{
    if (strlen(name) > CF_NAME_MAX)
        return cf_fail(&shelf->request->err, -ENAMETOOLONG, "a name may have %d bytes",
                       CF_NAME_MAX);
    if (cf_store_make_folder(shelf->request->fs->store, FOLDER) < 0 ||
        (symlinkat(name, root_of(shelf), spot_of(shelf, name).label) < 0 && errno != EEXIST))
        return failure(shelf->request);
    return 0;
}

int cf_shelf_open(const cf_shelf *shelf, const char *name, int flags, uint32_t mode)
{
    int rc = flags & O_CREAT ? label(shelf, name) : 0;

    if (rc < 0)
        return rc;
    int fd = openat(root_of(shelf), spot_of(shelf, name).bytes, flags | O_CLOEXEC, 0600);
    if (fd >= 0 && (!(flags & O_CREAT) || fchmod(fd, (mode & 0777) | 0600) == 0))
        return fd;
    cf_io_close(fd);
    return failure(shelf->request);
}

int cf_shelf_rename(const cf_shelf *shelf, const char *from, const char *to)
{
    spot old = spot_of(shelf, from);
    int root = root_of(shelf), rc = label(shelf, to);

    if (rc < 0)
        return rc;
    if (renameat(root, old.bytes, root, spot_of(shelf, to).bytes) < 0)
        return failure(shelf->request);
    unlinkat(root, old.label, 0);
    return 0;
}

int cf_shelf_remove(const cf_shelf *shelf, const char *name)
{
    spot at = spot_of(shelf, name);

    if (unlinkat(root_of(shelf), at.bytes, 0) < 0)
        return failure(shelf->request);
    unlinkat(root_of(shelf), at.label, 0);
    return 0;
}

int cf_shelf_list(const cf_shelf *shelf, cf_buf *names)
{
    int fd = openat(root_of(shelf), FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    char prefix[32], name[CF_NAME_MAX + 1];

    if (!folder) {
        cf_io_close(fd);
        return errno == ENOENT ? 0 : failure(shelf->request);
    }
    size_t prefix_len = (size_t)snprintf(prefix, sizeof prefix, "%" PRId64 "-", shelf->dataset);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strncmp(entry->d_name, prefix, prefix_len) != 0)
            continue;
        ssize_t len = readlinkat(fd, entry->d_name, name, sizeof name - 1);
        name[CF_MAX(len, 0)] = '\0';
        if (len > 0 && faccessat(root_of(shelf), spot_of(shelf, name).bytes, F_OK, 0) == 0)
            cf_buf_add(names, name, (size_t)len + 1);
    }
    closedir(folder);
    return cf_check(&shelf->request->err, names->failed ? -ENOMEM : 0);
}
