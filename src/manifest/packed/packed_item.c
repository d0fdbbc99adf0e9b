/* An item's record has its key, and its birth as the serial. */
#include "src/manifest/packed/packed_item.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#include "src/manifest/sql.h"

/* Number 0 is 0 while the item lives, and then 1 more than the versions that it lasted. An entry's
 * varints follow, since they compress far better as columns. */
enum { LIFE, FIELDS, ENTRY_FIELDS = 4, VARINT_MAX = 10 };
/* A scan that has passed so many items of other versions seeks past the rest of the key's. */
#define HISTORY_STEPS 512
#define BATCH_BYTES ((size_t)8 << 20)

static cf_packed table_of(const cf_items *items)
{
    return (cf_packed){items->manifest,
                       items->kind == CF_ITEM_TAIL ? CF_PACKED_TAIL : CF_PACKED_ENTRY,
                       items->dataset, items->column};
}

/* A number sorts as eight bytes, highest first. Among entries, it stands for either end. */
static cf_packed_at position_of(cf_packed table, cf_key key, int64_t born, uint64_t *room)
{
    if (key.bytes)
        return (cf_packed_at){cf_bytes_of(key.bytes, key.len), (uint64_t)born};
    *room = htobe64(key.number == INT64_MAX ? UINT64_MAX : (uint64_t)CF_MAX(key.number, 0));
    bool first = table.kind == CF_PACKED_ENTRY && *room == 0;
    return (cf_packed_at){cf_bytes_of(room, first ? 0 : sizeof *room), (uint64_t)born};
}

static cf_key key_of(cf_packed table, const cf_packed_record *record)
{
    uint64_t number = 0;

    if (table.kind == CF_PACKED_ENTRY)
        return CF_KEY_BYTES(record->at.key.at, record->at.key.left);
    memcpy(&number, record->at.key.at, CF_MIN(record->at.key.left, sizeof number));
    return CF_KEY(be64toh(number));
}

static int64_t born_of(const cf_packed_record *record)
{
    return (int64_t)record->at.serial;
}

static int64_t died_of(const cf_packed_record *record)
{
    return record->numbers[LIFE] ? (int64_t)(record->at.serial + record->numbers[LIFE] - 1) : 0;
}

static void set_died(cf_packed_record *record, int64_t died)
{
    record->numbers[LIFE] = died ? (uint64_t)died - record->at.serial + 1 : 0;
}

static bool is_visible(const cf_packed_record *record, int64_t version)
{
    return born_of(record) <= version && (!record->numbers[LIFE] || died_of(record) > version);
}

/* A value that does not start with four varints, the first of them not 0, stays as it is. */
static void set_value(cf_packed table, cf_packed_record *record, cf_bytes value)
{
    record->bytes = value;
    if (table.kind != CF_PACKED_ENTRY)
        return;
    for (unsigned i = 0; i < ENTRY_FIELDS; i++)
        record->numbers[FIELDS + i] = cf_bytes_varint(&value);
    if (value.failed || record->numbers[FIELDS] == 0)
        memset(&record->numbers[FIELDS], 0, ENTRY_FIELDS * sizeof(uint64_t));
    else
        record->bytes = value;
}

static int get_value(const cf_packed_record *record, cf_buf *room, cf_bytes *out, cf_error *err)
{
    *out = record->bytes;
    if (record->numbers[FIELDS] == 0)
        return 0;
    room->len = 0;
    if (cf_buf_reserve(room, (size_t)ENTRY_FIELDS * VARINT_MAX + record->bytes.left) < 0)
        return cf_check(err, -ENOMEM);
    uint8_t *at = room->data;
    for (unsigned i = 0; i < ENTRY_FIELDS; i++) {
        uint64_t number = record->numbers[FIELDS + i];
        for (; number >= 0x80; number >>= 7)
            *at++ = (uint8_t)(number | 0x80);
        *at++ = (uint8_t)number;
    }
    memcpy(at, record->bytes.at, record->bytes.left);
    *out = cf_bytes_of(room->data, (size_t)(at - room->data) + record->bytes.left);
    return 0;
}

cf_item_finder cf_item_finder_of(const cf_items *items)
{
    return (cf_item_finder){.items = *items, .reader.table = table_of(items)};
}

void cf_item_finder_free(cf_item_finder *finder)
{
    cf_packed_reader_free(&finder->reader);
    cf_buf_free(&finder->value);
}

/* Only a key's newest item can be alive, so a lookup never walks its history. */
static int find_record(cf_item_finder *finder, cf_key key, cf_packed_record *out, cf_error *err)
{
    int64_t version = finder->items.version;
    uint64_t room;
    int rc = cf_packed_floor(&finder->reader,
                             position_of(finder->reader.table, key, version, &room), out, err);

    return rc == 1 ? is_visible(out, version) : rc;
}

int cf_item_finder_find(cf_item_finder *finder, cf_key key, cf_item *out, cf_error *err)
{
    cf_packed_record record;
    int rc = find_record(finder, key, &record, err);

    if (rc <= 0)
        return rc;
    *out = (cf_item){.key = key, .born = born_of(&record)};
    rc = get_value(&record, &finder->value, &out->value, err);
    return rc < 0 ? rc : 1;
}

int cf_packed_item_find(const cf_items *items, cf_key key, cf_item_fn visit, void *context,
                        cf_error *err)
{
    cf_item_finder finder = cf_item_finder_of(items);
    cf_item item;
    int found = cf_item_finder_find(&finder, key, &item, err);
    int rc = found == 1 ? visit(context, &item, err) : 0;

    cf_item_finder_free(&finder);
    return rc < 0 ? rc : found;
}

typedef struct scan {
    const cf_items *items;
    cf_item_visitor visitor;
    size_t passed;
    cf_buf value, next; /* the key to go on from, after a long history */
} scan;

/* Visits the key's item if the scan has yet to reach it, and stops to go on past the key. */
static int skip_history(scan *s, const cf_packed_record *record, cf_key key, cf_error *err)
{
    bool ahead = born_of(record) <= s->items->version;
    int rc = ahead ? cf_packed_item_find(s->items, key, cf_item_visit, &s->visitor, err) : 0;

    s->passed = 0;
    cf_buf_add(&s->next, record->at.key.at, record->at.key.left);
    return rc < 0 ? rc : cf_buf_byte(&s->next, 0) < 0 ? cf_check(err, -ENOMEM) : 1;
}

static int scan_record(void *context, const cf_packed_record *record, cf_error *err)
{
    scan *s = context;
    cf_item item = {.key = key_of(table_of(s->items), record), .born = born_of(record)};

    if (!is_visible(record, s->items->version))
        return ++s->passed < HISTORY_STEPS ? 0 : skip_history(s, record, item.key, err);
    s->passed = 0;
    int rc = get_value(record, &s->value, &item.value, err);
    return rc < 0 ? rc : cf_item_visit(&s->visitor, &item, err);
}

int cf_packed_item_scan(const cf_items *items, cf_key from, cf_key to, cf_item_fn visit,
                        void *context, cf_error *err)
{
    scan s = {.items = items, .visitor = {visit, context, false}};
    cf_packed table = table_of(items);
    uint64_t room[2];
    cf_packed_at start = position_of(table, from, 0, &room[0]);
    cf_packed_at end = position_of(table, to, 0, &room[1]);
    cf_buf resume = {0};
    int rc;

    while ((rc = cf_packed_scan(table, start, &end, scan_record, &s, err)) == 1 &&
           !s.visitor.stopped) {
        cf_buf_free(&resume);
        resume = s.next;
        s.next = (cf_buf){0};
        start.key = cf_bytes_of(resume.data, resume.len);
    }
    cf_buf_free(&resume);
    cf_buf_free(&s.next);
    cf_buf_free(&s.value);
    return CF_MIN(rc, 0);
}

int cf_packed_item_add(const cf_items *items, cf_key key, cf_bytes value, cf_error *err)
{
    cf_packed table = table_of(items);
    uint64_t room;
    cf_packed_record record = {.at = position_of(table, key, items->version, &room)};

    set_value(table, &record, value);
    return cf_packed_put(table, &record, err);
}

/* An item that ends in the version of its birth stays, and no version has it. */
int cf_packed_item_end(const cf_items *items, cf_key key, cf_error *err)
{
    cf_item_finder finder = cf_item_finder_of(items);
    cf_packed_record record;
    int rc = find_record(&finder, key, &record, err);

    if (rc == 1) {
        set_died(&record, items->version);
        rc = cf_packed_put(finder.reader.table, &record, err);
    }
    cf_item_finder_free(&finder);
    return rc;
}

static int end_record(void *context, cf_packed_record *record, cf_error *err)
{
    int64_t version = *(const int64_t *)context;

    (void)err;
    record->removed = born_of(record) == version;
    if (record->numbers[LIFE] && !record->removed)
        return 0;
    set_died(record, version);
    return 1;
}

int cf_packed_item_end_range(const cf_items *items, cf_key from, cf_key to, cf_error *err)
{
    cf_packed table = table_of(items);
    int64_t version = items->version;
    uint64_t room[2];
    cf_packed_at end = position_of(table, to, 0, &room[1]);

    return cf_packed_rewrite(table, position_of(table, from, 0, &room[0]), &end, end_record,
                             &version, err);
}

/* A pass over all of a dataset's tables of one kind. */
typedef struct pass {
    cf_packed table;
    int64_t version, since;
    cf_packed_batch batch;
    cf_item_record_fn visit;
    void *context;
    cf_buf value;
} pass;

static int restore_record(void *context, const cf_packed_record *record, cf_error *err)
{
    pass *p = context;
    bool alive = !record->numbers[LIFE];

    if (born_of(record) == p->version || alive == is_visible(record, p->since))
        return 0;
    cf_packed_record changed = *record;
    if (!alive)
        changed.at.serial = (uint64_t)p->version;
    set_died(&changed, alive ? p->version : 0);
    int rc = cf_packed_batch_add(&p->batch, &changed, err);
    return rc == 0 && p->batch.rows.len >= BATCH_BYTES ? cf_packed_write(p->table, &p->batch, err)
                                                       : rc;
}

static int restore_table(void *context, cf_packed table, cf_error *err)
{
    pass *p = context;

    p->table = table;
    int rc = cf_packed_scan(table, (cf_packed_at){0}, NULL, restore_record, p, err);
    return rc < 0 ? rc : cf_packed_write(table, &p->batch, err);
}

int cf_packed_item_restore(const cf_items *items, int64_t old, cf_error *err)
{
    pass p = {.version = items->version, .since = old};
    int rc = cf_packed_tables(items->manifest, table_of(items).kind, items->dataset, restore_table,
                              &p, err);

    cf_packed_batch_free(&p.batch);
    return rc;
}

static int tell_record(void *context, const cf_packed_record *record, cf_error *err)
{
    pass *p = context;
    cf_item_record item = {p->table.dataset, p->table.column, key_of(p->table, record),
                           .born = born_of(record), .died = died_of(record)};

    if (item.born == item.died || CF_MAX(item.born, item.died) <= p->since)
        return 0;
    int rc = get_value(record, &p->value, &item.value, err);
    return rc < 0 ? rc : p->visit(p->context, &item, err);
}

static int tell_table(void *context, cf_packed table, cf_error *err)
{
    ((pass *)context)->table = table;
    return cf_packed_scan(table, (cf_packed_at){0}, NULL, tell_record, context, err);
}

int cf_packed_item_history(const cf_items *items, int64_t since, cf_item_record_fn visit,
                           void *context, cf_error *err)
{
    pass p = {.since = since, .visit = visit, .context = context};
    int rc = cf_packed_tables(items->manifest, table_of(items).kind, items->dataset, tell_table, &p,
                              err);

    cf_buf_free(&p.value);
    return rc;
}

static bool is_sound(cf_item_kind kind, const cf_item_record *item)
{
    const uint8_t *key = item->key.bytes;

    if (item->born < 1 || (item->died != 0 && item->died < item->born))
        return false;
    if (kind == CF_ITEM_TAIL)
        return !key && item->key.number >= 0 && item->key.number < INT64_MAX;
    return key && item->key.len > 0 && item->key.len <= CF_PACKED_KEY_MAX && key[0] != 0xff;
}

int cf_packed_item_enter(cf_manifest *manifest, cf_item_kind kind, const cf_item_record *records,
                         size_t count, cf_error *err)
{
    cf_packed_batch batch = {0};
    int rc = 0;

    for (const cf_item_record *item = records; rc == 0 && item < records + count; item++) {
        cf_packed table = table_of(&(cf_items){manifest, kind, item->dataset, 0, item->column});
        uint64_t room;
        cf_packed_record record = {.at = position_of(table, item->key, item->born, &room)};
        set_died(&record, item->died);
        set_value(table, &record, item->value);
        rc = is_sound(kind, item) ? cf_packed_batch_add(&batch, &record, err)
                                  : cf_manifest_damaged(err);
        if (rc == 0 && (item + 1 == records + count || item[1].dataset != item->dataset ||
                        item[1].column != item->column))
            rc = cf_packed_write(table, &batch, err);
    }
    cf_packed_batch_free(&batch);
    return rc;
}

typedef struct sweep {
    cf_packed table;
    int64_t *limit;
    int64_t from, first, last; /* the first versions from `from` on are [first, last] */
} sweep;

static int find_versions(sweep *s, int64_t from, cf_error *err)
{
    cf_query query = cf_query_start(s->table.manifest, err,
                                    "SELECT ifnull(first, number), number FROM version"
                                    " WHERE dataset = ? AND number >= ? ORDER BY number LIMIT 1");

    cf_query_int(&query, s->table.dataset);
    cf_query_int(&query, s->from = from);
    bool found = cf_query_row(&query);
    s->first = found ? sqlite3_column_int64(query.stmt, 0) : INT64_MAX;
    s->last = found ? sqlite3_column_int64(query.stmt, 1) : INT64_MAX;
    return cf_query_end(&query);
}

static int sweep_record(void *context, cf_packed_record *record, cf_error *err)
{
    sweep *s = context;
    int64_t born = born_of(record), died = record->numbers[LIFE] ? died_of(record) : INT64_MAX;

    if (*s->limit == 0)
        return 0;
    int rc = born < s->from || born > s->last ? find_versions(s, born, err) : 0;
    if (rc < 0 || CF_MAX(born, s->first) < died)
        return rc;
    --*s->limit;
    return record->removed = true;
}

static int sweep_table(void *limit, cf_packed table, cf_error *err)
{
    sweep s = {.table = table, .limit = limit};

    return cf_packed_rewrite(table, (cf_packed_at){0}, NULL, sweep_record, &s, err);
}

int cf_packed_item_remove_orphans(cf_manifest *manifest, cf_item_kind kind, int64_t *limit,
                                  cf_error *err)
{
    return cf_packed_tables(manifest, table_of(&(cf_items){.kind = kind}).kind, 0, sweep_table,
                            limit, err);
}
