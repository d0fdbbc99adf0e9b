/* Casts: a value comes through unchanged, or the cast fails and names its row. */
#include <errno.h>
#include <string.h>

#include "codec/text/cast.h"
#include "codec/text/parse.h"
#include "tests/support/typed.h"
#include "tests/support/unit.h"

static void casts_keep_a_value_or_name_its_row(void **state)
{
    /* From, value, to, and the result or NULL. */
    static const char *const cases[][4] = {
        {"int64", "127", "int8", "127"},
        {"int64", "128", "int8", NULL},
        {"int8", "-1", "uint64", NULL},
        {"uint64", "18446744073709551615", "int64", NULL},
        {"int64", "-5", "decimal(3,2)", "-5.00"},
        {"int64", "10", "decimal(3,2)", NULL},
        {"int64", "9223372036854775807", "decimal(38,20)", NULL},
        {"int64", "9007199254740992", "float64", "9007199254740992"},
        {"int64", "9007199254740993", "float64", NULL},
        {"decimal(7,2)", "12.00", "int8", "12"},
        {"decimal(7,2)", "12.75", "int64", NULL},
        {"decimal(7,2)", "0.10", "float64", "0.1"},
        {"decimal(18,2)", "100000", "decimal(7,2)", NULL},
        {"float64", "0.1", "decimal(7,2)", "0.10"},
        {"float64", "0.125", "decimal(7,2)", NULL},
        {"float64", "NaN", "int64", NULL},
        {"float64", "NaN", "float32", "NaN"},
        {"float64", "0.1", "float32", NULL},
        {"float64", "1e300", "float32", NULL},
        {"float32", "0.1", "float64", "0.10000000149011612"},
        {"date", "2024-03-01", "timestamp(ns)", "2024-03-01 00:00:00"},
        {"date", "2300-01-01", "timestamp(ns)", NULL},
        {"timestamp", "1969-12-31 00:00", "date(ms)", "1969-12-31"},
        {"timestamp", "2024-03-01 12:00", "date", NULL},
        {"timestamp", "2024-03-01 12:00", "timestamptz", NULL},
        {"time", "12:00:00.5", "time(s)", NULL},
        {"bool", "true", "int64", NULL},
        {"date", "2024-03-01", "int64", NULL},
        {"decimal(7,2)", "1.5", "string", "1.50"},
        {"string", "1.5", "decimal(7,2)", "1.50"},
        {"string", "", "int64", NULL},
        {"string", "x", "null", NULL},
    };
    cf_vector values = {0}, cast = {0};

    (void)state;
    for (size_t i = 0; i < CF_COUNT(cases); i++) {
        uint32_t misfit = 0;
        cf_vector_reset(&values, test_type(cases[i][0]));
        assert_int_equal(cf_vector_push_nulls(&values, 1), 0);
        assert_int_equal(cf_parse_value(cases[i][1], strlen(cases[i][1]), &values), 0);
        int rc = cf_cast(&values, test_type(cases[i][2]), &cast, &misfit);
        if (rc != (cases[i][3] ? 0 : -ERANGE))
            fail_msg("%s %s to %s gives %d", cases[i][0], cases[i][1], cases[i][2], rc);
        if (rc == 0) {
            assert_null(test_typed_text(&cast, 0));
            assert_string_equal(test_typed_text(&cast, 1), cases[i][3]);
        } else {
            assert_int_equal(misfit, 1);
        }
    }
    cf_vector_free(&values);
    cf_vector_free(&cast);
}

/* Parsing is exact, so the old text must parse as the new value, and only where the cast succeeds.
 */
static void assert_cast_agrees_with_parsing(const cf_vector *value, cf_type to)
{
    cf_vector cast = {0}, parsed = {.type = to};
    const char *text = test_typed_text(value, 0);
    bool parses = cf_parse_value(text, strlen(text), &parsed) == 0;

    int rc = cf_cast(value, to, &cast, NULL);
    assert_int_equal(rc, parses ? 0 : -ERANGE);
    assert_true(!parses || test_typed_equal(&cast, &parsed));
    cf_vector_free(&cast);
    cf_vector_free(&parsed);
}

static void no_cast_between_any_types_changes_a_value(void **state)
{
    cf_vector value = {0};
    uint64_t seed = 1;

    (void)state;
    for (size_t i = 0; i < test_type_count * test_type_count; i++) {
        cf_type from = test_type(test_type_names[i / test_type_count]);
        cf_type to = test_type(test_type_names[i % test_type_count]);
        /* Floats equal each other by their bits, not their text. */
        if (cf_type_is_float(from) && cf_type_is_float(to) && from.kind != to.kind)
            continue;
        for (unsigned round = 0; round < 200; round++) {
            test_typed_values(from, 1, 0, &seed, &value);
            assert_cast_agrees_with_parsing(&value, to);
        }
    }
    cf_vector_free(&value);
}

static void single_floats_survive_widening(void **state)
{
    cf_vector values = {0}, wide = {0}, back = {0};
    uint64_t seed = 2;

    (void)state;
    test_typed_values(test_type("float32"), CF_PAGE_ROWS, 7, &seed, &values);
    assert_int_equal(cf_cast(&values, test_type("float64"), &wide, NULL), 0);
    assert_int_equal(cf_cast(&wide, values.type, &back, NULL), 0);
    assert_true(test_typed_equal(&values, &back));
    cf_vector_free(&values);
    cf_vector_free(&wide);
    cf_vector_free(&back);
}

static void columns_widen_from_integer_to_decimal_to_float(void **state)
{
    static const char *const cases[][3] = {
        {"int64", "int64", "int64 "},
        {"int8", "int32", "int8 int32 decimal(38,0) float64 "},
        {"int64", "decimal(18,2)", "int64 decimal(18,2) decimal(38,2) float64 "},
        {"decimal(38,2)", "float64", "decimal(38,2) float64 "},
        {"float64", "int64", "float64 "},
        {"timestamp", "timestamp(ns)", "timestamp timestamp(ns) "},
        {"int64", "string", "int64 "},
        {"null", "date", "date "},
    };
    cf_type types[CF_CAST_CANDIDATES];
    char name[CF_TYPE_NAME_MAX];
    cf_buf names = {0};

    (void)state;
    for (size_t i = 0; i < CF_COUNT(cases); i++) {
        cf_type have = test_type(cases[i][0]);
        size_t count = cf_cast_candidates(have, test_type(cases[i][1]), types);
        cf_buf_clear(&names);
        for (size_t k = 0; k < count; k++) {
            assert_true(cf_cast_in_place(have, types[k]));
            assert_int_equal(cf_buf_printf(&names, "%s ", cf_type_name(types[k], name)), 0);
        }
        assert_string_equal(names.data, cases[i][2]);
    }
    cf_buf_free(&names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(casts_keep_a_value_or_name_its_row),
        cmocka_unit_test(no_cast_between_any_types_changes_a_value),
        cmocka_unit_test(single_floats_survive_widening),
        cmocka_unit_test(columns_widen_from_integer_to_decimal_to_float),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
