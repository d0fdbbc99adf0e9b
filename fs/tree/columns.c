#include "fs/tree/columns.h"

#include <errno.h>

#include "fs/file/reader.h"
#include "fs/tree/resolve.h"
#include "src/dataset/dataset.h"

/* A change that is made has succeeded, even if the version after it cannot be read. */
static void note(cf_request *request, const char *dataset, const cf_version *before,
                 const char *column, const char *other, cf_shared_spool *written)
{
    cf_version after;

    if (cf_resolved_head(request, dataset, &after) < 0)
        after = *before;
    cf_written_texts_note(request->fs, before, &after, column, other, written);
}

int64_t cf_columns_basis(const cf_snapshot *snapshot)
{
    return cf_snapshot_schema(snapshot)->count ? cf_snapshot_version(snapshot)->number : 0;
}

int cf_columns_write(cf_request *request, cf_change *change, const cf_column_write *write,
                     cf_shared_spool *written)
{
    cf_version before;

    int rc = cf_resolved_head(request, change->dataset, &before);
    if (rc < 0)
        return rc;
    cf_spool_finish(write->text);
    cf_spool_rewind(write->text);
    rc = cf_change_commit(change, cf_change_write_column(change, write, &request->err),
                          &request->err);
    if (rc == 0)
        note(request, change->dataset, &before, write->column, write->renamed_from, written);
    return rc;
}

static int describe(cf_request *request, const cf_resolved *resolved, cf_version *head,
                    cf_former *former)
{
    cf_snapshot *snapshot;
    const cf_field *field;

    int rc = cf_snapshot_open(request->fs->store, resolved->dataset, 0, &snapshot, &request->err);
    if (rc < 0)
        return rc;
    *head = *cf_snapshot_version(snapshot);
    rc = cf_snapshot_field(snapshot, resolved->column, &field, &request->err);
    if (rc == 0)
        *former = (cf_former){.field = *field,
                              .position = (size_t)(field - cf_snapshot_schema(snapshot)->fields)};
    cf_snapshot_close(snapshot);
    return rc;
}

static void remember(cf_request *request, const cf_node *dataset, const cf_former *former)
{
    if (former->field.type.kind != CF_BLOB)
        cf_former_add(request->fs, cf_process_of(request->thread),
                      cf_node_key(dataset, former->field.name), former);
}

int cf_columns_drop(cf_request *request, cf_node *dataset, const char *name, cf_former *former)
{
    cf_version head;
    cf_former was;
    cf_resolved resolved;

    int rc = cf_resolve_child(request, dataset, CF_NODE_COLUMN, name, &resolved);
    if (rc < 0 || (rc = describe(request, &resolved, &head, &was)) < 0)
        return rc;
    cf_change change = cf_request_change(request, resolved.dataset, 0);
    change.expect = (cf_expect){.column = name, .empty = true};
    rc = cf_change_commit(&change, cf_change_drop_column(&change, name, &request->err),
                          &request->err);
    if (rc < 0)
        return rc;
    note(request, resolved.dataset, &head, name, NULL, NULL);
    if (former)
        *former = was;
    else
        was.removed_from = head.number;
    remember(request, dataset, &was);
    return 0;
}

int cf_columns_put_back(cf_request *request, const char *dataset, const cf_former *former)
{
    cf_change change = cf_request_change(request, dataset, 0);
    cf_error *err = &request->err;

    change.expect = (cf_expect){.version = former->removed_from + 1, .same = CF_SAME_VERSION};
    int rc = cf_change_restore(&change, former->removed_from, NULL, err);
    rc = cf_change_note(&change, rc, CF_OP_RESTORE, err, "the new column %s was refused",
                        former->field.name);
    return cf_change_commit(&change, rc, err);
}

/* Writes a column's text under another name, which parses it as that column's type. */
static int rewrite(cf_request *request, cf_change *change, cf_node *column,
                   cf_shared_spool *original, cf_column_write *write)
{
    cf_spool *copy = NULL;
    int rc = original ? 0 : cf_reader_copy(request, column, &copy);

    write->text = original ? original->bytes : copy;
    if (rc == 0)
        rc = cf_columns_write(request, change, write, NULL);
    cf_spool_free(copy);
    return rc;
}

int cf_columns_rename(cf_request *request, cf_node *dataset, cf_node *column, const char *from,
                      const char *to, bool replaces)
{
    cf_fs *fs = request->fs;
    cf_former was, target;
    cf_version head;
    cf_resolved resolved;

    int rc = cf_resolve_child(request, dataset, CF_NODE_COLUMN, from, &resolved);
    if (rc < 0 || (rc = describe(request, &resolved, &head, &was)) < 0)
        return rc;
    bool regains =
        !replaces && column->kind == CF_NODE_COLUMN &&
        cf_former_find(fs, cf_process_of(request->thread), cf_node_key(dataset, to), &target) &&
        target.field.id != was.field.id;
    cf_shared_spool *original = cf_written_texts_find(fs, &head, from);
    cf_change change = cf_request_change(request, resolved.dataset, 0);
    if (regains || (replaces && original)) {
        cf_column_write write = {

            .column = to,

            .renamed_from = from,
            .former = regains ? &target.field : NULL,
            .former_position = regains ? target.position : 0,
        };
        change.expect = cf_expect_rows(head.dataset, head.number, to);
        rc = rewrite(request, &change, column, original, &write);
    } else if ((rc = cf_change_commit(&change,
                                      cf_change_rename_column(&change, from, to, &request->err),
                                      &request->err)) == 0) {
        note(request, resolved.dataset, &head, to, from, original);
    }
    cf_shared_spool_release(original);
    if (rc == 0)
        remember(request, dataset, &was);
    return rc;
}
