#include "fs/compat/follow.h"

#include <string.h>

#include "fs/compat/programs.h"
#include "fs/file/reader.h"

#define COMPARED_BYTES 4096

bool cf_follows(pid_t process)
{
    char arguments[CF_PROC_TEXT_BYTES];
    cf_program program;

    return cf_process_describe(process, &program) && cf_program_is_tail(program.name) &&
           cf_arguments_follow(arguments, cf_process_arguments(process, arguments));
}

/* Whether the old text's last bytes are still where they were. */
static bool continues(cf_render *old, cf_render *next)
{
    uint64_t size = cf_render_size(old), from = size - CF_MIN(size, COMPARED_BYTES);
    char before[COMPARED_BYTES], after[COMPARED_BYTES];
    size_t had, has;

    return cf_render_read(old, from, before, size - from, &had, NULL) == 0 &&
           cf_render_read(next, from, after, size - from, &has, NULL) == 0 && had == has &&
           memcmp(before, after, had) == 0;
}

/* Text that was rewritten looks empty once, at which tail starts again from the top. */
static void advance(cf_request *request, cf_handle *handle, cf_attrs *attrs)
{
    cf_view *view = NULL;
    cf_render *next = NULL;
    cf_resolved resolved;

    if (cf_resolve(request, handle->node, &resolved) < 0 ||
        cf_resolved_view(request, &resolved, &view) < 0)
        return;
    const cf_version *version = cf_snapshot_version(cf_view_snapshot(view));
    if ((version->dataset != attrs->dataset || version->number != attrs->version) &&
        cf_reader_render(request, &resolved, attrs, view, &next) == 0) {
        attrs->dataset = version->dataset;
        attrs->version = version->number;
        attrs->mtime = version->time;
        attrs->size = continues(handle->render, next) ? cf_render_size(next) : 0;
        pthread_rwlock_wrlock(&handle->reading);
        cf_render_close(handle->render);
        handle->render = next;
        pthread_rwlock_unlock(&handle->reading);
    }
    cf_view_close(view);
}

void cf_follow(cf_request *request, cf_node *node)
{
    pthread_mutex_lock(&node->lock);
    cf_handle *handle = node->follower;
    if (handle) {
        cf_attrs attrs = cf_node_attrs(request->fs, node);
        attrs.size = cf_render_size(handle->render);
        advance(request, handle, &attrs);
        cf_node_update(request->fs, node, &attrs);
    }
    pthread_mutex_unlock(&node->lock);
}
