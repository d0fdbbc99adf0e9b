#include "fs/tree/names.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/blob/blob_file.h"
#include "fs/blob/folder.h"
#include "fs/compat/action.h"
#include "fs/compat/callers.h"
#include "fs/compat/hints.h"
#include "fs/compat/programs.h"
#include "fs/compat/scratch.h"
#include "fs/file/writer.h"
#include "fs/tree/columns.h"
#include "fs/tree/listing.h"
#include "fs/tree/lookup.h"
#include "fs/tree/tags.h"
#include "src/base/io.h"
#include "src/dataset/dataset.h"
#include "src/format/source.h"

int cf_names_check_file(cf_request *request, const cf_node *parent, const char *name)
{
    cf_resolved resolved;

    if (!cf_holds_tables(parent))
        return cf_name_check("column", name, &request->err);
    if (!cf_is_table_name(name))
        return cf_fail(&request->err, -EINVAL,
                       "only tables go here, named %s; other files go in a blob column (mkdir -p "
                       "DATASET/COLUMN)",
                       cf_format_list(CF_FORMAT_SUFFIXES).text);
    int rc = cf_source_check_name(name, &request->err);
    if (rc == 0)
        rc = cf_resolve_child(request, parent, CF_NODE_TABLE, name, &resolved);
    return rc < 0 ? rc : cf_name_check("dataset", resolved.dataset, &request->err);
}

int cf_names_check_dataset(cf_request *request, const char *name)
{
    if (cf_is_table_name(name))
        return cf_fail(&request->err, -EINVAL, "a dataset cannot be named like a table file");
    return cf_name_check("dataset", name, &request->err);
}

static int refuse_entry(cf_request *request, const cf_node *parent)
{
    return cf_fail(&request->err, -EPERM, "%s",
                   parent->kind == CF_NODE_TAGS
                       ? "a tag is a symlink: ln -s ../.versions/N NAME"
                       : "to merge, copy a table into .merge/KEY/, where KEY names columns");
}

int cf_fs_create(cf_request *request, cf_node *parent, const char *name, int flags, uint32_t mode,
                 uint32_t umask, cf_node **out)
{
    bool of_tables = cf_holds_tables(parent);
    cf_found found = {.attrs = {.kind = of_tables ? CF_NODE_TABLE : CF_NODE_COLUMN,
                                .mode = S_IFREG | 0644,
                                .mtime = cf_now()}};
    bool is_scratch = cf_is_scratch_name(parent, name) ||
                      (cf_is_temporary(flags, mode) && !(of_tables && cf_is_table_name(name)));

    if (parent->read_only &&
        (is_scratch || !parent->takes_columns || parent->kind != CF_NODE_STAGE))
        return -EROFS;
    if (parent->kind == CF_NODE_TAGS || parent->kind == CF_NODE_MERGES)
        return refuse_entry(request, parent);
    if (parent->kind == CF_NODE_FOLDER)
        return cf_folder_create(request, parent, name, mode & ~umask, out);
    /* Vim then writes in place, which is one version and not a drop and an add. */
    if (cf_is_vim_probe(name, flags))
        return -EACCES;
    if (is_scratch)
        return cf_scratch_create(request, parent, name, mode & ~umask, out);
    if (strcmp(name, CF_PATH_COLUMN) == 0)
        cf_caller_fills(request, 0);
    int rc = cf_names_check_file(request, parent, name);
    if (rc == 0 && (rc = cf_node_private(request, parent, name, &found, true, out)) == 0)
        cf_node_set_flag(request->fs, &(*out)->unborn, true);
    return rc;
}

int cf_fs_make_empty(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
                     uint32_t umask, cf_node **out)
{
    const int flags = O_WRONLY | O_CREAT;
    cf_handle *handle;
    cf_node *made = NULL;

    int rc = cf_fs_create(request, parent, name, flags, mode, umask, &made);
    /* An empty column would settle the rows, and an empty table is none. tar then uses open. */
    if (rc == 0 && made->private)
        rc = -EOPNOTSUPP;
    if (rc == 0 && (rc = cf_handle_open(request, made, flags, &handle)) == 0)
        rc = cf_handle_release(request, handle);
    if (rc < 0)
        cf_node_release(request->fs, made);
    *out = rc < 0 ? NULL : made;
    return rc;
}

int cf_fs_mkdir(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
                cf_node **out)
{
    cf_resolved resolved;
    int rc;

    if (parent->read_only)
        return -EROFS;
    cf_action_prepare(request, (cf_step){CF_STEP_CREATE, .key = cf_node_key(parent, name)});
    if (parent->kind == CF_NODE_FOLDER)
        return cf_folder_mkdir(request, parent, name, mode, out);
    if (parent->kind != CF_NODE_ROOT && parent->kind != CF_NODE_DATASET)
        return refuse_entry(request, parent);
    if (parent->kind == CF_NODE_ROOT) {
        cf_change change = cf_request_change(request, name, 0);
        if ((rc = cf_names_check_dataset(request, name)) == 0)
            rc = cf_change_commit(&change, cf_change_create(&change, &request->err), &request->err);
        if (rc == 0)
            cf_caller_fills(request, cf_node_key(parent, name));
    } else if ((rc = cf_name_check("column", name, &request->err)) == 0 &&
               (rc = cf_resolve_child(request, parent, CF_NODE_FOLDER, name, &resolved)) == 0) {
        cf_change edit = cf_request_change(request, resolved.dataset, 0);
        rc = cf_change_commit(
            &edit, cf_change_add_blob_column(&edit, resolved.column, mode, &request->err),
            &request->err);
    }
    return rc < 0 ? rc : cf_lookup(request, parent, name, out);
}

int cf_fs_link(cf_request *request, cf_node *parent, const char *name, const char *target,
               cf_node *source, cf_node **out)
{
    if (parent->read_only)
        return -EROFS;
    if (parent->kind == CF_NODE_TAGS && target) {
        int rc = cf_tag_node_make(request, parent, name, target);
        return rc < 0 ? rc : cf_lookup(request, parent, name, out);
    }
    if (parent->kind != CF_NODE_FOLDER || (source && source->kind != CF_NODE_BLOB)) {
        /* perl -i.bak and others try a hard link first and then do without: that is no refusal. */
        request->noted = source != NULL;
        return cf_fail(&request->err, -EPERM, "links can be made only inside a blob column");
    }
    cf_action_prepare(request, (cf_step){CF_STEP_CREATE, .key = cf_node_key(parent, name)});
    return source ? cf_folder_link(request, parent, name, source, out)
                  : cf_folder_symlink(request, parent, name, target, out);
}

/* A refusal need not wait for other writers. */
int cf_names_drop_directory(cf_request *request, cf_node *parent, cf_node *node, const char *name)
{
    int rc = cf_listing_check_empty(request, node);

    if (rc < 0 || node->kind != CF_NODE_DATASET)
        return rc < 0 ? rc : cf_columns_drop(request, parent, name);
    cf_change change = cf_request_change(request, name, 0);
    change.expect.empty = true;
    if ((rc = cf_change_commit(&change, cf_change_drop(&change, &request->err), &request->err)) ==
        0)
        cf_hidden_end_dataset(request->fs, name);
    return rc;
}

int cf_names_hide_table(cf_request *request, const cf_node *root, const char *name)
{
    cf_resolved resolved;
    int rc = cf_resolve_child(request, root, CF_NODE_TABLE, name, &resolved);

    return rc < 0 ? rc : cf_hidden_add(request, cf_node_key(root, name), resolved.dataset);
}

static int remove_node(cf_request *request, cf_node *parent, cf_node *node, const char *name)
{
    if (cf_node_flag(request->fs, &node->unborn)) {
        cf_writer_discard(request, node);
        return 0;
    }
    switch (node->kind) {
    case CF_NODE_DATASET:
    case CF_NODE_FOLDER:
        return cf_names_drop_directory(request, parent, node, name);
    case CF_NODE_TABLE:
        return cf_names_hide_table(request, parent, name);
    case CF_NODE_SCRATCH:
        return cf_scratch_remove(request, parent, name);
    case CF_NODE_TAG:
        return cf_tag_node_remove(request, parent, name);
    case CF_NODE_COLUMN:
        return cf_columns_drop(request, parent, name);
    default:
        return -EROFS;
    }
}

int cf_fs_remove(cf_request *request, cf_node *parent, const char *name, bool directory)
{
    cf_fs *fs = request->fs;
    cf_node *node = NULL;

    if (parent->read_only)
        return -EROFS;
    int rc = parent->kind == CF_NODE_FOLDER ? 0 : cf_lookup(request, parent, name, &node);
    bool exclusive = !node || directory;
    if (rc < 0 || (exclusive && (rc = cf_request_lock_paths(request, true)) < 0)) {
        cf_node_release(fs, node);
        return rc;
    }
    cf_action_prepare(request, (cf_step){CF_STEP_REMOVE, .key = cf_node_key(parent, name)});
    request->step.walking =
        !request->caller.run && cf_handles_has_open(fs, request->caller.process, parent);
    if (!node)
        rc = cf_folder_remove(request, parent, name, directory);
    else if (cf_node_is_fixed(node))
        rc = -EROFS;
    else if (cf_node_is_directory(node) != directory)
        rc = directory ? -ENOTDIR : -EISDIR;
    else if ((rc = remove_node(request, parent, node, name)) == 0)
        cf_node_detach(fs, node);
    if (exclusive)
        cf_fs_paths_unshare(fs);
    cf_node_release(fs, node);
    return rc;
}

int cf_fs_change(cf_request *request, cf_node *node, cf_handle *handle, const cf_setattr *change)
{
    if (node->read_only)
        return -EROFS;
    cf_action_prepare(request, (cf_step){change->size ? CF_STEP_WRITE : CF_STEP_ATTRIBUTES,
                                         .key = cf_node_own_key(request->fs, node)});
    if (handle)
        return cf_handle_change(request, handle, change);
    if (node->kind == CF_NODE_BLOB || node->kind == CF_NODE_FOLDER)
        return cf_blob_change(request, node, change);
    if (node->kind == CF_NODE_SCRATCH)
        return cf_scratch_change(request, node, change);
    /* Columns, tables and datasets have no mode or time of their own, but cp -a must succeed. */
    return cf_writer_change(request, node, change);
}
