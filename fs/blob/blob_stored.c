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

int cf_blob_read_link(cf_request *request, cf_node *node, cf_buf *out)
{
    cf_attrs attrs = cf_node_attrs(request->fs, node);
    int rc = cf_check(&request->err, cf_buf_reserve(out, PATH_MAX));

    if (rc == 0)
        rc = cf_pread_blob(request, &attrs, 0, out->data, PATH_MAX - 1, &out->len);
    return rc < 0 ? rc : cf_check(&request->err, cf_buf_byte(out, '\0'));
}

/* Stored content, and then a spool from an offset on. */
typedef struct joined {
    cf_attrs head;
    cf_spool *tail;
    uint64_t from;
} joined;

static int pread_joined(cf_request *request, void *source, uint64_t offset, void *buf, size_t len,
                        size_t *got)
{
    joined *both = source;
    size_t more = 0;

    *got = 0;
    int rc =
        offset < both->head.size ? cf_pread_blob(request, &both->head, offset, buf, len, got) : 0;
    if (rc == 0 && *got < len && offset + *got >= both->head.size)
        rc = cf_pread_spool(request, both->tail, both->from + offset + *got - both->head.size,
                            (char *)buf + *got, len - *got, &more);
    *got += more;
    return rc;
}

int cf_blob_append_again(cf_request *request, const cf_resolved *resolved, unsigned flags,
                         const cf_file_write *write, uint64_t from)
{
    cf_change edit = cf_request_change(request, resolved->dataset, flags);
    cf_file_write again = *write;
    int rc = -ESTALE;

    for (int tries = 0; rc == -ESTALE && tries < TRIES; tries++) {
        cf_attrs newest;
        int pin = pin_newest(request, resolved, &newest);
        if (pin < 0)
            return pin;
        joined both = {newest, write->bytes, from};
        edit.expect = (cf_expect){
            .column = resolved->column, .path = resolved->path, .content = newest.content};
        rc = cf_spool_new(cf_store_folder(edit.store, CF_FOLDER_TMP), &again.bytes, &request->err);
        if (rc == 0)
            rc = cf_spool_copy_in(request, again.bytes,
                                  newest.size + cf_spool_size(write->bytes) - from, pread_joined,
                                  &both);
        if (rc == 0)
            rc = cf_change_commit(
                &edit, cf_change_put_file(&edit, resolved->column, &again, NULL, &request->err),
                &request->err);
        cf_spool_free(again.bytes);
        cf_store_unlock(pin);
    }
    return rc;
}
