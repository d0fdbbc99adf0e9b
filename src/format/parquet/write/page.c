#include "src/format/parquet/write/page.h"

#include <errno.h>
#include <string.h>

#include "src/format/parquet/thrift.h"
#include "src/format/parquet/write/plain.h"

void cf_parquet_tally_add(cf_parquet_tally *sum, const cf_parquet_tally *more,
                          const cf_parquet_node *leaf)
{
    sum->entries += more->entries;
    sum->values += more->values;
    sum->bytes += more->bytes;
    if (more->zone.length)
        cf_zone_join(&sum->zone, &more->zone, leaf->type);
}

/* ---- Levels ---- */

/* The way from a column down to one leaf. */
typedef struct descent {
    const cf_parquet_node *nodes[2 * CF_TYPE_DEPTH_MAX + 1];
    const cf_vector *vectors[2 * CF_TYPE_DEPTH_MAX + 1];
    size_t last;
    cf_parquet_rows *rows;
    bool null_key;
} descent;

static void add_entries(cf_parquet_rows *rows, size_t count, uint8_t first_repeat, uint8_t repeat,
                        uint8_t level)
{
    cf_buf *repetitions = &rows->repetitions, *definitions = &rows->definitions;

    if (cf_buf_reserve(repetitions, count) < 0 || cf_buf_reserve(definitions, count) < 0)
        return;
    memset(repetitions->data + repetitions->len, repeat, count);
    repetitions->data[repetitions->len] = first_repeat;
    memset(definitions->data + definitions->len, level, count);
    repetitions->len += count;
    definitions->len += count;
}

/* Adds the entries of rows that share a parent. */
static void descend(descent *way, size_t depth, uint32_t first, uint32_t end, uint8_t repeat)
{
    const cf_parquet_node *node = way->nodes[depth];
    const cf_vector *vector = way->vectors[depth];

    if (depth == way->last && !vector->nulls && first < end) {
        add_entries(way->rows, end - first, repeat, node->repeat, node->defined);
        return;
    }
    for (uint32_t row = first; row < end; row++, repeat = node->repeat) {
        bool null = cf_vector_is_null(vector, row);
        way->null_key |= null && node->exists == node->defined;
        if (null || depth == way->last || vector->offsets[row] == vector->offsets[row + 1])
            add_entries(way->rows, 1, repeat, 0, null ? node->exists : node->defined);
        else
            descend(way, depth + 1, (uint32_t)vector->offsets[row],
                    (uint32_t)vector->offsets[row + 1], repeat);
    }
}

static int make_levels(cf_parquet_rows *rows, const cf_parquet_node *node, cf_error *err)
{
    const cf_shredded *tree = &rows->tree;
    descent way = {.rows = rows};

    for (;; way.last++) {
        way.nodes[way.last] = node;
        way.vectors[way.last] = &tree->vector;
        if (node == rows->leaf)
            break;
        for (node++, tree = tree->children; cf_parquet_after(node) <= rows->leaf; tree++)
            node = cf_parquet_after(node);
    }
    rows->values = &tree->vector;
    cf_buf_clear(&rows->repetitions);
    cf_buf_clear(&rows->definitions);
    descend(&way, 0, 0, rows->column->count, 0);
    if (way.null_key)
        return cf_fail(err, -EINVAL, "Parquet cannot hold a map with a null key");
    return cf_check(err, rows->repetitions.failed || rows->definitions.failed ? -ENOMEM : 0);
}

int cf_parquet_rows_load(cf_parquet_rows *rows, const cf_parquet_layout *layout,
                         const cf_vector *column, cf_error *err)
{
    rows->layout = layout;
    rows->column = column;
    return column->type.nested ? cf_check(err, cf_shred(column, CF_SHRED_DENSE, &rows->tree)) : 0;
}

static size_t entry_count(const cf_parquet_rows *rows)
{
    return rows->column->type.nested ? rows->definitions.len : rows->column->count;
}

int cf_parquet_rows_select(cf_parquet_rows *rows, size_t leaf, cf_parquet_tally *out, cf_error *err)
{
    const cf_parquet_layout *layout = rows->layout;
    int rc = 0;

    rows->leaf = cf_parquet_leaf_node(layout, leaf);
    rows->values = rows->column;
    if (rows->column->type.nested)
        rc = make_levels(rows, &layout->nodes[layout->paths[leaf].root], err);
    *out = (cf_parquet_tally){.entries = entry_count(rows),
                              .values = rows->values->count - rows->values->nulls,
                              .bytes = rows->leaf->width ? 0 : cf_vector_bytes(rows->values)};
    return rc;
}

void cf_parquet_rows_bound(const cf_parquet_rows *rows, cf_parquet_tally *tally)
{
    if (cf_parquet_has_bounds(rows->leaf) && tally->values)
        cf_zone_compute(rows->values, 0, rows->values->count, &tally->zone);
}

void cf_parquet_rows_free(cf_parquet_rows *rows)
{
    cf_shredded_free(&rows->tree);
    cf_buf_free(&rows->repetitions);
    cf_buf_free(&rows->definitions);
}

/* ---- Bytes ---- */

static uint64_t varint_size(uint64_t value)
{
    return (uint64_t)(70 - __builtin_clzll(value | 1)) / 7;
}

/* Levels have their length before them. */
static uint32_t levels_size(uint64_t entries, uint8_t greatest, bool run)
{
    uint64_t groups = (entries + 7) / 8;

    if (run)
        return (uint32_t)varint_size(entries << 1) + 1;
    return (uint32_t)(varint_size(groups << 1 | 1) + groups * cf_parquet_bits(greatest));
}

int cf_parquet_pack(const void *integers, size_t size, size_t count, unsigned width, cf_buf *out)
{
    size_t groups = (count + 7) / 8;
    unsigned held = 0;
    uint64_t bits = 0;

    cf_buf_varint(out, groups << 1 | 1);
    if (cf_buf_reserve(out, groups * width) < 0)
        return -ENOMEM;
    uint8_t *to = out->data + out->len;
    memset(to, 0, groups * width);
    out->len += groups * width;
    for (size_t i = 0; i < count; i++) {
        uint64_t value =
            size == 1 ? ((const uint8_t *)integers)[i] : ((const uint32_t *)integers)[i];
        bits |= value << held;
        if ((held += width) >= 32) {
            memcpy(to, &bits, 4);
            to += 4;
            bits >>= 32;
            held -= 32;
        }
    }
    memcpy(to, &bits, 4);
    return 0;
}

int cf_parquet_rows_levels(const cf_parquet_rows *rows, cf_buf *out)
{
    const cf_parquet_node *leaf = rows->leaf;
    size_t entries = entry_count(rows);
    bool run = rows->values->count - rows->values->nulls == entries;

    if (leaf->repeat) {
        cf_buf_add(out, &(uint32_t){levels_size(entries, leaf->repeat, false)}, sizeof(uint32_t));
        cf_parquet_pack(rows->repetitions.data, 1, entries, cf_parquet_bits(leaf->repeat), out);
    }
    cf_buf_add(out, &(uint32_t){levels_size(entries, leaf->defined, run)}, sizeof(uint32_t));
    if (run) {
        cf_buf_varint(out, entries << 1);
        return cf_buf_byte(out, leaf->defined);
    }
    if (rows->column->type.nested)
        return cf_parquet_pack(rows->definitions.data, 1, entries, cf_parquet_bits(leaf->defined),
                               out);
    cf_buf_varint(out, (entries + 7) / 8 << 1 | 1);
    cf_buf_add(out, rows->values->validity, entries / 8);
    if (entries % 8)
        cf_buf_byte(out, rows->values->validity[entries / 8] & ((1U << entries % 8) - 1));
    return out->failed ? -ENOMEM : 0;
}

int cf_parquet_header_write(const cf_parquet_header *header, cf_buf *out)
{
    cf_thrift_writer page = {out, 0};
    bool data = header->kind == CF_PQ_DATA_PAGE;

    if ((header->entries | header->bytes | header->stored) > INT32_MAX)
        return -E2BIG;
    cf_thrift_put_int(&page, CF_PQ_PAGE_KIND, CF_THRIFT_I32, header->kind);
    cf_thrift_put_int(&page, CF_PQ_PAGE_BYTES, CF_THRIFT_I32, (int64_t)header->bytes);
    cf_thrift_put_int(&page, CF_PQ_PAGE_STORED, CF_THRIFT_I32, (int64_t)header->stored);
    if (header->crc)
        cf_thrift_put_int(&page, CF_PQ_PAGE_CRC, CF_THRIFT_I32, (int32_t)*header->crc);
    cf_thrift_writer kind = cf_thrift_put_struct(&page, CF_PQ_PAGE_DATA + (unsigned)header->kind);
    if (header->kind != CF_PQ_INDEX_PAGE) {
        cf_thrift_put_int(&kind, CF_PQ_DATA_ENTRIES, CF_THRIFT_I32, (int64_t)header->entries);
        cf_thrift_put_int(&kind, CF_PQ_DATA_ENCODING, CF_THRIFT_I32, header->encoding);
    }
    if (data) {
        cf_thrift_put_int(&kind, CF_PQ_DATA_DEFINITIONS, CF_THRIFT_I32, CF_PQ_RLE);
        cf_thrift_put_int(&kind, CF_PQ_DATA_REPETITIONS, CF_THRIFT_I32, CF_PQ_RLE);
    }
    cf_thrift_end(&kind);
    cf_thrift_end(&page);
    return out->failed ? -ENOMEM : 0;
}

int cf_parquet_page_size(const cf_parquet_node *leaf, const cf_parquet_tally *tally,
                         cf_buf *scratch, uint64_t *size)
{
    uint64_t body = cf_parquet_plain_size(leaf, tally->values, tally->bytes) + sizeof(uint32_t) +
                    levels_size(tally->entries, leaf->defined, tally->values == tally->entries);

    if (leaf->repeat)
        body += sizeof(uint32_t) + levels_size(tally->entries, leaf->repeat, false);
    cf_buf_clear(scratch);
    int rc = cf_parquet_header_write(
        &(cf_parquet_header){CF_PQ_DATA_PAGE, CF_PQ_PLAIN, tally->entries, body, body, NULL},
        scratch);
    *size = scratch->len + body;
    return rc;
}

int cf_parquet_page_write(cf_parquet_rows *rows, size_t leaf, cf_buf *out, cf_error *err)
{
    cf_parquet_tally tally;
    uint64_t size;
    int rc = cf_parquet_rows_select(rows, leaf, &tally, err);

    if (rc == 0)
        rc = cf_check(err, cf_parquet_page_size(rows->leaf, &tally, out, &size));
    if (rc == 0)
        rc = cf_check(err, cf_parquet_rows_levels(rows, out));
    return rc < 0 ? rc : cf_parquet_plain_write(rows->leaf, rows->values, out, err);
}
