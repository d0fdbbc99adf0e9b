/* Tiles of short numbers read alike on the vector units and in the plain loops. */
#include <string.h>

#include "codec/core/simd.h"
#include "tests/support/source.h"
#include "tests/support/unit.h"

#define ROWS 400

static void add_digits(cf_buf *text, size_t count, uint64_t *seed)
{
    while (count--)
        cf_buf_byte(text, (uint8_t)('0' + test_random(seed) % 10));
}

static void add_number(cf_buf *text, size_t whole, size_t places, uint64_t *seed)
{
    size_t digits = test_random(seed) % (whole + 1);

    if (test_random(seed) % 3 == 0 && digits)
        cf_buf_byte(text, '-');
    cf_buf_byte(text, (uint8_t)(digits ? '1' + test_random(seed) % 9 : '0'));
    add_digits(text, digits - (digits > 0), seed);
    if (places)
        cf_buf_byte(text, '.');
    add_digits(text, places, seed);
}

/* The second column has an odd cell now and then, if one is given. */
static void make_table(cf_buf *text, size_t whole, size_t places, const char *odd, uint64_t *seed)
{
    cf_buf_printf(text, "a|b\n");
    for (size_t row = 0; row < ROWS; row++) {
        add_number(text, whole, places, seed);
        cf_buf_byte(text, '|');
        if (odd && row % 97 == 50)
            cf_buf_printf(text, "%s", odd);
        else
            add_number(text, whole, places, seed);
        cf_buf_byte(text, '\n');
    }
}

static void numbers_print_as_they_were_written(void **state)
{
    cf_simd best = cf_simd_level();
    uint64_t seed = 1;

    (void)state;
    for (cf_simd level = 0; level < CF_SIMD_LEVELS && cf_simd_use(level); level++)
        for (size_t shape = 0; shape < 72; shape++) {
            test_outcome read = {0};
            cf_buf text = {0};
            make_table(&text, 1 + shape % 9, shape / 9, NULL, &seed);
            test_source_table(text.data, text.len, (cf_source_options){0}, &read);
            assert_int_equal(read.rc, 0);
            assert_string_not_equal((const char *)read.types.data, "string string");
            assert_memory_equal(read.rows.data, text.data + 4, text.len - 4);
            test_outcome_free(&read);
            cf_buf_free(&text);
        }
    cf_simd_use(best);
}

static void odd_cells_are_left_to_the_plain_loops(void **state)
{
    static const char *const odd[] = {"",     "-",    "-0",    "007",  "+1",        "1.",
                                      ".5",   "-.5",  "1,5",   "1..5", "1.2.",      "--1",
                                      "1-1",  "1e3",  "\"1\"", "1 ",   "0.0",       "00.1",
                                      "1.:0", "1./0", "-0.00", "é",    "123456789", "1.234"};
    uint64_t seed = 2;

    (void)state;
    for (size_t i = 0; i < 3 * CF_COUNT(odd); i++) {
        cf_buf text = {0};
        make_table(&text, 4, i % 3, odd[i / 3], &seed);
        test_source_fuzz(text.data, text.len, (cf_source_options){0});
        cf_buf_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_print_as_they_were_written),
        cmocka_unit_test(odd_cells_are_left_to_the_plain_loops),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
