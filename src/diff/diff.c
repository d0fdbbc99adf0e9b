/* The rows that blocks.c leaves are joined on their key, which without one is the whole row. What
 * does not cancel out is sorted by address and spooled. */
#include "src/diff/diff.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codec/core/order.h"
#include "src/blob/entry.h"
#include "src/diff/files.h"
#include "src/keyed/batch_spool.h"

#define CHANGE_COLUMN "change"

typedef enum change_kind { REMOVED, ADDED, BEFORE, AFTER } change_kind;

struct cf_diff {
    cf_reader reader;
    cf_batch_spool spool;
    cf_batch_replay replay;
    cf_diff_summary summary;
};

typedef struct differ {
    cf_diff *diff;
    const cf_diff_options *options;
    cf_diff_columns columns;
    size_t *key; /* positions; NULL for whole rows */
    size_t key_count;
    size_t path; /* the position of `path` beside files, or SIZE_MAX */
    cf_join join;
    cf_sorter changes; /* records: for each row, a change_kind and its sized cells */
    cf_buf hashes, record, rows;
    cf_batch batch;
} differ;

static int find_key(differ *d, cf_error *err)
{
    static const char *const path_key[] = {CF_PATH_COLUMN};
    const cf_schema *schema = &d->columns.schema;
    cf_snapshot **sides = d->columns.sides;
    const cf_field *path = cf_schema_find(schema, CF_PATH_COLUMN);
    bool has_files = path && (cf_schema_has_blobs(cf_snapshot_schema(sides[CF_JOIN_OLD])) ||
                              cf_schema_has_blobs(cf_snapshot_schema(sides[CF_JOIN_NEW])));
    const char *const *names = d->options->key_count ? d->options->key : path_key;

    d->path = has_files ? (size_t)(path - schema->fields) : SIZE_MAX;
    d->key_count = d->options->key_count ? d->options->key_count : has_files;
    if (d->key_count && !(d->key = calloc(d->key_count, sizeof *d->key)))
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; i < d->key_count; i++) {
        const cf_field *field = cf_schema_find(schema, names[i]);
        d->key[i] = field ? (size_t)(field - schema->fields) : 0;
        for (cf_join_side side = 0; side < CF_JOIN_SIDES; side++) {
            const cf_version *version = cf_snapshot_version(sides[side]);
            if (!field || (!d->columns.each[d->key[i]].fields[side] && version->rows &&
                           d->options->key_count))
                return cf_fail(err, -ENOENT, "%s: version %lld has no column %s for the key",
                               cf_snapshot_name(sides[side]), (long long)version->number, names[i]);
        }
    }
    return 0;
}

static int join_block(void *context, const cf_diff_block *block, cf_error *err)
{
    differ *d = context;
    const cf_batch *rows = block->rows;
    int rc = cf_check(err, cf_buf_reserve(&d->hashes, rows->rows * sizeof(uint64_t)));
    uint64_t *hashes = (uint64_t *)d->hashes.data;

    if (rc == 0 && d->path != SIZE_MAX)
        rc = cf_diff_hash_files(&d->columns, d->path, block, err);
    if (rc == 0)
        cf_row_hash(rows, d->join.key, hashes);
    for (uint32_t row = 0; rc == 0 && row < rows->rows; row++)
        rc = cf_join_add(&d->join, block->side, block->address + block->positions[row], rows, row,
                         hashes[row], d->key ? rows->count : 0, err);
    return rc;
}

/* A type that turns out not to hold some value gives way to the next, and the walk starts again. */
static int join_blocks(differ *d, cf_error *err)
{
    cf_idset changed_paths = {0};
    cf_diff_walk walk = {&d->columns, &changed_paths, d->path, join_block, .context = d};
    int rc = d->path == SIZE_MAX ? 0 : cf_diff_changed_paths(&d->columns, &changed_paths, err);

    d->join = cf_join_on(d->diff->spool.store,
                         (cf_row_columns){d->key, d->key ? d->key_count : d->columns.schema.count});
    while (rc == 0 && (rc = cf_diff_walk_blocks(&walk, err)) == -ERANGE &&
           cf_diff_columns_widen(&d->columns, walk.misfit)) {
        cf_join_free(&d->join);
        rc = 0;
    }
    cf_idset_free(&changed_paths);
    return rc;
}

static cf_bytes cells_of(const differ *d, const cf_join_row *row)
{
    return d->key ? row->cells : row->key;
}

static void add_line(differ *d, change_kind kind, const cf_join_row *row)
{
    cf_buf_byte(&d->record, kind);
    cf_buf_sized(&d->record, cells_of(d, row).at, cells_of(d, row).left);
}

/* Notes that `old` became `new`. Either may be NULL. */
static int emit(differ *d, const cf_join_row *old, const cf_join_row *new, cf_error *err)
{
    cf_diff_summary *summary = &d->diff->summary;

    ++*(!old ? &summary->added : !new ? &summary->removed : &summary->changed);
    if (d->options->counts_only)
        return 0;
    cf_buf_clear(&d->record);
    if (old)
        add_line(d, new ? BEFORE : REMOVED, old);
    if (new)
        add_line(d, old ? AFTER : ADDED, new);
    if (d->record.failed)
        return cf_check(err, -ENOMEM);
    return cf_sorter_add(&d->changes, new ? 2 * new->number + 1 : 2 * old->number,
                         cf_bytes_of(d->record.data, d->record.len), err);
}

static int compare_cells(const cf_join_row *a, const cf_join_row *b)
{
    return cf_order_bytes(a->cells.at, a->cells.left, b->cells.at, b->cells.left);
}

static int compare_rows(const void *left, const void *right)
{
    const cf_join_row *a = left, *b = right;
    int order = compare_cells(a, b);

    return order ? order : (a->number > b->number) - (a->number < b->number);
}

/* Cancels each row against an equal one of the other side, and emits the rest. */
static int cancel_equal_rows(differ *d, const cf_join_match *match, cf_error *err)
{
    size_t olds = match->count[CF_JOIN_OLD], news = match->count[CF_JOIN_NEW];

    cf_buf_clear(&d->rows);
    int rc = cf_check(
        err, cf_buf_add(&d->rows, match->rows[CF_JOIN_OLD], (olds + news) * sizeof(cf_join_row)));
    if (rc < 0)
        return rc;
    cf_join_row *old = (cf_join_row *)d->rows.data, *new = old + olds;
    if (d->key) {
        qsort(old, olds, sizeof *old, compare_rows);
        qsort(new, news, sizeof *new, compare_rows);
    }
    for (size_t i = 0, j = 0; rc == 0 && (i < olds || j < news);) {
        int order = i == olds ? 1 : j == news ? -1 : compare_cells(&old[i], &new[j]);
        if (order)
            rc = emit(d, order < 0 ? &old[i] : NULL, order > 0 ? &new[j] : NULL, err);
        d->diff->summary.unkeyed += order && d->key;
        i += order <= 0;
        j += order >= 0;
    }
    return rc;
}

static int take_match(void *context, const cf_join_match *match, cf_error *err)
{
    differ *d = context;
    const cf_join_row *old = match->count[CF_JOIN_OLD] ? match->rows[CF_JOIN_OLD] : NULL;
    const cf_join_row *new = match->count[CF_JOIN_NEW] ? match->rows[CF_JOIN_NEW] : NULL;

    if (!d->key || match->count[CF_JOIN_OLD] > 1 || match->count[CF_JOIN_NEW] > 1 ||
        cf_row_has_null((old ? old : new)->key))
        return cancel_equal_rows(d, match, err);
    return old && new &&compare_cells(old, new) == 0 ? 0 : emit(d, old, new, err);
}

static int flush_batch(differ *d, cf_error *err)
{
    int rc = cf_batch_spool_add(&d->diff->spool, &d->batch, err);

    return rc < 0 ? rc : cf_check(err, cf_batch_reset(&d->batch, &d->diff->spool.schema));
}

static int spool_changes(void *context, const cf_sorted *group, cf_error *err)
{
    static const char *const words[] = {"removed", "added", "before", "after"};
    differ *d = context;
    int rc = 0;

    for (uint32_t i = 0; rc == 0 && i < group->count; i++)
        for (cf_bytes *record = &group->records[i]; rc == 0 && record->left;) {
            const char *word = words[cf_bytes_byte(record) % CF_COUNT(words)];
            if ((rc = cf_vector_push(d->batch.columns, word, strlen(word))) == 0)
                rc = cf_row_decode(cf_bytes_sized(record), &d->batch, 1);
            rc = rc == 0 && d->batch.rows == CF_PAGE_ROWS ? flush_batch(d, err) : cf_check(err, rc);
        }
    return rc < 0 ? rc : flush_batch(d, err);
}

/* The table's own column called `change` gives way, as a repeated name does in an import. */
static int name_columns(const differ *d, cf_schema *out)
{
    int rc = cf_schema_copy(out, &d->columns.schema);
    cf_field *taken = cf_schema_find(out, CHANGE_COLUMN);

    for (unsigned n = 2; taken && cf_schema_find(&d->columns.schema, taken->name); n++)
        snprintf(taken->name, sizeof taken->name, CHANGE_COLUMN "_%u", n);
    return rc < 0 ? rc
                  : cf_schema_insert(
                        out, 0, &(cf_field){.name = CHANGE_COLUMN, .type = {.kind = CF_STRING}});
}

static int run(differ *d, cf_error *err)
{
    cf_schema *schema = &d->diff->spool.schema;
    int rc = cf_diff_columns_pair(&d->columns, &d->diff->summary.columns, err);

    if (rc < 0 || (rc = find_key(d, err)) < 0 || (rc = join_blocks(d, err)) < 0 ||
        (rc = cf_join_drain(&d->join, take_match, d, err)) < 0)
        return rc;
    cf_join_free(&d->join);
    if ((rc = name_columns(d, schema)) == 0)
        rc = cf_batch_reset(&d->batch, schema);
    return rc < 0 ? cf_check(err, rc) : cf_sorter_drain(&d->changes, spool_changes, d, err);
}

static int take_readable(void *number, const cf_version *version, const char *detail, cf_error *err)
{
    (void)detail, (void)err;
    if (version->op != CF_OP_DROP)
        *(int64_t *)number = version->number;
    return version->op != CF_OP_DROP;
}

static int open_sides(cf_diff_side from, cf_diff_side to, differ *d, cf_error *err)
{
    cf_snapshot **out = d->columns.sides;
    int rc = cf_snapshot_open(to.store, to.dataset, to.version, &out[CF_JOIN_NEW], err);

    if (rc == 0 && !from.version && from.store == to.store &&
        strcmp(from.dataset, to.dataset) == 0) {
        const cf_version *newer = cf_snapshot_version(out[CF_JOIN_NEW]);
        rc = cf_catalog_versions(cf_store_manifest(to.store), newer->dataset, newer->number - 1,
                                 take_readable, &from.version, err);
        if (rc == 0 && !from.version)
            rc = cf_fail(err, -ENOENT, "%s: there is no version before %lld to compare it with",
                         to.dataset, (long long)newer->number);
        if (from.version < newer->number - 1)
            d->diff->summary.stand_in = from.version;
    }
    return rc < 0
               ? rc
               : cf_snapshot_open(from.store, from.dataset, from.version, &out[CF_JOIN_OLD], err);
}

int cf_diff_open(cf_diff_side from, cf_diff_side to, const cf_diff_options *options, cf_diff **out,
                 cf_error *err)
{
    differ d = {calloc(1, sizeof *d.diff), options, .path = SIZE_MAX};

    *out = NULL;
    if (!d.diff)
        return cf_check(err, -ENOMEM);
    d.changes.store = d.diff->spool.store = to.store;
    int rc = open_sides(from, to, &d, err);
    if (rc == 0)
        rc = run(&d, err);
    for (cf_join_side side = 0; side < CF_JOIN_SIDES; side++)
        cf_snapshot_close(d.columns.sides[side]);
    cf_diff_columns_free(&d.columns);
    cf_join_free(&d.join);
    cf_sorter_free(&d.changes);
    cf_buf_free(&d.hashes);
    cf_buf_free(&d.record);
    cf_buf_free(&d.rows);
    cf_batch_free(&d.batch);
    free(d.key);
    if (rc < 0)
        cf_diff_free(d.diff);
    else
        *out = d.diff;
    return rc;
}

const cf_diff_summary *cf_diff_summary_of(const cf_diff *diff)
{
    return &diff->summary;
}

static int next_rows(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    cf_reader *replay = &((cf_diff *)reader)->replay.reader;

    return replay->next(replay, batch, err);
}

static void close_rows(cf_reader *reader)
{
    cf_diff_free((cf_diff *)reader);
}

cf_reader *cf_diff_rows(cf_diff *diff)
{
    cf_batch_replay_start(&diff->replay, &diff->spool, 0, diff->spool.schema.count);
    diff->reader =
        (cf_reader){.schema = &diff->spool.schema, .next = next_rows, .close = close_rows};
    return &diff->reader;
}

void cf_diff_free(cf_diff *diff)
{
    if (!diff)
        return;
    cf_batch_spool_free(&diff->spool);
    cf_buf_free(&diff->summary.columns);
    free(diff);
}
