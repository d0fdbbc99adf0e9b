/* Streams of 128-bit integers. Values that all fit in 64 bits are an ordinary integer stream;
 * others are bit-packed whole, or split in two such streams. */
#include "codec/page/streams.h"

static void write_chunk(const cf_u128 *values, size_t count, cf_buf *out)
{
    cf_i128 min = (cf_i128)values[0], max = min;

    for (size_t i = 1; i < count; i++) {
        min = CF_MIN(min, (cf_i128)values[i]);
        max = CF_MAX(max, (cf_i128)values[i]);
    }
    unsigned width = cf_bit_width_wide((cf_u128)max - (cf_u128)min);
    size_t len = cf_bitpack_size(count, width);
    cf_buf_byte(out, (uint8_t)width);
    cf_signed_write(out, width == 128 ? 0 : min);
    if (cf_buf_reserve(out, len) < 0)
        return;
    cf_bitpack_wide(values, count, (cf_u128)min, width, out->data + out->len);
    out->len += len;
}

static void write_halves(cf_page_coder *coder, const cf_u128 *values, size_t count, cf_buf *out)
{
    uint64_t *halves = coder->words[0];

    cf_buf_byte(out, CF_ENC_HALVES);
    for (size_t i = 0; i < count; i++)
        halves[i] = (uint64_t)values[i];
    cf_ints_encode(coder, halves, count, out);
    /* The low half counts as signed, so that the high one is 0 for all small values. */
    for (size_t i = 0; i < count; i++)
        halves[i] = (uint64_t)(values[i] >> 64) + (halves[i] >> 63);
    cf_ints_encode(coder, halves, count, out);
}

/* A packed stream of 64-bit values reads the same as one of 128-bit values, because its sums
 * never wrap. */
void cf_wide_encode(cf_page_coder *coder, const cf_u128 *values, size_t count, cf_buf *out)
{
    cf_contest contest = cf_contest_open(out, SIZE_MAX);

    if (coder->kernels->load(values, 16, true, count, coder->words[0])) {
        cf_ints_encode(coder, coder->words[0], count, out);
        return;
    }
    cf_buf_byte(out, CF_ENC_PACKED);
    for (size_t first = 0; first < count; first += CF_CHUNK)
        write_chunk(values + first, CF_MIN(count - first, CF_CHUNK), out);
    cf_contest_judge(&contest, 0);
    write_halves(coder, values, count, out);
    cf_contest_judge(&contest, 5);
}

static bool decode_packed(cf_bytes *in, size_t count, cf_u128 *values)
{
    for (size_t first = 0; first < count; first += CF_CHUNK) {
        size_t size = CF_MIN(count - first, CF_CHUNK);
        unsigned width = cf_bytes_byte(in);
        cf_u128 base = (cf_u128)cf_signed_read_wide(in);
        size_t len = cf_bitpack_size(size, width);
        const uint8_t *body = cf_bytes_take(in, len);
        if (!body || cf_bitunpack_wide(body, len, size, base, width, values + first) < 0)
            return false;
    }
    return true;
}

bool cf_wide_decode(cf_page_coder *coder, cf_bytes *in, size_t count, cf_u128 *values)
{
    uint64_t *halves = coder->words[0];

    if (cf_stream_is(in, CF_ENC_PACKED))
        return decode_packed(in, count, values);
    bool split = cf_stream_is(in, CF_ENC_HALVES);
    if (!cf_ints_decode(coder, in, count, halves))
        return false;
    coder->kernels->store(halves, count, 16, values);
    if (!split)
        return true;
    if (!cf_ints_decode(coder, in, count, halves))
        return false;
    for (size_t i = 0; i < count; i++)
        values[i] += (cf_u128)halves[i] << 64;
    return true;
}
