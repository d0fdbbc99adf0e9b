/* Sealing the tail into a fragment. */
#include <errno.h>

#include "src/table/layout/tail.h"
#include "src/table/write/modify.h"
#include "src/table/write/staged.h"

/* Stages all the tail's rows, and lists the addresses of the deleted ones. */
static int stage_tail(cf_snapshot *draft, cf_stage *stage, cf_buf *deleted, cf_error *err)
{
    cf_schema schema = {0};
    cf_batch batch = {0};
    const cf_tail *tail;
    int rc = cf_tail_load(draft, &tail, err);

    for (size_t i = 0; rc == 0 && i < draft->schema->count; i++)
        if (cf_field_has_pages(&draft->schema->fields[i]))
            rc = cf_check(err, cf_schema_add(&schema, &draft->schema->fields[i]));
    if (rc == 0 && (rc = cf_stage_shape(stage, &schema, err)) == 0)
        rc = cf_check(err, cf_batch_reset(&batch, &schema));
    for (size_t i = 0; rc == 0 && i < schema.count; i++) {
        cf_page_ref page = cf_tail_page(tail, schema.fields[i].id);
        rc = cf_block_read(draft, &schema.fields[i], &tail->block, &page, &batch.columns[i], err);
    }
    for (; rc == 0 && batch.rows < tail->block.rows; batch.rows++) {
        uint64_t address = tail->fragment.address + batch.rows;
        if (cf_bit_get(tail->deleted, batch.rows))
            rc = cf_check(err, cf_buf_add(deleted, &address, sizeof address));
    }
    if (rc == 0 && (rc = cf_stage_add(stage, &batch, err)) == 0)
        rc = cf_stage_flush(stage, err);
    cf_batch_free(&batch);
    cf_schema_free(&schema);
    return rc;
}

int cf_tail_flush(cf_txn *txn, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    cf_items items = cf_snapshot_items(draft, CF_ITEM_TAIL, 0);
    cf_version *version = &draft->version;
    cf_stage *stage = NULL;
    cf_buf deleted = {0};

    if (version->end == version->sealed)
        return 0;
    int rc = cf_stage_new(draft->store, 0, &stage, err);
    if (rc == 0)
        rc = stage_tail(draft, stage, &deleted, err);
    if (rc == 0)
        rc = cf_item_end_range(&items, CF_KEY(version->sealed), CF_KEY(version->end), err);
    size_t count = deleted.len / sizeof(uint64_t);
    if (rc == 0) {
        cf_tail_forget(draft);
        version->rows -= version->end - version->sealed - count;
        version->end = version->sealed;
        version->tail_bytes = 0;
        rc = cf_stage_attach(stage, txn, err);
    }
    if (rc == 0)
        rc = cf_rows_toggle(draft, (const uint64_t *)deleted.data, count, err);
    cf_stage_free(stage);
    cf_buf_free(&deleted);
    return rc;
}
