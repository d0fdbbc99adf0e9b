#include "fs/file/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#include "fs/blob/blob_file.h"
#include "fs/compat/callers.h"
#include "fs/compat/scratch.h"
#include "fs/file/locks.h"
#include "fs/file/reader.h"
#include "fs/file/writer.h"
#include "fs/fuse/dropped.h"

bool cf_handle_writes(const cf_handle *handle)
{
    return (handle->flags & O_ACCMODE) != O_RDONLY || (handle->flags & (O_CREAT | O_TRUNC));
}

/* A disk can turn read-only under a mount, after an error. */
static bool disk_is_read_only(const cf_fs *fs)
{
    struct statvfs disk;

    return fstatvfs(cf_store_folder(fs->store, CF_FOLDER_ROOT), &disk) == 0 &&
           (disk.f_flag & ST_RDONLY);
}

static int open_by_kind(cf_request *request, cf_handle *handle)
{
    cf_node *node = handle->node;
    bool writes = cf_handle_writes(handle);

    if (writes && (node->read_only || disk_is_read_only(request->fs)))
        return -EROFS;
    if (node->kind == CF_NODE_BLOB)
        return cf_blob_open(request, handle);
    if (node->kind == CF_NODE_SCRATCH)
        return cf_scratch_open(request, handle);
    if (writes || node->open)
        return cf_writer_open(request, handle);
    return cf_reader_open(request, handle);
}

int cf_handle_open(cf_request *request, cf_node *node, int flags, cf_handle **out)
{
    cf_fs *fs = request->fs;
    cf_handle *handle = *out = calloc(1, sizeof *handle);

    if (!handle)
        return cf_check(&request->err, -ENOMEM);
    handle->node = node;
    handle->reading = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
    handle->flags = flags;
    handle->writing = cf_handle_writes(handle);
    handle->dropped = cf_dropped_count();
    if (handle->writing)
        handle->caller = cf_caller_of(request);
    int rc = cf_request_lock(request, &node->lock);
    if (rc < 0)
        goto out;
    rc = open_by_kind(request, handle);
    if (rc == 0) {
        if (handle->writing)
            cf_last_close_start(&handle->last_close, handle->caller.process, fs->device,
                                node->number);
        pthread_mutex_lock(&fs->lock);
        node->refs++;
        node->writers += handle->writing;
        LIST_INSERT_HEAD(&fs->handles, handle, link);
        pthread_mutex_unlock(&fs->lock);
    }
    pthread_mutex_unlock(&node->lock);
out:
    if (rc < 0) {
        free(handle);
        *out = NULL;
    }
    return rc;
}

int cf_handle_read(cf_request *request, cf_handle *handle, const cf_read *read)
{
    pthread_rwlock_rdlock(&handle->reading);
    int rc = handle->ops->read(request, handle, read);
    pthread_rwlock_unlock(&handle->reading);
    return rc;
}

int cf_handle_seek(cf_request *request, cf_handle *handle, uint64_t offset, bool hole,
                   uint64_t *out)
{
    uint64_t size = cf_node_attrs(request->fs, handle->node).size;

    if (handle->ops->seek)
        return handle->ops->seek(request, handle, offset, hole, out);
    *out = hole ? size : offset;
    return offset < size ? 0 : -ENXIO;
}

/* The node is locked, and is again afterwards. `paths` comes first in the order of locks. */
static int share_paths(cf_request *request, const cf_handle *handle)
{
    if (!handle->ops->blob || pthread_rwlock_tryrdlock(&request->fs->paths) == 0)
        return 0;
    pthread_mutex_unlock(&handle->node->lock);
    int rc = cf_request_lock_paths(request, false);
    pthread_mutex_lock(&handle->node->lock);
    return rc;
}

static void unshare_paths(cf_request *request, const cf_handle *handle)
{
    if (handle->ops->blob)
        cf_fs_paths_unshare(request->fs);
}

/* Runs the commit or the sync, as the work of whoever opened the file. The node is locked. */
static int store(cf_request *request, cf_handle *handle,
                 int (*operation)(cf_request *request, cf_handle *handle))
{
    bool is_pending = cf_node_flag(request->fs, &handle->node->pending);
    int rc = is_pending ? cf_dropped_check(handle->dropped, &request->err) : 0;

    request->caller = handle->caller;
    request->action = handle->action;
    request->step = (cf_step){handle->flags & O_CREAT ? CF_STEP_CREATE : CF_STEP_WRITE,
                              .key = cf_node_own_key(request->fs, handle->node)};
    if (rc == 0 && handle->ops->prepare)
        rc = handle->ops->prepare(request, handle);
    if (rc < 0 || (rc = share_paths(request, handle)) < 0) {
        handle->ops->abandon(request, handle);
        return rc;
    }
    rc = operation(request, handle);
    unshare_paths(request, handle);
    handle->action = request->action;

    return rc;
}

/* Leaves the commit to the release, if that is what comes next. */
static int defer(cf_fs *fs, cf_handle *handle)
{
    handle->perhaps_closed = true;
    cf_handles_await(fs, handle, false);
    return 0;
}

int cf_handle_write(cf_request *request, cf_handle *handle, uint64_t offset, const void *bytes,
                    size_t len)
{
    if (!handle->ops->write)
        return -EBADF;
    int rc = cf_request_lock(request, &handle->node->lock);
    if (rc < 0)
        return rc;

    if (!handle->ops->blob)
        rc =
            cf_check(&request->err, cf_last_close_add_writer(&handle->last_close, request->thread));
    if (rc == 0)
        rc = handle->ops->write(request, handle, offset, bytes, len);
    else
        handle->ops->abandon(request, handle);
    handle->written = true;
    handle->perhaps_closed = false;
    /* A mapping outlived the descriptor, and no close will follow. */
    if (!handle->writing)
        defer(request->fs, handle);
    pthread_mutex_unlock(&handle->node->lock);
    return rc;
}

int cf_handle_change(cf_request *request, cf_handle *handle, const cf_setattr *change)
{
    if (!handle->ops->change)
        return 0;
    int rc = cf_request_lock(request, &handle->node->lock);
    if (rc < 0)
        return rc;
    if ((rc = share_paths(request, handle)) == 0) {
        rc = handle->ops->change(request, handle, change);
        unshare_paths(request, handle);
    }
    pthread_mutex_unlock(&handle->node->lock);
    return rc;
}

int cf_handle_allocate(cf_request *request, cf_handle *handle, int mode, uint64_t offset,
                       uint64_t len)
{
    uint64_t end = offset + len;

    if (handle->ops->allocate) {
        int rc = cf_request_lock(request, &handle->node->lock);
        if (rc < 0)
            return rc;
        rc = handle->ops->allocate(request, handle, mode, offset, len);
        pthread_mutex_unlock(&handle->node->lock);
        return rc;
    }
    if (mode & ~FALLOC_FL_KEEP_SIZE)
        return -EOPNOTSUPP;
    bool grows = mode == 0 && end > cf_node_attrs(request->fs, handle->node).size;
    return grows ? cf_handle_change(request, handle, &(cf_setattr){.size = &end}) : 0;
}

int cf_handle_sync(cf_request *request, cf_handle *handle)
{
    if (handle->node->read_only || cf_store_is_read_only(request->fs->store))
        return 0;
    if (!handle->ops->sync)
        return cf_store_sync(request->fs->store, &request->err);
    int rc = cf_request_lock(request, &handle->node->lock);
    if (rc < 0)
        return rc;
    rc = store(request, handle, handle->ops->sync);
    pthread_mutex_unlock(&handle->node->lock);
    return rc;
}

static int finish(cf_request *request, cf_handle *handle)
{
    pthread_mutex_lock(&request->fs->lock);
    unsigned writers = handle->node->writers -= handle->writing;
    pthread_mutex_unlock(&request->fs->lock);
    /* The kernel sends no fsync of its own for a file that bypasses its cache. */
    int rc = handle->writing && (handle->flags & O_DSYNC)
                 ? store(request, handle, handle->ops->sync)
                 : 0;
    handle->writing = false;
    return rc == 0 && (writers == 0 || handle->ops->blob)
               ? store(request, handle, handle->ops->commit)
               : rc;
}

static int judge_close(cf_request *request, cf_handle *handle, bool exiting)
{
    cf_verdict verdict = cf_last_close_check(&handle->last_close, request->thread,
                                             handle->ops->blob && handle->written);

    if (exiting && handle->ops->abandon && !handle->ops->blob &&
        cf_last_close_is_death(&handle->last_close, request->thread, verdict)) {
        cf_fail(&request->err, -EINVAL, "the writer was killed by a signal, so nothing changed");
        handle->ops->abandon(request, handle);
    }
    if (verdict == CF_HELD_BY_NONE)
        return finish(request, handle);
    if (verdict == CF_HELD && !cf_handles_has_twin(request->fs, handle))
        return 0;
    if (verdict == CF_HELD && handle->ops->blob)
        return store(request, handle, handle->ops->commit);
    return defer(request->fs, handle);
}

int cf_handle_flush(cf_request *request, cf_handle *handle)
{
    if (!cf_handle_writes(handle))
        return 0;
    /* A blob's commit does no harm if more is written after it, so a guess will do. */
    bool is_last =
        handle->ops->blob && handle->caller.copies && request->thread == handle->caller.process;
    cf_process_state state = is_last ? CF_PROCESS_RUNNING : cf_process_state_of(request->thread);
    /* A search for holders may be waiting for this execve, with the node's lock. */
    if (state == CF_PROCESS_EXECUTING || state == CF_PROCESS_UNSEEN)
        return defer(request->fs, handle);
    int rc = cf_request_lock(request, &handle->node->lock);
    if (rc < 0)
        return rc;
    rc = is_last ? finish(request, handle)
                 : judge_close(request, handle, state == CF_PROCESS_EXITING);
    pthread_mutex_unlock(&handle->node->lock);
    return rc;
}

int cf_handle_release(cf_request *request, cf_handle *handle)
{
    cf_fs *fs = request->fs;
    int rc = 0;

    pthread_rwlock_wrlock(&handle->reading);
    pthread_rwlock_unlock(&handle->reading);
    if (cf_handle_writes(handle))
        cf_handles_await(fs, handle, true);
    pthread_mutex_lock(&handle->node->lock);
    if (cf_handle_writes(handle))
        rc = finish(request, handle);
    handle->ops->close(request, handle);
    pthread_mutex_unlock(&handle->node->lock);

    cf_locks_release(fs, handle);
    pthread_mutex_lock(&fs->lock);
    LIST_REMOVE(handle, link);
    if (handle->awaited_until) {
        fs->unsettled--;
        pthread_cond_broadcast(&fs->released);
    }
    pthread_mutex_unlock(&fs->lock);
    cf_node_release(fs, handle->node);
    cf_last_close_free(&handle->last_close);
    cf_buf_free(&handle->listing);
    free(handle);
    return rc;
}
