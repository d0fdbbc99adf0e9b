#include "codec/text/text_slots.h"

#include "codec/core/simd.h"
#include "codec/text/float.h"

#if CF_SIMD_X86
#include <immintrin.h>

#define KERNEL CF_INLINE CF_TARGET_AVX512
#define LANES 8
#define SLOT_DIGITS 24
/* Below this, a sign and the digits before the point make at most 16 bytes. */
#define MAGNITUDE_LIMIT 1000000000000000
/* More would leave no room in a slot for a sign and a zero before the point. */
#define PLACES_MAX 22

/* Eight signed 64-bit lanes, on which C's operators work. */
typedef __m512i lanes;

/* Numbers as (high * 10^8 + low) / 10^places. */
typedef struct numbers {
    lanes high, low, places;
    __mmask8 negative, usable;
} numbers;

KERNEL lanes all(int64_t value)
{
    return _mm512_set1_epi64(value);
}

KERNEL lanes choose(__mmask8 where, lanes then, lanes otherwise)
{
    return _mm512_mask_blend_epi64(where, otherwise, then);
}

KERNEL __mmask8 below(lanes a, lanes b)
{
    return _mm512_cmplt_epu64_mask(a, b);
}

KERNEL __mmask8 nonzero(lanes value)
{
    return _mm512_test_epi64_mask(value, value);
}

/* Of the low 32 bits of each. */
KERNEL lanes times(lanes a, int64_t b)
{
    return _mm512_mul_epu32(a, all(b));
}

/* As cf_digits_of_eight. */
KERNEL lanes digits_of_eight(lanes value)
{
    lanes upper = times(value, 109951163) >> 40;
    lanes fours = upper | _mm512_slli_epi64(value - times(upper, 10000), 32);
    lanes hundreds = _mm512_srli_epi16(_mm512_mulhi_epu16(fours, _mm512_set1_epi16(5243)), 3);
    lanes rest = _mm512_sub_epi16(fours, _mm512_mullo_epi16(hundreds, _mm512_set1_epi16(100)));
    lanes pairs = hundreds | _mm512_slli_epi32(rest, 16);
    lanes tens = _mm512_mulhi_epu16(pairs, _mm512_set1_epi16(6554));
    lanes ones = _mm512_sub_epi16(pairs, _mm512_mullo_epi16(tens, _mm512_set1_epi16(10)));

    return tens | _mm512_slli_epi16(ones, 8);
}

/* Divides by 10^8 in floating point, adding `bias` before it rounds toward zero. */
KERNEL lanes high_part(lanes value, double bias)
{
    return _mm512_cvttpd_epi64(_mm512_cvtepi64_pd(value) * 1e-8 + bias);
}

/* Takes a `low` of up to twice 10^8. */
KERNEL void carry(numbers *n)
{
    __mmask8 fits = below(n->low, all(CF_E8));

    n->high = choose(fits, n->high, n->high + 1);
    n->low = choose(fits, n->low, n->low - CF_E8);
}

KERNEL lanes load_integers(const void *at, __mmask8 rows, size_t width, bool is_unsigned)
{
    if (width == 1) {
        __m128i narrow = _mm_maskz_loadu_epi8(rows, at);
        return is_unsigned ? _mm512_cvtepu8_epi64(narrow) : _mm512_cvtepi8_epi64(narrow);
    }
    if (width == 2) {
        __m128i narrow = _mm_maskz_loadu_epi16(rows, at);
        return is_unsigned ? _mm512_cvtepu16_epi64(narrow) : _mm512_cvtepi16_epi64(narrow);
    }
    if (width == 4) {
        __m256i narrow = _mm256_maskz_loadu_epi32(rows, at);
        return is_unsigned ? _mm512_cvtepu32_epi64(narrow) : _mm512_cvtepi32_epi64(narrow);
    }
    return _mm512_maskz_loadu_epi64(rows, at);
}

/* A decimal that needs more than 64 bits becomes the greatest that does not. */
KERNEL lanes load_decimals(const void *at, unsigned count)
{
    const lanes even = {0, 2, 4, 6, 8, 10, 12, 14};
    unsigned halves = (1U << 2 * count) - 1;
    lanes first = _mm512_maskz_loadu_epi64((__mmask8)halves, at);
    lanes second = _mm512_maskz_loadu_epi64((__mmask8)(halves >> LANES), (const lanes *)at + 1);
    lanes low = _mm512_permutex2var_epi64(first, even, second);
    lanes high = _mm512_permutex2var_epi64(first, even + 1, second);

    return choose(nonzero(high ^ low >> 63), all(INT64_MAX), low);
}

KERNEL numbers split_integers(lanes values, bool is_unsigned, unsigned places)
{
    numbers n = {.places = all(places), .negative = is_unsigned ? 0 : _mm512_movepi64_mask(values)};
    lanes magnitude = _mm512_mask_abs_epi64(values, n.negative, values);

    n.usable = below(magnitude, all(MAGNITUDE_LIMIT));
    magnitude = _mm512_maskz_mov_epi64(n.usable, magnitude);
    n.high = high_part(magnitude, -0.5);
    n.low = magnitude - times(n.high, CF_E8);
    carry(&n);
    return n;
}

/* The exponents are below 24. */
KERNEL lanes powers_of_five(lanes exponents)
{
    lanes small = _mm512_permutex2var_epi64(_mm512_loadu_si512(cf_powers_of_five), exponents,
                                            _mm512_loadu_si512(cf_powers_of_five + 8));

    return _mm512_mask_permutexvar_epi64(small, nonzero(exponents & 16), exponents,
                                         _mm512_loadu_si512(cf_powers_of_five + 16));
}

/* The product of numbers below 2^62, as its bits from `shift` up and those below. */
KERNEL lanes multiply_and_shift(lanes a, lanes b, lanes shift, lanes *part)
{
    lanes least = _mm512_mul_epu32(a, b);
    lanes middle =
        _mm512_mul_epu32(a >> 32, b) + _mm512_mul_epu32(a, b >> 32) + _mm512_srli_epi64(least, 32);
    lanes high = _mm512_mul_epu32(a >> 32, b >> 32) + (middle >> 32);
    lanes low = _mm512_slli_epi64(middle, 32) | (least & UINT32_MAX);

    *part = low & (_mm512_sllv_epi64(all(1), shift) - 1);
    return _mm512_sllv_epi64(high, 64 - shift) | _mm512_srlv_epi64(low, shift);
}

/* As cf_float_shortest, for floats that take no exponent, but leaving the final zeros. */
KERNEL numbers split_floats(__m512d values, unsigned width)
{
    lanes bits = _mm512_castpd_si512(values), size = bits & INT64_MAX, part;
    lanes fraction = (bits & ((1LL << 52) - 1)) >> (52 - width), q = 1023 + width - (size >> 52);
    __mmask8 plain = ~below(size, _mm512_castpd_si512(_mm512_set1_pd(1e-4))) &
                     below(size, _mm512_castpd_si512(_mm512_set1_pd(MAGNITUDE_LIMIT))) &
                     _mm512_cmpgt_epi64_mask(q, all(0)) &
                     (nonzero(fraction) | below(q, all(width + 9)));

    q = choose(plain, q, all(1));
    lanes k = (times(q, 315653) >> 20) + 1, shift = q - k + 1, half_width = powers_of_five(k);
    lanes whole = multiply_and_shift((fraction | 1LL << width) << 1, half_width, shift, &part);
    /* The bias keeps `low` far from zero, so that choosing the last digit borrows nothing. */
    lanes high = high_part(whole, -0.5), low = whole - times(high, CF_E8);
    lanes top = low + _mm512_srav_epi64(part + half_width, shift);
    lanes under = low + _mm512_srav_epi64(part - half_width, shift);
    lanes tens = times(times(top, 3435973837) >> 35, 10);
    __mmask8 up = below(_mm512_sllv_epi64(all(1), shift - 1), part + (low & 1));

    low = choose(below(under, tens), tens, choose(up, low + 1, low));
    numbers n = {_mm512_maskz_mov_epi64(plain, high), _mm512_maskz_mov_epi64(plain, low), k,
                 _mm512_movepi64_mask(bits), (__mmask8)(plain | ~nonzero(size))};
    carry(&n);
    return n;
}

/* How many of a word's digits come before the first that is not zero. */
KERNEL lanes leading_zeros(lanes digits)
{
    return (64 - _mm512_lzcnt_epi64(~digits & _mm512_sub_epi64(digits, all(1)))) >> 3;
}

KERNEL lanes trailing_zeros(lanes digits)
{
    return _mm512_lzcnt_epi64(digits) >> 3;
}

/* Turns four words of eight slots into the slots. */
KERNEL void store_slots(const lanes words[4], cf_slot *slots)
{
    const lanes first = {0, 8, 1, 9, 2, 10, 3, 11}, pairs = {0, 1, 8, 9, 2, 3, 10, 11};

    for (int half = 0; half < 2; half++) {
        lanes front = _mm512_permutex2var_epi64(words[0], first + 4 * half, words[1]);
        lanes back = _mm512_permutex2var_epi64(words[2], first + 4 * half, words[3]);
        _mm512_store_si512(slots + 4 * half, _mm512_permutex2var_epi64(front, pairs, back));
        _mm512_store_si512(slots + 4 * half + 2, _mm512_permutex2var_epi64(front, pairs + 4, back));
    }
}

/* Floats may have a seventeenth digit, and lose the final zeros of their fraction. */
KERNEL void spell(const numbers *n, bool floats, cf_slot *slots)
{
    lanes top = floats ? times(n->high, 1441151881) >> 57 : all(0);
    lanes words[4] = {top << 56, digits_of_eight(n->high - times(top, CF_E8)),
                      digits_of_eight(n->low)};
    lanes point = SLOT_DIGITS - n->places, end = all(SLOT_DIGITS);
    __mmask8 has_high = nonzero(n->high), has_low = nonzero(n->low);
    lanes start =
        choose(has_high, all(8), all(16)) + leading_zeros(choose(has_high, words[1], words[2]));

    start = _mm512_min_epi64(choose(nonzero(top), all(7), start), point - 1);
    start = choose(n->negative, start - 1, start);
    if (floats)
        end = choose(has_low, end, end - 8) - trailing_zeros(choose(has_low, words[2], words[1]));
    lanes len = _mm512_maskz_sub_epi64(n->usable, choose(below(point, end), end + 1, point), start);
    for (int i = 0; i < 3; i++)
        words[i] = (words[i] | CF_ZERO_DIGITS) ^
                   _mm512_maskz_sllv_epi64(n->negative, all('0' ^ '-'), (start << 3) - 64 * i);
    words[3] = start | (point - start) << 8 | len << 16;
    store_slots(words, slots);
}

/* Assigning the whole struct would go through the stack and stall on the masks. */
KERNEL void keep(numbers n, numbers *to)
{
    to->high = n.high;
    to->low = n.low;
    to->places = n.places;
    to->negative = n.negative;
    to->usable = n.usable;
}

KERNEL numbers load(cf_type type, const void *at, unsigned count)
{
    __mmask8 rows = (__mmask8)((1U << count) - 1);
    bool is_unsigned = cf_type_is_unsigned(type);

    if (type.kind == CF_FLOAT64)
        return split_floats(_mm512_maskz_loadu_pd(rows, at), 52);
    if (type.kind == CF_FLOAT32)
        return split_floats(_mm512_cvtps_pd(_mm256_maskz_loadu_ps(rows, at)), 23);
    if (type.kind == CF_DECIMAL)
        return split_integers(load_decimals(at, count), false, type.scale);
    return split_integers(load_integers(at, rows, cf_type_width(type), is_unsigned), is_unsigned,
                          0);
}

/* Two short loops let the processor overlap more rounds than one long one does. */
KERNEL void fill_as(cf_type type, const uint8_t *at, unsigned count, cf_slot *slots)
{
    numbers split[CF_SLOT_ROWS / LANES];
    size_t width = cf_type_width(type), full = count / LANES;

    for (size_t i = 0; i < full; i++)
        keep(load(type, at + i * LANES * width, LANES), &split[i]);
    if (count % LANES)
        keep(load(type, at + full * LANES * width, count % LANES), &split[full]);
    for (size_t i = 0; i * LANES < count; i++)
        spell(&split[i], cf_type_is_float(type), slots + i * LANES);
}

/* The common kinds are constants in loops of their own. */
CF_TARGET_AVX512 static void fill(cf_type type, const uint8_t *at, unsigned count, cf_slot *slots)
{
    if (type.kind == CF_INT64)
        fill_as((cf_type){.kind = CF_INT64}, at, count, slots);
    else if (type.kind == CF_DECIMAL)
        fill_as((cf_type){.kind = CF_DECIMAL, .scale = type.scale}, at, count, slots);
    else if (type.kind == CF_FLOAT64)
        fill_as((cf_type){.kind = CF_FLOAT64}, at, count, slots);
    else
        fill_as(type, at, count, slots);
}
#endif

bool cf_slots_fill(const cf_vector *values, uint32_t first, uint32_t count, cf_slots *slots)
{
#if CF_SIMD_X86
    size_t width;

    if (count >= CF_SLOT_ROWS_MIN && values->type.scale <= PLACES_MAX &&
        cf_simd_level() == CF_SIMD_AVX512) {
        fill(values->type, cf_vector_at(values, first, &width), count, slots->at);
        return true;
    }
#else
    (void)values, (void)first, (void)count, (void)slots;
#endif
    return false;
}
