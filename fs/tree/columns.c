#include "fs/tree/columns.h"

#include <errno.h>

#include "fs/compat/spelling.h"
#include "fs/file/reader.h"
#include "fs/tree/resolve.h"
#include "src/dataset/dataset.h"

/* A column as it is at one version. */
typedef struct described {
    cf_view *view;
    const cf_version *version;
    cf_former former;
    cf_scratch_store scratch;
} described;

/* Close the view afterwards, which is NULL after a failure. */
static int describe(cf_request *request, const char *dataset, int64_t version, const char *name,
                    described *out)
{
    cf_view_spec spec = {.columns = &name, .column_count = 1};
    const cf_field *field;

    int rc = cf_view_open(request->fs->store, dataset, version, &spec, &out->view, &request->err);
    if (rc < 0)
        return rc;
    const cf_snapshot *snapshot = cf_view_snapshot(out->view);
    if ((rc = cf_snapshot_field(snapshot, name, &field, &request->err)) < 0) {
        cf_view_close(out->view);
        out->view = NULL;
        return rc;
    }
    out->version = cf_snapshot_version(snapshot);
    out->scratch = (cf_scratch_store){request, out->version->dataset};
    out->former = (cf_former){.field = *field,
                              .dataset = out->version->dataset,
                              .position = (size_t)(field - cf_snapshot_schema(snapshot)->fields)};
    return 0;
}

static int describe_child(cf_request *request, const cf_node *dataset, const char *name,
                          cf_resolved *resolved, described *out)
{
    int rc = cf_resolve_child(request, dataset, CF_NODE_COLUMN, name, resolved);

    return rc < 0 ? rc : describe(request, resolved->dataset, 0, name, out);
}

/* The write has succeeded, whatever becomes of this. */
static void keep_spelling(cf_fs *fs, const cf_change *change, const cf_column_write *write)
{
    cf_request aside = {.fs = fs};
    cf_render *render = NULL;
    described column = {0};

    if (describe(&aside, change->dataset, change->version, write->column, &column) == 0 &&
        column.former.field.type.kind != CF_STRING &&
        cf_render_open(column.view, NULL, CF_SOURCE_TEXT, &render, NULL) == 0)
        cf_spelling_keep(&column.scratch, column.former.field.id, render, write->text);
    cf_render_close(render);
    cf_view_close(column.view);
}

int cf_columns_write(cf_request *request, cf_change *change, const cf_column_write *write)
{
    described old = {0};

    int rc = describe(request, change->dataset, 0, write->column, &old);
    if (rc < 0 && rc != -ENOENT)
        return rc;
    cf_spool_finish(write->text);
    cf_spool_rewind(write->text);
    rc = cf_change_commit(change, cf_change_write_column(change, write, &request->err),
                          &request->err);
    /* A column that was only touched, or was respelled last time, may still be on its way to
     * another name. To compare the text of every other would slow each replacement. */
    if (rc == 0 && (!old.view || cf_spelling_forget(&old.scratch, old.former.field.id) ||
                    cf_type_is_valueless(old.former.field.type)))
        keep_spelling(request->fs, change, write);
    cf_view_close(old.view);
    return rc;
}

int cf_columns_describe(cf_request *request, cf_node *dataset, const char *name, cf_former *out)
{
    described column = {0};
    cf_resolved resolved;

    int rc = describe_child(request, dataset, name, &resolved, &column);
    *out = column.former;
    cf_view_close(column.view);
    return rc;
}

static void remember(cf_request *request, const cf_node *dataset, const cf_former *former)
{
    if (former->field.type.kind != CF_BLOB)
        cf_former_add(request->fs, request->caller.process,
                      cf_node_key(dataset, former->field.name), former);
}

/* `copied` and `version` may be NULL. */
static int drop(cf_request *request, cf_node *dataset, const char *name, const cf_attrs *copied,
                int64_t *version)
{
    described was = {0};
    cf_resolved resolved;

    int rc = describe_child(request, dataset, name, &resolved, &was);
    if (rc < 0)
        return rc;
    cf_change change = cf_request_change(request, resolved.dataset, 0);
    change.expect = copied ? cf_expect_rows(copied->dataset, copied->version, name)
                           : (cf_expect){.column = name, .empty = true};
    rc = cf_change_commit(&change, cf_change_drop_column(&change, name, &request->err),
                          &request->err);
    if (rc == 0) {
        was.former.removed_from = copied || !change.version ? 0 : change.version - 1;
        remember(request, dataset, &was.former);
        cf_spelling_forget(&was.scratch, was.former.field.id);
    }
    if (version && change.version)
        *version = change.version;
    cf_view_close(was.view);
    return rc;
}

int cf_columns_drop(cf_request *request, cf_node *dataset, const char *name)
{
    return drop(request, dataset, name, NULL, NULL);
}

int cf_columns_drop_copied(cf_request *request, cf_node *dataset, const char *name,
                           const cf_attrs *copied, int64_t *version)
{
    return drop(request, dataset, name, copied, version);
}

int cf_columns_put_back(cf_request *request, const char *dataset, const cf_former *former)
{
    cf_change change = cf_request_change(request, dataset, 0);
    cf_error *err = &request->err;

    change.expect = (cf_expect){
        .dataset = former->dataset, .version = former->removed_from + 1, .same = CF_SAME_VERSION};
    int rc = cf_change_restore(&change, former->removed_from, NULL, err);
    rc = cf_change_note(&change, rc, CF_OP_RESTORE, err, "the new column %s was refused",
                        former->field.name);
    return cf_change_commit(&change, rc, err);
}

static int recall_spelling(const described *column, cf_spool **out)
{
    cf_render *render;
    int rc =
        cf_render_open(column->view, NULL, CF_SOURCE_TEXT, &render, &column->scratch.request->err);

    if (rc == 0)
        rc = cf_spelling_recall(&column->scratch, column->former.field.id, render, out);
    cf_render_close(render);
    return rc;
}

int cf_columns_rename(cf_request *request, cf_node *dataset, cf_node *column, const char *from,
                      const char *to, bool replaces)
{
    cf_error *err = &request->err;
    cf_column_write write = {.column = to, .renamed_from = from};
    described was = {0};
    cf_former target;
    cf_resolved resolved;

    int rc = describe_child(request, dataset, from, &resolved, &was);
    if (rc < 0)
        return rc;
    if (!replaces && column->kind == CF_NODE_COLUMN &&
        cf_former_find(request->fs, request->caller.process, cf_node_key(dataset, to), &target) &&
        target.field.id != was.former.field.id) {
        write.former = &target.field;
        write.former_position = target.position;
    }
    if (replaces || write.former)
        rc = recall_spelling(&was, &write.text);
    if (rc == 0 && write.former && !write.text &&
        (rc = cf_spool_new(cf_store_folder(request->fs->store, CF_FOLDER_TMP), &write.text, err)) ==
            0)
        rc = cf_reader_copy(request, column, cf_pwrite_spool, write.text);
    cf_change change = cf_request_change(request, resolved.dataset, 0);
    /* Text is parsed as the type of the column that it replaces. */
    if (rc == 0 && write.text) {
        change.expect = cf_expect_rows(was.version->dataset, was.version->number, to);
        if ((rc = cf_columns_write(request, &change, &write)) == 0)
            cf_spelling_forget(&was.scratch, was.former.field.id);
    } else if (rc == 0) {
        rc = cf_change_commit(&change, cf_change_rename_column(&change, from, to, err), err);
    }
    if (rc == 0)
        remember(request, dataset, &was.former);
    cf_spool_free(write.text);
    cf_view_close(was.view);
    return rc;
}
