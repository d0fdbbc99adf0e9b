#include "src/table/layout/tail.h"

#include <errno.h>
#include <stdlib.h>

#include "codec/nested/cell.h"
#include "src/table/layout/stored.h"

/* Bounds the memory of a tail that has many columns and few values. */
#define CELLS_MAX (1U << 20)

static int check_row(cf_error *err, int code)
{
    return cf_record_check(err, code, "an appended row");
}

/* Reads a row's next cell, if it has one. */
static bool next_cell(cf_bytes *row, uint32_t *column, cf_bytes *value)
{
    if (row->left == 0)
        return false;
    *column = (uint32_t)cf_bytes_bounded(row, UINT32_MAX);
    *value = cf_bytes_sized(row);
    return !row->failed;
}

static int push_cell(cf_vector *values, cf_bytes cell)
{
    size_t width = cf_type_width(values->type);

    if ((width && cell.left != width) || cf_type_is_valueless(values->type) ||
        (values->type.nested && !cf_cell_is_sound(values->type, cell.at, cell.left)))
        return -EBADMSG;
    return cf_vector_push(values, cell.at, cell.left);
}

static void add_cell(cf_buf *item, uint32_t column, const cf_vector *values, uint32_t row)
{
    size_t len;

    if (cf_vector_is_null(values, row))
        return;
    const uint8_t *value = cf_vector_at(values, row, &len);
    cf_buf_varint(item, column);
    cf_buf_sized(item, value, len);
}

typedef struct loader {
    const cf_schema *schema;
    uint64_t address; /* of the first row */
    cf_tail *tail;
} loader;

static int load_row(void *context, const cf_item *item, cf_error *err)
{
    const loader *load = context;
    cf_tail *tail = load->tail;
    cf_bytes in = item->value, cell;
    uint32_t row = tail->block.rows++, id;
    int rc = 0;

    if ((uint64_t)item->key.number != load->address + row)
        return check_row(err, -EBADMSG);
    if (cf_bytes_bounded(&in, 1))
        cf_bit_set(tail->deleted, row);
    else
        tail->block.live++;
    while (rc == 0 && next_cell(&in, &id, &cell)) {
        const cf_field *field = cf_schema_find_id(load->schema, id);
        cf_vector *values = field ? &tail->columns[field - load->schema->fields].values : NULL;
        if (values && values->count != row)
            rc = values->count > row ? -EBADMSG : cf_vector_push_nulls(values, row - values->count);
        if (values && rc == 0)
            rc = push_cell(values, cell);
    }
    return check_row(err, in.failed ? -EBADMSG : rc);
}

static int compare_ids(const void *a, const void *b)
{
    uint32_t a_id = ((const cf_tail_column *)a)->id, b_id = ((const cf_tail_column *)b)->id;

    return (a_id > b_id) - (a_id < b_id);
}

static int finish_columns(cf_tail *tail)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < tail->count; i++) {
        cf_tail_column *column = &tail->columns[i];
        uint32_t count = column->values.count;
        if (count && (rc = cf_vector_push_nulls(&column->values, tail->block.rows - count)) == 0)
            rc = cf_block_measure(&tail->fragment, 0, &column->values, &column->text);
    }
    return rc;
}

static void tail_free(void *object)
{
    cf_tail *tail = object;

    for (size_t i = 0; tail && i < tail->count; i++)
        cf_vector_free(&tail->columns[i].values);
    free(tail);
}

static int read_rows(cf_snapshot *snapshot, cf_tail *tail, cf_error *err)
{
    const cf_version *version = &snapshot->version;
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_TAIL, 0);
    loader load = {snapshot->schema, version->sealed, tail};

    for (; tail->count < load.schema->count; tail->count++) {
        tail->columns[tail->count].id = load.schema->fields[tail->count].id;
        tail->columns[tail->count].values.type = load.schema->fields[tail->count].type;
    }
    int rc =
        cf_item_scan(&items, CF_KEY(version->sealed), CF_KEY(version->end), load_row, &load, err);
    if (rc < 0)
        return rc;
    if (tail->block.rows != version->end - version->sealed)
        return check_row(err, -EBADMSG);
    tail->fragment = (cf_fragment){.index = version->fragments,
                                   .address = version->sealed,
                                   .rows = tail->block.rows,
                                   .live = tail->block.live,
                                   .block_count = 1,
                                   .blocks = &tail->block};
    if (tail->block.live < tail->block.rows)
        tail->fragment.deleted = tail->deleted;
    qsort(tail->columns, tail->count, sizeof *tail->columns, compare_ids);
    return cf_check(err, finish_columns(tail));
}

static int build(cf_snapshot *snapshot, cf_tail **out, cf_error *err)
{
    cf_tail *tail = calloc(1, sizeof *tail + snapshot->schema->count * sizeof(cf_tail_column));
    int rc = tail ? read_rows(snapshot, tail, err) : cf_check(err, -ENOMEM);

    if (rc < 0)
        tail_free(tail);
    else
        *out = tail;
    return rc;
}

static size_t weight_of(const cf_tail *tail)
{
    size_t bytes = sizeof *tail;

    for (size_t i = 0; i < tail->count; i++) {
        const cf_vector *values = &tail->columns[i].values;
        bytes += sizeof(cf_tail_column) + values->values_cap + values->offsets_cap;
    }
    return bytes;
}

static int share(cf_snapshot *snapshot, cf_error *err)
{
    const int64_t key[] = {CF_CACHE_TAIL, snapshot->version.dataset, snapshot->version.number};
    cf_cache *cache = cf_store_cache(snapshot->store);
    cf_cached *shared = cf_cache_get(cache, key, sizeof key);
    cf_tail *tail = NULL;

    if (!shared) {
        int rc = build(snapshot, &tail, err);
        if (rc < 0)
            return rc;
        if (!(shared = cf_cache_put(cache, key, sizeof key, tail, weight_of(tail), tail_free)))
            return cf_check(err, -ENOMEM);
    }
    snapshot->shared_tail = shared;
    snapshot->tail = cf_cached_object(shared);
    return 0;
}

int cf_tail_load(cf_snapshot *snapshot, const cf_tail **out, cf_error *err)
{
    int rc = 0;

    pthread_mutex_lock(&snapshot->tail_lock);
    if (!snapshot->tail)
        rc = snapshot->draft ? build(snapshot, &snapshot->tail, err) : share(snapshot, err);
    *out = snapshot->tail;
    pthread_mutex_unlock(&snapshot->tail_lock);
    return rc;
}

void cf_tail_forget(cf_snapshot *snapshot)
{
    if (snapshot->draft)
        tail_free(snapshot->tail);
    cf_cached_release(snapshot->shared_tail);
    snapshot->shared_tail = NULL;
    snapshot->tail = NULL;
}

cf_page_ref cf_tail_page(const cf_tail *tail, uint32_t column)
{
    const cf_tail_column wanted = {.id = column};
    const cf_tail_column *own =
        bsearch(&wanted, tail->columns, tail->count, sizeof wanted, compare_ids);

    if (!own || own->values.count == 0)
        return (cf_page_ref){0};
    return (cf_page_ref){.text = own->text, .held = &own->values};
}

bool cf_tail_is_full(const cf_snapshot *snapshot)
{
    uint64_t rows = snapshot->version.end - snapshot->version.sealed;

    return rows >= CF_PAGE_ROWS || snapshot->version.tail_bytes >= CF_TAIL_BYTES ||
           rows * snapshot->schema->count >= CELLS_MAX;
}

int cf_tail_add(cf_snapshot *draft, const uint32_t *columns, const cf_batch *batch, uint32_t row,
                cf_error *err)
{
    cf_items items = cf_snapshot_items(draft, CF_ITEM_TAIL, 0);
    cf_buf item = {0};

    cf_buf_byte(&item, 0);
    for (size_t i = 0; i < batch->count; i++)
        add_cell(&item, columns[i], &batch->columns[i], row);
    int rc = item.failed
                 ? cf_check(err, -ENOMEM)
                 : cf_item_add(&items, CF_KEY(draft->version.end), item.data, item.len, err);
    cf_tail_forget(draft);
    draft->version.end++;
    draft->version.rows++;
    draft->version.tail_bytes += item.len;
    cf_buf_free(&item);
    return rc;
}

/* Loads a row's item, and points `cells` past its first byte. */
static int fetch(cf_snapshot *snapshot, uint64_t address, cf_buf *item, cf_bytes *cells,
                 cf_error *err)
{
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_TAIL, 0);
    int rc = cf_item_get(&items, CF_KEY(address), item, err);

    *cells = cf_bytes_of(item->data, item->len);
    cf_bytes_byte(cells);
    return rc < 0 ? rc : check_row(err, cells->failed ? -EBADMSG : 0);
}

static int replace(cf_snapshot *draft, uint64_t address, const cf_buf *item, cf_error *err)
{
    cf_items items = cf_snapshot_items(draft, CF_ITEM_TAIL, 0);

    cf_tail_forget(draft);
    if (item->failed)
        return cf_check(err, -ENOMEM);
    return cf_item_put(&items, CF_KEY(address), item->data, item->len, err);
}

int cf_tail_get(cf_snapshot *snapshot, uint64_t address, uint32_t column, cf_vector *out,
                cf_error *err)
{
    cf_bytes cells, cell;
    cf_buf item = {0};
    uint32_t id = 0;
    int rc = fetch(snapshot, address, &item, &cells, err);

    while (rc == 0 && id != column && next_cell(&cells, &id, &cell))
        continue;
    if (rc == 0 && cells.failed)
        rc = check_row(err, -EBADMSG);
    if (rc == 0)
        rc = check_row(err, id == column ? push_cell(out, cell) : cf_vector_push_nulls(out, 1));
    cf_buf_free(&item);
    return rc;
}

int cf_tail_set(cf_snapshot *draft, uint64_t address, uint32_t column, const cf_vector *values,
                uint32_t row, cf_error *err)
{
    cf_buf old = {0}, item = {0};
    cf_bytes cells, cell;
    uint32_t id;
    int rc = fetch(draft, address, &old, &cells, err);

    if (rc == 0) {
        cf_buf_byte(&item, old.data[0]);
        while (next_cell(&cells, &id, &cell))
            if (id != column) {
                cf_buf_varint(&item, id);
                cf_buf_sized(&item, cell.at, cell.left);
            }
        add_cell(&item, column, values, row);
        draft->version.tail_bytes += item.len - old.len;
        rc = cells.failed ? check_row(err, -EBADMSG) : replace(draft, address, &item, err);
    }
    cf_buf_free(&old);
    cf_buf_free(&item);
    return rc;
}

int cf_tail_is_deleted(cf_snapshot *snapshot, uint64_t address, cf_error *err)
{
    cf_buf item = {0};
    cf_bytes cells;
    int rc = fetch(snapshot, address, &item, &cells, err);

    if (rc == 0)
        rc = item.data[0] != 0;
    cf_buf_free(&item);
    return rc;
}

int cf_tail_toggle(cf_snapshot *draft, uint64_t address, cf_error *err)
{
    cf_buf item = {0};
    cf_bytes cells;
    int rc = fetch(draft, address, &item, &cells, err);

    if (rc == 0) {
        item.data[0] ^= 1;
        draft->version.rows += item.data[0] ? UINT64_MAX : 1;
        rc = replace(draft, address, &item, err);
    }
    cf_buf_free(&item);
    return rc;
}
