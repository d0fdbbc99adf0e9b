#include "fs/blob/blob_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/compat/hints.h"
#include "fs/file/reader.h"
#include "fs/fuse/dropped.h"
#include "fs/tree/refuse.h"
#include "src/base/io.h"
#include "src/blob/content.h"

#define PRELOAD_BYTES (256U << 10)

/* The bytes are the stored content until the first change, and the spool's from then on. */
typedef struct blob {
    unsigned handles;
    int pin;
    cf_spool *bytes;
    uint64_t stored; /* how many of them the store has */
    bool builds_on;  /* what is stored, so another mount's change to that must not be undone */
    bool rewritten;  /* other than by appending, since the last commit */
    bool diverged;   /* the stored file has another mount's appends, which the spool lacks */
    pid_t creator;
    unsigned dropped; /* cf_dropped_count when its writers began */
    int failed;       /* a write or a commit did, so the bytes are not what the writer meant */
} blob;

static int read_blob(cf_request *request, cf_handle *handle, const cf_read *read)
{
    cf_node *node = handle->node;

    pthread_mutex_lock(&node->lock);
    cf_spool *bytes = ((const blob *)node->open)->bytes;
    cf_attrs attrs = cf_node_attrs(request->fs, node);
    pthread_mutex_unlock(&node->lock);
    if (bytes)
        return cf_read_through(request, read, cf_pread_spool, bytes);
    return cf_read_through(request, read, cf_pread_blob, &attrs);
}

/* Makes the spool, with at most `size` of the stored bytes. */
static int take_over(cf_request *request, cf_node *node, uint64_t size)
{
    blob *file = node->open;
    cf_spool *bytes;

    if (file->bytes)
        return 0;
    cf_attrs attrs = cf_node_attrs(request->fs, node);
    int rc =
        cf_spool_new(cf_store_folder(request->fs->store, CF_FOLDER_TMP), &bytes, &request->err);
    if (rc == 0)
        rc = cf_spool_copy_in(request, bytes, CF_MIN(size, attrs.size), cf_pread_blob, &attrs);
    if (rc < 0) {
        cf_spool_free(bytes);
        return rc;
    }
    file->bytes = bytes;
    file->stored = cf_spool_size(bytes);
    file->builds_on = file->stored > 0;
    return 0;
}

/* Parts the node from its name, so that the next lookup finds what is stored. */
static int fail(cf_request *request, cf_node *node, int rc)
{
    blob *file = node->open;

    file->failed = cf_refuse(request, node, NULL, rc, file->bytes);
    cf_node_detach(request->fs, node);
    cf_node_set_flag(request->fs, &node->pending, false);
    return rc;
}

static int changed(cf_request *request, cf_node *node, int rc)
{
    const blob *file = node->open;

    if (rc < 0)
        return fail(request, node, rc);
    uint64_t size = cf_spool_size(file->bytes);
    int64_t now = cf_now();
    pthread_mutex_lock(&request->fs->lock);
    node->attrs.size = size;
    node->attrs.mtime = now;
    node->pending = true;
    pthread_mutex_unlock(&request->fs->lock);
    return 0;
}

static int failed_before(cf_request *request, const blob *file)
{
    request->noted = true;
    return file->failed;
}

static int write_blob(cf_request *request, cf_handle *handle, uint64_t offset, const void *bytes,
                      size_t len)
{
    blob *file = handle->node->open;
    bool appends = (handle->flags & O_APPEND) && offset >= file->stored;

    if (file->failed)
        return failed_before(request, file);
    int rc = take_over(request, handle->node, UINT64_MAX);
    if (rc == 0)
        rc = cf_spool_write(file->bytes, offset, bytes, len, &request->err);
    file->builds_on |= appends;
    file->rewritten |= !appends;
    return changed(request, handle->node, rc);
}

static int truncate_blob(cf_request *request, cf_node *node, uint64_t size)
{
    blob *file = node->open;

    if (file->failed)
        return failed_before(request, file);
    int rc = take_over(request, node, size);
    if (rc == 0)
        rc = cf_spool_truncate(file->bytes, size, &request->err);
    file->builds_on &= size > 0;
    file->diverged &= size > 0;
    file->rewritten |= !cf_node_flag(request->fs, &node->unborn);
    return changed(request, node, rc);
}

static int put(cf_request *request, cf_node *node, unsigned flags)
{
    cf_fs *fs = request->fs;
    blob *file = node->open;
    cf_attrs attrs = cf_node_attrs(fs, node);
    cf_former former = {0};
    cf_entry entry;
    cf_resolved resolved;

    int rc = cf_resolve(request, node, &resolved);
    if (rc < 0)
        return rc;
    if (cf_node_flag(fs, &node->unborn))
        cf_former_find(fs, file->creator, cf_reader_key(fs, node), &former);
    cf_change edit = cf_request_change(request, resolved.dataset, flags);
    cf_file_write write = {
        .path = resolved.path,
        .mode = attrs.mode,
        .mtime = attrs.mtime,
        .bytes = file->bytes,

        .former = former.row,
    };
    if (file->builds_on)
        edit.expect =
            (cf_expect){.column = resolved.column, .path = resolved.path, .content = attrs.content};
    rc = file->diverged
             ? cf_fail(&request->err, -ESTALE, "another mount has changed the file")
             : cf_change_commit(
                   &edit, cf_change_put_file(&edit, resolved.column, &write, &entry, &request->err),
                   &request->err);
    if (rc == -ESTALE && !file->rewritten) {
        file->diverged = true;
        rc = cf_blob_append_again(request, &resolved, flags, &write, file->stored);
    }
    if (rc < 0)
        return rc;
    file->stored = cf_spool_size(file->bytes);
    file->rewritten = false;
    pthread_mutex_lock(&fs->lock);
    if (!file->diverged)
        node->attrs = cf_blob_attrs(&entry, attrs.dataset, entry.version);
    node->pending = node->unborn = false;
    pthread_mutex_unlock(&fs->lock);
    return 0;
}

/* Returns 1 if it made a version. A file that was removed while open has nowhere to go. */
static int commit(cf_request *request, cf_node *node, unsigned flags)
{
    const blob *file = node->open;

    if (file && file->failed)
        return failed_before(request, file);
    if (!file || !cf_node_flag(request->fs, &node->pending) || !cf_node_has_name(request->fs, node))
        return 0;
    int rc = cf_dropped_check(file->dropped, &request->err);
    if (rc == 0)
        rc = put(request, node, flags);
    return rc < 0 ? fail(request, node, rc) : 1;
}

static int commit_blob(cf_request *request, cf_handle *handle)
{
    int rc = commit(request, handle->node, 0);

    return CF_MIN(rc, 0);
}

int cf_blob_commit(cf_request *request, cf_node *node)
{
    pthread_mutex_lock(&node->lock);
    int rc = commit(request, node, 0);
    pthread_mutex_unlock(&node->lock);
    return CF_MIN(rc, 0);
}

static int sync_blob(cf_request *request, cf_handle *handle)
{
    int rc = commit(request, handle->node, CF_TXN_DURABLE);

    return rc == 0 ? cf_store_sync(request->fs->store, &request->err) : CF_MIN(rc, 0);
}

static void abandon_blob(cf_request *request, cf_handle *handle)
{
    if (cf_node_flag(request->fs, &handle->node->pending) &&
        cf_node_has_name(request->fs, handle->node))
        fail(request, handle->node, request->err.code);
}

/* A file that has changes to commit takes its mode and time along with them. */
static int set_attributes(cf_request *request, cf_node *node, const cf_setattr *change)
{
    cf_fs *fs = request->fs;
    cf_entry entry = {0};
    cf_resolved resolved;

    if (!change->mode && !change->mtime)
        return 0;
    if (!cf_node_flag(fs, &node->pending) && cf_node_has_name(fs, node)) {
        int rc = cf_resolve(request, node, &resolved);
        cf_change edit = cf_request_change(request, resolved.dataset, 0);
        if (rc < 0 || (rc = cf_change_commit(
                           &edit,
                           cf_change_set_file(&edit, resolved.column, resolved.path, change->mode,
                                              change->mtime, &entry, &request->err),
                           &request->err)) < 0)
            return rc;
    }
    pthread_mutex_lock(&fs->lock);
    if (change->mode)
        node->attrs.mode = (node->attrs.mode & S_IFMT) | *change->mode;
    if (change->mtime)
        node->attrs.mtime = *change->mtime;
    if (entry.content == node->attrs.content)
        node->attrs.version = CF_MAX(node->attrs.version, entry.version);
    pthread_mutex_unlock(&fs->lock);
    return 0;
}

static int change_blob(cf_request *request, cf_handle *handle, const cf_setattr *change)
{
    int rc = change->size ? truncate_blob(request, handle->node, *change->size) : 0;

    return rc < 0 ? rc : set_attributes(request, handle->node, change);
}

static int join(cf_request *request, cf_node *node)
{
    cf_attrs attrs = cf_node_attrs(request->fs, node);
    blob *file = node->open;

    if (!file) {
        int pin = attrs.content == CF_CONTENT_EMPTY ? -1 : cf_blob_pin(request, &attrs);
        if (pin < 0 && attrs.content != CF_CONTENT_EMPTY)
            return pin;
        if (!(file = node->open = calloc(1, sizeof *file))) {
            cf_store_unlock(pin);
            return cf_check(&request->err, -ENOMEM);
        }
        file->pin = pin;
    }
    if (file->handles++ == 0 || (node->writers == 0 && !cf_node_flag(request->fs, &node->pending)))
        file->dropped = cf_dropped_count();
    return 0;
}

static void part(cf_fs *fs, cf_node *node)
{
    blob *file = node->open;

    if (--file->handles > 0)
        return;
    /* Bytes that were never stored go with the spool, so no open may find this node again. */
    pthread_mutex_lock(&fs->lock);
    bool lost = node->pending || file->failed || file->diverged;
    node->pending = false;
    node->unborn |= lost;
    pthread_mutex_unlock(&fs->lock);
    if (lost)
        cf_node_detach(fs, node);
    cf_spool_free(file->bytes);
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
        rc = cf_intent_add(request, cf_reader_key(request->fs, node), CF_INTENT_SAME_FILE);
    if (rc < 0)
        return rc;
    handle->ops = &ops;
    if (handle->writing)
        note_dataset(request->fs, handle);
    blob *file = node->open;
    if ((first && unborn) || (handle->flags & O_TRUNC))
        rc = truncate_blob(request, node, 0);
    if (first && unborn) {
        file->creator = cf_process_of(request->thread);
        file->builds_on = (handle->flags & (O_APPEND | O_TRUNC)) == O_APPEND;
    }
    if (rc < 0)
        part(request->fs, node);
    return rc;
}

void cf_blob_preload(cf_request *request, cf_handle *handle, cf_render_take take, void *context)
{
    cf_node *node = handle->node;

    pthread_mutex_lock(&node->lock);
    const blob *file = node->open;
    cf_attrs attrs = cf_node_attrs(request->fs, node);
    cf_read whole = {0, (size_t)attrs.size, take, context};
    /* A failure is left for the read to meet and report. */
    if (!node->opened && file->handles == 1 && !file->bytes && !handle->writing && attrs.size > 0 &&
        attrs.size <= PRELOAD_BYTES)
        cf_read_through(request, &whole, cf_pread_blob, &attrs);
    node->opened = true;
    pthread_mutex_unlock(&node->lock);
}

/* Truncating by name is a write of its own. */
static int truncate_by_name(cf_request *request, cf_node *node, const cf_setattr *change)
{
    int rc = join(request, node);

    if (rc < 0)
        return rc;
    if ((rc = truncate_blob(request, node, *change->size)) == 0 &&
        (rc = set_attributes(request, node, change)) == 0)
        rc = commit(request, node, 0);
    part(request->fs, node);
    return CF_MIN(rc, 0);
}

int cf_blob_change(cf_request *request, cf_node *node, const cf_setattr *change)
{
    cf_fs_paths_share(request->fs);
    pthread_mutex_lock(&node->lock);
    int rc = (change->size ? truncate_by_name : set_attributes)(request, node, change);
    pthread_mutex_unlock(&node->lock);
    cf_fs_paths_unshare(request->fs);
    return rc;
}
