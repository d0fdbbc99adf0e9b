#include "src/format/parquet/write/file_footer.h"

#include <errno.h>
#include <string.h>

#include "codec/core/order.h"
#include "codec/text/parse.h"
#include "src/format/parquet/write/metadata.h"
#include "src/format/parquet/write/plain.h"

/* ---- Statistics ---- */

/* Makes a cut bound one that Parquet understands: whole characters, and for a maximum a string
 * above all that start with it. Returns whether there is one. */
static bool mend_cut(cf_bound *bound, cf_type type, bool greatest)
{
    bool text = type.kind == CF_STRING;

    if (text)
        bound->len = (uint8_t)cf_utf8_prefix(bound->bytes, bound->len);
    for (; greatest && bound->len > 0; bound->len--) {
        uint8_t *last = &bound->bytes[bound->len - 1];
        if (*last == UINT8_MAX)
            continue;
        ++*last;
        if (!text || cf_utf8_prefix(bound->bytes, bound->len) == bound->len)
            return true;
    }
    return !greatest;
}

/* Appends a bound as a physical value, and returns whether Parquet can give it. */
static bool add_bound(const cf_parquet_node *leaf, cf_bound bound, bool greatest, cf_buf *out)
{
    cf_i128 room[(sizeof(cf_i128) + CF_SLACK) / sizeof(cf_i128)] = {0};
    cf_vector value = {.type = leaf->type, .count = 1, .values = room};

    if (!leaf->width)
        return (!bound.cut || mend_cut(&bound, leaf->type, greatest)) &&
               cf_buf_add(out, bound.bytes, bound.len) == 0;
    memcpy(room, bound.bytes, cf_type_width(leaf->type));
    /* Zones do not tell the two zeros apart, so the bounds take in both. */
    if (cf_type_is_float(leaf->type) && cf_order_key(leaf->type, room) == 0)
        ((uint8_t *)room)[leaf->width - 1] = greatest ? 0 : 0x80;
    return cf_parquet_plain_write(leaf, &value, out, NULL) == 0;
}

static void put_statistics(cf_thrift_writer *meta, const cf_parquet_node *leaf,
                           const cf_parquet_chunk *chunk)
{
    const cf_parquet_tally *tally = &chunk->tally;
    const cf_zone *zone = &tally->zone;
    cf_thrift_writer stats = cf_thrift_put_struct(meta, CF_PQ_META_STATISTICS);
    cf_buf min = {0}, max = {0};

    cf_thrift_put_int(&stats, CF_PQ_STATS_NULLS, CF_THRIFT_I64,
                      (int64_t)(tally->entries - tally->values));
    /* Some engines sort NaN above every number, and would skip it by the maximum. */
    if (tally->values && cf_zone_has_bounds(zone) && !zone->nans &&
        add_bound(leaf, zone->min, false, &min) && add_bound(leaf, zone->max, true, &max)) {
        cf_thrift_put_binary(&stats, CF_PQ_STATS_MAX, max.data, max.len);
        cf_thrift_put_binary(&stats, CF_PQ_STATS_MIN, min.data, min.len);
        cf_thrift_put_bool(&stats, CF_PQ_STATS_MAX_EXACT, !chunk->loose && !zone->max.cut);
        cf_thrift_put_bool(&stats, CF_PQ_STATS_MIN_EXACT, !chunk->loose && !zone->min.cut);
    }
    cf_thrift_end(&stats);
    stats.out->failed |= min.failed || max.failed;
    cf_buf_free(&min);
    cf_buf_free(&max);
}

/* ---- Row groups ---- */

static void put_chunk(cf_parquet_groups *groups, size_t leaf, const cf_parquet_chunk *chunk)
{
    static const int encodings[] = {CF_PQ_PLAIN, CF_PQ_RLE, CF_PQ_RLE_DICTIONARY};
    const cf_parquet_layout *layout = groups->layout;
    const cf_parquet_path *path = &layout->paths[leaf];
    const cf_parquet_node *node = cf_parquet_leaf_node(layout, leaf);
    int64_t offset = (int64_t)(CF_PARQUET_MAGIC_BYTES + groups->stored);
    size_t encoding_count = chunk->indexed ? 3 : 2;
    cf_thrift_writer outer = {&groups->list, 0};

    cf_thrift_put_int(&outer, CF_PQ_CHUNK_OFFSET, CF_THRIFT_I64, 0);
    cf_thrift_writer meta = cf_thrift_put_struct(&outer, CF_PQ_CHUNK_META);
    cf_thrift_put_int(&meta, CF_PQ_META_PHYSICAL, CF_THRIFT_I32, node->physical);
    cf_thrift_put_list(&meta, CF_PQ_META_ENCODINGS, CF_THRIFT_I32, encoding_count);
    for (size_t i = 0; i < encoding_count; i++)
        cf_buf_varint(meta.out, cf_zigzag((uint64_t)encodings[i]));
    cf_thrift_put_list(&meta, CF_PQ_META_PATH, CF_THRIFT_BINARY, path->depth);
    cf_buf_add(meta.out, layout->names.data + path->start, path->length);
    cf_thrift_put_int(&meta, CF_PQ_META_CODEC, CF_THRIFT_I32, groups->codec);
    cf_thrift_put_int(&meta, CF_PQ_META_ENTRIES, CF_THRIFT_I64, (int64_t)chunk->tally.entries);
    cf_thrift_put_int(&meta, CF_PQ_META_BYTES, CF_THRIFT_I64, (int64_t)chunk->bytes);
    cf_thrift_put_int(&meta, CF_PQ_META_STORED, CF_THRIFT_I64, (int64_t)chunk->stored);
    cf_thrift_put_int(&meta, CF_PQ_META_DATA, CF_THRIFT_I64, offset + (int64_t)chunk->dictionary);
    if (chunk->dictionary)
        cf_thrift_put_int(&meta, CF_PQ_META_DICTIONARY, CF_THRIFT_I64, offset);
    put_statistics(&meta, node, chunk);
    cf_thrift_end(&meta);
    cf_thrift_end(&outer);
    groups->stored += chunk->stored;
}

static void note_gaps(cf_parquet_groups *groups, const cf_parquet_path *path, uint64_t rows,
                      const cf_parquet_tally *tally)
{
    const cf_parquet_node *root = &groups->layout->nodes[path->root];
    const cf_parquet_node *leaf = &groups->layout->nodes[path->node];
    bool fixed = false, full = tally->entries == tally->values;

    for (const cf_parquet_node *node = root; node < leaf; node++)
        fixed |= node->type.kind == CF_FIXED_LIST && cf_parquet_after(node) > leaf;
    if (root->type.kind == CF_FIXED_LIST && leaf->repeat == 1 && root->type.nested->size > 1)
        full = tally->entries == rows * root->type.nested->size;
    while (fixed && !full && groups->gaps.len <= path->column && cf_buf_byte(&groups->gaps, 0) == 0)
        continue;
    if (fixed && !full && !groups->gaps.failed)
        groups->gaps.data[path->column] = 1;
}

int cf_parquet_groups_add(cf_parquet_groups *groups, uint64_t rows, const cf_parquet_chunk *chunks)
{
    cf_thrift_writer group = {&groups->list, 0};
    uint64_t start = groups->stored, bytes = 0;

    cf_thrift_put_list(&group, CF_PQ_GROUP_CHUNKS, CF_THRIFT_STRUCT, groups->layout->leaves);
    for (size_t leaf = 0; leaf < groups->layout->leaves; leaf++) {
        put_chunk(groups, leaf, &chunks[leaf]);
        note_gaps(groups, &groups->layout->paths[leaf], rows, &chunks[leaf].tally);
        bytes += chunks[leaf].bytes;
    }
    cf_thrift_put_int(&group, CF_PQ_GROUP_BYTES, CF_THRIFT_I64, (int64_t)bytes);
    cf_thrift_put_int(&group, CF_PQ_GROUP_ROWS, CF_THRIFT_I64, (int64_t)rows);
    cf_thrift_put_int(&group, CF_PQ_GROUP_OFFSET, CF_THRIFT_I64,
                      (int64_t)(CF_PARQUET_MAGIC_BYTES + start));
    cf_thrift_put_int(&group, CF_PQ_GROUP_STORED, CF_THRIFT_I64, (int64_t)(groups->stored - start));
    cf_thrift_end(&group);
    groups->count++;
    groups->rows += rows;
    return groups->list.failed || groups->gaps.failed ? -ENOMEM : 0;
}

/* ---- The file ---- */

void cf_parquet_groups_free(cf_parquet_groups *groups)
{
    cf_buf_free(&groups->list);
    cf_buf_free(&groups->gaps);
}

int cf_parquet_groups_finish(const cf_parquet_groups *groups, cf_buf *out)
{
    static const char writer[] = CF_PARQUET_WRITER " version " COLFS_VERSION " (build 0)";
    const cf_parquet_layout *layout = groups->layout;
    cf_thrift_writer file = {out, 0}, root = {out, 0};
    size_t start = out->len;

    cf_thrift_put_int(&file, CF_PQ_FILE_VERSION, CF_THRIFT_I32, 1);
    cf_thrift_put_list(&file, CF_PQ_FILE_SCHEMA, CF_THRIFT_STRUCT, layout->element_count + 1);
    cf_thrift_put_binary(&root, CF_PQ_ELEMENT_NAME, "schema", strlen("schema"));
    cf_thrift_put_int(&root, CF_PQ_ELEMENT_CHILDREN, CF_THRIFT_I32, (int64_t)layout->schema->count);
    cf_thrift_end(&root);
    cf_buf_add(out, layout->elements.data, layout->elements.len);
    cf_thrift_put_int(&file, CF_PQ_FILE_ROWS, CF_THRIFT_I64, (int64_t)groups->rows);
    cf_thrift_put_list(&file, CF_PQ_FILE_GROUPS, CF_THRIFT_STRUCT, groups->count);
    cf_buf_add(out, groups->list.data, groups->list.len);
    cf_parquet_put_metadata(&file, layout->schema, &groups->gaps);
    cf_thrift_put_binary(&file, CF_PQ_FILE_WRITER, writer, strlen(writer));
    /* Each leaf sorts as its type does, without which readers ignore the bounds. */
    cf_thrift_put_list(&file, CF_PQ_FILE_ORDERS, CF_THRIFT_STRUCT, layout->leaves);
    for (size_t leaf = 0; leaf < layout->leaves; leaf++) {
        cf_thrift_writer order = {out, 0}, by_type = cf_thrift_put_struct(&order, 1);
        cf_thrift_end(&by_type);
        cf_thrift_end(&order);
    }
    cf_thrift_end(&file);
    cf_buf_add(out, &(uint32_t){(uint32_t)(out->len - start)}, sizeof(uint32_t));
    return cf_buf_add(out, CF_PARQUET_MAGIC, CF_PARQUET_MAGIC_BYTES);
}
