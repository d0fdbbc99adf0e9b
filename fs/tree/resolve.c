#include "fs/tree/resolve.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/compat/action.h"
#include "src/dataset/versions.h"
#include "src/format/source.h"

bool cf_holds_tables(const cf_node *directory)
{
    return directory->kind == CF_NODE_ROOT || directory->kind == CF_NODE_MERGE;
}

bool cf_is_table_name(const char *name)
{
    cf_source_name parts;

    return cf_source_classify(name, &parts);
}

static int set_name(cf_request *request, char to[CF_NAME_MAX + 1], const char *name, size_t len)
{
    if (len > CF_NAME_MAX)
        return cf_fail(&request->err, -ENAMETOOLONG, "a name may have %d bytes", CF_NAME_MAX);
    memcpy(to, name, len);
    to[len] = '\0';
    return 0;
}

static int add_word(cf_request *request, cf_resolved *resolved, const char *word, const char **out)
{
    size_t size = strlen(word) + 1;

    if (size > sizeof resolved->words - resolved->words_len)
        return cf_fail(&request->err, -ENAMETOOLONG, "a view's path may have %zu bytes",
                       sizeof resolved->words);
    *out = memcpy(resolved->words + resolved->words_len, word, size);
    resolved->words_len += size;
    return 0;
}

static int add_to_path(cf_request *request, cf_resolved *resolved, const char *name)
{
    size_t len = strlen(name), slash = resolved->path_len > 0;

    if (len > CF_NAME_MAX || resolved->path_len + slash + len > CF_PATH_MAX)
        return cf_fail(&request->err, -ENAMETOOLONG,
                       "a name may have %d bytes, and a path in a blob column %d", CF_NAME_MAX,
                       CF_PATH_MAX);
    resolved->path[resolved->path_len] = '/';
    memcpy(resolved->path + resolved->path_len + slash, name, len + 1);
    resolved->path_len += slash + len;
    return 0;
}

/* Each version has one spelling as a number. */
static int set_version(cf_request *request, cf_resolved *resolved, const char *name)
{
    if (name[0] == '0')
        return cf_fail(&request->err, -ENOENT, "a version is a number from 1");
    return add_word(request, resolved, name, &resolved->version_name);
}

bool cf_stages_named(const char *name, cf_view_stage_kind *out)
{
    static const cf_view_stage directories[] = {
        {CF_VIEW_WHERE, ".where"},   {CF_VIEW_WHERE, CF_VIEW_OR}, {CF_VIEW_RANGE, ".range"},
        {CF_VIEW_SAMPLE, ".sample"}, {CF_VIEW_NEAR, ".near"},
    };

    for (size_t i = 0; i < CF_COUNT(directories); i++) {
        if (strcmp(name, directories[i].text) == 0) {
            *out = directories[i].kind;
            return true;
        }
    }
    return false;
}

bool cf_resolved_ends_in_predicate(const cf_resolved *resolved)
{
    return resolved->stage_count &&
           resolved->stages[resolved->stage_count - 1].kind == CF_VIEW_WHERE;
}

static int add_stage(cf_request *request, cf_resolved *resolved, const char *text)
{
    if (resolved->stage_count + resolved->joins >= CF_RESOLVED_STAGES)
        return cf_fail(&request->err, -ENAMETOOLONG, "a path may have %d predicates",
                       CF_RESOLVED_STAGES);
    if (resolved->joins)
        resolved->stages[resolved->stage_count++] = (cf_view_stage){CF_VIEW_WHERE, CF_VIEW_OR};
    cf_view_stage *stage = &resolved->stages[resolved->stage_count++];
    stage->kind = resolved->next;
    resolved->next = CF_VIEW_WHERE;
    resolved->joins = false;
    return add_word(request, resolved, text, &stage->text);
}

int cf_resolved_enter(cf_request *request, cf_resolved *resolved, cf_node_kind kind,
                      const char *name)
{
    cf_source_name parts;

    switch (kind) {
    case CF_NODE_DATASET:
        return set_name(request, resolved->dataset, name, strlen(name));
    case CF_NODE_TABLE:
        if (resolved->dataset[0] || !cf_source_classify(name, &parts))
            return 0;
        return set_name(request, resolved->dataset, name, parts.stem);
    case CF_NODE_VERSION:
        return set_version(request, resolved, name);
    case CF_NODE_STAGES:
        resolved->joins = strcmp(name, CF_VIEW_OR) == 0;
        cf_stages_named(name, &resolved->next);
        return 0;
    case CF_NODE_STAGE:
        return add_stage(request, resolved, name);
    case CF_NODE_MERGE:
        return add_word(request, resolved, name, &resolved->key);
    case CF_NODE_SELECTION:
        return add_word(request, resolved, name, &resolved->selection);
    case CF_NODE_FOLDER:
    case CF_NODE_BLOB:
    case CF_NODE_COLUMN:
        if (resolved->column[0])
            return add_to_path(request, resolved, name);
        return set_name(request, resolved->column, name, strlen(name));
    default:
        return 0;
    }
}

static int descend(cf_request *request, const cf_node *node, cf_resolved *resolved)
{
    if (!node->parent)
        return 0;
    if (S_ISDIR(node->attrs.mode) && !node->attached)
        return cf_fail(&request->err, -ENOENT, "the directory %s has been removed", node->name);
    int rc = descend(request, node->parent, resolved);
    return rc < 0 ? rc : cf_resolved_enter(request, resolved, node->kind, node->name);
}

int cf_resolve(cf_request *request, const cf_node *node, cf_resolved *out)
{
    memset(out, 0, offsetof(cf_resolved, path) + 1);
    pthread_mutex_lock(&request->fs->lock);
    int rc = descend(request, node, out);
    pthread_mutex_unlock(&request->fs->lock);
    return rc;
}

int cf_resolve_child(cf_request *request, const cf_node *parent, cf_node_kind kind,
                     const char *name, cf_resolved *out)
{
    int rc = cf_resolve(request, parent, out);

    return rc < 0 ? rc : cf_resolved_enter(request, out, kind, name);
}

cf_view_spec cf_resolved_rows(const cf_resolved *resolved)
{
    static const char *const none[1];

    return (cf_view_spec){.columns = none,
                          .stages = resolved->stages,
                          .stage_count = resolved->stage_count,
                          .strict = true};
}

int cf_resolved_view(cf_request *request, const cf_resolved *resolved, cf_view **out)
{
    cf_view_spec spec = cf_resolved_rows(resolved);
    const char *column = resolved->column;
    char text[sizeof resolved->words];
    int64_t version = resolved->version;
    cf_buf names = {0};
    int rc = 0;

    *out = NULL;
    if (!version && (rc = cf_version_named(request->fs->store, resolved->dataset,
                                           resolved->version_name, &version, &request->err)) < 0)
        return rc == -EINVAL ? -ENOENT : rc;
    if (resolved->selection) {
        memcpy(text, resolved->selection, strlen(resolved->selection) + 1);
        rc = cf_check(&request->err, cf_column_list_split(text, &names));
        spec.columns = (const char *const *)names.data;
        spec.column_count = names.len / sizeof *spec.columns;
    } else if (column[0]) {
        spec.columns = &column;
        spec.column_count = 1;
    } else {
        spec.columns = NULL;
    }
    if (rc == 0)
        rc =
            cf_view_open(request->fs->store, resolved->dataset, version, &spec, out, &request->err);
    cf_buf_free(&names);
    if (rc < 0 || !column[0] || cf_schema_find(cf_view_schema(*out), column))
        return rc;
    cf_view_close(*out);
    *out = NULL;
    return cf_fail(&request->err, -ENOENT, "column %s is not selected", column);
}

const cf_schema *cf_resolved_schema(const cf_resolved *resolved, const cf_view *view)
{
    return resolved->selection ? cf_view_schema(view) : cf_snapshot_schema(cf_view_snapshot(view));
}

int cf_resolved_head(cf_request *request, const char *dataset, cf_version *out)
{
    return cf_snapshot_head(request->fs->store, dataset, false, out, &request->err);
}

cf_change cf_request_change(cf_request *request, const char *dataset, unsigned flags)
{
    cf_change change = cf_change_begin(request->fs->store, dataset, flags);

    change.action = cf_action_of(request, dataset);
    return change;
}
