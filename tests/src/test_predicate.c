#include "src/query/predicate.h"

#include <errno.h>
#include <string.h>

#include "codec/text/parse.h"
#include "tests/support/unit.h"

#define NINES "99999999999999999999999999999999999999"
#define LONG "0123456789012345678901234567890123456789012345678901234567890123456789"

/* Values are parted by |, and ~ is null. A case gives a predicate on x, and 1 for each match. */
typedef struct example {
    const char *type, *values;
    const char *cases[16][2];
} example;

static const example examples[] = {
    {"int8",
     "-128|-1|0|1|127|~",
     {{"x=1", "000100"},
      {"x=1.0", "000100"},
      {"x=1.5", "000000"},
      {"x!=1.5", "111110"},
      {"x.gt.-0.5", "001110"},
      {"x.le.-0.5", "110000"},
      {"x<1e-999", "111000"},
      {"x.lt.128", "111110"},
      {"x.eq.384", "000000"},
      {"x>=-1e99", "111110"},
      {"x<NaN", "111110"},
      {"x>-Infinity", "111110"},
      {"x.in.127,1,0,1,2.5", "001110"},
      {"x.null", "000001"},
      {"x.notnull", "111110"},
      {"x.prefix.-1", "110000"}}},
    {"uint64",
     "0|9223372036854775808|18446744073709551615",
     {{"x>-1", "111"},
      {"x=-1", "000"},
      {"x>9223372036854775807", "011"},
      {"x>=18446744073709551615", "001"},
      {"x<18446744073709551616", "111"}}},
    {"decimal(38,0)",
     "-" NINES "|0|" NINES,
     {{"x=" NINES, "001"},
      {"x>" NINES, "000"},
      {"x<" NINES ".5", "111"},
      {"x>-" NINES ".5", "111"},
      {"x<=-" NINES, "100"},
      {"x<1e38", "111"},
      {"x!=9" NINES, "111"}}},
    {"decimal(7,2)",
     "-1.01|1.00|1.01",
     {{"x=1", "010"},
      {"x>1.005", "001"},
      {"x=1.005", "000"},
      {"x<-1.005", "100"},
      {"x>=1.00000000000000000000000000000000000000000001", "001"},
      {"x<100000", "111"}}},
    {"float64",
     "-Infinity|-0|0|0.1|Infinity|NaN|~",
     {{"x=0", "0110000"},
      {"x=-0", "0110000"},
      {"x<0", "1000000"},
      {"x>0.1", "0000110"},
      {"x!=0.1", "1110110"},
      {"x=NaN", "0000010"},
      {"x!=nan", "1111100"},
      {"x>NaN", "0000000"},
      {"x<=Infinity", "1111100"},
      {"x=0.1000000000000000001", "0001000"},
      {"x.in.NaN,-0", "0110010"}}},
    {"float32", "0.1|16777216", {{"x=0.1", "10"}, {"x=16777217", "01"}, {"x<1e39", "11"}}},
    {"bool", "false|true|~", {{"x=TRUE", "010"}, {"x!=true", "100"}, {"x<true", "100"}}},
    {"date",
     "1969-12-31|2024-03-01|2024-03-02",
     {{"x=2024-03-01", "010"},
      {"x=2024-03-01T00:00", "010"},
      {"x=2024-03-01T00:01", "000"},
      {"x<1969-12-31 12:00", "100"},
      {"x>1969-12-31 12:00", "011"},
      {"x.prefix.2024-03", "011"}}},
    {"timestamp",
     "1969-12-31 23:59:59.999999|2024-03-01 00:00:00|2024-03-01 00:00:00.000001",
     {{"x=2024-03-01", "010"},
      {"x>2024-03-01", "001"},
      {"x>=2024-03-01T00:00:00.0000005", "001"},
      {"x>=2024-03-01T00:00:00.000000000001", "001"},
      {"x<1969-12-31T23:59:59.9999995", "100"}}},
    {"timestamp(ns)", "2024-03-01 00:00:00", {{"x<9999-01-01", "1"}, {"x>0001-01-01", "1"}}},
    {"timestamptz",
     "2024-03-01 00:00:00+00|2024-03-01 01:00:00+00",
     {{"x=2024-03-01T02:00+01", "01"}, {"x=2024-03-01", "10"}, {"x=2024-03-01T01:00Z", "01"}}},
    {"time", "00:00:00|12:00:05.25", {{"x>12:00:05", "01"}, {"x=0:00", "10"}}},
    {"string",
     "|a|a/b|a,%|b|\xc3\xa9|~",
     {{"x=", "1000000"},
      {"x!=", "0111110"},
      {"x<>", "0111110"},
      {"x.prefix.", "1111110"},
      {"x.prefix.a", "0111000"},
      {"x=a%2Fb", "0010000"},
      {"x=a,%", "0001000"},
      {"x.in.b,a%2c%25,", "1001100"},
      {"x>b", "0000010"},
      {"x<=a", "1100000"},
      {"x.in.1,2,3,4,b,5,a", "0100100"}}},
    {"string",
     LONG "a|" LONG "b|" LONG "c",
     {{"x=" LONG "b", "010"},
      {"x!=" LONG "b", "101"},
      {"x>" LONG "a", "011"},
      {"x<" LONG "c", "110"},
      {"x.prefix." LONG "c", "001"},
      {"x.prefix." LONG, "111"}}},
    {"binary",
     "\\x|\\x00|\\xfe|\\xff|\\xffff",
     {{"x=\\x00", "01000"},
      {"x=\\\\x00", "01000"},
      {"x.prefix.\\xff", "00011"},
      {"x.prefix.\\xfe", "00100"},
      {"x>\\x", "01111"}}},
};

static void fill(cf_vector *values, const char *text)
{
    do {
        size_t len = strcspn(text, "|");
        assert_int_equal(
            *text == '~' ? cf_vector_push_nulls(values, 1) : cf_parse_value(text, len, values), 0);
        text += len;
    } while (*text++);
}

static int parse_on(cf_type type, const char *text, cf_predicate *out, cf_error *err)
{
    cf_field field = {.name = "x", .type = type};

    return cf_predicate_parse(&(cf_schema){&field, 1, 1}, text, out, err);
}

/* The zone over each range of rows must allow what those rows do. */
static void check_zones(const cf_predicate *predicate, const cf_vector *values, const char *want)
{
    for (uint32_t first = 0; first < values->count; first++)
        for (uint32_t count = 1; first + count <= values->count; count++) {
            unsigned does = (memchr(want + first, '1', count) ? CF_MAY_PASS : 0) |
                            (memchr(want + first, '0', count) ? CF_MAY_FAIL : 0);
            cf_zone zone;
            cf_zone_compute(values, first, count, &zone);
            unsigned may = cf_predicate_judge(predicate, &zone);
            bool decides = count == 1 && !predicate->on_text && !zone.max.cut;
            if (decides ? may != does : (may & does) != does)
                fail_msg("%s misjudges %u rows from %u", predicate->text, count, first);
        }
}

static void check_case(const cf_vector *values, const char *text, const char *want)
{
    cf_predicate predicate;
    cf_error err = {0};
    uint64_t keep = (UINT64_C(1) << values->count) - 1;

    if (parse_on(values->type, text, &predicate, &err) < 0)
        fail_msg("%s", err.message);
    assert_int_equal(cf_predicate_filter(&predicate, values, &keep), 0);
    assert_int_equal(strlen(want), values->count);
    for (uint32_t row = 0; row < values->count; row++)
        if ((keep >> row & 1) != (want[row] == '1'))
            fail_msg("%s is wrong about row %u", text, row);
    check_zones(&predicate, values, want);
    cf_predicate_free(&predicate);
}

static void rows_and_zones_compare_exactly(void **state)
{
    (void)state;
    for (const example *at = examples; at < examples + CF_COUNT(examples); at++) {
        cf_vector values = {0};
        assert_int_equal(cf_type_parse(at->type, &values.type), 0);
        fill(&values, at->values);
        for (size_t i = 0; i < CF_COUNT(at->cases) && at->cases[i][0]; i++)
            check_case(&values, at->cases[i][0], at->cases[i][1]);
        cf_vector_free(&values);
    }
}

static void a_long_list_finds_its_members(void **state)
{
    cf_vector values = {.type = {.kind = CF_INT32}};
    cf_buf text = {0};

    (void)state;
    cf_buf_printf(&text, "x.in.0");
    for (int i = 3000; i > -3000; i -= 3)
        cf_buf_printf(&text, ",%d", i);
    fill(&values, "-3000|-2997|0|1|~|3000|3003");
    check_case(&values, (const char *)text.data, "0110010");
    cf_buf_free(&text);
    cf_vector_free(&values);
}

static void the_longest_name_that_fits_wins(void **state)
{
    static const char *const cases[][2] = {
        {"a.gt.5", "a"},  {"a.gt.gt.5", "a.gt"}, {"a.gt=5", "a.gt"},   {"a.gt.null", "a.gt"},
        {"a=b=c", "a=b"}, {"a=b", "a"},          {"1%2C%25=x", "1,%"}, {"1,%=x", "1,%"}};
    cf_field fields[] = {{.name = "a=b"}, {.name = "a"}, {.name = "a.gt"}, {.name = "1,%"}};
    cf_predicate predicate;

    (void)state;
    for (size_t i = 0; i < CF_COUNT(cases); i++) {
        assert_int_equal(
            cf_predicate_parse(&(cf_schema){fields, 4, 4}, cases[i][0], &predicate, NULL), 0);
        assert_string_equal(predicate.field.name, cases[i][1]);
        cf_predicate_free(&predicate);
    }
}

static void what_cannot_be_read_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][3] = {
        {"int64", "y=1", "no column named \"y\""},
        {"int64", "", "expected COLUMN=VALUE"},
        {"int64", "x", "expected COLUMN=VALUE"},
        {"int64", "x.like.1", "expected COLUMN=VALUE"},
        {"int64", "x.nulls", "expected COLUMN=VALUE"},
        {"int64", "x=", "cannot read \"\" as int64"},
        {"int64", "x.in.1,two,3", "cannot read \"two\" as int64"},
        {"float64", "x>1,5", "cannot read \"1,5\" as float64"},
        {"bool", "x=1", "as bool"},
        {"date", "x=2023-02-29", "as date"},
        {"date", "x=12:00", "as date"},
        {"time", "x=2024-03-01", "as time"},
        {"timestamp", "x=2024-03-01T00:00Z", "as timestamp"},
        {"binary", "x=x00", "as binary"}};
    cf_predicate predicate;
    cf_type type;

    (void)state;
    for (size_t i = 0; i < CF_COUNT(cases); i++) {
        cf_error err = {0};
        assert_int_equal(cf_type_parse(cases[i][0], &type), 0);
        assert_int_equal(parse_on(type, cases[i][1], &predicate, &err), -ENOENT);
        if (!strstr(err.message, cases[i][2]))
            fail_msg("%s", err.message);
        cf_predicate_free(&predicate);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_and_zones_compare_exactly),
        cmocka_unit_test(a_long_list_finds_its_members),
        cmocka_unit_test(the_longest_name_that_fits_wins),
        cmocka_unit_test(what_cannot_be_read_is_refused_with_its_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
