#include "fs/compat/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fs/compat/basis.h"
#include "fs/compat/scratch_rename.h"
#include "fs/compat/scratch_store.h"
#include "fs/tree/refuse.h"
#include "fs/tree/resolve.h"
#include "src/base/io.h"

bool cf_is_scratch_name(const cf_node *parent, const char *name)
{
    /* In a dataset, these are names that a column may have. */
    static const char *const endings[] = {".tmp", ".temp", ".bak",  ".new",
                                          ".old", ".orig", ".part", ".partial"};
    const char *ending = strrchr(name, '.');

    if (name[0] == '.' || name[strlen(name) - 1] == '~')
        return true;
    for (size_t i = 0; cf_holds_tables(parent) && ending && i < CF_COUNT(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    return false;
}

bool cf_is_temporary(int flags, uint32_t mode)
{
    return (flags & O_ACCMODE) == O_RDWR && (flags & O_EXCL) && (mode & 0777) == 0600;
}

/* Gives the store that a node lies in, and its name there. */
static int locate(cf_request *request, const cf_node *node, cf_scratch_store *out,
                  char name[PATH_MAX])
{
    cf_node *parent = cf_node_whereabouts(request->fs, node, name);
    int rc = cf_scratch_store_of(request, parent, out);

    cf_node_release(request->fs, parent);
    return rc;
}

/* Returns a descriptor or -errno: -ESTALE if the name is another file's by now, as it may be when a
 * removed file is opened again through /dev/fd. */
static int open_node(cf_request *request, const cf_node *node, int flags)
{
    char name[PATH_MAX];
    cf_scratch_store scratch;
    cf_attrs found;

    int fd = locate(request, node, &scratch, name);
    if (fd < 0 || (fd = cf_scratch_store_open(&scratch, name, flags, 0)) < 0)
        return fd;
    int rc = cf_scratch_store_describe(request, fd, &found);
    if (rc == 0 && found.content == cf_node_attrs(request->fs, node).content)
        return fd;
    cf_io_close(fd);
    return rc < 0 ? rc : -ESTALE;
}

static int refresh(cf_request *request, cf_node *node, int fd)
{
    cf_attrs attrs;
    int rc = cf_scratch_store_describe(request, fd, &attrs);

    if (rc == 0)
        cf_node_update(request->fs, node, &attrs);
    return rc;
}

int cf_scratch_create(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
                      cf_node **out)
{
    cf_scratch_store scratch;
    cf_attrs attrs;

    int fd = cf_scratch_store_of(request, parent, &scratch);
    if (fd < 0 ||
        (fd = cf_scratch_store_open(&scratch, name, O_RDWR | O_CREAT | O_TRUNC, mode)) < 0)
        return fd;
    int rc = cf_scratch_store_describe(request, fd, &attrs);
    cf_io_close(fd);
    return rc < 0 ? rc : cf_node_create(request, parent, name, &attrs, out);
}

static int pread_fd(cf_request *request, void *fd, uint64_t offset, void *buf, size_t len,
                    size_t *got)
{
    return cf_scratch_check(request, cf_io_read_at(*(int *)fd, offset, buf, len, got));
}

static int read_scratch(cf_request *request, cf_handle *handle, const cf_read *read)
{
    return cf_read_through(request, read, pread_fd, &handle->fd);
}

static int write_scratch(cf_request *request, cf_handle *handle, uint64_t offset, const void *bytes,
                         size_t len)
{
    int rc = cf_scratch_check(request, cf_io_write_at(handle->fd, offset, bytes, len));

    return rc < 0 ? rc : refresh(request, handle->node, handle->fd);
}

static int change_fd(cf_request *request, cf_node *node, int fd, const cf_setattr *change)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_OMIT}};

    if (change->mtime)
        times[1] = cf_timespec_of(*change->mtime);
    /* The daemon must be able to open it again. */
    if ((change->size && ftruncate(fd, (off_t)*change->size) < 0) ||
        (change->mode && fchmod(fd, (*change->mode & 0777) | 0600) < 0) || futimens(fd, times) < 0)
        return cf_scratch_check(request, -errno);
    return refresh(request, node, fd);
}

static int change_scratch(cf_request *request, cf_handle *handle, const cf_setattr *change)
{
    return change_fd(request, handle->node, handle->fd, change);
}

int cf_scratch_change(cf_request *request, cf_node *node, const cf_setattr *change)
{
    if (!cf_node_flag(request->fs, &node->attached))
        return 0;
    int fd = open_node(request, node, O_RDWR);
    if (fd < 0)
        return fd;
    int rc = change_fd(request, node, fd, change);
    cf_io_close(fd);
    return rc;
}

static int sync_scratch(cf_request *request, cf_handle *handle)
{
    return cf_scratch_check(request, cf_io_sync(handle->fd));
}

/* A scratch node is pending if it was renamed to a column or a table while it was being written. */
static int commit_scratch(cf_request *request, cf_handle *handle)
{
    if (!cf_node_flag(request->fs, &handle->node->pending))
        return 0;
    int rc = cf_scratch_finish_rename(request, handle->node, handle->fd);
    cf_node_set_flag(request->fs, &handle->node->pending, false);
    return rc;
}

static void abandon_scratch(cf_request *request, cf_handle *handle)
{
    cf_spool *bytes = NULL;

    if (!cf_node_flag(request->fs, &handle->node->pending))
        return;
    cf_spool_from_fd(cf_store_folder(request->fs->store, CF_FOLDER_TMP), handle->fd, &bytes, NULL);
    cf_refuse(request, handle->node, NULL, request->err.code, bytes);
    cf_spool_free(bytes);
    cf_node_set_flag(request->fs, &handle->node->pending, false);
}

static void close_scratch(cf_request *request, cf_handle *handle)
{
    (void)request;
    cf_io_close(handle->fd);
}

static int begin_writing(cf_request *request, const cf_handle *handle, const char *dataset)
{
    char name[PATH_MAX];
    cf_scratch_store scratch;

    int rc = locate(request, handle->node, &scratch, name);
    if (rc == 0)
        rc = cf_basis_note(&scratch, name, dataset, 0);
    if (rc == 0 && (handle->flags & O_TRUNC) && ftruncate(handle->fd, 0) < 0)
        rc = cf_scratch_check(request, -errno);
    return rc;
}

int cf_scratch_open(cf_request *request, cf_handle *handle)
{
    static const cf_handle_ops ops = {
        .read = read_scratch,
        .write = write_scratch,
        .change = change_scratch,
        .sync = sync_scratch,
        .commit = commit_scratch,
        .abandon = abandon_scratch,
        .close = close_scratch,
    };
    bool writes = cf_handle_writes(handle);
    cf_resolved resolved;

    handle->ops = &ops;
    int rc = cf_resolve(request, handle->node, &resolved);
    if (rc < 0 ||
        (rc = handle->fd = open_node(request, handle->node, writes ? O_RDWR : O_RDONLY)) < 0)
        return rc;
    memcpy(handle->dataset, resolved.dataset, sizeof handle->dataset);
    rc = writes ? begin_writing(request, handle, resolved.dataset) : 0;
    if (rc < 0 || (rc = refresh(request, handle->node, handle->fd)) < 0)
        cf_io_close(handle->fd);
    return rc;
}

int cf_scratch_remove(cf_request *request, cf_node *parent, const char *name)
{
    cf_scratch_store scratch;
    int rc = cf_scratch_store_of(request, parent, &scratch);

    if (rc == 0)
        rc = cf_scratch_store_remove(&scratch, name);
    if (rc == 0)
        cf_basis_move(&scratch, name, NULL);
    return rc;
}
