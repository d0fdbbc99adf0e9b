#include "fs/blob/blob_stored.h"

#include <errno.h>
#include <sys/stat.h>

#include "fs/file/transfer.h"
#include "src/blob/content.h"
#include "src/dataset/list.h"

/* Each failed try means that another writer succeeded. */
#define TRIES 1000

cf_attrs cf_blob_attrs(const cf_entry *entry, int64_t dataset, int64_t version)
{
    return (cf_attrs){
        .kind = S_ISDIR(entry->mode) ? CF_NODE_FOLDER : CF_NODE_BLOB,
        .mode = entry->mode,
        .mtime = entry->mtime,
        .size = entry->size,
        .dataset = dataset,
        .version = version,
        .content = entry->content,
    };
}

cf_attrs cf_blob_stored_attrs(cf_request *request, const cf_entry *entry, int64_t dataset,
                              int64_t version)
{
    cf_attrs attrs = cf_blob_attrs(entry, dataset, version);

    /* Without its version's time, the file is still worth showing. */
    cf_entry_ctime(request->fs->store, dataset, entry, &attrs.ctime, NULL);
    return attrs;
}

int cf_blob_pin(cf_request *request, const cf_attrs *attrs)
{
    return cf_version_pin(request->fs->store, attrs->dataset, attrs->version, &request->err);
}

/* Gives the stored attributes, of no content if the file is missing, and returns a pin on them. */
static int pin_newest(cf_request *request, const cf_resolved *resolved, cf_attrs *out)
{
    cf_entry entry = {0};
    cf_view *view;

    int rc = cf_resolved_view(request, resolved, &view);
    if (rc < 0)
        return rc;
    cf_snapshot *snapshot = cf_view_snapshot(view);
    const cf_version *version = cf_snapshot_version(snapshot);
    rc = cf_entry_find(snapshot, cf_schema_find(cf_view_schema(view), resolved->column)->id,
                       resolved->path, &entry, &request->err);
    *out = cf_blob_attrs(&entry, version->dataset, version->number);
    if (rc >= 0)
        rc = cf_blob_pin(request, out);
    cf_view_close(view);
    return rc;
}

int cf_pread_blob(cf_request *request, void *attrs, uint64_t offset, void *buf, size_t len,
                  size_t *got)
{
    uint64_t content = ((const cf_attrs *)attrs)->content;

    *got = 0;
    if (content == CF_CONTENT_EMPTY)
        return 0;
    return cf_content_read(request->fs->store, content, offset, buf, len, got, &request->err);
}

int cf_pread_overlay(cf_request *request, void *bytes, uint64_t offset, void *buf, size_t len,
                     size_t *got)
{
    return cf_overlay_read(bytes, offset, buf, len, got, &request->err);
}

int cf_blob_read_link(cf_request *request, cf_node *node, cf_buf *out)
{
    cf_attrs attrs = cf_node_attrs(request->fs, node);
    int rc = cf_check(&request->err, cf_buf_reserve(out, PATH_MAX));

    if (rc == 0)
        rc = cf_pread_blob(request, &attrs, 0, out->data, PATH_MAX - 1, &out->len);
    return rc < 0 ? rc : cf_check(&request->err, cf_buf_byte(out, '\0'));
}

static int append_overlay(cf_request *request, void *overlay, uint64_t offset, const void *bytes,
                          size_t len)
{
    (void)offset;
    return cf_overlay_write(overlay, cf_overlay_size(overlay), bytes, len, &request->err);
}

int cf_blob_append_again(cf_request *request, const cf_resolved *resolved, int64_t dataset,
                         unsigned flags, const cf_file_write *write, uint64_t from)
{
    cf_change edit = cf_request_change(request, resolved->dataset, flags);
    cf_error *err = &request->err;
    cf_file_write again = *write;
    cf_attrs newest = {.dataset = dataset};
    int rc = -ESTALE;

    again.prepared = NULL;
    for (int tries = 0; rc == -ESTALE && newest.dataset == dataset && tries < TRIES; tries++) {
        int pin = pin_newest(request, resolved, &newest);
        if (pin < 0)
            return pin;
        edit.expect = (cf_expect){.dataset = dataset,
                                  .column = resolved->column,
                                  .path = resolved->path,
                                  .content = newest.content};
        rc = cf_overlay_new(edit.store, newest.content, newest.size, &again.overlay, err);
        if (rc == 0)
            rc = cf_transfer(request, from, cf_overlay_size(write->overlay), cf_pread_overlay,
                             write->overlay, append_overlay, again.overlay);
        if (rc == 0)
            rc = cf_change_commit(
                &edit, cf_change_put_file(&edit, resolved->column, &again, NULL, err), err);
        cf_overlay_free(again.overlay);
        cf_store_unlock(pin);
    }
    return rc;
}
