#include "fs/file/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "fs/compat/hints.h"
#include "fs/file/writer_state.h"
#include "fs/tree/refuse.h"

static bool only_appends(const writer *file)
{
    return file->mode == APPENDS || file->mode == CANNOT_APPEND;
}

static void set_pending(cf_fs *fs, writer *file, bool pending)
{
    uint64_t size = file->kept + written_size(file);

    pthread_mutex_lock(&fs->lock);
    file->node->attrs.size = size;
    file->node->pending = pending;
    file->node->unborn &= pending || !(file->refused || file->discarded);
    pthread_mutex_unlock(&fs->lock);
}

static int refuse(cf_request *request, writer *file, int rc)
{
    if (rc >= 0)
        return rc;
    stop_parser(file);
    cf_refuse(request, file->node, NULL, rc, written_size(file) ? file->written : NULL);
    cf_writer_put_back(request->fs, file);
    file->refused = rc;
    set_pending(request->fs, file, false);
    return rc;
}

static int pread_writer(cf_request *request, void *source, uint64_t offset, void *buf, size_t len,
                        size_t *got)
{
    const writer *file = source;
    size_t old = offset < file->kept ? CF_MIN(len, file->kept - offset) : 0, more = 0;

    *got = 0;
    int rc = old && file->old ? cf_pread_render(request, file->old, offset, buf, old, got) : 0;
    if (rc == 0 && *got == old && old < len)
        rc = cf_pread_spool(request, file->written, offset + old - file->kept, (char *)buf + old,
                            len - old, &more);
    *got += more;
    return rc;
}

static int read_writer(cf_request *request, cf_handle *handle, const cf_read *read)
{
    pthread_mutex_lock(&handle->node->lock);
    int rc = cf_read_through(request, read, pread_writer, handle->node->open);
    pthread_mutex_unlock(&handle->node->lock);
    return rc;
}

/* Brings the first bytes of the old file into the spool, where they can be changed. */
static int take_over(cf_request *request, writer *file, uint64_t size)
{
    size = CF_MIN(size, file->kept);
    file->kept = 0;
    return cf_transfer(request, 0, size, cf_pread_render, file->old, cf_pwrite_spool,
                       file->written);
}

static int write_writer(cf_request *request, cf_handle *handle, uint64_t offset, const void *bytes,
                        size_t len)
{
    writer *file = handle->node->open;
    int rc = 0;

    if (file->refused)
        return cf_refuse_again(request, file->refused);
    /* A mapping's pages come with their own offsets, and would pass for more rows. */
    if (only_appends(file) && offset < file->kept + written_size(file))
        rc = cf_fail(&request->err, -EINVAL, "a file that is open for appending cannot be edited");
    else if (only_appends(file))
        offset = written_size(file);
    else if (file->kept)
        rc = take_over(request, file, file->kept);
    if (rc == 0)
        rc = cf_spool_write(file->written, offset, bytes, len, &request->err);
    if (rc == 0 && !file->discarded)
        rc = cf_writer_judge(request, file, offset, bytes, len);
    if (rc == 0)
        set_pending(request->fs, file, !file->discarded);
    return refuse(request, file, rc);
}

static int truncate_writer(cf_request *request, writer *file, uint64_t size)
{
    bool appends = only_appends(file), cuts = size < file->kept;
    int rc = 0;

    if (file->refused)
        return cf_refuse_again(request, file->refused);
    if (size == 0 && file->kept) {
        stop_parser(file);
        file->mode = REPLACES;
        file->kept = 0;
    } else if (appends && cuts) {
        return cf_fail(&request->err, -EINVAL, "a file that is open for appending cannot be cut");
    } else if (!appends && file->kept) {
        rc = take_over(request, file, size);
    }
    file->cut |= cuts;
    if (size != file->precheck.size)
        file->precheck = (cf_precheck){0};
    if (rc == 0)
        rc = cf_spool_truncate(file->written, size - file->kept, &request->err);
    /* Truncating alone is no change to commit. */
    if (rc == 0)
        set_pending(request->fs, file, cf_node_flag(request->fs, &file->node->pending));
    return refuse(request, file, rc);
}

static int change_writer(cf_request *request, cf_handle *handle, const cf_setattr *change)
{
    return change->size ? truncate_writer(request, handle->node->open, *change->size) : 0;
}

static int sync_writer(cf_request *request, cf_handle *handle)
{
    writer *file = handle->node->open;

    file->durable = true;
    if (file->refused)
        return cf_refuse_again(request, file->refused);
    return cf_store_sync(request->fs->store, &request->err);
}

/* The close succeeds, since a program that fails before it writes must leave the file as it was. */
static void note_cut(cf_fs *fs, const cf_node *node)
{
    cf_request aside = {.fs = fs};

    cf_fail(&aside.err, -EINVAL,
            "nothing was written, so the old rows remain; `colfs delete` removes rows");
    cf_refuse(&aside, node, NULL, -EINVAL, NULL);
}

static int commit_writer(cf_request *request, cf_handle *handle)
{
    cf_node *node = handle->node;
    writer *file = node->open;
    int rc = 0;

    if (file->refused)
        return cf_refuse_again(request, file->refused);
    if (cf_node_flag(request->fs, &node->pending) &&
        (written_size(file) > 0 || (file->is_new && node->kind == CF_NODE_COLUMN)))
        rc = cf_writer_store(request, file);
    else if (file->cut)
        note_cut(request->fs, node);
    file->cut = false;
    set_pending(request->fs, file, false);
    cf_node_set_flag(request->fs, &node->unborn, false);
    return refuse(request, file, rc);
}

static void abandon_writer(cf_request *request, cf_handle *handle)
{
    writer *file = handle->node->open;

    request->noted = written_size(file) == 0;
    if (!file->refused && !file->discarded)
        refuse(request, file, request->err.code);
}

static void free_writer(writer *file)
{
    stop_parser(file);
    cf_spool_free(file->written);
    cf_render_close(file->old);
    free(file);
}

static void close_writer(cf_request *request, cf_handle *handle)
{
    cf_node *node = handle->node;
    writer *file = node->open;

    if (--file->handles > 0)
        return;
    free_writer(file);
    node->open = NULL;
    /* Its size and pages are now those of no version, so it cannot be opened again. */
    pthread_mutex_lock(&request->fs->lock);
    node->attrs.dataset = 0;
    node->unborn = false;
    pthread_mutex_unlock(&request->fs->lock);
}

static int start(cf_request *request, cf_handle *handle)
{
    cf_node *node = handle->node;
    writer *file = calloc(1, sizeof *file);

    if (!file)
        return cf_check(&request->err, -ENOMEM);
    file->node = node;

    file->process = handle->caller.process;
    int rc = cf_spool_new(cf_store_folder(request->fs->store, CF_FOLDER_TMP), &file->written,
                          &request->err);
    if (rc == 0)
        rc = cf_writer_begin(request, file, handle);
    if (rc < 0) {
        free_writer(file);
        return rc;
    }
    node->open = file;
    set_pending(request->fs, file, file->is_new);
    return 0;
}

int cf_writer_open(cf_request *request, cf_handle *handle)
{
    static const cf_handle_ops ops = {
        .read = read_writer,
        .write = write_writer,
        .change = change_writer,
        .sync = sync_writer,
        .commit = commit_writer,
        .abandon = abandon_writer,
        .close = close_writer,
    };
    cf_node *node = handle->node;
    uint64_t key = cf_node_own_key(request->fs, node);
    int rc = 0;

    /* An editor checks that it opened the file it examined, and cat that it did not. */
    bool is_distinct = handle->flags & (O_TRUNC | O_APPEND);
    if (!node->private)
        return cf_intent_add(request, key,
                             is_distinct && request->thread ? CF_INTENT_NEW_FILE
                                                            : CF_INTENT_SAME_FILE);
    if (!node->open) {
        if (request->thread)
            cf_intent_end(request, key);
        else if (is_distinct)
            cf_node_renumber(request->fs, node);
        rc = start(request, handle);
    } else if (handle->flags & O_TRUNC) {
        rc = truncate_writer(request, node->open, 0);
    }
    if (rc == 0)
        ((writer *)node->open)->handles++;
    handle->ops = &ops;
    return rc;
}

int cf_writer_change(cf_request *request, cf_node *node, const cf_setattr *change)
{
    int rc = 0;

    if (!change->size)
        return 0;
    pthread_mutex_lock(&node->lock);
    if (node->open)
        rc = truncate_writer(request, node->open, *change->size);
    else if (*change->size < cf_node_attrs(request->fs, node).size)
        note_cut(request->fs, node);
    pthread_mutex_unlock(&node->lock);
    return rc;
}

void cf_writer_discard(cf_request *request, cf_node *node)
{
    pthread_mutex_lock(&node->lock);
    writer *file = node->open;
    if (file) {
        stop_parser(file);
        file->discarded = true;
        set_pending(request->fs, file, false);
    }
    pthread_mutex_unlock(&node->lock);
}

int cf_writer_rename(cf_request *request, cf_node *node, cf_node *parent, const char *name,
                     bool replaces)
{
    char *copy = strdup(name);

    if (!copy)
        return cf_check(&request->err, -ENOMEM);
    pthread_mutex_lock(&node->lock);
    writer *file = node->open;
    bool moves = file && cf_node_flag(request->fs, &node->unborn);
    if (moves) {
        stop_parser(file);
        file->is_new &= !replaces;
        file->mode = REPLACES;
        if (node->kind == CF_NODE_TABLE)
            file->dataset = file->opened = 0;
        cf_node_move(request->fs, node, parent, copy, false);
    } else {
        free(copy);
    }
    pthread_mutex_unlock(&node->lock);
    return moves ? 0 : -ESTALE;
}
