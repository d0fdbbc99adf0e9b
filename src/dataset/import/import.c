/* The half of an import that holds the lock: writing the rows, as its mode says. */
#include "src/dataset/import/import.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "src/dataset/column.h"
#include "src/dataset/import/import_state.h"
#include "src/dataset/import/merge.h"
#include "src/dataset/properties.h"
#include "src/dataset/rows.h"
#include "src/files/merge.h"
#include "src/table/write/modify.h"

static cf_stage *stage_of(const cf_import *import)
{
    return import->spec.staged ? import->spec.staged : import->stage;
}

static const cf_schema *schema_of(const cf_import *import)
{
    return stage_of(import) ? cf_stage_schema(stage_of(import)) : &import->spool.schema;
}

static uint64_t rows_of(const cf_import *import)
{
    return stage_of(import) ? cf_stage_rows(stage_of(import)) : import->spool.rows;
}

static uint64_t stored_rows(const cf_change *change)
{
    return cf_snapshot_version(cf_txn_snapshot(change->txn))->rows;
}

static int report_unmatched(const cf_path_merge *merge, cf_buf *report, cf_error *err)
{
    bool one = merge->unmatched == 1;

    return cf_check(
        err,
        cf_buf_printf(report, "%" PRIu64 " %s no file, %s\"%s\"; added %" PRIu64 " row%s\n",
                      merge->unmatched, one ? "path matches" : "paths match", one ? "" : "such as ",
                      merge->first_unmatched.text, merge->added, cf_plural(merge->added)));
}

static int merge_on_path(cf_change *change, cf_import *import, cf_error *err)
{
    const cf_import_spec *spec = &import->spec;
    cf_path_merge merge;
    cf_batch_replay replay;
    cf_reader *rows = cf_batch_replay_start(&replay, &import->spool, 0, import->spool.schema.count);

    if (!cf_import_key_suits_files(spec))
        return cf_fail(err, -EINVAL, "%s: the dataset has files, so the key must be path",
                       change->dataset);
    int rc = cf_merge_on_path(change->txn, rows, &merge, err);
    if (rc < 0)
        return rc;
    change->counts.added = merge.added;
    change->counts.changed = merge.changed;

    bool refused = merge.added && spec->update_only;
    /* An import that brings files has yet to enter them, so their paths only seem to lack one. */
    if (merge.unmatched && (refused || !import->blobs))
        rc = report_unmatched(&merge, &import->report, err);
    if (rc < 0 || !refused)
        return rc;
    return cf_fail(err, -EINVAL, "%s: %" PRIu64 " path%s not in the dataset; %s", change->dataset,
                   merge.added, merge.added == 1 ? " is" : "s are", cf_buf_text(&import->report));
}

typedef struct row_name {
    char text[40];
} row_name;

/* `row` counts from 1. */
static row_name name_row(const cf_import *import, uint64_t row)
{
    uint64_t line = 0;
    row_name name;

    if (import->spec.input)
        cf_source_line(import->spec.input, &import->options, row - 1, &line, NULL);
    snprintf(name.text, sizeof name.text, "%s %" PRIu64, line ? "line" : "row", line ? line : row);
    return name;
}

static int merge_by_key(cf_change *change, const cf_import *import, cf_error *err)
{
    const cf_import_spec *spec = &import->spec;
    cf_key_merge merge = {&import->spool, spec->key, spec->key_count,
                          .update_only = spec->update_only};
    int rc = cf_merge_by_key(change, &merge, err);

    if (merge.first_seen)
        return cf_fail_in(err, rc, "%s: %s and %s", change->dataset,
                          name_row(import, merge.first_seen).text,
                          name_row(import, merge.refused).text);
    return merge.refused ? cf_fail_in(err, rc, "%s: %s", change->dataset,
                                      name_row(import, merge.refused).text)
                         : rc;
}

static int write_columns(cf_change *change, const cf_import *import, cf_error *err)
{
    const cf_batch_spool *rows = &import->spool;
    cf_batch_replay replay;
    int rc = 0;

    if (rows->rows != stored_rows(change))
        return cf_fail(err, -EINVAL,
                       "%s: %" PRIu64 " value%s for %" PRIu64 " row%s; give one for each row",
                       change->dataset, rows->rows, cf_plural(rows->rows), stored_rows(change),
                       cf_plural(stored_rows(change)));
    for (size_t i = 0; rc == 0 && i < rows->schema.count; i++)
        rc =
            cf_change_put_column(change, cf_batch_replay_start(&replay, rows, i, 1), SIZE_MAX, err);
    change->counts.changed = rows->rows;
    return rc;
}

static int add_rows(cf_change *change, const cf_import *import, cf_error *err)
{
    int rc = 0;

    if (import->spec.mode != CF_WRITE_APPEND) {
        change->counts.removed = stored_rows(change);
        rc = cf_columns_clear(change->txn, err);
    }
    if (rc == 0 && rows_of(import) > 0 && schema_of(import)->count == 0)
        return cf_fail(err, -EINVAL, "%s: the rows have no columns", import->dataset);
    change->counts.added = rows_of(import);
    return rc < 0 ? rc : cf_stage_append(stage_of(import), change->txn, err);
}

/* A table that starts the dataset afresh gives it its metadata, and the way to read its text. */
static int take_settings(cf_change *change, const cf_import *import, cf_error *err)
{
    cf_buf settings = {0};
    int rc = cf_check(err, cf_source_options_save(&import->spec.options, &settings));

    if (!import->targeted)
        cf_txn_schema(change->txn)->metadata = schema_of(import)->metadata;
    if (rc == 0 && (!import->targeted || (settings.len && !import->settings.len)))
        rc = cf_import_settings_put(change->txn, &settings, err);
    cf_buf_free(&settings);
    return rc;
}

/* Refuses what --strict rules out. The target has the columns as they were before the rows came. */
static int check_strict(const cf_change *change, const cf_import *import, cf_error *err)
{
    const cf_schema *given = schema_of(import), *before = &import->target;
    char was[CF_TYPE_NAME_MAX], now[CF_TYPE_NAME_MAX];

    for (size_t i = 0; i < given->count; i++)
        if (!cf_schema_find(before, given->fields[i].name))
            return cf_fail(err, -EINVAL, "%s: --strict: the dataset has no column %s",
                           change->dataset, given->fields[i].name);
    for (const cf_field *old = before->fields; old < before->fields + before->count; old++) {
        cf_type type = cf_schema_find(cf_txn_schema(change->txn), old->name)->type;
        if (!cf_schema_find(given, old->name))
            return cf_fail(err, -EINVAL, "%s: --strict: the new rows lack column %s",
                           change->dataset, old->name);
        if (!cf_type_is_valueless(old->type) && !cf_type_equal(old->type, type))
            return cf_fail(err, -EINVAL, "%s: --strict: column %s would change from %s to %s",
                           change->dataset, old->name, cf_type_name(old->type, was),
                           cf_type_name(type, now));
    }
    return 0;
}

static int note(cf_change *change, const cf_import *import, cf_op op, size_t columns_before,
                cf_error *err)
{
    const cf_schema *schema = cf_txn_schema(change->txn);
    const char *name = import->spec.options.name;
    cf_buf detail = {0};

    cf_buf_printf(&detail, "%" PRIu64 " row%s", rows_of(import), cf_plural(rows_of(import)));
    if (columns_before == 0)
        cf_buf_printf(&detail, " of %zu column%s", schema->count, cf_plural(schema->count));
    for (size_t i = 0; op == CF_OP_WRITE_COLUMN && i < schema_of(import)->count; i++)
        cf_buf_printf(&detail, "%s %s", i ? "," : " of", schema_of(import)->fields[i].name);
    if (name)
        cf_buf_printf(&detail, " from %s", strrchr(name, '/') ? strrchr(name, '/') + 1 : name);
    else if (import->spec.files)
        cf_buf_printf(&detail, " from %zu file%s", import->spec.files->count,
                      cf_plural(import->spec.files->count));
    for (size_t i = 0; i < import->spec.key_count; i++)
        cf_buf_printf(&detail, "%s%s", i ? "," : " by ", import->spec.key[i]);
    if (import->spec.key_count)
        cf_buf_printf(&detail, ": %" PRIu64 " added, %" PRIu64 " changed", change->counts.added,
                      change->counts.changed);
    for (size_t i = columns_before; columns_before && i < schema->count; i++)
        cf_buf_printf(&detail, "%s %s", i == columns_before ? "; added" : ",",
                      schema->fields[i].name);
    int rc = cf_change_note(change, cf_check(err, detail.failed ? -ENOMEM : 0), op, err, "%s",
                            cf_buf_text(&detail));
    cf_buf_free(&detail);
    return rc < 0 ? rc : cf_change_note_report(change, cf_buf_text(&import->report), err);
}

/* A new column in a correction may be a slip: a mistyped name, or a field of a struct. */
static void announce_columns(const cf_change *change, const cf_import *import, size_t before)
{
    const cf_schema *schema = cf_txn_schema(change->txn);

    for (size_t i = before; before && i < schema->count; i++) {
        const char *name = schema->fields[i].name;
        const cf_field *whole = cf_schema_find_struct(schema, name);
        if (whole)
            cf_buf_printf(change->notes,
                          "added the column %s, which is no field of the struct %s\n", name,
                          whole->name);
        else if (import->spec.key_count && import->spec.input)
            cf_buf_printf(change->notes, "added the column %s\n", name);
    }
}

static cf_op op_of(const cf_change *change, const cf_import *import)
{
    cf_write_mode mode = import->spec.mode;

    if (mode == CF_WRITE_COLUMNS)
        return CF_OP_WRITE_COLUMN;
    if (import->on_path || mode == CF_WRITE_MERGE)
        return CF_OP_MERGE;
    return mode == CF_WRITE_APPEND && !cf_txn_is_new(change->txn) ? CF_OP_APPEND : CF_OP_IMPORT;
}

static int write_rows(cf_change *change, cf_import *import, cf_op op, cf_error *err)
{
    if (op == CF_OP_WRITE_COLUMN)
        return write_columns(change, import, err);
    int rc = import->on_path     ? merge_on_path(change, import, err)
             : op == CF_OP_MERGE ? merge_by_key(change, import, err)
                                 : add_rows(change, import, err);
    if (rc == 0 && import->spec.strict)
        rc = check_strict(change, import, err);
    return rc < 0 ? rc : take_settings(change, import, err);
}

int cf_change_import(cf_change *change, cf_import *import, cf_error *err)
{
    const cf_import_spec *spec = &import->spec;
    bool creates = !spec->strict && spec->mode != CF_WRITE_COLUMNS;
    int rc = cf_change_lock(
        change, (creates ? CF_TXN_CREATE : 0) | (cf_import_is_typed(spec) ? CF_TXN_TYPED : 0), err);

    if (rc == 0 && spec->mode == CF_WRITE_CREATE && !cf_txn_is_new(change->txn))
        rc = cf_import_refuse_existing(import->dataset, err);
    if (rc == 0)
        rc = cf_import_catch_up(import, cf_txn_snapshot(change->txn), err);
    if (rc == 0 && spec->replaced && !import->blobs &&
        cf_schema_has_blobs(cf_txn_schema(change->txn)))
        return cf_fail(err, -EINVAL,
                       "%s: replacing rows would delete their files; merge with --key path, or use "
                       "`colfs delete`",
                       change->dataset);
    if (rc == 0 && spec->replaced && cf_txn_schema(change->txn)->count)
        rc = cf_change_delete_rows(change, spec->replaced, err);
    if (rc < 0)
        return rc;
    cf_op op = op_of(change, import);
    size_t columns_before = op == CF_OP_IMPORT ? 0 : cf_txn_schema(change->txn)->count;
    if ((rc = write_rows(change, import, op, err)) < 0)
        return rc;
    if (change->notes) {
        announce_columns(change, import, columns_before);
        rc = cf_check(err, cf_buf_printf(change->notes, "%s", cf_buf_text(&import->report)));
    }
    if (rc == 0 && (rc = note(change, import, op, columns_before, err)) == 0 && spec->replaced)
        change->op = CF_OP_UPDATE;
    return rc == 0 && import->blobs ? cf_change_import_blobs(change, import->blobs, err) : rc;
}

int cf_change_write_table(cf_change *change, const cf_import_spec *spec, cf_error *err)
{
    cf_import *import;
    int rc = cf_import_prepare(change->store, change->dataset, spec, &import, err);

    if (rc == 0)
        rc = cf_change_import(change, import, err);
    cf_import_free(import);
    return rc;
}
