#include "src/manifest/packed/packed_leaf.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "src/manifest/tables.h"

#define CACHE_BYTES (24U << 20)

/* The columns of a query for pages or recent rows. */
enum { KEY, SERIAL, HASH, VALUE, PAGE_ROW };

/* The last page that begins no later than the bound position, and the last recent row of its key.
 */
#define LAST_PAGE                                                                                  \
    "SELECT * FROM (SELECT key, serial, hash, NULL, rowid FROM page" CF_PACKED_OF_TABLE            \
    " AND (key, serial) <= (?4, ?5) ORDER BY key DESC, serial DESC LIMIT 1)"
#define LAST_RECENT                                                                                \
    "SELECT * FROM (SELECT key, serial, hash, value, 0 FROM tail" CF_PACKED_OF_TABLE               \
    " AND key = ?4 AND serial <= ?5 ORDER BY serial DESC LIMIT 1)"

const cf_packed_at cf_packed_first = {.key = {(const uint8_t *)"", 0, false}};
/* Keys are UTF-8 or eight bytes long. */
const cf_packed_at cf_packed_end = {
    .key = {(const uint8_t *)"\xff\xff\xff\xff\xff\xff\xff\xff\xff", 9, false}};

/* A batch's row is its key and then its value. */
typedef struct row {
    size_t at;
    uint64_t serial;
    uint32_t key_len, value_len;
} row;

/* Ends a row whose value has been added since `start`. */
static int end_row(cf_packed_batch *batch, cf_packed_at at, size_t start, cf_error *err)
{
    row made = {start - at.key.left, at.serial, (uint32_t)at.key.left,
                (uint32_t)(batch->rows.len - start)};

    return cf_check(err,
                    batch->rows.failed ? -ENOMEM : cf_buf_add(&batch->starts, &made, sizeof made));
}

static size_t begin_row(cf_packed_batch *batch, cf_packed_at at)
{
    /* Every row takes a byte, so that its place tells when it was added. */
    if (cf_buf_byte(&batch->rows, 0) == 0 && at.key.left > 0)
        cf_buf_add(&batch->rows, at.key.at, at.key.left);
    return batch->rows.len;
}

int cf_packed_batch_add(cf_packed_batch *batch, const cf_packed_record *record, cf_error *err)
{
    size_t start = begin_row(batch, record->at);

    cf_packed_value_encode(record, &batch->rows);
    return end_row(batch, record->at, start, err);
}

static cf_packed_at position_of(const uint8_t *bytes, const row *r)
{
    return (cf_packed_at){cf_bytes_of(bytes + r->at, r->key_len), r->serial};
}

/* Rows lie in the order of their adding, which settles a tie. */
static int compare_rows(const void *left, const void *right, void *bytes)
{
    const row *a = left, *b = right;
    int order = cf_packed_compare(position_of(bytes, a), position_of(bytes, b));

    return order ? order : (a->at > b->at) - (a->at < b->at);
}

void cf_packed_batch_sort(cf_packed_batch *batch)
{
    row *rows = (row *)batch->starts.data;
    size_t count = cf_packed_batch_count(batch), sorted = 1;

    while (sorted < count && compare_rows(&rows[sorted - 1], &rows[sorted], batch->rows.data) < 0)
        sorted++;
    if (sorted < count)
        qsort_r(rows, count, sizeof *rows, compare_rows, batch->rows.data);
}

size_t cf_packed_batch_count(const cf_packed_batch *batch)
{
    return batch->starts.len / sizeof(row);
}

cf_packed_at cf_packed_batch_at(const cf_packed_batch *batch, size_t index)
{
    return position_of(batch->rows.data, (const row *)batch->starts.data + index);
}

void cf_packed_batch_record(const cf_packed_batch *batch, size_t index, cf_packed_record *out)
{
    const row *r = (const row *)batch->starts.data + index;

    out->at = position_of(batch->rows.data, r);
    cf_packed_value_decode(cf_bytes_of(out->at.key.at + r->key_len, r->value_len), out);
}

void cf_packed_batch_free(cf_packed_batch *batch)
{
    cf_buf_free(&batch->rows);
    cf_buf_free(&batch->starts);
}

void cf_packed_bind(cf_query *query, cf_packed_at at)
{
    cf_query_blob(query, at.key.left ? at.key.at : (const uint8_t *)"", at.key.left);
    cf_query_int(query, (int64_t)at.serial);
}

cf_query cf_packed_query(cf_packed table, cf_packed_at at, cf_error *err, const char *sql)
{
    cf_query query = cf_query_start(table.manifest, err, sql);

    cf_query_int(&query, table.kind);
    cf_query_int(&query, table.dataset);
    cf_query_int(&query, table.column);
    cf_packed_bind(&query, at);
    return query;
}

static cf_packed_at position_in(cf_query *query)
{
    cf_bytes key = cf_query_bytes(query, KEY);

    return (cf_packed_at){key, (uint64_t)sqlite3_column_int64(query->stmt, SERIAL)};
}

static cf_packed_at keep_position(cf_query *query, cf_buf *key)
{
    cf_packed_at at = position_in(query);

    cf_buf_clear(key);
    cf_query_heed(query, cf_check(query->err, cf_buf_add(key, at.key.at, at.key.left)));
    return (cf_packed_at){cf_bytes_of(key->data, key->len), at.serial};
}

static void clear_leaf(cf_packed_leaf *leaf)
{
    cf_cached_release(leaf->held);
    leaf->held = NULL;
    leaf->page = NULL;
    cf_buf_clear(&leaf->recent.rows);
    cf_buf_clear(&leaf->recent.starts);
}

static void take_page_row(cf_query *query, cf_packed_leaf *leaf)
{
    leaf->low = keep_position(query, &leaf->low_key);
    leaf->hash = (uint64_t)sqlite3_column_int64(query->stmt, HASH);
    leaf->row = sqlite3_column_int64(query->stmt, PAGE_ROW);
}

/* The query always has a row. While it runs, all others see the same moment. */
static cf_query start_leaf(cf_packed table, cf_packed_at at, cf_packed_leaf *leaf, cf_error *err)
{
    cf_query query = cf_packed_query(table, at, err, LAST_PAGE " UNION ALL SELECT x'', 0, 0, 0, 0");

    clear_leaf(leaf);
    if (cf_query_row(&query))
        take_page_row(&query, leaf);
    return query;
}

static int find_high(cf_packed table, cf_packed_at at, cf_packed_leaf *leaf, cf_error *err)
{
    cf_query query = cf_packed_query(table, at, err,
                                     "SELECT key, serial FROM page" CF_PACKED_OF_TABLE
                                     " AND (key, serial) > (?4, ?5) ORDER BY key, serial LIMIT 1");

    bool is_last = !cf_query_row(&query);
    leaf->high = is_last ? cf_packed_end : keep_position(&query, &leaf->high_key);
    if (query.rc == 0 && !is_last && cf_packed_compare(leaf->high, at) <= 0)
        cf_query_heed(&query, cf_manifest_damaged(err));
    return cf_query_end(&query);
}

/* Pages are known by their hash, so one cache serves every store and outlasts a rollback. */
static cf_cache *page_cache(void)
{
    static _Atomic(cf_cache *) shared;
    cf_cache *known = shared, *made = known ? NULL : cf_cache_new(CACHE_BYTES);

    if (made && !atomic_compare_exchange_strong(&shared, &known, made))
        cf_cache_free(made);
    return shared;
}

static int read_page(cf_manifest *manifest, const cf_packed_leaf *leaf, cf_packed_page **out,
                     cf_error *err)
{
    cf_query query = cf_query_start(manifest, err, "SELECT bytes FROM page WHERE rowid = ?");

    cf_query_int(&query, leaf->row);
    cf_bytes stored = cf_query_row(&query) ? cf_query_bytes(&query, 0) : cf_bytes_of("", 0);
    if (query.rc == 0) {
        bool whole = XXH3_64bits(stored.at, stored.left) == leaf->hash;
        int rc = whole ? cf_packed_page_decode(stored, out) : -EBADMSG;
        cf_query_heed(&query, rc == -EBADMSG ? cf_manifest_damaged(err) : cf_check(err, rc));
    }
    return cf_query_end(&query);
}

static int load_page(cf_manifest *manifest, cf_packed_leaf *leaf, cf_error *err)
{
    cf_packed_page *page = NULL;
    cf_cache *cache = leaf->row ? page_cache() : NULL;

    if (!cache)
        return leaf->row ? cf_check(err, -ENOMEM) : 0;
    if (!(leaf->held = cf_cache_get(cache, &leaf->hash, sizeof leaf->hash))) {
        int rc = read_page(manifest, leaf, &page, err);
        if (rc < 0 || !page) {
            cf_packed_page_free(page);
            return rc;
        }
        leaf->held = cf_cache_put(cache, &leaf->hash, sizeof leaf->hash, page, page->weight,
                                  cf_packed_page_free);
    }
    if (!leaf->held)
        return cf_check(err, -ENOMEM);
    leaf->page = cf_cached_object(leaf->held);
    return cf_packed_compare(cf_packed_page_at(leaf->page, 0), leaf->low) == 0
               ? 0
               : cf_manifest_damaged(err);
}

static void take_recent_row(cf_query *query, cf_packed_batch *recent)
{
    cf_bytes value = cf_query_bytes(query, VALUE);
    cf_packed_at at = position_in(query);
    size_t start = begin_row(recent, at);

    cf_buf_add(&recent->rows, value.at, value.left);
    if (query->rc < 0)
        return;
    bool whole = cf_item_hash(value.at, value.left) == sqlite3_column_int64(query->stmt, HASH);
    cf_query_heed(query,
                  whole ? end_row(recent, at, start, query->err) : cf_manifest_damaged(query->err));
}

static int end_leaf(cf_query *query, int rc)
{
    cf_query_heed(query, rc);
    return cf_query_end(query);
}

int cf_packed_leaf_find(cf_packed table, cf_packed_at at, cf_packed_leaf *leaf, cf_error *err)
{
    cf_query query = start_leaf(table, at, leaf, err);

    return end_leaf(&query, query.rc < 0 ? 0 : find_high(table, at, leaf, err));
}

/* Without `to`, it reads the whole leaf. */
static int load(cf_packed table, cf_packed_at at, const cf_packed_at *to, cf_packed_leaf *leaf,
                cf_error *err)
{
    cf_query query = start_leaf(table, at, leaf, err);
    int rc = query.rc < 0 ? query.rc : find_high(table, at, leaf, err);

    if (rc == 0)
        rc = load_page(table.manifest, leaf, err);
    if (rc == 0) {
        cf_query rows = cf_packed_query(
            table, to ? at : leaf->low, err,
            "SELECT key, serial, hash, value FROM tail" CF_PACKED_IN_RANGE " ORDER BY key, serial");
        cf_packed_bind(&rows, to && cf_packed_compare(*to, leaf->high) < 0 ? *to : leaf->high);
        while (cf_query_row(&rows))
            take_recent_row(&rows, &leaf->recent);
        rc = cf_query_end(&rows);
    }
    return end_leaf(&query, rc);
}

int cf_packed_leaf_load(cf_packed table, cf_packed_at at, cf_packed_leaf *leaf, cf_error *err)
{
    return load(table, at, NULL, leaf, err);
}

int cf_packed_leaf_load_range(cf_packed table, cf_packed_at at, cf_packed_at to,
                              cf_packed_leaf *leaf, cf_error *err)
{
    return load(table, at, &to, leaf, err);
}

/* SQLite looks for the page only when it is asked for that row. */
int cf_packed_leaf_load_floor(cf_packed table, cf_packed_at at, cf_packed_leaf *leaf, cf_error *err)
{
    cf_query query = cf_packed_query(table, at, err, LAST_RECENT " UNION ALL " LAST_PAGE);

    clear_leaf(leaf);
    while (cf_query_row(&query)) {
        if (sqlite3_column_int64(query.stmt, PAGE_ROW)) {
            take_page_row(&query, leaf);
            return end_leaf(&query, query.rc < 0 ? 0 : load_page(table.manifest, leaf, err));
        }
        take_recent_row(&query, &leaf->recent);
        if (query.rc == 0 && cf_packed_batch_at(&leaf->recent, 0).serial == at.serial)
            break;
    }
    return cf_query_end(&query);
}

void cf_packed_leaf_free(cf_packed_leaf *leaf)
{
    cf_cached_release(leaf->held);
    cf_packed_batch_free(&leaf->recent);
    cf_buf_free(&leaf->low_key);
    cf_buf_free(&leaf->high_key);
    *leaf = (cf_packed_leaf){0};
}

/* Counts the page's records, or the recent ones, that lie before `at`; with `past`, up to it. */
static size_t count_before(const cf_packed_leaf *leaf, bool in_page, cf_packed_at at, bool past)
{
    size_t low = 0, high = cf_packed_batch_count(&leaf->recent);

    if (in_page)
        high = leaf->page ? leaf->page->count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        cf_packed_at there = in_page ? cf_packed_page_at(leaf->page, middle)
                                     : cf_packed_batch_at(&leaf->recent, middle);
        if (cf_packed_compare(there, at) < (int)past)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether exactly so many of the page's records lie up to `at`. */
static bool is_count(const cf_packed_page *page, size_t count, cf_packed_at at)
{
    return page && count <= page->count &&
           cf_packed_compare(cf_packed_page_at(page, count - 1), at) <= 0 &&
           (count == page->count || cf_packed_compare(cf_packed_page_at(page, count), at) > 0);
}

bool cf_packed_leaf_floor(cf_packed_leaf *leaf, cf_packed_at at, cf_packed_record *out)
{
    /* Lookups often come in order. */
    leaf->passed = is_count(leaf->page, leaf->passed + 1, at) ? leaf->passed + 1
                                                              : count_before(leaf, true, at, true);
    size_t paged = leaf->passed, recent = count_before(leaf, false, at, true);

    if (recent > 0 &&
        (paged == 0 || cf_packed_compare(cf_packed_batch_at(&leaf->recent, recent - 1),
                                         cf_packed_page_at(leaf->page, paged - 1)) >= 0))
        cf_packed_batch_record(&leaf->recent, recent - 1, out);
    else if (paged > 0)
        cf_packed_page_record(leaf->page, paged - 1, out);
    return paged + recent > 0;
}

cf_packed_cursor cf_packed_cursor_at(const cf_packed_leaf *leaf, cf_packed_at at)
{
    return (cf_packed_cursor){leaf, count_before(leaf, true, at, false),
                              count_before(leaf, false, at, false)};
}

bool cf_packed_cursor_next(cf_packed_cursor *cursor, cf_packed_record *out)
{
    const cf_packed_leaf *leaf = cursor->leaf;

    do {
        bool paged = leaf->page && cursor->in_page < leaf->page->count;
        bool recent = cursor->in_recent < cf_packed_batch_count(&leaf->recent);
        int order = paged ? -1 : 1;
        if (paged && recent)
            order = cf_packed_compare(cf_packed_page_at(leaf->page, cursor->in_page),
                                      cf_packed_batch_at(&leaf->recent, cursor->in_recent));
        else if (!paged && !recent)
            return false;
        if (order < 0)
            cf_packed_page_record(leaf->page, cursor->in_page, out);
        else
            cf_packed_batch_record(&leaf->recent, cursor->in_recent++, out);
        cursor->in_page += order <= 0;
    } while (out->removed);
    return true;
}
