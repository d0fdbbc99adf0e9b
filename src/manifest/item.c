/* Versioned items. In every statement ?1 is the dataset, ?2 the column and ?3 the version. */
#include <errno.h>

#include "src/manifest/packed/packed_item.h"
#include "src/manifest/sql.h"
#include "src/manifest/tables.h"

#define OF_COLUMN " WHERE dataset = ?1 AND col = ?2"
#define IN_RANGE OF_COLUMN " AND key >= ?4 AND key < ?5"
#define IF_VISIBLE(x) "CASE WHEN born <= ?3 AND (died = 0 OR died > ?3) THEN " x " END"
/* A scan that has passed so many items of other versions seeks past the rest of the key's. */
#define HISTORY_STEPS 16

/* Only a key's newest item can be alive, so a lookup never walks its history. */
#define GET(t)                                                                                     \
    "SELECT died, hash, value, born FROM " t OF_COLUMN " AND key = ?4 AND born <= ?3"              \
    " ORDER BY born DESC LIMIT 1"
#define IN_ORDER(t) " FROM " t IN_RANGE " ORDER BY key, born"
#define SCAN(t) "SELECT key, born, " IF_VISIBLE("hash") ", " IF_VISIBLE("value") IN_ORDER(t)
#define SCAN_SIZES(t) "SELECT key, born, " IF_VISIBLE("length(value)") IN_ORDER(t)
#define INSERT(t) "INSERT OR REPLACE INTO " t " VALUES(?1, ?2, ?4, ?3, 0, ?5, ?6)"
#define END(t)                                                                                     \
    "UPDATE " t " SET died = ?3" OF_COLUMN " AND key = ?4 AND died = 0 AND born ="                 \
    " (SELECT max(born) FROM " t OF_COLUMN " AND key = ?4 AND born < ?3)"
#define UNMAKE(t) "DELETE FROM " t OF_COLUMN " AND key = ?4 AND born = ?3"
#define END_RANGE(t) "UPDATE " t " SET died = ?3" IN_RANGE " AND died = 0"
#define UNMAKE_RANGE(t) "DELETE FROM " t IN_RANGE " AND born = ?3"
#define END_NEWER(t) "UPDATE " t " SET died = ?3 WHERE dataset = ?1 AND died = 0 AND born > ?4"
#define REVIVE(t)                                                                                  \
    "INSERT INTO " t " SELECT dataset, col, key, ?3, 0, hash, value FROM " t                       \
    " WHERE dataset = ?1 AND born <= ?4 AND died > ?4"

#define HISTORY(t)                                                                                 \
    "SELECT key, born, died, dataset, col, hash, value FROM " t                                    \
    " WHERE dataset BETWEEN ? AND ? AND max(born, died) > ?"
#define ENTER(t) "INSERT OR REPLACE INTO " t " VALUES(?1, ?2, ?4, ?3, ?5, ?6, ?7)"
#define ORPHANS(t)                                                                                 \
    "DELETE FROM " t " WHERE (dataset, col, key, born) IN (SELECT dataset, col, key, born FROM " t \
    " i WHERE ifnull((SELECT ifnull(first, number) FROM version v WHERE v.dataset = i.dataset"     \
    " AND number >= born ORDER BY number LIMIT 1), 1 << 62) >= iif(died, died, 1 << 62) LIMIT ?)"

/* The statement for each kind that has a table of its own. */
#define EACH(X)                                                                                    \
    {                                                                                              \
        [CF_ITEM_FRAGMENT] = X("fragment"), [CF_ITEM_CHUNK] = X("chunk"),                          \
        [CF_ITEM_DELETION] = X("deletion"), [CF_ITEM_SUM] = X("sum"),                              \
        [CF_ITEM_SEGMENT] = X("segment"), [CF_ITEM_PROPERTY] = X("property")                       \
    }

typedef const char *const statements[CF_ITEM_KINDS];

static statements get_sql = EACH(GET), scan_sql = EACH(SCAN), scan_sizes_sql = EACH(SCAN_SIZES),
                  insert_sql = EACH(INSERT), end_sql = EACH(END), unmake_sql = EACH(UNMAKE),
                  end_range_sql = EACH(END_RANGE), unmake_range_sql = EACH(UNMAKE_RANGE),
                  end_newer_sql = EACH(END_NEWER), revive_sql = EACH(REVIVE),
                  history_sql = EACH(HISTORY), enter_sql = EACH(ENTER), orphans_sql = EACH(ORPHANS);

static void bind_key(cf_query *query, cf_key key)
{
    if (key.bytes)
        cf_query_blob(query, key.bytes, key.len);
    else
        cf_query_int(query, key.number);
}

static cf_query start(const cf_items *items, statements sql, cf_key key, cf_error *err)
{
    cf_query query = cf_query_start(items->manifest, err, sql[items->kind]);

    cf_query_int(&query, items->dataset);
    cf_query_int(&query, items->column);
    cf_query_int(&query, items->version);
    bind_key(&query, key);
    return query;
}

static cf_query start_range(const cf_items *items, statements sql, cf_key from, cf_key to,
                            cf_error *err)
{
    /* SQLite sorts bytes after numbers, and no key of bytes starts like this one. */
    static const char last[] = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    cf_query query = start(items, sql, from, err);

    bind_key(&query, !to.bytes && to.number == INT64_MAX ? CF_KEY_BYTES(last, sizeof last) : to);
    return query;
}

static int run(const cf_items *items, statements sql, cf_key key, cf_error *err)
{
    cf_query query = start(items, sql, key, err);

    return cf_query_run(&query);
}

/* The value that follows its hash in the row. */
static cf_bytes checked_value(cf_query *query, int hash_column)
{
    cf_bytes value = cf_query_bytes(query, hash_column + 1);

    if (query->rc == 0 &&
        cf_item_hash(value.at, value.left) != sqlite3_column_int64(query->stmt, hash_column))
        cf_query_heed(query, cf_manifest_damaged(query->err));
    return value;
}

int cf_item_find(const cf_items *items, cf_key key, cf_item_fn visit, void *context, cf_error *err)
{
    if (cf_item_is_packed(items->kind))
        return cf_packed_item_find(items, key, visit, context, err);
    cf_query query = start(items, get_sql, key, err);
    bool found = cf_query_row(&query);

    if (found) {
        int64_t died = sqlite3_column_int64(query.stmt, 0);
        found = died == 0 || died > items->version;
    }
    if (found) {
        cf_item item = {key, sqlite3_column_int64(query.stmt, 3), checked_value(&query, 1)};
        if (query.rc == 0)
            cf_query_heed(&query, visit(context, &item, err));
    }
    return cf_query_found(&query, found);
}

static int copy_value(void *value, const cf_item *item, cf_error *err)
{
    return cf_check(err, cf_buf_add(value, item->value.at, item->value.left));
}

int cf_item_get(const cf_items *items, cf_key key, cf_buf *value, cf_error *err)
{
    cf_buf_clear(value);
    return cf_item_find(items, key, copy_value, value, err);
}

typedef struct scan {
    const cf_items *items;
    bool values;
    cf_item_visitor visitor;
    cf_key from, to;
    cf_buf resume; /* the bytes of `from`, once it has moved */
} scan;

static cf_item item_at(cf_query *query)
{
    cf_item item = {.born = sqlite3_column_int64(query->stmt, 1)};

    if (sqlite3_column_type(query->stmt, 0) == SQLITE_BLOB) {
        cf_bytes key = cf_query_bytes(query, 0);
        item.key = CF_KEY_BYTES(key.at, key.left);
    } else {
        item.key = CF_KEY(sqlite3_column_int64(query->stmt, 0));
    }
    return item;
}

/* Visits the key's item if the scan has yet to reach it, and gives the next key there can be. */
static int skip_history(scan *s, const cf_item *item, cf_buf *next, cf_error *err)
{
    bool ahead = item->born <= s->items->version;
    int rc = ahead ? cf_item_find(s->items, item->key, cf_item_visit, &s->visitor, err) : 0;

    s->from = CF_KEY(item->key.number + 1);
    if (rc >= 0 && item->key.bytes) {
        cf_buf_add(next, item->key.bytes, item->key.len);
        cf_buf_byte(next, 0);
        s->from = CF_KEY_BYTES(next->data, next->len);
    }
    return next->failed ? cf_check(err, -ENOMEM) : rc < 0 ? rc : 1;
}

/* Returns 1 if the scan is to go on from `from`, else 0 or -errno. */
static int scan_some(scan *s, cf_error *err)
{
    cf_query query =
        start_range(s->items, s->values ? scan_sql : scan_sizes_sql, s->from, s->to, err);
    unsigned passed = 0;
    cf_buf next = {0};

    while (cf_query_row(&query)) {
        bool visible = sqlite3_column_type(query.stmt, 2) != SQLITE_NULL;
        passed = visible ? 0 : passed + 1;
        if (!visible && passed < HISTORY_STEPS)
            continue;
        cf_item item = item_at(&query);
        if (visible)
            item.value = s->values ? checked_value(&query, 2)
                                   : cf_bytes_of(NULL, (size_t)sqlite3_column_int64(query.stmt, 2));
        if (query.rc == 0)
            cf_query_heed(&query, visible ? cf_item_visit(&s->visitor, &item, err)
                                          : skip_history(s, &item, &next, err));
    }
    int rc = cf_query_found(&query, passed == HISTORY_STEPS && !s->visitor.stopped);
    cf_buf_free(&s->resume);
    s->resume = next;
    return rc;
}

static int scan_all(scan *s, cf_error *err)
{
    int rc;

    while ((rc = scan_some(s, err)) == 1)
        continue;
    cf_buf_free(&s->resume);
    return rc;
}

int cf_item_scan(const cf_items *items, cf_key from, cf_key to, cf_item_fn visit, void *context,
                 cf_error *err)
{
    if (cf_item_is_packed(items->kind))
        return cf_packed_item_scan(items, from, to, visit, context, err);
    return scan_all(&(scan){items, true, {visit, context, false}, from, to, {0}}, err);
}

int cf_item_scan_sizes(const cf_items *items, cf_key from, cf_key to, cf_item_fn visit,
                       void *context, cf_error *err)
{
    if (cf_item_is_packed(items->kind))
        return cf_packed_item_scan(items, from, to, visit, context, err);
    return scan_all(&(scan){items, false, {visit, context, false}, from, to, {0}}, err);
}

int cf_item_add(const cf_items *items, cf_key key, const void *value, size_t len, cf_error *err)
{
    if (cf_item_is_packed(items->kind))
        return cf_packed_item_add(items, key, cf_bytes_of(value, len), err);
    cf_query query = start(items, insert_sql, key, err);

    cf_query_int(&query, cf_item_hash(value, len));
    cf_query_blob(&query, value, len);
    return cf_query_run(&query);
}

int cf_item_put(const cf_items *items, cf_key key, const void *value, size_t len, cf_error *err)
{
    int rc = cf_item_is_packed(items->kind) ? cf_packed_item_end(items, key, err)
                                            : run(items, end_sql, key, err);

    return rc < 0 ? rc : cf_item_add(items, key, value, len, err);
}

int cf_item_end(const cf_items *items, cf_key key, cf_error *err)
{
    if (cf_item_is_packed(items->kind))
        return cf_packed_item_end(items, key, err);
    int rc = run(items, unmake_sql, key, err);

    return rc < 0 ? rc : run(items, end_sql, key, err);
}

int cf_item_end_range(const cf_items *items, cf_key from, cf_key to, cf_error *err)
{
    if (cf_item_is_packed(items->kind))
        return cf_packed_item_end_range(items, from, to, err);
    cf_query query = start_range(items, unmake_range_sql, from, to, err);
    int rc = cf_query_run(&query);

    if (rc < 0)
        return rc;
    query = start_range(items, end_range_sql, from, to, err);
    return cf_query_run(&query);
}

int cf_item_end_column(const cf_items *items, cf_error *err)
{
    cf_items each = *items;
    int rc = 0;

    for (each.kind = 0; rc == 0 && each.kind < CF_ITEM_KINDS; each.kind++)
        rc = cf_item_end_range(&each, CF_KEY(INT64_MIN), CF_KEY_END, err);
    return rc;
}

int cf_item_restore(const cf_items *items, int64_t old, cf_error *err)
{
    cf_items each = *items;
    int rc = 0;

    for (each.kind = 0; rc == 0 && each.kind < CF_ITEM_KINDS; each.kind++)
        if (cf_item_is_packed(each.kind))
            rc = cf_packed_item_restore(&each, old, err);
        else if ((rc = run(&each, end_newer_sql, CF_KEY(old), err)) == 0)
            rc = run(&each, revive_sql, CF_KEY(old), err);
    return rc;
}

int cf_item_history(cf_manifest *manifest, cf_item_kind kind, int64_t dataset, int64_t since,
                    cf_item_record_fn visit, void *context, cf_error *err)
{
    if (cf_item_is_packed(kind))
        return cf_packed_item_history(&(cf_items){manifest, kind, .dataset = dataset}, since, visit,
                                      context, err);
    cf_query query = cf_query_start(manifest, err, history_sql[kind]);

    cf_query_int(&query, dataset);
    cf_query_int(&query, dataset ? dataset : INT64_MAX);
    cf_query_int(&query, since);
    while (cf_query_row(&query)) {
        cf_item item = item_at(&query);
        cf_item_record record = {.dataset = sqlite3_column_int64(query.stmt, 3),
                                 .column = (uint32_t)sqlite3_column_int64(query.stmt, 4),
                                 .key = item.key,
                                 .born = item.born,
                                 .died = sqlite3_column_int64(query.stmt, 2),
                                 .value = cf_query_bytes(&query, 6)};
        record.damaged =
            cf_item_hash(record.value.at, record.value.left) != sqlite3_column_int64(query.stmt, 5);
        if (query.rc == 0)
            cf_query_heed(&query, visit(context, &record, err));
    }
    return cf_query_end(&query);
}

int cf_item_enter(cf_manifest *manifest, cf_item_kind kind, const cf_item_record *records,
                  size_t count, cf_error *err)
{
    int rc = 0;

    if (cf_item_is_packed(kind))
        return cf_packed_item_enter(manifest, kind, records, count, err);
    for (const cf_item_record *item = records; rc == 0 && item < records + count; item++) {
        cf_items items = {manifest, kind, item->dataset, item->born, item->column};
        cf_query query = start(&items, enter_sql, item->key, err);
        cf_query_int(&query, item->died);
        cf_query_int(&query, cf_item_hash(item->value.at, item->value.left));
        cf_query_blob(&query, item->value.at, item->value.left);
        rc = cf_query_run(&query);
    }
    return rc;
}

static int remove_orphans(cf_manifest *manifest, cf_item_kind kind, int64_t *limit, cf_error *err)
{
    if (cf_item_is_packed(kind))
        return cf_packed_item_remove_orphans(manifest, kind, limit, err);
    cf_query query = cf_query_start(manifest, err, orphans_sql[kind]);

    cf_query_int(&query, *limit);
    return cf_query_spend(&query, limit);
}

int cf_item_remove_orphans(cf_manifest *manifest, int64_t *limit, cf_error *err)
{
    int rc = 0;

    for (cf_item_kind kind = 0; rc == 0 && *limit > 0 && kind < CF_ITEM_KINDS; kind++)
        rc = remove_orphans(manifest, kind, limit, err);
    return rc;
}
