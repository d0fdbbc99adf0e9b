#include "fs/file/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "fs/blob/blob_file.h"
#include "fs/compat/scratch.h"
#include "fs/file/reader.h"
#include "fs/file/writer.h"

/* How long lookups wait for a release to begin, after a close that may have been the last. */
#define GRACE (CF_SECOND / 10)
#define UNTIL_RELEASED INT64_MAX

bool cf_handle_writes(const cf_handle *handle)
{
    return (handle->flags & O_ACCMODE) != O_RDONLY || (handle->flags & (O_CREAT | O_TRUNC));
}

static int open_by_kind(cf_request *request, cf_handle *handle)
{
    cf_node *node = handle->node;
    bool writes = cf_handle_writes(handle);

    if (node->read_only && writes)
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
    pthread_mutex_lock(&node->lock);
    int rc = open_by_kind(request, handle);
    if (rc == 0) {
        if (handle->writing)
            cf_last_close_start(&handle->last_close, request->thread, fs->device, node->number);
        pthread_mutex_lock(&fs->lock);
        node->refs++;
        node->writers += handle->writing;
        LIST_INSERT_HEAD(&fs->handles, handle, link);
        pthread_mutex_unlock(&fs->lock);
    }
    pthread_mutex_unlock(&node->lock);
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

/* Locks for a step that may commit. */
static void enter(cf_fs *fs, const cf_handle *handle)
{
    if (handle->ops->blob)
        cf_fs_paths_share(fs);
    pthread_mutex_lock(&handle->node->lock);
}

static int leave(cf_fs *fs, const cf_handle *handle, int rc)
{
    pthread_mutex_unlock(&handle->node->lock);
    if (handle->ops->blob)
        cf_fs_paths_unshare(fs);
    return rc;
}

static void await_release(cf_fs *fs, cf_handle *handle, int64_t until)
{
    pthread_mutex_lock(&fs->lock);
    if (handle->node->pending || handle->node->kind == CF_NODE_SCRATCH) {
        fs->unsettled += handle->awaited_until == 0;
        handle->awaited_until = until;
    }
    pthread_mutex_unlock(&fs->lock);
}

/* Leaves the commit to the release, if that is what comes next. */
static int defer(cf_fs *fs, cf_handle *handle)
{
    handle->perhaps_closed = true;
    await_release(fs, handle, cf_uptime() + GRACE);
    return 0;
}

int cf_handle_write(cf_request *request, cf_handle *handle, uint64_t offset, const void *bytes,
                    size_t len)
{
    int rc = 0;

    if (!handle->ops->write)
        return -EBADF;
    pthread_mutex_lock(&handle->node->lock);
    if (!handle->ops->blob)
        rc =
            cf_check(&request->err, cf_last_close_add_writer(&handle->last_close, request->thread));
    if (rc == 0)
        rc = handle->ops->write(request, handle, offset, bytes, len);
    else
        handle->ops->abandon(request, handle);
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
    enter(request->fs, handle);
    return leave(request->fs, handle, handle->ops->change(request, handle, change));
}

int cf_handle_sync(cf_request *request, cf_handle *handle)
{
    if (handle->node->read_only || cf_store_is_read_only(request->fs->store))
        return 0;
    if (!handle->ops->sync)
        return cf_store_sync(request->fs->store, &request->err);
    enter(request->fs, handle);
    return leave(request->fs, handle, handle->ops->sync(request, handle));
}

/* Whether another open for writing looks the same in /proc. */
static bool has_twin(cf_fs *fs, const cf_handle *handle)
{
    bool found = false;

    pthread_mutex_lock(&fs->lock);
    for (cf_handle *other = LIST_FIRST(&fs->handles); other; other = LIST_NEXT(other, link))
        found |= other != handle && other->writing && other->node->number == handle->node->number;
    pthread_mutex_unlock(&fs->lock);
    return found;
}

static int finish(cf_request *request, cf_handle *handle)
{
    pthread_mutex_lock(&request->fs->lock);
    unsigned writers = handle->node->writers -= handle->writing;
    pthread_mutex_unlock(&request->fs->lock);
    handle->writing = false;
    return writers == 0 || handle->ops->blob ? handle->ops->commit(request, handle) : 0;
}

static int judge_close(cf_request *request, cf_handle *handle, bool exiting)
{
    cf_verdict verdict = cf_last_close_check(&handle->last_close, request->thread);

    /* A bystander that inherited the file, such as a background job, may die without harm. */
    if (exiting && handle->ops->abandon && !handle->ops->blob &&
        (verdict == CF_HELD_BY_NONE ||
         cf_last_close_include(&handle->last_close, request->thread)) &&
        cf_process_was_killed(request->thread) &&
        !cf_last_close_is_idle_fork(&handle->last_close, request->thread)) {
        cf_fail(&request->err, -EINVAL, "the writer was killed by a signal, so nothing changed");
        handle->ops->abandon(request, handle);
    }
    if (verdict == CF_HELD_BY_NONE)
        return finish(request, handle);
    if (verdict == CF_HELD && !has_twin(request->fs, handle))
        return 0;
    if (verdict == CF_HELD && handle->ops->blob)
        return handle->ops->commit(request, handle);
    return defer(request->fs, handle);
}

int cf_handle_flush(cf_request *request, cf_handle *handle)
{
    if (!cf_handle_writes(handle))
        return 0;
    cf_process_state state = cf_process_state_of(request->thread);
    /* A search for holders may be waiting for this execve, with the node's lock. */
    if (state == CF_PROCESS_EXECUTING || state == CF_PROCESS_UNSEEN)
        return defer(request->fs, handle);
    enter(request->fs, handle);
    return leave(request->fs, handle, judge_close(request, handle, state == CF_PROCESS_EXITING));
}

int cf_handle_release(cf_request *request, cf_handle *handle)
{
    cf_fs *fs = request->fs;
    int rc = 0;

    pthread_rwlock_wrlock(&handle->reading);
    pthread_rwlock_unlock(&handle->reading);
    if (cf_handle_writes(handle)) {
        await_release(fs, handle, UNTIL_RELEASED);
        enter(fs, handle);
        rc = leave(fs, handle, finish(request, handle));
    }
    pthread_mutex_lock(&handle->node->lock);
    handle->ops->close(request, handle);
    pthread_mutex_unlock(&handle->node->lock);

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

static int64_t latest_awaited(cf_fs *fs, const char *name)
{
    int64_t latest = 0;

    for (cf_handle *handle = LIST_FIRST(&fs->handles); handle; handle = LIST_NEXT(handle, link))
        if (handle->awaited_until > latest &&
            (!name || strncmp(name, handle->dataset, strlen(handle->dataset)) == 0))
            latest = handle->awaited_until;
    return latest;
}

void cf_handles_settle(cf_fs *fs, const char *name)
{
    if (fs->unsettled == 0)
        return;
    /* Closes that come later are none of this caller's business, and must not starve it. */
    int64_t patience = cf_uptime() + GRACE;
    pthread_mutex_lock(&fs->lock);
    for (;;) {
        int64_t until = latest_awaited(fs, name), now = cf_uptime();
        if (until != UNTIL_RELEASED && CF_MIN(until, patience) <= now)
            break;
        struct timespec wake;
        clock_gettime(CLOCK_MONOTONIC, &wake);
        int64_t nanoseconds = wake.tv_nsec + CF_MIN(until - now, GRACE);
        wake = (struct timespec){wake.tv_sec + nanoseconds / CF_SECOND, nanoseconds % CF_SECOND};
        pthread_cond_clockwait(&fs->released, &fs->lock, CLOCK_MONOTONIC, &wake);
    }
    pthread_mutex_unlock(&fs->lock);
}

void cf_handles_end(cf_fs *fs, bool unmounted)
{
    for (cf_handle *handle; (handle = LIST_FIRST(&fs->handles));) {
        cf_request request = {.fs = fs};
        if (handle->writing && !(unmounted && handle->perhaps_closed) && handle->ops->abandon) {
            cf_fail(&request.err, -EIO, "the mount ended before the file was closed");
            handle->ops->abandon(&request, handle);
        }
        cf_handle_release(&request, handle);
    }
}

int cf_unborn_list(cf_request *request, const cf_node *parent, const char *name, cf_buf *nodes)
{
    cf_fs *fs = request->fs;
    int rc = 0;

    pthread_mutex_lock(&fs->lock);
    for (cf_handle *handle = LIST_FIRST(&fs->handles); handle; handle = LIST_NEXT(handle, link)) {
        cf_node *node = handle->node;
        if (!node->unborn || node->parent != parent || (name && strcmp(node->name, name) != 0) ||
            !(node->attached || node->private))
            continue;
        if ((rc = cf_buf_add(nodes, &node, sizeof node)) < 0)
            break;
        node->refs++;
    }
    pthread_mutex_unlock(&fs->lock);
    return cf_check(&request->err, rc);
}

void cf_unborn_free(cf_fs *fs, cf_buf *nodes)
{
    for (size_t i = 0; i < nodes->len / sizeof(cf_node *); i++)
        cf_node_release(fs, ((cf_node **)nodes->data)[i]);
    cf_buf_free(nodes);
}
