#include "src/format/parquet/write/chunk.h"

#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "src/format/parquet/write/plain.h"

#define ZSTD_LEVEL 3
#define PAD_HEADER_MAX 20

void cf_parquet_encoder_begin(cf_parquet_encoder *encoder, bool compress, bool dictionary)
{
    encoder->chunk = (cf_parquet_chunk){0};
    encoder->compress = compress;
    cf_buf_clear(&encoder->pages);
    cf_parquet_dictionary_clear(&encoder->dictionary);
    encoder->dictionary.closed = !dictionary;
}

static int compress_page(cf_parquet_encoder *encoder, const cf_buf *body)
{
    cf_buf *packed = &encoder->packed;
    size_t room = ZSTD_compressBound(body->len);

    cf_buf_clear(packed);
    if ((!encoder->zstd && !(encoder->zstd = ZSTD_createCCtx())) ||
        cf_buf_reserve(packed, room) < 0)
        return -ENOMEM;
    size_t len =
        ZSTD_compressCCtx(encoder->zstd, packed->data, room, body->data, body->len, ZSTD_LEVEL);
    packed->len = ZSTD_isError(len) ? 0 : len;
    return packed->len ? 0 : -ENOMEM;
}

static int add_page(cf_parquet_encoder *encoder, cf_parquet_header header, const cf_buf *body,
                    cf_buf *out)
{
    size_t start = out->len;
    uint32_t crc = 0;

    header.bytes = body->len;
    if (encoder->compress) {
        if (compress_page(encoder, body) < 0)
            return -ENOMEM;
        body = &encoder->packed;
        crc = (uint32_t)crc32_z(0, body->data, body->len);
        header.crc = &crc;
    }
    header.stored = body->len;
    int rc = cf_parquet_header_write(&header, out);
    encoder->chunk.bytes += out->len - start + header.bytes;
    encoder->chunk.stored += out->len - start + header.stored;
    return rc < 0 ? rc : cf_buf_add(out, body->data, body->len);
}

static int add_indices(cf_parquet_encoder *encoder, size_t count)
{
    /* Whole bytes suit zstd, which then finds runs and favours the common values. */
    unsigned width = CF_MAX(cf_parquet_bits(encoder->dictionary.values.count - 1), 8);

    cf_buf_byte(&encoder->body, (uint8_t)width);
    return cf_parquet_pack(encoder->indices.data, sizeof(uint32_t), count, width, &encoder->body);
}

int cf_parquet_encoder_add(cf_parquet_encoder *encoder, cf_parquet_rows *rows, size_t leaf,
                           cf_error *err)
{
    cf_parquet_tally tally;
    int rc = cf_parquet_rows_select(rows, leaf, &tally, err);

    if (rc < 0)
        return rc;
    encoder->leaf = rows->leaf;
    if (encoder->compress)
        cf_parquet_rows_bound(rows, &tally);
    cf_parquet_tally_add(&encoder->chunk.tally, &tally, rows->leaf);
    cf_buf_clear(&encoder->body);
    cf_parquet_rows_levels(rows, &encoder->body);
    int indexed =
        cf_parquet_dictionary_index(&encoder->dictionary, rows->values, &encoder->indices);
    if (indexed == 0)
        rc = cf_parquet_plain_write(rows->leaf, rows->values, &encoder->body, err);
    else
        rc = cf_check(err, indexed < 0 ? indexed : add_indices(encoder, tally.values));
    cf_parquet_header header = {CF_PQ_DATA_PAGE, indexed ? CF_PQ_RLE_DICTIONARY : CF_PQ_PLAIN,
                                .entries = tally.entries};
    return rc < 0 ? rc : cf_check(err, add_page(encoder, header, &encoder->body, &encoder->pages));
}

int cf_parquet_encoder_finish(cf_parquet_encoder *encoder, cf_buf *out, cf_error *err)
{
    const cf_vector *distinct = &encoder->dictionary.values;
    cf_parquet_header header = {CF_PQ_DICTIONARY_PAGE, CF_PQ_PLAIN, .entries = distinct->count};
    size_t start = out->len;
    int rc = 0;

    cf_buf_clear(&encoder->body);
    encoder->chunk.indexed = distinct->count > 0;
    if (distinct->count &&
        (rc = cf_parquet_plain_write(encoder->leaf, distinct, &encoder->body, err)) == 0)
        rc = cf_check(err, add_page(encoder, header, &encoder->body, out));
    encoder->chunk.dictionary = out->len - start;
    return rc < 0 ? rc : cf_check(err, cf_buf_add(out, encoder->pages.data, encoder->pages.len));
}

void cf_parquet_encoder_free(cf_parquet_encoder *encoder)
{
    cf_buf *buffers[] = {&encoder->indices, &encoder->body, &encoder->packed, &encoder->pages};

    for (size_t i = 0; i < CF_COUNT(buffers); i++)
        cf_buf_free(buffers[i]);
    cf_parquet_dictionary_free(&encoder->dictionary);
    ZSTD_freeCCtx(encoder->zstd);
}

int cf_parquet_pad(cf_buf *out, uint64_t size)
{
    size_t start = out->len;

    /* The header's length depends on the number of zeros. */
    for (size_t guess = 1; guess <= PAD_HEADER_MAX && start + guess <= size; guess++) {
        uint64_t zeros = size - start - guess;
        cf_parquet_header header = {CF_PQ_INDEX_PAGE, .bytes = zeros, .stored = zeros};
        if (cf_parquet_header_write(&header, out) == -ENOMEM)
            return -ENOMEM;
        if (out->len == start + guess)
            return 1;
        out->len = start;
    }
    return 0;
}
