#include "src/diff/blocks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "codec/text/cast.h"
#include "src/base/cancel.h"
#include "src/base/ordered.h"
#include "src/table/layout/layout.h"

/* Each may hold two whole blocks. */
#define JOBS_MAX 8

/* One side's block, if it has one at the job's address. */
typedef struct half {
    uint32_t rows; /* 0 if it has none */
    uint8_t live[CF_PAGE_ROWS / 8];
    cf_page_ref *pages; /* for each column */
    cf_vector values;
    uint32_t positions[CF_PAGE_ROWS];
    cf_batch differing;
} half;

typedef struct job {
    cf_task task;
    const cf_diff_walk *walk;
    uint64_t address;
    half halves[CF_JOIN_SIDES];
    uint8_t differs[CF_PAGE_ROWS / 8];
    cf_vector stored;
    size_t column; /* that was read last */
    int rc;
    cf_error err;
} job;

/* One side's place among its blocks. */
typedef struct cursor {
    cf_snapshot *snapshot;
    uint64_t next_fragment;
    cf_fragment fragment;
    uint32_t block;
    cf_buf pages; /* of cf_page_ref: each column's in turn */
} cursor;

uint64_t cf_diff_path_hash(const void *path, size_t len)
{
    return XXH3_64bits(path, len) | 1;
}

/* Reads a column's listed rows, or all if `wanted` is NULL, in the common type. */
static int read_column(job *work, cf_join_side side, size_t column, const uint32_t *wanted,
                       uint32_t count, cf_vector *out)
{
    const cf_diff_columns *columns = work->walk->columns;
    const cf_field *field = columns->each[column].fields[side];
    const half *block = &work->halves[side];
    cf_type type = columns->schema.fields[column].type,
            own = field && !cf_diff_is_blob(field) ? field->type : type;
    cf_store *store = cf_snapshot_store(columns->sides[side]);
    cf_vector *into = cf_type_equal(own, type) ? out : &work->stored;
    uint32_t misfit;

    work->column = column;
    int rc = wanted
                 ? cf_page_read_rows(store, &block->pages[column], block->rows, own, wanted, count,
                                     into, &work->err)
                 : cf_page_read(store, &block->pages[column], block->rows, own, into, &work->err);
    if (rc == 0 && into != out)
        rc = cf_check(&work->err, cf_cast(into, type, out, &misfit));
    if (rc == 0)
        cf_floats_unify(out, false);
    return cf_fail_in(&work->err, rc, "%s: column %s", cf_snapshot_name(columns->sides[side]),
                      columns->schema.fields[column].name);
}

static bool shares_page(const job *work, size_t column)
{
    const cf_page_ref *a = &work->halves[CF_JOIN_OLD].pages[column],
                      *b = &work->halves[CF_JOIN_NEW].pages[column];

    if (a->held || b->held || a->size != b->size)
        return false;
    return a->size == 0 || (a->file == b->file && a->offset == b->offset && a->skip == b->skip);
}

static int compare_column(job *work, size_t column)
{
    half *old = &work->halves[CF_JOIN_OLD], *new = &work->halves[CF_JOIN_NEW];
    int rc = read_column(work, CF_JOIN_OLD, column, NULL, 0, &old->values);

    if (rc == 0)
        rc = read_column(work, CF_JOIN_NEW, column, NULL, 0, &new->values);
    for (uint32_t row = 0; rc == 0 && row < old->rows; row++)
        if (!cf_vector_same_value(&old->values, row, &new->values, row))
            cf_bit_set(work->differs, row);
    return rc;
}

static int find_changed_paths(job *work)
{
    cf_vector *paths = &work->halves[CF_JOIN_NEW].values;
    int rc = read_column(work, CF_JOIN_NEW, work->walk->path, NULL, 0, paths);

    for (uint32_t row = 0; rc == 0 && row < paths->count; row++) {
        size_t len;
        const uint8_t *path = cf_vector_at(paths, row, &len);
        if (cf_idset_has(work->walk->changed_paths, cf_diff_path_hash(path, len)))
            cf_bit_set(work->differs, row);
    }
    return rc;
}

static int find_differing(job *work)
{
    const half *old = &work->halves[CF_JOIN_OLD], *new = &work->halves[CF_JOIN_NEW];
    bool paired = old->rows && new->rows;
    int rc = 0;

    for (size_t i = 0; i < sizeof work->differs; i++)
        work->differs[i] = paired ? old->live[i] ^ new->live[i] : 0xff;
    for (size_t i = 0; rc == 0 && paired && i < work->walk->columns->schema.count; i++)
        if (!shares_page(work, i))
            rc = compare_column(work, i);
    return rc == 0 && paired && work->walk->changed_paths->count ? find_changed_paths(work) : rc;
}

static int gather_differing(job *work, cf_join_side side)
{
    half *block = &work->halves[side];
    cf_batch *out = &block->differing;
    int rc = cf_check(&work->err, cf_batch_reset(out, &work->walk->columns->schema));

    for (uint32_t row = 0; rc == 0 && row < block->rows; row++)
        if (cf_bit_get(work->differs, row) && cf_bit_get(block->live, row))
            block->positions[out->rows++] = row;
    for (size_t i = 0; rc == 0 && out->rows && i < out->count; i++)
        rc = read_column(work, side, i, out->rows < block->rows ? block->positions : NULL,
                         out->rows, &out->columns[i]);
    return rc;
}

static void run_job(cf_task *task)
{
    job *work = (job *)task;

    work->rc = find_differing(work);
    for (cf_join_side side = 0; work->rc == 0 && side < CF_JOIN_SIDES; side++)
        work->rc = gather_differing(work, side);
}

static void release_job(void *context)
{
    job *work = context;

    for (cf_join_side side = 0; side < CF_JOIN_SIDES; side++) {
        free(work->halves[side].pages);
        cf_vector_free(&work->halves[side].values);
        cf_batch_free(&work->halves[side].differing);
    }
    cf_vector_free(&work->stored);
}

static int load_fragment(cursor *at, const cf_diff_columns *columns, cf_join_side side,
                         cf_error *err)
{
    int rc = cf_fragment_load(at->snapshot, at->next_fragment++, &at->fragment, err);
    size_t blocks = at->fragment.block_count,
           bytes = (columns->schema.count * blocks + 1) * sizeof(cf_page_ref);

    at->block = 0;
    if (rc < 0 || (rc = cf_check(err, cf_buf_reserve(&at->pages, bytes))) < 0)
        return rc;
    cf_page_ref *pages = memset(at->pages.data, 0, bytes);
    for (size_t i = 0; rc == 0 && i < columns->schema.count; i++) {
        const cf_field *field = columns->each[i].fields[side];
        if (field && !cf_diff_is_blob(field))
            rc = cf_chunk_load(at->snapshot, field->id, &at->fragment, pages + i * blocks, err);
    }
    return rc;
}

/* Gives the address of the cursor's block, or UINT64_MAX at the end. */
static int peek(cursor *at, const cf_diff_columns *columns, cf_join_side side, uint64_t *address,
                cf_error *err)
{
    int rc = 0;

    while (rc == 0 && at->block == at->fragment.block_count &&
           at->next_fragment < cf_fragment_count(at->snapshot))
        rc = load_fragment(at, columns, side, err);
    bool ended = rc < 0 || at->block == at->fragment.block_count;
    *address = ended ? UINT64_MAX : at->fragment.address + at->fragment.blocks[at->block].start;
    return rc;
}

static int take_block(cursor *at, size_t columns, half *out)
{
    const cf_fragment *fragment = &at->fragment;
    const cf_block *block = &fragment->blocks[at->block];

    if (!out->pages && !(out->pages = calloc(columns + 1, sizeof *out->pages)))
        return -ENOMEM;
    for (size_t i = 0; i < columns; i++)
        out->pages[i] =
            ((const cf_page_ref *)at->pages.data)[i * fragment->block_count + at->block];
    out->rows = block->rows;
    memset(out->live, 0xff, sizeof out->live);
    for (uint32_t row = 0; block->live < block->rows && row < block->rows; row++)
        if (cf_bit_get(fragment->deleted, block->start + row))
            cf_bit_clear(out->live, row);
    at->block++;
    return 0;
}

/* Sets up the job for the next block of either side, or of both if they cover the same addresses.
 * Returns 1, 0 at the end, or -errno. */
static int next_job(const cf_diff_walk *walk, cursor at[CF_JOIN_SIDES], job *work, cf_error *err)
{
    cursor *old = &at[CF_JOIN_OLD], *new = &at[CF_JOIN_NEW];
    uint64_t addresses[CF_JOIN_SIDES];
    int rc = cf_cancel_check(err);

    for (cf_join_side side = 0; rc == 0 && side < CF_JOIN_SIDES; side++)
        rc = peek(&at[side], walk->columns, side, &addresses[side], err);
    if (rc < 0 ||
        (work->address = CF_MIN(addresses[CF_JOIN_OLD], addresses[CF_JOIN_NEW])) == UINT64_MAX)
        return rc;
    if (addresses[CF_JOIN_OLD] == addresses[CF_JOIN_NEW] &&
        old->fragment.blocks[old->block].rows != new->fragment.blocks[new->block].rows)
        addresses[CF_JOIN_NEW] = UINT64_MAX;
    work->walk = walk;
    for (cf_join_side side = 0; rc == 0 && side < CF_JOIN_SIDES; side++) {
        work->halves[side].rows = 0;
        if (addresses[side] == work->address)
            rc = cf_check(err,
                          take_block(&at[side], walk->columns->schema.count, &work->halves[side]));
    }
    return rc < 0 ? rc : 1;
}

static int deliver(cf_diff_walk *walk, job *work, cf_error *err)
{
    int rc = work->rc < 0 ? cf_fail(err, work->rc, "%s", work->err.message) : 0;

    walk->misfit = work->column;
    for (cf_join_side side = 0; rc == 0 && side < CF_JOIN_SIDES; side++) {
        half *block = &work->halves[side];
        if (block->differing.rows)
            rc = walk->visit(
                walk->context,
                &(cf_diff_block){side, &block->differing, work->address, block->positions}, err);
    }
    return rc;
}

int cf_diff_walk_blocks(cf_diff_walk *walk, cf_error *err)
{
    cursor at[CF_JOIN_SIDES] = {{.snapshot = walk->columns->sides[CF_JOIN_OLD]},
                                {.snapshot = walk->columns->sides[CF_JOIN_NEW]}};
    cf_ordered queue;
    int rc = cf_check(
        err, cf_ordered_open(&queue, CF_MIN(2 * cf_pool_threads(), JOBS_MAX), sizeof(job)));
    bool more = true;

    while (rc == 0 && (more || cf_ordered_count(&queue))) {
        job *work = more ? cf_ordered_vacant(&queue) : NULL;
        if (!work) {
            rc = deliver(walk, cf_ordered_take(&queue), err);
        } else if ((more = (rc = next_job(walk, at, work, err)) == 1)) {
            cf_ordered_add(&queue, run_job, true, 0);
            rc = 0;
        }
    }
    cf_ordered_close(&queue, release_job);
    for (cf_join_side side = 0; side < CF_JOIN_SIDES; side++) {
        cf_fragment_free(&at[side].fragment);
        cf_buf_free(&at[side].pages);
    }
    return rc;
}
