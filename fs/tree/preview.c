#include "fs/tree/preview.h"

#include "fs/blob/blob_stored.h"

void cf_preview_start(cf_preview *preview, cf_request *request, cf_node *directory)
{
    cf_resolved resolved;

    *preview = (cf_preview){.request = request, .directory = directory};
    if (cf_resolve(request, directory, &resolved) < 0 ||
        cf_resolved_view(request, &resolved, &preview->view) < 0)
        return;
    const cf_field *field = cf_schema_find(cf_view_schema(preview->view), resolved.column);
    preview->finder = cf_entry_finder(cf_view_snapshot(preview->view), field->id);
    cf_buf_printf(&preview->path, "%s%s", resolved.path, resolved.path[0] ? "/" : "");
    preview->prefix = preview->path.len;
}

static cf_attrs attrs_of(cf_preview *preview, const cf_entry *entry)
{
    const cf_version *version = cf_snapshot_version(cf_view_snapshot(preview->view));
    cf_attrs attrs = cf_blob_attrs(entry, version->dataset, version->number);

    if (entry->version != preview->written)
        preview->ctime = cf_blob_stored_attrs(preview->request, entry, attrs.dataset, 0).ctime;
    preview->written = entry->version;
    attrs.ctime = preview->ctime;
    return attrs;
}

cf_node *cf_preview_find(cf_preview *preview, const char *name)
{
    cf_node *node = NULL;
    cf_entry entry;

    preview->path.len = preview->prefix;
    if (!preview->view || cf_buf_printf(&preview->path, "%s", name) < 0 ||
        cf_entry_finder_find(&preview->finder, cf_bytes_of(preview->path.data, preview->path.len),
                             &entry, NULL) <= 0 ||
        S_ISDIR(entry.mode))
        return NULL;
    cf_found found = {.attrs = attrs_of(preview, &entry)};
    cf_node_intern(preview->request, preview->directory, name, &found, &node);
    return node;
}

void cf_preview_end(cf_preview *preview)
{
    if (preview->view)
        cf_item_finder_free(&preview->finder);
    cf_view_close(preview->view);
    cf_buf_free(&preview->path);
}
