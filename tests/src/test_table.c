/* The table layer against a plain array of rows. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/cast.h"
#include "codec/text/parse.h"
#include "src/table/layout/sums.h"
#include "src/table/write/modify.h"
#include "src/upkeep/upkeep.h"
#include "tests/support/table.h"
#include "tests/support/typed.h"

#define ADDRESSES 60000
#define COLUMNS 3
#define NO_VALUE INT64_MIN

/* Every column holds integers, which a string column spells out. */
typedef struct model {
    cf_store *store;
    uint64_t seed;
    size_t end;
    bool deleted[ADDRESSES];
    int64_t cells[COLUMNS][ADDRESSES];
} model;

static uint64_t below(model *m, uint64_t limit)
{
    return test_random(&m->seed) % limit;
}

static int64_t any_cell(model *m)
{
    return below(m, 5) ? (int64_t)below(m, 20000) - 1000 : NO_VALUE;
}

static void push(cf_vector *values, int64_t cell)
{
    char text[32];

    if (cell == NO_VALUE) {
        assert_int_equal(cf_vector_push_nulls(values, 1), 0);
    } else {
        int len = snprintf(text, sizeof text, "%lld", (long long)cell);
        assert_int_equal(cf_parse_value(text, (size_t)len, values), 0);
    }
}

static void append(model *m, uint32_t rows, uint64_t fragment_rows)
{
    cf_schema schema = {0};
    cf_batch batch = {0};
    cf_snapshot *before = NULL;

    cf_snapshot_open(m->store, "t", 0, &before, NULL);
    for (int c = 0; c < COLUMNS; c++) {
        cf_field field = {.name = {(char)('a' + c)}, .type = test_type("int32")};
        if (before && cf_snapshot_schema(before)->fields[c].type.kind == CF_STRING)
            field.type = test_type("string");
        assert_int_equal(cf_schema_add(&schema, &field), 0);
    }
    assert_int_equal(cf_batch_reset(&batch, &schema), 0);
    for (; batch.rows < rows && m->end < ADDRESSES; batch.rows++, m->end++)
        for (int c = 0; c < COLUMNS; c++)
            push(&batch.columns[c], m->cells[c][m->end] = any_cell(m));
    test_table_write(m->store, "t", CF_WRITE_APPEND, &schema, &batch, fragment_rows);
    cf_snapshot_close(before);
    cf_batch_free(&batch);
    cf_schema_free(&schema);
}

/* Picks live rows: a few, many, or a whole stretch. */
static size_t pick(model *m, uint64_t *addresses)
{
    static const unsigned odds[] = {1, 3, 400};
    size_t count = 0, first = below(m, m->end), end = first + 1 + below(m, 3000);
    unsigned one_in = odds[below(m, CF_COUNT(odds))];

    for (size_t row = first; row < CF_MIN(end, m->end); row++)
        if (!m->deleted[row] && below(m, one_in) == 0)
            addresses[count++] = row;
    return count;
}

typedef struct one_batch {
    cf_reader reader;
    cf_schema schema;
    cf_field field;
    cf_batch rows;
} one_batch;

static int give_once(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    one_batch *source = (one_batch *)reader;

    (void)err;
    batch->rows = 0;
    cf_batch_swap(batch, &source->rows);
    return batch->rows ? CF_READ_BATCH : CF_READ_END;
}

static void one_batch_start(one_batch *source, const char *type)
{
    *source = (one_batch){.reader = {&source->schema, give_once, NULL},
                          .schema = {&source->field, 1, 1},
                          .field = {.type = test_type(type)}};
    assert_int_equal(cf_batch_reset(&source->rows, &source->schema), 0);
}

static void fill(model *m, cf_txn *txn, int c)
{
    one_batch source;

    one_batch_start(&source, below(m, 2) ? "int32" : "string");
    for (size_t row = 0; row < m->end; row++) {
        m->cells[c][row] = m->deleted[row] ? NO_VALUE : any_cell(m);
        if (!m->deleted[row])
            push(source.rows.columns, m->cells[c][row]);
    }
    source.rows.rows = source.rows.columns->count;
    assert_ok(cf_column_set_values(txn, cf_txn_schema(txn)->fields[c].id, &source.reader, &err));
    cf_batch_free(&source.rows);
}

static void update(model *m, cf_txn *txn, int c, const uint64_t *addresses, size_t count)
{
    const cf_field *field = &cf_txn_schema(txn)->fields[c];
    cf_vector values = {.type = field->type};

    for (size_t i = 0; i < count; i++)
        push(&values, m->cells[c][addresses[i]] = any_cell(m));
    assert_ok(cf_rows_update(txn, field->id, addresses, &values, &err));
    cf_vector_free(&values);
}

static void retype(model *m, cf_txn *txn, int c)
{
    cf_field field = cf_txn_schema(txn)->fields[c];
    cf_type type = test_type(below(m, 2) ? "float64" : "decimal(9,0)");

    if (field.type.kind == CF_STRING)
        return;
    assert_ok(cf_column_retype(txn, field.id, type, &err));
    for (size_t row = 0; row < m->end && !cf_cast_in_place(field.type, type); row++)
        if (m->deleted[row])
            m->cells[c][row] = NO_VALUE;
}

static void change(model *m, cf_txn *txn)
{
    static uint64_t addresses[ADDRESSES];
    int c = (int)below(m, COLUMNS);
    cf_field field = cf_txn_schema(txn)->fields[c];
    size_t count = pick(m, addresses), row = below(m, m->end);

    switch (below(m, 8)) {
    case 0:
        fill(m, txn, c);
        break;
    case 1:
        update(m, txn, c, addresses, count);
        break;
    case 2:
        retype(m, txn, c);
        break;
    case 3:
        assert_ok(cf_column_remove(txn, field.id, &err));
        assert_ok(cf_column_add(txn, &field, (size_t)c, &field.id, &err));
        for (size_t i = 0; i < m->end; i++)
            m->cells[c][i] = NO_VALUE;
        break;
    case 4:
        assert_int_equal(cf_rows_revive(txn, row, NULL), m->deleted[row]);
        m->deleted[row] = false;
        break;
    default:
        assert_ok(cf_rows_delete(txn, addresses, count, &err));
        for (size_t i = 0; i < count; i++)
            m->deleted[addresses[i]] = true;
    }
}

/* Checks a block's live rows, and gives the length of their column file. */
static uint64_t check_block(model *m, int c, const cf_fragment *fragment, const cf_block *block,
                            const cf_vector *values)
{
    uint64_t length = 0;
    char text[32];

    for (uint32_t row = 0; row < block->rows; row++) {
        uint64_t address = fragment->address + block->start + row;
        bool deleted = fragment->deleted && cf_bit_get(fragment->deleted, block->start + row);
        assert_int_equal(deleted, m->deleted[address]);
        if (deleted)
            continue;
        snprintf(text, sizeof text, "%lld", (long long)m->cells[c][address]);
        const char *got = test_typed_text(values, row);
        assert_string_equal(got ? got : "\\N", m->cells[c][address] == NO_VALUE ? "\\N" : text);
        length += strlen(got ? got : "\\N") + 1;
    }
    return length;
}

static void check_column(model *m, cf_snapshot *snapshot, int c)
{
    const cf_field *field = &cf_snapshot_schema(snapshot)->fields[c];
    const cf_ruler ruler = {&field->id, 1, CF_AS_COLUMN, 1, 2};
    uint64_t offset = 0, found, start;
    cf_fragment fragment = {0};
    cf_vector values = {0};
    cf_page_ref pages[16];

    for (uint64_t f = 0; f < cf_fragment_count(snapshot); f++) {
        uint64_t first = offset;
        assert_ok(cf_fragment_load(snapshot, f, &fragment, &err));
        assert_ok(cf_chunk_load(snapshot, field->id, &fragment, pages, &err));
        for (uint32_t i = 0; i < fragment.block_count; i++) {
            assert_ok(cf_page_read(m->store, &pages[i], fragment.blocks[i].rows, field->type,
                                   &values, &err));
            offset += check_block(m, c, &fragment, &fragment.blocks[i], &values);
        }
        if (offset == first || below(m, 50))
            continue;
        assert_ok(
            cf_sums_seek(snapshot, &ruler, first + below(m, offset - first), &found, &start, &err));
        assert_int_equal(found, f);
        assert_int_equal(start, first);
    }
    assert_ok(cf_sums_seek(snapshot, &ruler, UINT64_MAX, &found, &start, &err));
    assert_int_equal(found, cf_fragment_count(snapshot));
    assert_int_equal(start, offset);
    cf_fragment_free(&fragment);
    cf_vector_free(&values);
}

static void check(model *m)
{
    cf_snapshot *snapshot;
    uint64_t live = 0;

    assert_ok(cf_snapshot_open(m->store, "t", 0, &snapshot, &err));
    for (size_t row = 0; row < m->end; row++)
        live += !m->deleted[row];
    assert_int_equal(cf_snapshot_version(snapshot)->rows, live);
    assert_int_equal(cf_snapshot_version(snapshot)->end, m->end);
    check_column(m, snapshot, (int)below(m, COLUMNS));
    cf_snapshot_close(snapshot);
}

static void fail_on_fault(void *context, const char *fault)
{
    (void)context;
    fail_msg("%s", fault);
}

static void assert_verifies(cf_store *store)
{
    cf_verified verified;

    assert_ok(cf_verify(store, fail_on_fault, NULL, &verified, &err));
}

static void run_model(cf_store *store, uint64_t seed, uint32_t rows, uint64_t fragment_rows,
                      int steps)
{
    model *m = calloc(1, sizeof *m);
    cf_txn *txn;

    assert_non_null(m);
    m->store = store;
    m->seed = seed;
    append(m, rows, fragment_rows);
    for (int step = 0; step < steps; step++) {
        if (below(m, 3) == 0) {
            append(m, 1 + (uint32_t)below(m, below(m, 4) ? 20 : 1500), below(m, 4) ? 0 : 90);
        } else {
            assert_ok(cf_txn_begin(store, "t", 0, &txn, &err));
            for (uint64_t i = 1 + below(m, 2); i > 0; i--)
                change(m, txn);
            assert_ok(cf_txn_commit(txn, CF_OP_ALTER, NULL, &err));
            cf_txn_end(txn);
        }
        check(m);
    }
    assert_verifies(store);
    free(m);
}

static void random_changes_to_large_fragments_match_a_model(void **state)
{
    run_model(*state, 1, 20000, 0, 80);
}

static void random_changes_to_a_thousand_fragments_match_a_model(void **state)
{
    run_model(*state, 2, 3060, 3, 25);
}

static void random_changes_to_a_small_table_match_a_model(void **state)
{
    run_model(*state, 3, 5, 0, 150);
}

static void many_deletions_of_one_fragment_fold(void **state)
{
    model *m = calloc(1, sizeof *m);
    cf_txn *txn;

    assert_non_null(m);
    m->store = *state;
    m->seed = 4;
    append(m, 1000, 0);
    for (uint64_t address = 0; address < 990; address += 11) {
        assert_ok(cf_txn_begin(m->store, "t", 0, &txn, &err));
        assert_ok(cf_rows_delete(txn, &address, 1, &err));
        assert_ok(cf_txn_commit(txn, CF_OP_DELETE, NULL, &err));
        cf_txn_end(txn);
        m->deleted[address] = true;
        check(m);
    }
    free(m);
}

#define LONG_VALUE 100000
#define LONG_ROWS 600

static int give_long_values(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    static char value[LONG_VALUE];
    one_batch *source = (one_batch *)reader;

    (void)err;
    if (source->rows.rows++ == LONG_ROWS)
        return CF_READ_END;
    assert_int_equal(cf_batch_reset(batch, reader->schema), 0);
    memset(value, 'x', sizeof value);
    assert_int_equal(cf_vector_push(batch->columns, value, sizeof value), 0);
    batch->rows = 1;
    return CF_READ_BATCH;
}

static void long_values_cut_a_block_and_the_other_columns_follow(void **state)
{
    model *m = calloc(1, sizeof *m);
    const uint64_t gone[] = {0, 300, LONG_ROWS + 2};
    cf_field added = {.name = "long"};
    cf_fragment fragment = {0};
    one_batch source;
    cf_txn *txn;

    assert_non_null(m);
    m->store = *state;
    m->seed = 5;
    append(m, LONG_ROWS + CF_COUNT(gone), 0);
    one_batch_start(&source, "string");
    source.reader.next = give_long_values;
    assert_ok(cf_txn_begin(m->store, "t", 0, &txn, &err));
    assert_ok(cf_rows_delete(txn, gone, CF_COUNT(gone), &err));
    assert_ok(cf_column_add(txn, &added, SIZE_MAX, &added.id, &err));
    assert_ok(cf_column_set_values(txn, added.id, &source.reader, &err));
    assert_ok(cf_fragment_load(cf_txn_snapshot(txn), 0, &fragment, &err));
    assert_int_equal(fragment.block_count, 4);
    for (size_t i = 0; i < CF_COUNT(gone); i++)
        m->deleted[gone[i]] = true;
    for (int c = 0; c < COLUMNS; c++)
        check_column(m, cf_txn_snapshot(txn), c);
    assert_ok(cf_txn_commit(txn, CF_OP_WRITE_COLUMN, NULL, &err));
    cf_txn_end(txn);
    assert_verifies(m->store);
    cf_fragment_free(&fragment);
    cf_batch_free(&source.rows);
    free(m);
}

static void a_transaction_that_is_not_committed_leaves_nothing(void **state)
{
    model *m = calloc(1, sizeof *m);
    cf_txn *txn;

    assert_non_null(m);
    m->store = *state;
    m->seed = 6;
    append(m, 100, 0);
    assert_ok(cf_txn_begin(m->store, "t", 0, &txn, &err));
    assert_ok(cf_columns_clear(txn, &err));
    cf_txn_end(txn);
    check(m);
    assert_int_equal(cf_txn_begin(m->store, "missing", 0, &txn, NULL), -ENOENT);
    free(m);
}

static void a_tail_with_one_row_twice_and_one_missing_is_damaged(void **state)
{
    model *m = calloc(1, sizeof *m);
    cf_fragment tail = {0};
    cf_buf row = {0};
    cf_txn *txn;

    assert_non_null(m);
    m->store = *state;
    m->seed = 7;
    append(m, 1, 0);
    append(m, 2, 0);
    assert_ok(cf_txn_begin(m->store, "t", 0, &txn, &err));
    cf_items items = cf_snapshot_items(cf_txn_snapshot(txn), CF_ITEM_TAIL, 0);
    assert_int_equal(cf_item_get(&items, CF_KEY(1), &row, NULL), 1);
    assert_ok(cf_item_add(&items, CF_KEY(1), row.data, row.len, &err));
    assert_ok(cf_item_end(&items, CF_KEY(2), &err));
    int rc = cf_fragment_load(cf_txn_snapshot(txn), 1, &tail, NULL);
    cf_txn_end(txn);
    cf_fragment_free(&tail);
    cf_buf_free(&row);
    free(m);
    assert_int_equal(rc, -EIO);
}

static void an_append_that_gives_a_column_twice_is_refused(void **state)
{
    cf_field fields[] = {{.name = "a", .type = {.kind = CF_INT64}},
                         {.name = "a", .type = {.kind = CF_INT64}}};
    cf_schema once = {fields, 1, 1}, twice = {fields, 2, 2};
    cf_batch rows = {0};
    cf_txn *txn;

    assert_int_equal(cf_batch_reset(&rows, &once), 0);
    test_table_write(*state, "t", CF_WRITE_REPLACE, &once, &rows, 0);
    assert_int_equal(cf_batch_reset(&rows, &twice), 0);
    push(&rows.columns[0], 1);
    push(&rows.columns[1], 2);
    rows.rows = 1;
    cf_stage *stage = test_table_stage(*state, &twice, &rows, 0);
    assert_ok(cf_txn_begin(*state, "t", 0, &txn, &err));
    assert_int_equal(cf_stage_append(stage, txn, NULL), -EINVAL);
    cf_txn_end(txn);
    cf_stage_free(stage);
    cf_batch_free(&rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(random_changes_to_large_fragments_match_a_model),
        STORE_TEST(random_changes_to_a_thousand_fragments_match_a_model),
        STORE_TEST(random_changes_to_a_small_table_match_a_model),
        STORE_TEST(many_deletions_of_one_fragment_fold),
        STORE_TEST(long_values_cut_a_block_and_the_other_columns_follow),
        STORE_TEST(a_transaction_that_is_not_committed_leaves_nothing),
        STORE_TEST(a_tail_with_one_row_twice_and_one_missing_is_damaged),
        STORE_TEST(an_append_that_gives_a_column_twice_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
