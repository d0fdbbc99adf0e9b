/* The manifest's records and a worker's saved stage. The first byte says which the rest is. */
#include <stdlib.h>
#include <xxhash.h>

#include "src/table/layout/sums.h"
#include "src/table/write/modify.h"
#include "tests/support/table.h"

#define FRAGMENTS 33
#define FRAGMENT_ROWS 10

enum { SCHEMA = CF_ITEM_TAIL + 1, STAGE, KINDS };

static void *store;

static void remove_store(void)
{
    test_store_teardown(&store);
}

static void append_rows(uint32_t rows, uint64_t fragment_rows)
{
    cf_field fields[] = {{.name = "n", .type = {.kind = CF_INT32}},
                         {.name = "s", .type = {.kind = CF_STRING}}};
    cf_schema schema = {fields, CF_COUNT(fields), CF_COUNT(fields)};
    cf_batch batch = {0};

    cf_batch_reset(&batch, &schema);
    for (; batch.rows < rows; batch.rows++) {
        cf_vector_push(&batch.columns[0], &batch.rows, sizeof batch.rows);
        cf_vector_push(&batch.columns[1], "abc", batch.rows % 4);
    }
    test_table_write(store, "t", CF_WRITE_APPEND, &schema, &batch, fragment_rows);
    cf_batch_free(&batch);
}

/* A table with a record of every kind. */
static void make_table(void)
{
    const uint64_t deleted = 3;
    cf_txn *txn;

    if (test_store_setup(&store) != 0 || atexit(remove_store) != 0)
        abort();
    append_rows(FRAGMENTS * FRAGMENT_ROWS, FRAGMENT_ROWS);
    append_rows(2, 0);
    assert_ok(cf_txn_begin(store, "t", 0, &txn, &err));
    assert_ok(cf_rows_delete(txn, &deleted, 1, &err));
    assert_ok(cf_txn_commit(txn, CF_OP_DELETE, NULL, &err));
    cf_txn_end(txn);
}

static void read_table(cf_snapshot *snapshot, uint64_t address)
{
    const cf_schema *schema = cf_snapshot_schema(snapshot);
    uint64_t fragment, start;
    cf_vector cell = {0};
    cf_sum sum;

    for (size_t i = 0; i < schema->count; i++) {
        const cf_ruler ruler = {&schema->fields[i].id, 1, CF_AS_CSV, 1, 0};
        cf_sums_total(snapshot, schema->fields[i].id, &sum, NULL);
        cf_sums_seek(snapshot, &ruler, address, &fragment, &start, NULL);
        if (cf_rows_get(snapshot, &schema->fields[i], address, &cell, NULL) == 0 && cell.count != 1)
            abort();
    }
    cf_vector_free(&cell);
}

static void try_item(cf_item_kind kind, cf_bytes value)
{
    const uint64_t address = kind == CF_ITEM_TAIL ? FRAGMENTS * FRAGMENT_ROWS : 0;
    cf_txn *txn;

    assert_ok(cf_txn_begin(store, "t", 0, &txn, &err));
    cf_items items =
        cf_snapshot_items(cf_txn_snapshot(txn), kind, kind == CF_ITEM_CHUNK || kind == CF_ITEM_SUM);
    cf_key key = CF_KEY(kind == CF_ITEM_SUM ? UINT64_C(1) << 40 : address);
    assert_ok(cf_item_put(&items, key, value.at, value.left, &err));
    read_table(cf_txn_snapshot(txn), address + 1);
    cf_txn_end(txn);
}

static void try_stage(cf_bytes value)
{
    uint64_t hash = XXH3_64bits(value.at, value.left);
    cf_buf saved = {0};
    cf_stage *stage;
    cf_txn *txn;

    cf_buf_add(&saved, value.at, value.left);
    cf_buf_add(&saved, &hash, sizeof hash);
    assert_ok(cf_stage_new(store, 0, &stage, &err));
    assert_ok(cf_txn_begin(store, "t", 0, &txn, &err));
    if (cf_stage_load(stage, cf_bytes_of(saved.data, saved.len), NULL) == 0)
        cf_stage_append(stage, txn, NULL);
    cf_txn_end(txn);
    cf_stage_free(stage);
    cf_buf_free(&saved);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cf_bytes in = cf_bytes_of(data, size);
    unsigned kind = cf_bytes_byte(&in) % KINDS;
    cf_schema schema = {0};

    if (!store)
        make_table();
    if (kind == SCHEMA)
        cf_schema_decode(&in, &schema);
    else if (kind == STAGE)
        try_stage(in);
    else
        try_item((cf_item_kind)kind, in);
    cf_schema_free(&schema);
    return 0;
}
