#include "fs/blob/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/blob/blob_file.h"
#include "fs/compat/hints.h"
#include "fs/tree/resolve.h"
#include "src/base/io.h"

static cf_former_row former_row(cf_request *request, const cf_node *parent, const char *name)
{
    cf_former former;

    cf_former_find(request->fs, cf_process_of(request->thread), cf_node_key(parent, name), &former);
    return former.row;
}

static void remember(cf_request *request, const cf_node *parent, const char *name,
                     cf_former_row row)
{
    cf_former former = {.row = row};

    cf_former_add(request->fs, cf_process_of(request->thread), cf_node_key(parent, name), &former);
}

int cf_folder_create(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
                     cf_node **out)
{
    cf_entry entry = {.mode = S_IFREG | mode, .mtime = cf_now()};
    cf_resolved resolved;
    cf_version head;

    /* The parent's attributes may be those of a dataset that has since lost the name. */
    int rc = cf_resolve_child(request, parent, CF_NODE_BLOB, name, &resolved);
    if (rc < 0 || (rc = cf_entry_check_path(resolved.path, &request->err)) < 0 ||
        (rc = cf_resolved_head(request, resolved.dataset, &head)) < 0)
        return rc;
    cf_attrs attrs = cf_blob_attrs(&entry, head.dataset, 0);
    if ((rc = cf_node_create(request, parent, name, &attrs, out)) < 0)
        return rc;
    cf_node_set_flag(request->fs, &(*out)->unborn, true);
    return 0;
}

/* Stores a directory, or `write` if there is one, and makes its node. */
static int add(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
               cf_file_write *write, cf_node **out)
{
    cf_entry entry;
    cf_resolved resolved;

    int rc = cf_resolve_child(request, parent, CF_NODE_BLOB, name, &resolved);
    if (rc < 0)
        return rc;
    cf_change edit = cf_request_change(request, resolved.dataset, 0);
    if (write) {
        write->path = resolved.path;
        write->mode = mode;
        write->exclusive = true;
        write->former = former_row(request, parent, name);
        rc = cf_change_commit(
            &edit, cf_change_put_file(&edit, resolved.column, write, &entry, &request->err),
            &request->err);
    } else {
        rc = cf_change_commit(
            &edit,
            cf_change_mkdir(&edit, resolved.column, resolved.path, mode, &entry, &request->err),
            &request->err);
    }
    if (rc < 0)
        return rc;
    cf_found found = {
        .attrs = cf_blob_attrs(&entry, cf_node_attrs(request->fs, parent).dataset, entry.version)};
    found.attrs.ctime = edit.time;
    return cf_node_intern(request, parent, name, &found, out);
}

int cf_folder_mkdir(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
                    cf_node **out)
{
    cf_fs_paths_share(request->fs);
    int rc = add(request, parent, name, mode, NULL, out);
    cf_fs_paths_unshare(request->fs);
    return rc;
}

int cf_folder_symlink(cf_request *request, cf_node *parent, const char *name, const char *target,
                      cf_node **out)
{
    cf_file_write write = {.mtime = cf_now()};
    int rc = cf_spool_new(cf_store_folder(request->fs->store, CF_FOLDER_TMP), &write.bytes,
                          &request->err);

    if (rc == 0)
        rc = cf_spool_write(write.bytes, 0, target, strlen(target), &request->err);
    cf_fs_paths_share(request->fs);
    if (rc == 0)
        rc = add(request, parent, name, S_IFLNK | 0777, &write, out);
    cf_fs_paths_unshare(request->fs);
    cf_spool_free(write.bytes);
    return rc;
}

static int copy(cf_request *request, cf_node *parent, const char *name, cf_node *source,
                cf_node **out)
{
    int rc = cf_blob_commit(request, source);

    if (rc < 0)
        return rc;
    cf_attrs attrs = cf_node_attrs(request->fs, source);
    if (!cf_node_has_name(request->fs, source))
        return -ENOENT;
    int pin = cf_blob_pin(request, &attrs);
    if (pin < 0)
        return pin;
    cf_file_write write = {.mtime = attrs.mtime, .content = attrs.content, .size = attrs.size};
    rc = add(request, parent, name, attrs.mode, &write, out);
    cf_store_unlock(pin);
    return rc;
}

int cf_folder_link(cf_request *request, cf_node *parent, const char *name, cf_node *source,
                   cf_node **out)
{
    cf_fs_paths_share(request->fs);
    int rc = copy(request, parent, name, source, out);
    cf_fs_paths_unshare(request->fs);
    return rc;
}

int cf_folder_check_unborn(cf_request *request, const cf_node *folder)
{
    cf_buf unborn = {0};
    int rc = folder ? cf_unborn_list(request, folder, NULL, &unborn) : 0;

    if (rc == 0 && unborn.len)
        rc = -ENOTEMPTY;
    cf_unborn_free(request->fs, &unborn);
    return rc;
}

int cf_folder_remove(cf_request *request, cf_node *parent, const char *name, bool directory)
{
    cf_node *node = cf_node_find(request->fs, parent, name);
    cf_former_row row = {0};
    cf_resolved resolved;

    int rc = cf_resolve_child(request, parent, CF_NODE_BLOB, name, &resolved);
    if (rc == 0 && directory)
        rc = cf_folder_check_unborn(request, node);
    if (rc == 0 && !(node && cf_node_flag(request->fs, &node->unborn))) {
        cf_change edit = cf_request_change(request, resolved.dataset, 0);
        rc = cf_change_commit(&edit,
                              cf_change_remove_file(&edit, resolved.column, resolved.path,
                                                    directory, &row, &request->err),
                              &request->err);
        if (rc == 0 && !directory)
            remember(request, parent, name, row);
    }
    if (rc == 0)
        cf_node_detach(request->fs, node);
    cf_node_release(request->fs, node);
    return rc;
}

static int rename_stored(cf_request *request, cf_node *parent, const char *name,
                         cf_node *new_parent, const char *new_name, bool exclusive)
{
    cf_former_row row = {0};
    cf_resolved from, to;

    int rc = cf_resolve_child(request, parent, CF_NODE_BLOB, name, &from);
    if (rc < 0 || (rc = cf_resolve_child(request, new_parent, CF_NODE_BLOB, new_name, &to)) < 0)
        return rc;
    if (strcmp(from.dataset, to.dataset) != 0 || strcmp(from.column, to.column) != 0)
        return -EXDEV;
    cf_change edit = cf_request_change(request, from.dataset, 0);
    cf_file_rename rename = {from.path, to.path, exclusive,
                             former_row(request, new_parent, new_name)};
    if ((rc = cf_change_commit(
             &edit, cf_change_rename_file(&edit, from.column, &rename, &row, &request->err),
             &request->err)) == 0)
        remember(request, parent, name, row);
    return rc;
}

int cf_folder_rename(cf_request *request, cf_node *parent, const char *name, cf_node *new_parent,
                     const char *new_name, bool exclusive)
{
    cf_fs *fs = request->fs;
    cf_node *node = cf_node_find(fs, parent, name),
            *target = cf_node_find(fs, new_parent, new_name);
    char *moved = strdup(new_name);

    int rc = moved ? cf_folder_check_unborn(request, target) : cf_check(&request->err, -ENOMEM);
    if (rc == 0 && node && cf_node_flag(fs, &node->unborn))
        rc = cf_blob_commit(request, node);
    if (rc == 0)
        rc = rename_stored(request, parent, name, new_parent, new_name, exclusive);
    if (rc == 0)
        cf_node_move(fs, node, new_parent, moved, true);
    else
        free(moved);
    cf_node_release(fs, target);
    cf_node_release(fs, node);
    return rc;
}
