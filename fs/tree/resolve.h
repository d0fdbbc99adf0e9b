/* What a path in the mount stands for: a dataset, a view of it, a column, a file in that. */
#ifndef CF_FS_RESOLVE_H
#define CF_FS_RESOLVE_H
#include "fs/tree/node.h"
#include "src/dataset/files/files.h"
#include "src/query/view.h"

#define CF_RESOLVED_STAGES 64

typedef struct cf_resolved {
    char dataset[CF_NAME_MAX + 1]; /* empty at the root */
    char column[CF_NAME_MAX + 1];  /* empty above columns */
    const char *version_name;      /* as it is spelled in the path, or NULL */
    int64_t version;               /* wins over the name, unless it is 0 */
    const char *key;               /* of a merge, likewise spelled, or NULL */
    cf_view_stage stages[CF_RESOLVED_STAGES];
    size_t stage_count;
    cf_view_stage_kind next; /* of a stage that is entered now */
    bool joins;              /* that one follows .or */
    const char *selection;   /* as it is spelled in the path, or NULL */
    size_t path_len, words_len;
    char path[CF_PATH_MAX + 1]; /* within a blob column */
    char words[2 * PATH_MAX];   /* holds what is spelled as in the path */
} cf_resolved;

/* Whether a name is that of a directory of stages, such as .where, and of which kind. */
bool cf_stages_named(const char *name, cf_view_stage_kind *out);
/* Whether the last stage is a predicate, so that another, or .or, may follow. */
bool cf_resolved_ends_in_predicate(const cf_resolved *resolved);

/* Fails with -ENOENT if a directory on the way has been removed. */
int cf_resolve(cf_request *request, const cf_node *node, cf_resolved *out);
/* Goes on to a child of that kind. */
int cf_resolved_enter(cf_request *request, cf_resolved *resolved, cf_node_kind kind,
                      const char *name);
int cf_resolve_child(cf_request *request, const cf_node *parent, cf_node_kind kind,
                     const char *name, cf_resolved *out);

/* Its rows, with no columns. The spec points into `resolved`. */
cf_view_spec cf_resolved_rows(const cf_resolved *resolved);
/* Opens the path's view. If the path has a column, so has the view. */
int cf_resolved_view(cf_request *request, const cf_resolved *resolved, cf_view **out);
/* The columns that the view's directory shows. */
const cf_schema *cf_resolved_schema(const cf_resolved *resolved, const cf_view *view);
/* The newest version of a dataset that is not dropped, or -ENOENT. */
int cf_resolved_head(cf_request *request, const char *dataset, cf_version *out);
/* Every change that the mount makes begins here. `flags` is 0 or CF_TXN_DURABLE. */
cf_change cf_request_change(cf_request *request, const char *dataset, unsigned flags);

/* Whether the files that are written in a directory are tables. */
bool cf_holds_tables(const cf_node *directory);
/* Whether a file of the root has the name of a table, one of a foreign format too. */
bool cf_is_table_name(const char *name);
#endif
