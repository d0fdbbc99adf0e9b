/* Values as text: exact spellings, and lengths that agree with them. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "codec/text/digits.h"
#include "codec/text/text.h"
#include "tests/support/typed.h"
#include "tests/support/unit.h"

#define E38 ((cf_i128)10000000000000000000U * 10000000000000000000U)

static const char *text_of(const char *type, cf_i128 stored)
{
    cf_vector values = {.type = test_type(type)};

    assert_int_equal(cf_vector_push(&values, &stored, cf_type_width(values.type)), 0);
    const char *text = test_typed_text(&values, 0);
    cf_vector_free(&values);
    return text;
}

static void every_type_spells_its_extremes(void **state)
{
    static const struct {
        const char *type;
        cf_i128 stored;
        const char *text;
    } cases[] = {
        {"bool", 0, "false"},
        {"bool", 1, "true"},
        {"int8", INT8_MIN, "-128"},
        {"int16", INT16_MIN, "-32768"},
        {"int32", INT32_MIN, "-2147483648"},
        {"int64", INT64_MIN, "-9223372036854775808"},
        {"int64", INT64_MAX, "9223372036854775807"},
        {"int64", 0, "0"},
        {"uint8", UINT8_MAX, "255"},
        {"uint16", UINT16_MAX, "65535"},
        {"uint32", UINT32_MAX, "4294967295"},
        {"uint64", UINT64_MAX, "18446744073709551615"},
        {"decimal(7,2)", 150, "1.50"},
        {"decimal(7,2)", -5, "-0.05"},
        {"decimal(7,2)", 0, "0.00"},
        {"decimal(9,8)", 1, "0.00000001"},
        {"decimal(38,0)", E38 - 1, "99999999999999999999999999999999999999"},
        {"decimal(38,19)", 1 - E38, "-9999999999999999999.9999999999999999999"},
        {"decimal(38,38)", -1, "-0.00000000000000000000000000000000000001"},
        {"date", 19783, "2024-03-01"},
        {"date", -719528, "0000-01-01"},
        {"date", -719529, "-0001-12-31"},
        {"date", 2932897, "10000-01-01"},
        {"date", INT32_MAX, "5881580-07-11"},
        {"date", INT32_MIN, "-5877641-06-23"},
        {"date(ms)", -86400000, "1969-12-31"},
        {"time(s)", 43205, "12:00:05"},
        {"time(ms)", 250, "00:00:00.25"},
        {"time", 1, "00:00:00.000001"},
        {"time(ns)", 86399999999999, "23:59:59.999999999"},
        {"timestamp", 1709294405250000, "2024-03-01 12:00:05.25"},
        {"timestamp", -1, "1969-12-31 23:59:59.999999"},
        {"timestamp(s)", INT64_MAX, "292277026596-12-04 15:30:07"},
        {"timestamp(s)", INT64_MIN, "-292277022657-01-27 08:29:52"},
        {"timestamp(ns)", INT64_MIN, "1677-09-21 00:12:43.145224192"},
        {"timestamptz(ns)", INT64_MAX, "2262-04-11 23:47:16.854775807+00"},
        {"timestamptz", 0, "1970-01-01 00:00:00+00"},
    };

    (void)state;
    for (size_t i = 0; i < CF_COUNT(cases); i++)
        assert_string_equal(text_of(cases[i].type, cases[i].stored), cases[i].text);
}

static void integers_and_decimals_match_long_division(void **state)
{
    cf_vector values = {0};
    uint64_t seed = 1;

    (void)state;
    for (uint8_t scale = 0; scale <= CF_DECIMAL_DIGITS; scale++) {
        test_typed_values(cf_type_decimal(38, scale), 1000, 0, &seed, &values);
        for (uint32_t row = 0; row < values.count; row++) {
            cf_i128 value = ((cf_i128 *)values.values)[row];
            char text[48] = "", *at = text + sizeof text - 1;
            cf_u128 left = cf_magnitude(value);
            for (unsigned place = 0; left || place <= scale; place++, left /= 10) {
                if (place == scale && scale)
                    *--at = '.';
                *--at = (char)('0' + left % 10);
            }
            if (value < 0)
                *--at = '-';
            assert_string_equal(test_typed_text(&values, row), at);
        }
    }
    test_typed_values(test_type("int64"), 20000, 0, &seed, &values);
    for (uint32_t row = 0; row < values.count; row++) {
        char text[24];
        snprintf(text, sizeof text, "%" PRId64, ((int64_t *)values.values)[row]);
        assert_string_equal(test_typed_text(&values, row), text);
    }
    cf_vector_free(&values);
}

static void timestamps_match_the_c_library(void **state)
{
    uint64_t seed = 2;

    (void)state;
    for (int64_t day = -150000; day < 150000; day += 1 + (day < -30000 || day > 50000) * 6) {
        time_t seconds = day * CF_DAY_SECONDS + (int64_t)(test_random(&seed) % CF_DAY_SECONDS);
        struct tm parts;
        char text[32];
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", gmtime_r(&seconds, &parts));
        assert_string_equal(text_of("timestamp(s)", seconds), text);
    }
}

static void assert_dialects(const cf_vector *values, const char *const expected[CF_DIALECTS])
{
    cf_buf out = {0};

    for (cf_dialect dialect = 0; dialect < CF_DIALECTS; dialect++) {
        cf_buf_clear(&out);
        assert_int_equal(
            cf_text_format(values, &(cf_text_run){.count = 1, .dialect = dialect}, &out), 0);
        assert_string_equal(out.data, expected[dialect == CF_AS_ROWS ? CF_AS_COLUMN : dialect]);
    }
    cf_buf_free(&out);
}

static void each_dialect_quotes_and_escapes_only_what_it_must(void **state)
{
    static const struct {
        const char *type, *value, *as[CF_DIALECTS];
    } cases[] = {
        {"string", NULL, {"\\N", "", "", "null"}},
        {"int64", NULL, {"\\N", "", "", "null"}},
        {"string", "", {"", "\"\"", "\"\"", "\"\""}},
        {"string",
         " \u00e9/\x7f",
         {" \u00e9/\x7f", " \u00e9/\x7f", " \u00e9/\x7f", "\" \u00e9/\x7f\""}},
        {"string", "a,b", {"a,b", "\"a,b\"", "a,b", "\"a,b\""}},
        {"string", "a\tb", {"a\\tb", "a\tb", "\"a\tb\"", "\"a\\tb\""}},
        {"string", "\r\n", {"\\r\\n", "\"\r\n\"", "\"\r\n\"", "\"\\r\\n\""}},
        {"string", "5\"", {"5\"", "\"5\"\"\"", "\"5\"\"\"", "\"5\\\"\""}},
        {"string", "\\N", {"\\\\N", "\\N", "\\N", "\"\\\\N\""}},
        {"string", "\b\v\f", {"\b\v\f", "\b\v\f", "\b\v\f", "\"\\b\\u000b\\f\""}},
        {"binary", "\\x00ff", {"\\\\x00ff", "\\x00ff", "\\x00ff", "\"\\\\x00ff\""}},
        {"binary", "\\x", {"\\\\x", "\\x", "\\x", "\"\\\\x\""}},
        {"bool", "true", {"true", "true", "true", "true"}},
        {"decimal(7,2)", "1.5", {"1.50", "1.50", "1.50", "1.50"}},
        {"float64", "nan", {"NaN", "NaN", "NaN", "\"NaN\""}},
        {"float32", "-inf", {"-Infinity", "-Infinity", "-Infinity", "\"-Infinity\""}},
        {"time", "9:05", {"09:05:00", "09:05:00", "09:05:00", "\"09:05:00\""}},
    };
    cf_vector values = {0};

    (void)state;
    for (size_t i = 0; i < CF_COUNT(cases); i++) {
        const char *value = cases[i].value;
        cf_vector_reset(&values, test_type(cases[i].type));
        assert_int_equal(value ? cf_parse_value(value, strlen(value), &values)
                               : cf_vector_push_nulls(&values, 1),
                         0);
        assert_dialects(&values, cases[i].as);
    }
    cf_vector_free(&values);
}

/* All rows at once must give what each row alone does, and as many bytes as were measured. */
static void assert_measured(const cf_vector *values, cf_dialect dialect)
{
    static size_t ends[CF_PAGE_ROWS];
    cf_buf all = {0}, each = {0};
    cf_text_size size;

    assert_int_equal(
        cf_text_format(values, &(cf_text_run){0, values->count, dialect, '\n', ends}, &all), 0);
    for (uint32_t row = 0; row < values->count; row++) {
        assert_int_equal(cf_text_format(values, &(cf_text_run){row, 1, dialect, '\n', NULL}, &each),
                         0);
        assert_int_equal(ends[row], each.len);
    }
    assert_int_equal(all.len, each.len);
    assert_memory_equal(all.data, each.data, all.len);
    cf_text_measure(values, &size);
    assert_int_equal(size.values, values->count - values->nulls);
    assert_int_equal(size.bytes, cf_type_width(values->type) ? 0 : cf_vector_bytes(values));
    assert_int_equal(
        size.as[dialect] + values->count + values->nulls * strlen(cf_text_null(dialect)), all.len);
    cf_buf_free(&all);
    cf_buf_free(&each);
}

static void measured_lengths_equal_formatted_ones(void **state)
{
    uint64_t seed = 3;

    (void)state;
    for (size_t i = 0; i < test_type_count; i++) {
        for (unsigned round = 0; round < 200; round++) {
            cf_vector values = {0};
            test_typed_values(test_type(test_type_names[i]), round ? 1 + round % 40 : CF_PAGE_ROWS,
                              round % 5, &seed, &values);
            for (cf_dialect dialect = 0; dialect < CF_DIALECTS; dialect++)
                assert_measured(&values, dialect);
            cf_vector_free(&values);
        }
    }
}

static void long_runs_of_each_byte_are_measured_and_fit(void **state)
{
    static char run[5000];

    (void)state;
    for (int byte = 0; byte < 0x80; byte++) {
        cf_vector values = {.type = test_type("string")};
        memset(run, byte, sizeof run);
        assert_int_equal(cf_vector_push(&values, run, sizeof run), 0);
        for (cf_dialect dialect = 0; dialect < CF_DIALECTS; dialect++)
            assert_measured(&values, dialect);
        cf_vector_free(&values);
    }
}

static void every_value_parses_back_from_its_text(void **state)
{
    cf_vector values = {0}, parsed = {0};
    uint64_t seed = 4;

    (void)state;
    for (size_t i = 0; i < test_type_count; i++) {
        test_typed_values(test_type(test_type_names[i]), 10000, 0, &seed, &values);
        cf_vector_reset(&parsed, values.type);
        for (uint32_t row = 0; row < values.count; row++) {
            const char *text = test_typed_text(&values, row);
            if (cf_parse_value(text, strlen(text), &parsed) != 0)
                fail_msg("%s does not parse as %s", text, test_type_names[i]);
        }
        assert_true(test_typed_equal(&values, &parsed));
    }
    cf_vector_free(&values);
    cf_vector_free(&parsed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_spells_its_extremes),
        cmocka_unit_test(integers_and_decimals_match_long_division),
        cmocka_unit_test(timestamps_match_the_c_library),
        cmocka_unit_test(each_dialect_quotes_and_escapes_only_what_it_must),
        cmocka_unit_test(measured_lengths_equal_formatted_ones),
        cmocka_unit_test(long_runs_of_each_byte_are_measured_and_fit),
        cmocka_unit_test(every_value_parses_back_from_its_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
