/* Dropping, renaming and altering columns. */
#include "src/dataset/column.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "src/dataset/change.h"
#include "src/files/paths.h"
#include "src/table/write/modify.h"

/* Starts a step on one column. The field is a copy, since the schema may move. */
static int lock_on(cf_change *change, const char *column, unsigned flags, cf_field *field,
                   cf_error *err)
{
    const cf_field *found;
    int rc = cf_change_lock(change, flags, err);

    if (rc == 0 && (rc = cf_snapshot_field(cf_txn_snapshot(change->txn), column, &found, err)) == 0)
        *field = *found;
    return rc;
}

static bool is_path(const char *name)
{
    return strcmp(name, CF_PATH_COLUMN) == 0;
}

int cf_change_drop_column(cf_change *change, const char *column, cf_error *err)
{
    cf_field field;
    int rc = lock_on(change, column, CF_TXN_FREES, &field, err);

    if (rc == 0)
        rc = cf_paths_drop_column(change->txn, field.id, err);
    return cf_change_note(change, rc, CF_OP_DROP_COLUMN, err, "%s", column);
}

/* Puts the source in the target's place, as its type, and removes the target. */
static int displace(cf_txn *txn, uint32_t source, const cf_field *target, cf_error *err)
{
    const char *dataset = cf_snapshot_name(cf_txn_snapshot(txn));
    cf_schema *schema = cf_txn_schema(txn);
    cf_field *from = cf_schema_find_id(schema, source), *to = cf_schema_find_id(schema, target->id);

    if (to->type.kind == CF_BLOB)
        return cf_fail(err, from->type.kind == CF_BLOB ? -ENOTEMPTY : -EISDIR,
                       "%s: column %s is a folder of files; remove it first", dataset, to->name);
    if (from->type.kind == CF_BLOB)
        return cf_fail(err, -ENOTDIR, "%s: a folder cannot replace column %s", dataset, to->name);
    *to = *from;
    *from = *target;
    memcpy(to->name, target->name, sizeof to->name);
    int rc = cf_column_conform(txn, source, target->type, err);
    if (rc == 0 && target->zone[0])
        memcpy(to->zone, target->zone, sizeof to->zone);
    return rc < 0 ? rc : cf_column_remove(txn, target->id, err);
}

static int rename_field(cf_txn *txn, const cf_field *source, const char *to, cf_error *err)
{
    const char *dataset = cf_snapshot_name(cf_txn_snapshot(txn));
    cf_schema *schema = cf_txn_schema(txn);
    const cf_field *taken = cf_schema_find(schema, to);
    int rc = is_path(source->name) ? cf_paths_needed(txn, err) : 0;

    if (rc > 0)
        return cf_fail(err, -EINVAL, "%s: column path names the files, so it cannot be renamed",
                       dataset);
    if (rc == 0 && is_path(to) && source->type.kind == CF_BLOB)
        return cf_fail(err, -EINVAL, "%s: the name path is for the column of file names", dataset);
    if (rc == 0 && taken) {
        cf_field target = *taken;
        rc = displace(txn, source->id, &target, err);
    } else if (rc == 0) {
        snprintf(cf_schema_find_id(schema, source->id)->name, sizeof source->name, "%s", to);
    }
    return rc;
}

int cf_change_rename_column(cf_change *change, const char *from, const char *to, cf_error *err)
{
    cf_field field;
    int rc = cf_fail_in(err, cf_name_check("column", to, err), "%s", change->dataset);

    if (rc < 0 || (rc = lock_on(change, from, 0, &field, err)) < 0 || strcmp(from, to) == 0)
        return rc;
    rc = rename_field(change->txn, &field, to, err);
    return cf_change_note(change, rc, CF_OP_RENAME_COLUMN, err, "%s to %s", from, to);
}

static int alter_type(cf_txn *txn, const cf_field *field, cf_type type, cf_buf *detail,
                      cf_error *err)
{
    const char *dataset = cf_snapshot_name(cf_txn_snapshot(txn));
    char from[CF_TYPE_NAME_MAX], to[CF_TYPE_NAME_MAX];

    cf_buf_printf(detail, " from %s to %s", cf_type_name(field->type, from),
                  cf_type_name(type, to));
    if (field->type.kind == CF_BLOB && type.kind == CF_BLOB)
        return 0;
    if (field->type.kind == CF_BLOB || type.kind == CF_BLOB)
        return cf_fail(err, -EINVAL,
                       "%s: column %s cannot change from %s to %s; `mkdir` makes a blob column",
                       dataset, field->name, from, to);
    if (is_path(field->name) && type.kind != CF_STRING && cf_schema_has_blobs(cf_txn_schema(txn)))
        return cf_fail(err, -EINVAL, "%s: column path names the files, so it stays a string",
                       dataset);
    return cf_column_retype(txn, field->id, type, err);
}

static int alter_depth(cf_txn *txn, const cf_field *field, int depth, cf_buf *detail, cf_error *err)
{
    const char *dataset = cf_snapshot_name(cf_txn_snapshot(txn));

    if (field->type.kind != CF_BLOB)
        return cf_fail(err, -EINVAL, "%s: column %s is not a blob column, so it has no delta depth",
                       dataset, field->name);
    if (depth > UINT8_MAX)
        return cf_fail(err, -EINVAL, "%s: the delta depth is at most %d", dataset, UINT8_MAX);
    cf_schema_find_id(cf_txn_schema(txn), field->id)->delta_depth = (uint8_t)depth;
    return cf_check(err, cf_buf_printf(detail, " to delta depth %d", depth));
}

int cf_change_alter(cf_change *change, const char *column, const cf_type *type, int delta_depth,
                    cf_error *err)
{
    cf_buf detail = {0};
    cf_field field;
    int rc = lock_on(change, column, 0, &field, err);
    cf_txn *txn = change->txn;

    if (rc == 0 && type)
        rc = alter_type(txn, &field, *type, &detail, err);
    if (rc == 0 && delta_depth >= 0)
        rc = alter_depth(txn, &field, delta_depth, &detail, err);
    if (rc == 0 && detail.failed)
        rc = cf_check(err, -ENOMEM);
    rc = cf_change_note(change, rc, CF_OP_ALTER, err, "%s%s", column, cf_buf_text(&detail));
    cf_buf_free(&detail);
    return rc;
}
