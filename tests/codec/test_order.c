#include "codec/core/order.h"

#include <math.h>
#include <string.h>

#include "codec/core/simd.h"
#include "tests/support/unit.h"

static const cf_type types[] = {{CF_INT8, 0, 0},    {CF_INT16, 0, 0},    {CF_INT32, 0, 0},
                                {CF_INT64, 0, 0},   {CF_UINT8, 0, 0},    {CF_UINT16, 0, 0},
                                {CF_UINT32, 0, 0},  {CF_UINT64, 0, 0},   {CF_DECIMAL, 38, 2},
                                {CF_FLOAT32, 0, 0}, {CF_FLOAT64, 0, 0},  {CF_DATE, 0, 0},
                                {CF_TIME, 0, 6},    {CF_TIMESTAMP, 0, 9}};
static const uint32_t counts[] = {1, 7, 63, 64, 65, 1000, CF_PAGE_ROWS};

/* Each bit of `shape` turns on one of: nulls, small magnitudes, NaNs. */
static void fill_numbers(cf_vector *values, cf_type type, uint32_t count, unsigned shape,
                         uint64_t *seed)
{
    cf_vector_reset(values, type);
    while (values->count < count) {
        cf_u128 bits = (cf_u128)test_random(seed) << 64 | test_random(seed);
        if (shape & 2)
            bits = (cf_u128)(cf_i128)(int8_t)bits;
        if (shape & 4 && test_random(seed) % 3 == 0)
            bits = ~(cf_u128)0;
        if (shape & 1 && test_random(seed) % 2)
            assert_int_equal(cf_vector_push_nulls(values, 1), 0);
        else
            assert_int_equal(cf_vector_push(values, &bits, cf_type_width(type)), 0);
    }
}

static cf_i128 key_at(const cf_vector *values, uint32_t row)
{
    size_t len;

    return cf_order_key(values->type, cf_vector_at(values, row, &len));
}

static void check_extremes(const cf_vector *values, uint64_t *seed)
{
    uint32_t first = test_random(seed) % values->count, nans = 0, got_nans, seen = 0;
    uint32_t count = 1 + test_random(seed) % (values->count - first);
    cf_key_span got = cf_order_extremes(values, first, count, &got_nans), want = {0, 0};

    for (uint32_t row = first; row < first + count; row++) {
        cf_i128 key = key_at(values, row);
        if (cf_vector_is_null(values, row))
            continue;
        if (cf_type_is_float(values->type) && key == cf_order_limits(values->type).high)
            nans++;
        else
            want = seen++ ? (cf_key_span){CF_MIN(want.low, key), CF_MAX(want.high, key)}
                          : (cf_key_span){key, key};
    }
    assert_int_equal(got_nans, nans);
    assert_true(seen ? got.low == want.low && got.high == want.high : got.low > got.high);
}

static void check_select(const cf_vector *values, uint64_t *seed)
{
    cf_key_span span = {key_at(values, test_random(seed) % values->count),
                        key_at(values, test_random(seed) % values->count)};
    uint64_t bits[CF_PAGE_ROWS / 64];

    if (test_random(seed) % 4 == 0)
        span.low = -((cf_i128)1 << 100);
    if (test_random(seed) % 4 == 0)
        span.high = (cf_i128)1 << 100;
    memset(bits, 0xaa, sizeof bits);
    cf_order_select(values, span, bits);
    for (uint32_t row = 0; row < (values->count + 63) / 64 * 64; row++)
        assert_int_equal(bits[row / 64] >> row % 64 & 1, row < values->count &&
                                                             key_at(values, row) >= span.low &&
                                                             key_at(values, row) <= span.high);
}

static void every_kernel_agrees_with_the_keys(void **state)
{
    cf_vector values = {0};
    uint64_t seed = 1;

    (void)state;
    for (int level = 0; level < CF_SIMD_LEVELS && cf_simd_use((cf_simd)level); level++)
        for (size_t i = 0; i < CF_COUNT(types) * CF_COUNT(counts) * 8; i++) {
            fill_numbers(&values, types[i / 8 % CF_COUNT(types)], counts[i / 8 / CF_COUNT(types)],
                         i % 8, &seed);
            check_extremes(&values, &seed);
            check_select(&values, &seed);
        }
    assert_true(values.count > 0);
    cf_vector_free(&values);
}

static cf_i128 float_key(cf_kind kind, double wide)
{
    float narrow = (float)wide;

    return cf_order_key((cf_type){.kind = kind}, kind == CF_FLOAT32 ? (void *)&narrow : &wide);
}

static void floats_sort_with_one_zero_and_nan_on_top(void **state)
{
    static const double rising[] = {-INFINITY, -1e30, -1.5, -1e-40,   0,
                                    1e-40,     1,     1e30, INFINITY, NAN};

    (void)state;
    for (cf_kind kind = CF_FLOAT32; kind <= CF_FLOAT64; kind++) {
        cf_type type = {.kind = kind};
        for (size_t i = 1; i < CF_COUNT(rising); i++) {
            cf_i128 key = float_key(kind, rising[i - 1]), value;
            assert_true(key < float_key(kind, rising[i]));
            cf_order_value(type, key, &value);
            assert_true(cf_order_key(type, &value) == key);
        }
        assert_true(float_key(kind, -0.0) == float_key(kind, 0.0));
        assert_true(float_key(kind, -NAN) == float_key(kind, NAN));
        assert_true(float_key(kind, NAN) == cf_order_limits(type).high);
    }
}

static void integers_are_their_own_keys(void **state)
{
    const uint64_t ones = UINT64_MAX;

    (void)state;
    assert_true(cf_order_key((cf_type){.kind = CF_UINT64}, &ones) == UINT64_MAX);
    assert_true(cf_order_key((cf_type){.kind = CF_UINT8}, &ones) == 255);
    assert_true(cf_order_key((cf_type){.kind = CF_INT16}, &ones) == -1);
    assert_true(cf_order_limits((cf_type){.kind = CF_INT8}).low == -128);
    assert_true(cf_order_limits((cf_type){.kind = CF_UINT64}).high == UINT64_MAX);
}

/* Few letters, so that many strings differ only in length, by a zero byte, or after the eighth. */
static void fill_strings(cf_vector *values, uint32_t count, uint64_t *seed)
{
    cf_vector_reset(values, (cf_type){.kind = CF_BINARY});
    while (values->count < count) {
        uint8_t bytes[12];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = test_random(seed) % 8 ? 0 : 0xff;
        if (test_random(seed) % 5 == 0)
            assert_int_equal(cf_vector_push_nulls(values, 1), 0);
        else
            assert_int_equal(cf_vector_push(values, bytes, 5 + test_random(seed) % 8), 0);
    }
}

static void strings_sort_by_all_their_bytes(void **state)
{
    cf_vector values = {0};
    uint64_t seed = 2, bits[CF_PAGE_ROWS / 64];
    uint32_t least, greatest;

    (void)state;
    for (uint32_t round = 0; round < 500; round++) {
        fill_strings(&values, 1 + round % 70, &seed);
        bool any = cf_order_extreme_rows(&values, 0, values.count, &least, &greatest);
        assert_int_equal(any, values.nulls < values.count);
        cf_order_select_from(&values, &values, 0, bits);
        for (uint32_t row = 0; row < values.count; row++) {
            assert_int_equal(bits[row / 64] >> row % 64 & 1,
                             cf_order_rows(&values, row, &values, 0) >= 0);
            if (cf_vector_is_null(&values, row))
                continue;
            assert_true(cf_order_rows(&values, least, &values, row) <= 0);
            assert_true(cf_order_rows(&values, greatest, &values, row) >= 0);
        }
        assert_false(any &&
                     (cf_vector_is_null(&values, least) || cf_vector_is_null(&values, greatest)));
    }
    cf_vector_free(&values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_agrees_with_the_keys),
        cmocka_unit_test(floats_sort_with_one_zero_and_nan_on_top),
        cmocka_unit_test(integers_are_their_own_keys),
        cmocka_unit_test(strings_sort_by_all_their_bytes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
