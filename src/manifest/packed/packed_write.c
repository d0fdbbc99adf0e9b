/* Writing the records of packed tables, and merging recent rows into pages. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "src/manifest/packed/packed_leaf.h"
#include "src/manifest/tables.h"

/* A leaf is merged once it has so many recent rows. One put in CHECK_EVERY counts them. */
#define MERGE_ROWS 256
#define CHECK_EVERY 64
/* Fewer rows than this are not worth writing a page again. */
#define HANDFUL 16
#define PAGE_BYTES ((size_t)128 << 10)

/* Replaces leaves with new pages. The records point into the leaf and the batch. */
typedef struct merger {
    cf_packed table;
    cf_packed_leaf leaf;
    cf_buf records, page, position;
    size_t bytes;
} merger;

static void merger_free(merger *m)
{
    cf_packed_leaf_free(&m->leaf);
    cf_buf_free(&m->records);
    cf_buf_free(&m->page);
    cf_buf_free(&m->position);
}

static size_t weight_of(const cf_packed_record *record)
{
    return record->at.key.left + record->bytes.left;
}

static size_t record_count(const merger *m)
{
    return m->records.len / sizeof(cf_packed_record);
}

/* Writes the first records that are held as a page. */
static int write_page(merger *m, size_t count, cf_error *err)
{
    cf_packed_record *records = (cf_packed_record *)m->records.data;
    int rc = count ? cf_check(err, cf_packed_page_encode(records, count, &m->page)) : 0;

    if (rc < 0 || count == 0)
        return rc;
    cf_query query = cf_packed_query(m->table, records[0].at, err,
                                     "INSERT INTO page VALUES(?, ?, ?, ?, ?, ?, ?)");
    cf_query_int(&query, (int64_t)XXH3_64bits(m->page.data, m->page.len));
    cf_query_blob(&query, m->page.data, m->page.len);
    rc = cf_query_run(&query);
    for (size_t i = 0; i < count; i++)
        m->bytes -= weight_of(&records[i]);
    m->records.len -= count * sizeof *records;
    memmove(records, records + count, m->records.len);
    return rc;
}

/* Holds a record for the next page. A full page is written by half, so that the last is not tiny.
 */
static int hold(merger *m, const cf_packed_record *record, cf_error *err)
{
    int rc = 0;

    if (record->removed)
        return 0;
    while (rc == 0 && (record_count(m) == CF_PACKED_PAGE_RECORDS || m->bytes > PAGE_BYTES))
        rc = write_page(m, (record_count(m) + 1) / 2, err);
    m->bytes += weight_of(record);
    return rc < 0 ? rc : cf_check(err, cf_buf_add(&m->records, record, sizeof *record));
}

static int delete_range(cf_packed table, cf_packed_at from, cf_packed_at to, cf_error *err)
{
    static const char *const sql[] = {"DELETE FROM page" CF_PACKED_IN_RANGE,
                                      "DELETE FROM tail" CF_PACKED_IN_RANGE};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < CF_COUNT(sql); i++) {
        cf_query query = cf_packed_query(table, from, err, sql[i]);
        cf_packed_bind(&query, to);
        rc = cf_query_run(&query);
    }
    return rc;
}

/* Replaces the loaded leaf with pages of its records and of the batch's [first, end). */
static int merge(merger *m, const cf_packed_batch *batch, size_t first, size_t end, cf_error *err)
{
    cf_packed_cursor cursor = {.leaf = &m->leaf};
    cf_packed_record old, new;
    bool has_old = cf_packed_cursor_next(&cursor, &old);

    int rc = delete_range(m->table, m->leaf.low, m->leaf.high, err);
    for (size_t i = first; rc == 0 && i < end; i++) {
        cf_packed_batch_record(batch, i, &new);
        for (int order; rc == 0 && has_old && (order = cf_packed_compare(old.at, new.at)) <= 0;) {
            rc = order < 0 ? hold(m, &old, err) : 0;
            has_old = cf_packed_cursor_next(&cursor, &old);
        }
        if (rc == 0 &&
            (i + 1 == end || cf_packed_compare(new.at, cf_packed_batch_at(batch, i + 1))))
            rc = hold(m, &new, err);
    }
    for (; rc == 0 && has_old; has_old = cf_packed_cursor_next(&cursor, &old))
        rc = hold(m, &old, err);
    return rc < 0 ? rc : write_page(m, record_count(m), err);
}

/* Merges the leaf that holds `at` if it has `least` recent rows. */
static int merge_if_due(merger *m, cf_packed_at at, int64_t least, cf_error *err)
{
    int rc = cf_packed_leaf_find(m->table, at, &m->leaf, err);

    if (rc < 0)
        return rc;
    cf_query query = cf_packed_query(m->table, m->leaf.low, err,
                                     "SELECT 1 FROM tail" CF_PACKED_IN_RANGE " LIMIT 1 OFFSET ?8");
    cf_packed_bind(&query, m->leaf.high);
    cf_query_int(&query, least - 1);
    rc = cf_query_found(&query, cf_query_row(&query));
    if (rc == 1 && (rc = cf_packed_leaf_load(m->table, at, &m->leaf, err)) == 0)
        rc = merge(m, NULL, 0, 0, err);
    return rc;
}

static int put_row(merger *m, const cf_packed_record *record, cf_error *err)
{
    cf_buf_clear(&m->page);
    cf_packed_value_encode(record, &m->page);
    if (m->page.failed)
        return cf_check(err, -ENOMEM);
    cf_bytes value = m->page.len ? cf_bytes_of(m->page.data, m->page.len) : cf_bytes_of("", 0);
    cf_query query =
        cf_packed_query(m->table, record->at, err, "REPLACE INTO tail VALUES(?, ?, ?, ?, ?, ?, ?)");
    cf_query_int(&query, cf_item_hash(value.at, value.left));
    cf_query_blob(&query, value.at, value.left);
    int rc = cf_query_run(&query);
    uint64_t lot = XXH3_64bits_withSeed(record->at.key.at, record->at.key.left, record->at.serial);
    return rc == 0 && lot % CHECK_EVERY == 0 ? merge_if_due(m, record->at, MERGE_ROWS, err) : rc;
}

int cf_packed_put(cf_packed table, const cf_packed_record *record, cf_error *err)
{
    merger m = {.table = table};
    int rc = put_row(&m, record, err);

    merger_free(&m);
    return rc;
}

/* Writes the batch's records from *first on that lie in one leaf. */
static int write_to_leaf(merger *m, const cf_packed_batch *batch, size_t *first, cf_error *err)
{
    size_t count = cf_packed_batch_count(batch), start = *first, end = start + 1;
    cf_packed_at at = cf_packed_batch_at(batch, start);
    cf_packed_record record;
    int rc = 0;

    if (count - start < HANDFUL)
        end = count;
    else if ((rc = cf_packed_leaf_find(m->table, at, &m->leaf, err)) == 0)
        while (end < count && cf_packed_compare(cf_packed_batch_at(batch, end), m->leaf.high) < 0)
            end++;
    *first = end;
    if (rc == 0 && end - start >= HANDFUL) {
        rc = cf_packed_leaf_load(m->table, at, &m->leaf, err);
        return rc < 0 ? rc : merge(m, batch, start, end, err);
    }
    for (size_t i = start; rc == 0 && i < end; i++) {
        cf_packed_batch_record(batch, i, &record);
        rc = put_row(m, &record, err);
    }
    return rc;
}

int cf_packed_write(cf_packed table, cf_packed_batch *batch, cf_error *err)
{
    merger m = {.table = table};
    int rc = 0;

    cf_packed_batch_sort(batch);
    for (size_t first = 0; rc == 0 && first < cf_packed_batch_count(batch);)
        rc = write_to_leaf(&m, batch, &first, err);
    merger_free(&m);
    cf_buf_clear(&batch->rows);
    cf_buf_clear(&batch->starts);
    return rc;
}

/* Gives where the merger's leaf ends, in memory that outlasts the leaf. */
static int pass_leaf(merger *m, cf_packed_at *next, cf_error *err)
{
    cf_buf_clear(&m->position);
    int rc = cf_buf_add(&m->position, m->leaf.high.key.at, m->leaf.high.key.left);
    *next = (cf_packed_at){cf_bytes_of(m->position.data, m->position.len), m->leaf.high.serial};
    return cf_check(err, rc);
}

int cf_packed_rewrite(cf_packed table, cf_packed_at from, const cf_packed_at *to,
                      cf_packed_edit_fn edit, void *context, cf_error *err)
{
    cf_packed_at end = to ? *to : cf_packed_end;
    cf_packed_batch edited = {0};
    merger m = {.table = table};
    cf_packed_record record;
    int rc = 0;

    while (rc == 0 && cf_packed_compare(from, end) < 0) {
        if ((rc = cf_packed_leaf_load(table, from, &m.leaf, err)) < 0)
            break;
        cf_packed_cursor cursor = cf_packed_cursor_at(&m.leaf, from);
        edited.rows.len = edited.starts.len = 0;
        while (rc == 0 && cf_packed_cursor_next(&cursor, &record) &&
               cf_packed_compare(record.at, end) < 0)
            if ((rc = edit(context, &record, err)) == 1)
                rc = cf_packed_batch_add(&edited, &record, err);
        if (rc == 0 && edited.starts.len > 0)
            rc = merge(&m, &edited, 0, cf_packed_batch_count(&edited), err);
        if (rc == 0)
            rc = pass_leaf(&m, &from, err);
    }
    cf_packed_batch_free(&edited);
    merger_free(&m);
    return rc;
}

int cf_packed_clear(cf_packed table, cf_error *err)
{
    return delete_range(table, cf_packed_first, cf_packed_end, err);
}

/* Moves to the first recent row from `at` on. Returns 1, 0 if there is none, or -errno. */
static int next_recent(merger *m, cf_packed_at *at, cf_buf *key, cf_error *err)
{
    cf_query query = cf_packed_query(
        m->table, *at, err,
        "SELECT kind, dataset, col, key, serial FROM tail WHERE (kind, dataset, col, key, serial)"
        " >= (?, ?, ?, ?, ?) ORDER BY kind, dataset, col, key, serial LIMIT 1");
    bool found = cf_query_row(&query);

    if (found) {
        cf_bytes bytes = cf_query_bytes(&query, 3);
        m->table.kind = (cf_packed_kind)sqlite3_column_int(query.stmt, 0);
        m->table.dataset = sqlite3_column_int64(query.stmt, 1);
        m->table.column = (uint32_t)sqlite3_column_int64(query.stmt, 2);
        cf_buf_clear(key);
        cf_query_heed(&query, cf_check(err, cf_buf_add(key, bytes.at, bytes.left)));
        *at = (cf_packed_at){cf_bytes_of(key->data, key->len),
                             (uint64_t)sqlite3_column_int64(query.stmt, 4)};
        if (query.rc == 0 && cf_packed_compare(*at, cf_packed_end) >= 0)
            cf_query_heed(&query, cf_manifest_damaged(err));
    }
    return cf_query_found(&query, found);
}

int cf_packed_settle(cf_manifest *manifest, cf_error *err)
{
    merger m = {.table.manifest = manifest};
    cf_packed_at at = cf_packed_first;
    cf_buf key = {0};
    int rc;

    while ((rc = next_recent(&m, &at, &key, err)) == 1 &&
           (rc = merge_if_due(&m, at, HANDFUL, err)) == 0 && (rc = pass_leaf(&m, &at, err)) == 0)
        continue;
    cf_buf_free(&key);
    merger_free(&m);
    return rc;
}
