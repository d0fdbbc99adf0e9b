#include "src/keyed/join.h"

#include <errno.h>
#include <stdlib.h>

#include "codec/core/order.h"

/* Hashes fall into 4,096 spans, so that one fits in memory up to some hundred GB of rows. */
#define SPAN_BITS 52

cf_join cf_join_on(cf_store *store, cf_row_columns key)
{
    return (cf_join){.sorter = {.store = store, .span_bits = SPAN_BITS}, .key = key};
}

int cf_join_add(cf_join *join, cf_join_side side, uint64_t number, const cf_batch *batch,
                uint32_t row, uint64_t hash, size_t cells, cf_error *err)
{
    cf_buf *record = &join->record, *key = &join->rows;

    cf_buf_clear(key);
    cf_row_encode(batch, join->key, row, key);
    cf_buf_clear(record);
    cf_buf_byte(record, side);
    cf_buf_varint(record, number);
    cf_buf_sized(record, key->data, key->len);
    cf_row_encode(batch, (cf_row_columns){NULL, cells}, row, record);
    if (key->failed || record->failed)
        return cf_check(err, -ENOMEM);
    return cf_sorter_add(&join->sorter, hash, cf_bytes_of(record->data, record->len), err);
}

static int compare_keys(const cf_join_row *a, const cf_join_row *b)
{
    return cf_order_bytes(a->key.at, a->key.left, b->key.at, b->key.left);
}

static int compare_rows(const void *left, const void *right)
{
    const cf_join_row *a = left, *b = right;
    int order = compare_keys(a, b);

    if (order || a->side != b->side)
        return order ? order : (int)a->side - (int)b->side;
    return (a->number > b->number) - (a->number < b->number);
}

typedef struct drain {
    cf_join *join;
    cf_join_fn visit;
    void *context;
} drain;

/* Visits the keys among rows that have one hash. */
static int visit_keys(const drain *d, cf_join_row *rows, size_t count, cf_error *err)
{
    int rc = 0;

    if (count > 1)
        qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t first = 0, end; rc == 0 && first < count; first = end) {
        cf_join_match match = {.rows = {&rows[first]}};
        for (end = first;
             end < count && (end == first || compare_keys(&rows[first], &rows[end]) == 0); end++)
            match.count[rows[end].side]++;
        match.rows[CF_JOIN_NEW] = &rows[first + match.count[CF_JOIN_OLD]];
        rc = d->visit(d->context, &match, err);
    }
    return rc;
}

static int visit_group(void *context, const cf_sorted *group, cf_error *err)
{
    const drain *d = context;
    cf_buf *rows = &d->join->rows;
    int rc = 0;

    cf_buf_clear(rows);
    for (uint32_t i = 0; rc == 0 && i < group->count; i++) {
        cf_bytes *record = &group->records[i];
        cf_join_row row = {.side = cf_bytes_byte(record) ? CF_JOIN_NEW : CF_JOIN_OLD};
        row.number = cf_bytes_varint(record);
        row.key = cf_bytes_sized(record);
        row.cells = *record;
        rc = cf_check(err, record->failed ? -EIO : cf_buf_add(rows, &row, sizeof row));
        if (rc < 0 || (i + 1 < group->count && group->addresses[i + 1] == group->addresses[i]))
            continue;
        rc = visit_keys(d, (cf_join_row *)rows->data, rows->len / sizeof row, err);
        cf_buf_clear(rows);
    }
    return rc;
}

int cf_join_drain(cf_join *join, cf_join_fn visit, void *context, cf_error *err)
{
    return cf_sorter_drain(&join->sorter, visit_group, &(drain){join, visit, context}, err);
}

void cf_join_free(cf_join *join)
{
    cf_sorter_free(&join->sorter);
    cf_buf_free(&join->record);
    cf_buf_free(&join->rows);
}
