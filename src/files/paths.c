#include "src/files/paths.h"

#include <errno.h>
#include <string.h>
#include <xxhash.h>

#include "src/base/idset.h"
#include "src/files/file_rows.h"
#include "src/query/scan.h"
#include "src/table/write/modify.h"

#define BATCH_BYTES ((size_t)16 << 20)

/* A pass over the draft's rows or files. */
typedef struct pass {
    cf_file_rows file_rows;
    const cf_field *column;    /* the blob column whose files are visited */
    uint64_t line;             /* of the row at hand, from 1 */
    const uint64_t *addresses; /* those still to delete */
    size_t left;
    cf_sorter surplus; /* rows that a copy has twice */
    uint64_t first;    /* the first of them */
    bool found;
    const cf_idset *released;
    cf_idset kept; /* the hashes of paths, or addresses plus 1 */
    cf_buf doomed; /* of addresses */
    cf_packed_batch batch;
    cf_packed_reader index;
} pass;

/* Returns 0 to go on, 1 to stop, or -errno. */
typedef int (*row_fn)(pass *p, const cf_vector *values, uint32_t row, uint64_t address,
                      cf_error *err);

static int each_row(pass *p, const char *column, uint64_t start, row_fn visit, cf_error *err)
{
    cf_view_spec spec = {.columns = &column, .column_count = 1};
    cf_scan_options options = {.start = start, .addresses = true};
    cf_reader *scan = NULL;
    cf_view *view = NULL;
    cf_batch batch = {0};

    p->line = 0;
    int rc = cf_view_of(p->file_rows.draft, &spec, &view, err);
    if (rc == 0)
        rc = cf_scan_open(view, &options, &scan, err);
    while (rc == 0 && (rc = scan->next(scan, &batch, err)) == CF_READ_BATCH) {
        const uint64_t *addresses = cf_scan_addresses(scan);
        rc = 0;
        for (uint32_t row = 0; rc == 0 && row < batch.rows; row++) {
            p->line++;
            rc = visit(p, &batch.columns[0], row, addresses[row], err);
        }
    }
    cf_batch_free(&batch);
    cf_reader_close(scan);
    cf_view_close(view);
    return rc < 0 ? rc : 0;
}

static int each_entry(pass *p, cf_entry_fn visit, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(p->file_rows.draft);
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        p->column = &schema->fields[i];
        if (p->column->type.kind == CF_BLOB)
            rc = cf_entry_walk(p->file_rows.draft, p->column->id, "", visit, p, err);
    }
    return rc;
}

int cf_paths_needed(cf_txn *txn, cf_error *err)
{
    const cf_schema *schema = cf_txn_schema(txn);
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        if (schema->fields[i].type.kind == CF_BLOB)
            rc = cf_entry_has_later_file(cf_txn_snapshot(txn), schema->fields[i].id, "", err);
    return rc;
}

static int index_path(pass *p, const cf_vector *paths, uint32_t row, uint64_t address,
                      cf_error *err)
{
    cf_bytes path = {0};

    if (cf_vector_is_null(paths, row))
        return 0;
    path.at = cf_vector_at(paths, row, &path.left);
    int is_new = cf_check(err, cf_idset_add(&p->kept, XXH3_64bits(path.at, path.left)));
    int rc = CF_MIN(is_new, 0);
    if (is_new == 0 || p->batch.rows.len >= BATCH_BYTES)
        rc = cf_packed_write(p->index.table, &p->batch, err);
    if (rc == 0 && is_new == 0)
        rc = cf_path_index_get(p->file_rows.index, path, &(uint64_t){0}, err);
    if (rc == 1 || cf_path_fault(path))
        return cf_file_rows_refuse(&p->file_rows, "line", p->line, path, err);
    return rc < 0 || is_new < 0 ? CF_MIN(rc, is_new)
                                : cf_path_index_stage(&p->batch, path, &address, err);
}

static int check_has_row(void *context, const char *path, const cf_entry *entry, cf_error *err)
{
    pass *p = context;
    uint64_t row;

    if (S_ISDIR(entry->mode))
        return 0;
    int rc = cf_path_index_find(&p->index, cf_bytes_of(path, strlen(path)), &row, err);
    if (rc != 0)
        return rc < 0 ? rc : 0;
    return cf_fail(err, -EINVAL,
                   "%s: column path leaves out the file %s/%s; use mv or rm on the file itself",
                   cf_snapshot_name(p->file_rows.draft), p->column->name, path);
}

static int rebuild(cf_txn *txn, cf_error *err)
{
    pass p = {.file_rows = cf_file_rows_of(txn)};
    const cf_field *paths = cf_path_field(p.file_rows.draft);

    int rc = cf_path_index_clear(p.file_rows.index, err);
    if (rc < 0 || !cf_schema_has_blobs(cf_txn_schema(txn)))
        return rc;
    if (paths && paths->type.kind != CF_STRING)
        rc = cf_column_retype(txn, paths->id, (cf_type){.kind = CF_STRING}, err);
    p.index.table = cf_path_index_table(p.file_rows.index);
    if (rc == 0 && paths && (rc = each_row(&p, CF_PATH_COLUMN, 0, index_path, err)) == 0)
        rc = cf_packed_write(p.index.table, &p.batch, err);
    cf_idset_free(&p.kept);
    cf_packed_batch_free(&p.batch);
    if (rc == 0)
        rc = each_entry(&p, check_has_row, err);
    cf_packed_reader_free(&p.index);
    return rc;
}

int cf_paths_require(cf_txn *txn, cf_error *err)
{
    int rc = cf_path_index_is_invalid(cf_file_rows_of(txn).index, err);

    return rc == 1 ? rebuild(txn, err) : rc;
}

static uint32_t column_to_index(cf_txn *txn)
{
    bool has_files = cf_schema_has_blobs(cf_txn_schema(txn));
    const cf_field *paths = has_files ? cf_path_field(cf_txn_snapshot(txn)) : NULL;

    return paths ? paths->id : 0;
}

void cf_paths_begin(cf_txn *txn)
{
    *cf_txn_indexed(txn) = column_to_index(txn);
}

int cf_paths_refresh(cf_txn *txn, cf_error *err)
{
    if (*cf_txn_indexed(txn) == column_to_index(txn))
        return 0;
    int rc = rebuild(txn, err);
    cf_paths_begin(txn);
    return rc;
}

static bool holds_values(const cf_field *field)
{
    return field->type.kind != CF_BLOB && strcmp(field->name, CF_PATH_COLUMN) != 0;
}

static bool has_only_paths_and_files(const cf_schema *schema)
{
    for (size_t i = 0; i < schema->count; i++)
        if (holds_values(&schema->fields[i]))
            return false;
    return true;
}

static int append_null_rows(cf_txn *txn, uint64_t count, cf_error *err)
{
    const cf_field *paths = cf_path_field(cf_txn_snapshot(txn));
    cf_vector nulls = {0};
    cf_batch batch = {.columns = &nulls, .count = paths != NULL, .cap = 1};
    uint32_t column = paths ? paths->id : 0;
    cf_type type = paths ? paths->type : nulls.type;
    int rc = 0;

    for (; rc == 0 && count > 0; count -= batch.rows) {
        batch.rows = (uint32_t)CF_MIN(count, CF_PAGE_ROWS);
        cf_vector_reset(&nulls, type);
        rc = cf_check(err, cf_vector_push_nulls(&nulls, batch.rows));
        if (rc == 0)
            rc = cf_rows_append(txn, &column, &batch, err);
    }
    cf_vector_free(&nulls);
    return rc;
}

static int stop_at_value(pass *p, const cf_vector *values, uint32_t row, uint64_t address,
                         cf_error *err)
{
    (void)address, (void)err;
    p->found = !cf_vector_is_null(values, row);
    return p->found;
}

/* Notes each row from the first with a path on. */
static int note_surplus(pass *p, const cf_vector *paths, uint32_t row, uint64_t address,
                        cf_error *err)
{
    if (p->left == 0 && cf_vector_is_null(paths, row))
        return 0;
    if (p->left++ == 0)
        p->first = address;
    return cf_sorter_add(&p->surplus, address, cf_bytes_of("", 0), err);
}

static int delete_group(void *txn, const cf_sorted *group, cf_error *err)
{
    return cf_rows_delete(txn, group->addresses, group->count, err);
}

/* A copy that brought its labels, then its files, has `lines` rows with no path and then a row for
 * each file with nothing else. Returns 1 if that is so, else 0 or -errno. */
static int find_surplus_rows(pass *p, uint64_t lines, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(p->file_rows.draft);

    int rc = each_row(p, CF_PATH_COLUMN, 0, note_surplus, err);
    if (rc < 0 || cf_snapshot_version(p->file_rows.draft)->rows - p->left != lines)
        return rc;
    for (size_t i = 0; rc == 0 && !p->found && i < schema->count; i++)
        if (holds_values(&schema->fields[i]))
            rc = each_row(p, schema->fields[i].name, p->first, stop_at_value, err);
    return rc < 0 ? rc : !p->found;
}

int cf_paths_fit_rows(cf_txn *txn, const char *column, uint64_t lines, uint64_t *nulls,
                      cf_error *err)
{
    const cf_schema *schema = cf_txn_schema(txn);
    pass p = {.file_rows = cf_file_rows_of(txn)};
    uint64_t rows = cf_snapshot_version(p.file_rows.draft)->rows;
    bool is_path = strcmp(column, CF_PATH_COLUMN) == 0;
    int rc = 0;

    *nulls = 0;
    if (lines == rows || lines == 0 || !cf_schema_has_blobs(schema))
        return 0;
    if (has_only_paths_and_files(schema) && (is_path || rows == 0)) {
        rc = cf_rows_clear(txn, err);
        return rc < 0 ? rc : append_null_rows(txn, lines, err);
    }
    p.surplus.store = cf_snapshot_store(p.file_rows.draft);
    if ((is_path || !cf_schema_find(schema, column)) && lines < rows &&
        cf_path_field(p.file_rows.draft))
        rc = find_surplus_rows(&p, lines, err);
    /* The paths join the files to the labels' rows. Until they come, the files keep their own. */
    if (rc == 1 && is_path)
        rc = cf_sorter_drain(&p.surplus, delete_group, txn, err);
    else if (rc == 1)
        *nulls = p.left;
    cf_sorter_free(&p.surplus);
    return CF_MIN(rc, 0);
}

static int remove_file(cf_snapshot *draft, uint32_t column, const char *path, cf_error *err)
{
    cf_entry entry;

    int rc = cf_entry_find_file(draft, column, path, &entry, err);
    if (rc <= 0)
        return rc;
    rc = cf_entry_end(draft, column, path, err);
    return rc < 0 ? rc : cf_entry_touch_parent(draft, column, path, err);
}

static int remove_files_of_row(pass *p, const cf_vector *paths, uint32_t row, uint64_t address,
                               cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(p->file_rows.draft);
    cf_path path;

    if (p->left == 0 || address != *p->addresses)
        return p->left == 0;
    p->addresses++;
    p->left--;
    if (!cf_path_of_cell(paths, row, &path))
        return 0;
    int rc =
        cf_path_index_remove(p->file_rows.index, cf_bytes_of(path.text, strlen(path.text)), err);
    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        if (schema->fields[i].type.kind == CF_BLOB)
            rc = remove_file(p->file_rows.draft, schema->fields[i].id, path.text, err);
    return rc;
}

int cf_paths_delete_rows(cf_txn *txn, const uint64_t *addresses, size_t count, cf_error *err)
{
    pass p = {.file_rows = cf_file_rows_of(txn), .addresses = addresses, .left = count};
    int rc = 0;

    if (count && cf_schema_has_blobs(cf_txn_schema(txn)) && cf_path_field(p.file_rows.draft))
        rc = each_row(&p, CF_PATH_COLUMN, addresses[0], remove_files_of_row, err);
    return rc < 0 ? rc : cf_rows_delete(txn, addresses, count, err);
}

int cf_paths_note_row(cf_packed_reader *index, const char *path, cf_idset *rows, cf_error *err)
{
    uint64_t address = 0;
    int rc = cf_path_index_find(index, cf_bytes_of(path, strlen(path)), &address, err);

    if (rc == 0)
        return cf_fail(err, -EIO, "the path index is damaged: it lacks \"%s\"", path);
    return rc < 0 ? rc : cf_idset_add(rows, address + 1) < 0 ? cf_check(err, -ENOMEM) : 0;
}

static int keep_if_valued(pass *p, const cf_vector *values, uint32_t row, uint64_t address,
                          cf_error *err)
{
    if (cf_vector_is_null(values, row) || !cf_idset_has(p->released, address + 1))
        return 0;
    return cf_idset_add(&p->kept, address + 1) < 0 ? cf_check(err, -ENOMEM)
                                                   : p->kept.count == p->released->count;
}

static int release_if_bare(pass *p, const cf_vector *paths, uint32_t row, uint64_t address,
                           cf_error *err)
{
    cf_path path;

    if (!cf_idset_has(p->released, address + 1) || cf_idset_has(&p->kept, address + 1) ||
        !cf_path_of_cell(paths, row, &path))
        return 0;
    int rc = cf_file_rows_has_file(&p->file_rows, path.text, err);
    if (rc == 0 && (rc = cf_path_index_stage(&p->batch, cf_bytes_of(path.text, strlen(path.text)),
                                             NULL, err)) == 0)
        rc = cf_check(err, cf_buf_add(&p->doomed, &address, sizeof address));
    return CF_MIN(rc, 0);
}

int cf_paths_release_rows(cf_txn *txn, const cf_idset *rows, cf_error *err)
{
    const cf_schema *schema = cf_txn_schema(txn);
    pass p = {.file_rows = cf_file_rows_of(txn), .released = rows};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count && p.kept.count < rows->count; i++)
        if (holds_values(&schema->fields[i]))
            rc = each_row(&p, schema->fields[i].name, 0, keep_if_valued, err);
    if (rc == 0 && p.kept.count < rows->count &&
        (rc = each_row(&p, CF_PATH_COLUMN, 0, release_if_bare, err)) == 0 &&
        (rc = cf_packed_write(cf_path_index_table(p.file_rows.index), &p.batch, err)) == 0)
        rc = cf_rows_delete(txn, (const uint64_t *)p.doomed.data, p.doomed.len / sizeof(uint64_t),
                            err);
    cf_idset_free(&p.kept);
    cf_packed_batch_free(&p.batch);
    cf_buf_free(&p.doomed);
    return rc;
}

static int note_row(void *context, const char *path, const cf_entry *entry, cf_error *err)
{
    pass *p = context;

    return S_ISDIR(entry->mode) ? 0 : cf_paths_note_row(&p->index, path, &p->kept, err);
}

/* Removes `path`, or marks it as leaving while a file needs it. */
static int drop_paths(pass *p, cf_error *err)
{
    cf_txn *txn = p->file_rows.txn;
    cf_field *paths = cf_schema_find(cf_txn_schema(txn), CF_PATH_COLUMN);

    int rc = cf_paths_needed(txn, err);
    if (rc == 1)
        paths->leaving = true;
    if (rc != 0)
        return rc < 0 ? rc : 0;
    rc = cf_column_remove(txn, paths->id, err);
    if (rc == 0 && has_only_paths_and_files(cf_txn_schema(txn)))
        rc = cf_rows_clear(txn, err);
    return rc;
}

int cf_paths_settle(cf_txn *txn, cf_error *err)
{
    pass p = {.file_rows = cf_file_rows_of(txn)};
    const cf_field *paths = cf_path_field(p.file_rows.draft);

    return paths && paths->leaving ? drop_paths(&p, err) : 0;
}

/* With the last blob column goes a `path` that only it had brought. That one names nothing, and if
 * there are no rows to show this, it was added right before the column. */
static int drop_idle_paths(pass *p, uint32_t column, cf_error *err)
{
    const cf_version *version = cf_snapshot_version(p->file_rows.draft);
    const cf_field *paths = cf_path_field(p->file_rows.draft);

    if (!paths || cf_schema_has_blobs(cf_txn_schema(p->file_rows.txn)) ||
        (version->rows == 0 && (version->end > 0 || paths->id + 1 != column)))
        return 0;
    int rc = each_row(p, CF_PATH_COLUMN, 0, stop_at_value, err);
    return rc < 0 || p->found ? rc : cf_column_remove(p->file_rows.txn, paths->id, err);
}

static int drop_blob_column(pass *p, cf_error *err)
{
    cf_txn *txn = p->file_rows.txn;
    uint32_t id = p->column->id;

    p->index.table = cf_path_index_table(p->file_rows.index);
    int rc = cf_paths_require(txn, err);
    if (rc == 0)
        rc = cf_entry_walk(p->file_rows.draft, id, "", note_row, p, err);
    cf_packed_reader_free(&p->index);
    if (rc == 0)
        rc = cf_column_remove(txn, id, err);
    if (rc == 0)
        rc = cf_paths_release_rows(txn, &p->kept, err);
    cf_idset_free(&p->kept);
    if (rc == 0)
        rc = cf_paths_settle(txn, err);
    return rc < 0 ? rc : drop_idle_paths(p, id, err);
}

int cf_paths_drop_column(cf_txn *txn, uint32_t id, cf_error *err)
{
    const cf_schema *schema = cf_txn_schema(txn);
    pass p = {.file_rows = cf_file_rows_of(txn), .column = cf_schema_find_id(schema, id)};

    if (!p.column || !cf_schema_has_blobs(schema) || holds_values(p.column))
        return cf_column_remove(txn, id, err);
    int rc = p.column->type.kind == CF_BLOB ? drop_blob_column(&p, err) : drop_paths(&p, err);
    cf_file_rows_free(&p.file_rows);
    return rc;
}
