/* A table whose cells hold files: a reader that takes them out, and the step that enters them. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codec/nested/cell.h"
#include "codec/text/cast.h"
#include "src/base/io.h"
#include "src/dataset/files/add_state.h"
#include "src/format/report.h"
#include "src/manifest/paths.h"

#define FILE_MODE (S_IFREG | 0644)
#define OTHER_PATHS "; a column named path can give the files other names"

typedef struct blob_column {
    const char *name;
    size_t at;                   /* among the table's columns */
    int bytes_field, path_field; /* of a struct, or -1 */
    cf_vector bytes, paths;      /* a struct's fields, for the batch at hand */
    uint64_t renamed;            /* files whose path is not their struct's */
    cf_file_set set;
} blob_column;

struct cf_blob_import {
    cf_reader reader;
    cf_reader *rows;
    cf_snapshot *stored;
    cf_content_writer *writer;
    cf_schema schema;
    size_t path_at; /* in that schema */
    bool has_paths; /* the table does */
    cf_batch batch;
    cf_vector given; /* the table's paths, as strings */
    uint64_t row, number;
    bool numbered; /* a row was given its number for a path */
    cf_packed_reader index;
    int64_t time;
    size_t count;
    blob_column columns[];
};

static const cf_type string_type = {.kind = CF_STRING};

static bool holds_bytes(cf_type type)
{
    return type.kind == CF_BINARY || type.kind == CF_BLOB || type.kind == CF_STRING ||
           cf_type_is_valueless(type);
}

static int open_column(cf_blob_import *import, blob_column *column, cf_error *err)
{
    const cf_schema *schema = import->rows->schema;
    const cf_field *field = cf_schema_find(schema, column->name);
    char name[CF_TYPE_NAME_MAX];

    if (!field)
        return cf_fail(err, -EINVAL, "the table has no column %s to store as files", column->name);
    column->at = (size_t)(field - schema->fields);
    column->bytes_field = cf_type_find(field->type, "bytes", strlen("bytes"));
    column->path_field = cf_type_find(field->type, CF_PATH_COLUMN, strlen(CF_PATH_COLUMN));
    const cf_child *fields = column->bytes_field < 0 ? NULL : field->type.nested->children;
    if (!holds_bytes(fields ? fields[column->bytes_field].type : field->type) ||
        (fields && column->path_field >= 0 && !holds_bytes(fields[column->path_field].type)))
        return cf_fail(err, -EINVAL,
                       "column %s is %s; files come from a binary or a struct<bytes,path>",
                       column->name, cf_type_name(field->type, name));
    if (fields && field->type.nested->count > 1U + (column->path_field >= 0))
        return cf_fail(err, -EINVAL,
                       "column %s is %s, and a file holds only bytes and path; make columns of the "
                       "other fields first",
                       column->name, cf_type_name(field->type, name));
    column->renamed = 0;
    cf_file_set_free(&column->set);
    return cf_file_set_open(&column->set, import->writer, import->stored, column->name, err);
}

static bool is_blob(const cf_blob_import *import, size_t at)
{
    for (size_t i = 0; i < import->count; i++)
        if (import->columns[i].at == at)
            return true;
    return false;
}

/* Forgets the rows so far, and takes the table's schema as it is now. A new `path` comes first. */
static int start(cf_blob_import *import, cf_error *err)
{
    const cf_schema *table = import->rows->schema;
    cf_field path = {.name = CF_PATH_COLUMN, .type = string_type};
    int rc = 0;

    import->row = import->path_at = import->schema.count = 0;
    import->number = import->stored ? cf_snapshot_version(import->stored)->rows : 0;
    import->has_paths = cf_schema_find(table, CF_PATH_COLUMN) != NULL;
    import->schema.metadata = table->metadata;
    for (size_t i = 0; rc == 0 && i < import->count; i++)
        rc = open_column(import, &import->columns[i], err);
    if (rc == 0 && !import->has_paths)
        rc = cf_check(err, cf_schema_add(&import->schema, &path));
    for (size_t i = 0; rc == 0 && i < table->count; i++) {
        bool is_path = strcmp(table->fields[i].name, CF_PATH_COLUMN) == 0;
        if (is_path)
            import->path_at = import->schema.count;
        if (!is_blob(import, i))
            rc = cf_check(err, cf_schema_add(&import->schema, is_path ? &path : &table->fields[i]));
    }
    return rc;
}

static const cf_vector *bytes_of(const cf_blob_import *import, const blob_column *column)
{
    return column->bytes_field < 0 ? &import->batch.columns[column->at] : &column->bytes;
}

static bool has_value(const cf_vector *values, uint32_t row)
{
    return !cf_type_is_valueless(values->type) && !cf_vector_is_null(values, row);
}

/* Gives the row a number that no stored row has for its path. A copy may have no index yet. */
static int number_row(cf_blob_import *import, cf_path *out, cf_error *err)
{
    int rc;

    import->numbered = true;
    do {
        int len = snprintf(out->text, sizeof out->text, "%" PRIu64, ++import->number);
        cf_bytes path = cf_bytes_of(out->text, (size_t)len);
        rc = import->stored ? cf_path_index_find(&import->index, path, &(uint64_t){0}, err) : 0;
        for (size_t i = 0; rc == 0 && i < import->count; i++)
            if (import->columns[i].set.stored)
                rc =
                    cf_entry_finder_find(&import->columns[i].set.finder, path, &(cf_entry){0}, err);
    } while (rc == 1);
    return rc;
}

static bool has_own_path(const blob_column *column, uint32_t row)
{
    return column->bytes_field >= 0 && column->path_field >= 0 && has_value(&column->paths, row);
}

static bool has_other_path(const blob_column *column, uint32_t row, const char *path)
{
    size_t len = 0;
    const void *own = has_own_path(column, row) ? cf_vector_at(&column->paths, row, &len) : NULL;

    return own && (len != strlen(path) || memcmp(own, path, len) != 0);
}

static int find_path(cf_blob_import *import, uint32_t row, cf_path *out, cf_error *err)
{
    const cf_vector *paths =
        import->has_paths && has_value(&import->given, row) ? &import->given : NULL;
    cf_bytes path = {0};

    for (size_t i = 0; !paths && i < import->count; i++)
        if (has_own_path(&import->columns[i], row))
            paths = &import->columns[i].paths;
    if (!paths)
        return number_row(import, out, err);
    import->number++;
    path.at = cf_vector_at(paths, row, &path.left);
    const char *fault = cf_path_fault(path);
    if (fault)
        return cf_fail(err, -EINVAL, "the path \"%s\" %s%s", cf_excerpt_of(path.at, path.left).text,
                       fault, import->has_paths ? "" : OTHER_PATHS);
    *(char *)mempcpy(out->text, path.at, path.left) = '\0';
    return 0;
}

/* A row that has neither a file nor a path of its own keeps its null. */
static int take_row(cf_blob_import *import, uint32_t row, cf_vector *paths, cf_error *err)
{
    bool has_file = false;
    cf_path path;

    for (size_t i = 0; i < import->count; i++)
        has_file |= has_value(bytes_of(import, &import->columns[i]), row);
    if (!has_file && import->has_paths && !has_value(&import->given, row)) {
        import->number++;
        return cf_check(err, cf_vector_push_nulls(paths, 1));
    }
    int rc = find_path(import, row, &path, err);
    for (blob_column *column = import->columns; rc == 0 && column < import->columns + import->count;
         column++) {
        if (!has_value(bytes_of(import, column), row))
            continue;
        column->renamed += has_other_path(column, row, path.text);
        const cf_set_file *earlier = cf_file_set_find(&column->set, path.text, strlen(path.text));
        size_t len;
        const uint8_t *bytes = cf_vector_at(bytes_of(import, column), row, &len);
        rc = earlier && !S_ISDIR(earlier->mode)
                 ? cf_fail(err, -EINVAL,
                           "the path \"%s\" is a duplicate; a path may have only one row%s",
                           path.text, import->has_paths ? "" : OTHER_PATHS)
                 : cf_file_set_add_bytes(&column->set, path.text,
                                         (cf_entry){FILE_MODE, import->time, .size = len}, bytes,
                                         err);
    }
    return rc < 0 ? rc : cf_check(err, cf_vector_push(paths, path.text, strlen(path.text)));
}

static int unpack(cf_blob_import *import, cf_error *err)
{
    const cf_schema *table = import->rows->schema;
    uint32_t misfit = 0;
    int rc = 0;

    for (blob_column *column = import->columns; rc == 0 && column < import->columns + import->count;
         column++) {
        const cf_vector *structs = &import->batch.columns[column->at];
        if (column->bytes_field >= 0)
            rc = cf_struct_field(structs, (uint32_t)column->bytes_field, &column->bytes);
        if (rc == 0 && column->bytes_field >= 0 && column->path_field >= 0)
            rc = cf_struct_field(structs, (uint32_t)column->path_field, &column->paths);
    }
    if (rc == 0 && import->has_paths)
        rc = cf_cast(&import->batch.columns[cf_schema_find(table, CF_PATH_COLUMN) - table->fields],
                     string_type, &import->given, &misfit);
    if (rc == -ERANGE)
        return cf_fail(err, -EINVAL, "column path, row %" PRIu64 ": not text",
                       import->row + misfit + 1);
    return cf_check(err, rc);
}

static int next_rows(cf_reader *reader, cf_batch *out, cf_error *err)
{
    cf_blob_import *import = (cf_blob_import *)reader;
    int got = import->rows->next(import->rows, &import->batch, err);
    int rc = got == CF_READ_END       ? cf_content_writer_finish(import->writer, err)
             : got == CF_READ_RESTART ? start(import, err)
                                      : CF_MIN(got, 0);

    if (rc < 0 || got != CF_READ_BATCH)
        return rc < 0 ? rc : got;
    if ((rc = cf_check(err, cf_batch_reset(out, &import->schema))) == 0)
        rc = unpack(import, err);
    for (; rc == 0 && out->rows < import->batch.rows; out->rows++)
        rc = cf_fail_in(err, take_row(import, out->rows, &out->columns[import->path_at], err),
                        "row %" PRIu64, ++import->row);
    for (size_t i = 0, to = !import->has_paths; rc == 0 && i < import->batch.count; i++)
        if (!is_blob(import, i) && to++ != import->path_at)
            cf_vector_swap(&out->columns[to - 1], &import->batch.columns[i]);
    return rc < 0 ? rc : got;
}

static void close_rows(cf_reader *reader)
{
    (void)reader;
}

int cf_blob_import_open(cf_store *store, const char *dataset, cf_reader *rows,
                        const char *const *columns, size_t count, cf_blob_import **out,
                        cf_error *err)
{
    cf_blob_import *import = calloc(1, sizeof *import + count * sizeof(blob_column));

    *out = NULL;
    if (!import)
        return cf_check(err, -ENOMEM);
    import->reader = (cf_reader){&import->schema, next_rows, close_rows};
    import->rows = rows;
    import->time = cf_now();
    for (size_t i = 0, seen; i < count; i++) {
        for (seen = 0; strcmp(columns[seen], columns[i]) != 0;)
            seen++;
        if (seen == i)
            import->columns[import->count++].name = columns[i];
    }
    int rc = cf_add_open_stored(store, dataset, &import->stored, err);
    /* A dataset without files is not merged into, so its columns are for the import to judge. */
    if (import->stored && !cf_schema_has_blobs(cf_snapshot_schema(import->stored))) {
        cf_snapshot_close(import->stored);
        import->stored = NULL;
    }
    if (import->stored)
        import->index.table = cf_path_index_table((cf_path_index){
            cf_store_manifest(store), cf_snapshot_version(import->stored)->dataset});
    if (rc == 0 && (rc = cf_content_writer_new_lengthy(store, NULL, &import->writer, err)) == 0)
        rc = start(import, err);
    if (rc < 0)
        cf_blob_import_free(import);
    else
        *out = import;
    return rc;
}

cf_reader *cf_blob_import_rows(cf_blob_import *import)
{
    return &import->reader;
}

/* The numbers were chosen without the lock, and a row that has one by now would be merged over. */
static int check_numbers(const cf_change *change, const cf_blob_import *import, cf_error *err)
{
    const cf_version *head = cf_txn_head(change->txn);
    const cf_version *seen = import->stored ? cf_snapshot_version(import->stored) : NULL;
    bool stale = seen ? seen->dataset != head->dataset || seen->number != head->number
                      : cf_schema_has_blobs(cf_txn_schema(change->txn));

    if (!import->numbered || !stale)
        return 0;
    return cf_fail(err, -ESTALE,
                   "%s: another writer changed the dataset while the new files were numbered; "
                   "import them again, or give each a path",
                   change->dataset);
}

static int note_renamed(cf_change *change, const blob_column *column, cf_error *err)
{
    char line[sizeof((cf_field){0}).name + 128];

    snprintf(line, sizeof line,
             "column %s: dropped the struct's path of %" PRIu64
             " file%s, since a row's files share one path\n",
             column->name, column->renamed, cf_plural(column->renamed));
    int rc = change->notes ? cf_check(err, cf_buf_printf(change->notes, "%s", line)) : 0;
    return rc < 0 ? rc : cf_change_note_report(change, line, err);
}

int cf_change_import_blobs(cf_change *change, cf_blob_import *import, cf_error *err)
{
    int rc = check_numbers(change, import, err);

    if (rc == 0)
        rc = cf_add_commit_content(change, import->writer, err);
    for (blob_column *column = import->columns; rc == 0 && column < import->columns + import->count;
         column++) {
        cf_set_outcome outcome = {0};
        rc = cf_add_enter(change, column->name, &column->set, false, &outcome, err);
        uint64_t files = outcome.added + outcome.changed;
        if (outcome.differs)
            rc = cf_change_note(change, rc, CF_OP_WRITE_FILE, err, "%" PRIu64 " file%s in %s",
                                files, cf_plural(files), column->name);
        if (rc == 0 && column->renamed)
            rc = note_renamed(change, column, err);
    }
    return rc;
}

void cf_blob_import_free(cf_blob_import *import)
{
    if (!import)
        return;
    for (blob_column *column = import->columns; column < import->columns + import->count;
         column++) {
        cf_file_set_free(&column->set);
        cf_vector_free(&column->bytes);
        cf_vector_free(&column->paths);
    }
    cf_content_writer_free(import->writer);
    cf_packed_reader_free(&import->index);
    cf_snapshot_close(import->stored);
    cf_schema_free(&import->schema);
    cf_batch_free(&import->batch);
    cf_vector_free(&import->given);
    free(import);
}
