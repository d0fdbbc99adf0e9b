/* Entering a set of files: entries, rows and the path index, each in batches. */
#include <errno.h>
#include <string.h>

#include "src/base/cancel.h"
#include "src/base/io.h"
#include "src/files/file_rows.h"
#include "src/files/file_set.h"
#include "src/files/paths.h"
#include "src/table/write/stage.h"

#define INDEX_BATCH_BYTES ((size_t)16 << 20)

typedef struct entering {
    cf_reader new_rows; /* gives the paths of `rowless` */
    cf_file_set *set;
    cf_txn *txn;
    cf_set_outcome *out;
    cf_entry_batch entries;
    cf_item_finder stored;
    cf_packed_reader index;
    cf_packed_batch indexed;
    cf_idset left;  /* for cf_paths_release_rows */
    cf_buf rowless; /* the numbers of the files that need a row */
    size_t given;
} entering;

static cf_bytes bytes_of(const char *path)
{
    return cf_bytes_of(path, strlen(path));
}

static void touch_parent(entering *e, const char *path)
{
    cf_set_file *parent = cf_file_set_find(e->set, path, cf_path_parent_len(path));

    if (parent)
        parent->touched = true;
}

static int put(entering *e, const char *path, const cf_entry *old, const cf_entry *entry,
               cf_error *err)
{
    e->out->differs = true;
    if (!old || !entry)
        touch_parent(e, path);
    return cf_entry_batch_put(&e->entries, path, old, entry, err);
}

static int remove_if_missing(void *context, const char *path, const cf_entry *old, cf_error *err)
{
    entering *e = context;
    const cf_set_file *file = cf_file_set_find(e->set, path, strlen(path));

    if (file && S_ISDIR(file->mode) == S_ISDIR(old->mode))
        return 0;
    e->out->removed += !S_ISDIR(old->mode);
    int rc = S_ISDIR(old->mode) ? 0 : cf_paths_note_row(&e->index, path, &e->left, err);
    return rc < 0 ? rc : put(e, path, old, NULL, err);
}

static int remove_missing(entering *e, cf_error *err)
{
    int rc = cf_entry_walk(e->entries.draft, e->entries.column, "", remove_if_missing, e, err);

    if (rc == 0 && (rc = cf_entry_batch_write(&e->entries, err)) == 0)
        rc = cf_paths_release_rows(e->txn, &e->left, err);
    cf_packed_reader_free(&e->index);
    return rc;
}

/* Leaves the mode 0 if nothing is stored under the path. */
static int find_stored(entering *e, const cf_set_file *file, cf_entry *old, cf_error *err)
{
    const char *path = cf_file_set_path(e->set, file);
    int rc = cf_entry_finder_find(&e->stored, bytes_of(path), old, err);

    if (rc == 1 && S_ISDIR(old->mode) != S_ISDIR(file->mode))
        return cf_fail(err, S_ISDIR(old->mode) ? -EISDIR : -ENOTDIR,
                       "\"%s\" is stored as a %s, and is now given as a %s; remove it first", path,
                       S_ISDIR(old->mode) ? "directory" : "file",
                       S_ISDIR(old->mode) ? "file" : "directory");
    return CF_MIN(rc, 0);
}

static int need_row(entering *e, uint32_t number, const char *path, cf_error *err)
{
    uint64_t address = 0;
    int rc = cf_path_index_find(&e->index, bytes_of(path), &address, err);

    if (rc != 0)
        return CF_MIN(rc, 0);
    address = cf_snapshot_version(e->entries.draft)->end + e->rowless.len / sizeof number;
    if ((rc = cf_check(err, cf_buf_add(&e->rowless, &number, sizeof number))) == 0)
        rc = cf_path_index_stage(&e->indexed, bytes_of(path), &address, err);
    return rc == 0 && e->indexed.rows.len >= INDEX_BATCH_BYTES
               ? cf_packed_write(e->index.table, &e->indexed, err)
               : rc;
}

static int enter_file(entering *e, uint32_t number, cf_error *err)
{
    const cf_set_file *file = cf_file_set_at(e->set, number);
    const char *path = cf_file_set_path(e->set, file);
    cf_entry old, entry = {file->mode, file->mtime, file->size, .content = file->content};
    int rc = find_stored(e, file, &old, err);
    bool same = old.mode == entry.mode && old.content == entry.content;

    if (rc < 0)
        return rc;
    ++*(same ? &e->out->unchanged : old.mode ? &e->out->changed : &e->out->added);
    if (!same)
        rc = put(e, path, old.mode ? &old : NULL, &entry, err);
    return rc < 0 || old.mode ? rc : need_row(e, number, path, err);
}

static int enter_directory(entering *e, const cf_set_file *file, cf_error *err)
{
    cf_entry old, entry = {.mode = file->mode, .mtime = file->mtime};
    int rc = find_stored(e, file, &old, err);

    if (old.mode) {
        entry.mode = file->implied ? old.mode : file->mode;
        entry.mtime = file->touched ? cf_now() : old.mtime;
    }
    if (rc < 0 || (entry.mode == old.mode && !file->touched))
        return rc;
    return put(e, cf_file_set_path(e->set, file), old.mode ? &old : NULL, &entry, err);
}

static int next_rows(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    entering *e = (entering *)reader;
    const uint32_t *numbers = (const uint32_t *)e->rowless.data;
    int rc = cf_batch_reset(batch, reader->schema);

    for (; rc == 0 && batch->rows < CF_PAGE_ROWS && e->given < e->rowless.len / sizeof *numbers;
         batch->rows++) {
        const char *path = cf_file_set_path(e->set, cf_file_set_at(e->set, numbers[e->given++]));
        rc = cf_vector_push(&batch->columns[0], path, strlen(path));
    }
    return rc < 0 ? cf_check(err, rc) : batch->rows ? CF_READ_BATCH : CF_READ_END;
}

static int append_rows(entering *e, cf_error *err)
{
    cf_file_rows file_rows = cf_file_rows_of(e->txn);
    cf_field field = {.name = CF_PATH_COLUMN, .type.kind = CF_STRING};
    cf_schema schema = {.fields = &field, .count = 1};
    cf_stage *stage = NULL;

    e->new_rows = (cf_reader){.schema = &schema, .next = next_rows};
    int rc = cf_file_rows_need_paths(&file_rows, err);
    if (rc == 0 && (rc = cf_stage_new(cf_snapshot_store(file_rows.draft), 0, &stage, err)) == 0 &&
        (rc = cf_stage_read(stage, &e->new_rows, err)) == 0)
        rc = cf_stage_append(stage, e->txn, err);
    e->new_rows.schema = NULL;
    cf_stage_free(stage);
    return rc < 0 ? rc : cf_packed_write(e->index.table, &e->indexed, err);
}

/* A directory comes before what it holds, so going backwards knows in time whether it was touched.
 */
static int enter_all(entering *e, cf_error *err)
{
    uint32_t count = (uint32_t)cf_file_set_count(e->set);
    int rc = 0;

    for (uint32_t i = 0; rc == 0 && i < count && (rc = cf_cancel_check(err)) == 0; i++)
        if (!S_ISDIR(cf_file_set_at(e->set, i)->mode))
            rc = enter_file(e, i, err);
    for (uint32_t i = count; rc == 0 && i-- > 0;)
        if (S_ISDIR(cf_file_set_at(e->set, i)->mode))
            rc = enter_directory(e, cf_file_set_at(e->set, i), err);
    if (rc == 0)
        rc = cf_entry_batch_write(&e->entries, err);
    return rc == 0 && e->rowless.len ? append_rows(e, err) : rc;
}

int cf_file_set_enter(cf_file_set *set, cf_txn *txn, uint32_t column, bool removes,
                      cf_set_outcome *out, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    entering e = {.set = set,
                  .txn = txn,
                  .out = out,
                  .entries = {.draft = draft, .column = column},
                  .stored = cf_entry_finder(draft, column),
                  .index.table = cf_path_index_table(cf_file_rows_of(txn).index)};

    *out = (cf_set_outcome){0};
    cf_item_finder_free(&set->finder);
    int rc = cf_paths_require(txn, err);
    if (rc == 0 && removes)
        rc = remove_missing(&e, err);
    if (rc == 0)
        rc = enter_all(&e, err);
    cf_entry_batch_free(&e.entries);
    cf_item_finder_free(&e.stored);
    cf_packed_reader_free(&e.index);
    cf_packed_batch_free(&e.indexed);
    cf_idset_free(&e.left);
    cf_buf_free(&e.rowless);
    return rc == 0 && out->removed ? cf_paths_settle(txn, err) : rc;
}
