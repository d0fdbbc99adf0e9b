/* The nodes that the kernel knows. A node's id is its address.
 *
 * Invariants: the bytes of a column, table or text node never change, so the kernel may keep them
 * for ever, and a new version is a new node under the same name. A writer of a column or table has
 * a private node, whose size and pages no reader shares. A node that is not open pins no version
 * and holds no descriptor. Fields belong to the mount's lock unless they say otherwise. */
#ifndef CF_FS_NODE_H
#define CF_FS_NODE_H
#include <limits.h>

#include "fs/tree/state.h"
#include "src/render/render.h"

typedef enum cf_node_kind {
    CF_NODE_ROOT,
    CF_NODE_DATASET,
    CF_NODE_VERSIONS,
    CF_NODE_STAGES, /* .where, .or, .range, .sample or .near */
    CF_NODE_SELECTIONS,
    CF_NODE_VERSION, /* the views inside those three */
    CF_NODE_STAGE,
    CF_NODE_SELECTION,
    CF_NODE_TAGS,
    CF_NODE_TAG,
    CF_NODE_MERGES, /* .merge */
    CF_NODE_MERGE,  /* a key in it */
    CF_NODE_FOLDER, /* a blob column, or a directory in one */
    CF_NODE_BLOB,   /* a file or symlink in one */
    CF_NODE_COLUMN,
    CF_NODE_TABLE,
    CF_NODE_TEXT, /* .help, .errors, .schema, .stats or .log */
    CF_NODE_SCRATCH
} cf_node_kind;

typedef struct cf_attrs {
    cf_node_kind kind;
    uint32_t mode;
    int64_t mtime, ctime; /* the ctime is 0 where it is the mtime */
    uint64_t size;
    int64_t dataset, version; /* at which these attributes were true */
    uint64_t
        content; /* a blob's content, a text's hash, a tag's version or a scratch file's inode */
    cf_source_format output;
    uint32_t position; /* of a column in its directory, from 1; else 0 */
} cf_attrs;

struct cf_node {
    /* These never change. */
    cf_node_kind kind;
    _Atomic uint64_t number; /* st_ino; but see cf_node_renumber */
    bool read_only, private;
    bool takes_columns; /* it is, or leads to, a view of predicates alone, which can be written */
    bool shifting;      /* it lies in a view whose files a change elsewhere in the mount may swap */
    cf_buf text;

    cf_node *parent;
    char *name;
    bool attached; /* its name still leads to it */
    bool outdated; /* its name leads to a newer node, but the file was not removed */
    cf_attrs attrs;
    uint64_t refs;        /* the kernel's lookups, children, handles and requests */
    unsigned writers;     /* opens for writing that some process still holds */
    bool pending;         /* it has changes to commit */
    bool unborn;          /* it was created, and the store does not know it yet */
    cf_view *view;        /* keeps a private node's version from its lookup until its open */
    int64_t cached_until; /* the kernel may have the name, or a directory's listing */
    uint64_t listed;      /* the period in which the kernel cached `listing` */
    cf_buf listing;
    bool lent; /* a handle has `listing` */
    LIST_ENTRY(cf_node) link;

    pthread_mutex_t lock;
    void *open;          /* under `lock`: what its handles share */
    cf_handle *follower; /* under `lock`: see fs/compat/follow.h */
    bool opened;         /* under `lock`: the kernel may have cached its bytes */
};

/* What a lookup found. Zeroed, it is empty. */
typedef struct cf_found {
    cf_attrs attrs;
    cf_buf text;
    cf_view *view;
} cf_found;

void cf_found_free(cf_found *found);

/* Whether the name is the mount's own, and so cannot be removed or renamed. */
static inline bool cf_node_is_fixed(const cf_node *node)
{
    return node->read_only || node->kind == CF_NODE_TAGS || node->kind == CF_NODE_MERGES ||
           node->kind == CF_NODE_MERGE;
}

/* Of those that can be removed. */
static inline bool cf_node_is_directory(const cf_node *node)
{
    return node->kind == CF_NODE_DATASET || node->kind == CF_NODE_FOLDER;
}

int cf_nodes_start(cf_fs *fs);
void cf_nodes_end(cf_fs *fs);

/* Functions that give a node add a reference to it. */

/* The node of a name: the present one if it stands for what was found, else a new one. */
int cf_node_intern(cf_request *request, cf_node *parent, const char *name, cf_found *found,
                   cf_node **out);
/* A new node, which takes the name from any other. */
int cf_node_create(cf_request *request, cf_node *parent, const char *name, const cf_attrs *attrs,
                   cf_node **out);
/* A node that no lookup finds. Unless `distinct`, it has the inode number of its name. */
int cf_node_private(cf_request *request, cf_node *parent, const char *name, cf_found *found,
                    bool distinct, cf_node **out);
/* Makes a private node distinct after all. */
void cf_node_renumber(cf_fs *fs, cf_node *node);
cf_node *cf_node_find(cf_fs *fs, cf_node *parent, const char *name); /* NULL if there is none. */
cf_node *cf_node_retain(cf_fs *fs, cf_node *node);
void cf_node_forget(cf_fs *fs, cf_node *node, uint64_t refs);
void cf_node_release(cf_fs *fs, cf_node *node); /* Accepts NULL. */

/* Parts a node, or NULL, from its name. */
void cf_node_detach(cf_fs *fs, cf_node *node);
/* Gives a node, or NULL, another name, and detaches the node that had it. Takes `name`, which is
 * from malloc. Unless `attach`, the name does not lead to the node. */
void cf_node_move(cf_fs *fs, cf_node *node, cf_node *parent, char *name, bool attach);

cf_attrs cf_node_attrs(cf_fs *fs, const cf_node *node);
void cf_node_update(cf_fs *fs, cf_node *node, const cf_attrs *attrs);
/* Whether a blob that is written through this node has a name to be stored under. */
bool cf_node_has_name(cf_fs *fs, const cf_node *node);
/* Reads or sets one of a node's flags under the mount's lock. */
bool cf_node_flag(cf_fs *fs, const bool *flag);
void cf_node_set_flag(cf_fs *fs, bool *flag, bool value);
/* Gives the parent, with a reference, and the name. */
cf_node *cf_node_whereabouts(cf_fs *fs, const cf_node *node, char name[PATH_MAX]);
/* Stands for a name in a directory. The root's `parent` is NULL. */
uint64_t cf_node_key(const cf_node *parent, const char *name);
/* The same for the name that a node has now. */
uint64_t cf_node_own_key(cf_fs *fs, const cf_node *node);
/* The inode number that a lookup of the name would give. `position` is as in cf_attrs. */
uint64_t cf_node_number(cf_fs *fs, cf_node *parent, const char *name, uint32_t position);
/* Appends the path within the mount, with a NUL after it. `name` may be NULL. */
int cf_node_path(cf_fs *fs, const cf_node *node, const char *name, cf_buf *out);
#endif
