#include "src/files/merge.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/cast.h"
#include "src/files/file_rows.h"
#include "src/files/paths.h"
#include "src/keyed/row.h"
#include "src/table/write/modify.h"

/* A row becomes a record: its number in the table, then its cells. A path with no row yet takes the
 * next address past the end, so new rows come last and in the table's order. */
typedef struct merge {
    cf_file_rows file_rows;
    cf_sorter sorter;
    const cf_schema *schema; /* the table's */
    size_t key;              /* the position of `path` in it */
    uint32_t *columns;       /* the dataset's id for each of its columns */
    uint64_t end, rows;
    cf_path_merge *outcome;
    cf_packed_reader index;
    cf_buf finders; /* of the blob columns */
    cf_batch batch;
    cf_vector cast;
    cf_buf record;
} merge;

static const cf_type string_type = {.kind = CF_STRING};

static const char *dataset_of(const merge *m)
{
    return cf_snapshot_name(m->file_rows.draft);
}

static int find_key(merge *m, cf_error *err)
{
    const cf_field *key = cf_schema_find(m->schema, CF_PATH_COLUMN);

    if (!key)
        return cf_fail(
            err, -EINVAL,
            "%s: a table is merged with the files by path, and this one has no column called path",
            dataset_of(m));
    m->key = (size_t)(key - m->schema->fields);
    return 0;
}

static int add_record(merge *m, uint32_t row, uint64_t address, cf_error *err)
{
    cf_buf_clear(&m->record);
    cf_buf_varint(&m->record, m->rows);
    cf_row_encode(&m->batch, (cf_row_columns){NULL, m->batch.count}, row, &m->record);
    if (m->record.failed)
        return cf_check(err, -ENOMEM);
    return cf_sorter_add(&m->sorter, address, cf_bytes_of(m->record.data, m->record.len), err);
}

/* Returns 1, 0 or -errno. */
static int has_file(merge *m, cf_bytes path, cf_error *err)
{
    cf_item_finder *finders = (cf_item_finder *)m->finders.data;
    cf_entry entry;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < m->finders.len / sizeof *finders; i++)
        if ((rc = cf_entry_finder_find(&finders[i], path, &entry, err)) == 1)
            rc = !S_ISDIR(entry.mode);
    return rc;
}

static int collect_row(merge *m, uint32_t row, cf_error *err)
{
    const cf_vector *paths = &m->batch.columns[m->key];
    uint64_t address = 0;
    cf_bytes path = {0};
    cf_path name;

    m->rows++;
    path.at = cf_vector_at(paths, row, &path.left);
    if (!cf_path_of_cell(paths, row, &name))
        return cf_file_rows_refuse(&m->file_rows, "row", m->rows, path, err);
    int rc = cf_path_index_find(&m->index, path, &address, err);
    if (rc == 0)
        address = m->end + m->outcome->added++;
    else if (rc == 1)
        rc = has_file(m, path, err);
    if (rc == 0 && m->outcome->unmatched++ == 0)
        m->outcome->first_unmatched = cf_excerpt_of(path.at, path.left);
    return rc < 0 ? rc : add_record(m, row, address, err);
}

static int collect_batch(merge *m, cf_error *err)
{
    uint32_t misfit = 0;

    int rc = cf_cast(&m->batch.columns[m->key], string_type, &m->cast, &misfit);
    if (rc == -ERANGE)
        return cf_fail(err, -EINVAL, "%s: column path, row %" PRIu64 ": not text", dataset_of(m),
                       m->rows + misfit + 1);
    rc = cf_check(err, rc);
    cf_vector_swap(&m->batch.columns[m->key], &m->cast);
    for (uint32_t row = 0; rc == 0 && row < m->batch.rows; row++)
        rc = collect_row(m, row, err);
    return rc;
}

static int collect(merge *m, cf_reader *rows, cf_error *err)
{
    int rc = find_key(m, err);

    while (rc == 0) {
        int got = rows->next(rows, &m->batch, err);
        if (got <= CF_READ_END)
            return cf_fail_in(err, got, "%s", dataset_of(m));
        rc = collect_batch(m, err);
    }
    return rc;
}

/* The same, with readers of the index and the entries for as long as nothing changes. */
static int look_up(merge *m, cf_reader *rows, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(m->file_rows.draft);

    m->index.table = cf_path_index_table(m->file_rows.index);
    for (size_t i = 0; i < schema->count; i++) {
        cf_item_finder finder = cf_entry_finder(m->file_rows.draft, schema->fields[i].id);
        if (schema->fields[i].type.kind == CF_BLOB)
            cf_buf_add(&m->finders, &finder, sizeof finder);
    }
    int rc = m->finders.failed ? cf_check(err, -ENOMEM) : collect(m, rows, err);
    for (size_t i = 0; i < m->finders.len / sizeof(cf_item_finder); i++)
        cf_item_finder_free((cf_item_finder *)m->finders.data + i);
    cf_buf_free(&m->finders);
    cf_packed_reader_free(&m->index);
    return rc;
}

static int match_column(cf_txn *txn, const cf_field *field, uint32_t *id, cf_error *err)
{
    const cf_field *known = cf_schema_find(cf_txn_schema(txn), field->name);

    if (known ? known->type.kind == CF_BLOB : field->type.kind == CF_BLOB)
        return cf_fail(err, -EINVAL, "%s: column %s holds files, which a table cannot write",
                       cf_snapshot_name(cf_txn_snapshot(txn)), field->name);
    if (!known)
        return cf_column_add(txn, field, SIZE_MAX, id, err);
    *id = known->id;
    return 0;
}

static int match_columns(merge *m, cf_error *err)
{
    int rc = 0;

    m->columns = calloc(m->schema->count, sizeof *m->columns);
    if (!m->columns)
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; rc == 0 && i < m->schema->count; i++)
        rc = match_column(m->file_rows.txn, &m->schema->fields[i], &m->columns[i], err);
    return rc;
}

static int decode_row(merge *m, const cf_sorted *group, uint32_t at, cf_error *err)
{
    cf_bytes record = group->records[at], path = {0};
    uint64_t address = group->addresses[at], number = cf_bytes_varint(&record);
    int rc = cf_check(err, cf_row_decode(record, &m->batch, 0));

    if (rc < 0)
        return rc;
    path.at = cf_vector_at(&m->batch.columns[m->key], m->batch.rows - 1, &path.left);
    if (at > 0 && address == group->addresses[at - 1])
        return cf_file_rows_refuse(&m->file_rows, "row", number, path, err);
    rc = address < m->end ? 1 : cf_path_index_add(m->file_rows.index, path, address, err);
    return rc == 0 ? cf_file_rows_refuse(&m->file_rows, "row", number, path, err) : CF_MIN(rc, 0);
}

/* Fills the batch with records [first, end), each column in the dataset's type. */
static int decode(merge *m, const cf_sorted *group, uint32_t first, uint32_t end, cf_error *err)
{
    int rc = cf_check(err, cf_batch_reset(&m->batch, m->schema));

    if (rc == 0)
        cf_vector_reset(&m->batch.columns[m->key], string_type);
    for (uint32_t at = first; rc == 0 && at < end; at++)
        rc = decode_row(m, group, at, err);
    for (size_t i = 0; rc == 0 && i < m->batch.count; i++) {
        rc = cf_column_fit(m->file_rows.txn, m->columns[i], &m->batch.columns[i], &m->cast, err);
        cf_vector_swap(&m->batch.columns[i], &m->cast);
    }
    return rc;
}

static int update_rows(merge *m, const cf_sorted *group, uint32_t count, cf_error *err)
{
    uint8_t *changed = calloc(count / 8 + 1, 1);
    int rc = changed ? decode(m, group, 0, count, err) : cf_check(err, -ENOMEM);

    for (size_t i = 0; rc == 0 && i < m->batch.count; i++)
        if (i != m->key)
            rc = cf_rows_set(m->file_rows.txn, m->columns[i], group->addresses,
                             &m->batch.columns[i], changed, err);
    for (uint32_t row = 0; rc == 0 && row < count; row++)
        m->outcome->changed += cf_bit_get(changed, row);
    free(changed);
    return rc;
}

static int apply_group(void *context, const cf_sorted *group, cf_error *err)
{
    merge *m = context;
    uint32_t known = 0;

    while (known < group->count && group->addresses[known] < m->end)
        known++;
    int rc = known ? update_rows(m, group, known, err) : 0;
    if (rc < 0 || known == group->count)
        return rc;
    rc = decode(m, group, known, group->count, err);
    return rc < 0 ? rc : cf_rows_append(m->file_rows.txn, m->columns, &m->batch, err);
}

int cf_merge_on_path(cf_txn *txn, cf_reader *rows, cf_path_merge *out, cf_error *err)
{
    merge m = {.file_rows = cf_file_rows_of(txn), .schema = rows->schema, .outcome = out};

    *out = (cf_path_merge){0};
    m.sorter.store = cf_snapshot_store(m.file_rows.draft);
    int rc = cf_paths_require(txn, err);
    if (rc == 0)
        rc = cf_file_rows_need_paths(&m.file_rows, err);
    m.end = cf_snapshot_version(m.file_rows.draft)->end;
    if (rc == 0)
        rc = look_up(&m, rows, err);
    if (rc == 0)
        rc = match_columns(&m, err);
    if (rc == 0)
        rc = cf_sorter_drain(&m.sorter, apply_group, &m, err);
    free(m.columns);
    cf_buf_free(&m.record);
    cf_vector_free(&m.cast);
    cf_batch_free(&m.batch);
    cf_sorter_free(&m.sorter);
    cf_file_rows_free(&m.file_rows);
    return rc;
}
