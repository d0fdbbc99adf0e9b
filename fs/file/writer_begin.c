/* Decides what an open for writing means, from its flags and from what is stored. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "fs/compat/basis.h"
#include "fs/compat/hints.h"
#include "fs/file/reader.h"
#include "fs/file/writer_state.h"

static writer_mode mode_of(int flags, const cf_resolved *resolved, const cf_snapshot *snapshot)
{
    if (flags & O_TRUNC)
        return REPLACES;
    if (!(flags & O_APPEND))
        return EDITS;
    if (resolved->stage_count)
        return CANNOT_APPEND;
    if (!resolved->column[0] || cf_other_columns(snapshot, resolved->column) == 0)
        return APPENDS;
    bool adds_paths = cf_schema_has_blobs(cf_snapshot_schema(snapshot)) &&
                      strcmp(resolved->column, CF_PATH_COLUMN) == 0;
    return adds_paths ? EDITS : CANNOT_APPEND;
}

static int start_precheck(cf_request *request, writer *file, cf_view *view,
                          const cf_resolved *resolved)
{
    cf_precheck_start(&file->precheck, cf_view_snapshot(view), resolved->column);
    file->precheck.in_view = resolved->stage_count > 0;
    return file->precheck.in_view ? cf_view_count(view, &file->precheck.rows, &request->err) : 0;
}

static int start_on_old(cf_request *request, writer *file, int flags, cf_resolved *resolved)
{
    cf_attrs attrs = cf_node_attrs(request->fs, file->node);
    cf_view *view;

    int rc = cf_reader_view(request, file->node, resolved, &view);
    if (rc < 0)
        return rc;
    file->dataset = attrs.dataset;
    file->opened = attrs.version;
    file->mode = mode_of(flags, resolved, cf_view_snapshot(view));
    file->kept = file->mode == REPLACES ? 0 : attrs.size;
    file->cut = file->mode == REPLACES && attrs.size > 0;
    if (file->mode == EDITS || (file->kept && (flags & O_ACCMODE) == O_RDWR))
        rc = cf_reader_render(request, resolved, &attrs, view, &file->old);
    if (rc == 0 && file->old && cf_render_size(file->old) != file->kept)
        rc = -ESTALE;
    if (rc == 0 && file->mode == REPLACES && resolved->column[0])
        rc = start_precheck(request, file, view, resolved);
    cf_view_close(view);
    return rc;
}

/* A dataset may exist under a name that cannot be read, such as t.json, or that was removed. */
static int start_table(cf_request *request, writer *file, int flags, const cf_resolved *resolved)
{
    uint64_t key = cf_node_own_key(request->fs, file->node);
    bool appends = (flags & O_APPEND) && !(flags & O_TRUNC) && !resolved->key;
    cf_version head;

    file->follows_removal = appends && cf_hidden_has(request->fs, key);
    file->mode = appends && !file->follows_removal ? APPENDS : REPLACES;
    cf_hidden_end(request->fs, key);
    if (file->mode == REPLACES && cf_resolved_head(request, resolved->dataset, &head) == 0) {
        file->dataset = head.dataset;
        file->opened = resolved->key ? 0 : head.number;
    }
    return 0;
}

static int start_on_nothing(cf_request *request, writer *file, int flags, cf_resolved *resolved)
{
    cf_view *view;

    int rc = cf_resolve(request, file->node, resolved);
    if (rc < 0)
        return rc;
    if (file->node->kind == CF_NODE_TABLE)
        return start_table(request, file, flags, resolved);
    cf_view_spec rows = cf_resolved_rows(resolved);
    if ((rc = cf_view_open(request->fs->store, resolved->dataset, 0, &rows, &view, &request->err)) <
        0)
        return rc;
    const cf_snapshot *snapshot = cf_view_snapshot(view);
    file->dataset = cf_snapshot_version(snapshot)->dataset;
    if (mode_of(flags, resolved, snapshot) == APPENDS) {
        /* Another appender may have made the column since the lookup, or may yet make it first. */
        file->mode = APPENDS;
        file->is_new = cf_snapshot_schema(snapshot)->count == 0;
    } else {
        file->opened = cf_basis_now(snapshot);
        file->is_new = true;
        rc = start_precheck(request, file, view, resolved);
    }
    cf_view_close(view);
    return rc;
}

int cf_writer_begin(cf_request *request, writer *file, cf_handle *handle)
{
    bool unborn = cf_node_flag(request->fs, &file->node->unborn);
    cf_resolved resolved;

    int rc = (unborn ? start_on_nothing : start_on_old)(request, file, handle->flags, &resolved);
    if (rc == 0)
        memcpy(handle->dataset, resolved.dataset, sizeof handle->dataset);
    return rc;
}
