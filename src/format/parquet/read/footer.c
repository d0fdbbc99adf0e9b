#include "src/format/parquet/read/footer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/format/parquet/format.h"

#define TRAILER_BYTES (4 + CF_PARQUET_MAGIC_BYTES)
#define PAST_ANY_FILE (UINT64_C(1) << 60)

int cf_parquet_damaged(cf_error *err, const char *why)
{
    return cf_fail(err, -EINVAL, "the Parquet file is damaged: %s", why);
}

int cf_parquet_fetch(const cf_parquet_footer *footer, uint64_t offset, uint64_t len, cf_buf *out,
                     cf_error *err)
{
    cf_buf_clear(out);
    if (offset > footer->end || len > footer->end - offset)
        return cf_parquet_damaged(err, "a page lies past the end of the data");
    int rc = cf_check(err, cf_buf_reserve(out, len + 1));
    if (rc == 0)
        rc = cf_spool_read(footer->input, offset, out->data, len, &out->len, err);
    if (rc == 0 && out->len < len)
        return cf_fail(err, -EINVAL, "the Parquet file shrank while it was read");
    return rc;
}

static int fetch_footer(cf_parquet_footer *footer, cf_error *err)
{
    uint8_t head[CF_PARQUET_MAGIC_BYTES] = {0};
    uint32_t len;
    size_t got;

    int rc = cf_spool_read(footer->input, 0, head, sizeof head, &got, err);
    if (rc < 0)
        return rc;
    if (memcmp(head, CF_PARQUET_MAGIC_ENCRYPTED, sizeof head) == 0)
        return cf_fail(err, -EINVAL, "the Parquet file is encrypted; decrypt it first");
    if (memcmp(head, CF_PARQUET_MAGIC, sizeof head) != 0)
        return cf_fail(err, -EINVAL, "the file is not Parquet: it does not start with PAR1");
    if ((rc = cf_spool_read(footer->input, PAST_ANY_FILE, head, 1, &got, err)) < 0)
        return rc;
    footer->end = cf_spool_size(footer->input);
    bool whole = footer->end >= CF_PARQUET_MAGIC_BYTES + TRAILER_BYTES;
    if (whole && (rc = cf_parquet_fetch(footer, footer->end - TRAILER_BYTES, TRAILER_BYTES,
                                        &footer->bytes, err)) < 0)
        return rc;
    if (!whole || memcmp(footer->bytes.data + 4, CF_PARQUET_MAGIC, CF_PARQUET_MAGIC_BYTES) != 0)
        return cf_fail(err, -EINVAL,
                       "the Parquet file is truncated: it has no footer; fetch it again");
    memcpy(&len, footer->bytes.data, sizeof len);
    if (len > footer->end - TRAILER_BYTES - CF_PARQUET_MAGIC_BYTES)
        return cf_parquet_damaged(err, "the footer is longer than the file");
    rc = cf_parquet_fetch(footer, footer->end - TRAILER_BYTES - len, len, &footer->bytes, err);
    footer->end -= TRAILER_BYTES + (uint64_t)len;
    return rc;
}

static void read_old_annotation(int64_t old, cf_parquet_element *out)
{
    static const uint8_t logical[] = {
        CF_PQ_AS_STRING, CF_PQ_AS_MAP,       CF_PQ_AS_MAP,       CF_PQ_AS_LIST,
        CF_PQ_AS_ENUM,   CF_PQ_AS_DECIMAL,   CF_PQ_AS_DATE,      CF_PQ_AS_TIME,
        CF_PQ_AS_TIME,   CF_PQ_AS_TIMESTAMP, CF_PQ_AS_TIMESTAMP, [CF_PQ_OLD_JSON] = CF_PQ_AS_JSON,
        CF_PQ_AS_BSON,   CF_PQ_AS_INTERVAL};

    if (old >= CF_PQ_OLD_UINT8 && old < CF_PQ_OLD_JSON) {
        out->logical = CF_PQ_AS_INTEGER;
        out->is_signed = old >= CF_PQ_OLD_INT8;
        out->precision = 8 << (old - CF_PQ_OLD_UINT8) % 4;
    } else if (old >= 0 && old < (int64_t)CF_COUNT(logical)) {
        out->logical = logical[old];
    }
    if (old >= CF_PQ_OLD_TIME_MS && old <= CF_PQ_OLD_TIMESTAMP_US) {
        out->scale = old == CF_PQ_OLD_TIME_MS || old == CF_PQ_OLD_TIMESTAMP_MS ? 3 : 6;
        out->is_utc = true;
    }
}

static void read_element(const cf_thrift_struct *from, cf_parquet_element *out)
{
    cf_thrift_struct logical, member, unit;

    *out = (cf_parquet_element){.name = cf_thrift_binary(from, CF_PQ_ELEMENT_NAME),
                                .physical = cf_thrift_int(from, CF_PQ_ELEMENT_PHYSICAL, -1),
                                .length = cf_thrift_int(from, CF_PQ_ELEMENT_LENGTH, 0),
                                .repetition = cf_thrift_int(from, CF_PQ_ELEMENT_REPETITION, 0),
                                .children = cf_thrift_int(from, CF_PQ_ELEMENT_CHILDREN, 0),
                                .precision = cf_thrift_int(from, CF_PQ_ELEMENT_PRECISION, 0),
                                .scale = cf_thrift_int(from, CF_PQ_ELEMENT_SCALE, 0)};
    if (out->children != 0)
        out->physical = -1;
    cf_thrift_child(from, CF_PQ_ELEMENT_LOGICAL, &logical);
    if (!logical.first) {
        read_old_annotation(cf_thrift_int(from, CF_PQ_ELEMENT_OLD, CF_PQ_OLD_NONE), out);
        return;
    }
    out->logical = logical.first;
    cf_thrift_child(&logical, logical.first, &member);
    if (out->logical == CF_PQ_AS_DECIMAL) {
        out->precision = cf_thrift_int(&member, CF_PQ_DECIMAL_PRECISION, 0);
        out->scale = cf_thrift_int(&member, CF_PQ_DECIMAL_SCALE, 0);
    } else if (out->logical == CF_PQ_AS_INTEGER) {
        out->precision = cf_thrift_int(&member, CF_PQ_INTEGER_BITS, 0);
        out->is_signed = cf_thrift_int(&member, CF_PQ_INTEGER_SIGNED, 1);
    } else if (out->logical == CF_PQ_AS_TIME || out->logical == CF_PQ_AS_TIMESTAMP) {
        out->is_utc = cf_thrift_int(&member, CF_PQ_CLOCK_UTC, 0);
        cf_thrift_child(&member, CF_PQ_CLOCK_UNIT, &unit);
        out->scale = 3 * (int64_t)unit.first;
    }
}

static int read_schema(const cf_thrift_struct *file, cf_parquet_footer *footer, cf_error *err)
{
    cf_thrift_struct from;
    cf_bytes list;
    size_t count = cf_thrift_structs(file, CF_PQ_FILE_SCHEMA, &list);
    cf_buf elements = {0};
    int rc = count ? 0 : cf_parquet_damaged(err, "the footer has no schema");

    for (size_t i = 0; rc == 0 && i < count; i++) {
        cf_parquet_element element;
        cf_thrift_read(&list, &from);
        read_element(&from, &element);
        footer->leaves += i > 0 && element.physical >= 0;
        if (!from.types[CF_PQ_ELEMENT_NAME])
            rc = cf_parquet_damaged(err, "a field has no name");
        else
            rc = cf_check(err, cf_buf_add(&elements, &element, sizeof element));
    }
    footer->elements = (cf_parquet_element *)elements.data;
    footer->element_count = count;
    return rc;
}

static bool read_chunk(const cf_thrift_struct *chunk, cf_parquet_extent *out)
{
    cf_thrift_struct meta;
    bool described = cf_thrift_child(chunk, CF_PQ_CHUNK_META, &meta);
    int64_t data = cf_thrift_int(&meta, CF_PQ_META_DATA, 0);
    int64_t dictionary = cf_thrift_int(&meta, CF_PQ_META_DICTIONARY, 0);

    /* Writers put 0 for either offset when there is no such page. */
    *out = (cf_parquet_extent){
        .offset = (uint64_t)(dictionary > 0 && (dictionary < data || !data) ? dictionary : data),
        .entries = (uint64_t)cf_thrift_int(&meta, CF_PQ_META_ENTRIES, 0),
        .bytes = (uint64_t)cf_thrift_int(&meta, CF_PQ_META_BYTES, 0),
        .codec = (int32_t)cf_thrift_int(&meta, CF_PQ_META_CODEC, -1),
        .encrypted = chunk->types[CF_PQ_CHUNK_CRYPTO] != CF_THRIFT_ABSENT,
        .elsewhere = cf_thrift_binary(chunk, CF_PQ_CHUNK_PATH).left > 0};
    return described || out->encrypted;
}

static int read_groups(const cf_thrift_struct *file, cf_parquet_footer *footer, cf_error *err)
{
    cf_thrift_struct group, chunk;
    cf_bytes groups, chunks;
    cf_buf rows = {0}, extents = {0};
    bool sound = file->types[CF_PQ_FILE_GROUPS] == CF_THRIFT_LIST;

    footer->groups = cf_thrift_structs(file, CF_PQ_FILE_GROUPS, &groups);
    for (size_t i = 0; sound && i < footer->groups; i++) {
        cf_thrift_read(&groups, &group);
        uint64_t count = (uint64_t)cf_thrift_int(&group, CF_PQ_GROUP_ROWS, -1);
        sound = count <= INT64_MAX - footer->rows &&
                cf_thrift_structs(&group, CF_PQ_GROUP_CHUNKS, &chunks) == footer->leaves;
        footer->rows += count;
        cf_buf_add(&rows, &count, sizeof count);
        for (size_t leaf = 0; sound && leaf < footer->leaves; leaf++) {
            cf_parquet_extent extent;
            cf_thrift_read(&chunks, &chunk);
            sound = read_chunk(&chunk, &extent);
            cf_buf_add(&extents, &extent, sizeof extent);
        }
    }
    footer->group_rows = (uint64_t *)rows.data;
    footer->chunks = (cf_parquet_extent *)extents.data;
    /* Some writers leave the total at 0. */
    uint64_t total = (uint64_t)cf_thrift_int(file, CF_PQ_FILE_ROWS, 0);
    if (!sound || (total && total != footer->rows))
        return cf_parquet_damaged(err, "the row groups do not agree with the rest of the footer");
    return cf_check(err, rows.failed || extents.failed ? -ENOMEM : 0);
}

static int read_pairs(const cf_thrift_struct *file, cf_buf *out)
{
    cf_thrift_struct pair;
    cf_bytes list;

    for (size_t left = cf_thrift_structs(file, CF_PQ_FILE_METADATA, &list); left > 0; left--) {
        cf_thrift_read(&list, &pair);
        for (unsigned id = CF_PQ_PAIR_KEY; id <= CF_PQ_PAIR_VALUE; id++) {
            cf_bytes text = cf_thrift_binary(&pair, id);
            cf_buf_sized(out, text.at, text.left);
        }
    }
    return out->failed ? -ENOMEM : 0;
}

int cf_parquet_footer_read(cf_spool *input, cf_parquet_footer *out, cf_error *err)
{
    cf_thrift_struct file;

    out->input = input;
    int rc = fetch_footer(out, err);
    if (rc < 0)
        return rc;
    cf_bytes in = cf_bytes_of(out->bytes.data, out->bytes.len);
    if (!cf_thrift_read(&in, &file))
        return cf_parquet_damaged(err, "the footer is unreadable");
    cf_bytes writer = cf_thrift_binary(&file, CF_PQ_FILE_WRITER);
    out->is_ours = writer.left >= strlen(CF_PARQUET_WRITER) &&
                   memcmp(writer.at, CF_PARQUET_WRITER, strlen(CF_PARQUET_WRITER)) == 0;
    if ((rc = read_schema(&file, out, err)) < 0 || (rc = read_groups(&file, out, err)) < 0)
        return rc;
    return cf_check(err, read_pairs(&file, &out->pairs));
}

void cf_parquet_footer_free(cf_parquet_footer *footer)
{
    cf_buf_free(&footer->bytes);
    cf_buf_free(&footer->pairs);
    free(footer->elements);
    free(footer->group_rows);
    free(footer->chunks);
}
