/* What is asked of all the open files of a mount. */
#include <errno.h>
#include <string.h>

#include "fs/file/handle.h"
#include "src/base/cancel.h"
#include "src/base/io.h"

/* How long lookups wait for a release to begin, after a close that may have been the last. */
#define GRACE (CF_SECOND / 10)
#define UNTIL_RELEASED INT64_MAX

void cf_handles_await(cf_fs *fs, cf_handle *handle, bool releasing)
{
    pthread_mutex_lock(&fs->lock);
    if (handle->node->pending || handle->node->kind == CF_NODE_SCRATCH) {
        fs->unsettled += handle->awaited_until == 0;
        handle->awaited_until = releasing ? UNTIL_RELEASED : cf_uptime() + GRACE;
    }
    pthread_mutex_unlock(&fs->lock);
}

bool cf_handles_has_twin(cf_fs *fs, const cf_handle *handle)
{
    bool found = false;

    pthread_mutex_lock(&fs->lock);
    for (cf_handle *other = LIST_FIRST(&fs->handles); other; other = LIST_NEXT(other, link))
        found |= other != handle && other->writing && other->node->number == handle->node->number;
    pthread_mutex_unlock(&fs->lock);
    return found;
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
        if (until == UNTIL_RELEASED ? now < fs->stalled_until || cf_cancelled()
                                    : CF_MIN(until, patience) <= now)
            break;
        struct timespec wake = cf_timespec_of(cf_now() + CF_MIN(until - now, GRACE));
        pthread_cond_timedwait(&fs->released, &fs->lock, &wake);
    }
    pthread_mutex_unlock(&fs->lock);
}

bool cf_handles_has_open(cf_fs *fs, pid_t process, const cf_node *node)
{
    bool found = false;

    pthread_mutex_lock(&fs->lock);
    for (cf_handle *handle = LIST_FIRST(&fs->handles); handle; handle = LIST_NEXT(handle, link))
        found |= handle->caller.process == process && handle->node == node;
    pthread_mutex_unlock(&fs->lock);
    return found;
}

bool cf_handles_read_table(cf_fs *fs, pid_t process, const char *dataset)
{
    bool found = false;

    pthread_mutex_lock(&fs->lock);
    for (cf_handle *handle = LIST_FIRST(&fs->handles); handle; handle = LIST_NEXT(handle, link))
        found |= process && handle->caller.process == process && !cf_handle_writes(handle) &&
                 handle->node->kind == CF_NODE_TABLE && strcmp(handle->dataset, dataset) == 0;
    pthread_mutex_unlock(&fs->lock);
    return found;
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
