/* Streams of floats. Those that began as short decimals become integers and a power of ten, as
 * in ALP (Afroozeh, Kuffo and Boncz, 2023); the rest are encoded by their bits.
 *
 * ALP multiplies by an inexact reciprocal and searches a second exponent to hide the error.
 * Dividing is exact for every such decimal, and cheap enough on vectors. */
#include <string.h>

#include "codec/page/streams.h"
#include "codec/page/survey.h"

/* All that a double holds exactly. */
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

enum { SAMPLES = 64, NO_EXPONENT = CF_COUNT(powers) };

/* The bits of a float32 besides its exponent, and about what the exponents of measurements need. */
enum { PLAIN_BITS = 24, EXPONENT_BITS = 3, FEWEST_FOR_EXPONENTS = 256 };

/* Gives the digits of each float, and the bits that those would decode to. */
static void round_trip(const cf_kernels *kernels, const uint64_t *bits, size_t count, size_t size,
                       unsigned exponent, uint64_t *digits, uint64_t *back)
{
    kernels->scale_floats(bits, count, size, powers[exponent], digits);
    memcpy(back, digits, count * sizeof *back);
    kernels->unscale_floats(back, count, size, powers[exponent]);
}

/* The exponent at which a sample costs least, if that is less than `to_beat` bits a value. */
static unsigned choose_exponent(const cf_kernels *kernels, const uint64_t *bits, size_t count,
                                size_t size, size_t to_beat)
{
    uint64_t sample[SAMPLES], digits[SAMPLES], back[SAMPLES];
    size_t samples = CF_MIN(count, SAMPLES), best = samples * to_beat, misses = 1;
    unsigned chosen = NO_EXPONENT;

    for (size_t i = 0; i < samples; i++)
        sample[i] = bits[cf_sample_row(i, samples, count)];
    for (unsigned exponent = 0; exponent < NO_EXPONENT && misses > 0; exponent++) {
        uint64_t magnitudes = 0;
        misses = 0;
        round_trip(kernels, sample, samples, size, exponent, digits, back);
        for (size_t i = 0; i < samples; i++) {
            misses += back[i] != sample[i];
            magnitudes |= back[i] == sample[i] ? cf_zigzag(digits[i]) : 0;
        }
        size_t cost = samples * cf_bit_width(magnitudes) + misses * (size * 8 + 8);
        if (cost < best) {
            best = cost;
            chosen = exponent;
        }
    }
    return chosen;
}

/* Returns how many values did not survive scaling, and were stored as patches. */
static size_t write_alp(cf_page_coder *coder, const uint64_t *bits, size_t count, size_t size,
                        unsigned exponent, cf_buf *out)
{
    uint64_t *digits = coder->words[1], *back = coder->words[2], *rows = coder->codes;
    size_t patches = 0, first_exact = 0;

    round_trip(coder->kernels, bits, count, size, exponent, digits, back);
    while (first_exact + 1 < count && back[first_exact] != bits[first_exact])
        first_exact++;
    for (size_t i = 0; i < count; i++) {
        if (back[i] == bits[i])
            continue;
        digits[i] = digits[i ? i - 1 : first_exact]; /* whatever costs least */
        rows[patches] = i;
        back[patches++] = bits[i];
    }
    cf_buf_byte(out, CF_ENC_ALP);
    cf_buf_varint(out, exponent);
    cf_ints_encode(coder, digits, count, out);
    cf_patches_encode(coder, rows, back, patches, out);
    return patches;
}

/* With the sign moved to the lowest bit, values of both signs share their high bits. */
static void write_bits(cf_page_coder *coder, const uint64_t *bits, size_t count, size_t size,
                       cf_buf *out)
{
    uint64_t *rotated = coder->words[1], signs = 0;
    unsigned top = (unsigned)size * 8 - 1;

    for (size_t i = 0; i < count; i++)
        signs |= bits[i] ^ bits[0];
    if (signs >> top) {
        for (size_t i = 0; i < count; i++)
            rotated[i] = (bits[i] << 1 | bits[i] >> top) & (UINT64_MAX >> (63 - top));
        cf_buf_byte(out, CF_ENC_ROTATED);
        bits = rotated;
    }
    cf_ints_encode(coder, bits, count, out);
}

/* Whether the float32 values are like those of an embedding: with nothing to gain but from their
 * exponents. Trying other encodings would take several times as long as writing them. */
static bool is_noise(const uint64_t *bits, size_t count)
{
    size_t odd = 0, least = count * PLAIN_BITS / 8;

    if (count < FEWEST_FOR_EXPONENTS)
        return false;
    for (size_t i = 0; i < SAMPLES; i++)
        odd += bits[cf_sample_row(i, SAMPLES, count)] & 1;
    cf_survey survey = cf_survey_of(bits, count, 32);
    return odd > SAMPLES / 8 && survey.distinct > count && survey.spread_cost > least &&
           survey.step_cost > least;
}

static void write_exponents(cf_page_coder *coder, const uint64_t *restrict bits, size_t count,
                            cf_buf *out)
{
    uint8_t *restrict exponents = coder->plane;

    for (size_t i = 0; i < count; i++)
        exponents[i] = (uint8_t)(bits[i] >> 23);
    cf_buf_byte(out, CF_ENC_EXPONENTS);
    cf_block_encode(coder, exponents, count, CF_ENTROPY_ONLY, out);
    if (cf_buf_reserve(out, 3 * count) < 0)
        return;
    uint8_t *restrict high = out->data + out->len, *restrict low = high + count;
    for (size_t i = 0; i < count; i++) {
        high[i] = (uint8_t)((bits[i] >> 24 & 0x80) | (bits[i] >> 16 & 0x7f));
        memcpy(low + 2 * i, &(uint16_t){(uint16_t)bits[i]}, 2);
    }
    out->len += 3 * count;
}

bool cf_exponents_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint32_t *restrict bits)
{
    const uint8_t *restrict exponents = coder->plane;
    const uint8_t *high =
        cf_block_decode(coder, in, coder->plane, count) ? cf_bytes_take(in, 3 * count) : NULL;

    if (!high)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint16_t low,
            top = (uint16_t)((high[i] & 0x80) << 8 | exponents[i] << 7 | (high[i] & 0x7f));
        memcpy(&low, high + count + 2 * i, sizeof low);
        bits[i] = (uint32_t)top << 16 | low;
    }
    return true;
}

void cf_floats_encode(cf_page_coder *coder, const uint64_t *bits, size_t count, size_t size,
                      cf_buf *out)
{
    bool noise = size == 4 && is_noise(bits, count);
    size_t to_beat = noise ? PLAIN_BITS + EXPONENT_BITS : size * 8;
    unsigned exponent =
        size < 4 ? NO_EXPONENT : choose_exponent(coder->kernels, bits, count, size, to_beat);
    cf_contest contest = cf_contest_open(out, SIZE_MAX);

    if (exponent != NO_EXPONENT) {
        size_t patches = write_alp(coder, bits, count, size, exponent, out);
        cf_contest_judge(&contest, 0);
        if (patches <= count / 64 && contest.best < count * size / 2)
            return;
    }
    if (noise)
        write_exponents(coder, bits, count, out);
    else
        write_bits(coder, bits, count, size, out);
    cf_contest_judge(&contest, 0);
}

static bool decode_alp(cf_page_coder *coder, cf_bytes *in, size_t count, size_t size,
                       uint64_t *bits)
{
    double scale = powers[cf_bytes_bounded(in, NO_EXPONENT - 1)];

    if (!cf_ints_decode(coder, in, count, bits))
        return false;
    coder->kernels->unscale_floats(bits, count, size, scale);
    return cf_patches_decode(coder, in, count, bits);
}

bool cf_floats_decode(cf_page_coder *coder, cf_bytes *in, size_t count, size_t size, uint64_t *bits)
{
    if (size >= 4 && cf_stream_is(in, CF_ENC_ALP))
        return decode_alp(coder, in, count, size, bits);
    bool rotated = cf_stream_is(in, CF_ENC_ROTATED);
    if (!cf_ints_decode(coder, in, count, bits))
        return false;
    for (size_t i = 0; rotated && i < count; i++)
        bits[i] = bits[i] >> 1 | (bits[i] & 1) << (size * 8 - 1);
    return true;
}
