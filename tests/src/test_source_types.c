/* The types that text is given, and the values that it keeps. */
#include <errno.h>
#include <string.h>

#include "codec/text/text.h"
#include "src/format/text/guess.h"
#include "tests/support/source.h"
#include "tests/support/typed.h"
#include "tests/support/unit.h"

/* Cells and values are separated by |. */
typedef struct example {
    const char *cells, *type, *values; /* NULL values: as the cells; NULL type: refused */
} example;

static const example inferred[] = {
    {"0|-3|9223372036854775807|-9223372036854775808", "int64", NULL},
    {"1|9223372036854775808", "decimal(38,0)", NULL},
    {"1|100000000000000000000000000000000000000", "string", NULL},
    {"1|007", "string", NULL},
    {"1|+5", "string", NULL},
    {"1.5|01.5", "string", NULL},
    {"1| 2|3 ", "int64", "1|2|3"},
    {"1.50|-0.25|12345678.90|.75", "decimal(18,2)", "1.50|-0.25|12345678.90|0.75"},
    {"0.50|12345678901234567.25", "decimal(38,2)", NULL},
    {"1|12.75|-0.5|1234567890.125", "float64", NULL},
    {"1.5|2.50|1e3|-Inf|nan", "float64", "1.5|2.5|1000|-Infinity|NaN"},
    {"0.30000000000000004|14.754485516874478|2", "float64", NULL},
    {"0.5|9007199254740993", "decimal(18,1)", "0.5|9007199254740993.0"},
    {"0.5|0.10000000000000001", "decimal(18,17)", "0.50000000000000000|0.10000000000000001"},
    {"NaN|9007199254740993", "string", NULL},
    {"1|1e400", "string", NULL},
    {"1.5|1e-400", "string", NULL},
    {"1|1.|2", "int64", "1|1|2"},
    {"1|-|1.2.3", "string", NULL},
    {"12|0x1f", "string", NULL},
    {"1.5|1,5", "string", NULL},
    {"true|FALSE|True", "bool", "true|false|true"},
    {"true|1", "string", NULL},
    {"true|truer", "string", NULL},
    {"1|NA|N/A|NULL|null|#N/A", "int64", "1|\\N|\\N|\\N|\\N|\\N"},
    {"NO|NA|NULL", "string", NULL},
    {"NA", "string", NULL},
    {"2024-02-29|1970-01-01|0001-01-01|9999-12-31", "date", NULL},
    {"2024-02-28|2023-02-29", "string", NULL},
    {"2024-01-02|2024_01_02", "string", NULL},
    {"12345-01-02", "string", NULL},
    {"01.03.2024|1.3.2024|1 Mar 2024|01-MAR-2024|March 1, 2024|2024/03/01", "date",
     "2024-03-01|2024-03-01|2024-03-01|2024-03-01|2024-03-01|2024-03-01"},
    {"03.25.2024", "string", NULL},
    {"6.1.7601|6.3.9600", "string", NULL},
    {"31.12.9999", "date", "9999-12-31"},
    {"01/02/2024|13/02/2024", "date", "2024-02-01|2024-02-13"},
    {"01/02/2024|2/13/2024", "date", "2024-01-02|2024-02-13"},
    {"01.02.2024|2/13/2024", "date", "2024-02-01|2024-02-13"},
    {"01/02/2024|03/04/2024", "string", NULL},
    {"13/02/2024|02/13/2024", "string", NULL},
    {"13/02/24", "string", NULL},
    {"1 Mar 24", "string", NULL},
    {"12:00:05|23:59:59.25|09:30|9:05 PM", "time", "12:00:05|23:59:59.25|09:30:00|21:05:00"},
    {"12:00:05|3:16", "string", NULL},
    {"12:00:05|24:00:00", "string", NULL},
    {"12:00:05|12:00:05.000000001", "time(ns)", NULL},
    {"2024-03-01 12:00:05|1969-12-31T23:59:59.5|2024-03-02", "timestamp",
     "2024-03-01 12:00:05|1969-12-31 23:59:59.5|2024-03-02 00:00:00"},
    {"2024-03-01 12:00:05|2024-03-01 12:60:05", "string", NULL},
    {"3/25/2024 12:05 AM|3/1/2024 12:05:01 pm", "timestamp",
     "2024-03-25 00:05:00|2024-03-01 12:05:01"},
    {"2024-03-01 12:00:05|2024-03-01 12:00:05.123456789", "timestamp(ns)", NULL},
    {"1500-03-01 12:00:05|2024-03-01 12:00:05.123456789|2024-03-01 12:00:05", "string", NULL},
    {"2024-03-01 12:00:05.1234567891", "string", NULL},
    {"2024-03-01T00:30:00+01:00|2024-03-01 12:00:00 UTC", "timestamptz",
     "2024-02-29 23:30:00+00|2024-03-01 12:00:00+00"},
    {"2024-03-01 12:00:00Z|2024-03-01 12:00:00", "string", NULL},
};

static const struct {
    const char *had;
    example then;
} existing[] = {
    {"int8", {"1|-128|3.0", "int8", "1|-128|3"}},
    {"int8", {"1|300", "int16", NULL}},
    {"uint8", {"1|70000", "uint32", NULL}},
    {"uint8", {"300|-1", "int64", NULL}},
    {"uint64", {"18446744073709551615|-1", "decimal(38,0)", NULL}},
    {"int64", {"1|2.50|0.5", "decimal(18,2)", "1.00|2.50|0.50"}},
    {"int64", {"1|1e-30", "float64", NULL}},
    {"int64", {"1|NaN", "float64", NULL}},
    {"int64", {"1|NA||\\N", "int64", "1|\\N|\\N|\\N"}},
    {"int64", {"1|007", NULL, NULL}},
    {"int64", {"1|x", NULL, NULL}},
    {"decimal(5,2)", {"1|999.99|0.500", "decimal(5,2)", "1.00|999.99|0.50"}},
    {"decimal(5,2)", {"1.25|1000.25", "decimal(18,2)", NULL}},
    {"decimal(5,2)", {"1.25|0.125", "decimal(18,3)", "1.250|0.125"}},
    {"float32", {"0.1|Infinity", "float32", NULL}},
    {"float32", {"0.1|0.123456789", "float64", NULL}},
    {"float64", {"1|9007199254740993", NULL, NULL}},
    {"string", {"1.50|NA|TRUE||\\N", "string", NULL}},
    {"bool", {"true|1", NULL, NULL}},
    {"binary", {"\\\\x00ff|\\\\x|\\N", "binary", NULL}},
    {"binary", {"\\\\x00|plain", NULL, NULL}},
    {"date", {"2024-03-01|2024-03-01 10:00:00", NULL, NULL}},
    {"date", {"2024-03-01|01/02/2024", NULL, NULL}},
    {"date", {"01/02/2024|25/02/2024", "date", "2024-02-01|2024-02-25"}},
    {"time", {"3:16", "time", "03:16:00"}},
    {"timestamp(s)", {"2024-03-01 10:00:00|2024-03-01 10:00:00.25", "timestamp(ms)", NULL}},
    {"timestamp", {"2024-03-01 10:00:00|2024-03-01 10:00:00Z", NULL, NULL}},
    {"timestamptz", {"2024-03-01 10:00:00Z|2024-03-01 10:00:00", NULL, NULL}},
};

static test_outcome got;

/* A line for each cell, with the one at `lead` repeated `times` before them all. */
static void lines_of(const char *cells, size_t lead, size_t times, cf_buf *out)
{
    const char *cell = cells;

    out->len = 0;
    for (; lead; lead--)
        cell = strchr(cell, '|') + 1;
    while (times--) {
        cf_buf_add(out, cell, strcspn(cell, "|"));
        cf_buf_byte(out, '\n');
    }
    for (; *cells; cells++)
        cf_buf_byte(out, *cells == '|' ? '\n' : *cells);
    cf_buf_printf(out, "\n");
}

/* Whichever value comes first, and for however long, the outcome is the same. */
static void check(const example *e, const cf_field *field)
{
    cf_buf text = {0}, values = {0};
    size_t cells = 1;

    for (const char *at = e->cells; *at; at++)
        cells += *at == '|';
    for (size_t lead = 0; lead <= cells; lead++) {
        size_t times = lead < cells ? CF_PAGE_ROWS + 3 : 0;
        lines_of(e->cells, lead % cells, times, &text);
        lines_of(e->values ? e->values : e->cells, lead % cells, times, &values);
        test_source_column(text.data, text.len, field, 0, &got);
        bool right = e->type ? strcmp((char *)got.types.data, e->type) == 0 &&
                                   strcmp((char *)got.rows.data, (char *)values.data) == 0
                             : got.rc == -EINVAL && strstr(got.err.message, "does not fit");
        if (!right || got.restarts > 1)
            fail_msg("%s, led by cell %zu: %s %.80s%s", e->cells, lead, got.types.data,
                     got.rows.data, got.err.message);
    }
    cf_buf_free(&text);
    cf_buf_free(&values);
}

static void types_come_from_every_row(void **state)
{
    (void)state;
    for (size_t i = 0; i < CF_COUNT(inferred); i++)
        check(&inferred[i], NULL);
}

static void an_existing_type_is_kept_or_widened_or_the_value_refused(void **state)
{
    (void)state;
    for (size_t i = 0; i < CF_COUNT(existing); i++)
        check(&existing[i].then, &(cf_field){.name = " x", .type = test_type(existing[i].had)});
}

static void a_late_misfit_is_named_by_its_line(void **state)
{
    cf_field field = {.name = "x", .type = test_type("float64")};
    cf_buf text = {0};

    (void)state;
    lines_of("1|9007199254740993|9007199254740995", 0, 20000, &text);
    test_source_column(text.data, text.len, &field, 0, &got);
    assert_non_null(
        strstr(got.err.message, "line 20002: \"9007199254740993\" does not fit float64"));
    cf_buf_free(&text);
}

static void a_former_type_gives_way_to_values_that_do_not_fit(void **state)
{
    cf_field field = {.name = "x", .type = test_type("int8")};
    cf_buf text = {0};

    (void)state;
    for (size_t times = 0; times <= 20000; times += 20000) {
        lines_of("1|2", 0, times, &text);
        test_source_column(text.data, text.len, &field, CF_COLUMN_IF_FITS, &got);
        assert_string_equal(got.types.data, "int8");
        lines_of("1|two", 0, times, &text);
        test_source_column(text.data, text.len, &field, CF_COLUMN_IF_FITS, &got);
        assert_string_equal(got.types.data, "string");
        assert_string_equal(got.rows.data, text.data);
    }
    cf_buf_free(&text);
}

static void a_time_has_no_day_when_months_come_first(void **state)
{
    static const char text[] = "t\n12:00:05\n9:05 PM\n";
    cf_guess guess;

    (void)state;
    cf_guess_of("01/02/2024", 10, false, &guess);
    cf_guess_of("9:05 PM", 7, false, &guess);
    assert_int_equal(guess.mdy_days, 0);
    test_source_table(text, strlen(text), (cf_source_options){.date_order = CF_DATES_MDY}, &got);
    assert_string_equal(got.rows.data, "12:00:05\n21:05:00\n");
}

static void column_files_follow_the_copy_form(void **state)
{
    static const char text[] = "\ufeffa\\tb\r\n\\N\n\n\\\\N\nC:\\dir\\\nraw\ttab\rreturn\n\"last\"";

    (void)state;
    test_source_column(text, strlen(text), NULL, 0, &got);
    assert_string_equal(got.rows.data,
                        "a\\tb\n\\N\n\n\\\\N\nC:\\\\dir\\\\\nraw\\ttab\\rreturn\n\"last\"\n");
    test_source_column("\n\\N\n", 4, NULL, 0, &got);
    assert_string_equal(got.types.data, "untyped");
    assert_string_equal(got.rows.data, "\\N\n\\N\n");
    test_source_column("", 0, NULL, 0, &got);
    assert_true(got.rc == 0 && got.count == 0);
    test_source_column("a\ncaf\xe9\n", 7, NULL, 0, &got);
    assert_non_null(strstr(got.err.message, "line 2: byte 0xE9 is not valid UTF-8"));
}

static void every_type_reads_back_from_its_own_text(void **state)
{
    cf_vector values = {0};
    cf_buf text = {0};
    uint64_t seed = 6;

    (void)state;
    for (size_t i = 0; i < test_type_count; i++) {
        cf_field field = {.name = "x", .type = test_type(test_type_names[i])};
        test_typed_values(field.type, CF_PAGE_ROWS + 500, 9, &seed, &values);
        cf_buf_clear(&text);
        cf_text_format(&values, &(cf_text_run){0, values.count, CF_AS_COLUMN, '\n', NULL}, &text);
        test_source_column(text.data, text.len, &field, 0, &got);
        if (got.rc < 0 || got.restarts)
            fail_msg("%s: %s", test_type_names[i], got.err.message);
        assert_int_equal(got.rows.len, text.len);
        assert_memory_equal(got.rows.data, text.data, text.len);
    }
    cf_vector_free(&values);
    cf_buf_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_come_from_every_row),
        cmocka_unit_test(an_existing_type_is_kept_or_widened_or_the_value_refused),
        cmocka_unit_test(a_late_misfit_is_named_by_its_line),
        cmocka_unit_test(a_former_type_gives_way_to_values_that_do_not_fit),
        cmocka_unit_test(a_time_has_no_day_when_months_come_first),
        cmocka_unit_test(column_files_follow_the_copy_form),
        cmocka_unit_test(every_type_reads_back_from_its_own_text),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    test_outcome_free(&got);
    return failed;
}
