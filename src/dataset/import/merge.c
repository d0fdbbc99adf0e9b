/* The new rows go to a join, with those stored keys whose hash is among theirs. The matches are
 * then sorted by address, so that no page is written twice. */
#include "src/dataset/import/merge.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "src/dataset/rows.h"
#include "src/format/report.h"
#include "src/keyed/join.h"
#include "src/query/scan.h"
#include "src/table/write/modify.h"
#include "src/table/write/stage.h"
#include "src/table/write/widen.h"

/* The filter has this many bits for each new row, up to 2^FILTER_BITS_MAX in all. */
#define FILTER_SPREAD_BITS 8
#define FILTER_BITS_MAX 28

typedef struct merger {
    cf_change *change;
    cf_key_merge *merge;
    cf_schema schema; /* the new rows' columns, as the dataset has them */
    size_t *key;      /* positions in it */
    cf_join join;
    cf_sorter matches;
    uint8_t *filter; /* a bit for the top of each new key's hash */
    unsigned filter_bits;
    uint8_t *matched; /* a bit for each new row */
    uint64_t match_count;
    cf_batch batch;
    cf_vector fitted;
    cf_buf hashes;
} merger;

static cf_reader *replay_all(cf_batch_replay *replay, const merger *m)
{
    return cf_batch_replay_start(replay, m->merge->rows, 0, m->merge->rows->schema.count);
}

static int find_key(merger *m, cf_error *err)
{
    const cf_schema *given = &m->merge->rows->schema, *stored = cf_txn_schema(m->change->txn);

    for (size_t i = 0; i < m->merge->key_count; i++) {
        const char *name = m->merge->key[i];
        const cf_field *field = cf_schema_find(given, name);
        if (!field || (stored->count && !cf_schema_find(stored, name)))
            return cf_fail(err, -EINVAL, "%s: the key is column %s, which %s", m->change->dataset,
                           name, field ? "the dataset lacks" : "the new rows lack");
        m->key[i] = (size_t)(field - given->fields);
    }
    return 0;
}

/* Adds the columns that are new, and widens the others until every new value fits. */
static int fit_columns(merger *m, cf_error *err)
{
    const cf_schema *given = &m->merge->rows->schema;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < given->count; i++) {
        uint32_t id;
        rc = cf_change_fit_column(m->change, m->merge->rows, i, &id, err);
        if (rc == 0)
            rc = cf_check(err, cf_schema_add(&m->schema,
                                             cf_schema_find_id(cf_txn_schema(m->change->txn), id)));
    }
    return rc;
}

/* Keys are equal as in a predicate, so -0 finds 0. */
static int hash_keys(merger *m, cf_row_columns key, const uint64_t **hashes, cf_error *err)
{
    if (cf_buf_reserve(&m->hashes, m->batch.rows * sizeof(uint64_t)) < 0)
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; i < key.count; i++)
        cf_floats_unify(&m->batch.columns[key.at ? key.at[i] : i], true);
    cf_row_hash(&m->batch, key, (uint64_t *)m->hashes.data);
    *hashes = (const uint64_t *)m->hashes.data;
    return 0;
}

static size_t filter_bit(const merger *m, uint64_t hash)
{
    return (size_t)(hash >> (64 - m->filter_bits));
}

static int refuse(merger *m, uint64_t row, cf_bytes key, const char *why, cf_error *err)
{
    cf_buf text = {0};
    int rc = cf_check(err, cf_row_describe(key, &m->schema,
                                           (cf_row_columns){m->key, m->merge->key_count}, &text));

    if (rc == 0) {
        m->merge->refused = row + 1;
        rc = cf_fail(err, -EINVAL, "the key %s %s", cf_excerpt_of(text.data, text.len).text, why);
    }
    cf_buf_free(&text);
    return rc;
}

static int check_not_null(merger *m, uint64_t number, uint32_t row, cf_error *err)
{
    for (size_t i = 0; i < m->merge->key_count; i++)
        if (cf_vector_is_null(&m->batch.columns[m->key[i]], row)) {
            m->merge->refused = number + 1;
            return cf_fail(err, -EINVAL, "the key is null (\\N) in column %s", m->merge->key[i]);
        }
    return 0;
}

static int join_new_rows(merger *m, cf_error *err)
{
    cf_batch_replay replay;
    cf_reader *rows = replay_all(&replay, m);
    const uint64_t *hashes = NULL;
    uint64_t number = 0;
    int rc = 0;

    while (rc == 0 && (rc = rows->next(rows, &m->batch, err)) == CF_READ_BATCH) {
        rc = 0;
        for (size_t i = 0; rc == 0 && i < m->batch.count; i++) {
            rc = cf_values_fit(&m->batch.columns[i], m->schema.fields[i].type, &m->fitted, err);
            cf_vector_swap(&m->batch.columns[i], &m->fitted);
        }
        if (rc == 0)
            rc = hash_keys(m, m->join.key, &hashes, err);
        for (uint32_t row = 0; rc == 0 && row < m->batch.rows; row++, number++) {
            cf_bit_set(m->filter, filter_bit(m, hashes[row]));
            if ((rc = check_not_null(m, number, row, err)) == 0)
                rc = cf_join_add(&m->join, CF_JOIN_NEW, number, &m->batch, row, hashes[row],
                                 m->batch.count, err);
        }
    }
    return rc;
}

static int join_stored_keys(merger *m, cf_error *err)
{
    const cf_view_spec spec = {.columns = m->merge->key, .column_count = m->merge->key_count};
    const uint64_t *hashes = NULL;
    cf_reader *scan = NULL;
    int rc = cf_change_scan(m->change, &spec, &scan, err);

    m->join.key.at = NULL;
    while (rc == 0 && (rc = scan->next(scan, &m->batch, err)) == CF_READ_BATCH) {
        const uint64_t *addresses = cf_scan_addresses(scan);
        rc = hash_keys(m, m->join.key, &hashes, err);
        for (uint32_t row = 0; rc == 0 && row < m->batch.rows; row++)
            if (cf_bit_get(m->filter, filter_bit(m, hashes[row])))
                rc = cf_join_add(&m->join, CF_JOIN_OLD, addresses[row], &m->batch, row, hashes[row],
                                 0, err);
    }
    cf_reader_close(scan);
    return rc;
}

static int take_match(void *context, const cf_join_match *match, cf_error *err)
{
    merger *m = context;
    const cf_join_row *row = match->rows[CF_JOIN_NEW];
    size_t stored = match->count[CF_JOIN_OLD];

    if (match->count[CF_JOIN_NEW] == 0)
        return 0;
    if (match->count[CF_JOIN_NEW] > 1) {
        m->merge->first_seen = row->number + 1;
        return refuse(m, row[1].number, row->key, "is repeated", err);
    }
    if (stored > 1)
        return refuse(m, row->number, row->key,
                      "is repeated in the dataset, so it names no one row", err);
    if (stored == 0)
        return m->merge->update_only
                   ? refuse(m, row->number, row->key, "is not in the dataset", err)
                   : 0;
    cf_bit_set(m->matched, row->number);
    m->match_count++;
    return cf_sorter_add(&m->matches, match->rows[CF_JOIN_OLD]->number, row->cells, err);
}

static bool is_key(const merger *m, size_t column)
{
    for (size_t i = 0; i < m->merge->key_count; i++)
        if (m->key[i] == column)
            return true;
    return false;
}

static int update_rows(void *context, const cf_sorted *group, cf_error *err)
{
    merger *m = context;
    cf_cell_writer cells = {0};
    int rc = cf_check(err, cf_batch_reset(&m->batch, &m->schema));

    for (uint32_t i = 0; rc == 0 && i < group->count; i++)
        rc = cf_check(err, cf_row_decode(group->records[i], &m->batch, 0));
    if (rc == 0)
        rc = cf_cell_writer_start(&cells, m->change, group->addresses, group->count, err);
    for (size_t i = 0; rc == 0 && i < m->batch.count; i++)
        if (!is_key(m, i))
            rc = cf_cell_writer_set(&cells, m->schema.fields[i].id, &m->batch.columns[i], err);
    cf_cell_writer_end(&cells);
    return rc;
}

/* The new rows that matched none, in their order. */
typedef struct unmatched {
    cf_reader reader;
    merger *m;
    cf_batch_replay replay;
    uint64_t number;
} unmatched;

static int next_unmatched(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    unmatched *u = (unmatched *)reader;
    cf_batch *all = &u->m->batch;
    int rc = cf_check(err, cf_batch_reset(batch, reader->schema));

    while (rc == 0 && batch->rows == 0) {
        if ((rc = u->replay.reader.next(&u->replay.reader, all, err)) != CF_READ_BATCH)
            return rc;
        rc = 0;
        for (uint32_t first = 0, end; rc == 0 && first < all->rows; first = end + 1) {
            for (end = first; end < all->rows && !cf_bit_get(u->m->matched, u->number + end); end++)
                continue;
            if (end > first)
                rc = cf_check(err, cf_batch_append(batch, all, first, end - first));
        }
        u->number += all->rows;
    }
    return rc < 0 ? rc : CF_READ_BATCH;
}

static int append_unmatched(merger *m, cf_error *err)
{
    unmatched rows = {{.schema = &m->merge->rows->schema, .next = next_unmatched}, .m = m};
    cf_stage *stage = NULL;

    replay_all(&rows.replay, m);
    int rc = cf_stage_new(m->change->store, 0, &stage, err);
    if (rc == 0 && (rc = cf_stage_read(stage, &rows.reader, err)) == 0)
        rc = cf_stage_append(stage, m->change->txn, err);
    m->change->counts.added += m->merge->rows->rows - m->match_count;
    cf_stage_free(stage);
    return rc;
}

static int run(merger *m, cf_error *err)
{
    int rc = find_key(m, err);

    if (rc < 0 || (rc = fit_columns(m, err)) < 0 || (rc = join_new_rows(m, err)) < 0 ||
        (rc = join_stored_keys(m, err)) < 0 ||
        (rc = cf_join_drain(&m->join, take_match, m, err)) < 0)
        return rc;
    cf_join_free(&m->join);
    rc = cf_sorter_drain(&m->matches, update_rows, m, err);
    return rc == 0 && m->match_count < m->merge->rows->rows ? append_unmatched(m, err) : rc;
}

int cf_merge_by_key(cf_change *change, cf_key_merge *merge, cf_error *err)
{
    uint64_t rows = merge->rows->rows;
    merger m = {change, merge, .matches = {.store = change->store}};

    m.filter_bits = CF_MIN(64 - __builtin_clzll(rows | 1) + FILTER_SPREAD_BITS, FILTER_BITS_MAX);
    m.filter = calloc((size_t)1 << (m.filter_bits - 3), 1);
    m.matched = calloc(rows / 8 + 1, 1);
    m.key = calloc(merge->key_count, sizeof *m.key);
    m.join = cf_join_on(change->store, (cf_row_columns){m.key, merge->key_count});
    int rc = m.filter && m.matched && m.key ? run(&m, err) : cf_check(err, -ENOMEM);
    cf_join_free(&m.join);
    cf_sorter_free(&m.matches);
    cf_schema_free(&m.schema);
    cf_batch_free(&m.batch);
    cf_vector_free(&m.fitted);
    cf_buf_free(&m.hashes);
    free(m.filter);
    free(m.matched);
    free(m.key);
    return rc;
}
