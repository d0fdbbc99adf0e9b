/* Handlers for open directories.
 *
 * An offset is a position in the handle's listing. The kernel may leave its cache at any offset, so
 * a listing that it caches stays with the node, and one handle at a time borrows both. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fs/fuse/call.h"
#include "fs/fuse/kernel_cache.h"
#include "fs/fuse/ops.h"
#include "fs/tree/listing.h"

/* Returns whether what the kernel has cached still holds. */
static bool borrow(cf_fs *fs, cf_handle *handle, uint64_t period)
{
    cf_node *node = handle->node;

    pthread_mutex_lock(&fs->lock);
    handle->borrows = period && !node->lent;
    bool holds = !handle->borrows || node->listed == period;
    if (handle->borrows) {
        node->lent = true;
        handle->listing = node->listing;
        node->listing = (cf_buf){0};
    }
    pthread_mutex_unlock(&fs->lock);
    if (!holds)
        cf_buf_clear(&handle->listing);
    return holds;
}

static void release(cf_request *request, cf_handle *handle)
{
    pthread_mutex_lock(&request->fs->lock);
    if (handle->borrows) {
        handle->node->lent = false;
        handle->node->listing = handle->listing;
        handle->listing = (cf_buf){0};
    }
    pthread_mutex_unlock(&request->fs->lock);
    cf_handle_release(request, handle);
}

static void on_opendir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);
    uint64_t period = cf_kernel_cache_lease(c.request.fs, c.node);
    cf_handle *handle = NULL;
    int rc = cf_fuse_refresh(&c);

    if (rc == 0)
        rc = cf_handle_open(&c.request, c.node, O_RDONLY | O_DIRECTORY, &handle);
    if (!cf_fuse_end(&c, rc) || !handle)
        return;
    file->fh = (uintptr_t)handle;
    file->keep_cache = borrow(c.request.fs, handle, period);
    file->cache_readdir = handle->borrows;
    if (fuse_reply_open(req, file) == -ENOENT)
        release(&c.request, handle);
}

static void on_releasedir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);

    release(&c.request, cf_fuse_handle(file));
    cf_reply_status(&c, 0);
}

static size_t pack_entries(fuse_req_t req, const cf_buf *listing, size_t at, char *out, size_t room)
{
    size_t used = 0;

    for (cf_listed entry; cf_listing_next(listing, &at, &entry);) {
        struct stat status = {.st_ino = entry.number, .st_mode = DTTOIF(entry.type)};
        size_t len =
            fuse_add_direntry(req, out + used, room - used, entry.name, &status, (off_t)at);
        if (len > room - used)
            break;
        used += len;
    }
    return used;
}

/* The kernel takes an empty answer to mean that its cache is whole. */
static void reply_end(cf_fuse_call *c, const cf_handle *handle)
{
    cf_fs *fs = c->request.fs;
    bool holds = cf_kernel_cache_hold(fs, handle->period);

    pthread_mutex_lock(&fs->lock);
    c->node->listed = holds ? handle->period : 0;
    c->node->cached_until = holds ? INT64_MAX : 0;
    pthread_mutex_unlock(&fs->lock);
    if (!holds)
        fuse_lowlevel_notify_inval_inode(fs->session, (uintptr_t)c->node, 0, 0);
    fuse_reply_buf(c->req, NULL, 0);
    if (holds)
        cf_kernel_cache_done(fs);
}

static int list(cf_fuse_call *c, cf_handle *handle)
{
    cf_fs *fs = c->request.fs;

    if (handle->borrows) {
        handle->period = cf_kernel_cache_lease(fs, c->node);
        pthread_mutex_lock(&fs->lock);
        c->node->listed = 0;
        pthread_mutex_unlock(&fs->lock);
    }
    return cf_listing(&c->request, c->node, &handle->listing);
}

static void on_readdir(fuse_req_t req, fuse_ino_t id, size_t room, off_t offset,
                       struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);
    cf_handle *handle = cf_fuse_handle(file);
    char *out = malloc(room);

    int rc = out ? 0 : -ENOMEM;
    if (rc == 0 && (offset == 0 || handle->listing.len == 0))
        rc = list(&c, handle);
    if (cf_fuse_end(&c, rc)) {
        size_t used = pack_entries(req, &handle->listing, (size_t)offset, out, room);
        if (used == 0 && handle->borrows)
            reply_end(&c, handle);
        else
            fuse_reply_buf(req, out, used);
    }
    free(out);
}

void cf_fs_add_directory_ops(struct fuse_lowlevel_ops *ops)
{
    ops->opendir = on_opendir;
    ops->readdir = on_readdir;
    ops->releasedir = on_releasedir;
}
