/* Storing what was written to an open blob file. */
#include <errno.h>

#include "codec/delta/cdc.h"
#include "fs/blob/blob_state.h"
#include "fs/compat/hints.h"
#include "fs/tree/refuse.h"
#include "src/base/cancel.h"

int cf_blob_await_idle(cf_request *request, cf_node *node)
{
    cf_open_blob *file = node->open;
    int rc = 0;

    while (file->busy && (rc = cf_cancel_check(&request->err)) == 0) {
        struct timespec until = cf_deadline(CF_POLL_MS);
        pthread_cond_timedwait(&file->idle, &node->lock, &until);
    }
    return rc;
}

int cf_blob_await(cf_request *request, cf_node *node)
{
    const cf_open_blob *file = node->open;
    int rc = cf_blob_await_idle(request, node);

    return rc < 0 || !file->failed ? rc : cf_refuse_again(request, file->failed);
}

static void begin_work(cf_node *node)
{
    ((cf_open_blob *)node->open)->busy = true;
    pthread_mutex_unlock(&node->lock);
}

static void end_work(cf_node *node)
{
    cf_open_blob *file = node->open;

    pthread_mutex_lock(&node->lock);
    file->busy = false;
    pthread_cond_broadcast(&file->idle);
}

int cf_blob_fail(cf_request *request, cf_node *node, int rc)
{
    cf_open_blob *file = node->open;
    bool keeps = file->bytes && rc != -ENOSPC && rc != -EDQUOT;

    cf_file_prepared_free(&file->prepared);
    file->failed =
        cf_refuse(request, node, NULL, rc, keeps ? cf_overlay_flatten(file->bytes) : NULL);
    cf_node_detach(request->fs, node);
    cf_node_set_flag(request->fs, &node->pending, false);
    return rc;
}

/* A file that was removed while open has nowhere to go. */
static bool has_changes(cf_fs *fs, cf_node *node)
{
    return cf_node_flag(fs, &node->pending) && cf_node_has_name(fs, node);
}

/* The file's name may change meanwhile, and only guides the search for a base. So a failure is left
 * for the commit to meet, unless it was a cancellation. */
int cf_blob_prepare(cf_request *request, cf_node *node)
{
    cf_open_blob *file = node->open;
    cf_resolved resolved;

    if (file->busy || file->diverged || file->prepared.writer || !file->bytes ||
        !has_changes(request->fs, node) || cf_resolve(request, node, &resolved) < 0)
        return 0;
    cf_change unlocked = cf_change_begin(request->fs->store, resolved.dataset, 0);
    begin_work(node);
    int rc = cf_file_prepare(&unlocked, resolved.column, resolved.path, file->bytes,
                             &file->prepared, &request->err);
    end_work(node);
    if (rc < 0)
        cf_file_prepared_free(&file->prepared);
    return rc == -EINTR ? rc : 0;
}

/* Lets the next commit of a large file cost only what changes from here on. */
static void rebase(cf_request *request, cf_open_blob *file, const cf_attrs *stored)
{
    int pin = stored->size > CF_CDC_MAX ? cf_blob_pin(request, stored) : -1;

    if (pin < 0)
        return;
    cf_overlay_rebase(file->bytes, stored->content);
    cf_store_unlock(file->pin);
    file->pin = pin;
}

/* Sets `attrs` to the stored file's, unless that has diverged. */
static int put(cf_request *request, cf_node *node, unsigned flags, cf_attrs *attrs, bool *diverged)
{
    cf_open_blob *file = node->open;
    cf_error *err = &request->err;
    cf_former former = {0};
    cf_resolved resolved;
    cf_entry entry;

    int rc = cf_resolve(request, node, &resolved);
    if (rc < 0)
        return rc;
    if (cf_node_flag(request->fs, &node->unborn))
        cf_former_find(request->fs, file->creator, cf_node_own_key(request->fs, node), &former);
    cf_change edit = cf_request_change(request, resolved.dataset, flags);
    cf_file_write write = {
        .path = resolved.path,
        .mode = attrs->mode,
        .mtime = attrs->mtime,
        .overlay = file->bytes,
        .prepared = file->prepared.writer ? &file->prepared : NULL,
        .former = former.row,
    };
    edit.expect = (cf_expect){.dataset = attrs->dataset,
                              .column = resolved.column,
                              .path = file->builds_on ? resolved.path : NULL,
                              .content = attrs->content};
    rc = *diverged
             ? cf_fail(err, -ESTALE, "another mount has changed the file")
             : cf_change_commit(
                   &edit, cf_change_put_file(&edit, resolved.column, &write, &entry, err), err);
    cf_file_prepared_free(&file->prepared);
    if (rc == -ESTALE && file->builds_on && !file->rewritten) {
        *diverged = true;
        return cf_blob_append_again(request, &resolved, attrs->dataset, flags, &write,
                                    file->stored);
    }
    if (rc == 0) {
        *attrs = cf_blob_attrs(&entry, attrs->dataset, entry.version);
        attrs->ctime = edit.time;
        rebase(request, file, attrs);
    }
    return rc;
}

static int store(cf_request *request, cf_node *node, unsigned flags, bool early)
{
    cf_open_blob *file = node->open;
    cf_fs *fs = request->fs;
    int rc = cf_blob_await(request, node);

    if (rc < 0 || !has_changes(fs, node))
        return rc;
    cf_attrs attrs = cf_node_attrs(fs, node);
    bool diverged = file->diverged;
    begin_work(node);
    rc = put(request, node, flags, &attrs, &diverged);
    end_work(node);
    file->diverged = diverged;
    if (rc < 0)
        return early && rc == -EINTR ? rc : cf_blob_fail(request, node, rc);
    file->stored = cf_overlay_size(file->bytes);
    file->rewritten = false;
    pthread_mutex_lock(&fs->lock);
    node->attrs = attrs;
    node->pending = node->unborn = false;
    /* A reader may keep the file open until the next writer, who has cut nothing. */
    file->builds_on |= node->writers == 0;
    pthread_mutex_unlock(&fs->lock);
    return 1;
}

int cf_blob_store(cf_request *request, cf_node *node, unsigned flags)
{
    return store(request, node, flags, false);
}

int cf_blob_store_early(cf_request *request, cf_node *node)
{
    return store(request, node, 0, true);
}
