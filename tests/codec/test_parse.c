/* Text to values and type names: what is taken, as what, and what is refused. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/parse.h"
#include "tests/support/typed.h"
#include "tests/support/unit.h"

/* An exact-size copy lets AddressSanitizer catch overreads. */
static int parse(const char *text, size_t len, cf_vector *out)
{
    char *copy = malloc(len ? len : 1);

    assert_non_null(copy);
    memcpy(copy, text, len);
    int rc = cf_parse_value(copy, len, out);
    free(copy);
    return rc;
}

static const char *const spellings[][3] = {
    {"bool", "TRUE", "true"},
    {"bool", "False", "false"},
    {"int8", "-128", "-128"},
    {"int64", "+007", "7"},
    {"int64", "-0", "0"},
    {"int64", "1.50e2", "150"},
    {"int64", "0e999999999999999999999", "0"},
    {"int64", "1.0000000000000000000000000000000000000000000", "1"},
    {"uint64", "18446744073709551615", "18446744073709551615"},
    {"decimal(7,2)", "15e-1", "1.50"},
    {"decimal(7,2)", ".5", "0.50"},
    {"decimal(7,2)", "-99999.990", "-99999.99"},
    {"decimal(38,0)", "000000000000000000000000000000000000000001", "1"},
    {"float64", "1.10", "1.1"},
    {"float64", "-0.0", "-0"},
    {"float64", "100000000000000000000000", "1e+23"},
    {"float64", "9007199254740992", "9007199254740992"},
    {"float64", "+INF", "Infinity"},
    {"float32", "0.1", "0.1"},
    {"date", "2000-02-29", "2000-02-29"},
    {"date", "2024-03-01T00:00:00", "2024-03-01"},
    {"time", "9:05", "09:05:00"},
    {"time(ms)", "23:59:59.250000000000", "23:59:59.25"},
    {"timestamp", "2024-03-01", "2024-03-01 00:00:00"},
    {"timestamptz", "2024-03-01T00:30:00+01:30", "2024-02-29 23:00:00+00"},
    {"timestamptz", "2024-03-01 23:00 -0100", "2024-03-02 00:00:00+00"},
    {"timestamptz", "1900-01-01 00:00:00+00:19:32", "1899-12-31 23:40:28+00"},
    {"timestamptz", "2024-03-01t12:00:05.5z", "2024-03-01 12:00:05.5+00"},
    {"string", "\u00e9\u20ac\U0010ffff", "\u00e9\u20ac\U0010ffff"},
    {"binary", "\\xAb01", "\\xab01"},
};

static void any_spelling_of_a_value_is_taken(void **state)
{
    cf_vector values = {0};

    (void)state;
    for (size_t i = 0; i < CF_COUNT(spellings); i++) {
        cf_vector_reset(&values, test_type(spellings[i][0]));
        if (parse(spellings[i][1], strlen(spellings[i][1]), &values) != 0)
            fail_msg("%s is refused as %s", spellings[i][1], spellings[i][0]);
        assert_string_equal(test_typed_text(&values, 0), spellings[i][2]);
    }
    cf_vector_free(&values);
}

static void every_truncation_adds_one_value_or_none(void **state)
{
    cf_vector values = {0};

    (void)state;
    for (size_t i = 0; i < CF_COUNT(spellings); i++) {
        for (size_t len = 0; len < strlen(spellings[i][1]); len++) {
            cf_vector_reset(&values, test_type(spellings[i][0]));
            int rc = parse(spellings[i][1], len, &values);
            assert_true(rc == 0 || rc == -EINVAL || rc == -ERANGE);
            assert_int_equal(values.count, rc == 0);
        }
    }
    cf_vector_free(&values);
}

static void assert_refused(const char *const (*cases)[2], size_t count, int code)
{
    cf_vector values = {0};

    for (size_t i = 0; i < count; i++) {
        cf_vector_reset(&values, test_type(cases[i][0]));
        int rc = parse(cases[i][1], strlen(cases[i][1]), &values);
        if (rc != code)
            fail_msg("%s as %s gives %d", cases[i][1], cases[i][0], rc);
    }
    cf_vector_free(&values);
}

static void a_value_that_would_change_is_out_of_range(void **state)
{
    static const char *const cases[][2] = {
        {"int8", "128"},
        {"int8", "-129"},
        {"uint8", "-1"},
        {"int64", "12.75"},
        {"int64", "NaN"},
        {"int64", "9223372036854775808"},
        {"uint64", "18446744073709551616"},
        {"int64", "1e-999999999999"},
        {"int64", "1.00000000000000000000000000000000000000000001"},
        {"decimal(7,2)", "1.005"},
        {"decimal(7,2)", "100000"},
        {"decimal(38,0)", "1e38"},
        {"decimal(38,0)", "340282366920938463463374607431768211457"},
        {"float64", "9007199254740993"},
        {"float64", "0.10000000000000001"},
        {"float64", "1e309"},
        {"float64", "1e-400"},
        {"float64", "4e-324"},
        {"float32", "16777217"},
        {"float32", "1e39"},
        {"date", "2024-03-01 00:00:01"},
        {"date", "5881580-07-12"},
        {"time(s)", "12:00:00.5"},
        {"timestamp", "2024-03-01 12:00:00.0000001"},
        {"timestamp(ns)", "2263-01-01"}};

    (void)state;
    assert_refused(cases, CF_COUNT(cases), -ERANGE);
}

static void text_of_another_kind_is_invalid(void **state)
{
    static const char *const cases[][2] = {{"bool", "1"},
                                           {"bool", "yes"},
                                           {"int64", ""},
                                           {"int64", "-"},
                                           {"int64", " 1"},
                                           {"int64", "1 "},
                                           {"int64", "0x10"},
                                           {"int64", "1_000"},
                                           {"int64", "1234567:"},
                                           {"float64", "."},
                                           {"float64", "1e"},
                                           {"float64", "1e+"},
                                           {"float64", "e5"},
                                           {"float64", "1.2.3"},
                                           {"float64", "1,5"},
                                           {"float64", "infinit"},
                                           {"date", "2023-02-29"},
                                           {"date", "1900-02-29"},
                                           {"date", "2024-13-01"},
                                           {"date", "2024-04-31"},
                                           {"date", "2024-01-00"},
                                           {"date", "2024_01_02"},
                                           {"date", "24-01-02"},
                                           {"date", "12:00"},
                                           {"time", "24:00:00"},
                                           {"time", "12:60"},
                                           {"time", "23:59:60"},
                                           {"time", "12:00:00."},
                                           {"time", "12:00:00.0000000001"},
                                           {"time", "12:00Z"},
                                           {"timestamp", "2024-03-01 12:00Z"},
                                           {"timestamp", "2024-03-01 "},
                                           {"timestamptz", "2024-03-01 12:00"},
                                           {"timestamptz", "2024-03-01 12:00+24"},
                                           {"timestamptz", "2024-03-01 12:00+01:60"},
                                           {"string", "\xc0\x80"},
                                           {"string", "\xed\xa0\x80"},
                                           {"string", "\xf4\x90\x80\x80"},
                                           {"string", "\xe2\x82"},
                                           {"string", "\x80"},
                                           {"binary", "00"},
                                           {"binary", "\\x0"},
                                           {"binary", "\\xfg"},
                                           {"null", "1"}};

    (void)state;
    assert_refused(cases, CF_COUNT(cases), -EINVAL);
}

static void floors_round_down_and_say_so(void **state)
{
    static const struct {
        const char *text;
        int scale, inexact;
        int64_t floor;
    } cases[] = {{"1.5", 2, 0, 150}, {"1.005", 2, 1, 100}, {"-1.005", 2, 1, -101},
                 {"1e-50", 0, 1, 0}, {"-1e-50", 0, 1, -1}, {"-0.000", 0, 0, 0}};
    cf_number number;
    cf_i128 got;

    (void)state;
    for (size_t i = 0; i < CF_COUNT(cases); i++) {
        assert_true(cf_number_scan(cases[i].text, strlen(cases[i].text), '.', &number));
        assert_int_equal(cf_number_floor(&number, cases[i].scale, &got), cases[i].inexact);
        assert_true(got == cases[i].floor);
    }
}

static void rounding_matches_the_c_library(void **state)
{
    static const char *const cases[] = {"0.1",    "-9007199254740993",
                                        "1e309",  "-1e309",
                                        "1e-400", "4e-324",
                                        "1e39",   "1e-45",
                                        "1e-46",  "+.5",
                                        "0e999",  "16777217.0000000000000000000000000000000001"};
    double got;

    (void)state;
    for (size_t i = 0; i < CF_COUNT(cases); i++) {
        assert_int_equal(cf_parse_rounded(cases[i], strlen(cases[i]), test_type("float64"), &got),
                         0);
        assert_true(got == strtod(cases[i], NULL));
        assert_int_equal(cf_parse_rounded(cases[i], strlen(cases[i]), test_type("float32"), &got),
                         0);
        assert_true(got == strtof(cases[i], NULL));
    }
}

static void type_names_read_back(void **state)
{
    static const char *const wrong[] = {"",
                                        "int",
                                        "int8(s)",
                                        "decimal",
                                        "decimal(0,0)",
                                        "decimal(39,0)",
                                        "decimal(2,3)",
                                        "decimal(7,2",
                                        "date(ns)",
                                        "time(m)"};
    char name[CF_TYPE_NAME_MAX];
    cf_type type;

    (void)state;
    for (size_t i = 0; i < test_type_count; i++)
        assert_string_equal(cf_type_name(test_type(test_type_names[i]), name), test_type_names[i]);
    assert_string_equal(cf_type_name(test_type("DECIMAL(7, 2)"), name), "decimal(7,2)");
    assert_string_equal(cf_type_name(test_type("timestamp(us)"), name), "timestamp");
    for (size_t i = 0; i < CF_COUNT(wrong); i++)
        assert_int_equal(cf_type_parse(wrong[i], &type), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_spelling_of_a_value_is_taken),
        cmocka_unit_test(every_truncation_adds_one_value_or_none),
        cmocka_unit_test(a_value_that_would_change_is_out_of_range),
        cmocka_unit_test(text_of_another_kind_is_invalid),
        cmocka_unit_test(floors_round_down_and_say_so),
        cmocka_unit_test(rounding_matches_the_c_library),
        cmocka_unit_test(type_names_read_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
