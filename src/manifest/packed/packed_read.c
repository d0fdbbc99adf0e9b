/* Looking up and scanning the records of packed tables. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/manifest/packed/packed_leaf.h"

/* Reading a whole leaf costs about as much as so many single lookups. */
#define SINGLE_LOOKUPS 12
#define KEPT_BYTES ((size_t)96 << 20)

static cf_packed_leaf *leaves_of(const cf_packed_reader *reader)
{
    return (cf_packed_leaf *)reader->leaves.data;
}

static size_t leaf_count(const cf_packed_reader *reader)
{
    return reader->leaves.len / sizeof(cf_packed_leaf);
}

static void forget_leaves(cf_packed_reader *reader)
{
    for (size_t i = 0; i < leaf_count(reader); i++)
        cf_packed_leaf_free(&leaves_of(reader)[i]);
    reader->leaves.len = reader->weight = reader->last = 0;
}

void cf_packed_reader_free(cf_packed_reader *reader)
{
    forget_leaves(reader);
    cf_buf_free(&reader->leaves);
    if (reader->single)
        cf_packed_leaf_free(reader->single);
    free(reader->single);
    *reader = (cf_packed_reader){.table = reader->table};
}

void cf_packed_reader_expect(cf_packed_reader *reader, size_t lookups)
{
    if (lookups > SINGLE_LOOKUPS)
        reader->lookups = SINGLE_LOOKUPS;
}

static bool holds(const cf_packed_leaf *leaf, cf_packed_at at)
{
    return cf_packed_compare(leaf->low, at) <= 0 && cf_packed_compare(at, leaf->high) < 0;
}

/* Counts the kept leaves that begin no later than `at`. */
static size_t leaves_up_to(const cf_packed_reader *reader, cf_packed_at at)
{
    size_t low = 0, high = leaf_count(reader);

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (cf_packed_compare(leaves_of(reader)[middle].low, at) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int keep_leaf(cf_packed_reader *reader, cf_packed_at at, cf_error *err)
{
    cf_packed_leaf leaf = {0};

    if (reader->weight > KEPT_BYTES)
        forget_leaves(reader);
    int rc = cf_check(err, cf_buf_reserve(&reader->leaves, sizeof leaf));
    if (rc == 0)
        rc = cf_packed_leaf_load(reader->table, at, &leaf, err);
    if (rc < 0) {
        cf_packed_leaf_free(&leaf);
        return rc;
    }
    cf_packed_leaf *place = leaves_of(reader) + (reader->last = leaves_up_to(reader, leaf.low));
    memmove(place + 1, place, reader->leaves.len - reader->last * sizeof leaf);
    *place = leaf;
    reader->leaves.len += sizeof leaf;
    reader->weight += sizeof leaf + leaf.recent.rows.cap + (leaf.page ? leaf.page->weight : 0);
    return 0;
}

static int find_leaf(cf_packed_reader *reader, cf_packed_at at, cf_packed_leaf **out, cf_error *err)
{
    int rc = 0;

    if (reader->lookups++ < SINGLE_LOOKUPS) {
        if (!reader->single && !(reader->single = calloc(1, sizeof *reader->single)))
            return cf_check(err, -ENOMEM);
        *out = reader->single;
        return cf_packed_leaf_load_floor(reader->table, at, reader->single, err);
    }
    if (reader->last >= leaf_count(reader) || !holds(&leaves_of(reader)[reader->last], at)) {
        size_t before = leaves_up_to(reader, at);
        if (before > 0 && holds(&leaves_of(reader)[before - 1], at))
            reader->last = before - 1;
        else
            rc = keep_leaf(reader, at, err);
    }
    *out = rc < 0 ? NULL : &leaves_of(reader)[reader->last];
    return rc;
}

int cf_packed_floor(cf_packed_reader *reader, cf_packed_at at, cf_packed_record *out, cf_error *err)
{
    cf_packed_leaf *leaf = NULL;
    int rc = find_leaf(reader, at, &leaf, err);

    if (rc < 0 || !leaf || !cf_packed_leaf_floor(leaf, at, out))
        return rc;
    at.serial = out->at.serial;
    return !out->removed && cf_packed_compare(at, out->at) == 0;
}

int cf_packed_get(cf_packed_reader *reader, cf_packed_at at, cf_packed_record *out, cf_error *err)
{
    int rc = cf_packed_floor(reader, at, out, err);

    return rc == 1 ? out->at.serial == at.serial : rc;
}

int cf_packed_scan(cf_packed table, cf_packed_at from, const cf_packed_at *to, cf_packed_fn visit,
                   void *context, cf_error *err)
{
    cf_packed_at end = to ? *to : cf_packed_end;
    cf_packed_leaf leaves[2] = {0}; /* `from` lies in the one that was read before */
    cf_packed_record record;
    int rc = 0;

    for (size_t i = 0; rc == 0 && cf_packed_compare(from, end) < 0; from = leaves[i++ % 2].high) {
        if ((rc = cf_packed_leaf_load_range(table, from, end, &leaves[i % 2], err)) < 0)
            break;
        cf_packed_cursor cursor = cf_packed_cursor_at(&leaves[i % 2], from);
        while (rc == 0 && cf_packed_cursor_next(&cursor, &record) &&
               cf_packed_compare(record.at, end) < 0)
            rc = visit(context, &record, err);
    }
    cf_packed_leaf_free(&leaves[0]);
    cf_packed_leaf_free(&leaves[1]);
    return rc;
}

#define NEXT_TABLE(t)                                                                              \
    "SELECT * FROM (SELECT dataset, col FROM " t " WHERE kind = ?1 AND (dataset, col) >= (?2, ?3)" \
    " ORDER BY dataset, col LIMIT 1)"

int cf_packed_tables(cf_manifest *manifest, cf_packed_kind kind, int64_t dataset,
                     cf_packed_table_fn visit, void *context, cf_error *err)
{
    cf_packed table = {manifest, kind, dataset, 0};
    int64_t column = 0;

    for (;; column++) {
        cf_query query = cf_query_start(
            manifest, err, NEXT_TABLE("tail") " UNION ALL " NEXT_TABLE("page") " ORDER BY 1, 2");
        cf_query_int(&query, kind);
        cf_query_int(&query, table.dataset);
        cf_query_int(&query, column);
        bool found = cf_query_row(&query);
        if (found) {
            table.dataset = sqlite3_column_int64(query.stmt, 0);
            table.column = (uint32_t)(column = sqlite3_column_int64(query.stmt, 1));
        }
        int rc = cf_query_found(&query, found && (dataset == 0 || table.dataset == dataset));
        if (rc <= 0 || (rc = visit(context, table, err)) != 0)
            return CF_MIN(rc, 0);
    }
}
