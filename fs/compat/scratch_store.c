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
#define NOTE ".note"

typedef struct spot {
    char bytes[80], label[80 + sizeof LABEL], note[80 + sizeof NOTE];
} spot;

static spot spot_of(const cf_scratch_store *scratch, const char *name)
{
    XXH128_hash_t hash = XXH3_128bits(name, strlen(name));
    spot at;

    snprintf(at.bytes, sizeof at.bytes, FOLDER "/%" PRId64 "-%016" PRIx64 "%016" PRIx64,
             scratch->dataset, hash.high64, hash.low64);
    snprintf(at.label, sizeof at.label, "%s" LABEL, at.bytes);
    snprintf(at.note, sizeof at.note, "%s" NOTE, at.bytes);
    return at;
}

static int root_of(const cf_scratch_store *scratch)
{
    return cf_store_folder(scratch->request->fs->store, CF_FOLDER_ROOT);
}

int cf_scratch_check(cf_request *request, int rc)
{
    return rc < 0 ? cf_fail(&request->err, rc, "cannot use a scratch file: %s", strerror(-rc)) : rc;
}

static int failure(cf_request *request)
{
    return cf_scratch_check(request, errno ? -errno : -EIO);
}

static int open_file(const cf_scratch_store *scratch, const char *path, int flags)
{
    int fd = cf_store_open_file(scratch->request->fs->store, CF_FOLDER_ROOT, path, flags);

    return cf_scratch_check(scratch->request, fd);
}

int cf_scratch_store_of(cf_request *request, const cf_node *directory, cf_scratch_store *out)
{
    cf_version head = {0};
    cf_resolved resolved;

    int rc = cf_resolve(request, directory, &resolved);
    if (rc == 0 && resolved.dataset[0])
        rc = cf_resolved_head(request, resolved.dataset, &head);
    *out = (cf_scratch_store){request, head.dataset};
    return rc;
}

static cf_attrs attrs_of(const struct stat *status)
{
    return (cf_attrs){
        .kind = CF_NODE_SCRATCH,
        .mode = status->st_mode,
        .mtime = status->st_mtim.tv_sec * CF_SECOND + status->st_mtim.tv_nsec,
        .size = (uint64_t)status->st_size,
        .content = status->st_ino,
    };
}

int cf_scratch_store_find(const cf_scratch_store *scratch, const char *name, cf_attrs *out)
{
    struct stat status;

    if (fstatat(root_of(scratch), spot_of(scratch, name).bytes, &status, 0) < 0)
        return failure(scratch->request);
    *out = attrs_of(&status);
    return 0;
}

int cf_scratch_store_describe(cf_request *request, int fd, cf_attrs *out)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return failure(request);
    *out = attrs_of(&status);
    return 0;
}

/* The label comes first and goes last, so a crash leaves no bytes that cannot be listed. */
static int label(const cf_scratch_store *scratch, const char *name)
{
    if (strlen(name) > CF_NAME_MAX)
        return cf_fail(&scratch->request->err, -ENAMETOOLONG, "a name may have %d bytes",
                       CF_NAME_MAX);
    if (cf_store_make_folder(scratch->request->fs->store, FOLDER) < 0 ||
        (symlinkat(name, root_of(scratch), spot_of(scratch, name).label) < 0 && errno != EEXIST))
        return failure(scratch->request);
    return 0;
}

int cf_scratch_store_open(const cf_scratch_store *scratch, const char *name, int flags,
                          uint32_t mode)
{
    int rc = flags & O_CREAT ? label(scratch, name) : 0;

    if (rc < 0)
        return rc;
    if (flags & O_CREAT)
        cf_scratch_note_remove(scratch, name);
    int fd = open_file(scratch, spot_of(scratch, name).bytes, flags);
    if (fd < 0 || !(flags & O_CREAT) || fchmod(fd, (mode & 0777) | 0600) == 0)
        return fd;
    cf_io_close(fd);
    return failure(scratch->request);
}

int cf_scratch_store_rename(const cf_scratch_store *scratch, const char *from, const char *to)
{
    spot old = spot_of(scratch, from);
    int root = root_of(scratch), rc = label(scratch, to);

    if (rc < 0)
        return rc;
    if (renameat(root, old.bytes, root, spot_of(scratch, to).bytes) < 0)
        return failure(scratch->request);
    cf_scratch_note_remove(scratch, to);
    renameat(root, old.note, root, spot_of(scratch, to).note);
    unlinkat(root, old.label, 0);
    return 0;
}

int cf_scratch_store_remove(const cf_scratch_store *scratch, const char *name)
{
    spot at = spot_of(scratch, name);

    if (unlinkat(root_of(scratch), at.bytes, 0) < 0)
        return failure(scratch->request);
    unlinkat(root_of(scratch), at.note, 0);
    unlinkat(root_of(scratch), at.label, 0);
    return 0;
}

int cf_scratch_note_open(const cf_scratch_store *scratch, const char *name, bool writing)
{
    if (writing && cf_store_make_folder(scratch->request->fs->store, FOLDER) < 0)
        return failure(scratch->request);
    return open_file(scratch, spot_of(scratch, name).note,
                     writing ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY);
}

bool cf_scratch_note_remove(const cf_scratch_store *scratch, const char *name)
{
    return unlinkat(root_of(scratch), spot_of(scratch, name).note, 0) == 0;
}

int cf_scratch_store_list(const cf_scratch_store *scratch, cf_buf *names)
{
    int fd = openat(root_of(scratch), FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    char prefix[32], name[CF_NAME_MAX + 1];

    if (!folder) {
        cf_io_close(fd);
        return errno == ENOENT ? 0 : failure(scratch->request);
    }
    size_t prefix_len = (size_t)snprintf(prefix, sizeof prefix, "%" PRId64 "-", scratch->dataset);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strncmp(entry->d_name, prefix, prefix_len) != 0)
            continue;
        ssize_t len = readlinkat(fd, entry->d_name, name, sizeof name - 1);
        name[CF_MAX(len, 0)] = '\0';
        if (len > 0 && faccessat(root_of(scratch), spot_of(scratch, name).bytes, F_OK, 0) == 0)
            cf_buf_add(names, name, (size_t)len + 1);
    }
    closedir(folder);
    return cf_check(&scratch->request->err, names->failed ? -ENOMEM : 0);
}
