#include "src/dataset/restore.h"

#include <errno.h>
#include <inttypes.h>

#include "src/dataset/column.h"
#include "src/dataset/undo.h"
#include "src/dataset/versions.h"
#include "src/query/scan.h"

static int lock_and_find(cf_change *change, unsigned flags, int64_t number, cf_version *out,
                         cf_error *err)
{
    int rc = cf_snapshot_head(change->store, change->dataset, true, out, err);

    if (rc < 0 || (rc = cf_change_lock(change, flags, err)) < 0)
        return rc;
    const cf_version *head = cf_txn_head(change->txn);
    if (number == 0)
        rc = cf_undo_target(change->store, change->dataset, head, &number, err);
    return rc < 0 ? rc : cf_version_require(change->store, change->dataset, head, number, out, err);
}

int cf_change_restore(cf_change *change, int64_t version, int64_t *restored, cf_error *err)
{
    cf_version target = {0};
    int rc = lock_and_find(change, CF_TXN_CREATE, version, &target, err);

    if (rc == 0)
        rc = cf_txn_restore(change->txn, &target, err);
    if (restored)
        *restored = target.number;
    return cf_change_note(change, rc, CF_OP_RESTORE, err, "version %" PRId64, target.number);
}

static int restore_column(cf_change *change, cf_snapshot *old, const char *column, cf_error *err)
{
    const cf_view_spec spec = {.columns = &column, .column_count = 1};
    int64_t number = cf_snapshot_version(old)->number;
    const cf_schema *schema = cf_snapshot_schema(old);
    const cf_field *field = cf_schema_find(schema, column);
    cf_reader *values = NULL;
    cf_view *view = NULL;

    if (!field)
        return cf_fail(err, -ENOENT, "%s: version %" PRId64 " has no column %s", change->dataset,
                       number, column);
    if (field->type.kind == CF_BLOB)
        return cf_fail(err, -EINVAL,
                       "%s: column %s holds files; restore the whole version, or copy them from "
                       ".versions/%" PRId64,
                       change->dataset, column, number);
    int rc = cf_view_of(old, &spec, &view, err);
    if (rc == 0 && (rc = cf_scan_open(view, NULL, &values, err)) == 0)
        rc = cf_change_put_column(change, values, (size_t)(field - schema->fields), err);
    cf_reader_close(values);
    cf_view_close(view);
    return cf_change_note(change, rc, CF_OP_WRITE_COLUMN, err, "restored %s from version %" PRId64,
                          column, number);
}

int cf_change_restore_columns(cf_change *change, int64_t version, const char *const *columns,
                              size_t count, int64_t *restored, cf_error *err)
{
    cf_version target = {0};
    cf_snapshot *old = NULL;
    int rc = lock_and_find(change, 0, version, &target, err);

    if (rc == 0 && cf_txn_head(change->txn)->rows_changed > target.number)
        rc = cf_fail(
            err, -ESTALE,
            "%s: rows were added or removed (version %" PRId64 ") after version %" PRId64
            ", so its columns no longer line up; merge them by key, or restore the whole version",
            change->dataset, cf_txn_head(change->txn)->rows_changed, target.number);
    if (rc == 0)
        rc = cf_snapshot_open_listed(change->store, change->dataset, &target, &old, err);
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = restore_column(change, old, columns[i], err);
    cf_snapshot_close(old);
    if (restored)
        *restored = target.number;
    return rc;
}
