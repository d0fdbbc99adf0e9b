#include "src/dataset/rows.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/text.h"
#include "src/files/paths.h"
#include "src/format/source.h"
#include "src/query/scan.h"
#include "src/table/write/modify.h"
#include "src/table/write/widen.h"

/* Rows are changed in runs of about this many, or as many as have this many bytes of new values. */
#define RUN_ROWS (1U << 20)
#define RUN_BYTES (4 * CF_BATCH_BYTES)

int cf_cell_writer_start(cf_cell_writer *writer, cf_change *change, const uint64_t *addresses,
                         uint32_t count, cf_error *err)
{
    *writer = (cf_cell_writer){change, addresses, count, calloc(count / 8 + 1, 1)};
    return writer->changed ? 0 : cf_check(err, -ENOMEM);
}

int cf_cell_writer_set(cf_cell_writer *writer, uint32_t column, const cf_vector *values,
                       cf_error *err)
{
    uint32_t *indexed = cf_txn_indexed(writer->change->txn);

    if (*indexed == column)
        *indexed = CF_INDEX_STALE;
    return cf_rows_set(writer->change->txn, column, writer->addresses, values, writer->changed,
                       err);
}

void cf_cell_writer_end(cf_cell_writer *writer)
{
    for (uint32_t i = 0; writer->changed && i <= writer->count / 8; i++)
        writer->change->counts.changed += (uint64_t)__builtin_popcount(writer->changed[i]);
    free(writer->changed);
}

static int scan_view(cf_view *view, int rc, cf_reader **out, cf_error *err)
{
    if (rc == 0)
        rc = cf_scan_open(view, &(cf_scan_options){.addresses = true}, out, err);
    cf_view_close(view);
    return rc;
}

int cf_change_scan(cf_change *change, const cf_view_spec *spec, cf_reader **out, cf_error *err)
{
    cf_view *view = NULL;
    int rc = cf_view_of(cf_txn_snapshot(change->txn), spec, &view, err);

    return scan_view(view, rc, out, err);
}

int cf_change_fit_column(cf_change *change, const cf_batch_spool *values, size_t at, uint32_t *id,
                         cf_error *err)
{
    const cf_field *given = &values->schema.fields[at];
    cf_field *field = cf_schema_find(cf_txn_schema(change->txn), given->name);
    cf_batch_replay replay;
    cf_reader *rows = cf_batch_replay_start(&replay, values, at, 1);
    cf_batch batch = {0};
    cf_vector fitted = {0};
    int rc = 0;

    if (field ? field->type.kind == CF_BLOB : given->type.kind == CF_BLOB)
        return cf_fail(err, -EINVAL, "%s: column %s holds files, which a table cannot write",
                       change->dataset, given->name);
    if (!field)
        return cf_column_add(change->txn, given, SIZE_MAX, id, err);
    *id = field->id;
    if (cf_type_is_valueless(field->type))
        memcpy(field->zone, given->zone, sizeof field->zone);
    while (rc == 0 && !cf_type_equal(field->type, given->type) &&
           (rc = rows->next(rows, &batch, err)) == CF_READ_BATCH)
        rc = cf_column_fit(change->txn, *id, batch.columns, &fitted, err);
    cf_batch_free(&batch);
    cf_vector_free(&fitted);
    return rc;
}

/* The rows that a step changes. They are found in the version before the change, which the step's
 * own writes leave as it is. */
typedef struct chosen {
    cf_reader *scan;
    cf_batch batch;
    uint32_t used; /* of its rows */
    uint64_t count;
    cf_buf addresses, words;
} chosen;

static void describe(const cf_view_spec *rows, cf_buf *out)
{
    const char *joint = "where";

    for (size_t i = 0; i < rows->where_count + rows->stage_count; i++) {
        const cf_view_stage stage = i < rows->where_count
                                        ? (cf_view_stage){CF_VIEW_WHERE, rows->where[i]}
                                        : rows->stages[i - rows->where_count];
        bool joins = strcmp(stage.text, CF_VIEW_OR) == 0;
        if (stage.kind == CF_VIEW_WHERE_IN)
            cf_buf_printf(out, " %s %.*s is in a list", joint, (int)strcspn(stage.text, "="),
                          stage.text);
        else if (!joins)
            cf_buf_printf(out, " %s %s", joint, stage.text);
        joint = joins ? "or" : "and";
    }
}

static int choose(cf_change *change, const cf_view_spec *rows, unsigned flags, chosen *out,
                  cf_error *err)
{
    static const char *const no_columns[] = {NULL};
    cf_view_spec spec = *rows;
    cf_view *view = NULL;

    spec.columns = no_columns;
    spec.column_count = 0;
    spec.strict = true;
    for (size_t i = 0; i < spec.stage_count; i++)
        if (spec.stages[i].kind != CF_VIEW_WHERE && spec.stages[i].kind != CF_VIEW_WHERE_IN)
            return cf_fail(err, -EINVAL, "%s: only predicates can choose rows to change",
                           change->dataset);
    describe(rows, &out->words);
    int rc = out->words.failed ? cf_check(err, -ENOMEM) : cf_change_lock(change, flags, err);
    if (rc == 0)
        rc = cf_view_open(change->store, change->dataset, 0, &spec, &view, err);
    if (rc == 0 && change->notes)
        rc = cf_view_notes(view, change->notes, err);
    return scan_view(view, rc, &out->scan, err);
}

/* Replaces `addresses` with those of the next rows, at most `most`. Returns how many, or -errno. */
static int next_run(chosen *rows, uint32_t most, cf_error *err)
{
    uint32_t count = 0;

    cf_buf_clear(&rows->addresses);
    while (count < most) {
        if (rows->used == rows->batch.rows) {
            int rc = rows->scan->next(rows->scan, &rows->batch, err);
            rows->used = rc == CF_READ_BATCH ? 0 : rows->batch.rows;
            if (rc < 0)
                return rc;
            if (rc == CF_READ_END)
                break;
        }
        uint32_t more = CF_MIN(most - count, rows->batch.rows - rows->used);
        if (cf_buf_add(&rows->addresses, cf_scan_addresses(rows->scan) + rows->used,
                       more * sizeof(uint64_t)) < 0)
            return cf_check(err, -ENOMEM);
        rows->used += more;
        count += more;
    }
    rows->count += count;
    return (int)count;
}

static void release(chosen *rows)
{
    cf_reader_close(rows->scan);
    cf_batch_free(&rows->batch);
    cf_buf_free(&rows->addresses);
    cf_buf_free(&rows->words);
}

int cf_change_delete_rows(cf_change *change, const cf_view_spec *spec, cf_error *err)
{
    chosen rows = {0};
    int rc = choose(change, spec, CF_TXN_FREES, &rows, err);

    while (rc == 0 && (rc = next_run(&rows, RUN_ROWS, err)) > 0)
        rc = cf_paths_delete_rows(change->txn, (const uint64_t *)rows.addresses.data, (size_t)rc,
                                  err);
    change->counts.removed += rows.count;
    if (rc == 0 && rows.count > 0)
        rc = cf_change_note(change, cf_paths_settle(change->txn, err), CF_OP_DELETE, err,
                            "%" PRIu64 " row%s%s", rows.count, cf_plural(rows.count),
                            cf_buf_text(&rows.words));
    release(&rows);
    return rc;
}

/* Reads a column file as values for a column, which is made fit for them. */
static int read_values(cf_change *change, const char *column, cf_spool *text, cf_batch_spool *out,
                       const cf_field **field, cf_error *err)
{
    cf_schema *schema = cf_txn_schema(change->txn);
    const cf_field *stored = cf_schema_find(schema, column);
    cf_field like = stored ? *stored : (cf_field){0};
    cf_reader *values = NULL;
    uint32_t id = 0;

    int rc = cf_name_check("column", column, err);
    if (rc == 0 && like.type.kind == CF_BLOB)
        rc = cf_fail(err, -EISDIR, "it is a folder of files");
    memcpy(like.name, column, strnlen(column, CF_NAME_MAX));
    if (rc == 0 && (rc = cf_source_column(text, &like, 0, NULL, &values, err)) == 0)
        rc = cf_batch_spool_read(out, values, err);
    cf_reader_close(values);
    if (rc < 0)
        return cf_fail_in(err, rc, "%s: column %s", change->dataset, column);
    rc = cf_change_fit_column(change, out, 0, &id, err);
    *field = cf_schema_find_id(schema, id);
    return rc;
}

/* Adds a spool's values to a vector of the column's type, until it is long or large. */
static int gather(cf_reader *values, cf_vector *run, cf_error *err)
{
    cf_batch batch = {0};
    cf_vector fitted = {0};
    int rc = 0;

    while (rc == 0 && run->count < RUN_ROWS && cf_vector_bytes(run) < RUN_BYTES &&
           (rc = values->next(values, &batch, err)) == CF_READ_BATCH)
        if ((rc = cf_values_fit(batch.columns, run->type, &fitted, err)) == 0)
            rc = cf_check(err, cf_vector_append(run, &fitted, 0, fitted.count));
    cf_batch_free(&batch);
    cf_vector_free(&fitted);
    return rc;
}

/* The value as a line of a column file, behind a byte-order mark that keeps any of its own. */
static int spool_line(cf_change *change, const cf_field *field, const char *value, cf_spool **out,
                      cf_error *err)
{
    cf_buf line = {0};

    cf_buf_printf(&line, "\xef\xbb\xbf");
    if (!value || cf_type_is_nested(field->type))
        cf_buf_printf(&line, "%s", value ? value : cf_text_null(CF_AS_COLUMN));
    else
        cf_text_string(value, strlen(value), CF_AS_COLUMN, &line);
    int rc = cf_check(err, cf_buf_byte(&line, '\n'));
    if (rc == 0 &&
        (rc = cf_spool_new(cf_store_folder(change->store, CF_FOLDER_TMP), out, err)) == 0)
        rc = cf_spool_write(*out, 0, line.data, line.len, err);
    if (rc == 0)
        cf_spool_finish(*out);
    cf_buf_free(&line);
    return rc;
}

typedef struct constant {
    uint32_t column;
    cf_vector value;
} constant;

static int read_constant(cf_change *change, const cf_assignment *set, constant *out, cf_error *err)
{
    cf_batch_spool values = {.store = change->store};
    const cf_field *field;
    cf_batch_replay replay;
    cf_spool *line = NULL;
    int rc = cf_snapshot_field(cf_txn_snapshot(change->txn), set->column, &field, err);

    if (rc == 0 && (rc = spool_line(change, field, set->value, &line, err)) == 0)
        rc = read_values(change, set->column, line, &values, &field, err);
    if (rc == 0 && values.rows != 1)
        rc = cf_fail(err, -EINVAL, "%s: column %s: give its value on one line", change->dataset,
                     set->column);
    if (rc == 0) {
        out->column = field->id;
        cf_vector_reset(&out->value, field->type);
        rc = gather(cf_batch_replay_start(&replay, &values, 0, 1), &out->value, err);
    }
    /* An unset shell variable must not wipe the cells. */
    if (rc == 0 && set->value && !set->value[0] && out->value.nulls)
        rc = cf_fail(err, -EINVAL, "%s: column %s: its value is empty; a null is \\N, or None",
                     change->dataset, set->column);
    cf_batch_spool_free(&values);
    cf_spool_free(line);
    return rc;
}

static int set_constants(cf_change *change, chosen *rows, const constant *sets, size_t count,
                         cf_error *err)
{
    size_t widest = 1;
    cf_vector run = {0};
    int rc = 0, got = 0;

    for (size_t i = 0; i < count; i++)
        widest = CF_MAX(widest, cf_vector_bytes(&sets[i].value));
    uint32_t most = (uint32_t)CF_MIN(RUN_BYTES / widest + 1, RUN_ROWS);
    uint32_t *zeros = calloc(most, sizeof *zeros);
    if (!zeros)
        return cf_check(err, -ENOMEM);
    while (rc == 0 && (got = next_run(rows, most, err)) > 0) {
        cf_cell_writer cells;
        rc = cf_cell_writer_start(&cells, change, (const uint64_t *)rows->addresses.data,
                                  (uint32_t)got, err);
        for (size_t i = 0; rc == 0 && i < count; i++) {
            cf_vector_reset(&run, sets[i].value.type);
            if ((rc = cf_check(err, cf_vector_gather(&run, &sets[i].value, zeros, cells.count))) ==
                0)
                rc = cf_cell_writer_set(&cells, sets[i].column, &run, err);
        }
        cf_cell_writer_end(&cells);
    }
    cf_vector_free(&run);
    free(zeros);
    return rc < 0 ? rc : got;
}

int cf_change_update(cf_change *change, const cf_view_spec *spec, const cf_assignment *sets,
                     size_t count, cf_error *err)
{
    constant *values = calloc(count + 1, sizeof *values);
    uint64_t before = change->counts.changed;
    cf_buf names = {0};
    chosen rows = {0};
    int rc = values ? choose(change, spec, 0, &rows, err) : cf_check(err, -ENOMEM);

    for (size_t i = 0; rc == 0 && i < count; i++) {
        for (size_t earlier = 0; rc == 0 && earlier < i; earlier++)
            if (strcmp(sets[earlier].column, sets[i].column) == 0)
                rc = cf_fail(err, -EINVAL, "%s: column %s is set twice", change->dataset,
                             sets[i].column);
        if (rc == 0 && (rc = read_constant(change, &sets[i], &values[i], err)) == 0)
            rc = cf_check(err, cf_buf_printf(&names, "%s%s", i ? ", " : "", sets[i].column));
    }
    if (rc == 0)
        rc = set_constants(change, &rows, values, count, err);
    uint64_t changed = change->counts.changed - before;
    if (changed)
        rc = cf_change_note(change, rc, CF_OP_UPDATE, err, "%s in %" PRIu64 " row%s%s",
                            cf_buf_text(&names), changed, cf_plural(changed),
                            cf_buf_text(&rows.words));
    for (size_t i = 0; values && i < count; i++)
        cf_vector_free(&values[i].value);
    free(values);
    cf_buf_free(&names);
    release(&rows);
    return rc;
}

static int set_values(cf_change *change, chosen *rows, const cf_field *field,
                      const cf_batch_spool *values, cf_error *err)
{
    cf_batch_replay replay;
    cf_reader *reader = cf_batch_replay_start(&replay, values, 0, 1);
    cf_vector run = {0};
    int rc;

    do {
        cf_cell_writer cells = {0};
        cf_vector_reset(&run, field->type);
        if ((rc = gather(reader, &run, err)) == 0)
            rc = next_run(rows, run.count, err);
        if (rc <= 0 || (uint32_t)rc < run.count)
            break;
        if ((rc = cf_cell_writer_start(&cells, change, (const uint64_t *)rows->addresses.data,
                                       run.count, err)) == 0)
            rc = cf_cell_writer_set(&cells, field->id, &run, err);
        cf_cell_writer_end(&cells);
    } while (rc == 0);
    cf_vector_free(&run);
    while (rc >= 0 && (rc = next_run(rows, RUN_ROWS, err)) > 0)
        continue;
    if (rc < 0 || rows->count == values->rows)
        return rc;
    return cf_fail(err, -EINVAL,
                   "%s: column %s, line %" PRIu64 ": %" PRIu64 " line%s for the view's %" PRIu64
                   " row%s; write one line for each row (\\N for a null)",
                   change->dataset, field->name, CF_MIN(rows->count, values->rows) + 1,
                   values->rows, cf_plural(values->rows), rows->count, cf_plural(rows->count));
}

int cf_change_write_cells(cf_change *change, const cf_view_spec *spec, const char *column,
                          cf_spool *text, cf_error *err)
{
    cf_batch_spool values = {.store = change->store};
    uint64_t before = change->counts.changed;
    const cf_field *field = NULL;
    chosen rows = {0};
    int rc = choose(change, spec, 0, &rows, err);
    bool is_new = rc == 0 && !cf_schema_find(cf_txn_schema(change->txn), column);

    if (rc == 0 && (rc = read_values(change, column, text, &values, &field, err)) == 0)
        rc = set_values(change, &rows, field, &values, err);
    uint64_t changed = change->counts.changed - before;
    if (changed || is_new)
        rc = cf_change_note(change, rc, CF_OP_UPDATE, err, "%s in %" PRIu64 " row%s%s", column,
                            changed, cf_plural(changed), cf_buf_text(&rows.words));
    cf_batch_spool_free(&values);
    release(&rows);
    return rc;
}
