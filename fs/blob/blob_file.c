#include "fs/blob/blob_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/blob/blob_state.h"
#include "fs/compat/hints.h"
#include "fs/compat/process.h"
#include "fs/file/reader.h"
#include "src/base/io.h"

#define PRELOAD_BYTES (256U << 10)

/* The handle keeps node->open as it is, so a read needs no lock. */
static int read_blob(cf_request *request, cf_handle *handle, const cf_read *read)
{
    cf_attrs attrs = cf_node_attrs(request->fs, handle->node);
    cf_overlay *bytes = ((const cf_open_blob *)handle->node->open)->bytes;

    if (bytes)
        return cf_read_through(request, read, cf_pread_overlay, bytes);
    return cf_read_through(request, read, cf_pread_blob, &attrs);
}

static int seek_blob(cf_request *request, cf_handle *handle, uint64_t offset, bool hole,
                     uint64_t *out)
{
    cf_attrs attrs = cf_node_attrs(request->fs, handle->node);
    cf_overlay *bytes = ((const cf_open_blob *)handle->node->open)->bytes, *stored = NULL;
    int rc = bytes ? 0
                   : cf_overlay_new(request->fs->store, attrs.content, attrs.size, &stored,
                                    &request->err);

    if (rc == 0)
        rc = cf_overlay_seek(bytes ? bytes : stored, offset, hole, out, &request->err);
    cf_overlay_free(stored);
    return rc == 0 && (offset >= attrs.size || (!hole && *out >= attrs.size)) ? -ENXIO : rc;
}

/* Readies the file for a change that keeps at most `size` of its bytes. */
static int take_over(cf_request *request, cf_node *node, uint64_t size)
{
    cf_open_blob *file = node->open;
    cf_overlay *bytes;
    int rc = cf_blob_await(request, node);

    if (rc < 0)
        return rc;
    cf_file_prepared_free(&file->prepared);
    if (file->bytes)
        return 0;
    cf_attrs attrs = cf_node_attrs(request->fs, node);
    if ((rc = cf_overlay_new(request->fs->store, attrs.content, attrs.size, &bytes,
                             &request->err)) < 0)
        return cf_blob_fail(request, node, rc);
    file->bytes = bytes;
    file->stored = CF_MIN(size, attrs.size);
    return 0;
}

static int changed(cf_request *request, cf_node *node, int rc)
{
    const cf_open_blob *file = node->open;

    if (rc < 0)
        return cf_blob_fail(request, node, rc);
    uint64_t size = cf_overlay_size(file->bytes);
    int64_t now = cf_now();
    pthread_mutex_lock(&request->fs->lock);
    node->attrs.size = size;
    node->attrs.mtime = node->attrs.ctime = now;
    node->pending = true;
    pthread_mutex_unlock(&request->fs->lock);
    return 0;
}

static int write_blob(cf_request *request, cf_handle *handle, uint64_t offset, const void *bytes,
                      size_t len)
{
    cf_open_blob *file = handle->node->open;
    int rc = take_over(request, handle->node, UINT64_MAX);

    if (rc < 0)
        return rc;
    bool appends = (handle->flags & O_APPEND) && offset >= file->stored;
    file->builds_on |= appends;
    file->rewritten |= !appends;
    return changed(request, handle->node,
                   cf_overlay_write(file->bytes, offset, bytes, len, &request->err));
}

static int truncate_blob(cf_request *request, cf_node *node, uint64_t size)
{
    cf_open_blob *file = node->open;
    int rc = take_over(request, node, size);

    if (rc < 0)
        return rc;
    file->builds_on &= size > 0;
    file->diverged &= size > 0;
    file->rewritten |= size > 0 || !cf_node_flag(request->fs, &node->unborn);
    return changed(request, node, cf_overlay_truncate(file->bytes, size, &request->err));
}

/* No room is set aside, since what a file will take is known only once it is compressed. */
static int allocate_blob(cf_request *request, cf_handle *handle, int mode, uint64_t offset,
                         uint64_t len)
{
    cf_open_blob *file = handle->node->open;
    int action = mode & ~FALLOC_FL_KEEP_SIZE;

    if (action != 0 && action != FALLOC_FL_PUNCH_HOLE && action != FALLOC_FL_ZERO_RANGE)
        return -EOPNOTSUPP;
    int rc = cf_blob_await(request, handle->node);
    uint64_t size = cf_node_attrs(request->fs, handle->node).size;
    uint64_t start = action ? offset : CF_MAX(offset, size);
    uint64_t end = mode & FALLOC_FL_KEEP_SIZE ? CF_MIN(offset + len, size) : offset + len;
    if (rc < 0 || start >= end || (rc = take_over(request, handle->node, UINT64_MAX)) < 0)
        return rc;
    file->rewritten = true;
    return changed(request, handle->node,
                   cf_overlay_zero(file->bytes, start, end - start, &request->err));
}

static int prepare_blob(cf_request *request, cf_handle *handle)
{
    return cf_blob_prepare(request, handle->node);
}

static int commit_blob(cf_request *request, cf_handle *handle)
{
    int rc = cf_blob_store(request, handle->node, 0);

    return CF_MIN(rc, 0);
}

static int sync_blob(cf_request *request, cf_handle *handle)
{
    int rc = cf_blob_store(request, handle->node, CF_TXN_DURABLE);

    return rc == 0 ? cf_store_sync(request->fs->store, &request->err) : CF_MIN(rc, 0);
}

/* What another request is storing is for that one to fail. */
static void abandon_blob(cf_request *request, cf_handle *handle)
{
    if (!((const cf_open_blob *)handle->node->open)->busy &&
        cf_node_flag(request->fs, &handle->node->pending) &&
        cf_node_has_name(request->fs, handle->node))
        cf_blob_fail(request, handle->node, request->err.code);
}

/* A file that has changes to commit takes its mode and time along with them. */
static int set_attributes(cf_request *request, cf_node *node, const cf_setattr *change)
{
    cf_error *err = &request->err;
    cf_fs *fs = request->fs;
    cf_entry entry = {0};
    cf_resolved resolved;
    int64_t ctime = cf_now();

    if (!change->mode && !change->mtime)
        return 0;
    if (!cf_node_flag(fs, &node->pending) && cf_node_has_name(fs, node)) {
        int rc = cf_resolve(request, node, &resolved);
        if (rc < 0)
            return rc;
        cf_change edit = cf_request_change(request, resolved.dataset, 0);
        rc = cf_change_set_file(&edit, resolved.column, resolved.path, change->mode, change->mtime,
                                &entry, err);
        if ((rc = cf_change_commit(&edit, rc, err)) < 0)
            return rc;
        ctime = cf_blob_stored_attrs(request, &entry, cf_node_attrs(fs, node).dataset, 0).ctime;
    }
    pthread_mutex_lock(&fs->lock);
    if (change->mode)
        node->attrs.mode = (node->attrs.mode & S_IFMT) | *change->mode;
    if (change->mtime)
        node->attrs.mtime = *change->mtime;
    node->attrs.ctime = ctime;
    if (entry.content == node->attrs.content)
        node->attrs.version = CF_MAX(node->attrs.version, entry.version);
    pthread_mutex_unlock(&fs->lock);
    return 0;
}

/* Waits for a commit, which would put back the mode and time that it began with. */
static int change_open(cf_request *request, cf_node *node, const cf_setattr *change)
{
    int rc = change->size ? truncate_blob(request, node, *change->size)
                          : cf_blob_await_idle(request, node);

    return rc < 0 ? rc : set_attributes(request, node, change);
}

static int change_blob(cf_request *request, cf_handle *handle, const cf_setattr *change)
{
    return change_open(request, handle->node, change);
}

static int join(cf_request *request, cf_node *node)
{
    cf_attrs attrs = cf_node_attrs(request->fs, node);
    cf_open_blob *file = node->open;

    if (!file) {
        int pin = attrs.content == CF_CONTENT_EMPTY ? -1 : cf_blob_pin(request, &attrs);
        if (pin < 0 && attrs.content != CF_CONTENT_EMPTY)
            return pin;
        if (!(file = node->open = calloc(1, sizeof *file))) {
            cf_store_unlock(pin);
            return cf_check(&request->err, -ENOMEM);
        }
        file->pin = pin;
        file->builds_on = true;
        pthread_cond_init(&file->idle, NULL);
    }
    file->handles++;
    return 0;
}

static void part(cf_fs *fs, cf_node *node)
{
    cf_open_blob *file = node->open;

    if (--file->handles > 0)
        return;
    /* Bytes that were never stored go with the overlay, so no open may find this node again. */
    pthread_mutex_lock(&fs->lock);
    bool lost = node->pending || file->failed || file->diverged;
    node->pending = false;
    node->unborn |= lost;
    pthread_mutex_unlock(&fs->lock);
    if (lost)
        cf_node_detach(fs, node);
    cf_file_prepared_free(&file->prepared);
    cf_overlay_free(file->bytes);
    pthread_cond_destroy(&file->idle);
    cf_store_unlock(file->pin);
    free(file);
    node->open = NULL;
}

static void close_blob(cf_request *request, cf_handle *handle)
{
    part(request->fs, handle->node);
}

static void note_dataset(cf_fs *fs, cf_handle *handle)
{
    cf_request aside = {.fs = fs};
    cf_resolved resolved;

    if (cf_resolve(&aside, handle->node, &resolved) == 0)
        memcpy(handle->dataset, resolved.dataset, sizeof handle->dataset);
}

int cf_blob_open(cf_request *request, cf_handle *handle)
{
    static const cf_handle_ops ops = {
        .blob = true,
        .read = read_blob,
        .write = write_blob,
        .change = change_blob,
        .sync = sync_blob,
        .prepare = prepare_blob,
        .allocate = allocate_blob,
        .seek = seek_blob,
        .commit = commit_blob,
        .abandon = abandon_blob,
        .close = close_blob,
    };
    cf_node *node = handle->node;
    bool unborn = cf_node_flag(request->fs, &node->unborn), first = !node->open;
    bool is_gone = first && (unborn || handle->writing) && !cf_node_has_name(request->fs, node);

    int rc = is_gone ? -ESTALE : join(request, node);
    if (node->private)
        cf_reader_arrive(request, node);
    else if (rc == -ESTALE)
        rc = cf_intent_add(request, cf_node_own_key(request->fs, node), CF_INTENT_SAME_FILE);
    if (rc < 0)
        return rc;
    handle->ops = &ops;
    if (handle->writing)
        note_dataset(request->fs, handle);
    cf_open_blob *file = node->open;
    if ((first && unborn) || (handle->flags & O_TRUNC))
        rc = truncate_blob(request, node, 0);
    if (first && unborn) {
        file->creator = cf_process_of(request->thread);
        /* Had another mount made the file first, this open would have kept its bytes. */
        file->builds_on = !(handle->flags & (O_TRUNC | O_EXCL));
    }
    if (rc < 0)
        part(request->fs, node);
    return rc;
}

void cf_blob_preload(cf_request *request, cf_handle *handle, cf_render_take take, void *context)
{
    cf_node *node = handle->node;

    pthread_mutex_lock(&node->lock);
    const cf_open_blob *file = node->open;
    cf_attrs attrs = cf_node_attrs(request->fs, node);
    cf_read whole = {0, (size_t)attrs.size, take, context};
    /* A failure is left for the read to meet and report. */
    if (!node->opened && file->handles == 1 && !file->bytes && !handle->writing && attrs.size > 0 &&
        attrs.size <= PRELOAD_BYTES)
        cf_read_through(request, &whole, cf_pread_blob, &attrs);
    node->opened = true;
    pthread_mutex_unlock(&node->lock);
}

int cf_blob_commit(cf_request *request, cf_node *node)
{
    pthread_mutex_lock(&node->lock);
    int rc = node->open ? join(request, node) : 1;
    if (rc == 0) {
        rc = cf_blob_store_early(request, node);
        part(request->fs, node);
    }
    pthread_mutex_unlock(&node->lock);
    return CF_MIN(rc, 0);
}

/* Truncating by name is a write of its own. */
static int change_joined(cf_request *request, cf_node *node, const cf_setattr *change)
{
    int rc = join(request, node);

    if (rc < 0)
        return rc;
    if ((rc = change_open(request, node, change)) == 0 && change->size)
        rc = cf_blob_store(request, node, 0);
    part(request->fs, node);
    return CF_MIN(rc, 0);
}

int cf_blob_change(cf_request *request, cf_node *node, const cf_setattr *change)
{
    cf_fs_paths_share(request->fs);
    pthread_mutex_lock(&node->lock);
    int rc = (change->size || node->open ? change_joined : set_attributes)(request, node, change);
    pthread_mutex_unlock(&node->lock);
    cf_fs_paths_unshare(request->fs);
    return rc;
}
