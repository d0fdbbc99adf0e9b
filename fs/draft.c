#include "fs/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "fs/columns.h"
#include "fs/parser.h"
#include "fs/reader.h"
#include "fs/refuse.h"
#include "fs/trial.h"

/* A smaller table is parsed at its close: a thread would cost more than it saves. */
#define EAGER_BYTES (1U << 20)

typedef enum draft_mode {
    REPLACES,
    EDITS, /* it began as the old file */
    APPENDS,
    CANNOT_APPEND /* to one column among several */
} draft_mode;

/* The file is the first `kept` bytes of `old`, then what was written. */
typedef struct draft {
    cf_node *node;
    unsigned handles;
    draft_mode mode;
    cf_render *old;
    uint64_t kept;
    cf_written *written;
    int64_t opened; /* the version */
    pid_t process;
    bool is_new, durable, discarded;
    int refused;
    cf_parser *parser;
    cf_trial trial;
} draft;

static uint64_t written_size(const draft *file)
{
    return cf_spool_size(file->written->bytes);
}

static void set_pending(cf_fs *fs, draft *file, bool pending)
{
    uint64_t size = file->kept + written_size(file);

    pthread_mutex_lock(&fs->lock);
    file->node->facts.size = size;
    file->node->pending = pending;
    file->node->unborn &= pending || !(file->refused || file->discarded);
    pthread_mutex_unlock(&fs->lock);
}

static void stop_parser(draft *file)
{
    cf_parser_free(file->parser);
    file->parser = NULL;
}

static int refuse(cf_request *request, draft *file, int rc)
{
    if (rc >= 0)
        return rc;
    stop_parser(file);
    cf_refuse(request, file->node, NULL, rc, written_size(file) ? file->written->bytes : NULL);
    file->refused = rc;
    set_pending(request->fs, file, false);
    return rc;
}

static int refuse_again(cf_request *request, const draft *file)
{
    request->noted = true;
    return file->refused;
}

static int fill_from_draft(cf_request *request, void *source, uint64_t offset, void *buf,
                           size_t len, size_t *got)
{
    const draft *file = source;
    size_t old = offset < file->kept ? CF_MIN(len, file->kept - offset) : 0, more = 0;

    *got = 0;
    int rc = old && file->old ? cf_fill_from_render(request, file->old, offset, buf, old, got) : 0;
    if (rc == 0 && *got == old && old < len)
        rc = cf_fill_from_spool(request, file->written->bytes, offset + old - file->kept,
                                (char *)buf + old, len - old, &more);
    *got += more;
    return rc;
}

static int read_draft(cf_request *request, cf_handle *handle, const cf_read *read)
{
    pthread_mutex_lock(&handle->node->lock);
    int rc = cf_read_filled(request, read, fill_from_draft, handle->node->open);
    pthread_mutex_unlock(&handle->node->lock);
    return rc;
}

/* Brings the first bytes of the old file into the spool, where they can be changed. */
static int take_over(cf_request *request, draft *file, uint64_t size)
{
    size = CF_MIN(size, file->kept);
    file->kept = 0;
    return cf_spool_fill(request, file->written->bytes, size, cf_fill_from_render, file->old);
}

/* The name that tells a parser the format: NULL for a column. */
static const char *format_name(cf_fs *fs, const draft *file, char name[PATH_MAX])
{
    cf_node_release(fs, cf_node_whereabouts(fs, file->node, name));
    return file->node->kind == CF_NODE_TABLE ? name : NULL;
}

static int make_parser(cf_request *request, draft *file)
{
    char name[PATH_MAX];
    cf_place place;

    if (file->parser)
        return 0;
    int rc = cf_place_of(request, file->node, &place);
    if (rc < 0)
        return rc;
    return cf_parser_new(request, place.dataset, format_name(request->fs, file, name),
                         file->mode == APPENDS ? CF_WRITE_APPEND : CF_WRITE_REPLACE,
                         file->written->bytes, &file->parser);
}

static int check_rows(cf_request *request, const draft *file, const char *dataset)
{
    cf_version head;
    int rc = cf_place_head(request, dataset, &head);

    if (rc < 0 || head.rows_changed <= file->opened)
        return rc;
    return cf_fail(&request->err, -ESTALE,
                   "%s: rows were added or removed after the file was opened; write it again",
                   dataset);
}

static int judge_first(cf_request *request, draft *file, const void *bytes, size_t len)
{
    char name[PATH_MAX];
    cf_place place;

    int rc = cf_place_of(request, file->node, &place);
    if (rc < 0)
        return rc;
    if (file->mode == CANNOT_APPEND)
        return cf_fail(&request->err, -EINVAL,
                       "%s: column %s cannot grow alone; append whole rows with >> %s.csv",
                       place.dataset, place.column, place.dataset);
    if (file->mode == APPENDS)
        return cf_trial_append(request, place.dataset, format_name(request->fs, file, name), bytes,
                               len);
    return place.column[0] ? check_rows(request, file, place.dataset) : 0;
}

static int judge(cf_request *request, draft *file, uint64_t offset, const void *bytes, size_t len)
{
    int rc = offset == 0 ? judge_first(request, file, bytes, len) : 0;

    if (rc == 0 && file->node->kind == CF_NODE_COLUMN)
        return cf_trial_column(request, &file->trial, file->written->bytes, offset, bytes, len);
    if (rc < 0 || file->mode == EDITS || offset + len < EAGER_BYTES)
        return rc;
    rc = make_parser(request, file);
    return rc < 0 ? rc : cf_parser_poll(request, file->parser);
}

static int write_draft(cf_request *request, cf_handle *handle, uint64_t offset, const void *bytes,
                       size_t len)
{
    draft *file = handle->node->open;
    int rc = 0;

    if (file->refused)
        return refuse_again(request, file);
    if (file->mode == APPENDS || file->mode == CANNOT_APPEND)
        offset = written_size(file);
    else if (file->kept)
        rc = take_over(request, file, file->kept);
    if (rc == 0)
        rc = cf_spool_write(file->written->bytes, offset, bytes, len, &request->err);
    if (rc == 0 && !file->discarded)
        rc = judge(request, file, offset, bytes, len);
    if (rc == 0)
        set_pending(request->fs, file, !file->discarded);
    return refuse(request, file, rc);
}

static int truncate_draft(cf_request *request, draft *file, uint64_t size)
{
    bool appends = file->mode == APPENDS || file->mode == CANNOT_APPEND;
    int rc = 0;

    if (file->refused)
        return refuse_again(request, file);
    if (size == 0 && file->kept) {
        stop_parser(file);
        file->mode = REPLACES;
        file->kept = 0;
    } else if (appends && size < file->kept) {
        return cf_fail(&request->err, -EINVAL, "a file that is open for appending cannot be cut");
    } else if (!appends && file->kept) {
        rc = take_over(request, file, size);
    }
    if (size != file->trial.size)
        file->trial = (cf_trial){0};
    if (rc == 0)
        rc = cf_spool_truncate(file->written->bytes, size - file->kept, &request->err);
    /* Truncating alone is no change to commit. */
    if (rc == 0)
        set_pending(request->fs, file, cf_node_flag(request->fs, &file->node->pending));
    return refuse(request, file, rc);
}

static int change_draft(cf_request *request, cf_handle *handle, const cf_change *change)
{
    return change->size ? truncate_draft(request, handle->node->open, *change->size) : 0;
}

static int sync_draft(cf_request *request, cf_handle *handle)
{
    draft *file = handle->node->open;

    file->durable = true;
    if (file->refused)
        return refuse_again(request, file);
    return cf_store_sync(request->fs->store, &request->err);
}

static int commit_column(cf_request *request, draft *file, const cf_place *place, unsigned flags)
{
    cf_former former;
    bool regains = file->is_new && cf_former_find(request->fs, file->process,
                                                  cf_reader_key(request->fs, file->node), &former);
    cf_column_write write = {
        .dataset = place->dataset,
        .column = place->column,
        .text = file->written->bytes,
        .flags = flags,
        .opened = file->opened,
        .former = regains ? &former.field : NULL,
        .former_position = regains ? former.position : 0,
    };

    return cf_columns_write(request, &write,
                            file->is_new && written_size(file) ? file->written : NULL);
}

/* Should more bytes come after all, those that were appended must not be appended again. */
static void renew(draft *file, cf_written *next)
{
    file->kept += written_size(file);
    cf_written_release(file->written);
    file->written = next;
}

static int store_draft(cf_request *request, draft *file)
{
    unsigned flags = file->durable ? CF_TXN_DURABLE : 0;
    cf_written *next = NULL;
    cf_place place;

    int rc = cf_place_of(request, file->node, &place);
    if (rc < 0)
        return rc;
    if (file->node->kind == CF_NODE_COLUMN && file->mode != APPENDS)
        return commit_column(request, file, &place, flags);
    if ((file->mode == EDITS && (rc = check_rows(request, file, place.dataset)) < 0) ||
        (rc = make_parser(request, file)) < 0)
        return rc;
    if (file->mode == APPENDS && (rc = cf_written_new(request, &next)) < 0)
        return rc;
    rc = cf_parser_commit(request, file->parser, flags);
    stop_parser(file);
    if (rc == 0 && next)
        renew(file, next);
    else
        cf_written_release(next);
    return rc;
}

static int commit_draft(cf_request *request, cf_handle *handle)
{
    cf_node *node = handle->node;
    draft *file = node->open;
    int rc = 0;

    if (file->refused)
        return refuse_again(request, file);
    if (cf_node_flag(request->fs, &node->pending) &&
        (written_size(file) > 0 || (file->is_new && node->kind == CF_NODE_COLUMN)))
        rc = store_draft(request, file);
    set_pending(request->fs, file, false);
    cf_node_set_flag(request->fs, &node->unborn, false);
    return refuse(request, file, rc);
}

static void abandon_draft(cf_request *request, cf_handle *handle)
{
    draft *file = handle->node->open;

    request->noted = written_size(file) == 0;
    if (!file->refused && !file->discarded)
        refuse(request, file, request->err.code);
}

static void free_draft(draft *file)
{
    stop_parser(file);
    cf_written_release(file->written);
    cf_render_close(file->old);
    free(file);
}

static void close_draft(cf_request *request, cf_handle *handle)
{
    cf_node *node = handle->node;
    draft *file = node->open;

    if (--file->handles > 0)
        return;
    free_draft(file);
    node->open = NULL;
    /* Its size and pages are now those of no version, so it cannot be opened again. */
    pthread_mutex_lock(&request->fs->lock);
    node->facts.dataset = 0;
    node->unborn = false;
    pthread_mutex_unlock(&request->fs->lock);
}

static draft_mode mode_of(int flags, const cf_place *place, const cf_snapshot *snapshot)
{
    if (flags & O_TRUNC)
        return REPLACES;
    if (!(flags & O_APPEND))
        return EDITS;
    if (!place->column[0] || cf_other_columns(snapshot, place->column) == 0)
        return APPENDS;
    bool adds_paths = cf_schema_has_blobs(cf_snapshot_schema(snapshot)) &&
                      strcmp(place->column, CF_PATH_COLUMN) == 0;
    return adds_paths ? EDITS : CANNOT_APPEND;
}

static int start_on_old(cf_request *request, draft *file, int flags, cf_place *place)
{
    cf_facts facts = cf_node_facts(request->fs, file->node);
    cf_view *view;

    int rc = cf_reader_view(request, file->node, place, &view);
    if (rc < 0)
        return rc;
    file->opened = facts.version;
    file->mode = mode_of(flags, place, cf_view_snapshot(view));
    file->kept = file->mode == REPLACES ? 0 : facts.size;
    if (file->mode == EDITS || (file->kept && (flags & O_ACCMODE) == O_RDWR))
        rc = cf_reader_render(request, place, &facts, view, &file->old);
    if (rc == 0 && file->old && cf_render_size(file->old) != file->kept)
        rc = -ESTALE;
    if (file->mode == REPLACES && place->column[0])
        cf_trial_start(&file->trial, cf_view_snapshot(view), place->column);
    cf_view_close(view);
    return rc;
}

static int start_on_nothing(cf_request *request, draft *file, int flags, cf_place *place)
{
    uint64_t key = cf_reader_key(request->fs, file->node);
    cf_snapshot *snapshot;

    int rc = cf_place_of(request, file->node, place);
    if (rc < 0)
        return rc;
    if (file->node->kind == CF_NODE_TABLE) {
        bool appends = (flags & O_APPEND) && !(flags & O_TRUNC) && !cf_hidden_has(request->fs, key);
        file->mode = appends ? APPENDS : REPLACES;
        cf_hidden_end(request->fs, key);
        return 0;
    }
    if ((rc = cf_snapshot_open(request->fs->store, place->dataset, 0, &snapshot, &request->err)) <
        0)
        return rc;
    file->opened = cf_snapshot_version(snapshot)->number;
    file->is_new = true;
    cf_trial_start(&file->trial, snapshot, place->column);
    cf_snapshot_close(snapshot);
    return 0;
}

static int start(cf_request *request, cf_handle *handle)
{
    cf_node *node = handle->node;
    bool unborn = cf_node_flag(request->fs, &node->unborn);
    draft *file = calloc(1, sizeof *file);
    cf_place place;

    if (!file)
        return cf_check(&request->err, -ENOMEM);
    file->node = node;
    file->process = cf_process_of(request->thread);
    int rc = cf_written_new(request, &file->written);
    if (rc == 0)
        rc = (unborn ? start_on_nothing : start_on_old)(request, file, handle->flags, &place);
    if (rc < 0) {
        free_draft(file);
        return rc;
    }
    memcpy(handle->dataset, place.dataset, sizeof handle->dataset);
    node->open = file;
    set_pending(request->fs, file, file->is_new);
    return 0;
}

int cf_draft_open(cf_request *request, cf_handle *handle)
{
    static const cf_handle_ops ops = {
        .read = read_draft,
        .write = write_draft,
        .change = change_draft,
        .sync = sync_draft,
        .commit = commit_draft,
        .abandon = abandon_draft,
        .close = close_draft,
    };
    cf_node *node = handle->node;
    uint64_t key = cf_reader_key(request->fs, node);
    int rc = 0;

    /* An editor checks that it opened the file it examined, and cat that it did not. */
    if (!node->private)
        return cf_intent_add(request, key,
                             handle->flags & (O_TRUNC | O_APPEND) ? CF_INTENT_NEW_FILE
                                                                  : CF_INTENT_SAME_FILE);
    if (!node->open) {
        cf_intent_end(request, key);
        rc = start(request, handle);
    } else if (handle->flags & O_TRUNC) {
        rc = truncate_draft(request, node->open, 0);
    }
    if (rc == 0)
        ((draft *)node->open)->handles++;
    handle->ops = &ops;
    return rc;
}

int cf_draft_change(cf_request *request, cf_node *node, const cf_change *change)
{
    pthread_mutex_lock(&node->lock);
    int rc = node->open && change->size ? truncate_draft(request, node->open, *change->size) : 0;
    pthread_mutex_unlock(&node->lock);
    return rc;
}

void cf_draft_discard(cf_request *request, cf_node *node)
{
    pthread_mutex_lock(&node->lock);
    draft *file = node->open;
    if (file) {
        stop_parser(file);
        file->discarded = true;
        set_pending(request->fs, file, false);
    }
    pthread_mutex_unlock(&node->lock);
}

int cf_draft_rename(cf_request *request, cf_node *node, cf_node *parent, const char *name,
                    bool replaces)
{
    char *copy = strdup(name);

    if (!copy)
        return cf_check(&request->err, -ENOMEM);
    pthread_mutex_lock(&node->lock);
    draft *file = node->open;
    bool moves = file && cf_node_flag(request->fs, &node->unborn);
    if (moves) {
        stop_parser(file);
        file->is_new &= !replaces;
        file->mode = REPLACES;
        cf_node_move(request->fs, node, parent, copy, false);
    } else {
        free(copy);
    }
    pthread_mutex_unlock(&node->lock);
    return moves ? 0 : -ESTALE;
}
