/* Every way of reading a view, against a copy of the table in memory that knows no zones. */
#include "src/query/view.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codec/core/order.h"
#include "src/dataset/dataset.h"
#include "src/query/cursor.h"
#include "src/query/predicate.h"
#include "src/query/scan.h"
#include "src/query/split.h"
#include "tests/support/step.h"
#include "tests/support/table.h"
#include "tests/support/typed.h"

#define ROWS_MAX 32768
#define WHERE_MAX 3
#define COLUMNS 3

/* Column 0 holds each row's address. Deleted rows stay, marked. */
typedef struct model {
    cf_store *store;
    cf_schema schema;
    cf_batch rows;
    bool deleted[ROWS_MAX];
    uint64_t seed;
} model;

typedef struct query {
    cf_buf texts[WHERE_MAX];
    const char *where[WHERE_MAX], *columns[COLUMNS];
    size_t where_count, sources[COLUMNS];
    uint32_t matches[ROWS_MAX], count;
    cf_view *view;
} query;

static uint32_t below(model *table, size_t limit)
{
    return (uint32_t)(test_random(&table->seed) % limit);
}

/* Runs of one value, of nulls and of noise, so that zones differ in what they allow. */
static void fill_in_runs(model *table, cf_vector *column, uint32_t count)
{
    cf_vector run = {0};

    while (column->count < count) {
        uint32_t len = 1 + below(table, 3000), kind = below(table, 4);
        len = CF_MIN(len, count - column->count);
        test_typed_values(column->type, kind ? 1 : len, kind == 1 ? 2 : 9, &table->seed, &run);
        for (uint32_t done = 0; done < len; done += run.count)
            assert_int_equal(cf_vector_append(column, &run, 0, run.count), 0);
    }
    cf_vector_free(&run);
}

static void add_column(model *table, const char *type)
{
    cf_field field = {.type = test_type(type)};
    size_t at = table->schema.count;

    snprintf(field.name, sizeof field.name, "c%zu", at);
    assert_int_equal(cf_schema_add(&table->schema, &field), 0);
    cf_vector_reset(&table->rows.columns[at], field.type);
    assert_int_equal(cf_vector_push_nulls(&table->rows.columns[at], table->rows.rows), 0);
    table->rows.count++;
}

static void append(model *table, uint32_t count, uint64_t fragment_rows)
{
    cf_batch more = {0};

    assert_int_equal(cf_batch_reset(&more, &table->schema), 0);
    for (int64_t address = table->rows.rows; more.rows < count; address++, more.rows++)
        assert_int_equal(cf_vector_push(&more.columns[0], &address, sizeof address), 0);
    for (size_t i = 1; i < more.count; i++)
        fill_in_runs(table, &more.columns[i], count);
    test_table_write(table->store, "t", CF_WRITE_APPEND, &table->schema, &more, fragment_rows);
    assert_int_equal(cf_batch_append(&table->rows, &more, 0, count), 0);
    cf_batch_free(&more);
}

static void write_predicate(model *table, cf_buf *text)
{
    static const char *const ops[] = {"=", "!=", "!=", "<=", ">=", ".lt.", ".gt."};
    uint32_t column = below(table, 3) ? below(table, table->schema.count) : 0;
    uint32_t row = below(table, table->rows.rows);
    const char *value = test_typed_text(&table->rows.columns[column], row);

    cf_buf_clear(text);
    if (value)
        cf_buf_printf(text, "c%u%s%s", column, ops[below(table, CF_COUNT(ops))], value);
    else
        cf_buf_printf(text, "c%u.%s", column, below(table, 2) ? "null" : "notnull");
}

static void drop_failures(const model *table, const char *text, uint64_t *keep)
{
    cf_predicate predicate;
    cf_vector page = {0};

    assert_ok(cf_predicate_parse(&table->schema, text, &predicate, &err));
    const cf_vector *column = &table->rows.columns[strtoul(text + 1, NULL, 10)];
    for (uint32_t first = 0; first < column->count; first += CF_PAGE_ROWS) {
        cf_vector_reset(&page, column->type);
        cf_vector_append(&page, column, first, CF_MIN(CF_PAGE_ROWS, column->count - first));
        assert_int_equal(cf_predicate_filter(&predicate, &page, keep + first / 64), 0);
    }
    cf_predicate_free(&predicate);
    cf_vector_free(&page);
}

static void open_query(model *table, query *q)
{
    uint64_t keep[ROWS_MAX / 64] = {0};

    for (uint32_t row = 0; row < table->rows.rows; row++)
        keep[row / 64] |= (uint64_t)!table->deleted[row] << row % 64;
    q->where_count = below(table, WHERE_MAX + 1);
    for (size_t i = 0; i < q->where_count; i++) {
        write_predicate(table, &q->texts[i]);
        q->where[i] = (const char *)q->texts[i].data;
        drop_failures(table, q->where[i], keep);
    }
    q->count = 0;
    for (uint32_t row = 0; row < table->rows.rows; row++)
        if (keep[row / 64] >> row % 64 & 1)
            q->matches[q->count++] = row;
    for (size_t i = 0; i < COLUMNS; i++) {
        q->sources[i] = i == 1 && q->where_count ? strtoul(q->where[0] + 1, NULL, 10)
                                                 : below(table, table->schema.count);
        q->columns[i] = table->schema.fields[q->sources[i]].name;
    }
    cf_view_spec spec = {q->where, q->where_count, q->columns, COLUMNS};
    assert_ok(cf_view_open(table->store, "t", 0, &spec, &q->view, &err));
}

static void assert_rows(const model *table, const query *q, const cf_batch *got,
                        const uint32_t *rows)
{
    cf_vector want = {0};

    assert_int_equal(got->count, COLUMNS);
    for (size_t i = 0; i < COLUMNS; i++) {
        const cf_vector *column = &table->rows.columns[q->sources[i]];
        cf_vector_reset(&want, column->type);
        assert_int_equal(cf_vector_gather(&want, column, rows, got->rows), 0);
        assert_true(cf_type_equal(got->columns[i].type, want.type));
        assert_true(test_typed_equal(&got->columns[i], &want));
    }
    cf_vector_free(&want);
}

/* Reads to the end from match number `done`, and returns the number after the last. */
static uint32_t drain(const model *table, const query *q, cf_reader *reader,
                      const cf_scan_options *options, uint32_t done)
{
    cf_batch batch = {0};
    bool was_short = false;

    for (int rc = 0;; done += batch.rows) {
        assert_ok(rc = reader->next(reader, &batch, &err));
        if (rc == CF_READ_END)
            break;
        assert_in_range(batch.rows, 1, q->count - done);
        assert_true(!options->batch_rows || (!was_short && batch.rows <= options->batch_rows));
        was_short = batch.rows < options->batch_rows;
        assert_rows(table, q, &batch, q->matches + done);
        for (uint32_t i = 0; options->addresses && i < batch.rows; i++)
            assert_int_equal(cf_scan_addresses(reader)[i], q->matches[done + i]);
    }
    cf_batch_free(&batch);
    cf_reader_close(reader);
    return done;
}

static void check_scan(model *table, const query *q)
{
    static const uint32_t sizes[] = {0, 0, 77, CF_PAGE_ROWS, 10000};
    cf_scan_options options = {sizes[below(table, CF_COUNT(sizes))], 0, true};
    cf_reader *reader = NULL;
    uint32_t skipped = 0;
    uint64_t count = 0;

    if (below(table, 2))
        options.start = below(table, table->rows.rows + 100);
    while (skipped < q->count && q->matches[skipped] < options.start)
        skipped++;
    assert_ok(cf_scan_open(q->view, &options, &reader, &err));
    assert_int_equal(drain(table, q, reader, &options, skipped), q->count);
    assert_ok(cf_view_count(q->view, &count, &err));
    assert_int_equal(count, q->count);
}

static void check_take(model *table, const query *q)
{
    uint64_t numbers[20] = {q->count};
    uint32_t rows[CF_COUNT(numbers)], count = q->count ? below(table, CF_COUNT(numbers)) : 0;
    cf_batch batch = {0};

    assert_int_equal(cf_view_take(q->view, numbers, 1, &batch, NULL), -ERANGE);
    for (uint32_t i = 0; i < count; i++) {
        numbers[i] = i == 3 ? numbers[0] : i == 4 ? q->count - 1 : below(table, q->count);
        rows[i] = q->matches[numbers[i]];
    }
    assert_ok(cf_view_take(q->view, numbers, count, &batch, &err));
    assert_int_equal(batch.rows, count);
    assert_rows(table, q, &batch, rows);
    cf_batch_free(&batch);
}

typedef struct worker {
    const model *table;
    const query *q;
    cf_store *files;
    uint32_t done;
} worker;

static int read_split(void *context, cf_bytes split, cf_error *err)
{
    worker *self = context;
    cf_reader *reader;

    assert_int_equal(
        cf_split_open(self->files, cf_bytes_of(split.at, split.left - 1), 0, &reader, NULL),
        -EBADMSG);
    int rc = cf_split_open(self->files, split, 500, &reader, err);
    if (rc == 0)
        self->done =
            drain(self->table, self->q, reader, &(cf_scan_options){.batch_rows = 500}, self->done);
    return rc;
}

static void check_splits(model *table, const query *q)
{
    worker state = {.table = table, .q = q};

    assert_ok(
        cf_store_open(cf_store_path(table->store), CF_STORE_FILES_ONLY, 0, &state.files, &err));
    assert_ok(cf_view_split(q->view, below(table, 3) * 4000, read_split, &state, &err));
    assert_int_equal(state.done, q->count);
    cf_store_close(state.files);
}

static void check_stats(const query *q, const cf_field *field, const cf_vector *column)
{
    uint32_t nulls = 0, least = 0, greatest = 0;
    cf_column_stats stats = {0};

    for (uint32_t i = 0; i < q->count; i++) {
        uint32_t row = q->matches[i];
        if (cf_vector_is_null(column, row)) {
            nulls++;
            continue;
        }
        if (i == nulls || cf_order_rows(column, row, column, least) < 0)
            least = row;
        if (i == nulls || cf_order_rows(column, row, column, greatest) > 0)
            greatest = row;
    }
    assert_ok(cf_view_stats(q->view, field, &stats, &err));
    assert_int_equal(stats.nulls, nulls);
    assert_int_equal(stats.range.count, nulls < q->count ? 2 : 0);
    assert_true(nulls == q->count || (cf_order_rows(&stats.range, 0, column, least) == 0 &&
                                      cf_order_rows(&stats.range, 1, column, greatest) == 0));
    cf_column_stats_free(&stats);
}

static void check_stats_of_every_column(const model *table, query *q)
{
    q->count = 0;
    for (uint32_t row = 0; row < table->rows.rows; row++)
        if (!table->deleted[row])
            q->matches[q->count++] = row;
    assert_ok(cf_view_open(table->store, "t", 0, NULL, &q->view, &err));
    for (size_t i = 0; i < table->schema.count; i++)
        check_stats(q, &cf_view_schema(q->view)->fields[i], &table->rows.columns[i]);
    cf_view_close(q->view);
}

static void check_queries(model *table)
{
    static query q;

    check_stats_of_every_column(table, &q);
    for (int round = 0; round < (getenv("COLFS_LONG") ? 2000 : 60); round++) {
        open_query(table, &q);
        check_scan(table, &q);
        check_take(table, &q);
        check_splits(table, &q);
        check_stats(&q, cf_view_schema(q.view)->fields, &table->rows.columns[q.sources[0]]);
        cf_view_close(q.view);
    }
    for (size_t i = 0; i < WHERE_MAX; i++)
        cf_buf_free(&q.texts[i]);
}

static void delete_range(model *table, uint32_t first, uint32_t end)
{
    char low[32], high[32];
    uint64_t deleted = 0;

    snprintf(low, sizeof low, "c0>=%u", first);
    snprintf(high, sizeof high, "c0<%u", end);
    assert_ok(
        STEP(table->store, "t", delete_where, (const char *[]){low, high}, 2, &deleted, &err));
    assert_int_equal(deleted, end - first);
    memset(table->deleted + first, true, end - first);
}

static void views_match_the_model_as_the_table_changes(void **state)
{
    static model table = {.seed = 1};

    table.store = *state;
    table.rows.columns = calloc(table.rows.cap = test_type_count + 2, sizeof(cf_vector));
    add_column(&table, "int64");
    for (size_t i = 0; i < test_type_count; i++)
        add_column(&table, test_type_names[i]);
    append(&table, 18000, 9000);
    append(&table, 6000, 300);
    append(&table, 40, 0);
    check_queries(&table);

    add_column(&table, "float64");
    append(&table, 4000, 1000);
    append(&table, 50, 0);
    check_queries(&table);

    delete_range(&table, 0, 10);
    delete_range(&table, 8000, 17500);
    delete_range(&table, 18200, 19000);
    delete_range(&table, 28050, 28060);
    check_queries(&table);

    assert_ok(STEP(table.store, "t", cf_change_index, 700, &err));
    check_queries(&table);
    cf_batch_free(&table.rows);
    cf_schema_free(&table.schema);
}

/* Makes a table of four full blocks, with the addresses as its only column. */
static cf_view *open_counting_view(cf_store *store, const char *const *where, size_t count)
{
    static model table;
    cf_view *view = NULL;

    table = (model){.store = store, .rows = {calloc(1, sizeof(cf_vector)), 0, 1, 0}};
    add_column(&table, "int64");
    append(&table, 4 * CF_PAGE_ROWS, 0);
    cf_batch_free(&table.rows);
    cf_schema_free(&table.schema);
    assert_ok(cf_view_open(store, "t", 0, &(cf_view_spec){.where = where, .where_count = count},
                           &view, &err));
    return view;
}

static void a_cursor_skips_takes_whole_or_tests_each_block(void **state)
{
    cf_view *view = open_counting_view(*state, (const char *[]){"c0>=8192", "c0<20000"}, 2);
    cf_cursor *cursor = NULL;
    cf_slice slice = {0};
    uint64_t read = 0, total = 0;

    assert_ok(cf_cursor_open(view, 0, 0, &cursor, &err));
    assert_int_equal(cf_cursor_next(cursor, &slice, NULL), 1);
    assert_true(slice.block == 1 && slice.whole);
    assert_int_equal(cf_cursor_next(cursor, &slice, NULL), 1);
    assert_true(slice.block == 2 && !slice.whole);
    assert_int_equal(cf_cursor_next(cursor, &slice, NULL), 0);
    cf_cursor_seek(cursor, 0, 2);
    assert_int_equal(cf_cursor_next(cursor, &slice, NULL), 1);
    assert_int_equal(slice.address, 2 * CF_PAGE_ROWS);
    assert_ok(cf_view_explain(view, &read, &total, &err));
    assert_true(read == 2 && total == 4);
    cf_slice_free(&slice);
    cf_cursor_close(cursor);
    cf_view_close(view);
}

static uint32_t count_first_block(cf_view *view, bool readable)
{
    cf_cursor *cursor = NULL;
    cf_slice slice = {0};
    uint32_t rows = 0;

    assert_ok(cf_cursor_open(view, 0, 0, &cursor, &err));
    assert_int_equal(cf_cursor_next(cursor, &slice, NULL), 1);
    for (size_t i = 0; !readable && i < slice.pages_cap; i++)
        slice.pages[i].offset++;
    assert_ok(cf_slice_count(&slice, &rows, &err));
    cf_slice_free(&slice);
    cf_cursor_close(cursor);
    return rows;
}

static void views_of_other_columns_share_one_evaluation(void **state)
{
    cf_view *view = open_counting_view(*state, (const char *[]){"c0<100"}, 1), *other = NULL;

    assert_int_equal(count_first_block(view, true), 100);
    assert_ok(cf_view_project(view, NULL, 0, &other, &err));
    cf_view_close(view);
    assert_int_equal(count_first_block(other, false), 100);
    cf_view_close(other);
}

static void each_of_many_predicates_counts(void **state)
{
    char texts[100][16];
    const char *where[CF_COUNT(texts)];
    uint64_t rows = 0;

    for (size_t i = 0; i < CF_COUNT(texts); i++) {
        snprintf(texts[i], sizeof texts[i], "c0!=%zu", i * 300);
        where[i] = texts[i];
    }
    cf_view *view = open_counting_view(*state, where, CF_COUNT(where));
    assert_ok(cf_view_count(view, &rows, &err));
    assert_int_equal(rows, 4 * CF_PAGE_ROWS - CF_COUNT(where));
    cf_view_close(view);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(views_match_the_model_as_the_table_changes),
        STORE_TEST(a_cursor_skips_takes_whole_or_tests_each_block),
        STORE_TEST(views_of_other_columns_share_one_evaluation),
        STORE_TEST(each_of_many_predicates_counts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
