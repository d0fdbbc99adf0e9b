/* Decodes streams of 64-bit integers. A stream at some depth may use that level of
 * coder->nested, and the streams inside it are one deeper. */
#include "codec/page/bins.h"
#include "codec/page/streams.h"

static bool decode(cf_page_coder *coder, cf_bytes *in, size_t count, unsigned depth,
                   uint64_t *values);

static void fill(uint64_t *values, size_t count, uint64_t value)
{
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

static bool all_within(const cf_page_coder *coder, const uint64_t *values, size_t count,
                       int64_t min, size_t max)
{
    cf_min_max span = coder->kernels->span(values, count);

    return span.min >= min && span.max <= (int64_t)max;
}

static bool decode_packed(cf_bytes *in, size_t count, uint64_t *values)
{
    for (size_t first = 0; first < count; first += CF_CHUNK) {
        size_t size = CF_MIN(count - first, CF_CHUNK);
        unsigned width = cf_bytes_byte(in);
        uint64_t base = cf_signed_read(in);
        size_t len = cf_bitpack_size(size, width);
        const uint8_t *body = cf_bytes_take(in, len);
        if (!body || cf_bitunpack(body, len, size, base, width, values + first) < 0)
            return false;
    }
    return true;
}

static bool decode_runs(cf_page_coder *coder, cf_bytes *in, size_t count, unsigned depth,
                        uint64_t *values)
{
    uint64_t *heads = coder->nested[depth][0], *lengths = coder->nested[depth][1], total = 0;
    size_t runs = cf_bytes_bounded(in, count);

    if (!decode(coder, in, runs, depth + 1, heads) ||
        !decode(coder, in, runs, depth + 1, lengths) || !all_within(coder, lengths, runs, 1, count))
        return false;
    for (size_t i = 0; i < runs; i++)
        total += lengths[i];
    if (total != count)
        return false;
    coder->kernels->repeat(heads, lengths, count, values);
    return true;
}

static bool decode_dictionary(cf_page_coder *coder, cf_bytes *in, size_t count, unsigned depth,
                              uint64_t *values)
{
    uint64_t *entries = coder->nested[depth][0];
    size_t size = cf_bytes_bounded(in, count);

    if (!decode(coder, in, size, depth + 1, entries) ||
        !decode(coder, in, count, depth + 1, values) ||
        !all_within(coder, values, count, 0, size - 1))
        return false;
    for (size_t i = 0; i < count; i++)
        values[i] = entries[values[i]];
    return true;
}

static bool decode_delta(cf_page_coder *coder, cf_bytes *in, size_t count, unsigned depth,
                         uint64_t *values)
{
    uint64_t sum = cf_signed_read(in), *steps = coder->nested[depth][0];

    if (!decode(coder, in, count - 1, depth + 1, steps))
        return false;
    values[0] = sum;
    for (size_t i = 1; i < count; i++)
        values[i] = sum += steps[i - 1];
    return true;
}

static bool decode_divisor(cf_page_coder *coder, cf_bytes *in, size_t count, unsigned depth,
                           uint64_t *values)
{
    uint64_t base = cf_signed_read(in);
    uint64_t divisor = cf_bytes_varint(in);

    if (!decode(coder, in, count, depth + 1, values))
        return false;
    for (size_t i = 0; i < count; i++)
        values[i] = base + values[i] * divisor;
    return true;
}

static bool decode_patches(cf_page_coder *coder, cf_bytes *in, size_t count, unsigned depth,
                           uint64_t *values)
{
    uint64_t *gaps = coder->nested[depth][0], *outliers = coder->nested[depth][1];
    size_t patches = cf_bytes_bounded(in, count);

    if (patches == 0)
        return !in->failed;
    if (!decode(coder, in, patches, depth + 1, gaps) ||
        !decode(coder, in, patches, depth + 1, outliers))
        return false;
    for (size_t i = 0, row = 0; i < patches; i++) {
        if (gaps[i] >= count - row)
            return false;
        row += gaps[i];
        values[row++] = outliers[i];
    }
    return true;
}

static bool decode_planes(cf_page_coder *coder, cf_bytes *in, size_t count, uint64_t *values)
{
    fill(values, count, cf_signed_read(in));
    unsigned planes = (unsigned)cf_bytes_bounded(in, 8);
    for (unsigned plane = 0; plane < planes; plane++) {
        if (!cf_block_decode(coder, in, coder->plane, count))
            return false;
        coder->kernels->add_plane(coder->plane, count, plane * 8, values);
    }
    return !in->failed;
}

static bool decode(cf_page_coder *coder, cf_bytes *in, size_t count, unsigned depth,
                   uint64_t *values)
{
    if (count == 0 || depth >= CF_STREAM_DEPTH)
        return false;
    switch (cf_bytes_byte(in)) {
    case CF_ENC_CONSTANT:
        fill(values, count, cf_signed_read(in));
        return !in->failed;
    case CF_ENC_PACKED:
        return decode_packed(in, count, values);
    case CF_ENC_RUNS:
        return decode_runs(coder, in, count, depth, values);
    case CF_ENC_DICTIONARY:
        return decode_dictionary(coder, in, count, depth, values);
    case CF_ENC_DELTA:
        return decode_delta(coder, in, count, depth, values);
    case CF_ENC_DIVISOR:
        return decode_divisor(coder, in, count, depth, values);
    case CF_ENC_PATCHED:
        return decode(coder, in, count, depth + 1, values) &&
               decode_patches(coder, in, count, depth, values);
    case CF_ENC_PLANES:
        return decode_planes(coder, in, count, values);
    case CF_ENC_BINS:
        return cf_bins_decode(coder, in, count, values);
    default:
        return false;
    }
}

bool cf_ints_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint64_t *values)
{
    return decode(coder, in, count, 0, values);
}

bool cf_patches_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint64_t *values)
{
    return decode_patches(coder, in, count, 0, values);
}
