#include "src/files/file_rows.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "src/base/io.h"
#include "src/files/paths.h"
#include "src/format/report.h"
#include "src/table/write/modify.h"

static const cf_type string_type = {.kind = CF_STRING};

static cf_bytes bytes_of(const char *path)
{
    return cf_bytes_of(path, strlen(path));
}

cf_file_rows cf_file_rows_of(cf_txn *txn)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    cf_store *store = cf_snapshot_store(draft);

    return (cf_file_rows){
        .txn = txn,
        .draft = draft,
        .index = {cf_store_manifest(store), cf_snapshot_version(draft)->dataset},
        .moved = {.store = store},
    };
}

void cf_file_rows_free(cf_file_rows *file_rows)
{
    cf_sorter_free(&file_rows->moved);
    cf_vector_free(&file_rows->cell);
}

const cf_field *cf_path_field(const cf_snapshot *snapshot)
{
    return cf_schema_find(cf_snapshot_schema(snapshot), CF_PATH_COLUMN);
}

static int add_path_column(cf_file_rows *file_rows, cf_error *err)
{
    const cf_schema *schema = cf_txn_schema(file_rows->txn);
    cf_field field = {.name = CF_PATH_COLUMN, .type = string_type};
    size_t at = 0;
    uint32_t id;

    while (at < schema->count && schema->fields[at].type.kind != CF_BLOB)
        at++;
    int rc = cf_path_index_clear(file_rows->index, err);
    return rc < 0 ? rc : cf_column_add(file_rows->txn, &field, at, &id, err);
}

int cf_file_rows_need_paths(cf_file_rows *file_rows, cf_error *err)
{
    cf_field *field = cf_schema_find(cf_txn_schema(file_rows->txn), CF_PATH_COLUMN);

    if (!field)
        return add_path_column(file_rows, err);
    field->leaving = false;
    return 0;
}

int cf_blob_column_check(const char *name, cf_error *err)
{
    if (strcmp(name, CF_PATH_COLUMN) == 0)
        return cf_fail(err, -EINVAL, "a blob column cannot be called path: that names its files");
    return cf_name_check("column", name, err);
}

int cf_blob_column_find(const cf_snapshot *snapshot, const char *name, const cf_field **out,
                        cf_error *err)
{
    int rc = cf_snapshot_field(snapshot, name, out, err);

    if (rc == 0 && (*out)->type.kind != CF_BLOB)
        return cf_fail(err, -ENOTDIR, "%s is not a blob column", name);
    return rc;
}

int cf_blob_column_add(cf_txn *txn, const char *name, uint32_t permissions, uint32_t *id,
                       cf_error *err)
{
    cf_field field = {.type = {.kind = CF_BLOB}, .delta_depth = CF_DELTA_DEPTH};
    cf_entry root = {.mode = S_IFDIR | permissions, .mtime = cf_now()};
    cf_file_rows file_rows = cf_file_rows_of(txn);
    int rc = cf_blob_column_check(name, err);

    if (rc == 0 && cf_schema_find(cf_txn_schema(txn), name))
        return cf_fail(err, -EEXIST, "there is a column %s already", name);
    snprintf(field.name, sizeof field.name, "%s", name);
    if (rc == 0 && (rc = cf_file_rows_need_paths(&file_rows, err)) == 0)
        rc = cf_column_add(txn, &field, SIZE_MAX, id, err);
    return rc < 0 ? rc : cf_entry_put(file_rows.draft, *id, "", NULL, &root, err);
}

int cf_file_of_last_row(cf_snapshot *snapshot, uint32_t column, cf_entry *out, cf_error *err)
{
    const cf_version *version = cf_snapshot_version(snapshot);
    const cf_field *paths = cf_path_field(snapshot);
    cf_vector cell = {0};
    cf_path path;

    if (!paths || version->end == 0)
        return 0;
    int rc = cf_rows_get(snapshot, paths, version->end - 1, &cell, err);
    if (rc == 0 && cf_path_of_cell(&cell, 0, &path))
        rc = cf_entry_find(snapshot, column, path.text, out, err);
    cf_vector_free(&cell);
    return rc == -EIO ? 0 : rc;
}

int cf_file_rows_refuse(const cf_file_rows *file_rows, const char *unit, uint64_t number,
                        cf_bytes path, cf_error *err)
{
    const char *fault = cf_path_fault(path);

    return cf_fail(err, -EINVAL, "%s: column path, %s %" PRIu64 ": \"%s\" %s",
                   cf_snapshot_name(file_rows->draft), unit, number,
                   cf_excerpt_of(path.at, path.left).text,
                   fault ? fault : "is a duplicate; a path may have only one row");
}

int cf_file_rows_has_file(cf_file_rows *file_rows, const char *path, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(file_rows->draft);
    cf_entry entry;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        if (schema->fields[i].type.kind == CF_BLOB)
            rc = cf_entry_find_file(file_rows->draft, schema->fields[i].id, path, &entry, err);
    return rc;
}

/* Whether a row has a value besides its path and files. Returns 1, 0 or -errno. */
static int has_values(cf_file_rows *file_rows, uint64_t row, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(file_rows->draft);
    const cf_field *path = cf_path_field(file_rows->draft);

    for (const cf_field *field = schema->fields; field < schema->fields + schema->count; field++) {
        if (field == path || field->type.kind == CF_BLOB)
            continue;
        int rc = cf_rows_get(file_rows->draft, field, row, &file_rows->cell, err);
        if (rc < 0 || !cf_vector_is_null(&file_rows->cell, 0))
            return rc < 0 ? rc : 1;
    }
    return 0;
}

static int find_row(cf_file_rows *file_rows, const char *path, uint64_t *row, cf_error *err)
{
    return cf_path_index_get(file_rows->index, bytes_of(path), row, err);
}

static int row_of_file(cf_file_rows *file_rows, const char *path, uint64_t *row, cf_error *err)
{
    int rc = find_row(file_rows, path, row, err);

    if (rc == 0)
        return cf_fail(err, -EIO, "the path index is damaged: it lacks \"%s\"", path);
    return rc < 0 ? rc : 0;
}

static int index_row(cf_file_rows *file_rows, const char *path, uint64_t row, cf_error *err)
{
    return cf_path_index_put(file_rows->index, bytes_of(path), &row, err);
}

static int append_row(cf_file_rows *file_rows, const char *path, cf_error *err)
{
    uint32_t column = cf_path_field(file_rows->draft)->id;
    cf_batch batch = {.columns = &file_rows->cell, .count = 1, .cap = 1, .rows = 1};

    cf_vector_reset(&file_rows->cell, string_type);
    int rc = cf_check(err, cf_vector_push(&file_rows->cell, path, strlen(path)));
    if (rc == 0)
        rc = index_row(file_rows, path, cf_snapshot_version(file_rows->draft)->end, err);
    return rc < 0 ? rc : cf_rows_append(file_rows->txn, &column, &batch, err);
}

static int give_path(cf_file_rows *file_rows, uint64_t row, const char *path, cf_error *err)
{
    int rc = index_row(file_rows, path, row, err);

    return rc < 0 ? rc : cf_sorter_add(&file_rows->moved, row, bytes_of(path), err);
}

static int write_paths(void *context, const cf_sorted *group, cf_error *err)
{
    cf_file_rows *file_rows = context;
    int rc = 0;

    cf_vector_reset(&file_rows->cell, string_type);
    for (uint32_t i = 0; rc == 0 && i < group->count; i++)
        rc = cf_vector_push(&file_rows->cell, group->records[i].at, group->records[i].left);
    if (rc < 0)
        return cf_check(err, rc);
    return cf_rows_update(file_rows->txn, cf_path_field(file_rows->draft)->id, group->addresses,
                          &file_rows->cell, err);
}

int cf_file_rows_flush(cf_file_rows *file_rows, cf_error *err)
{
    return cf_sorter_drain(&file_rows->moved, write_paths, file_rows, err);
}

/* The check is a hash of the path that the row was left with, so a compaction or a later move
 * that puts another row at the address is noticed. */
static cf_former_row remember(const cf_file_rows *file_rows, uint64_t row, const char *path)
{
    uint64_t seed = (uint64_t)file_rows->index.dataset;

    return (cf_former_row){row, XXH3_64bits_withSeed(path, strlen(path), seed) | 1};
}

/* Gives the path that a former row has now. Returns 1, 0 if it is out of date, or -errno. */
static int recall(cf_file_rows *file_rows, cf_former_row former, cf_path *path, cf_error *err)
{
    if (!former.check || former.row >= cf_snapshot_version(file_rows->draft)->end)
        return 0;
    int rc = cf_rows_get(file_rows->draft, cf_path_field(file_rows->draft), former.row,
                         &file_rows->cell, err);
    if (rc < 0)
        return rc;
    return cf_path_of_cell(&file_rows->cell, 0, path) &&
           remember(file_rows, former.row, path->text).check == former.check;
}

/* Takes a live row from the path that has it. A file there gets a new row. */
static int take_row_from(cf_file_rows *file_rows, const char *holder, cf_error *err)
{
    int rc = cf_path_index_remove(file_rows->index, bytes_of(holder), err);

    if (rc == 0)
        rc = cf_file_rows_has_file(file_rows, holder, err);
    return rc == 1 ? append_row(file_rows, holder, err) : rc;
}

/* A deleted row that has values was deleted on purpose. Returns 1 if it is back, 0 or -errno. */
static int revive(cf_file_rows *file_rows, uint64_t row, cf_error *err)
{
    int rc = has_values(file_rows, row, err);

    return rc == 0 ? cf_rows_revive(file_rows->txn, row, err) : CF_MIN(rc, 0);
}

/* Returns 1 if the path has its former row again, else 0 or -errno. */
static int regain(cf_file_rows *file_rows, const char *path, cf_former_row former, cf_error *err)
{
    uint64_t row = 0;
    cf_path holder;

    int rc = recall(file_rows, former, &holder, err);
    if (rc <= 0 || (rc = find_row(file_rows, holder.text, &row, err)) < 0)
        return rc;
    if (rc == 1 && row == former.row)
        rc = take_row_from(file_rows, holder.text, err);
    else if ((rc = revive(file_rows, former.row, err)) == 0)
        return 0;
    if (rc >= 0)
        rc = give_path(file_rows, former.row, path, err);
    return rc < 0 ? rc : 1;
}

int cf_file_rows_enter(cf_file_rows *file_rows, const char *path, cf_former_row former,
                       cf_error *err)
{
    uint64_t row;

    int rc = find_row(file_rows, path, &row, err);
    if (rc == 0)
        rc = regain(file_rows, path, former, err);
    if (rc == 0)
        rc = append_row(file_rows, path, err);
    return rc < 0 ? rc : 0;
}

int cf_file_rows_leave(cf_file_rows *file_rows, const char *path, cf_former_row *out, cf_error *err)
{
    uint64_t row = 0;

    int rc = row_of_file(file_rows, path, &row, err);
    if (rc == 0)
        rc = cf_file_rows_has_file(file_rows, path, err);
    if (rc == 0)
        rc = has_values(file_rows, row, err);
    if (rc != 0)
        return rc < 0 ? rc : 0;
    if (out)
        *out = remember(file_rows, row, path);
    rc = cf_path_index_remove(file_rows->index, bytes_of(path), err);
    return rc < 0 ? rc : cf_rows_delete(file_rows->txn, &row, 1, err);
}

/* Returns 1 if the new path has a row other than the old path's, else 0 or -errno. A file with
 * values of its own regains no row: renaming 2 to 3 and then 1 to 2 is not an editor's save. */
static int finds_other_row(cf_file_rows *file_rows, const cf_file_rename *rename, uint64_t row,
                           cf_error *err)
{
    uint64_t other;

    int rc = find_row(file_rows, rename->to, &other, err);
    if (rc != 0 || !rename->former.check || rename->former.row == row)
        return rc;
    rc = has_values(file_rows, row, err);
    if (rc != 0)
        return rc < 0 ? rc : 0;
    return regain(file_rows, rename->to, rename->former, err);
}

int cf_file_rows_move(cf_file_rows *file_rows, const cf_file_rename *rename, cf_former_row *out,
                      cf_error *err)
{
    uint64_t row = 0;

    int rc = cf_file_rows_has_file(file_rows, rename->from, err);
    if (rc == 1)
        return cf_file_rows_enter(file_rows, rename->to, rename->former, err);
    if (rc == 0)
        rc = row_of_file(file_rows, rename->from, &row, err);
    if (rc == 0)
        rc = finds_other_row(file_rows, rename, row, err);
    if (rc != 0)
        return rc < 0 ? rc : cf_file_rows_leave(file_rows, rename->from, out, err);
    if (out)
        *out = remember(file_rows, row, rename->to);
    rc = cf_path_index_remove(file_rows->index, bytes_of(rename->from), err);
    return rc < 0 ? rc : give_path(file_rows, row, rename->to, err);
}
