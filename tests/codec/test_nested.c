/* Nested values and durations: their names, text, pages and casts. */
#include <errno.h>
#include <string.h>

#include "codec/core/half.h"
#include "codec/nested/cell.h"
#include "codec/nested/shred.h"
#include "codec/page/strips.h"
#include "codec/text/cast.h"
#include "codec/text/parse.h"
#include "codec/text/text.h"
#include "tests/support/typed.h"
#include "tests/support/unit.h"

#define ROUNDS 400

static void names_parse_and_print(void **state)
{
    static const char *const cases[][2] = {
        {"LIST < Int32 >", "list<int32>"},
        {"float16[3][2]", "float16[3][2]"},
        {"struct<A:decimal(7, 2), \"b \"\"c\\x0a\":map<string,date>[1]>",
         "struct<A:decimal(7,2),\"b \"\"c\\x0a\":map<string,date>[1]>"},
        {"struct<>", "struct<>"},
        {"duration", "duration(us)"},
        {"float16", NULL},
        {"list<blob>", NULL},
        {"list<int8,int8>", NULL},
        {"map<int8>", NULL},
        {"struct<int8>", NULL},
        {"struct<\"a:int8>", NULL},
        {"int8[99999999999]", NULL},
        {"list<int8>>", NULL}};
    char name[CF_TYPE_NAME_MAX];
    cf_type type = {.kind = CF_INT8};

    (void)state;
    for (int depth = 0; depth < CF_TYPE_DEPTH_MAX; depth++)
        assert_int_equal(cf_type_map(test_type("string"), type, &type), 0);
    assert_ptr_equal(test_type(cf_type_name(type, name)).nested, type.nested);
    assert_int_equal(cf_type_list(type, &type), -E2BIG);
    for (size_t i = 0; i < CF_COUNT(cases); i++) {
        assert_int_equal(cf_type_parse(cases[i][0], &type), cases[i][1] ? 0 : -EINVAL);
        if (cases[i][1])
            assert_string_equal(cf_type_name(type, name), cases[i][1]);
    }
}

static void text_is_read_exactly_or_refused(void **state)
{
    /* The type, some text, and its canonical form or NULL. */
    static const char *const cases[][3] = {
        {"duration(ms)", "PT1.500S", "PT1.5S"},
        {"duration(s)", "-P1W1DT90M", "-PT193H30M"},
        {"duration(ns)", "P0D", "PT0S"},
        {"duration(ns)", "pt-0,000000001s", "-PT0.000000001S"},
        {"duration(s)", "PT1.5S", NULL},
        {"duration(s)", "P1M", NULL},
        {"duration(s)", "PT1S1M", NULL},
        {"duration(s)", "P1DT", NULL},
        {"duration(ns)", "P200000D", NULL},
        {"list<int8>", " [ 1 ,null, 2e1 ]\r", "[1,null,20]"},
        {"list<int8>", "[1,]", NULL},
        {"list<int8>", "[1 2]", NULL},
        {"list<int8>", "[128]", NULL},
        {"list<int8>", "[]x", NULL},
        {"list<null>", "[1]", NULL},
        {"int8[2]", "[1]", NULL},
        {"float16[4]", "[0.1,65504,NaN,0.0999755859375]", "[0.1,65500,\"NaN\",0.1]"},
        {"float16[1]", "[0.10001]", NULL},
        {"float32[2]", "[0.1,0.10000000149011612]", "[0.1,0.1]"},
        {"float32[1]", "[0.123456789012]", NULL},
        {"struct<a:bool,b:date,c:binary>", "{\"c\":\"\\\\x00\",\"a\":true}",
         "{\"a\":true,\"b\":null,\"c\":\"\\\\x00\"}"},
        {"struct<a:bool>", "{\"b\":true}", NULL},
        {"struct<a:bool>", "{\"a\":true,\"a\":false}", NULL},
        {"map<int8,string>", "{\"1\":{\"x\":[2]}}", "[[1,\"{\\\"x\\\":[2]}\"]]"},
        {"map<int8,string>", "[[null,\"\"]]", NULL},
        {"list<string>", "[\"\\ud83d\\ude00\\u00e9\\/\\u0001\"]", "[\"\U0001f600\u00e9/\\u0001\"]"},
        {"list<string>", "[\"\\ude00\"]", NULL}};
    cf_vector values = {0};

    (void)state;
    for (size_t i = 0; i < CF_COUNT(cases); i++) {
        cf_vector_reset(&values, test_type(cases[i][0]));
        cf_parse_value(cases[i][1], strlen(cases[i][1]), &values);
        assert_string_equal(values.count ? test_typed_text(&values, 0) : cases[i][1],
                            cases[i][2] ? cases[i][2] : cases[i][1]);
        assert_int_equal(values.count, cases[i][2] != NULL);
    }
    cf_vector_free(&values);
}

static void every_half_reads_back_from_its_text(void **state)
{
    cf_vector values = {.type = test_type("float16[1]")}, parsed = {.type = values.type};

    (void)state;
    for (uint16_t half = 0; half <= 0x7c00; half++) {
        assert_int_equal(cf_half_from_double(cf_half_to_float(half)), half);
        assert_int_equal(cf_vector_push(&values, &half, sizeof half), 0);
        const char *text = test_typed_text(&values, half);
        assert_int_equal(cf_parse_value(text, strlen(text), &parsed), 0);
    }
    assert_true(test_typed_equal(&values, &parsed));
    cf_vector_free(&values);
    cf_vector_free(&parsed);
}

static void assert_text(const cf_vector *values, cf_vector *back)
{
    cf_text_size size;
    cf_buf text = {0};

    cf_text_measure(values, &size);
    for (cf_dialect dialect = 0; dialect < CF_DIALECTS; dialect++) {
        cf_buf_clear(&text);
        cf_text_run run = {.count = values->count, .dialect = dialect};
        assert_int_equal(cf_text_format(values, &run, &text), 0);
        assert_int_equal(text.len,
                         size.as[dialect] + values->count +
                             values->nulls * strlen(cf_text_null_of(values->type, dialect)));
    }
    cf_vector_reset(back, values->type);
    for (uint32_t row = 0; row < values->count; row++) {
        const char *json = cf_vector_is_null(values, row) ? "null" : test_typed_text(values, row);
        assert_int_equal(cf_parse_value(json, strlen(json), back), 0);
    }
    assert_true(test_typed_equal(values, back));
    cf_buf_free(&text);
}

static void random_values_come_back_from_every_form(void **state)
{
    cf_page_coder *coder = cf_page_coder_new();
    cf_vector values = {0}, back = {0};
    cf_shredded node = {0};
    cf_buf bytes = {0};
    char name[CF_TYPE_NAME_MAX];
    uint64_t seed = 1;

    (void)state;
    for (unsigned round = 0; round < ROUNDS; round++) {
        cf_type type = test_nested_type(1 + round % 4, &seed), decoded;
        assert_true(cf_type_equal(test_type(cf_type_name(type, name)), type));
        cf_bytes stored = type.nested->stored;
        assert_true(cf_type_decode(&stored, &decoded));
        assert_ptr_equal(decoded.nested, type.nested);

        test_typed_values(type, round % 40 ? 1 + round % 70 : CF_PAGE_ROWS, round % 5, &seed,
                          &values);
        for (uint32_t row = 0; row < values.count; row++) {
            size_t len;
            const uint8_t *cell = cf_vector_at(&values, row, &len);
            assert_true(cf_vector_is_null(&values, row) || cf_cell_is_sound(type, cell, len));
        }
        assert_text(&values, &back);

        cf_vector_reset(&back, type);
        assert_int_equal(cf_shred(&values, CF_SHRED_ARROW, &node), 0);
        assert_int_equal(cf_assemble(&node, &back), 0);
        assert_true(test_typed_equal(&values, &back));

        cf_buf_clear(&bytes);
        assert_int_equal(cf_page_encode(coder, &values, &bytes, NULL), 0);
        assert_int_equal(cf_page_decode(coder, bytes.data, bytes.len, &back), 0);
        assert_true(test_typed_equal(&values, &back));
        bytes.data[test_random(&seed) % bytes.len] ^= 0x10;
        assert_int_equal(cf_page_decode(coder, bytes.data, bytes.len, &back), -EBADMSG);
    }
    cf_page_coder_free(coder);
    cf_vector_free(&values);
    cf_vector_free(&back);
    cf_shredded_free(&node);
    cf_buf_free(&bytes);
}

static void one_vector_is_read_from_a_small_strip(void **state)
{
    cf_page_coder *coder = cf_page_coder_new();
    cf_vector values = {0}, one = {.type = test_type("float32[256]")};
    cf_buf page = {0};
    cf_strips strips;
    uint64_t seed = 2;

    (void)state;
    test_typed_values(one.type, 1000, 0, &seed, &values);
    assert_int_equal(cf_page_encode(coder, &values, &page, NULL), 0);
    assert_int_equal(
        cf_strips_open(page.data, cf_strips_head_size(page.data, page.len), page.len, &strips), 0);
    while (cf_strips_next(&strips) && strips.first + strips.rows <= 777)
        continue;
    assert_in_range(strips.len, 1, 20000);
    uint32_t row = 777 - strips.first;
    assert_int_equal(cf_strip_decode(coder, &strips, page.data + strips.offset, &row, 1, &one), 0);
    assert_memory_equal(one.values, (float *)values.values + (size_t)777 * 256,
                        256 * sizeof(float));
    cf_page_coder_free(coder);
    cf_vector_free(&values);
    cf_vector_free(&one);
    cf_buf_free(&page);
}

static void types_that_drift_widen(void **state)
{
    /* A column's type, another with a value of it, and the first candidate that holds that. */
    static const char *const cases[][5] = {
        {"list<int8>", "list<int64>", "[1]", "list<int8>", "[1]"},
        {"list<int8>", "list<int64>", "[300]", "list<int64>", "[300]"},
        {"list<null>", "list<list<date>>", "[[]]", "list<list<date>>", "[[]]"},
        {"int8[2]", "list<int8>", "[1,2]", "int8[2]", "[1,2]"},
        {"int8[2]", "int8[3]", "[1,2,3]", "list<int8>", "[1,2,3]"},
        {"float16[1]", "float32[1]", "[0.1]", "float32[1]", "[0.1]"},
        {"struct<a:int8,b:int8>", "struct<c:bool,a:float64>", "{\"a\":0.5,\"c\":true}",
         "struct<a:float64,b:int8,c:bool>", "{\"a\":0.5,\"b\":null,\"c\":true}"},
        {"map<string,int8>", "map<string,int16>", "{\"k\":300}", "map<string,int16>",
         "[[\"k\",300]]"},
        {"duration(s)", "duration(ms)", "PT0.5S", "duration(ms)", "PT0.5S"}};
    cf_vector values = {0}, cast = {0};
    cf_type types[CF_CAST_CANDIDATES];
    char name[CF_TYPE_NAME_MAX];

    (void)state;
    for (size_t i = 0; i < CF_COUNT(cases); i++) {
        cf_vector_reset(&values, test_type(cases[i][1]));
        assert_int_equal(cf_vector_push_nulls(&values, 5), 0);
        assert_int_equal(cf_parse_value(cases[i][2], strlen(cases[i][2]), &values), 0);
        assert_int_equal(cf_vector_push_nulls(&values, 3), 0);
        size_t count = cf_cast_candidates(test_type(cases[i][0]), values.type, types), at = 0;
        for (uint32_t misfit; at < count && cf_cast(&values, types[at], &cast, &misfit) < 0; at++)
            assert_int_equal(misfit, 5);
        assert_in_range(at, 0, count - 1);
        assert_string_equal(cf_type_name(types[at], name), cases[i][3]);
        assert_string_equal(test_typed_text(&cast, 5), cases[i][4]);
    }
    assert_false(cf_cast_keeps_sort(test_type("list<int8>"), test_type("list<string>")));
    cf_vector_free(&values);
    cf_vector_free(&cast);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_parse_and_print),
        cmocka_unit_test(text_is_read_exactly_or_refused),
        cmocka_unit_test(every_half_reads_back_from_its_text),
        cmocka_unit_test(random_values_come_back_from_every_form),
        cmocka_unit_test(one_vector_is_read_from_a_small_strip),
        cmocka_unit_test(types_that_drift_widen),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
