/* Cutting a reader's rows into blocks and fragments. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/table/write/staged.h"

int cf_stage_new(cf_store *store, uint64_t fragment_rows, cf_stage **out, cf_error *err)
{
    *out = NULL;
    if (fragment_rows > CF_FRAGMENT_ROWS_MAX)
        return cf_fail(err, -EINVAL, "a fragment holds at most %u rows", CF_FRAGMENT_ROWS_MAX);
    if (!(*out = calloc(1, sizeof **out)))
        return cf_check(err, -ENOMEM);
    (*out)->store = store;
    (*out)->fragment_rows = fragment_rows ? (uint32_t)fragment_rows : CF_FRAGMENT_ROWS;
    return 0;
}

static void empty(cf_stage *stage)
{
    cf_page_writer_free(stage->page_writer);
    for (size_t i = 0; stage->columns && i < stage->schema.count; i++) {
        cf_buf_free(&stage->columns[i].open.bytes);
        cf_buf_free(&stage->columns[i].chunks);
        cf_buf_free(&stage->columns[i].zones.packed);
    }
    for (size_t i = 0; i < cf_stage_file_count(stage); i++)
        cf_datafile_close(cf_stage_files(stage)[i], false);
    free(stage->columns);
    cf_schema_free(&stage->schema);
    cf_batch_free(&stage->held);
    cf_buf_free(&stage->open.runs);
    cf_buf_free(&stage->grids);
    cf_buf_free(&stage->files);
    cf_buf_free(&stage->worker_files);
    *stage = (cf_stage){.store = stage->store, .fragment_rows = stage->fragment_rows};
}

void cf_stage_free(cf_stage *stage)
{
    if (stage)
        empty(stage);
    free(stage);
}

const cf_schema *cf_stage_schema(const cf_stage *stage)
{
    return &stage->schema;
}

uint64_t cf_stage_rows(const cf_stage *stage)
{
    return stage->rows;
}

static bool same_columns(const cf_schema *a, const cf_schema *b)
{
    bool same = a->count == b->count;

    for (size_t i = 0; same && i < a->count; i++)
        same = cf_type_equal(a->fields[i].type, b->fields[i].type) &&
               strcmp(a->fields[i].name, b->fields[i].name) == 0;
    return same;
}

int cf_stage_shape(cf_stage *stage, const cf_schema *schema, cf_error *err)
{
    if (stage->columns && !same_columns(&stage->schema, schema))
        return cf_fail(err, -EINVAL, "the parts of one write have different columns");
    if (stage->columns)
        return 0;
    if (cf_schema_copy(&stage->schema, schema) < 0 || cf_batch_reset(&stage->held, schema) < 0 ||
        !(stage->columns = calloc(schema->count + 1, sizeof *stage->columns)))
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; i < schema->count; i++)
        stage->columns[i].zones.type = schema->fields[i].type;
    return 0;
}

/* Wide rows make short blocks. Capping those too keeps a fragment's chunks small. */
static bool fills_fragment(const cf_stage *stage, uint32_t rows, uint32_t blocks)
{
    return rows == stage->fragment_rows ||
           (uint64_t)blocks * CF_PAGE_ROWS >= CF_MAX(stage->fragment_rows, CF_FRAGMENT_ROWS);
}

static int end_fragment(cf_stage *stage)
{
    int rc = cf_block_sizes_finish(&stage->open);

    if (rc == 0)
        rc = cf_buf_sized(&stage->grids, stage->open.runs.data, stage->open.runs.len);
    for (size_t i = 0; rc == 0 && i < stage->schema.count; i++) {
        cf_chunk_builder *chunk = &stage->columns[i].open;
        rc = chunk->bytes.failed ? -ENOMEM
                                 : cf_buf_sized(&stage->columns[i].chunks, chunk->bytes.data,
                                                chunk->file ? chunk->bytes.len : 0);
        cf_chunk_builder_clear(chunk);
    }
    cf_block_sizes_clear(&stage->open);
    stage->fragments++;
    return rc;
}

static int note_block(void *context, cf_encoded *columns, uint32_t rows, cf_error *err)
{
    cf_stage *stage = context;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < stage->schema.count; i++) {
        columns[i].zone.fragment = stage->fragments;
        columns[i].zone.start = stage->open.rows;
        cf_chunk_builder_add(&stage->columns[i].open, &columns[i].page);
        rc = cf_zones_add(&stage->columns[i].zones, &columns[i].zone);
    }
    cf_block_sizes_add(&stage->open, rows);
    if (rc == 0 && fills_fragment(stage, stage->open.rows, stage->open.blocks))
        rc = end_fragment(stage);
    return cf_check(err, rc);
}

static int send_held(cf_stage *stage, cf_error *err)
{
    int rc = stage->page_writer
                 ? 0
                 : cf_page_writer_new(stage->store, note_block, stage, &stage->page_writer, err);

    stage->sent_rows += stage->held.rows;
    if (fills_fragment(stage, stage->sent_rows, ++stage->sent_blocks))
        stage->sent_rows = stage->sent_blocks = 0;
    if (rc == 0)
        rc = cf_page_writer_add(stage->page_writer, &stage->held, err);
    return rc < 0 ? rc : cf_check(err, cf_batch_reset(&stage->held, &stage->schema));
}

static size_t bytes_in_range(const cf_batch *batch, uint32_t first, uint32_t count)
{
    size_t bytes = 0;

    for (size_t i = 0; i < batch->count; i++) {
        const cf_vector *column = &batch->columns[i];
        size_t width = cf_type_width(column->type);
        bytes += width ? width * count
                       : (size_t)(column->offsets[first + count] - column->offsets[first]);
    }
    return bytes;
}

int cf_stage_add(cf_stage *stage, cf_batch *batch, cf_error *err)
{
    const uint32_t rows = batch->rows;
    int rc = 0;

    stage->rows += rows;
    for (uint32_t first = 0, count; rc == 0 && first < rows; first += count) {
        uint32_t room = CF_MIN(CF_PAGE_ROWS, stage->fragment_rows - stage->sent_rows);
        count = CF_MIN(rows - first, room - stage->held.rows);
        while (count > 1 && bytes_in_range(batch, first, count) > 2 * (size_t)CF_BATCH_BYTES)
            count /= 2;
        if (count == rows && stage->held.rows == 0)
            cf_batch_swap(batch, &stage->held);
        else
            rc = cf_check(err, cf_batch_append(&stage->held, batch, first, count));
        if (rc == 0 && (stage->held.rows == room || cf_batch_bytes(&stage->held) >= CF_BATCH_BYTES))
            rc = send_held(stage, err);
    }
    return rc;
}

int cf_stage_read(cf_stage *stage, cf_reader *reader, cf_error *err)
{
    const bool first = !stage->columns;
    bool shaped = false;
    cf_batch batch = {0};
    int rc, got;

    do {
        rc = got = reader->next(reader, &batch, err);
        if (got == CF_READ_RESTART) {
            rc = first ? 0 : cf_fail(err, -EINVAL, "the parts of one write have different types");
            shaped = false;
            empty(stage);
        } else if (got >= 0) {
            rc = shaped ? 0 : cf_stage_shape(stage, reader->schema, err);
            shaped = true;
        }
        if (rc == 0 && got == CF_READ_BATCH)
            rc = cf_stage_add(stage, &batch, err);
    } while (rc == 0 && got != CF_READ_END);
    cf_batch_free(&batch);
    return rc == 0 && stage->page_writer ? cf_page_writer_drain(stage->page_writer, err) : rc;
}

int cf_stage_keep_file(cf_stage *stage, cf_datafile *file, cf_error *err)
{
    int rc = cf_buf_add(&stage->files, &file, sizeof file);

    if (rc < 0)
        cf_datafile_close(file, false);
    return cf_check(err, rc);
}

int cf_stage_flush(cf_stage *stage, cf_error *err)
{
    cf_datafile *file = NULL;
    int rc = stage->held.rows ? send_held(stage, err) : 0;

    if (rc == 0 && stage->page_writer)
        rc = cf_page_writer_finish(stage->page_writer, &file, err);
    if (file)
        rc = cf_stage_keep_file(stage, file, err);
    if (rc == 0 && stage->open.blocks)
        rc = cf_check(err, end_fragment(stage));
    cf_page_writer_free(stage->page_writer);
    stage->page_writer = NULL;
    stage->sent_rows = stage->sent_blocks = 0;
    return rc;
}

static int attach_column(const cf_stage *stage, size_t at, cf_txn *txn, uint64_t first,
                         cf_error *err)
{
    const cf_staged_column *column = &stage->columns[at];
    cf_bytes chunks = cf_bytes_of(column->chunks.data, column->chunks.len);
    cf_items items =
        cf_snapshot_items(cf_txn_snapshot(txn), CF_ITEM_CHUNK, stage->schema.fields[at].id);
    cf_field *field;
    int rc = cf_draft_field(cf_txn_snapshot(txn), items.column, &field, err);

    for (uint64_t i = 0; rc == 0 && i < stage->fragments; i++) {
        cf_bytes chunk = cf_bytes_sized(&chunks);
        if (chunk.left)
            rc = cf_item_add(&items, CF_KEY(first + i), chunk.at, chunk.left, err);
    }
    return rc < 0 ? rc : cf_zonemap_store(cf_txn_snapshot(txn), field, first, &column->zones, err);
}

int cf_stage_attach(cf_stage *stage, cf_txn *txn, cf_error *err)
{
    cf_bytes grids = cf_bytes_of(stage->grids.data, stage->grids.len);
    cf_snapshot *draft = cf_txn_snapshot(txn);
    uint64_t first = draft->version.fragments;
    int rc = 0;

    while (rc == 0 && stage->files.len) {
        stage->files.len -= sizeof(cf_datafile *);
        rc = cf_txn_adopt(txn, cf_stage_files(stage)[cf_stage_file_count(stage)], err);
    }
    for (uint64_t i = 0; rc == 0 && i < stage->fragments; i++)
        rc = cf_fragment_add(draft, cf_bytes_sized(&grids), err);
    for (size_t i = 0; rc == 0 && stage->fragments && i < stage->schema.count; i++)
        rc = attach_column(stage, i, txn, first, err);
    return rc < 0 ? rc : cf_sums_update_all(draft, first, draft->version.fragments, err);
}
