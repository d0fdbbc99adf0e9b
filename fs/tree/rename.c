#include "fs/tree/rename.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fs/blob/folder.h"
#include "fs/compat/action.h"
#include "fs/compat/hints.h"
#include "fs/compat/scratch.h"
#include "fs/compat/scratch_rename.h"
#include "fs/file/writer.h"
#include "fs/tree/columns.h"
#include "fs/tree/find.h"
#include "fs/tree/listing.h"
#include "fs/tree/lookup.h"
#include "fs/tree/names.h"
#include "fs/tree/tags.h"
#include "src/dataset/dataset.h"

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
        if (rc == 0 && (rc = cf_names_check_dataset(request, m->to)) == 0)
            rc = cf_change_commit(&change, cf_change_rename(&change, m->to, &request->err),
                                  &request->err);
    } else if (rc == 0 && (rc = cf_name_check("column", m->to, &request->err)) == 0) {
        if (m->target)
            rc = cf_names_drop_directory(request, m->parent, m->target, m->to);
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

static int move_table(cf_request *request, const move *m)
{
    cf_resolved from, to;

    int rc = cf_resolve_child(request, m->parent, CF_NODE_TABLE, m->from, &from);
    if (rc < 0 || (rc = cf_resolve_child(request, m->parent, CF_NODE_TABLE, m->to, &to)) < 0)
        return rc;
    cf_change change = cf_request_change(request, from.dataset, 0);
    if (strcmp(from.dataset, to.dataset) == 0)
        rc = cf_names_hide_table(request, m->parent, m->from);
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
    int rc = to_scratch ? 0 : cf_names_check_file(request, m->parent, m->to);
    if (rc < 0)
        return rc;
    if (m->node->kind == CF_NODE_SCRATCH)
        return cf_scratch_rename(request, m->parent, m->node, m->from, m->to);
    if (cf_node_flag(request->fs, &m->node->unborn))
        return to_scratch ? cf_fail(&request->err, -EBUSY, "close the file before this rename")
                          : cf_writer_rename(request, m->node, m->parent, m->to, replaces);
    if (to_scratch)
        return cf_scratch_move_aside(request, m->parent, m->node, m->from, m->to,
                                     m->target != NULL);
    if (m->node->kind == CF_NODE_TABLE)
        return move_table(request, m);
    return cf_columns_rename(request, m->parent, m->node, m->from, m->to, replaces);
}

/* A file of mkstemp's would otherwise lie hidden behind the column that took its name. */
static int remove_replaced(cf_request *request, const move *m)
{
    cf_node_detach(request->fs, m->target);
    return cf_scratch_remove(request, m->parent, m->to);
}

static int check_move(const move *m, bool exclusive)
{
    bool onto_scratch = m->target && m->target->kind == CF_NODE_SCRATCH;

    if (cf_node_is_fixed(m->node) || (!onto_scratch && cf_is_reserved_name(m->parent, m->to)))
        return -EROFS;
    if (m->target && exclusive)
        return -EEXIST;
    if (m->target && cf_node_is_directory(m->target) != cf_node_is_directory(m->node))
        return cf_node_is_directory(m->node) ? -ENOTDIR : -EISDIR;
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
        rc = cf_node_is_directory(m.node) ? move_directory(request, &m) : move_file(request, &m);
    if (rc == 0 && m.target && m.target != m.node && m.target->kind == CF_NODE_SCRATCH &&
        !cf_is_scratch_name(parent, new_name))
        rc = remove_replaced(request, &m);
    cf_node_release(request->fs, m.target);
    cf_node_release(request->fs, m.node);
    return rc;
}
