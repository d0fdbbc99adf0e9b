#include "fs/blob_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "fs/memory.h"
#include "fs/reader.h"
#include "fs/refuse.h"
#include "src/base/io.h"
#include "src/blob/content.h"

/* The bytes are the stored content until the first change, and the spool's from then on. */
typedef struct blob {
    unsigned handles;
    int pin;
    cf_spool *bytes;
    pid_t creator;
    int failed; /* a write or a commit did, so the bytes are not what the writer meant */
} blob;

cf_facts cf_blob_facts(const cf_entry *entry, int64_t dataset, int64_t version)
{
    return (cf_facts){
        .kind = S_ISDIR(entry->mode) ? CF_NODE_FOLDER : CF_NODE_BLOB,
        .mode = entry->mode,
        .mtime = entry->mtime,
        .size = entry->size,
        .dataset = dataset,
        .version = version,
        .content = entry->content,
    };
}

static int pin_version(cf_request *request, const cf_facts *facts)
{
    cf_store *store = request->fs->store;
    cf_version version;

    int pin = cf_store_pin(store, facts->dataset, facts->version, &request->err);
    if (pin < 0)
        return pin;
    int rc = cf_catalog_version(cf_store_manifest(store), facts->dataset, facts->version, &version,
                                &request->err);
    if (rc > 0)
        return pin;
    cf_store_unlock(pin);
    return rc < 0 ? rc : -ESTALE;
}

int cf_blob_pin(cf_request *request, const cf_node *node)
{
    cf_facts facts = cf_node_facts(request->fs, node);
    cf_view *view = NULL;
    cf_entry entry;
    cf_place place;

    int rc = pin_version(request, &facts);
    /* Vacuum took the version of the lookup, but the newest may well have the same file. */
    if (rc != -ESTALE || cf_place_of(request, node, &place) < 0 ||
        cf_place_view(request, &place, &view) < 0)
        return rc;
    cf_snapshot *newest = cf_view_snapshot(view);
    if (cf_tree_find(newest, cf_schema_find(cf_view_schema(view), place.column)->id, place.path,
                     &entry, NULL) > 0 &&
        entry.content == facts.content) {
        facts.dataset = cf_snapshot_version(newest)->dataset;
        facts.version = cf_snapshot_version(newest)->number;
        rc = pin_version(request, &facts);
    }
    cf_view_close(view);
    return rc;
}

static int fill_from_content(cf_request *request, void *facts, uint64_t offset, void *buf,
                             size_t len, size_t *got)
{
    uint64_t content = ((const cf_facts *)facts)->content;

    *got = 0;
    if (content == CF_CONTENT_EMPTY)
        return 0;
    return cf_content_read(request->fs->store, content, offset, buf, len, got, &request->err);
}

static int read_blob(cf_request *request, cf_handle *handle, const cf_read *read)
{
    cf_node *node = handle->node;

    pthread_mutex_lock(&node->lock);
    cf_spool *bytes = ((const blob *)node->open)->bytes;
    cf_facts facts = cf_node_facts(request->fs, node);
    pthread_mutex_unlock(&node->lock);
    if (bytes)
        return cf_read_filled(request, read, cf_fill_from_spool, bytes);
    return cf_read_filled(request, read, fill_from_content, &facts);
}

int cf_blob_read_link(cf_request *request, cf_node *node, cf_buf *out)
{
    cf_facts facts = cf_node_facts(request->fs, node);
    int rc = cf_check(&request->err, cf_buf_reserve(out, PATH_MAX));

    if (rc == 0)
        rc = fill_from_content(request, &facts, 0, out->data, PATH_MAX - 1, &out->len);
    return rc < 0 ? rc : cf_check(&request->err, cf_buf_byte(out, '\0'));
}

/* Makes the spool, with at most `size` of the stored bytes. */
static int take_over(cf_request *request, cf_node *node, uint64_t size)
{
    blob *file = node->open;
    cf_spool *bytes;

    if (file->bytes)
        return 0;
    cf_facts facts = cf_node_facts(request->fs, node);
    int rc =
        cf_spool_new(cf_store_folder(request->fs->store, CF_FOLDER_TMP), &bytes, &request->err);
    if (rc == 0)
        rc = cf_spool_fill(request, bytes, CF_MIN(size, facts.size), fill_from_content, &facts);
    if (rc == 0)
        file->bytes = bytes;
    else
        cf_spool_free(bytes);
    return rc;
}

/* Parts the node from its name, so that the next lookup finds what is stored. */
static int fail(cf_request *request, cf_node *node, int rc)
{
    blob *file = node->open;

    file->failed = cf_refuse(request, node, NULL, rc, file->bytes);
    cf_node_detach(request->fs, node);
    cf_node_set_flag(request->fs, &node->pending, false);
    return rc;
}

static int changed(cf_request *request, cf_node *node, int rc)
{
    const blob *file = node->open;

    if (rc < 0)
        return fail(request, node, rc);
    uint64_t size = cf_spool_size(file->bytes);
    int64_t now = cf_now();
    pthread_mutex_lock(&request->fs->lock);
    node->facts.size = size;
    node->facts.mtime = now;
    node->pending = true;
    pthread_mutex_unlock(&request->fs->lock);
    return 0;
}

static int failed_before(cf_request *request, const blob *file)
{
    request->noted = true;
    return file->failed;
}

static int write_blob(cf_request *request, cf_handle *handle, uint64_t offset, const void *bytes,
                      size_t len)
{
    blob *file = handle->node->open;

    if (file->failed)
        return failed_before(request, file);
    int rc = take_over(request, handle->node, UINT64_MAX);
    if (rc == 0)
        rc = cf_spool_write(file->bytes, offset, bytes, len, &request->err);
    return changed(request, handle->node, rc);
}

static int truncate_blob(cf_request *request, cf_node *node, uint64_t size)
{
    blob *file = node->open;

    if (file->failed)
        return failed_before(request, file);
    int rc = take_over(request, node, size);
    if (rc == 0)
        rc = cf_spool_truncate(file->bytes, size, &request->err);
    return changed(request, node, rc);
}

static int put(cf_request *request, cf_node *node, unsigned flags)
{
    cf_fs *fs = request->fs;
    const blob *file = node->open;
    cf_facts facts = cf_node_facts(fs, node);
    cf_former former = {0};
    cf_entry entry;
    cf_place place;

    int rc = cf_place_of(request, node, &place);
    if (rc < 0)
        return rc;
    if (cf_node_flag(fs, &node->unborn))
        cf_former_find(fs, file->creator, cf_reader_key(fs, node), &former);
    cf_tree tree = cf_place_tree(request, &place, flags);
    cf_file_write write = {
        .path = place.path,
        .mode = facts.mode,
        .mtime = facts.mtime,
        .bytes = file->bytes,
        .former = former.row,
    };
    if ((rc = cf_tree_put(&tree, &write, &entry, &request->err)) < 0)
        return rc;
    pthread_mutex_lock(&fs->lock);
    node->facts = cf_blob_facts(&entry, facts.dataset, entry.version);
    node->pending = node->unborn = false;
    pthread_mutex_unlock(&fs->lock);
    return 0;
}

/* Returns 1 if it made a version. A file that was removed while open has nowhere to go. */
static int commit(cf_request *request, cf_node *node, unsigned flags)
{
    const blob *file = node->open;

    if (file && file->failed)
        return failed_before(request, file);
    if (!file || !cf_node_flag(request->fs, &node->pending) ||
        !cf_node_flag(request->fs, &node->attached))
        return 0;
    int rc = put(request, node, flags);
    return rc < 0 ? fail(request, node, rc) : 1;
}

static int commit_blob(cf_request *request, cf_handle *handle)
{
    int rc = commit(request, handle->node, 0);

    return CF_MIN(rc, 0);
}

int cf_blob_commit(cf_request *request, cf_node *node)
{
    pthread_mutex_lock(&node->lock);
    int rc = commit(request, node, 0);
    pthread_mutex_unlock(&node->lock);
    return CF_MIN(rc, 0);
}

static int sync_blob(cf_request *request, cf_handle *handle)
{
    int rc = commit(request, handle->node, CF_TXN_DURABLE);

    return rc == 0 ? cf_store_sync(request->fs->store, &request->err) : CF_MIN(rc, 0);
}

static void abandon_blob(cf_request *request, cf_handle *handle)
{
    if (cf_node_flag(request->fs, &handle->node->pending) &&
        cf_node_flag(request->fs, &handle->node->attached))
        fail(request, handle->node, request->err.code);
}

/* A file that has changes to commit takes its mode and time along with them. */
static int set_attributes(cf_request *request, cf_node *node, const cf_change *change)
{
    cf_fs *fs = request->fs;
    cf_entry entry = {0};
    cf_place place;

    if (!change->mode && !change->mtime)
        return 0;
    if (!cf_node_flag(fs, &node->pending) && cf_node_flag(fs, &node->attached)) {
        int rc = cf_place_of(request, node, &place);
        cf_tree tree = cf_place_tree(request, &place, 0);
        if (rc < 0 || (rc = cf_tree_set(&tree, place.path, change->mode, change->mtime, &entry,
                                        &request->err)) < 0)
            return rc;
    }
    pthread_mutex_lock(&fs->lock);
    if (change->mode)
        node->facts.mode = (node->facts.mode & S_IFMT) | *change->mode;
    if (change->mtime)
        node->facts.mtime = *change->mtime;
    if (entry.content == node->facts.content)
        node->facts.version = CF_MAX(node->facts.version, entry.version);
    pthread_mutex_unlock(&fs->lock);
    return 0;
}

static int change_blob(cf_request *request, cf_handle *handle, const cf_change *change)
{
    int rc = change->size ? truncate_blob(request, handle->node, *change->size) : 0;

    return rc < 0 ? rc : set_attributes(request, handle->node, change);
}

static int join(cf_request *request, cf_node *node)
{
    cf_facts facts = cf_node_facts(request->fs, node);
    blob *file = node->open;

    if (!file) {
        int pin = facts.content == CF_CONTENT_EMPTY ? -1 : cf_blob_pin(request, node);
        if (pin < 0 && facts.content != CF_CONTENT_EMPTY)
            return pin;
        if (!(file = node->open = calloc(1, sizeof *file))) {
            cf_store_unlock(pin);
            return cf_check(&request->err, -ENOMEM);
        }
        file->pin = pin;
    }
    file->handles++;
    return 0;
}

static void part(cf_fs *fs, cf_node *node)
{
    blob *file = node->open;

    if (--file->handles > 0)
        return;
    /* Bytes that were never stored go with the spool, so no open may find this node again. */
    pthread_mutex_lock(&fs->lock);
    bool lost = node->pending || file->failed;
    node->pending = false;
    node->unborn |= lost;
    pthread_mutex_unlock(&fs->lock);
    if (lost)
        cf_node_detach(fs, node);
    cf_spool_free(file->bytes);
    cf_store_unlock(file->pin);
    free(file);
    node->open = NULL;
}

static void close_blob(cf_request *request, cf_handle *handle)
{
    part(request->fs, handle->node);
}

int cf_blob_open(cf_request *request, cf_handle *handle)
{
    static const cf_handle_ops ops = {
        .blob = true,
        .read = read_blob,
        .write = write_blob,
        .change = change_blob,
        .sync = sync_blob,
        .commit = commit_blob,
        .abandon = abandon_blob,
        .close = close_blob,
    };
    cf_node *node = handle->node;
    bool unborn = cf_node_flag(request->fs, &node->unborn), first = !node->open;

    if (first && (unborn || handle->writing) && !cf_node_flag(request->fs, &node->attached))
        return -ESTALE;
    int rc = join(request, node);
    if (rc < 0)
        return rc;
    handle->ops = &ops;
    if (first && unborn)
        ((blob *)node->open)->creator = cf_process_of(request->thread);
    if (((first && unborn) || (handle->flags & O_TRUNC)) &&
        (rc = truncate_blob(request, node, 0)) < 0)
        part(request->fs, node);
    return rc;
}

/* Truncating by name is a write of its own. */
static int truncate_by_name(cf_request *request, cf_node *node, const cf_change *change)
{
    int rc = join(request, node);

    if (rc < 0)
        return rc;
    if ((rc = truncate_blob(request, node, *change->size)) == 0 &&
        (rc = set_attributes(request, node, change)) == 0)
        rc = commit(request, node, 0);
    part(request->fs, node);
    return CF_MIN(rc, 0);
}

int cf_blob_change(cf_request *request, cf_node *node, const cf_change *change)
{
    cf_fs_paths_share(request->fs);
    pthread_mutex_lock(&node->lock);
    int rc = (change->size ? truncate_by_name : set_attributes)(request, node, change);
    pthread_mutex_unlock(&node->lock);
    cf_fs_paths_unshare(request->fs);
    return rc;
}
