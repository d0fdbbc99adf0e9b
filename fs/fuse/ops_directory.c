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
#include "fs/tree/preview.h"

/* In a longer listing, most names would lapse before they were used. */
#define PREVIEWED_BYTES (512U << 10)

typedef struct packed {
    char *bytes;
    size_t used, room;
    cf_buf nodes; /* whose references become the kernel's */
} packed;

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

static void pack_entries(cf_fuse_call *c, const cf_buf *listing, size_t at, cf_preview *preview,
                         packed *out)
{
    for (cf_listed name; cf_listing_next(listing, &at, &name);) {
        struct fuse_entry_param entry = {
            .attr = {.st_ino = name.number, .st_mode = DTTOIF(name.type)}};
        if (fuse_add_direntry_plus(c->req, NULL, 0, name.name, NULL, 0) > out->room - out->used)
            return;
        cf_node *node = name.type != DT_DIR && cf_buf_reserve(&out->nodes, sizeof node) == 0
                            ? cf_preview_find(preview, name.name)
                            : NULL;
        if (node) {
            cf_buf_add(&out->nodes, &node, sizeof node);
            entry = cf_fuse_entry_cached(c->request.fs, node);
        }
        out->used += fuse_add_direntry_plus(c->req, out->bytes + out->used, out->room - out->used,
                                            name.name, &entry, (off_t)at);
    }
}

static void reply_entries(cf_fuse_call *c, const cf_buf *listing, size_t at, packed *out)
{
    cf_fs *fs = c->request.fs;
    cf_preview preview = {.request = &c->request};
    bool held = listing->len <= PREVIEWED_BYTES &&
                cf_kernel_cache_hold(fs, cf_kernel_cache_lease(fs, c->node));

    if (held)
        cf_preview_start(&preview, &c->request, c->node);
    pack_entries(c, listing, at, &preview, out);
    cf_preview_end(&preview);
    if (fuse_reply_buf(c->req, out->bytes, out->used) == -ENOENT)
        for (size_t i = 0; i < out->nodes.len / sizeof(cf_node *); i++)
            cf_node_release(fs, ((cf_node **)out->nodes.data)[i]);
    if (held)
        cf_kernel_cache_done(fs);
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
    packed out = {malloc(room), .room = room};

    int rc = out.bytes ? 0 : -ENOMEM;
    if (rc == 0 && (offset == 0 || handle->listing.len == 0))
        rc = list(&c, handle);
    if (cf_fuse_end(&c, rc)) {
        if ((size_t)offset < handle->listing.len)
            reply_entries(&c, &handle->listing, (size_t)offset, &out);
        else if (handle->borrows)
            reply_end(&c, handle);
        else
            fuse_reply_buf(req, NULL, 0);
    }
    cf_buf_free(&out.nodes);
    free(out.bytes);
}

void cf_fs_add_directory_ops(struct fuse_lowlevel_ops *ops)
{
    ops->opendir = on_opendir;
    ops->readdirplus = on_readdir;
    ops->releasedir = on_releasedir;
}
