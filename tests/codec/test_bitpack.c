/* Every width on every kernel, against a packer that moves one bit at a time. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/core/buf.h"
#include "codec/kernel/bitpack.h"
#include "tests/support/unit.h"

static const size_t counts[] = {1, 2, 7, 8, 9, 63, 65, 1000, CF_CHUNK - 1, CF_CHUNK};

typedef enum pattern { RANDOM, ALL_LEAST, ALL_GREATEST, ALTERNATING, PATTERNS } pattern;

static cf_u128 random_wide(uint64_t *seed)
{
    cf_u128 high = test_random(seed);

    return high << 64 | test_random(seed);
}

/* Where a bit of value i lies in a body of up to 64 bits a value. */
static size_t bit_place(size_t count, unsigned width, size_t i, unsigned bit)
{
    size_t lane_bits = width <= 32 ? 32 : 64, lanes = 512 / lane_bits;
    size_t in_lane = i / lanes * width + bit;

    if (count < CF_CHUNK)
        return i * width + bit;
    return in_lane / lane_bits * 512 + i % lanes * lane_bits + in_lane % lane_bits;
}

static void pack_slowly(const cf_u128 *values, size_t count, cf_u128 base, unsigned width,
                        uint8_t *body)
{
    for (size_t i = 0; i < count; i++) {
        cf_u128 distance = width == 128 ? values[i] : values[i] - base;
        for (unsigned bit = 0; bit < width; bit++) {
            size_t place = width == 128 ? i * 128 + bit
                           : bit < 64   ? bit_place(count, CF_MIN(width, 64), i, bit)
                                        : count * 64 + bit_place(count, width - 64, i, bit - 64);
            body[place / 8] |= (uint8_t)((distance >> bit & 1) << place % 8);
        }
    }
}

/* Exact sizes let AddressSanitizer catch a stray byte. */
static void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);

    assert_non_null(memory);
    return memory;
}

static void check_wide(const cf_u128 *values, size_t count, cf_u128 base, unsigned width,
                       const uint8_t *expected)
{
    size_t len = cf_bitpack_size(count, width);
    uint8_t *body = allocate(len);
    cf_u128 *back = allocate(count * 16);

    cf_bitpack_wide(values, count, base, width, body);
    assert_true(memcmp(body, expected, len) == 0);
    assert_int_equal(cf_bitunpack_wide(body, len, count, base, width, back), 0);
    assert_true(memcmp(back, values, count * 16) == 0);
    free(body);
    free(back);
}

static void check_narrow(const cf_u128 *wide, size_t count, uint64_t base, unsigned width,
                         const uint8_t *expected)
{
    size_t len = cf_bitpack_size(count, width);
    uint8_t *body = allocate(len);
    uint64_t *values = allocate(count * 8), *back = allocate(count * 8);

    for (size_t i = 0; i < count; i++)
        values[i] = (uint64_t)wide[i];
    cf_bitpack(values, count, base, width, body);
    assert_true(memcmp(body, expected, len) == 0);
    assert_int_equal(cf_bitunpack(body, len, count, base, width, back), 0);
    assert_true(memcmp(back, values, count * 8) == 0);
    free(body);
    free(values);
    free(back);
}

static void check_chunk(size_t count, cf_u128 base, unsigned width, pattern kind, uint64_t *seed)
{
    cf_u128 most = width ? ~(cf_u128)0 >> (128 - width) : 0, *values = allocate(count * 16);
    uint8_t *expected = allocate(cf_bitpack_size(count, width));

    for (size_t i = 0; i < count; i++) {
        bool greatest = kind == ALL_GREATEST || (kind == ALTERNATING && i % 3 == 0);
        values[i] = base + (kind == RANDOM ? random_wide(seed) & most : greatest ? most : 0);
    }
    pack_slowly(values, count, base, width, expected);
    for (cf_simd level = 0; level < CF_SIMD_LEVELS && cf_simd_use(level); level++) {
        check_wide(values, count, base, width, expected);
        if (width <= 64)
            check_narrow(values, count, (uint64_t)base, width, expected);
    }
    free(values);
    free(expected);
}

static void every_width_and_count_gives_the_documented_bytes(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (unsigned width = 0; width <= 128; width++)
        for (size_t i = 0; i < CF_COUNT(counts); i++)
            check_chunk(counts[i], random_wide(&seed), width, RANDOM, &seed);
}

static void extreme_values_carry_from_any_base(void **state)
{
    const cf_u128 least = (cf_u128)1 << 127;
    const cf_u128 bases[] = {0, ~(cf_u128)0, UINT32_MAX, INT64_MAX, UINT64_MAX, least, least - 1};
    uint64_t seed = 2;

    (void)state;
    for (unsigned width = 0; width <= 128; width++)
        for (size_t i = 0; i < CF_COUNT(bases); i++)
            for (pattern kind = ALL_LEAST; kind < PATTERNS; kind++)
                check_chunk(kind == ALL_LEAST ? 17 : CF_CHUNK, bases[i], width, kind, &seed);
}

static void a_body_of_any_other_length_is_refused(void **state)
{
    static uint8_t body[CF_CHUNK * 16 + 1];
    static cf_u128 wide[CF_CHUNK];
    static uint64_t narrow[CF_CHUNK];

    (void)state;
    for (unsigned width = 0; width <= 128; width++) {
        for (size_t count = CF_CHUNK - 1; count <= CF_CHUNK; count++) {
            size_t right = cf_bitpack_size(count, width);
            for (size_t len = 0; len <= right + 1; len++) {
                assert_int_equal(cf_bitunpack_wide(body, len, count, 0, width, wide),
                                 len == right ? 0 : -EBADMSG);
                assert_int_equal(cf_bitunpack(body, len, count, 0, width, narrow),
                                 len == right && width <= 64 ? 0 : -EBADMSG);
            }
        }
    }
}

static void too_many_values_or_bits_are_refused(void **state)
{
    static const uint8_t body[CF_CHUNK + 1];
    cf_u128 wide;
    uint64_t narrow;

    (void)state;
    assert_int_equal(cf_bitunpack(body, sizeof body, CF_CHUNK + 1, 0, 8, &narrow), -EBADMSG);
    assert_int_equal(cf_bitunpack_wide(body, sizeof body, CF_CHUNK + 1, 0, 8, &wide), -EBADMSG);
    assert_int_equal(cf_bitunpack_wide(body, 17, 1, 0, 129, &wide), -EBADMSG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_width_and_count_gives_the_documented_bytes),
        cmocka_unit_test(extreme_values_carry_from_any_base),
        cmocka_unit_test(a_body_of_any_other_length_is_refused),
        cmocka_unit_test(too_many_values_or_bits_are_refused),
    };

    for (cf_simd level = 0; level < CF_SIMD_LEVELS; level++)
        if (!cf_simd_use(level))
            print_message("NOT TESTED: this processor cannot run the kernels of level %d\n", level);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
