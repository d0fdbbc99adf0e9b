#include "fs/tree/names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/blob/blob_file.h"
#include "fs/blob/folder.h"
#include "fs/compat/action.h"
#include "fs/compat/basis.h"
#include "fs/compat/hints.h"
#include "fs/compat/programs.h"
#include "fs/compat/scratch.h"
#include "fs/compat/scratch_store.h"
#include "fs/file/reader.h"
#include "fs/file/writer.h"
#include "fs/tree/columns.h"
#include "fs/tree/listing.h"
#include "fs/tree/lookup.h"
#include "fs/tree/tags.h"
#include "src/base/io.h"
#include "src/dataset/dataset.h"
#include "src/format/source.h"

/* Refuses a name that no table of the root, or no column of a dataset, can have. */
static int check_file_name(cf_request *request, const cf_node *parent, const char *name)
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

static int check_dataset_name(cf_request *request, const char *name)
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
    int rc = check_file_name(request, parent, name);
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
        if ((rc = check_dataset_name(request, name)) == 0)
            rc = cf_change_commit(&change, cf_change_create(&change, &request->err), &request->err);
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

/* Drops a dataset or a blob column, if it is empty. A refusal need not wait for other writers. */
static int drop_directory(cf_request *request, cf_node *parent, cf_node *node, const char *name)
{
    int rc = cf_listing_check_empty(request, node);

    if (rc < 0 || node->kind != CF_NODE_DATASET)
        return rc < 0 ? rc : cf_columns_drop(request, parent, name, false);
    cf_change change = cf_request_change(request, name, 0);
    change.expect.empty = true;
    if ((rc = cf_change_commit(&change, cf_change_drop(&change, &request->err), &request->err)) ==
        0)
        cf_hidden_end_dataset(request->fs, name);
    return rc;
}

static int hide_table(cf_request *request, const cf_node *root, const char *name)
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
        return drop_directory(request, parent, node, name);
    case CF_NODE_TABLE:
        return hide_table(request, parent, name);
    case CF_NODE_SCRATCH:
        return cf_scratch_remove(request, parent, name);
    case CF_NODE_TAG:
        return cf_tag_node_remove(request, parent, name);
    case CF_NODE_COLUMN:
        return cf_columns_drop(request, parent, name, false);
    default:
        return -EROFS;
    }
}

/* Whether the name is the mount's own, and so cannot be removed or renamed. */
static bool is_fixed(const cf_node *node)
{
    return node->read_only || node->kind == CF_NODE_TAGS || node->kind == CF_NODE_MERGES ||
           node->kind == CF_NODE_MERGE;
}

static bool is_directory(const cf_node *node)
{
    return node->kind == CF_NODE_DATASET || node->kind == CF_NODE_FOLDER;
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
    else if (is_fixed(node))
        rc = -EROFS;
    else if (is_directory(node) != directory)
        rc = directory ? -ENOTDIR : -EISDIR;
    else if ((rc = remove_node(request, parent, node, name)) == 0)
        cf_node_detach(fs, node);
    if (exclusive)
        cf_fs_paths_unshare(fs);
    cf_node_release(fs, node);
    return rc;
}

/* A rename within the root or within a dataset. */
typedef struct move {
    cf_node *parent, *node;
    cf_node *target; /* NULL if the new name is free */
    const char *from, *to;
} move;

static int move_directory(cf_request *request, const move *m)
{
    cf_fs *fs = request->fs;
    int rc = cf_request_lock_paths(request, true);

    if (rc < 0)
        return rc;
    char *name = strdup(m->to);
    rc = name ? 0 : cf_check(&request->err, -ENOMEM);
    fs->moves++;
    if (rc == 0 && m->node->kind == CF_NODE_DATASET) {
        if (m->target)
            rc = cf_listing_check_empty(request, m->target);
        cf_change change = cf_request_change(request, m->from, 0);
        if (rc == 0 && (rc = check_dataset_name(request, m->to)) == 0)
            rc = cf_change_commit(&change, cf_change_rename(&change, m->to, &request->err),
                                  &request->err);
    } else if (rc == 0 && (rc = cf_name_check("column", m->to, &request->err)) == 0) {
        if (m->target)
            rc = drop_directory(request, m->parent, m->target, m->to);
        if (rc == 0)
            rc = cf_columns_rename(request, m->parent, m->node, m->from, m->to, false);
    }
    if (rc == 0)
        cf_node_move(fs, m->node, m->parent, name, true);
    else
        free(name);
    fs->moves++;
    cf_fs_paths_unshare(fs);
    return rc;
}

static int move_to_scratch(cf_request *request, const move *m)
{
    bool is_table = m->node->kind == CF_NODE_TABLE;
    cf_former former;

    int rc = is_table ? 0 : cf_columns_describe(request, m->parent, m->from, &former);
    if (rc == 0)
        rc = cf_scratch_copy(request, m->parent, m->node, m->to, is_table ? NULL : &former);
    if (rc == 0)
        rc = is_table ? hide_table(request, m->parent, m->from)
                      : cf_columns_drop(request, m->parent, m->from, true);
    /* The rename has succeeded or failed by now, whatever becomes of these. */
    cf_request aside = {.fs = request->fs};
    cf_resolved resolved;
    if (rc < 0 && !m->target)
        cf_scratch_remove(&aside, m->parent, m->to);
    if (rc == 0 && cf_resolve(&aside, m->parent, &resolved) == 0)
        cf_basis_note(&aside, cf_node_key(m->parent, m->to), resolved.dataset);
    return rc;
}

static int move_table(cf_request *request, const move *m)
{
    cf_resolved from, to;

    int rc = cf_resolve_child(request, m->parent, CF_NODE_TABLE, m->from, &from);
    if (rc < 0 || (rc = cf_resolve_child(request, m->parent, CF_NODE_TABLE, m->to, &to)) < 0)
        return rc;
    cf_change change = cf_request_change(request, from.dataset, 0);
    if (strcmp(from.dataset, to.dataset) == 0)
        rc = hide_table(request, m->parent, m->from);
    else
        rc = cf_change_commit(&change, cf_change_move_rows(&change, to.dataset, &request->err),
                              &request->err);
    if (rc == 0)
        cf_hidden_end(request->fs, cf_node_key(m->parent, m->to));
    return rc;
}

static int move_tag(cf_request *request, const move *m)
{
    int rc = cf_tag_node_rename(request, m->parent, m->from, m->to);

    if (rc == 0) {
        cf_node_detach(request->fs, m->node);
        cf_node_detach(request->fs, m->target);
    }
    return rc;
}

static int move_file(cf_request *request, const move *m)
{
    bool to_scratch = cf_is_scratch_name(m->parent, m->to);
    bool replaces = m->target && m->target->kind != CF_NODE_SCRATCH;

    if (m->node->kind == CF_NODE_TAG)
        return move_tag(request, m);
    int rc = to_scratch ? 0 : check_file_name(request, m->parent, m->to);
    if (rc < 0)
        return rc;
    if (m->node->kind == CF_NODE_SCRATCH)
        return cf_scratch_rename(request, m->parent, m->node, m->from, m->to);
    if (cf_node_flag(request->fs, &m->node->unborn))
        return to_scratch ? cf_fail(&request->err, -EBUSY, "close the file before this rename")
                          : cf_writer_rename(request, m->node, m->parent, m->to, replaces);
    if (to_scratch)
        return move_to_scratch(request, m);
    if (m->node->kind == CF_NODE_TABLE)
        return move_table(request, m);
    return cf_columns_rename(request, m->parent, m->node, m->from, m->to, replaces);
}

/* A file of mkstemp's would otherwise lie hidden behind the column that took its name. */
static int remove_replaced(cf_request *request, const move *m)
{
    cf_scratch_store scratch;
    int rc = cf_scratch_store_of(request, m->parent, &scratch);

    cf_node_detach(request->fs, m->target);
    return rc < 0 ? rc : cf_scratch_store_remove(&scratch, m->to);
}

static int check_move(const move *m, bool exclusive)
{
    bool onto_scratch = m->target && m->target->kind == CF_NODE_SCRATCH;

    if (is_fixed(m->node) || (!onto_scratch && cf_is_reserved_name(m->parent, m->to)))
        return -EROFS;
    if (m->target && exclusive)
        return -EEXIST;
    if (m->target && is_directory(m->target) != is_directory(m->node))
        return is_directory(m->node) ? -ENOTDIR : -EISDIR;
    return 0;
}

static int rename_in_folder(cf_request *request, cf_node *parent, const char *name,
                            cf_node *new_parent, const char *new_name, bool exclusive)
{
    cf_fs *fs = request->fs;
    int rc = cf_request_lock_paths(request, true);

    if (rc < 0)
        return rc;
    cf_node *node = cf_node_find(fs, parent, name),
            *target = cf_node_find(fs, new_parent, new_name);
    unsigned moves_directory = node && node->kind == CF_NODE_FOLDER;
    request->step.replaces = target != NULL;
    fs->moves += moves_directory;
    rc = cf_folder_rename(request, parent, name, new_parent, new_name, exclusive);
    fs->moves += moves_directory;
    cf_fs_paths_unshare(fs);
    cf_node_release(fs, target);
    cf_node_release(fs, node);
    return rc;
}

/* mv copies and removes what cannot be renamed, which would make files of a dataset's columns. */
static int refuse_crossing(cf_request *request, cf_node *parent, const char *name,
                           const cf_node *new_parent)
{
    cf_version head;

    if (parent->kind != CF_NODE_ROOT || new_parent->kind != CF_NODE_DATASET ||
        cf_resolved_head(request, name, &head) < 0)
        return -EXDEV;
    return cf_fail(&request->err, -EINVAL,
                   "a dataset cannot be moved into another; to replace that one, remove it first");
}

int cf_fs_rename(cf_request *request, cf_node *parent, const char *name, cf_node *new_parent,
                 const char *new_name, bool exclusive)
{
    move m = {.parent = parent, .from = name, .to = new_name};
    int rc;

    if (parent->read_only || new_parent->read_only)
        return -EROFS;
    cf_action_prepare(request, (cf_step){CF_STEP_RENAME, cf_node_key(parent, name),
                                         .to = cf_node_key(new_parent, new_name)});
    if (parent->kind == CF_NODE_FOLDER && new_parent->kind == CF_NODE_FOLDER)
        return rename_in_folder(request, parent, name, new_parent, new_name, exclusive);
    if (parent != new_parent)
        return refuse_crossing(request, parent, name, new_parent);
    if ((rc = cf_lookup(request, parent, name, &m.node)) < 0)
        return rc;
    rc = cf_lookup(request, parent, new_name, &m.target);
    request->step.replaces = rc == 0;
    if (rc == 0 || rc == -ENOENT)
        rc = check_move(&m, exclusive);
    if (rc == 0 && strcmp(name, new_name) != 0)
        rc = is_directory(m.node) ? move_directory(request, &m) : move_file(request, &m);
    if (rc == 0 && m.target && m.target != m.node && m.target->kind == CF_NODE_SCRATCH &&
        !cf_is_scratch_name(parent, new_name))
        rc = remove_replaced(request, &m);
    cf_node_release(request->fs, m.target);
    cf_node_release(request->fs, m.node);
    return rc;
}

int cf_fs_change(cf_request *request, cf_node *node, cf_handle *handle, const cf_setattr *change)
{
    if (node->read_only)
        return -EROFS;
    cf_action_prepare(request, (cf_step){change->size ? CF_STEP_WRITE : CF_STEP_ATTRIBUTES,
                                         .key = cf_reader_key(request->fs, node)});
    if (handle)
        return cf_handle_change(request, handle, change);
    if (node->kind == CF_NODE_BLOB || node->kind == CF_NODE_FOLDER)
        return cf_blob_change(request, node, change);
    if (node->kind == CF_NODE_SCRATCH)
        return cf_scratch_change(request, node, change);
    /* Columns, tables and datasets have no mode or time of their own, but cp -a must succeed. */
    return node->private ? cf_writer_change(request, node, change) : 0;
}
