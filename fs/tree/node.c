#include "fs/tree/node.h"

#include <ctype.h>
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "src/base/io.h"
#include "src/query/view.h"

#define POSITION_BITS 14

void cf_found_free(cf_found *found)
{
    cf_buf_free(&found->text);
    cf_view_close(found->view);
    found->view = NULL;
}

static int compare_names(const void *left, const void *right)
{
    const cf_node *a = left, *b = right;

    if (a->parent != b->parent)
        return (uintptr_t)a->parent < (uintptr_t)b->parent ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int compare_numbers(const void *left, const void *right)
{
    const cf_node *a = left, *b = right;

    return (a->number > b->number) - (a->number < b->number);
}

uint64_t cf_node_key(const cf_node *parent, const char *name)
{
    /* Some programs take an inode number for signed, or 0 for none. */
    return (XXH3_64bits_withSeed(name, strlen(name), parent ? parent->number : 0) >> 1) | 2;
}

uint64_t cf_node_own_key(cf_fs *fs, const cf_node *node)
{
    pthread_mutex_lock(&fs->lock);
    uint64_t key = cf_node_key(node->parent, node->name);
    pthread_mutex_unlock(&fs->lock);
    return key;
}

/* cp -r copies in the order of inode numbers, and columns should arrive in theirs. */
static uint64_t number_of(const cf_node *parent, const char *name, uint32_t position)
{
    uint64_t key = cf_node_key(parent, name);

    return position ? (uint64_t)position << (63 - POSITION_BITS) | key >> POSITION_BITS : key;
}

static bool can_move(const cf_node *node)
{
    return node->kind == CF_NODE_DATASET || node->kind == CF_NODE_FOLDER ||
           node->kind == CF_NODE_BLOB || node->kind == CF_NODE_SCRATCH;
}

/* A number comes from the path, so that it outlasts the node. One that moves takes its number
 * along, and the next node of that path must differ, or cp and diff take the two for one file. */
static int claim_number(cf_fs *fs, cf_node *node)
{
    for (;; node->number++) {
        cf_node **owner = tsearch(node, &fs->by_number, compare_numbers);
        if (!owner)
            return -ENOMEM;
        if (*owner == node)
            return 0;
    }
}

static void destroy(cf_node *node)
{
    cf_view_close(node->view);
    cf_buf_free(&node->text);
    cf_buf_free(&node->listing);
    pthread_mutex_destroy(&node->lock);
    free(node->name);
    free(node);
}

static void inherit(cf_node *node, const cf_node *parent, const cf_attrs *attrs)
{
    cf_node_kind kind = node->kind;
    bool has_own_mode = kind == CF_NODE_BLOB || kind == CF_NODE_FOLDER || kind == CF_NODE_SCRATCH;
    bool is_where = strcmp(node->name, ".where") == 0 || strcmp(node->name, CF_VIEW_OR) == 0;

    if (kind == CF_NODE_STAGES)
        node->takes_columns =
            is_where && (parent->kind == CF_NODE_DATASET || parent->takes_columns);
    else
        node->takes_columns =
            parent->takes_columns && (kind == CF_NODE_STAGE || kind == CF_NODE_COLUMN);
    node->read_only = parent->read_only || (!has_own_mode && !(attrs->mode & S_IWUSR));
    if (kind == CF_NODE_COLUMN && node->takes_columns)
        node->read_only = !(attrs->mode & S_IWUSR);
    node->shifting = parent->shifting || kind == CF_NODE_STAGE || kind == CF_NODE_SELECTION ||
                     (kind == CF_NODE_VERSION && !isdigit((unsigned char)node->name[0]));
}

static cf_node *make(cf_fs *fs, cf_node *parent, const char *name, const cf_attrs *attrs)
{
    cf_node *node = calloc(1, sizeof *node);

    if (!node)
        return NULL;
    pthread_mutex_init(&node->lock, NULL);
    node->kind = attrs->kind;
    node->number = parent ? number_of(parent, name, attrs->position) : 1;
    node->name = strdup(name);
    if (!node->name || (can_move(node) && claim_number(fs, node) < 0)) {
        destroy(node);
        return NULL;
    }
    if (parent)
        inherit(node, parent, attrs);
    node->parent = parent;
    node->attrs = *attrs;
    node->refs = 1;
    if (parent)
        parent->refs++;
    LIST_INSERT_HEAD(&fs->nodes, node, link);
    return node;
}

static cf_node *find(cf_fs *fs, cf_node *parent, const char *name)
{
    cf_node key = {.parent = parent, .name = (char *)name};
    cf_node **found = tfind(&key, &fs->by_name, compare_names);

    return found ? *found : NULL;
}

static void detach(cf_fs *fs, cf_node *node)
{
    if (!node)
        return;
    if (node->attached)
        tdelete(node, &fs->by_name, compare_names);
    node->attached = node->outdated = false;
}

static int attach(cf_fs *fs, cf_node *node)
{
    cf_node **slot = tsearch(node, &fs->by_name, compare_names);

    if (!slot)
        return -ENOMEM;
    (*slot)->attached = false;
    *slot = node;
    node->attached = true;
    return 0;
}

int cf_nodes_start(cf_fs *fs)
{
    cf_attrs attrs = {.kind = CF_NODE_ROOT, .mode = S_IFDIR | 0755, .mtime = cf_now()};

    fs->root = make(fs, NULL, "", &attrs);
    return fs->root ? 0 : -ENOMEM;
}

static void leave(void *node)
{
    (void)node;
}

void cf_nodes_end(cf_fs *fs)
{
    tdestroy(fs->by_name, leave);
    tdestroy(fs->by_number, leave);
    for (cf_node *node = LIST_FIRST(&fs->nodes), *next; node; node = next) {
        next = LIST_NEXT(node, link);
        destroy(node);
    }
}

/* Whether a node stands for what a lookup found. If so, it learns what is newer. */
static bool absorb(cf_node *node, const cf_attrs *found)
{
    cf_attrs *known = &node->attrs;

    if (node->kind != found->kind || (known->mode & S_IFMT) != (found->mode & S_IFMT))
        return false;
    if (node->kind == CF_NODE_COLUMN || node->kind == CF_NODE_TABLE)
        return known->dataset == found->dataset && known->version == found->version &&
               known->size == found->size;
    /* A lookup may have read the store just before this node's own commit. */
    if (node->kind == CF_NODE_BLOB && !node->read_only &&
        (node->pending || (known->dataset == found->dataset && known->version > found->version)))
        return true;
    if (known->content != found->content)
        return node->kind == CF_NODE_BLOB && node->writers > 0;
    if (node->kind != CF_NODE_TEXT)
        *known = *found;
    return true;
}

static int finish_making(cf_request *request, int rc, cf_node **out)
{
    pthread_mutex_unlock(&request->fs->lock);
    if (rc < 0) {
        cf_node_release(request->fs, *out);
        *out = NULL;
    }
    return cf_check(&request->err, rc);
}

int cf_node_intern(cf_request *request, cf_node *parent, const char *name, cf_found *found,
                   cf_node **out)
{
    cf_fs *fs = request->fs;

    pthread_mutex_lock(&fs->lock);
    *out = find(fs, parent, name);
    if (*out && absorb(*out, &found->attrs)) {
        (*out)->refs++;
        return finish_making(request, 0, out);
    }
    if (*out)
        (*out)->outdated = true;
    *out = make(fs, parent, name, &found->attrs);
    if (*out) {
        (*out)->text = found->text;
        found->text = (cf_buf){0};
    }
    return finish_making(request, *out ? attach(fs, *out) : -ENOMEM, out);
}

int cf_node_create(cf_request *request, cf_node *parent, const char *name, const cf_attrs *attrs,
                   cf_node **out)
{
    pthread_mutex_lock(&request->fs->lock);
    *out = make(request->fs, parent, name, attrs);
    return finish_making(request, *out ? attach(request->fs, *out) : -ENOMEM, out);
}

int cf_node_private(cf_request *request, cf_node *parent, const char *name, cf_found *found,
                    bool distinct, cf_node **out)
{
    pthread_mutex_lock(&request->fs->lock);
    cf_node *node = *out = make(request->fs, parent, name, &found->attrs);
    if (node) {
        node->private = node->outdated = true;
        node->view = found->view;
        found->view = NULL;
        if (distinct && !can_move(node))
            node->number = cf_fs_unique(request->fs);
    }
    return finish_making(request, node ? 0 : -ENOMEM, out);
}

void cf_node_renumber(cf_fs *fs, cf_node *node)
{
    pthread_mutex_lock(&fs->lock);
    node->number = cf_fs_unique(fs);
    pthread_mutex_unlock(&fs->lock);
}

cf_node *cf_node_find(cf_fs *fs, cf_node *parent, const char *name)
{
    pthread_mutex_lock(&fs->lock);
    cf_node *node = find(fs, parent, name);
    if (node)
        node->refs++;
    pthread_mutex_unlock(&fs->lock);
    return node;
}

uint64_t cf_node_number(cf_fs *fs, cf_node *parent, const char *name, uint32_t position)
{
    pthread_mutex_lock(&fs->lock);
    const cf_node *node = find(fs, parent, name);
    uint64_t number = node && can_move(node) ? node->number : number_of(parent, name, position);
    /* As claim_number would. */
    while (!node && tfind(&(cf_node){.number = number}, &fs->by_number, compare_numbers))
        number++;
    pthread_mutex_unlock(&fs->lock);
    return number;
}

cf_node *cf_node_retain(cf_fs *fs, cf_node *node)
{
    pthread_mutex_lock(&fs->lock);
    node->refs++;
    pthread_mutex_unlock(&fs->lock);
    return node;
}

void cf_node_forget(cf_fs *fs, cf_node *node, uint64_t refs)
{
    for (; node && node != fs->root; refs = 1) {
        pthread_mutex_lock(&fs->lock);
        cf_node *parent = node->parent;
        bool unused = (node->refs -= refs) == 0;
        if (unused) {
            detach(fs, node);
            if (can_move(node))
                tdelete(node, &fs->by_number, compare_numbers);
            LIST_REMOVE(node, link);
        }
        pthread_mutex_unlock(&fs->lock);
        if (!unused)
            return;
        destroy(node);
        node = parent;
    }
}

void cf_node_release(cf_fs *fs, cf_node *node)
{
    cf_node_forget(fs, node, 1);
}

void cf_node_detach(cf_fs *fs, cf_node *node)
{
    pthread_mutex_lock(&fs->lock);
    detach(fs, node);
    pthread_mutex_unlock(&fs->lock);
}

void cf_node_move(cf_fs *fs, cf_node *node, cf_node *parent, char *name, bool attached)
{
    cf_node *left = NULL;

    pthread_mutex_lock(&fs->lock);
    detach(fs, find(fs, parent, name));
    if (node) {
        char *old = node->name;
        detach(fs, node);
        left = node->parent;
        parent->refs++;
        node->parent = parent;
        node->name = name;
        name = old;
        /* Without memory it stays detached, and the next lookup makes another. */
        if (attached)
            attach(fs, node);
    }
    pthread_mutex_unlock(&fs->lock);
    free(name);
    cf_node_release(fs, left);
}

cf_attrs cf_node_attrs(cf_fs *fs, const cf_node *node)
{
    pthread_mutex_lock(&fs->lock);
    cf_attrs attrs = node->attrs;
    pthread_mutex_unlock(&fs->lock);
    return attrs;
}

void cf_node_update(cf_fs *fs, cf_node *node, const cf_attrs *attrs)
{
    pthread_mutex_lock(&fs->lock);
    node->attrs = *attrs;
    pthread_mutex_unlock(&fs->lock);
}

bool cf_node_has_name(cf_fs *fs, const cf_node *node)
{
    return cf_node_flag(fs, &node->attached) || cf_node_flag(fs, &node->outdated);
}

bool cf_node_flag(cf_fs *fs, const bool *flag)
{
    pthread_mutex_lock(&fs->lock);
    bool value = *flag;
    pthread_mutex_unlock(&fs->lock);
    return value;
}

void cf_node_set_flag(cf_fs *fs, bool *flag, bool value)
{
    pthread_mutex_lock(&fs->lock);
    *flag = value;
    pthread_mutex_unlock(&fs->lock);
}

cf_node *cf_node_whereabouts(cf_fs *fs, const cf_node *node, char name[PATH_MAX])
{
    pthread_mutex_lock(&fs->lock);
    cf_node *parent = node->parent;
    parent->refs++;
    snprintf(name, PATH_MAX, "%s", node->name);
    pthread_mutex_unlock(&fs->lock);
    return parent;
}

static void add_path(const cf_node *node, cf_buf *out)
{
    if (!node->parent)
        return;
    add_path(node->parent, out);
    cf_buf_printf(out, "%s%s", node->parent->parent ? "/" : "", node->name);
}

int cf_node_path(cf_fs *fs, const cf_node *node, const char *name, cf_buf *out)
{
    pthread_mutex_lock(&fs->lock);
    add_path(node, out);
    pthread_mutex_unlock(&fs->lock);
    return cf_buf_printf(out, "%s%s", name && node != fs->root ? "/" : "", name ? name : "");
}
