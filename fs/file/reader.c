#include "fs/file/reader.h"

#include <errno.h>
#include <string.h>

#include "fs/compat/follow.h"
#include "fs/compat/hints.h"

static cf_view *take_view(cf_fs *fs, cf_node *node)
{
    pthread_mutex_lock(&fs->lock);
    cf_view *view = node->view;
    node->view = NULL;
    pthread_mutex_unlock(&fs->lock);
    return view;
}

void cf_reader_arrive(cf_request *request, cf_node *node)
{
    /* Callers that cannot be seen look alike, so a column's intent may be a writer's. */
    if (request->thread || node->kind == CF_NODE_BLOB)
        cf_intent_end(request, cf_node_own_key(request->fs, node));
    cf_view_close(take_view(request->fs, node));
}

int cf_reader_view(cf_request *request, cf_node *node, cf_resolved *resolved, cf_view **out)
{
    cf_attrs attrs = cf_node_attrs(request->fs, node);
    int rc = cf_resolve(request, node, resolved);

    resolved->version = attrs.version;
    *out = take_view(request->fs, node);
    if (rc == 0 && !*out)
        rc = cf_resolved_view(request, resolved, out);
    if (rc == 0 && cf_snapshot_version(cf_view_snapshot(*out))->dataset == attrs.dataset)
        return 0;
    cf_view_close(*out);
    *out = NULL;
    return rc == 0 || rc == -ENOENT ? -ESTALE : rc;
}

int cf_reader_render(cf_request *request, const cf_resolved *resolved, const cf_attrs *attrs,
                     cf_view *view, cf_render **out)
{
    const char *column = attrs->kind == CF_NODE_COLUMN ? resolved->column : NULL;

    return cf_render_open(view, column, attrs->output, out, &request->err);
}

static int render_node(cf_request *request, cf_node *node, cf_resolved *resolved, cf_render **out)
{
    cf_attrs attrs = cf_node_attrs(request->fs, node);
    cf_view *view;

    int rc = cf_reader_view(request, node, resolved, &view);
    if (rc == 0)
        rc = cf_reader_render(request, resolved, &attrs, view, out);
    cf_view_close(view);
    if (rc < 0 || cf_render_size(*out) == attrs.size)
        return rc;
    /* The lookup could not measure it, and the kernel would cut the file short. */
    cf_render_close(*out);
    *out = NULL;
    return -ESTALE;
}

int cf_reader_copy(cf_request *request, cf_node *node, cf_pwrite_fn writer, void *sink)
{
    cf_render *render = NULL;
    cf_resolved resolved;
    int rc = render_node(request, node, &resolved, &render);

    if (rc == 0)
        rc = cf_transfer(request, 0, cf_render_size(render), cf_pread_render, render, writer, sink);
    cf_render_close(render);
    return rc;
}

static int read_rendered(cf_request *request, cf_handle *handle, const cf_read *read)
{
    return cf_render_lend(handle->render, read->offset, read->len, read->take, read->context,
                          &request->err);
}

static int read_text(cf_request *request, cf_handle *handle, const cf_read *read)
{
    const cf_buf *text = &handle->node->text;
    struct iovec part = {0};

    (void)request;
    if (read->offset < text->len)
        part =
            (struct iovec){text->data + read->offset, CF_MIN(read->len, text->len - read->offset)};
    read->take(read->context, &part, 1);
    return 0;
}

static void close_reader(cf_request *request, cf_handle *handle)
{
    (void)request;
    if (handle->node->follower == handle)
        handle->node->follower = NULL;
    cf_render_close(handle->render);
}

int cf_reader_open(cf_request *request, cf_handle *handle)
{
    static const cf_handle_ops rendered = {.read = read_rendered, .close = close_reader};
    static const cf_handle_ops text = {.read = read_text, .close = close_reader};
    cf_node *node = handle->node;
    bool is_rendered = node->kind == CF_NODE_COLUMN || node->kind == CF_NODE_TABLE;

    handle->ops = is_rendered ? &rendered : &text;
    handle->caller.process = cf_process_of(request->thread);
    if (!is_rendered)
        return 0;
    bool follows = cf_follows(handle->caller.process);
    if (follows && !node->private)
        return cf_intent_add(request, cf_node_own_key(request->fs, node), CF_INTENT_SAME_FILE);
    cf_resolved resolved;
    int rc = render_node(request, node, &resolved, &handle->render);
    memcpy(handle->dataset, resolved.dataset, sizeof handle->dataset);

    /* A vacuum came between the lookup and the open. The next lookup keeps its version. */
    if (rc == -ESTALE && !node->private)
        return cf_intent_add(request, cf_node_own_key(request->fs, node), CF_INTENT_SAME_FILE);
    if (node->private)
        cf_reader_arrive(request, node);
    if (rc == 0 && follows)
        node->follower = handle;
    return rc;
}
