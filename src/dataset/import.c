#include "src/dataset/import.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/blob/entry.h"
#include "src/dataset/change.h"
#include "src/files/merge.h"
#include "src/table/write/modify.h"

#define WAITING_BYTES (UINT64_C(1) << 20)

struct cf_import {
    cf_store *store;
    char dataset[CF_NAME_MAX + 1];
    cf_write_mode mode;
    uint64_t fragment_rows;

    /* The rows come from one of these. */
    cf_spool *input;
    cf_reader *batches;
    cf_stage *given;

    cf_source_options options;
    cf_schema target; /* what the input is read against, if `targeted` */
    bool targeted;
    int64_t schema;  /* the id of the schema that `target` was made from */
    cf_stage *stage; /* NULL while the rows are unread */
    uint64_t rows;
    cf_buf report;
};

static int refuse_existing(const char *dataset, cf_error *err)
{
    return cf_fail(err, -EEXIST, "%s: the dataset exists; append to it or overwrite it", dataset);
}

/* Notes the columns that cells go to, when the rows join those of a dataset. */
static int aim(cf_import *import, const cf_snapshot *snapshot, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(snapshot);
    bool merging = cf_schema_has_blobs(schema);
    int rc = 0;

    import->schema = cf_snapshot_version(snapshot)->schema;
    import->targeted = merging || (import->mode == CF_WRITE_APPEND && schema->count > 0);
    import->target.count = 0;
    for (size_t i = 0; rc == 0 && import->targeted && i < schema->count; i++) {
        cf_field field = schema->fields[i];
        field.leaving = false;
        if (merging && strcmp(field.name, CF_PATH_COLUMN) == 0)
            field.type = (cf_type){.kind = CF_STRING};
        if (field.type.kind != CF_BLOB)
            rc = cf_schema_add(&import->target, &field);
    }
    return cf_check(err, rc);
}

static int open_rows(cf_import *import, cf_reader **rows, cf_error *err)
{
    *rows = import->batches;
    if (*rows)
        return 0;
    cf_buf_clear(&import->report);
    import->options.target = import->targeted ? &import->target : NULL;
    return cf_source_open(import->input, &import->options, &import->report, rows, err);
}

static int close_rows(cf_import *import, cf_reader *rows, int rc, cf_error *err)
{
    if (rows != import->batches)
        cf_reader_close(rows);
    if (rc == 0)
        rc = cf_check(err, cf_buf_printf(&import->report, "%s", ""));
    return rc;
}

static int stage_rows(cf_import *import, cf_error *err)
{
    cf_reader *rows = NULL;

    cf_stage_free(import->stage);
    int rc = cf_stage_new(import->store, import->fragment_rows, &import->stage, err);
    if (rc == 0 && (rc = open_rows(import, &rows, err)) == 0)
        rc = cf_stage_read(import->stage, rows, err);
    if (rc == 0)
        import->rows = cf_stage_rows(import->stage);
    return cf_fail_in(err, close_rows(import, rows, rc, err), "%s", import->dataset);
}

/* A merge reads under the write lock, which must not wait for a slow writer. */
static int wait_for_input(cf_import *import, cf_error *err)
{
    size_t got = import->input != NULL;
    char byte;
    int rc = 0;

    for (uint64_t offset = 0; rc == 0 && got; offset += WAITING_BYTES)
        rc = cf_spool_read(import->input, offset, &byte, 1, &got, err);
    return cf_fail_in(err, rc, "%s", import->dataset);
}

/* A dataset called t.csv would hide the table file of t. Only a file such as t.csv.tsv makes one.
 */
static int check_new_name(const cf_import *import, cf_error *err)
{
    const char *name = import->dataset, *file = import->options.name;
    size_t len = strlen(name);
    cf_source_name own, given;

    if (!cf_source_classify(name, &own) || own.format == CF_SOURCE_FOREIGN)
        return 0;
    if (file && cf_source_classify(file, &given) && given.stem >= len &&
        memcmp(file + given.stem - len, name, len) == 0)
        return 0;
    return cf_fail(err, -EINVAL, "%s: a dataset cannot be named like a table file; name it %.*s",
                   name, (int)own.stem, name);
}

/* Does what can be done without the write lock. */
static int prepare(cf_import *import, cf_error *err)
{
    cf_snapshot *snapshot = NULL;
    bool merging = false;
    int rc = cf_snapshot_open(import->store, import->dataset, 0, &snapshot, err);

    if (rc == 0) {
        merging = cf_schema_has_blobs(cf_snapshot_schema(snapshot));
        rc = import->mode == CF_WRITE_CREATE ? refuse_existing(import->dataset, err)
                                             : aim(import, snapshot, err);
    } else if (rc == -ENOENT) {
        rc = check_new_name(import, err);
    }
    cf_snapshot_close(snapshot);
    if (rc < 0 || import->given)
        return rc;
    return merging ? wait_for_input(import, err) : stage_rows(import, err);
}

static int merge(cf_import *import, cf_txn *txn, cf_error *err)
{
    cf_reader *rows = NULL;

    if (import->given || (import->batches && import->stage))
        return cf_fail(err, -ENOTSUP,
                       "%s: the dataset has a blob column, so a table is merged on `path`, which "
                       "this write cannot do; use colfs.write or `colfs import`",
                       import->dataset);
    int rc = aim(import, cf_txn_snapshot(txn), err);
    if (rc == 0)
        rc = cf_fail_in(err, open_rows(import, &rows, err), "%s", import->dataset);
    if (rc == 0)
        rc = cf_merge(txn, rows, &import->rows, &import->report, err);
    return close_rows(import, rows, rc, err);
}

/* Reads the input again if it was read against columns that have changed since. */
static int catch_up(cf_import *import, cf_txn *txn, cf_error *err)
{
    bool was_targeted = import->targeted;
    int64_t schema = import->schema;
    int rc = aim(import, cf_txn_snapshot(txn), err);
    bool stale = import->input && schema != import->schema && (was_targeted || import->targeted);

    return rc == 0 && !import->given && (stale || !import->stage) ? stage_rows(import, err) : rc;
}

static int add_rows(cf_import *import, cf_txn *txn, cf_error *err)
{
    int rc = catch_up(import, txn, err);
    cf_stage *stage = import->given ? import->given : import->stage;

    if (rc == 0 && import->mode != CF_WRITE_APPEND)
        rc = cf_columns_clear(txn, err);
    if (rc == 0 && cf_stage_rows(stage) > 0 && cf_stage_schema(stage)->count == 0)
        return cf_fail(err, -EINVAL, "%s: the rows have no columns", import->dataset);
    return rc < 0 ? rc : cf_stage_append(stage, txn, err);
}

static int describe(const cf_import *import, const cf_schema *schema, size_t columns_before,
                    cf_buf *detail)
{
    const char *name = import->options.name;

    cf_buf_printf(detail, "%" PRIu64 " row%s", import->rows, cf_plural(import->rows));
    if (columns_before == 0)
        cf_buf_printf(detail, " of %zu column%s", schema->count, cf_plural(schema->count));
    if (name)
        cf_buf_printf(detail, " from %s", strrchr(name, '/') ? strrchr(name, '/') + 1 : name);
    for (size_t i = columns_before; columns_before && i < schema->count; i++)
        cf_buf_printf(detail, "%s %s", i == columns_before ? "; added" : ",",
                      schema->fields[i].name);
    return detail->failed ? -ENOMEM : 0;
}

static bool is_typed(const cf_import *import)
{
    cf_source_name named = {.format = import->options.format};

    if (named.format == CF_SOURCE_AUTO && import->options.name)
        cf_source_classify(import->options.name, &named);
    return !import->input || named.format == CF_SOURCE_ARROW;
}

int cf_change_import(cf_change *change, cf_import *import, cf_error *err)
{
    cf_buf detail = {0};
    int rc = cf_change_lock(change, CF_TXN_CREATE | (is_typed(import) ? CF_TXN_TYPED : 0), err);
    cf_txn *txn = change->txn;

    if (rc < 0)
        return rc;
    const cf_schema *schema = cf_txn_schema(txn);
    cf_op op = cf_schema_has_blobs(schema)                              ? CF_OP_MERGE
               : import->mode == CF_WRITE_APPEND && !cf_txn_is_new(txn) ? CF_OP_APPEND
                                                                        : CF_OP_IMPORT;
    size_t columns_before = op == CF_OP_IMPORT ? 0 : schema->count;
    if (import->mode == CF_WRITE_CREATE && !cf_txn_is_new(txn))
        rc = refuse_existing(import->dataset, err);
    else
        rc = op == CF_OP_MERGE ? merge(import, txn, err) : add_rows(import, txn, err);
    if (rc == 0)
        rc = cf_check(err, describe(import, schema, columns_before, &detail));
    if ((rc = cf_change_note(change, rc, op, err, "%s", cf_buf_text(&detail))) == 0)
        rc = cf_change_note_report(change, cf_buf_text(&import->report), err);
    cf_buf_free(&detail);
    return rc;
}

static int import_new(cf_store *store, const char *dataset, cf_write_mode mode, cf_import **out,
                      cf_error *err)
{
    int rc = cf_name_check("dataset", dataset, err);

    *out = NULL;
    if (rc < 0)
        return rc;
    if (cf_store_is_read_only(store))
        return cf_fail(err, -EROFS, "%s: the store is open read-only", dataset);
    if (!(*out = calloc(1, sizeof **out)))
        return cf_check(err, -ENOMEM);
    (*out)->store = store;
    (*out)->mode = mode;
    snprintf((*out)->dataset, sizeof(*out)->dataset, "%s", dataset);
    return 0;
}

int cf_import_stage(cf_store *store, const char *dataset, cf_write_mode mode, cf_spool *input,
                    const cf_source_options *options, uint64_t fragment_rows, cf_import **out,
                    cf_error *err)
{
    int rc = import_new(store, dataset, mode, out, err);

    if (rc < 0)
        return rc;
    (*out)->input = input;
    (*out)->options = *options;
    (*out)->options.directory = cf_store_folder(store, CF_FOLDER_TMP);
    (*out)->fragment_rows = fragment_rows;
    if ((rc = prepare(*out, err)) < 0) {
        cf_import_free(*out);
        *out = NULL;
    }
    return rc;
}

const char *cf_import_report(const cf_import *import)
{
    return cf_buf_text(&import->report);
}

uint64_t cf_import_rows(const cf_import *import)
{
    return import->rows;
}

void cf_import_free(cf_import *import)
{
    if (!import)
        return;
    cf_stage_free(import->stage);
    cf_schema_free(&import->target);
    cf_buf_free(&import->report);
    free(import);
}

static int run_to_end(cf_change *change, cf_import *import, int rc, cf_error *err)
{
    if (rc == 0 && (rc = prepare(import, err)) == 0)
        rc = cf_change_import(change, import, err);
    cf_import_free(import);
    return rc;
}

int cf_change_import_batches(cf_change *change, cf_write_mode mode, cf_reader *rows,
                             const char *report, cf_error *err)
{
    cf_import *import;
    int rc = import_new(change->store, change->dataset, mode, &import, err);

    if (rc == 0) {
        import->batches = rows;
        rc = cf_check(err, cf_buf_printf(&import->report, "%s", report ? report : ""));
    }
    return run_to_end(change, import, rc, err);
}

int cf_change_import_staged(cf_change *change, cf_write_mode mode, cf_stage *stage, cf_error *err)
{
    cf_import *import;
    int rc = import_new(change->store, change->dataset, mode, &import, err);

    if (rc == 0) {
        import->given = stage;
        import->rows = cf_stage_rows(stage);
    }
    return run_to_end(change, import, rc, err);
}
