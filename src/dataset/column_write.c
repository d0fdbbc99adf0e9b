/* Adding or replacing a column from the text of a column file. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/dataset/change.h"
#include "src/dataset/column.h"
#include "src/files/paths.h"
#include "src/format/source.h"
#include "src/table/layout/sums.h"
#include "src/table/write/modify.h"
#include "src/table/write/stage.h"

#define COUNTING_BYTES (256U << 10)

typedef struct writer {
    const cf_column_write *write;
    const char *dataset;
    cf_txn *txn;
    cf_schema *schema;
    uint32_t id;
    bool is_new;
    uint64_t nulls; /* to follow the text's values */
    cf_buf report;
} writer;

static const cf_version *draft_of(const writer *w)
{
    return cf_snapshot_version(cf_txn_snapshot(w->txn));
}

static int count_lines(cf_spool *text, uint64_t *lines, cf_error *err)
{
    char *buffer = malloc(COUNTING_BYTES), last = '\n';
    size_t got = COUNTING_BYTES;
    int rc = buffer ? 0 : cf_check(err, -ENOMEM);

    *lines = 0;
    for (uint64_t offset = 0; rc == 0 && got == COUNTING_BYTES; offset += got) {
        rc = cf_spool_read(text, offset, buffer, COUNTING_BYTES, &got, err);
        for (size_t i = 0; rc == 0 && i < got; i++)
            *lines += (last = buffer[i]) == '\n';
    }
    *lines += last != '\n';
    free(buffer);
    return rc;
}

static int fit_rows_to_files(writer *w, cf_error *err)
{
    uint64_t lines;

    if (!cf_schema_has_blobs(w->schema) || cf_spool_size(w->write->text) == 0)
        return 0;
    int rc = count_lines(w->write->text, &lines, err);
    return rc < 0 ? rc : cf_paths_fit_rows(w->txn, w->write->column, lines, &w->nulls, err);
}

static int find_or_add(writer *w, cf_error *err)
{
    const cf_column_write *write = w->write;
    cf_field *field = cf_schema_find(w->schema, write->column), added = {0};

    w->is_new = !field;
    if (field && field->type.kind == CF_BLOB)
        return cf_fail(err, -EISDIR, "%s: column %s is a folder of files", w->dataset,
                       write->column);
    if (field) {
        field->leaving = false;
        w->id = field->id;
        return 0;
    }
    snprintf(added.name, sizeof added.name, "%s", write->column);
    return cf_column_add(w->txn, &added, write->former ? write->former_position : SIZE_MAX, &w->id,
                         err);
}

static int drop_source(writer *w, cf_error *err)
{
    const char *name = w->write->renamed_from;
    const cf_field *source = name ? cf_schema_find(w->schema, name) : NULL;

    if (!source || source->id == w->id || source->type.kind == CF_BLOB)
        return 0;
    return cf_paths_drop_column(w->txn, source->id, err);
}

/* The only column sets the number of rows, so its values are written as a new table's are. */
static int replace_rows(writer *w, cf_reader *values, cf_error *err)
{
    uint64_t rows = draft_of(w)->rows;
    cf_stage *stage;
    int rc = cf_stage_new(cf_snapshot_store(cf_txn_snapshot(w->txn)), 0, &stage, err);

    if (rc == 0)
        rc = cf_fail_in(err, cf_stage_read(stage, values, err), "%s: column %s", w->dataset,
                        w->write->column);
    if (rc == 0 && (rc = cf_rows_clear(w->txn, err)) == 0)
        rc = cf_column_retype(w->txn, w->id, cf_stage_schema(stage)->fields[0].type, err);
    if (rc == 0)
        rc = cf_stage_append(stage, w->txn, err);
    if (draft_of(w)->rows == rows)
        cf_txn_keep_rows(w->txn);
    cf_stage_free(stage);
    return rc;
}

/* Values, and then nulls. */
typedef struct padded {
    cf_reader reader;
    cf_reader *values;
    uint64_t nulls, given;
} padded;

static int next_padded(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    padded *p = (padded *)reader;
    int rc = p->given ? CF_READ_END : p->values->next(p->values, batch, err);

    reader->schema = p->values->schema;
    if (rc != CF_READ_END || p->given == p->nulls)
        return rc;
    if ((rc = cf_check(err, cf_batch_reset(batch, reader->schema))) < 0)
        return rc;
    batch->rows = (uint32_t)CF_MIN(p->nulls - p->given, CF_PAGE_ROWS);
    p->given += batch->rows;
    rc = cf_check(err, cf_vector_push_nulls(batch->columns, batch->rows));
    return rc < 0 ? rc : CF_READ_BATCH;
}

static int fill_rows(writer *w, cf_reader *values, cf_error *err)
{
    padded all = {{values->schema, next_padded, NULL}, values, w->nulls, 0};

    return cf_column_set_values(w->txn, w->id, &all.reader, err);
}

/* With as many lines as rows, the only column is written as any other, which keeps equal pages. */
static int write_only_column(writer *w, cf_reader *values, cf_error *err)
{
    uint64_t lines = 0;
    int rc = draft_of(w)->rows >= CF_PAGE_ROWS ? count_lines(w->write->text, &lines, err) : 0;

    if (rc < 0)
        return rc;
    return lines && lines == draft_of(w)->rows ? fill_rows(w, values, err)
                                               : replace_rows(w, values, err);
}

static int store_values(writer *w, cf_error *err)
{
    const cf_column_write *write = w->write;
    cf_field *field = cf_schema_find_id(w->schema, w->id), like = *field;
    bool regains = w->is_new && write->former && write->former->type.kind != CF_BLOB;
    cf_reader *values = NULL;

    if (regains) {
        like.type = write->former->type;
        memcpy(field->zone, write->former->zone, sizeof field->zone);
    }
    /* A copy of a dataset brings `path` before its files, and their names must not be respelled. */
    bool may_name_files = cf_schema_has_blobs(w->schema) || (w->is_new && !regains);
    if (may_name_files && strcmp(like.name, CF_PATH_COLUMN) == 0) {
        like.type = (cf_type){.kind = CF_STRING};
        regains = false;
    }
    int rc =
        cf_source_column(write->text, &like,
                         (regains ? CF_COLUMN_IF_FITS : 0) | (write->nested ? CF_COLUMN_NESTED : 0),
                         &w->report, &values, err);
    if (rc < 0)
        return cf_fail_in(err, rc, "%s: column %s", w->dataset, write->column);
    rc = w->schema->count == 1 ? write_only_column(w, values, err) : fill_rows(w, values, err);
    cf_reader_close(values);
    return rc;
}

static int count_nulls(const writer *w, uint64_t *nulls, cf_error *err)
{
    cf_sum total = {0};
    int rc = cf_sums_total(cf_txn_snapshot(w->txn), w->id, &total, err);

    *nulls = draft_of(w)->rows - total.text.values;
    return rc;
}

/* A filter such as `tr A-Z a-z` turns the spelling of null into a value. */
static int replace_values(writer *w, cf_error *err)
{
    uint64_t before = 0, after = 0;
    bool had_values = !cf_type_is_valueless(cf_schema_find_id(w->schema, w->id)->type);
    int rc = had_values ? count_nulls(w, &before, err) : 0;

    if (rc < 0 || (rc = store_values(w, err)) < 0 || before == 0 ||
        (rc = count_nulls(w, &after, err)) < 0 || after > 0)
        return rc;
    return cf_check(err, cf_buf_printf(&w->report, "it had %" PRIu64 " null%s, and now has none\n",
                                       before, cf_plural(before)));
}

static int apply(writer *w, cf_error *err)
{
    int rc = fit_rows_to_files(w, err);

    if (rc < 0 || (rc = find_or_add(w, err)) < 0 || (rc = drop_source(w, err)) < 0)
        return rc;
    if (!w->is_new)
        return replace_values(w, err);
    return cf_spool_size(w->write->text) > 0 ? store_values(w, err) : 0;
}

static int note(cf_change *change, writer *w, cf_error *err)
{
    const cf_field *field = cf_schema_find(w->schema, w->write->column);
    char type[CF_TYPE_NAME_MAX];
    int rc = cf_change_note(change, cf_check(err, cf_buf_printf(&w->report, "%s", "")),
                            CF_OP_WRITE_COLUMN, err, "%s %s (%s)", w->is_new ? "added" : "replaced",
                            field->name, cf_type_name(field->type, type));

    return rc < 0 ? rc : cf_change_note_report(change, cf_buf_text(&w->report), err);
}

int cf_change_write_column(cf_change *change, const cf_column_write *write, cf_error *err)
{
    int rc = cf_fail_in(err, cf_name_check("column", write->column, err), "%s", change->dataset);

    if (rc < 0 || (rc = cf_change_lock(change, 0, err)) < 0)
        return rc;
    writer w = {write, change->dataset, change->txn, .schema = cf_txn_schema(change->txn)};
    if ((rc = apply(&w, err)) == 0)
        rc = note(change, &w, err);
    cf_buf_free(&w.report);
    return rc;
}

int cf_change_put_column(cf_change *change, cf_reader *values, size_t position, cf_error *err)
{
    const cf_field *given = values->schema->fields;
    cf_field *field = cf_schema_find(cf_txn_schema(change->txn), given->name);
    uint32_t id = field ? field->id : 0;

    if (field ? field->type.kind == CF_BLOB : given->type.kind == CF_BLOB)
        return cf_fail(err, -EISDIR, "%s: column %s is a folder of files", change->dataset,
                       given->name);
    int rc = field ? 0 : cf_column_add(change->txn, given, position, &id, err);
    if (rc == 0 && (rc = cf_column_set_values(change->txn, id, values, err)) == 0) {
        field = cf_schema_find_id(cf_txn_schema(change->txn), id);
        memcpy(field->zone, given->zone, sizeof field->zone);
        field->metadata = given->metadata;
        field->leaving = false;
    }
    return rc;
}
