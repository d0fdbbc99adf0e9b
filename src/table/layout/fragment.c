/* Fragments: their records and their deleted rows.
 *
 *     fragment: address, live rows, number of deletion items, then (blocks, rows) runs
 *     deletion: LISTED and the gaps between rows, or BITMAP and a zstd frame
 *
 * A row is deleted if an odd number of the fragment's deletion items name it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "src/table/layout/stored.h"
#include "src/table/layout/tail.h"

#define DELETIONS_MAX 32
#define LISTED_MAX 256

enum { LISTED, BITMAP };

static size_t bitmap_bytes(const cf_fragment *fragment)
{
    return ((size_t)fragment->rows + 7) / 8;
}

static uint8_t *bitmap_new(const cf_fragment *fragment)
{
    return calloc(bitmap_bytes(fragment) + CF_SLACK, 1);
}

static void toggle_bit(uint8_t *bits, uint64_t i)
{
    bits[i >> 3] ^= (uint8_t)(1U << (i & 7));
}

static uint32_t count_bits(const uint8_t *bits, uint32_t from, uint32_t to)
{
    uint32_t count = 0;

    while (from < to) {
        uint64_t word;
        if (from % 8 == 0 && to - from >= 64) {
            memcpy(&word, bits + from / 8, sizeof word);
            count += (uint32_t)__builtin_popcountll(word);
            from += 64;
        } else {
            count += cf_bit_get(bits, from++);
        }
    }
    return count;
}

static void count_live(cf_fragment *fragment)
{
    fragment->live = 0;
    for (uint32_t i = 0; i < fragment->block_count; i++) {
        cf_block *block = &fragment->blocks[i];
        block->live =
            block->rows - count_bits(fragment->deleted, block->start, block->start + block->rows);
        fragment->live += block->live;
    }
}

static int apply_bitmap(cf_fragment *fragment, cf_bytes frame)
{
    size_t bytes = bitmap_bytes(fragment);
    uint8_t *bits = malloc(bytes);

    if (!bits)
        return -ENOMEM;
    size_t got = ZSTD_decompress(bits, bytes, frame.at, frame.left);
    for (size_t i = 0; got == bytes && i < bytes; i++)
        fragment->deleted[i] ^= bits[i];
    free(bits);
    if (ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation)
        return -ENOMEM;
    return got == bytes ? 0 : -EBADMSG;
}

static int apply_deletion(void *context, const cf_item *item, cf_error *err)
{
    cf_fragment *fragment = context;
    cf_bytes in = item->value;

    if (cf_bytes_bounded(&in, BITMAP) == BITMAP)
        return cf_record_check(err, apply_bitmap(fragment, in), "a deletion");
    for (uint64_t row = 0; in.left && !in.failed;) {
        row += cf_bytes_bounded(&in, fragment->rows - 1 - row);
        toggle_bit(fragment->deleted, row);
    }
    return cf_record_check(err, in.failed ? -EBADMSG : 0, "a deletion");
}

typedef struct header {
    uint64_t address, live, deletions;
} header;

static header read_header(cf_bytes *in)
{
    header read;

    read.address = cf_bytes_varint(in);
    read.live = cf_bytes_bounded(in, CF_FRAGMENT_ROWS_MAX);
    read.deletions = cf_bytes_bounded(in, DELETIONS_MAX);
    return read;
}

int cf_fragment_parse_live(cf_bytes value, uint64_t *live)
{
    *live = read_header(&value).live;
    return value.failed ? -EBADMSG : 0;
}

/* A fragment item. `runs` points into `value`. */
typedef struct record {
    header head;
    cf_bytes runs;
    cf_buf value;
} record;

static int record_load(cf_snapshot *snapshot, uint64_t index, record *out, cf_error *err)
{
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_FRAGMENT, 0);
    int rc = cf_item_get(&items, CF_KEY(index), &out->value, err);

    if (rc < 0)
        return rc;
    out->runs = cf_bytes_of(out->value.data, out->value.len);
    out->head = read_header(&out->runs);
    return cf_record_check(err, out->runs.failed ? -EBADMSG : 0, "a fragment");
}

static int record_store(cf_snapshot *draft, uint64_t index, header head, cf_bytes runs,
                        cf_error *err)
{
    cf_items items = cf_snapshot_items(draft, CF_ITEM_FRAGMENT, 0);
    cf_buf value = {0};

    cf_buf_varint(&value, head.address);
    cf_buf_varint(&value, head.live);
    cf_buf_varint(&value, head.deletions);
    cf_buf_add(&value, runs.at, runs.left);
    int rc = value.failed ? cf_check(err, -ENOMEM)
                          : cf_item_put(&items, CF_KEY(index), value.data, value.len, err);
    cf_buf_free(&value);
    return rc;
}

static cf_key deletion_key(uint64_t fragment, uint64_t serial)
{
    return CF_KEY(fragment * DELETIONS_MAX + serial);
}

static int load_deletions(cf_snapshot *snapshot, cf_fragment *fragment, uint64_t count,
                          cf_error *err)
{
    cf_items items = cf_snapshot_items(snapshot, CF_ITEM_DELETION, 0);

    if (!(fragment->deleted = bitmap_new(fragment)))
        return cf_check(err, -ENOMEM);
    /* Serials are used again after each fold, so a scan would pass their whole history. */
    int rc = 0;
    for (uint64_t serial = 0; rc >= 0 && serial < count; serial++)
        rc = cf_item_find(&items, deletion_key(fragment->index, serial), apply_deletion, fragment,
                          err);
    count_live(fragment);
    return CF_MIN(rc, 0);
}

static int load_stored(cf_snapshot *snapshot, cf_fragment *out, cf_error *err)
{
    record stored = {0};
    int rc = record_load(snapshot, out->index, &stored, err);

    out->address = stored.head.address;
    if (rc == 0)
        rc = cf_record_check(err, cf_block_sizes_parse(stored.runs, out), "a fragment");
    if (rc == 0 && stored.head.live < out->rows)
        rc = load_deletions(snapshot, out, stored.head.deletions, err);
    if (rc == 0 && out->live != stored.head.live)
        rc = cf_record_check(err, -EBADMSG, "a deletion");
    cf_buf_free(&stored.value);
    return rc;
}

static int load_tail(cf_snapshot *snapshot, cf_fragment *out, cf_error *err)
{
    const cf_tail *tail;
    int rc = cf_tail_load(snapshot, &tail, err);

    if (rc < 0)
        return rc;
    cf_fragment_free(out);
    *out = tail->fragment;
    out->deleted = NULL;
    out->blocks = malloc(sizeof *out->blocks);
    if (!out->blocks || (tail->fragment.deleted && !(out->deleted = bitmap_new(out))))
        return cf_check(err, -ENOMEM);
    *out->blocks = tail->block;
    if (out->deleted)
        memcpy(out->deleted, tail->fragment.deleted, bitmap_bytes(out));
    return 0;
}

uint64_t cf_fragment_count(const cf_snapshot *snapshot)
{
    return snapshot->version.fragments + (snapshot->version.end > snapshot->version.sealed);
}

int cf_fragment_load(cf_snapshot *snapshot, uint64_t index, cf_fragment *out, cf_error *err)
{
    int rc;

    out->index = index;
    if (index >= cf_fragment_count(snapshot))
        rc = cf_fail(err, -ERANGE, "a row lies past the end of the table");
    else if (index == snapshot->version.fragments)
        rc = load_tail(snapshot, out, err);
    else
        rc = load_stored(snapshot, out, err);
    return cf_fail_in(err, rc, "%s", snapshot->name);
}

int cf_fragment_find(cf_snapshot *snapshot, uint64_t address, cf_fragment *out, cf_error *err)
{
    uint64_t low = 0, high = snapshot->version.fragments;
    record probe = {0};
    int rc = 0;

    if (address >= snapshot->version.sealed)
        low = high + (address >= snapshot->version.end);
    while (rc == 0 && low + 1 < high) {
        uint64_t middle = low + (high - low) / 2;
        rc = cf_fail_in(err, record_load(snapshot, middle, &probe, err), "%s", snapshot->name);
        *(probe.head.address <= address ? &low : &high) = middle;
    }
    cf_buf_free(&probe.value);
    if (rc == 0 && (rc = cf_fragment_load(snapshot, low, out, err)) == 0 &&
        address - out->address >= out->rows)
        rc = cf_record_check(err, -EBADMSG, "a fragment");
    return rc;
}

void cf_fragment_free(cf_fragment *fragment)
{
    free(fragment->blocks);
    free(fragment->deleted);
    *fragment = (cf_fragment){0};
}

uint32_t cf_fragment_live_rows(const cf_fragment *fragment, uint32_t block, uint32_t *rows)
{
    const cf_block *own = &fragment->blocks[block];
    uint32_t count = 0;

    for (uint32_t row = 0; count < own->live; row++) {
        rows[count] = row;
        count += !fragment->deleted || !cf_bit_get(fragment->deleted, own->start + row);
    }
    return count;
}

int cf_fragment_add(cf_snapshot *draft, cf_bytes runs, cf_error *err)
{
    cf_version *version = &draft->version;
    uint32_t rows = cf_block_sizes_rows(runs);
    header head = {.address = version->sealed, .live = rows};

    if (rows == 0)
        return cf_record_check(err, -EBADMSG, "a new fragment");
    version->rows += rows;
    version->end = version->sealed += rows;
    return record_store(draft, version->fragments++, head, runs, err);
}

int cf_fragment_regrid(cf_snapshot *draft, cf_fragment *fragment, cf_bytes runs, cf_error *err)
{
    record stored = {0};
    int rc = record_load(draft, fragment->index, &stored, err);

    if (rc == 0)
        rc = record_store(draft, fragment->index, stored.head, runs, err);
    cf_buf_free(&stored.value);
    return rc < 0 ? rc : cf_fragment_load(draft, fragment->index, fragment, err);
}

static int encode_deletion(const cf_fragment *fragment, const uint8_t *bits, cf_buf *out)
{
    size_t bytes = bitmap_bytes(fragment), bound = ZSTD_compressBound(bytes);
    uint32_t count = count_bits(bits, 0, fragment->rows);

    cf_buf_byte(out, count <= LISTED_MAX ? LISTED : BITMAP);
    if (count <= LISTED_MAX) {
        for (uint32_t row = 0, last = 0; count; row += bits[row / 8] ? 1 : 8)
            if (cf_bit_get(bits, row)) {
                cf_buf_varint(out, row - last);
                last = row;
                count--;
            }
    } else if (cf_buf_reserve(out, bound) == 0) {
        size_t made = ZSTD_compress(out->data + out->len, bound, bits, bytes, 3);
        out->failed |= ZSTD_isError(made);
        out->len += out->failed ? 0 : made;
    }
    return out->failed ? -ENOMEM : 0;
}

/* Stores one more deletion item: the change, or the whole bitmap in place of all the others. */
static int add_deletion(cf_snapshot *draft, const cf_fragment *fragment, const uint8_t *change,
                        header *head, cf_error *err)
{
    cf_items items = cf_snapshot_items(draft, CF_ITEM_DELETION, 0);
    bool fold = head->deletions == DELETIONS_MAX;
    cf_buf value = {0};
    int rc = cf_check(err, encode_deletion(fragment, fold ? fragment->deleted : change, &value));

    while (rc == 0 && fold && head->deletions > 0)
        rc = cf_item_end(&items, deletion_key(fragment->index, --head->deletions), err);
    if (rc == 0)
        rc = cf_item_put(&items, deletion_key(fragment->index, head->deletions++), value.data,
                         value.len, err);
    cf_buf_free(&value);
    return rc;
}

int cf_fragment_toggle(cf_snapshot *draft, cf_fragment *fragment, const uint64_t *addresses,
                       size_t count, cf_error *err)
{
    uint8_t *change = bitmap_new(fragment);
    record stored = {0};

    if (!change || (!fragment->deleted && !(fragment->deleted = bitmap_new(fragment)))) {
        free(change);
        return cf_check(err, -ENOMEM);
    }
    for (size_t i = 0; i < count; i++) {
        toggle_bit(change, addresses[i] - fragment->address);
        toggle_bit(fragment->deleted, addresses[i] - fragment->address);
    }
    draft->version.rows -= fragment->live;
    count_live(fragment);
    draft->version.rows += fragment->live;
    int rc = record_load(draft, fragment->index, &stored, err);
    stored.head.live = fragment->live;
    if (rc == 0)
        rc = add_deletion(draft, fragment, change, &stored.head, err);
    if (rc == 0)
        rc = record_store(draft, fragment->index, stored.head, stored.runs, err);
    free(change);
    cf_buf_free(&stored.value);
    return rc;
}
