#include "src/blob/cells.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/blob/entry.h"
#include "src/blob/piece.h"
#include "src/blob/recipe.h"
#include "src/blob/transfer.h"

/* A job ends with the first bundle that takes it past this many bytes. */
#define JOB_BYTES ((size_t)256 << 10)

/* Returns 1, 0 if the cell is null, or -errno. */
static int find_cell(cf_item_finder *finder, const cf_vector *paths, uint32_t row, cf_entry *out,
                     cf_error *err)
{
    cf_bytes path = {0};

    if (paths->type.kind != CF_STRING || cf_vector_is_null(paths, row))
        return 0;
    path.at = cf_vector_at(paths, row, &path.left);
    int rc = cf_entry_finder_find(finder, path, out, err);
    return rc <= 0 ? rc : !S_ISDIR(out->mode);
}

int cf_cells_sizes(cf_snapshot *snapshot, uint32_t column, const cf_vector *paths, uint64_t *sizes,
                   cf_error *err)
{
    cf_item_finder finder = cf_entry_finder(snapshot, column);
    cf_entry entry;
    int rc = 0;

    cf_packed_reader_expect(&finder.reader, paths->count);
    for (uint32_t row = 0; rc >= 0 && row < paths->count; row++) {
        rc = find_cell(&finder, paths, row, &entry, err);
        sizes[row] = rc == 1 ? entry.size : CF_CELL_NULL;
    }
    cf_item_finder_free(&finder);
    return CF_MIN(rc, 0);
}

/* A piece, and where its bytes go among the vector's. */
typedef struct wanted {
    cf_piece piece;
    uint32_t row, at;
} wanted;

typedef struct job {
    cf_task task;
    cf_store *store;
    const wanted *next, *end;
    uint8_t *values;
    int rc;
    cf_error err;
} job;

typedef struct batch {
    const cf_vector *paths;
    cf_vector *out;
    cf_pieces pieces;
    cf_buf wanted;
    cf_ordered queue;
} batch;

static int fail_in_row(const cf_vector *paths, uint32_t row, int rc, cf_error *err)
{
    size_t len = 0;
    const uint8_t *path = rc < 0 ? cf_vector_at(paths, row, &len) : NULL;

    return rc < 0 ? cf_fail_in(err, rc, "file %.*s", (int)len, path) : rc;
}

/* Adds a value of this size, whose bytes are left for later. */
static int push_room(cf_vector *out, uint64_t size, cf_error *err)
{
    size_t used = cf_vector_bytes(out);
    int rc = size > INT32_MAX - used ? -E2BIG : cf_vector_reserve(out, out->count + 1, used + size);

    if (rc == 0 && (rc = cf_vector_push(out, "", 0)) == 0)
        out->offsets[out->count] = (int32_t)(used + size);
    return cf_check(err, rc);
}

static int want_content(batch *b, uint32_t row, const cf_entry *entry, cf_error *err)
{
    size_t used = cf_vector_bytes(b->out);
    cf_recipe recipe = {0};
    int rc = push_room(b->out, entry->size, err);

    if (rc == 0)
        rc = cf_recipe_open(b->pieces.store, entry->content, entry->size, &recipe, err);
    if (rc == 0 && cf_recipe_start(&recipe, recipe.count) != entry->size)
        rc = cf_fail(err, -EIO, "its content is not as long as its entry says");
    for (size_t i = 0; rc == 0 && i < recipe.count; i++) {
        cf_part part = cf_recipe_part(&recipe, i);
        uint64_t start = cf_recipe_start(&recipe, i);
        wanted w = {.row = row, .at = (uint32_t)(used + start)};
        if (!part.piece)
            memset((uint8_t *)b->out->values + w.at, 0, part.end - start);
        else if ((rc = cf_piece_get(&b->pieces, part.piece, part.end - start, &w.piece, err)) == 0)
            rc = cf_check(err, cf_buf_add(&b->wanted, &w, sizeof w));
    }
    cf_recipe_close(&recipe);
    return rc;
}

static int compare_bundles(const void *left, const void *right)
{
    const cf_bundle *a = &((const wanted *)left)->piece.bundle,
                    *b = &((const wanted *)right)->piece.bundle;

    return a->file != b->file ? (a->file > b->file) - (a->file < b->file)
                              : (a->offset > b->offset) - (a->offset < b->offset);
}

static void run_job(cf_task *task)
{
    job *j = (job *)task;
    cf_pieces pieces = cf_pieces_of(j->store, CF_EPOCH_OF_READERS);

    cf_datafile_run(true);
    while (j->next < j->end &&
           (j->rc = cf_piece_read(&pieces, &j->next->piece, j->values + j->next->at, &j->err)) == 0)
        j->next++;
    cf_datafile_run(false);
    cf_pieces_free(&pieces);
}

static int take_job(batch *b, cf_error *err)
{
    const job *j = cf_ordered_take(&b->queue);

    if (j->rc < 0 && err)
        *err = j->err;
    return j->rc < 0 ? fail_in_row(b->paths, j->next->row, j->rc, err) : 0;
}

static void release_job(void *object)
{
    (void)object;
}

/* Reads the pieces in the order in which they lie. Only its own thread may read a draft. */
static int read_wanted(batch *b, bool pooled, cf_error *err)
{
    wanted *all = (wanted *)b->wanted.data;
    size_t count = b->wanted.len / sizeof *all, sorted = 1;

    while (sorted < count && compare_bundles(&all[sorted - 1], &all[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        qsort(all, count, sizeof *all, compare_bundles);
    int rc = cf_check(err, cf_ordered_open(&b->queue, 2 * (size_t)cf_pool_threads(), sizeof(job)));
    for (size_t first = 0, end = 0; rc == 0 && first < count; first = end) {
        for (size_t bytes = 0;
             end < count && (bytes < JOB_BYTES || compare_bundles(&all[end - 1], &all[end]) == 0);
             end++)
            bytes += all[end].piece.size;
        if (!cf_ordered_vacant(&b->queue) && (rc = take_job(b, err)) < 0)
            break;
        job *j = cf_ordered_vacant(&b->queue);
        *j = (job){.store = b->pieces.store,
                   .next = all + first,
                   .end = all + end,
                   .values = b->out->values};
        cf_ordered_add(&b->queue, run_job, pooled && end - first < count, 0);
    }
    while (rc == 0 && cf_ordered_count(&b->queue) > 0)
        rc = take_job(b, err);
    cf_ordered_close(&b->queue, release_job);
    return rc;
}

int cf_cells_read(cf_snapshot *snapshot, uint32_t column, const cf_vector *paths, uint32_t first,
                  uint32_t count, cf_vector *out, cf_error *err)
{
    batch b = {paths, out,
               .pieces = cf_pieces_of(cf_snapshot_store(snapshot), CF_EPOCH_OF_READERS)};
    cf_item_finder finder = cf_entry_finder(snapshot, column);
    cf_entry entry;

    cf_packed_reader_expect(&finder.reader, count);
    cf_packed_reader_expect(&b.pieces.records, count);
    cf_vector_reset(out, (cf_type){.kind = CF_BLOB});
    int rc = cf_check(err, cf_vector_reserve(out, count, 0));
    if (rc == 0)
        rc = cf_check(err, cf_buf_reserve(&b.wanted, count * sizeof(wanted)));
    for (uint32_t row = first; rc == 0 && row < first + count; row++) {
        rc = find_cell(&finder, paths, row, &entry, err);
        if (rc == 0)
            rc = cf_check(err, cf_vector_push_nulls(out, 1));
        else if (rc == 1)
            rc = fail_in_row(paths, row, want_content(&b, row, &entry, err), err);
    }
    if (rc == 0)
        rc = read_wanted(&b, !cf_snapshot_is_draft(snapshot), err);
    cf_item_finder_free(&finder);
    cf_pieces_free(&b.pieces);
    cf_buf_free(&b.wanted);
    return rc;
}

/* A cell is a varint, 0 for null or its size plus 1, and then its content's description. */
int cf_cells_describe(cf_snapshot *snapshot, uint32_t column, const cf_vector *paths, cf_buf *out,
                      uint64_t *bytes, cf_error *err)
{
    cf_pieces pieces = cf_pieces_of(cf_snapshot_store(snapshot), CF_EPOCH_OF_READERS);
    cf_item_finder finder = cf_entry_finder(snapshot, column);
    cf_entry entry;
    int rc = 0;

    for (uint32_t row = 0; rc == 0 && row < paths->count; row++) {
        rc = find_cell(&finder, paths, row, &entry, err);
        cf_buf_varint(out, rc == 1 ? entry.size + 1 : 0);
        if (rc == 1) {
            *bytes += entry.size;
            rc = fail_in_row(
                paths, row, cf_content_describe(&pieces, entry.content, entry.size, out, err), err);
        }
    }
    cf_item_finder_free(&finder);
    cf_pieces_free(&pieces);
    return rc == 0 && out->failed ? cf_check(err, -ENOMEM) : rc;
}

int cf_cells_read_described(cf_store *store, cf_bytes *in, uint32_t count, cf_vector *out,
                            cf_error *err)
{
    cf_pieces pieces = cf_pieces_of(store, CF_EPOCH_OF_READERS);

    cf_vector_reset(out, (cf_type){.kind = CF_BLOB});
    int rc = cf_check(err, cf_vector_reserve(out, 0, 0));
    while (rc == 0 && out->count < count) {
        uint64_t size = cf_bytes_varint(in);
        size_t used = cf_vector_bytes(out);
        if (in->failed)
            rc = cf_fail(err, -EINVAL, "the description of a file is cut short");
        else if (size == 0)
            rc = cf_check(err, cf_vector_push_nulls(out, 1));
        else if ((rc = push_room(out, size - 1, err)) == 0)
            rc = cf_content_read_described(&pieces, in, (uint8_t *)out->values + used, size - 1,
                                           err);
    }
    cf_pieces_free(&pieces);
    return rc;
}

static int tally_entry(void *tally, const char *path, const cf_entry *entry, cf_error *err)
{
    (void)path;
    return cf_tally_add(tally, entry->content, err);
}

int cf_cells_stored(cf_snapshot *snapshot, uint32_t column, uint64_t *bytes, cf_error *err)
{
    cf_tally *tally = NULL;

    int rc = cf_tally_new(cf_snapshot_store(snapshot), &tally, err);
    if (rc == 0)
        rc = cf_entry_walk(snapshot, column, "", tally_entry, tally, err);
    if (rc == 0)
        *bytes = cf_tally_bytes(tally);
    cf_tally_free(tally);
    return rc;
}
