/* Appending a stage to a table: matching columns, agreeing on types, and choosing between the tail
 * and new fragments. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/table/layout/tail.h"
#include "src/table/write/modify.h"
#include "src/table/write/staged.h"
#include "src/table/write/widen.h"

/* A larger append makes a fragment: as items, its rows would cost more than a page does. */
#define TAIL_APPEND_ROWS 1024

static bool is_small(const cf_stage *stage)
{
    return stage->rows == stage->held.rows && stage->rows <= TAIL_APPEND_ROWS &&
           stage->fragment_rows == CF_FRAGMENT_ROWS && cf_batch_bytes(&stage->held) < CF_TAIL_BYTES;
}

/* Gives each staged column the id of the table's column of that name, which is added if new. */
static int match_columns(cf_stage *stage, cf_txn *txn, cf_error *err)
{
    cf_schema *schema = cf_txn_schema(txn);
    const bool had_columns = schema->count > 0;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < stage->schema.count; i++) {
        cf_field *staged = &stage->schema.fields[i];
        bool in_place = i < schema->count && strcmp(schema->fields[i].name, staged->name) == 0;
        cf_field *field = in_place      ? &schema->fields[i]
                          : had_columns ? cf_schema_find(schema, staged->name)
                                        : NULL;
        if (!field) {
            rc = cf_column_add(txn, staged, SIZE_MAX, &staged->id, err);
            continue;
        }
        staged->id = field->id;
        if (cf_type_is_valueless(field->type)) {
            memcpy(field->zone, staged->zone, sizeof field->zone);
            field->metadata = staged->metadata;
        }
    }
    if (!had_columns)
        schema->metadata = stage->schema.metadata;
    return rc;
}

/* No reader gives a name twice, but a row with two cells of one column could never be read. */
static int check_distinct(const cf_schema *staged, cf_error *err)
{
    cf_idset seen = {0};
    int rc = 0;

    for (size_t i = 0; rc >= 0 && i < staged->count; i++)
        if ((rc = cf_check(err, cf_idset_add(&seen, staged->fields[i].id))) == 0)
            rc = cf_fail(err, -EINVAL, "column %s is given twice", staged->fields[i].name);
    cf_idset_free(&seen);
    return CF_MIN(rc, 0);
}

static int append_to_tail(cf_stage *stage, cf_txn *txn, cf_error *err)
{
    uint32_t *ids = calloc(stage->schema.count + 1, sizeof *ids);
    cf_vector fitted = {0};
    int rc = ids ? 0 : cf_check(err, -ENOMEM);

    for (size_t i = 0; rc == 0 && i < stage->schema.count; i++) {
        ids[i] = stage->schema.fields[i].id;
        rc = cf_column_fit(txn, ids[i], &stage->held.columns[i], &fitted, err);
        cf_vector_swap(&fitted, &stage->held.columns[i]);
    }
    if (rc == 0)
        rc = cf_rows_append(txn, ids, &stage->held, err);
    cf_vector_free(&fitted);
    free(ids);
    return rc;
}

/* Reads back a flushed stage's blocks, for a range of its columns. */
typedef struct replay {
    const cf_stage *stage;
    size_t first, count;
    cf_bytes grids, *chunks;
    cf_buf *pages;
    cf_fragment fragment;
    uint32_t block;
    cf_vector values;
} replay;

static int replay_start(replay *run, const cf_stage *stage, size_t first, size_t count,
                        cf_error *err)
{
    *run = (replay){stage, first, count, .grids = cf_bytes_of(stage->grids.data, stage->grids.len)};
    run->chunks = calloc(count, sizeof *run->chunks);
    run->pages = calloc(count, sizeof *run->pages);
    if (!run->chunks || !run->pages)
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; i < count; i++) {
        const cf_buf *chunks = &stage->columns[first + i].chunks;
        run->chunks[i] = cf_bytes_of(chunks->data, chunks->len);
    }
    return 0;
}

static void replay_end(replay *run)
{
    for (size_t i = 0; run->pages && i < run->count; i++)
        cf_buf_free(&run->pages[i]);
    free(run->pages);
    free(run->chunks);
    cf_fragment_free(&run->fragment);
    cf_vector_free(&run->values);
}

/* Moves to the next block. Returns 1, 0 at the end, or -errno. */
static int replay_next(replay *run, cf_error *err)
{
    if (++run->block < run->fragment.block_count)
        return 1;
    if (run->grids.left == 0)
        return 0;
    run->block = 0;
    int rc = cf_record_check(err, cf_block_sizes_parse(cf_bytes_sized(&run->grids), &run->fragment),
                             "a new fragment");
    for (size_t i = 0; rc == 0 && i < run->count; i++)
        rc = cf_chunk_parse(cf_bytes_sized(&run->chunks[i]), &run->pages[i], err);
    return rc < 0 ? rc : 1;
}

/* Fills `out` with a column of the block as `type`, or returns -ERANGE. */
static int replay_read(replay *run, size_t i, cf_type type, cf_vector *out, cf_error *err)
{
    const cf_page_ref nulls = {0}, *pages = (const cf_page_ref *)run->pages[i].data;
    bool stored = run->block < run->pages[i].len / sizeof *pages;
    int rc = cf_page_read(run->stage->store, stored ? &pages[run->block] : &nulls,
                          run->fragment.blocks[run->block].rows,
                          run->stage->schema.fields[run->first + i].type, &run->values, err);

    return rc < 0 ? rc : cf_values_fit(&run->values, type, out, err);
}

typedef struct staged_column {
    const cf_stage *stage;
    size_t at;
} staged_column;

static int column_fits(void *context, cf_type type, cf_error *err)
{
    const staged_column *column = context;
    cf_vector fitted = {0};
    replay run;
    int rc = replay_start(&run, column->stage, column->at, 1, err);

    while (rc == 0 && (rc = replay_next(&run, err)) == 1)
        rc = replay_read(&run, 0, type, &fitted, err);
    replay_end(&run);
    cf_vector_free(&fitted);
    return rc;
}

/* Widens the table's columns as the staged ones need, and gives the types they agreed on. */
static int agree(const cf_stage *stage, cf_txn *txn, cf_schema *agreed, bool *differ, cf_error *err)
{
    int rc = cf_check(err, cf_schema_copy(agreed, &stage->schema));

    for (size_t i = 0; rc == 0 && i < agreed->count; i++) {
        cf_field *field = &agreed->fields[i];
        staged_column column = {stage, i};
        if (cf_type_is_valueless(field->type))
            continue;
        rc = cf_column_widen(txn, field->id, field->type, column_fits, &column, &field->type, err);
        *differ |= !cf_type_equal(field->type, stage->schema.fields[i].type);
    }
    return rc;
}

/* Writes the staged rows again in the agreed types, and attaches those. */
static int attach_recast(const cf_stage *stage, const cf_schema *agreed, cf_txn *txn, cf_error *err)
{
    cf_stage *recast = NULL;
    cf_batch batch = {0};
    replay run;
    int rc = replay_start(&run, stage, 0, agreed->count, err);

    if (rc == 0 && (rc = cf_stage_new(stage->store, stage->fragment_rows, &recast, err)) == 0)
        rc = cf_stage_shape(recast, agreed, err);
    while (rc == 0 && (rc = replay_next(&run, err)) == 1) {
        rc = cf_check(err, cf_batch_reset(&batch, agreed));
        batch.rows = run.fragment.blocks[run.block].rows;
        for (size_t i = 0; rc == 0 && i < agreed->count; i++)
            rc = replay_read(&run, i, agreed->fields[i].type, &batch.columns[i], err);
        if (rc == 0)
            rc = cf_stage_add(recast, &batch, err);
    }
    if (rc == 0 && (rc = cf_stage_flush(recast, err)) == 0)
        rc = cf_stage_attach(recast, txn, err);
    replay_end(&run);
    cf_batch_free(&batch);
    cf_stage_free(recast);
    return rc;
}

static int admit_worker_files(cf_stage *stage, cf_error *err)
{
    const uint64_t *ids = (const uint64_t *)stage->worker_files.data;
    cf_datafile *file;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < stage->worker_files.len / sizeof *ids; i++)
        if ((rc = cf_datafile_admit(stage->store, ids[i], &file, err)) == 0)
            rc = cf_stage_keep_file(stage, file, err);
    return rc;
}

static int append_fragments(cf_stage *stage, cf_txn *txn, cf_error *err)
{
    cf_schema agreed = {0};
    bool differ = false;
    int rc = cf_stage_flush(stage, err);

    if (rc == 0)
        rc = admit_worker_files(stage, err);
    rc = cf_fail_in(err, rc, "%s", cf_snapshot_name(cf_txn_snapshot(txn)));
    if (rc == 0)
        rc = agree(stage, txn, &agreed, &differ, err);
    if (rc == 0 && stage->rows) {
        cf_draft_changes_rows(cf_txn_snapshot(txn));
        if ((rc = cf_tail_flush(txn, err)) == 0)
            rc =
                differ ? attach_recast(stage, &agreed, txn, err) : cf_stage_attach(stage, txn, err);
    }
    cf_schema_free(&agreed);
    return rc;
}

int cf_stage_append(cf_stage *stage, cf_txn *txn, cf_error *err)
{
    bool extends = cf_txn_snapshot(txn)->version.end > 0;
    int rc = match_columns(stage, txn, err);

    if (rc < 0 || (rc = check_distinct(&stage->schema, err)) < 0 || stage->schema.count == 0)
        return rc;
    return extends && is_small(stage) ? append_to_tail(stage, txn, err)
                                      : append_fragments(stage, txn, err);
}
