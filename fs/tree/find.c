#include "fs/tree/find.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "fs/blob/blob_stored.h"
#include "fs/compat/hints.h"
#include "fs/compat/programs.h"
#include "fs/compat/scratch_store.h"
#include "fs/file/reader.h"
#include "fs/tree/help.h"
#include "fs/tree/refuse.h"
#include "fs/tree/tags.h"
#include "src/base/io.h"
#include "src/dataset/dataset.h"
#include "src/dataset/properties.h"
#include "src/store/refusals.h"

#define FILE_MODE (S_IFREG | 0644)
#define DIRECTORY_MODE (S_IFDIR | 0755)
#define WRITABLE 0222U

typedef struct search {
    cf_request *request;
    cf_node *parent;
    const char *name;
    cf_resolved resolved; /* the parent's, and then the name's */
    cf_found *found;
} search;

#define ROWS ".rows."

/* The format of a name such as .rows.csv, or NULL. */
static const cf_format *rows_format(const char *name)
{
    if (strcmp(name, ROWS "txt") == 0)
        return cf_format_of(CF_SOURCE_TEXT);
    const cf_format *format = cf_format_written_as(name);
    bool is_exact = format && strncmp(name, ROWS, strlen(ROWS)) == 0 &&
                    strcmp(name + strlen(ROWS), format->suffixes[0]) == 0;
    return is_exact ? format : NULL;
}

/* The kind of a name that datasets and views have, or CF_NODE_ROOT. */
static cf_node_kind reserved_kind(const char *name)
{
    static const struct {
        const char *name;
        cf_node_kind kind;
    } reserved[] = {
        {".schema", CF_NODE_TEXT},       {".log", CF_NODE_TEXT},          {".stats", CF_NODE_TEXT},
        {".select", CF_NODE_SELECTIONS}, {".versions", CF_NODE_VERSIONS}, {".tags", CF_NODE_TAGS},
        {".merge", CF_NODE_MERGES},
    };
    cf_view_stage_kind stage;

    if (name[0] != '.')
        return CF_NODE_ROOT;
    for (size_t i = 0; i < CF_COUNT(reserved); i++)
        if (strcmp(name, reserved[i].name) == 0)
            return reserved[i].kind;
    if (cf_stages_named(name, &stage))
        return CF_NODE_STAGES;
    return rows_format(name) ? CF_NODE_TABLE : CF_NODE_ROOT;
}

bool cf_is_reserved_name(const cf_node *parent, const char *name)
{
    if (parent->kind == CF_NODE_ROOT)
        return strcmp(name, ".help") == 0 || strcmp(name, ".errors") == 0;
    return reserved_kind(name) != CF_NODE_ROOT && strcmp(name, CF_VIEW_OR) != 0;
}

static void describe(search *s, cf_node_kind kind, uint32_t mode, const cf_version *version)
{
    s->found->attrs = (cf_attrs){
        .kind = kind,
        .mode = s->parent->read_only ? mode & ~WRITABLE : mode,
        .mtime = version->time,
        .dataset = version->dataset,
        .version = version->number,
    };
}

/* Enters the name and opens its view. */
static int open_view(search *s, cf_node_kind kind, uint32_t mode)
{
    int rc = cf_resolved_enter(s->request, &s->resolved, kind, s->name);

    if (rc == 0 && (rc = cf_resolved_view(s->request, &s->resolved, &s->found->view)) == 0)
        describe(s, kind, mode, cf_snapshot_version(cf_view_snapshot(s->found->view)));
    return rc;
}

static bool size_is_known(search *s)
{
    cf_attrs *attrs = &s->found->attrs;
    cf_node *node = cf_node_find(s->request->fs, s->parent, s->name);
    cf_attrs known = node ? cf_node_attrs(s->request->fs, node) : (cf_attrs){0};

    cf_node_release(s->request->fs, node);
    if (known.kind != attrs->kind || known.dataset != attrs->dataset ||
        known.version != attrs->version)
        return false;
    attrs->size = known.size;
    attrs->mtime = known.mtime;
    return known.size > 0;
}

/* A view's rows follow other columns too, so it keeps the time of the version. */
static int date_column(search *s)
{
    cf_view *view = s->found->view;

    if (cf_view_is_filtered(view))
        return 0;
    return cf_column_time(cf_view_snapshot(view), cf_schema_find(cf_view_schema(view), s->name)->id,
                          &s->found->attrs.mtime, &s->request->err);
}

static int measure(search *s, cf_source_format output)
{
    cf_render *render;

    s->found->attrs.output = output;
    if (size_is_known(s))
        return 0;
    int rc = s->found->attrs.kind == CF_NODE_COLUMN ? date_column(s) : 0;
    if (rc == 0)
        rc = cf_reader_render(s->request, &s->resolved, &s->found->attrs, s->found->view, &render);
    if (rc == 0) {
        s->found->attrs.size = cf_render_size(render);
        cf_render_close(render);
    }
    /* A damaged file cannot be opened for reading, but it can be replaced or removed. */
    return rc == -EIO && (s->found->attrs.mode & WRITABLE) ? 0 : rc;
}

static int finish_text(search *s, int rc)
{
    s->found->attrs.size = s->found->text.len;
    s->found->attrs.content = XXH3_64bits(s->found->text.data, s->found->text.len);
    return rc;
}

static int find_scratch(search *s)
{
    cf_scratch_store scratch;
    int rc = s->parent->read_only ? -ENOENT : cf_scratch_store_of(s->request, s->parent, &scratch);

    return rc < 0 ? rc : cf_scratch_store_find(&scratch, s->name, &s->found->attrs);
}

static int find_root_text(search *s)
{
    cf_version now = {.time = cf_now()};
    cf_buf *text = &s->found->text;
    cf_error *err = &s->request->err;

    describe(s, CF_NODE_TEXT, FILE_MODE & ~WRITABLE, &now);
    if (strcmp(s->name, ".errors") == 0)
        return finish_text(s, cf_refusals_list(s->request->fs->store, text, err));
    s->found->attrs.mtime = cf_node_attrs(s->request->fs, s->parent).mtime;
    return finish_text(s, cf_check(err, cf_buf_add(text, cf_fs_help, strlen(cf_fs_help))));
}

static int find_in_root(search *s)
{
    const cf_format *format = cf_format_written_as(s->name);
    cf_version head;

    if (cf_is_reserved_name(s->parent, s->name))
        return find_root_text(s);
    int rc = cf_resolved_head(s->request, s->name, &head);
    if (rc == 0)
        describe(s, CF_NODE_DATASET, DIRECTORY_MODE, &head);
    if (rc == -ENOENT && format && s->name[0] != '.' &&
        !cf_hidden_has(s->request->fs, cf_node_key(s->parent, s->name)) &&
        (rc = open_view(s, CF_NODE_TABLE, FILE_MODE)) == 0)
        return measure(s, format->id);
    return rc == -ENOENT ? find_scratch(s) : rc;
}

/* A table leaves blob columns out, but .schema and .stats have them. */
static int print_columns(search *s, int (*print)(cf_view *view, cf_buf *out, cf_error *err))
{
    const cf_schema *all = cf_resolved_schema(&s->resolved, s->found->view);
    cf_error *err = &s->request->err;
    cf_view *view = NULL;

    int rc = cf_view_project(s->found->view, all->fields, all->count, &view, err);
    if (rc == 0)
        rc = print(view, &s->found->text, err);
    cf_view_close(view);
    return finish_text(s, rc);
}

static int find_reserved(search *s, cf_node_kind kind)
{
    bool is_file = kind == CF_NODE_TEXT || kind == CF_NODE_TABLE;
    cf_found *found = s->found;
    cf_error *err = &s->request->err;

    if ((kind == CF_NODE_VERSIONS && s->resolved.version_name) ||
        (strcmp(s->name, CF_VIEW_OR) == 0 && !cf_resolved_ends_in_predicate(&s->resolved)))
        return -ENOENT;
    if (kind == CF_NODE_TAGS || kind == CF_NODE_MERGES)
        return s->parent->kind == CF_NODE_DATASET ? open_view(s, kind, DIRECTORY_MODE) : -ENOENT;
    int rc = open_view(s, kind, (is_file ? FILE_MODE : DIRECTORY_MODE) & ~WRITABLE);
    if (rc < 0 || !is_file)
        return rc;
    if (kind == CF_NODE_TABLE)
        return measure(s, rows_format(s->name)->id);
    if (strcmp(s->name, ".schema") == 0)
        return print_columns(s, cf_render_schema);
    if (strcmp(s->name, ".stats") == 0)
        return print_columns(s, cf_view_summary_text);
    return finish_text(s, cf_log_print(s->request->fs->store, s->resolved.dataset,
                                       found->attrs.version, false, &found->text, err));
}

/* Finds the place's path in the blob column of the view that is open. */
static int find_entry(search *s)
{
    cf_view *view = s->found->view;
    const cf_field *field = cf_schema_find(cf_view_schema(view), s->resolved.column);
    cf_attrs *attrs = &s->found->attrs;
    cf_error *err = &s->request->err;
    cf_entry entry;

    if (field->type.kind != CF_BLOB)
        return -ENOENT;
    int rc = cf_entry_find(cf_view_snapshot(view), field->id, s->resolved.path, &entry, err);
    if (rc > 0 && s->resolved.path[0] && cf_view_is_filtered(view))
        rc = cf_view_has_path(view, s->resolved.path, S_ISDIR(entry.mode), err);
    if (rc <= 0)
        return rc < 0 ? rc : -ENOENT;
    *attrs = cf_blob_stored_attrs(s->request, &entry, attrs->dataset, attrs->version);
    return 0;
}

/* Tells of a predicate that may not mean what its writer meant, when its directory is first met. */
static void note_slips(search *s)
{
    cf_node *known = cf_node_find(s->request->fs, s->parent, s->name);
    cf_request aside = {.fs = s->request->fs};
    cf_buf notes = {0};

    if (!known && cf_view_notes(s->found->view, &notes, NULL) == 0 && notes.len) {
        cf_fail(&aside.err, -EINVAL, "%.*s", (int)notes.len - 1, (const char *)notes.data);
        cf_refuse(&aside, s->parent, s->name, -EINVAL, NULL);
    }
    cf_buf_free(&notes);
    cf_node_release(s->request->fs, known);
}

/* A mistake in a view's name must not pass for an empty result, so it is noted. */
static int find_view(search *s, cf_node_kind kind)
{
    cf_view *outer = NULL;
    int rc = 0;

    if (kind == CF_NODE_SELECTION && s->resolved.selection)
        rc = cf_resolved_view(s->request, &s->resolved, &outer);
    if (rc == 0)
        rc = open_view(s, kind, DIRECTORY_MODE);
    if (s->parent->takes_columns)
        s->found->attrs.mode |= S_IWUSR;
    const cf_schema *chosen = rc == 0 && outer ? cf_view_schema(s->found->view) : NULL;
    for (size_t i = 0; chosen && rc == 0 && i < chosen->count; i++)
        if (!cf_schema_find(cf_view_schema(outer), chosen->fields[i].name))
            rc = cf_fail(&s->request->err, -ENOENT, "%s: column %s is not in the outer selection",
                         s->resolved.dataset, chosen->fields[i].name);
    cf_view_close(outer);
    if (rc == 0 && kind == CF_NODE_STAGE)
        note_slips(s);
    /* After a predicate, a plain name is a column that is missing, or is about to be written. */
    bool is_plain = s->parent->kind == CF_NODE_STAGE && !strpbrk(s->name, "=.<>!");
    if (rc == -ENOENT && !is_plain && !cf_is_probe(s->name) &&
        (kind != CF_NODE_VERSION || s->name[0] == '@'))
        cf_refuse(s->request, s->parent, s->name, rc, NULL);
    return rc;
}

/* A key names stored columns. */
static int find_key(search *s)
{
    s->resolved.selection = s->name;
    int rc = open_view(s, CF_NODE_MERGE, DIRECTORY_MODE);
    if (rc == -ENOENT && !cf_is_probe(s->name))
        cf_refuse(s->request, s->parent, s->name, rc, NULL);
    return rc;
}

static int find_column(search *s)
{
    cf_view *view = s->found->view;
    const cf_field *field = cf_schema_find(cf_view_schema(view), s->name);
    const cf_schema *listed = cf_resolved_schema(&s->resolved, view);
    /* A struct's field is found, but is neither listed nor written. */
    const cf_field *place = cf_schema_find(listed, s->name);

    if (field->leaving && cf_former_is_being_remade(s->request, cf_node_key(s->parent, s->name)))
        return -ENOENT;
    if (strcmp(s->name, CF_PATH_COLUMN) == 0 &&
        cf_caller_brings_path(s->request, cf_node_own_key(s->request->fs, s->parent)))
        return -ENOENT;
    if (!place)
        s->found->attrs.mode &= ~WRITABLE;
    else if (s->parent->takes_columns)
        s->found->attrs.mode = FILE_MODE;
    int rc = field->type.kind == CF_BLOB ? find_entry(s) : measure(s, CF_SOURCE_TEXT);
    s->found->attrs.position = place ? (uint32_t)(place - listed->fields) + 1 : 0;
    return rc;
}

static int find_in_table(search *s)
{
    cf_node_kind kind = reserved_kind(s->name);
    int rc = -ENOENT;

    /* A scratch file may be older than the reserving of its name. */
    if (kind != CF_NODE_ROOT)
        return find_scratch(s) == 0 ? 0 : find_reserved(s, kind);
    bool takes_predicates =
        s->parent->kind == CF_NODE_STAGE && cf_resolved_ends_in_predicate(&s->resolved);
    bool is_long = takes_predicates && strlen(s->name) > CF_NAME_MAX;
    if (!is_long && (rc = open_view(s, CF_NODE_COLUMN, FILE_MODE)) == 0)
        return find_column(s);
    if (rc != -ENOENT)
        return rc;
    s->resolved.column[0] = '\0';
    return takes_predicates ? find_view(s, CF_NODE_STAGE) : find_scratch(s);
}

static int dispatch(search *s)
{
    int rc;

    switch (s->parent->kind) {
    case CF_NODE_ROOT:
        return find_in_root(s);
    case CF_NODE_VERSIONS:
        return find_view(s, CF_NODE_VERSION);
    case CF_NODE_STAGES:
        return find_view(s, CF_NODE_STAGE);
    case CF_NODE_SELECTIONS:
        return find_view(s, CF_NODE_SELECTION);
    case CF_NODE_TAGS:
        return cf_tag_node_find(s->request, s->resolved.dataset, s->name, s->found);
    case CF_NODE_MERGES:
        return find_key(s);
    case CF_NODE_MERGE:
        return find_scratch(s);
    case CF_NODE_FOLDER:
        rc = open_view(s, CF_NODE_BLOB, 0);
        return rc < 0 ? rc : find_entry(s);
    default:
        return find_in_table(s);
    }
}

static int find_once(search *s)
{
    int rc = cf_resolve(s->request, s->parent, &s->resolved);

    if (rc < 0)
        return rc;
    if (s->resolved.dataset[0])
        cf_handles_settle(s->request->fs, s->resolved.dataset);
    return dispatch(s);
}

int cf_find(cf_request *request, cf_node *parent, const char *name, cf_found *found)
{
    cf_fs *fs = request->fs;
    unsigned moves = fs->moves;
    search s;

    s.request = request;
    s.parent = parent;
    s.name = name;
    s.found = found;
    int rc = find_once(&s);
    if (rc != -ENOENT || parent->kind != CF_NODE_FOLDER || (moves % 2 == 0 && fs->moves == moves))
        return rc;
    /* A directory on the way may have been renamed in the store but not yet among the nodes. */
    cf_found_free(found);
    if ((rc = cf_request_lock_paths(request, false)) < 0)
        return rc;
    cf_fs_paths_unshare(fs);
    return find_once(&s);
}
