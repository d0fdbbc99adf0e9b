#include "fs/tree/lookup.h"

#include <errno.h>

#include "fs/compat/hints.h"
#include "fs/file/handle.h"
#include "fs/tree/find.h"
#include "src/query/view.h"

/* A new column or table exists only for those who hold it open, until it commits. */
static int find_unborn_writer(cf_request *request, cf_node *parent, const char *name, cf_node **out)
{
    cf_buf unborn = {0};
    int rc = cf_unborn_list(request, parent, name, &unborn);
    cf_node **nodes = (cf_node **)unborn.data;

    for (size_t i = 0; rc == 0 && !*out && i < unborn.len / sizeof *nodes; i++)
        if (request->thread > 0 && cf_process_state_of(request->thread) == CF_PROCESS_RUNNING &&
            cf_process_holds(request->thread, request->fs->device, nodes[i]->number) == CF_HELD)
            *out = cf_node_retain(request->fs, nodes[i]);
    cf_unborn_free(request->fs, &unborn);
    return rc;
}

/* Gives a node that is ahead of the store, or leaves NULL. */
static int find_uncommitted(cf_request *request, cf_node *parent, const char *name, cf_node **out)
{
    if (parent->kind == CF_NODE_ROOT)
        cf_handles_settle(request->fs, name[0] == '.' ? NULL : name);
    if (parent->kind == CF_NODE_ROOT || parent->kind == CF_NODE_DATASET ||
        parent->kind == CF_NODE_MERGE || parent->takes_columns)
        return find_unborn_writer(request, parent, name, out);
    cf_node *node = parent->kind == CF_NODE_FOLDER ? cf_node_find(request->fs, parent, name) : NULL;
    if (node && cf_node_flag(request->fs, &node->pending))
        *out = node;
    else
        cf_node_release(request->fs, node);
    return 0;
}

int cf_lookup(cf_request *request, cf_node *parent, const char *name, cf_node **out)
{
    uint64_t key = cf_node_key(parent, name);
    cf_intent intent = cf_intent_of(request, key);
    cf_found found = {0};

    *out = NULL;
    int rc =
        intent && parent->kind == CF_NODE_FOLDER ? 0 : find_uncommitted(request, parent, name, out);
    if (rc < 0 || *out)
        return rc;
    rc = cf_find(request, parent, name, &found);
    cf_node_kind kind = found.attrs.kind;
    bool has_versions = kind == CF_NODE_COLUMN || kind == CF_NODE_TABLE || kind == CF_NODE_BLOB;
    /* A caller that cannot be seen may only be looking, and must not leave a version pinned. */
    if (intent && !request->thread) {
        cf_view_close(found.view);
        found.view = NULL;
    }
    if (rc == 0 && intent && has_versions)
        rc = cf_node_private(request, parent, name, &found, intent == CF_INTENT_NEW_FILE, out);
    else if (rc == 0)
        rc = cf_node_intern(request, parent, name, &found, out);
    if (intent && (rc < 0 || !has_versions) && request->thread)
        cf_intent_end(request, key);
    cf_found_free(&found);
    return rc;
}

int cf_lookup_again(cf_request *request, cf_node *directory)
{
    char name[PATH_MAX];
    cf_found found = {0};

    if (!cf_node_flag(request->fs, &directory->attached))
        return 0;
    cf_node *parent = cf_node_whereabouts(request->fs, directory, name);
    int rc = cf_find(request, parent, name, &found);
    if (rc == 0 && found.attrs.kind != directory->kind)
        rc = -ESTALE;
    if (rc == 0)
        cf_node_update(request->fs, directory, &found.attrs);
    cf_found_free(&found);
    cf_node_release(request->fs, parent);
    return rc;
}
