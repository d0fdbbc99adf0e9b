#include "src/files/file_rows.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "src/files/paths.h"
#include "src/format/report.h"
#include "src/table/write/modify.h"

static const cf_type string_type = {.kind = CF_STRING};

static cf_bytes bytes_of(const char *path)
{
    return cf_bytes_of(path, strlen(path));
}

cf_roster cf_roster_of(cf_txn *txn)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    cf_store *store = cf_snapshot_store(draft);

    return (cf_roster){
        .txn = txn,
        .draft = draft,
        .index = {cf_store_manifest(store), cf_snapshot_version(draft)->dataset},
        .moved = {.store = store},
    };
}

void cf_roster_free(cf_roster *roster)
{
    cf_sorter_free(&roster->moved);
    cf_vector_free(&roster->cell);
}

const cf_field *cf_path_field(const cf_snapshot *snapshot)
{
    return cf_schema_find(cf_snapshot_schema(snapshot), CF_PATH_COLUMN);
}

static int add_path_column(cf_roster *roster, cf_error *err)
{
    const cf_schema *schema = cf_txn_schema(roster->txn);
    cf_field field = {.name = CF_PATH_COLUMN, .type = string_type};
    size_t at = 0;
    uint32_t id;

    while (at < schema->count && schema->fields[at].type.kind != CF_BLOB)
        at++;
    int rc = cf_path_index_clear(roster->index, err);
    return rc < 0 ? rc : cf_column_add(roster->txn, &field, at, &id, err);
}

int cf_roster_need_paths(cf_roster *roster, cf_error *err)
{
    cf_field *field = cf_schema_find(cf_txn_schema(roster->txn), CF_PATH_COLUMN);

    if (!field)
        return add_path_column(roster, err);
    field->leaving = false;
    return 0;
}

int cf_roster_refuse(const cf_roster *roster, const char *unit, uint64_t number, cf_bytes path,
                     cf_error *err)
{
    const char *fault = cf_path_fault(path);

    return cf_fail(err, -EINVAL, "%s: column path, %s %" PRIu64 ": \"%s\" %s",
                   cf_snapshot_name(roster->draft), unit, number,
                   cf_excerpt_of(path.at, path.left).text,
                   fault ? fault : "is a duplicate; a path may have only one row");
}

int cf_roster_has_file(cf_roster *roster, const char *path, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(roster->draft);
    cf_entry entry;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        if (schema->fields[i].type.kind == CF_BLOB)
            rc = cf_entry_find_file(roster->draft, schema->fields[i].id, path, &entry, err);
    return rc;
}

/* Whether a row has a value besides its path and files. Returns 1, 0 or -errno. */
static int has_values(cf_roster *roster, uint64_t row, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(roster->draft);
    const cf_field *path = cf_path_field(roster->draft);

    for (const cf_field *field = schema->fields; field < schema->fields + schema->count; field++) {
        if (field == path || field->type.kind == CF_BLOB)
            continue;
        int rc = cf_rows_get(roster->draft, field, row, &roster->cell, err);
        if (rc < 0 || !cf_vector_is_null(&roster->cell, 0))
            return rc < 0 ? rc : 1;
    }
    return 0;
}

static int find_row(cf_roster *roster, const char *path, uint64_t *row, cf_error *err)
{
    return cf_path_index_get(roster->index, bytes_of(path), row, err);
}

static int row_of_file(cf_roster *roster, const char *path, uint64_t *row, cf_error *err)
{
    int rc = find_row(roster, path, row, err);

    if (rc == 0)
        return cf_fail(err, -EIO, "the path index is damaged: it lacks \"%s\"", path);
    return rc < 0 ? rc : 0;
}

static int index_row(cf_roster *roster, const char *path, uint64_t row, cf_error *err)
{
    int rc = cf_path_index_add(roster->index, bytes_of(path), row, err);

    return rc < 0 ? rc : 0;
}

static int append_row(cf_roster *roster, const char *path, cf_error *err)
{
    uint32_t column = cf_path_field(roster->draft)->id;
    cf_batch batch = {.columns = &roster->cell, .count = 1, .cap = 1, .rows = 1};

    cf_vector_reset(&roster->cell, string_type);
    int rc = cf_check(err, cf_vector_push(&roster->cell, path, strlen(path)));
    if (rc == 0)
        rc = index_row(roster, path, cf_snapshot_version(roster->draft)->end, err);
    return rc < 0 ? rc : cf_rows_append(roster->txn, &column, &batch, err);
}

static int give_path(cf_roster *roster, uint64_t row, const char *path, cf_error *err)
{
    int rc = index_row(roster, path, row, err);

    return rc < 0 ? rc : cf_sorter_add(&roster->moved, row, bytes_of(path), err);
}

static int write_paths(void *context, const cf_sorted *group, cf_error *err)
{
    cf_roster *roster = context;
    int rc = 0;

    cf_vector_reset(&roster->cell, string_type);
    for (uint32_t i = 0; rc == 0 && i < group->count; i++)
        rc = cf_vector_push(&roster->cell, group->records[i].at, group->records[i].left);
    if (rc < 0)
        return cf_check(err, rc);
    return cf_rows_update(roster->txn, cf_path_field(roster->draft)->id, group->addresses,
                          &roster->cell, err);
}

int cf_roster_flush(cf_roster *roster, cf_error *err)
{
    return cf_sorter_drain(&roster->moved, write_paths, roster, err);
}

/* The check is a hash of the path that the row was left with, so a compaction or a later move
 * that puts another row at the address is noticed. */
static cf_former_row remember(const cf_roster *roster, uint64_t row, const char *path)
{
    uint64_t seed = (uint64_t)roster->index.dataset;

    return (cf_former_row){row, XXH3_64bits_withSeed(path, strlen(path), seed) | 1};
}

/* Gives the path that a former row has now. Returns 1, 0 if it is out of date, or -errno. */
static int recall(cf_roster *roster, cf_former_row former, cf_path *path, cf_error *err)
{
    if (!former.check || former.row >= cf_snapshot_version(roster->draft)->end)
        return 0;
    int rc =
        cf_rows_get(roster->draft, cf_path_field(roster->draft), former.row, &roster->cell, err);
    if (rc < 0)
        return rc;
    return cf_path_of_cell(&roster->cell, 0, path) &&
           remember(roster, former.row, path->text).check == former.check;
}

/* Takes a live row from the path that has it. A file there gets a new row. */
static int take_row_from(cf_roster *roster, const char *holder, cf_error *err)
{
    int rc = cf_path_index_remove(roster->index, bytes_of(holder), err);

    if (rc == 0)
        rc = cf_roster_has_file(roster, holder, err);
    return rc == 1 ? append_row(roster, holder, err) : rc;
}

/* A deleted row that has values was deleted on purpose. Returns 1 if it is back, 0 or -errno. */
static int revive(cf_roster *roster, uint64_t row, cf_error *err)
{
    int rc = has_values(roster, row, err);

    return rc == 0 ? cf_rows_revive(roster->txn, row, err) : CF_MIN(rc, 0);
}

/* Returns 1 if the path has its former row again, else 0 or -errno. */
static int regain(cf_roster *roster, const char *path, cf_former_row former, cf_error *err)
{
    uint64_t row = 0;
    cf_path holder;

    int rc = recall(roster, former, &holder, err);
    if (rc <= 0 || (rc = find_row(roster, holder.text, &row, err)) < 0)
        return rc;
    if (rc == 1 && row == former.row)
        rc = take_row_from(roster, holder.text, err);
    else if ((rc = revive(roster, former.row, err)) == 0)
        return 0;
    if (rc >= 0)
        rc = give_path(roster, former.row, path, err);
    return rc < 0 ? rc : 1;
}

int cf_roster_enter(cf_roster *roster, const char *path, cf_former_row former, cf_error *err)
{
    uint64_t row;

    int rc = find_row(roster, path, &row, err);
    if (rc == 0)
        rc = regain(roster, path, former, err);
    if (rc == 0)
        rc = append_row(roster, path, err);
    return rc < 0 ? rc : 0;
}

int cf_roster_leave(cf_roster *roster, const char *path, cf_former_row *out, cf_error *err)
{
    uint64_t row = 0;

    int rc = row_of_file(roster, path, &row, err);
    if (rc == 0)
        rc = cf_roster_has_file(roster, path, err);
    if (rc == 0)
        rc = has_values(roster, row, err);
    if (rc != 0)
        return rc < 0 ? rc : 0;
    if (out)
        *out = remember(roster, row, path);
    rc = cf_path_index_remove(roster->index, bytes_of(path), err);
    return rc < 0 ? rc : cf_rows_delete(roster->txn, &row, 1, err);
}

/* Returns 1 if the new path has a row other than the old path's, else 0 or -errno. A file with
 * values of its own regains no row: renaming 2 to 3 and then 1 to 2 is not an editor's save. */
static int finds_other_row(cf_roster *roster, const cf_file_rename *rename, uint64_t row,
                           cf_error *err)
{
    uint64_t other;

    int rc = find_row(roster, rename->to, &other, err);
    if (rc != 0 || !rename->former.check || rename->former.row == row)
        return rc;
    rc = has_values(roster, row, err);
    if (rc != 0)
        return rc < 0 ? rc : 0;
    return regain(roster, rename->to, rename->former, err);
}

int cf_roster_move(cf_roster *roster, const cf_file_rename *rename, cf_former_row *out,
                   cf_error *err)
{
    uint64_t row = 0;

    int rc = cf_roster_has_file(roster, rename->from, err);
    if (rc == 1)
        return cf_roster_enter(roster, rename->to, rename->former, err);
    if (rc == 0)
        rc = row_of_file(roster, rename->from, &row, err);
    if (rc == 0)
        rc = finds_other_row(roster, rename, row, err);
    if (rc != 0)
        return rc < 0 ? rc : cf_roster_leave(roster, rename->from, out, err);
    if (out)
        *out = remember(roster, row, rename->to);
    rc = cf_path_index_remove(roster->index, bytes_of(rename->from), err);
    return rc < 0 ? rc : give_path(roster, row, rename->to, err);
}
