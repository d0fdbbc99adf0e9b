/* Writing all of one column into the blocks that the table already has.
 *
 * A page that holds the same values stays, as does one of the column that this one is an edited
 * copy of. In a new page a deleted row gets a null. Values too large for their block cut it in
 * pieces, and the other columns then read each piece from the page that they have. */
#include <errno.h>
#include <inttypes.h>

#include "codec/text/cast.h"
#include "src/table/layout/stored.h"
#include "src/table/layout/tail.h"
#include "src/table/write/modify.h"
#include "src/table/write/page_writer.h"

/* Passes up through the functions below as an error does. */
#define RESTART CF_READ_RESTART
/* The most columns in which a new one looks for its pages. */
#define MODELS_MAX 128

typedef struct filler {
    cf_txn *txn;
    cf_snapshot *draft;
    cf_field *field;

    cf_reader *reader;
    cf_batch incoming;
    uint32_t used; /* of its rows */
    uint64_t seen;
    bool ended;

    cf_page_writer *page_writer;
    cf_fragment fragment;
    cf_batch piece;
    cf_block_sizes grid;
    cf_buf pages;
    cf_zones zones;
    cf_buf earlier; /* the fragment's chunks that may hold the values, one after another */
} filler;

static int read_more(filler *fill, cf_error *err)
{
    int rc = fill->reader->next(fill->reader, &fill->incoming, err);

    fill->used = 0;
    fill->ended = rc == CF_READ_END;
    if (rc != CF_READ_BATCH) {
        fill->incoming.rows = 0;
        return cf_fail_in(err, rc, "%s: column %s", fill->draft->name, fill->field->name);
    }
    fill->seen += fill->incoming.rows;
    return 0;
}

/* Reads to the end, and refuses another number of values than there are rows. */
static int check_count(filler *fill, cf_error *err)
{
    uint64_t rows = fill->draft->version.rows;
    int rc = 0;

    while (rc == 0 && !fill->ended)
        rc = read_more(fill, err);
    if (rc != 0 || fill->seen == rows)
        return rc;
    return cf_fail(
        err, -EINVAL,
        "%s: column %s, line %" PRIu64 ": %" PRIu64 " line%s for %" PRIu64
        " row%s; write one line for each row (\\N for a null), or add rows with >> %s.csv",
        fill->draft->name, fill->field->name, CF_MIN(rows, fill->seen) + 1, fill->seen,
        cf_plural(fill->seen), rows, cf_plural(rows), fill->draft->name);
}

/* Makes sure that a value is at hand. */
static int want_value(filler *fill, cf_error *err)
{
    int rc = 0;

    while (rc == 0 && fill->used == fill->incoming.rows)
        rc = fill->ended ? check_count(fill, err) : read_more(fill, err);
    return rc;
}

/* How many rows from `row`, before `end`, are deleted or live as it is. */
static uint32_t run_length(const cf_fragment *fragment, uint32_t row, uint32_t end)
{
    uint32_t next = fragment->deleted ? row + 1 : end;

    while (next < end && cf_bit_get(fragment->deleted, next) == cf_bit_get(fragment->deleted, row))
        next++;
    return next - row;
}

/* Fills the piece with the rows from `row`, until `end` or until it is large. */
static int gather_piece(filler *fill, uint32_t row, uint32_t end, cf_error *err)
{
    const cf_fragment *fragment = &fill->fragment;
    int rc = cf_check(err, cf_batch_reset(&fill->piece, fill->reader->schema));

    while (rc == 0 && row < end && cf_batch_bytes(&fill->piece) < CF_BATCH_BYTES) {
        uint32_t count = run_length(fragment, row, end);
        if (fragment->deleted && cf_bit_get(fragment->deleted, row)) {
            rc = cf_check(err, cf_vector_push_nulls(fill->piece.columns, count));
            fill->piece.rows += count;
        } else if ((rc = want_value(fill, err)) == 0) {
            count = CF_MIN(count, fill->incoming.rows - fill->used);
            rc = cf_check(err, cf_batch_append(&fill->piece, &fill->incoming, fill->used, count));
            fill->used += count;
        }
        row += count;
    }
    return rc;
}

static int note_piece(void *context, cf_encoded *column, uint32_t rows, cf_error *err)
{
    filler *fill = context;

    column->zone.fragment = fill->fragment.index;
    column->zone.start = fill->grid.rows;
    cf_block_sizes_add(&fill->grid, rows);
    int rc = cf_zones_add(&fill->zones, &column->zone);
    return cf_check(err,
                    rc < 0 ? rc : cf_buf_add(&fill->pages, &column->page, sizeof column->page));
}

/* Rewrites a column's chunk from the blocks of `coarse` to those of `fine`. */
static int split_chunk(cf_snapshot *draft, const cf_field *field, const cf_fragment *coarse,
                       const cf_fragment *fine, cf_error *err)
{
    cf_buf old = {0}, split = {0};
    int rc = cf_chunk_fetch(draft, field->id, coarse, &old, err);

    for (uint32_t i = 0, home = 0; rc == 0 && i < fine->block_count; i++) {
        const cf_block *block = &fine->blocks[i];
        home += block->start == coarse->blocks[home].start + coarse->blocks[home].rows;
        cf_page_ref page = ((const cf_page_ref *)old.data)[home];
        page.skip += block->start - coarse->blocks[home].start;
        if (block->rows != coarse->blocks[home].rows)
            rc = cf_block_remeasure(draft, field, fine, i, false, &page, err);
        if (rc == 0)
            rc = cf_check(err, cf_buf_add(&split, &page, sizeof page));
    }
    if (rc == 0)
        rc = cf_chunk_store(draft, field->id, fine, (const cf_page_ref *)split.data, err);
    cf_buf_free(&old);
    cf_buf_free(&split);
    return rc;
}

static int split_blocks(filler *fill, cf_error *err)
{
    const cf_schema *schema = fill->draft->schema;
    cf_fragment coarse = fill->fragment;
    int rc = cf_check(err, cf_block_sizes_finish(&fill->grid));

    fill->fragment = (cf_fragment){.index = coarse.index};
    if (rc == 0)
        rc = cf_fragment_regrid(fill->draft, &fill->fragment,
                                cf_bytes_of(fill->grid.runs.data, fill->grid.runs.len), err);
    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        if (&schema->fields[i] != fill->field && cf_field_has_pages(&schema->fields[i]))
            rc = split_chunk(fill->draft, &schema->fields[i], &coarse, &fill->fragment, err);
    cf_fragment_free(&coarse);
    return rc;
}

static int add_earlier(filler *fill, uint32_t column, cf_error *err)
{
    int rc = cf_chunk_fetch(fill->draft, column, &fill->fragment, &fill->pages, err);

    /* A damaged chunk must not keep the column from being written anew. */
    if (rc < 0)
        return rc == -EIO ? 0 : rc;
    return cf_check(err, cf_buf_add(&fill->earlier, fill->pages.data, fill->pages.len));
}

/* Loads the column's own chunk or, if it is new, those of others of its type. */
static int load_earlier(filler *fill, cf_error *err)
{
    const cf_schema *schema = fill->draft->schema;
    cf_type type = fill->zones.type;
    int rc = 0;

    cf_buf_clear(&fill->earlier);
    if (!cf_type_is_valueless(fill->field->type))
        return cf_cast_in_place(fill->field->type, type) ? add_earlier(fill, fill->field->id, err)
                                                         : 0;
    if (fill->fragment.block_count == 1 || cf_type_is_valueless(type))
        return 0;
    for (size_t i = 0, models = 0; rc == 0 && i < schema->count && models < MODELS_MAX; i++) {
        if (cf_type_equal(schema->fields[i].type, type)) {
            rc = add_earlier(fill, schema->fields[i].id, err);
            models++;
        }
    }
    return rc;
}

static int write_piece(filler *fill, uint32_t block, cf_error *err)
{
    const cf_fragment *fragment = &fill->fragment;
    const cf_page_ref *chunks = (const cf_page_ref *)fill->earlier.data;
    cf_page_ref pages[MODELS_MAX];
    cf_earlier_pages earlier = {pages, .block = block};

    if (fill->piece.rows == fragment->blocks[block].rows)
        for (size_t i = block; i < fill->earlier.len / sizeof *chunks; i += fragment->block_count)
            pages[earlier.count++] = chunks[i];
    earlier.retyped = !cf_type_is_valueless(fill->field->type) &&
                      !cf_type_equal(fill->field->type, fill->zones.type);
    /* The deleted row of a file may come back, and must then not have its old cell. */
    earlier.fragment = cf_schema_has_blobs(fill->draft->schema) ? NULL : fragment;
    return cf_page_writer_offer(fill->page_writer, &fill->piece, &earlier, err);
}

static int fill_fragment(filler *fill, uint64_t index, cf_error *err)
{
    cf_fragment *fragment = &fill->fragment;
    int rc = cf_fragment_load(fill->draft, index, fragment, err);

    if (rc == 0)
        rc = load_earlier(fill, err);
    cf_block_sizes_clear(&fill->grid);
    cf_buf_clear(&fill->pages);
    for (uint32_t row = 0, block = 0; rc == 0 && row < fragment->rows;) {
        uint32_t end = fragment->blocks[block].start + fragment->blocks[block].rows;
        rc = gather_piece(fill, row, end, err);
        row += fill->piece.rows;
        if (rc == 0)
            rc = write_piece(fill, block, err);
        block += row == end;
    }
    if (rc == 0)
        rc = cf_page_writer_drain(fill->page_writer, err);
    if (rc == 0 && fill->grid.blocks > fragment->block_count)
        rc = split_blocks(fill, err);
    if (rc != 0)
        return rc;
    return cf_chunk_store(fill->draft, fill->field->id, fragment,
                          (const cf_page_ref *)fill->pages.data, err);
}

static int fill_once(filler *fill, cf_error *err)
{
    int rc = cf_page_writer_new(fill->draft->store, note_piece, fill, &fill->page_writer, err);

    fill->seen = 0;
    cf_buf_clear(&fill->zones.packed);
    /* A reader's type is known only once it has read something. */
    if (rc == 0)
        rc = read_more(fill, err);
    fill->zones.type = rc == 0 ? fill->reader->schema->fields[0].type : fill->field->type;
    for (uint64_t i = 0; rc == 0 && i < fill->draft->version.fragments; i++)
        rc = fill_fragment(fill, i, err);
    if (rc == 0 && (rc = check_count(fill, err)) == 0)
        rc = cf_page_writer_hand_over(fill->page_writer, fill->txn, err);
    cf_page_writer_free(fill->page_writer);
    return rc;
}

int cf_column_set_values(cf_txn *txn, uint32_t id, cf_reader *values, cf_error *err)
{
    filler fill = {txn, cf_txn_snapshot(txn), .reader = values};
    int rc = cf_draft_field(fill.draft, id, &fill.field, err);

    cf_draft_replaces(fill.draft, id);
    if (rc == 0 && (rc = cf_tail_flush(txn, err)) == 0)
        while ((rc = fill_once(&fill, err)) == RESTART)
            continue;
    if (rc == 0)
        rc = cf_check(err, cf_schema_retype(fill.draft->schema, fill.field, fill.zones.type));
    if (rc == 0)
        rc = cf_zonemap_store(fill.draft, fill.field, 0, &fill.zones, err);
    if (rc == 0)
        rc = cf_sums_update(fill.draft, id, 0, fill.draft->version.fragments, err);
    cf_batch_free(&fill.incoming);
    cf_batch_free(&fill.piece);
    cf_fragment_free(&fill.fragment);
    cf_buf_free(&fill.grid.runs);
    cf_buf_free(&fill.pages);
    cf_buf_free(&fill.earlier);
    cf_buf_free(&fill.zones.packed);
    return rc;
}
