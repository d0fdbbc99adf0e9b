#include "codec/page/bins.h"

#include <string.h>

#define BINS 256
#define PRECISION_MAX 7
/* One unaligned word then holds a value's plain bits, wherever they start. */
#define PLAIN_BITS_MAX 56
/* About what a zstd frame takes besides its codes, and its table for each bin. */
#define FRAME_BYTES 24
#define TABLE_BITS 3

/* A distance keeps its highest bit and `precision` more in its bin. The rest are plain. */
static inline unsigned plain_bits_of(uint64_t distance, unsigned precision)
{
    return 63 - (unsigned)__builtin_clzll(distance >> precision | 1);
}

static inline unsigned rank_of(uint64_t distance, unsigned precision)
{
    unsigned bits = plain_bits_of(distance, precision);

    return (bits << precision) + (unsigned)(distance >> bits);
}

typedef struct layout {
    uint64_t centre;
    unsigned precision;
    unsigned below; /* how many bins lie below the centre */
} layout;

static bool choose_layout(cf_min_max span, uint64_t centre, layout *out)
{
    uint64_t up = (uint64_t)span.max - centre, down = centre - (uint64_t)span.min;

    if ((up | down) >> PLAIN_BITS_MAX)
        return false;
    for (unsigned precision = PRECISION_MAX + 1; precision-- > 0;) {
        *out = (layout){centre, precision, down ? rank_of(down - 1, precision) + 1 : 0};
        if (out->below + rank_of(up, precision) < BINS)
            return true;
    }
    return false;
}

/* In 256ths, to within 2 of them: the fraction is a line between powers of two, bent by a parabola.
 */
static uint32_t fixed_log2(uint32_t value)
{
    uint32_t whole = cf_bit_width(value | 1) - 1, part = (value << 8 >> whole) & 0xff;

    return (whole << 8) + part + (part * (256 - part) * 88 >> 16);
}

static size_t estimate(const uint32_t tally[BINS], size_t count)
{
    size_t bits = count * fixed_log2((uint32_t)count);

    for (size_t bin = 0; bin < BINS; bin++)
        bits =
            bits + (tally[bin] ? TABLE_BITS << 8 : 0) - (size_t)tally[bin] * fixed_log2(tally[bin]);
    return FRAME_BYTES + (bits >> 8) / 8;
}

bool cf_bins_encode(cf_page_coder *coder, const uint64_t *values, size_t count, cf_min_max span,
                    uint64_t centre, size_t to_beat, uint64_t *plain, cf_buf *out)
{
    uint32_t tally[BINS] = {0};
    uint8_t *bins = coder->plane, *at = (uint8_t *)plain;
    uint64_t word = 0;
    unsigned used = 0;
    layout with;

    if (!choose_layout(span, centre, &with))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t sign = -((values[i] - centre) >> 63), distance = (values[i] - centre) ^ sign;
        unsigned bits = plain_bits_of(distance, with.precision);
        bins[i] = (uint8_t)(with.below + (rank_of(distance, with.precision) ^ sign));
        word |= (distance & ((UINT64_C(1) << bits) - 1)) << used;
        used += bits;
        memcpy(at, &word, sizeof word);
        at += used / 8;
        word >>= used & ~7U;
        used %= 8;
    }
    for (size_t i = 0; i < count; i++)
        tally[bins[i]]++;
    size_t len = (size_t)(at - (uint8_t *)plain) + (used > 0);
    if (len + estimate(tally, count) >= to_beat)
        return false;
    cf_buf_byte(out, CF_ENC_BINS);
    cf_signed_write(out, (int64_t)centre);
    cf_buf_add(out, (uint8_t[]){(uint8_t)with.precision, (uint8_t)with.below}, 2);
    cf_block_encode(coder, bins, count, CF_ENTROPY_ONLY, out);
    cf_buf_sized(out, plain, len);
    return true;
}

/* A value is its bin's first, plus or minus its plain bits. */
typedef struct bin_table {
    uint64_t first[BINS], mask[BINS];
    uint8_t bits[BINS];
} bin_table;

/* A bin that is too wide has no bits, as if it were one value. */
static void fill_table(layout with, bin_table *table)
{
    for (unsigned bin = 0; bin < BINS; bin++) {
        unsigned rank = bin < with.below ? with.below - 1 - bin : bin - with.below;
        unsigned bits = CF_MAX(rank >> with.precision, 1) - 1;
        bits = bits > PLAIN_BITS_MAX ? 0 : bits;
        uint64_t distance = (uint64_t)(rank - (bits << with.precision)) << bits;
        table->first[bin] = bin < with.below ? ~distance : distance;
        table->mask[bin] = (UINT64_C(1) << bits) - 1;
        table->bits[bin] = (uint8_t)bits;
    }
}

bool cf_bins_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint64_t *values)
{
    layout with = {.centre = cf_signed_read(in)};
    const uint8_t *bins = coder->plane;
    size_t i = 0, bit = 0;
    bin_table table;

    with.precision = (unsigned)cf_bytes_bounded(in, PRECISION_MAX);
    with.below = cf_bytes_byte(in);
    if (!cf_block_decode(coder, in, coder->plane, count))
        return false;
    cf_bytes plain = cf_bytes_sized(in);
    if (in->failed)
        return false;
    fill_table(with, &table);
    const uint8_t *bytes = plain.at;
    const uint64_t centre = with.centre;
    for (size_t end = plain.left < sizeof(uint64_t) ? 0 : 8 * (plain.left - 7);
         i < count && bit < end; i++) {
        size_t bin = bins[i];
        uint64_t word;
        memcpy(&word, bytes + bit / 8, sizeof word);
        values[i] = centre + (table.first[bin] ^ (word >> bit % 8 & table.mask[bin]));
        bit += table.bits[bin];
    }
    /* The last bytes make less than a word. */
    size_t start = bit / 8;
    uint64_t last = 0;
    memcpy(&last, plain.at + start, CF_MIN(plain.left - start, sizeof last));
    for (; i < count && bit <= 8 * plain.left; bit += table.bits[bins[i++]])
        values[i] = with.centre +
                    (table.first[bins[i]] ^ (last >> (bit - 8 * start) & table.mask[bins[i]]));
    return i == count && (bit + 7) / 8 == plain.left;
}
