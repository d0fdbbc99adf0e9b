#include "src/format/parquet/read/leaf.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "src/base/batch.h"

#define HEADER_BYTES 256
#define HEADER_BYTES_MAX (16U << 20)

void cf_parquet_leaf_begin(cf_parquet_leaf *leaf, const cf_parquet_footer *footer,
                           const cf_parquet_node *node)
{
    size_t budget = leaf->budget;

    cf_parquet_leaf_free(leaf);
    *leaf = (cf_parquet_leaf){.node = node,
                              .budget = budget,
                              .values.type = node->type,
                              .footer = footer,
                              .decoder.leaf = node};
}

void cf_parquet_leaf_free(cf_parquet_leaf *leaf)
{
    cf_buf_free(&leaf->repetitions);
    cf_buf_free(&leaf->definitions);
    cf_vector_free(&leaf->values);
    cf_buf_free(&leaf->stored);
    cf_buf_free(&leaf->page);
    cf_parquet_values_free(&leaf->decoder);
}

static const cf_parquet_extent *chunk_of(const cf_parquet_leaf *leaf)
{
    return &leaf->footer->chunks[(leaf->group - 1) * leaf->footer->leaves + leaf->node->leaf];
}

/* ---- Pages ---- */

typedef struct page_header {
    int64_t kind, bytes, stored, entries, encoding;
    int64_t repetitions, definitions; /* their encodings, or in version 2 their lengths */
    bool compressed, checked;
    uint32_t crc;
} page_header;

static bool parse_header(cf_bytes *in, page_header *out)
{
    cf_thrift_struct page, data;

    if (!cf_thrift_read(in, &page))
        return false;
    out->kind = cf_thrift_int(&page, CF_PQ_PAGE_KIND, -1);
    out->bytes = cf_thrift_int(&page, CF_PQ_PAGE_BYTES, -1);
    out->stored = cf_thrift_int(&page, CF_PQ_PAGE_STORED, -1);
    out->checked = page.types[CF_PQ_PAGE_CRC] != CF_THRIFT_ABSENT;
    out->crc = (uint32_t)cf_thrift_int(&page, CF_PQ_PAGE_CRC, 0);
    bool v2 = out->kind == CF_PQ_DATA_PAGE_V2;
    unsigned older = out->kind == CF_PQ_DATA_PAGE ? CF_PQ_PAGE_DATA : CF_PQ_PAGE_DICTIONARY;
    cf_thrift_child(&page, v2 ? CF_PQ_PAGE_DATA_V2 : older, &data);
    out->entries = cf_thrift_int(&data, CF_PQ_DATA_ENTRIES, 0);
    out->encoding = cf_thrift_int(&data, v2 ? CF_PQ_V2_ENCODING : CF_PQ_DATA_ENCODING, -1);
    out->repetitions = cf_thrift_int(&data, v2 ? CF_PQ_V2_REPETITIONS : CF_PQ_DATA_REPETITIONS, 0);
    out->definitions = cf_thrift_int(&data, v2 ? CF_PQ_V2_DEFINITIONS : CF_PQ_DATA_DEFINITIONS, 0);
    out->compressed = !v2 || cf_thrift_int(&data, CF_PQ_V2_COMPRESSED, 1);
    return true;
}

/* Reads the next header, and the page's stored bytes. */
static int fetch_page(cf_parquet_leaf *leaf, page_header *header, cf_error *err)
{
    const cf_parquet_footer *footer = leaf->footer;
    uint64_t left = footer->end - CF_MIN(leaf->offset, footer->end);
    cf_bytes in;

    for (uint64_t len = HEADER_BYTES;; len *= 16) {
        int rc = cf_parquet_fetch(footer, leaf->offset, CF_MIN(len, left), &leaf->stored, err);
        if (rc < 0)
            return rc;
        in = cf_bytes_of(leaf->stored.data, leaf->stored.len);
        if (parse_header(&in, header))
            break;
        if (len >= CF_MIN(left, HEADER_BYTES_MAX))
            return cf_parquet_damaged(err, "a page's header is unreadable");
    }
    if ((uint64_t)(header->bytes | header->stored | header->entries) > INT32_MAX)
        return cf_parquet_damaged(err, "a page's header has an impossible size");
    leaf->offset += leaf->stored.len - in.left;
    int rc = cf_parquet_fetch(footer, leaf->offset, (uint64_t)header->stored, &leaf->stored, err);
    leaf->offset += (uint64_t)header->stored;
    if (rc == 0 && header->checked &&
        crc32_z(0, leaf->stored.data, leaf->stored.len) != header->crc)
        return cf_parquet_damaged(err, "a page fails its checksum");
    return rc;
}

/* Gives what follows the first `skip` bytes of the page, uncompressed. */
static int unpack_page(cf_parquet_leaf *leaf, const page_header *header, size_t skip,
                       cf_parquet_codecs *codecs, cf_bytes *out, cf_error *err)
{
    int codec = chunk_of(leaf)->codec;

    *out = cf_bytes_of(leaf->stored.data + skip, leaf->stored.len - skip);
    if (codec == CF_PQ_UNCOMPRESSED || !header->compressed || out->left == 0)
        return 0;
    int rc =
        cf_parquet_decompress(codecs, codec, *out, (size_t)header->bytes - skip, &leaf->page, err);
    *out = cf_bytes_of(leaf->page.data, leaf->page.len);
    return rc;
}

/* Takes a stream of levels from the start of a version 1 page. */
static cf_parquet_runs take_levels(cf_bytes *page, uint8_t greatest, int64_t encoding,
                                   size_t entries)
{
    cf_parquet_runs runs = {.width = cf_parquet_bits(greatest)};
    uint32_t len = 0;

    if (greatest == 0)
        return runs;
    if (encoding == CF_PQ_BIT_PACKED) {
        runs.packed = cf_bytes_take(page, (entries * runs.width + 7) / 8);
        runs.left = entries;
        runs.high_first = true;
        return runs;
    }
    const uint8_t *prefix = cf_bytes_take(page, sizeof len);
    if (prefix)
        memcpy(&len, prefix, sizeof len);
    runs.in = cf_bytes_of(cf_bytes_take(page, len), len);
    page->failed |= encoding != CF_PQ_RLE;
    return runs;
}

static int begin_data(cf_parquet_leaf *leaf, const page_header *header, cf_parquet_codecs *codecs,
                      cf_error *err)
{
    const cf_parquet_node *node = leaf->node;
    bool v2 = header->kind == CF_PQ_DATA_PAGE_V2;
    size_t repetitions = v2 ? (size_t)header->repetitions : 0, entries = (size_t)header->entries;
    size_t definitions = v2 ? (size_t)header->definitions : 0;
    size_t room = (size_t)CF_MIN(header->bytes, header->stored);
    cf_bytes page;

    if (repetitions > room || definitions > room - repetitions || entries > leaf->chunk_left)
        return cf_parquet_damaged(err, "a page claims more than there is");
    int rc = unpack_page(leaf, header, repetitions + definitions, codecs, &page, err);
    if (rc < 0)
        return rc;
    if (v2) {
        const uint8_t *levels = leaf->stored.data;
        leaf->repetition_runs = (cf_parquet_runs){.in = cf_bytes_of(levels, repetitions),
                                                  .width = cf_parquet_bits(node->repeat)};
        leaf->definition_runs =
            (cf_parquet_runs){.in = cf_bytes_of(levels + repetitions, definitions),
                              .width = cf_parquet_bits(node->defined)};
    } else {
        leaf->repetition_runs = take_levels(&page, node->repeat, header->repetitions, entries);
        leaf->definition_runs = take_levels(&page, node->defined, header->definitions, entries);
    }
    if (page.failed)
        return cf_parquet_damaged(err, "a page's levels are unreadable");
    leaf->page_left = entries;
    return cf_parquet_values_begin(&leaf->decoder, (int)header->encoding, page, entries, err);
}

static int next_page(cf_parquet_leaf *leaf, cf_parquet_codecs *codecs, cf_error *err)
{
    page_header header = {0};
    cf_bytes page;
    int rc = fetch_page(leaf, &header, err);

    if (rc < 0 || header.entries == 0)
        return rc;
    if (header.kind == CF_PQ_DATA_PAGE || header.kind == CF_PQ_DATA_PAGE_V2)
        return begin_data(leaf, &header, codecs, err);
    if (header.kind != CF_PQ_DICTIONARY_PAGE || leaf->decoder.dictionary.count ||
        (header.encoding != CF_PQ_PLAIN && header.encoding != CF_PQ_PLAIN_DICTIONARY))
        return cf_parquet_damaged(err, "a page is out of place");
    rc = unpack_page(leaf, &header, 0, codecs, &page, err);
    return rc < 0 ? rc
                  : cf_parquet_values_define(&leaf->decoder, page, (size_t)header.entries, err);
}

static int next_chunk(cf_parquet_leaf *leaf, cf_error *err)
{
    leaf->group++;
    const cf_parquet_extent *chunk = chunk_of(leaf);
    if (chunk->encrypted)
        return cf_fail(err, -EINVAL, "it is encrypted; decrypt it, or leave it out with --columns");
    if (chunk->elsewhere)
        return cf_fail(err, -EINVAL, "its pages are in another file; import that one");
    if (!chunk->entries != !leaf->footer->group_rows[leaf->group - 1])
        return cf_parquet_damaged(err, "a column and its row group differ in length");
    leaf->offset = chunk->offset;
    leaf->chunk_left = chunk->entries;
    leaf->group_rows = 0;
    leaf->decoder.dictionary.count = 0;
    return 0;
}

/* ---- The queue ---- */

static size_t queue_bytes(const cf_parquet_leaf *leaf)
{
    return leaf->repetitions.len + leaf->definitions.len + cf_vector_bytes(&leaf->values);
}

static bool read_repetitions(cf_parquet_leaf *leaf, size_t count, size_t *begun)
{
    uint8_t *levels = leaf->repetitions.data + leaf->repetitions.len;
    size_t deepest = 0, starts = 0;

    if (!cf_parquet_levels(&leaf->repetition_runs, count, leaf->node->repeat, levels, &deepest))
        return false;
    for (size_t i = 0; deepest < count && i < count; i++)
        starts += levels[i] == 0;
    leaf->repetitions.len += count;
    *begun = starts;
    return leaf->open_row || levels[0] == 0;
}

static int decode_step(cf_parquet_leaf *leaf, cf_error *err)
{
    const cf_parquet_node *node = leaf->node;
    size_t count = CF_MIN(leaf->page_left, CF_PARQUET_STEP), present = 0;

    count = CF_MIN(count, leaf->budget / (leaf->decoder.weight + 1) + 1);
    count = node->repeat ? count : CF_MIN(count, CF_PAGE_ROWS - leaf->rows);
    size_t begun = count;
    if (cf_buf_reserve(&leaf->definitions, count) < 0 ||
        (node->repeat && cf_buf_reserve(&leaf->repetitions, count) < 0))
        return cf_check(err, -ENOMEM);
    uint8_t *definitions = leaf->definitions.data + leaf->definitions.len;
    if (node->defined == 0)
        memset(definitions, 0, present = count);
    else if (!cf_parquet_levels(&leaf->definition_runs, count, node->defined, definitions,
                                &present) ||
             (node->repeat && !read_repetitions(leaf, count, &begun)))
        return cf_parquet_damaged(err, "a page's levels are unreadable");
    leaf->definitions.len += count;
    leaf->page_left -= count;
    leaf->chunk_left -= count;
    leaf->group_rows += begun;
    leaf->rows += begun + leaf->open_row;
    leaf->open_row = node->repeat && leaf->chunk_left;
    leaf->rows -= leaf->open_row;

    uint64_t expected = leaf->footer->group_rows[leaf->group - 1];
    if (leaf->chunk_left ? leaf->group_rows > expected - !node->repeat
                         : leaf->group_rows != expected)
        return cf_parquet_damaged(err, "a column and its row group differ in length");
    return cf_parquet_values_read(&leaf->decoder, present, &leaf->values, err);
}

int cf_parquet_leaf_fill(cf_parquet_leaf *leaf, cf_parquet_codecs *codecs, cf_error *err)
{
    int rc = 0;

    while (rc == 0 && leaf->rows < CF_PAGE_ROWS &&
           (!leaf->rows || queue_bytes(leaf) < leaf->budget)) {
        if (queue_bytes(leaf) > CF_RECORD_MAX)
            rc = cf_fail(err, -EINVAL, "a row passes the limit of %u MiB", CF_RECORD_MAX >> 20);
        else if (leaf->page_left)
            rc = decode_step(leaf, err);
        else if (leaf->chunk_left)
            rc = next_page(leaf, codecs, err);
        else if (leaf->group < leaf->footer->groups)
            rc = next_chunk(leaf, err);
        else
            break;
    }
    return rc;
}

size_t cf_parquet_leaf_entries(const cf_parquet_leaf *leaf, size_t rows)
{
    const uint8_t *levels = leaf->repetitions.data, *at = levels;
    size_t len = leaf->repetitions.len;

    if (!leaf->node->repeat)
        return rows;
    for (; at && rows > 0; rows--)
        at = memchr(at + 1, 0, len - (size_t)(at + 1 - levels));
    return at ? (size_t)(at - levels) : len;
}

static inline __attribute__((always_inline)) void spread_fixed(cf_vector *out, size_t values,
                                                               size_t width)
{
    static const uint8_t zero[sizeof(cf_i128)];
    uint8_t *data = out->values;
    const uint8_t *validity = out->validity;

    for (size_t row = out->count; row > values;) {
        bool valid = cf_bit_get(validity, --row);
        values -= valid;
        memmove(data + row * width, valid ? data + values * width : zero, width);
    }
}

/* Moves the values, which lie at the start of the vector, to the rows that are not null. */
static void spread(cf_vector *out)
{
    size_t values = out->count - out->nulls, width = cf_type_width(out->type);

    for (size_t row = out->count; !width && row > values; row--) {
        out->offsets[row] = out->offsets[values];
        values -= cf_bit_get(out->validity, row - 1);
    }
    if (width == 4)
        spread_fixed(out, values, 4);
    else if (width == 8)
        spread_fixed(out, values, 8);
    else if (width == 16)
        spread_fixed(out, values, 16);
    else if (width)
        spread_fixed(out, values, width);
}

/* Sets the count, the nulls and the validity of a vector that has room for every entry. */
static void count_rows(const cf_parquet_node *node, const uint8_t *levels, size_t entries,
                       cf_vector *out)
{
    uint8_t exists = node->exists, defined = node->defined, *validity = out->validity;
    uint32_t rows = 0, values = 0;
    uint64_t word = 0;

    for (size_t i = 0; i < entries; i++) {
        if (levels[i] < exists)
            continue;
        word |= (uint64_t)(levels[i] == defined) << rows % 64;
        values += levels[i] == defined;
        if (++rows % 64 == 0) {
            memcpy(validity + rows / 8 - sizeof word, &word, sizeof word);
            word = 0;
        }
    }
    memcpy(validity + rows / 64 * sizeof word, &word, sizeof word);
    out->count = rows;
    out->nulls = rows - values;
}

static void drop_levels(cf_buf *levels, size_t count)
{
    if (levels->len > count)
        memmove(levels->data, levels->data + count, levels->len - count);
    levels->len -= CF_MIN(count, levels->len);
}

int cf_parquet_leaf_take(cf_parquet_leaf *leaf, size_t rows, cf_vector *out)
{
    size_t entries = cf_parquet_leaf_entries(leaf, rows);

    cf_vector_swap(out, &leaf->values);
    cf_vector_reset(&leaf->values, out->type);
    cf_vector queued = *out;
    int rc = cf_vector_reserve(out, CF_MAX(entries, out->count), cf_vector_bytes(out));
    if (rc < 0)
        return rc;
    if (queued.count == leaf->definitions.len)
        out->count = (uint32_t)entries;
    else
        count_rows(leaf->node, leaf->definitions.data, entries, out);
    uint32_t taken = out->count - out->nulls;
    queued.values = out->values;
    queued.offsets = out->offsets;
    if (taken < queued.count)
        rc = cf_vector_append(&leaf->values, &queued, taken, queued.count - taken);
    if (out->nulls)
        spread(out);
    drop_levels(&leaf->repetitions, entries);
    drop_levels(&leaf->definitions, entries);
    leaf->rows -= rows;
    return rc;
}
