/* Floats: the shortest digits, against the C++ library, and their layout, which is Python's. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "codec/core/simd.h"
#include "codec/text/float.h"
#include "codec/text/parse.h"
#include "codec/text/text.h"
#include "codec/text/text_slots.h"
#include "tests/support/typed.h"
#include "tests/support/unit.h"

static void assert_text(double value, bool single, const char *expected)
{
    cf_vector values = {.type = {.kind = single ? CF_FLOAT32 : CF_FLOAT64}};
    float narrow = (float)value;

    assert_int_equal(cf_vector_push(&values, single ? (void *)&narrow : &value, single ? 4 : 8), 0);
    assert_string_equal(test_typed_text(&values, 0), expected);
    cf_vector_free(&values);
}

static void layout_is_that_of_python_less_a_final_zero(void **state)
{
    static const char *const doubles[] = {"0",
                                          "-0",
                                          "2",
                                          "0.1",
                                          "-1.5",
                                          "100",
                                          "0.30000000000000004",
                                          "0.0001",
                                          "0.00012345678901234567",
                                          "1e-05",
                                          "9.999e-05",
                                          "1000000000000000",
                                          "9999999999999998",
                                          "1e+16",
                                          "1.2345678901234568e+16",
                                          "123456789.12345679",
                                          "12345678.12345679",
                                          "1125899906842624.2",
                                          "1e+22",
                                          "1e+23",
                                          "1e+99",
                                          "1e+100",
                                          "1e-99",
                                          "1e-100",
                                          "5e-324",
                                          "2.2250738585072014e-308",
                                          "1.7976931348623157e+308",
                                          "5.684341886080802e-14",
                                          "NaN",
                                          "Infinity",
                                          "-Infinity"};
    static const char *const singles[] = {
        "0.1",         "-0",    "16777216",      "0.33333334",   "1e+16",
        "10000000000", "1e-45", "1.1754944e-38", "3.4028235e+38"};

    (void)state;
    for (size_t i = 0; i < CF_COUNT(doubles); i++)
        assert_text(strtod(doubles[i], NULL), false, doubles[i]);
    for (size_t i = 0; i < CF_COUNT(singles); i++)
        assert_text(strtof(singles[i], NULL), true, singles[i]);
    assert_text(-NAN, false, "NaN");
}

static void assert_shortest(double value, bool single)
{
    if (!isfinite(value) || value == 0)
        return;
    cf_shortest fast = cf_float_shortest(value, single);
    cf_shortest slow = cf_float_shortest_any(fabs(value), single);
    if (fast.digits != slow.digits || fast.exponent != slow.exponent)
        fail_msg("%a has the wrong digits as a float%d", value, single ? 32 : 64);
}

static void assert_neighbours_shortest(double value)
{
    float narrow = (float)value;

    assert_shortest(value, false);
    assert_shortest(nextafter(value, 0), false);
    assert_shortest(nextafter(value, INFINITY), false);
    assert_shortest(narrow, true);
    assert_shortest(nextafterf(narrow, 0), true);
    assert_shortest(nextafterf(narrow, INFINITY), true);
}

static void digits_are_shortest_around_every_power(void **state)
{
    (void)state;
    for (int power = DBL_MIN_EXP - DBL_MANT_DIG; power < DBL_MAX_EXP; power++)
        for (int odd = 1; odd < 32; odd += 2)
            assert_neighbours_shortest(ldexp(odd, power));
    for (int power = DBL_MIN_10_EXP; power <= DBL_MAX_10_EXP; power++)
        for (int digit = 1; digit < 10; digit++)
            assert_neighbours_shortest(digit * pow(10, power));
}

static void digits_are_shortest_for_random_values(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (long left = getenv("COLFS_LONG") ? 20000000 : 100000; left > 0; left--) {
        uint64_t bits = test_random(&seed), pick = test_random(&seed);
        double whole = (double)(bits >> (11 + pick % 53));
        assert_neighbours_shortest(ldexp(whole, 20 - (int)((pick >> 8) % 130)));
        assert_neighbours_shortest(whole / (double)cf_powers_of_ten[(pick >> 16) % 23]);
    }
}

/* Numbers of the sizes that vector kernels take, with their neighbours and a few beyond. */
static void fill_with_usual_numbers(cf_vector *values, uint64_t *seed)
{
    cf_vector_reset(values, values->type);
    while (values->count < CF_PAGE_ROWS - 1) {
        uint64_t pick = test_random(seed);
        double whole = (double)(test_random(seed) >> (11 + pick % 53));
        double wide = pick >> 32 & 1 ? whole / (double)cf_powers_of_ten[(pick >> 8) % 21]
                                     : ldexp(whole, -(int)((pick >> 8) % 68));
        wide = pick >> 33 & 1 ? -wide : wide;
        double toward = (double[]){wide, wide, INFINITY, -INFINITY}[pick >> 34 & 3];
        float narrow = nextafterf((float)wide, (float)toward);
        wide = nextafter(wide, toward);
        size_t width = cf_type_width(values->type);
        assert_int_equal(cf_vector_push(values, width == 4 ? (void *)&narrow : &wide, width), 0);
    }
}

static void every_kernel_writes_and_measures_the_same_text(void **state)
{
    cf_simd best = cf_simd_level();
    cf_buf text[CF_SIMD_LEVELS] = {{0}};
    cf_vector values = {0};
    uint64_t seed = 3;

    (void)state;
    for (int left = getenv("COLFS_LONG") ? 20000 : 60; left > 0; left--) {
        values.type.kind = left % 2 ? CF_FLOAT32 : CF_FLOAT64;
        fill_with_usual_numbers(&values, &seed);
        for (cf_simd level = 0; level < CF_SIMD_LEVELS && cf_simd_use(level); level++) {
            cf_text_run run = {.count = values.count, .after = '\n'};
            cf_text_size size;
            cf_buf_clear(&text[level]);
            assert_int_equal(cf_text_format(&values, &run, &text[level]), 0);
            assert_int_equal(text[level].len, text[0].len);
            assert_memory_equal(text[level].data, text[0].data, text[0].len);
            cf_text_measure(&values, &size);
            assert_int_equal(size.as[CF_AS_COLUMN] + values.count, text[0].len);
        }
    }
    assert_true(cf_simd_use(best));
    for (cf_simd level = 0; level < CF_SIMD_LEVELS; level++)
        cf_buf_free(&text[level]);
    cf_vector_free(&values);
}

/* Passing over a number gives the right text too, so only this shows that the kernel is of use. */
static void the_vector_kernel_takes_everyday_floats(void **state)
{
    double everyday[] = {0, -0.0, 1, 0.5, -19.99, 0.0001, 1.0 / 3, 123456789012345.6};
    cf_vector values = {
        .type = {.kind = CF_FLOAT64}, .count = CF_COUNT(everyday), .values = everyday};
    cf_slots slots;

    (void)state;
    bool filled = cf_slots_fill(&values, 0, values.count, &slots);
    assert_int_equal(filled, cf_simd_level() == CF_SIMD_AVX512);
    for (uint32_t row = 0; filled && row < values.count; row++)
        assert_int_equal(slots.at[row].len, strlen(test_typed_text(&values, row)));
}

static void the_c_library_reads_the_text_back(void **state)
{
    cf_vector values = {0};
    uint64_t seed = 2;

    (void)state;
    test_typed_values(test_type("float64"), 50000, 0, &seed, &values);
    for (uint32_t row = 0; row < values.count; row++) {
        double back = strtod(test_typed_text(&values, row), NULL);
        assert_memory_equal(&back, (double *)values.values + row, sizeof back);
    }
    test_typed_values(test_type("float32"), 50000, 0, &seed, &values);
    for (uint32_t row = 0; row < values.count; row++) {
        float back = strtof(test_typed_text(&values, row), NULL);
        assert_memory_equal(&back, (float *)values.values + row, sizeof back);
    }
    cf_vector_free(&values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layout_is_that_of_python_less_a_final_zero),
        cmocka_unit_test(digits_are_shortest_around_every_power),
        cmocka_unit_test(digits_are_shortest_for_random_values),
        cmocka_unit_test(every_kernel_writes_and_measures_the_same_text),
        cmocka_unit_test(the_vector_kernel_takes_everyday_floats),
        cmocka_unit_test(the_c_library_reads_the_text_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
