/* Moves format 1's tail rows, entries, paths and content into packed tables. What was damaged there
 * stays damaged here, and harms nothing else. */
#include <errno.h>
#include <xxhash.h>

#include "src/manifest/content.h"
#include "src/manifest/packed/history.h"
#include "src/manifest/sql.h"
#include "src/manifest/tables.h"

#define ITEMS_AT_ONCE 4096
#define BATCH_BYTES ((size_t)8 << 20)
#define ENTRY_CONTENT 3 /* its place among an entry's varints */
#define OLD_ITEMS(t)                                                                               \
    "SELECT dataset, col, key, born, died, hash, value FROM old." t " ORDER BY 1, 2, 3, 4"

typedef struct migration {
    cf_manifest *manifest;
    uint64_t offset; /* from a piece's old id to its new one */
    cf_packed table;
    cf_packed_batch batch;
    cf_buf items, bytes, recipe;
    cf_error *err;
} migration;

static uint64_t number(cf_query *query, int column)
{
    return (uint64_t)sqlite3_column_int64(query->stmt, column);
}

/* Ids must not collide with another store's, and a reader's private copy must agree with the later
 * migration, so they start at a hash of all the pieces. */
static int choose_offset(migration *m)
{
    cf_query query =
        cf_query_start(m->manifest, m->err, "SELECT id, hash, base FROM old.piece ORDER BY id");
    uint64_t hash = 0;

    while (cf_query_row(&query)) {
        const uint64_t row[] = {number(&query, 0), number(&query, 1), number(&query, 2)};
        hash = XXH3_64bits_withSeed(row, sizeof row, hash);
    }
    m->offset = cf_piece_run_start(hash);
    return cf_query_end(&query);
}

/* Writes the batch if it is full, or if the next record is of another table. */
static int turn_to(migration *m, cf_packed_kind kind, int64_t dataset)
{
    bool same = m->table.kind == kind && m->table.dataset == dataset;
    int rc =
        same && m->batch.rows.len < BATCH_BYTES ? 0 : cf_packed_write(m->table, &m->batch, m->err);

    m->table = (cf_packed){m->manifest, kind, dataset, 0};
    return rc;
}

static int add_piece(migration *m, cf_query *row)
{
    cf_piece piece = {.id = number(row, 0) + m->offset,
                      .size = number(row, 1),
                      .hash = number(row, 2),
                      .base = number(row, 3) ? number(row, 3) + m->offset : 0,
                      .depth = number(row, 4),
                      .length = number(row, 5),
                      .start = number(row, 6),
                      .bundle = {number(row, 7), number(row, 8), number(row, 9), number(row, 10)}};
    int rc = turn_to(m, CF_PACKED_PIECE, 0);

    return rc < 0 ? rc : cf_piece_add(&m->batch, &piece, m->err);
}

static int add_loose(migration *m, cf_query *row)
{
    cf_bytes stored = cf_query_bytes(row, 1);

    return cf_loose_insert(m->manifest, number(row, 0) + m->offset, stored, stored.left, m->err);
}

static int add_hint(migration *m, cf_query *row)
{
    uint64_t key = cf_hint_key((cf_hint_kind)(number(row, 0) & 1), number(row, 0) >> 2);
    int rc = turn_to(m, CF_PACKED_HINT, 0);

    return rc < 0 ? rc : cf_hint_add(&m->batch, key, number(row, 1) + m->offset, m->err);
}

static int add_path(migration *m, cf_query *row)
{
    cf_packed_record record = {.at.key = cf_query_bytes(row, 1), .numbers = {number(row, 2)}};
    int rc = turn_to(m, CF_PACKED_PATH, (int64_t)number(row, 0));

    return rc < 0 ? rc : cf_packed_batch_add(&m->batch, &record, m->err);
}

/* Enters an old recipe, and gives its new id. A damaged one gets an id that nothing has. */
static int convert_recipe(migration *m, uint64_t *id)
{
    cf_query query =
        cf_query_start(m->manifest, m->err, "SELECT hash, pieces FROM old.recipe WHERE id = ?");
    uint64_t piece = 0, before = 0;

    cf_query_int(&query, (int64_t)*id);
    cf_bytes old = cf_query_row(&query) ? cf_query_bytes(&query, 1) : cf_bytes_of("", 0);
    old.failed = old.left == 0 || XXH3_64bits(old.at, old.left) != number(&query, 0);
    for (cf_buf_clear(&m->recipe); old.left > 0 && !old.failed;) {
        uint64_t step = cf_bytes_varint(&old);
        piece = step & 1 ? piece - (step >> 1) : piece + (step >> 1);
        cf_recipe_append(&m->recipe, &before, CF_CONTENT_OF_PIECE(piece + m->offset),
                         cf_bytes_varint(&old));
    }
    int rc = cf_query_end(&query);
    if (rc < 0 || old.failed || m->recipe.failed)
        return m->recipe.failed ? cf_check(m->err, -ENOMEM) : rc;
    cf_bytes stored = cf_bytes_of(m->recipe.data, m->recipe.len);
    *id = cf_recipe_id(stored);
    return cf_recipe_insert(m->manifest, stored, m->err);
}

/* Appends an entry's value with its new content id. */
static int convert_entry(migration *m, cf_bytes value)
{
    int rc = 0;

    for (int i = 0; i < ENTRY_CONTENT; i++)
        cf_buf_varint(&m->bytes, cf_bytes_varint(&value));
    uint64_t content = cf_bytes_varint(&value), id = CF_CONTENT_ROW(content);
    if (CF_CONTENT_IS_RECIPE(content))
        rc = convert_recipe(m, &id);
    else if (content != 0)
        id += m->offset;
    if (!value.failed)
        cf_buf_varint(&m->bytes, id << 1 | (content & 1));
    return rc;
}

/* The items that are held have the lengths of their keys and values, which lie end to end. */
static int enter_items(migration *m, cf_item_kind kind)
{
    cf_item_record *items = (cf_item_record *)m->items.data;
    size_t count = m->items.len / sizeof *items, at = 0;

    if (m->items.failed || m->bytes.failed)
        return cf_check(m->err, -ENOMEM);
    for (size_t i = 0; i < count; at += items[i++].value.left) {
        if (kind == CF_ITEM_ENTRY)
            items[i].key.bytes = m->bytes.data + at;
        items[i].value.at = m->bytes.data + (at += items[i].key.len);
    }
    m->items.len = m->bytes.len = 0;
    return cf_item_enter(m->manifest, kind, items, count, m->err);
}

static int add_item(migration *m, cf_query *row, cf_item_kind kind)
{
    cf_item_record item = {(int64_t)number(row, 0), (uint32_t)number(row, 1),
                           .born = (int64_t)number(row, 3), .died = (int64_t)number(row, 4)};
    cf_bytes key = kind == CF_ITEM_ENTRY ? cf_query_bytes(row, 2) : cf_bytes_of("", 0);
    cf_bytes value = cf_query_bytes(row, 6);
    size_t start = m->bytes.len + key.left;
    int rc = 0;

    item.key = kind == CF_ITEM_ENTRY ? CF_KEY_BYTES(NULL, key.left) : CF_KEY(number(row, 2));
    cf_buf_add(&m->bytes, key.at, key.left);
    if (cf_item_hash(value.at, value.left) != (int64_t)number(row, 5))
        cf_buf_byte(&m->bytes, 0xff); /* is neither a row nor an entry */
    else if (kind == CF_ITEM_ENTRY)
        rc = convert_entry(m, value);
    else
        cf_buf_add(&m->bytes, value.at, value.left);
    item.value.left = m->bytes.len - start;
    cf_buf_add(&m->items, &item, sizeof item);
    bool full = m->items.len >= ITEMS_AT_ONCE * sizeof item || m->bytes.len >= BATCH_BYTES;
    return rc == 0 && full ? enter_items(m, kind) : rc;
}

static int add_tail_row(migration *m, cf_query *row)
{
    return add_item(m, row, CF_ITEM_TAIL);
}

static int add_entry(migration *m, cf_query *row)
{
    return add_item(m, row, CF_ITEM_ENTRY);
}

int cf_content_migrate(cf_manifest *manifest, cf_error *err)
{
    static const struct {
        const char *sql;
        int (*add)(migration *m, cf_query *row);
    } steps[] = {
        {"SELECT p.id, p.size, hash, base, depth, length, start, file, offset, stored, b.size"
         " FROM old.piece p LEFT JOIN old.bundle b ON b.id = bundle ORDER BY p.id",
         add_piece},
        {"SELECT piece, bytes FROM old.loose", add_loose},
        {"SELECT key, target FROM old.hint WHERE key & 2 = 0 ORDER BY key", add_hint},
        {"SELECT dataset, path, address FROM old.paths ORDER BY 1, 2", add_path},
        {OLD_ITEMS("tail"), add_tail_row},
        {OLD_ITEMS("entry"), add_entry},
    };
    migration m = {.manifest = manifest, .err = err};
    int rc = choose_offset(&m);

    for (size_t i = 0; rc == 0 && i < CF_COUNT(steps); i++) {
        cf_query query = cf_query_start(manifest, err, steps[i].sql);
        while (cf_query_row(&query))
            cf_query_heed(&query, steps[i].add(&m, &query));
        if ((rc = cf_query_end(&query)) == 0 && (rc = cf_packed_write(m.table, &m.batch, err)) == 0)
            rc = enter_items(&m, steps[i].add == add_entry ? CF_ITEM_ENTRY : CF_ITEM_TAIL);
    }
    cf_packed_batch_free(&m.batch);
    cf_buf_free(&m.items);
    cf_buf_free(&m.bytes);
    cf_buf_free(&m.recipe);
    return rc;
}
