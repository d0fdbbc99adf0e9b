#include "fs/tree/listing.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/compat/scratch_store.h"
#include "fs/file/handle.h"
#include "fs/tree/resolve.h"
#include "src/dataset/list.h"
#include "src/dataset/versions.h"

typedef struct listing {
    cf_request *request;
    cf_node *directory;
    cf_resolved resolved;
    cf_view *view;
    cf_buf *out;
    size_t unborn; /* bytes of `out` that may hold a name which the store has too */
} listing;

/* An entry is its type, its inode number, and its name with a NUL. */
#define HEAD_BYTES (1 + sizeof(uint64_t))

bool cf_listing_next(const cf_buf *entries, size_t *at, cf_listed *out)
{
    if (*at >= entries->len || entries->len - *at <= HEAD_BYTES || (*at && entries->data[*at - 1]))
        return false;
    out->type = entries->data[*at];
    memcpy(&out->number, entries->data + *at + 1, sizeof out->number);
    out->name = (const char *)entries->data + *at + HEAD_BYTES;
    *at += HEAD_BYTES + strlen(out->name) + 1;
    return true;
}

static bool has_name(const cf_buf *entries, size_t len, const char *name)
{
    cf_listed entry;

    for (size_t at = 0; at < len && cf_listing_next(entries, &at, &entry);)
        if (strcmp(entry.name, name) == 0)
            return true;
    return false;
}

static int append(cf_buf *entries, cf_listed entry)
{
    cf_buf_byte(entries, entry.type);
    cf_buf_add(entries, &entry.number, sizeof entry.number);
    return cf_buf_add(entries, entry.name, strlen(entry.name) + 1);
}

static int add_at(listing *list, uint8_t type, const char *name, uint32_t position)
{
    uint64_t number = cf_node_number(list->request->fs, list->directory, name, position);

    return cf_check(&list->request->err, append(list->out, (cf_listed){number, type, name}));
}

static int add(listing *list, uint8_t type, const char *name)
{
    return add_at(list, type, name, 0);
}

static int add_once(listing *list, uint8_t type, const char *name)
{
    return has_name(list->out, list->out->len, name) ? 0 : add(list, type, name);
}

static int add_directory(void *list, const char *name)
{
    return add(list, DT_DIR, name);
}

static int add_tag(void *list, const char *name, int64_t version, cf_error *err)
{
    (void)version, (void)err;
    return add(list, DT_LNK, name);
}

static int add_entry(void *context, const char *name, const cf_entry *entry, cf_error *err)
{
    listing *list = context;
    char path[CF_PATH_MAX + CF_NAME_MAX + 2];
    int rc = !has_name(list->out, list->unborn, name);

    if (rc && cf_view_is_filtered(list->view)) {
        snprintf(path, sizeof path, "%s%s%s", list->resolved.path,
                 list->resolved.path[0] ? "/" : "", name);
        rc = cf_view_has_path(list->view, path, S_ISDIR(entry->mode), err);
    }
    return rc > 0 ? add(list, IFTODT(entry->mode), name) : rc;
}

static int list_scratch(listing *list, const cf_node *directory)
{
    cf_buf names = {0};
    cf_scratch_store scratch;

    int rc = cf_scratch_store_of(list->request, directory, &scratch);
    if (rc == 0)
        rc = cf_scratch_store_list(&scratch, &names);
    for (size_t at = 0; rc == 0 && at < names.len; at += strlen((char *)names.data + at) + 1)
        rc = add_once(list, DT_REG, (char *)names.data + at);
    cf_buf_free(&names);
    return rc;
}

static int list_unborn(listing *list, const cf_node *directory)
{
    cf_fs *fs = list->request->fs;
    char name[PATH_MAX];
    cf_buf nodes = {0};

    int rc = cf_unborn_list(list->request, directory, NULL, &nodes);
    for (size_t i = 0; rc == 0 && i < nodes.len / sizeof(cf_node *); i++) {
        cf_node_release(fs, cf_node_whereabouts(fs, ((cf_node **)nodes.data)[i], name));
        rc = add_once(list, DT_REG, name);
    }
    list->unborn = list->out->len;
    cf_unborn_free(fs, &nodes);
    return rc;
}

static int list_columns(listing *list)
{
    const cf_schema *schema = cf_resolved_schema(&list->resolved, list->view);
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        const cf_field *field = &schema->fields[i];
        uint8_t type = field->type.kind == CF_BLOB ? DT_DIR : DT_REG;
        if (!list->resolved.selection || !has_name(list->out, list->out->len, field->name))
            rc = add_at(list, type, field->name, (uint32_t)i + 1);
    }
    return rc;
}

static int list_stored(listing *list, const cf_node *directory)
{
    cf_error *err = &list->request->err;

    if (directory->kind == CF_NODE_ROOT) {
        add(list, DT_REG, ".help");
        int rc = add(list, DT_REG, ".errors");
        return rc < 0 ? rc : cf_list_datasets(list->request->fs->store, add_directory, list, err);
    }
    if (directory->kind == CF_NODE_TAGS)
        return cf_list_tags(list->request->fs->store, list->resolved.dataset, add_tag, list, err);
    if (directory->kind == CF_NODE_MERGES || directory->kind == CF_NODE_MERGE)
        return 0;
    int rc = cf_resolved_view(list->request, &list->resolved, &list->view);
    if (rc < 0 || directory->kind == CF_NODE_STAGES || directory->kind == CF_NODE_SELECTIONS)
        return rc;
    cf_snapshot *snapshot = cf_view_snapshot(list->view);

    if (directory->kind == CF_NODE_VERSIONS)
        return cf_list_versions(snapshot, add_directory, list, err);
    if (directory->kind != CF_NODE_FOLDER)
        return list_columns(list);
    const cf_field *field = cf_schema_find(cf_view_schema(list->view), list->resolved.column);
    return cf_entry_list(snapshot, field->id, list->resolved.path, NULL, add_entry, list, err);
}

static int list_all(cf_request *request, cf_node *directory, bool settle, cf_buf *out)
{
    listing list = {.request = request, .directory = directory, .out = out};

    int rc = cf_resolve(request, directory, &list.resolved);
    if (rc == 0 && settle)
        cf_handles_settle(request->fs, list.resolved.dataset[0] ? list.resolved.dataset : NULL);
    if (rc == 0 && directory->kind == CF_NODE_FOLDER)
        rc = list_unborn(&list, directory);
    if (rc == 0)
        rc = list_stored(&list, directory);
    if (rc >= 0 && (directory->kind == CF_NODE_ROOT || directory->kind == CF_NODE_DATASET))
        rc = list_scratch(&list, directory);
    cf_view_close(list.view);
    return CF_MIN(rc, 0);
}

int cf_listing(cf_request *request, cf_node *directory, cf_buf *out)
{
    pthread_mutex_lock(&request->fs->lock);
    uint64_t above = (directory->parent ? directory->parent : directory)->number;
    pthread_mutex_unlock(&request->fs->lock);
    cf_buf_clear(out);
    append(out, (cf_listed){directory->number, DT_DIR, "."});
    int rc = cf_check(&request->err, append(out, (cf_listed){above, DT_DIR, ".."}));
    return rc < 0 ? rc : list_all(request, directory, true, out);
}

int cf_listing_check_empty(cf_request *request, cf_node *directory)
{
    cf_buf entries = {0};
    /* The caller holds `paths`, and its lookup of the directory has waited already. */
    int rc = list_all(request, directory, false, &entries);

    if (rc == 0 && entries.len)
        rc = -ENOTEMPTY;
    cf_buf_free(&entries);
    return rc;
}
