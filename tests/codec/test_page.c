/* Pages give back what went in, on every kernel, at the size their shape deserves; and damaged
 * ones are refused. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/page/coder.h"
#include "tests/support/pages.h"
#include "tests/support/shapes.h"
#include "tests/support/typed.h"
#include "tests/support/unit.h"

static cf_page_coder *coder;
static cf_vector values, back;
static cf_buf page, other;

static int set_up(void **state)
{
    (void)state;
    coder = cf_page_coder_new();
    return coder ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    cf_page_coder_free(coder);
    cf_vector_free(&values);
    cf_vector_free(&back);
    cf_buf_free(&page);
    cf_buf_free(&other);
    return 0;
}

/* Leaves the page of `values` in `page`, and returns the name of its encoding. */
static const char *round_trip(void)
{
    uint8_t encoding = 0;
    cf_page_info info;

    for (cf_simd level = 0; level < CF_SIMD_LEVELS && cf_simd_use(level); level++) {
        cf_buf *out = level == CF_SIMD_PORTABLE ? &page : &other;
        cf_buf_clear(out);
        assert_int_equal(cf_page_encode(coder, &values, out, &encoding), 0);
        assert_true(out->len == page.len && memcmp(out->data, page.data, page.len) == 0);
        assert_int_equal(test_page_decode(coder, page.data, page.len, &back), 0);
        assert_true(cf_type_equal(values.type, back.type) && test_typed_equal(&values, &back));
    }
    assert_int_equal(cf_page_inspect(page.data, page.len, &info), 0);
    assert_int_equal(info.encoding, encoding);
    return cf_page_encoding_name(encoding);
}

static void push(const void *value, size_t len)
{
    assert_int_equal(cf_vector_push(&values, value, len), 0);
}

static void every_type_survives_with_and_without_nulls(void **state)
{
    static const uint32_t counts[] = {1, 2, 9, 64, 257, 1024, 1025, CF_PAGE_ROWS};
    static const unsigned null_odds[] = {0, 1, 2, 50};
    uint64_t seed = 1;

    (void)state;
    for (size_t type = 0; type < test_type_count; type++) {
        for (size_t i = 0; i < CF_COUNT(counts) * CF_COUNT(null_odds); i++) {
            test_typed_values(test_type(test_type_names[type]), counts[i / CF_COUNT(null_odds)],
                              null_odds[i % CF_COUNT(null_odds)], &seed, &values);
            round_trip();
        }
    }
}

static void each_shape_gets_its_encoding_and_size(void **state)
{
    uint64_t seed = 2;
    unsigned wrong = 0;

    (void)state;
    for (const test_shape *shape = test_shapes; shape < test_shapes + test_shape_count; shape++) {
        test_shape_values(shape, CF_PAGE_ROWS, 0, &seed, &values);
        const char *encoding = round_trip();
        double bits = (double)page.len * 8 / CF_PAGE_ROWS;
        if (strcmp(encoding, shape->encoding) != 0 || bits > shape->bits) {
            print_error("%s: %s at %.2f bits a row\n", shape->name, encoding, bits);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void mixtures_of_shapes_survive(void **state)
{
    uint64_t seed = 3;
    cf_vector part = {0};

    (void)state;
    for (int round = getenv("COLFS_LONG") ? 20000 : 400; round > 0; round--) {
        const test_shape *shape = &test_shapes[test_random(&seed) % test_shape_count];
        uint32_t count = 1 + test_random(&seed) % (CF_PAGE_ROWS >> test_random(&seed) % 6);
        cf_vector_reset(&values, test_type(shape->type));
        while (values.count < count) {
            uint32_t rows = 1 + test_random(&seed) % (count - values.count);
            if (test_random(&seed) % 8 == 0)
                test_typed_values(values.type, rows / 16 + 1, 0, &seed, &part);
            else
                test_shape_values(shape, rows, test_random(&seed) % 4 * (round % 2), &seed, &part);
            assert_int_equal(cf_vector_append(&values, &part, 0, part.count), 0);
        }
        round_trip();
    }
    cf_vector_free(&part);
}

/* Chunks of one page have different widths, and straddle zero. */
static void decimals_cost_their_width_whatever_their_sign(void **state)
{
    uint64_t seed = 4;

    (void)state;
    for (unsigned widest = 0; widest <= 128; widest++) {
        size_t bits = 0;
        cf_vector_reset(&values, test_type("decimal(38,0)"));
        for (uint32_t row = 0; row < 2 * CF_CHUNK + 100; row++) {
            unsigned width = row / CF_CHUNK == 1 ? widest / 2 : widest;
            cf_u128 high = test_random(&seed);
            cf_i128 random = (cf_i128)(high << 64 | test_random(&seed));
            push(&(cf_i128){width ? random >> (128 - width) : -1}, 16);
            bits += width;
        }
        round_trip();
        assert_in_range(page.len, 1, bits / 8 + 80);
    }
}

static void every_bit_of_a_float_survives(void **state)
{
    static const uint64_t odd[] = {
        0x8000000000000000U, 0x7ff0000000000001U, 0xfff8000000000123U, 0x7ff0000000000000U, 1,
        0x4330000000000001U, 0x80000000U,         0x7f800001U,         0xffc00123U};

    (void)state;
    for (size_t size = 4; size <= 8; size += 4) {
        cf_vector_reset(&values, test_type(size == 4 ? "float32" : "float64"));
        for (size_t i = 0; i < CF_COUNT(odd); i++) {
            push(&odd[i], size);
            for (int row = 0; row < 500; row++)
                push(size == 4 ? (void *)&(float){(float)row / 4} : &(double){row / 10.0}, size);
        }
        assert_string_equal(round_trip(), "alp");
    }
}

static void strings_larger_than_the_working_memory_survive(void **state)
{
    uint8_t *text = malloc(CF_TEXT_MAX);

    (void)state;
    assert_non_null(text);
    for (size_t len = CF_TEXT_MAX / 2 - 6; len <= CF_TEXT_MAX / 2 + 1; len++) {
        for (int rows = 2; rows <= 4; rows += 2) {
            cf_vector_reset(&values, test_type("string"));
            for (int row = 0; row < rows; row++)
                push(memset(text, 'a' + row % 2, len), len);
            for (int row = 0; row < 8; row++)
                push(text, 0);
            round_trip();
        }
    }
    free(text);
}

static void tiny_pages_are_tiny(void **state)
{
    (void)state;
    cf_vector_reset(&values, test_type("int64"));
    push(&(int64_t){42}, 8);
    round_trip();
    assert_int_equal(page.len, 9);
    cf_vector_reset(&values, test_type("string"));
    push("Oslo", 4);
    round_trip();
    assert_int_equal(page.len, 14);
    cf_vector_reset(&values, (cf_type){.kind = CF_UNTYPED});
    assert_int_equal(cf_vector_push_nulls(&values, CF_PAGE_ROWS), 0);
    assert_string_equal(round_trip(), "nulls");
    assert_int_equal(page.len, 11);
}

static void a_dictionary_page_gives_its_entries_and_codes(void **state)
{
    static uint16_t codes[CF_PAGE_ROWS];
    cf_vector entries = {0};
    uint64_t seed = 9;

    (void)state;
    for (size_t i = 0; i < 2 * test_shape_count; i++) {
        test_shape_values(&test_shapes[i / 2], CF_PAGE_ROWS, i % 2 * 5, &seed, &values);
        bool coded = strcmp(round_trip(), "dictionary") == 0 && values.type.kind == CF_STRING;
        cf_vector_reset(&entries, values.type);
        assert_int_equal(
            cf_page_decode_coded(coder, page.data, page.len, values.count, &entries, codes), coded);
        for (uint32_t row = 0; coded && row < values.count; row++)
            assert_true(cf_vector_same_value(&values, row, &entries, codes[row]));
    }
    cf_vector_free(&entries);
}

static void encoding_appends_or_says_why_not(void **state)
{
    uint64_t seed = 5;

    (void)state;
    test_typed_values(test_type("string"), 100, 3, &seed, &values);
    round_trip();
    size_t len = page.len;
    assert_int_equal(cf_page_encode(coder, &values, &page, NULL), 0);
    assert_int_equal(page.len, 2 * len);
    assert_memory_equal(page.data, page.data + len, len);
    page.failed = true;
    assert_int_equal(cf_page_encode(coder, &values, &page, NULL), -ENOMEM);
    cf_buf_clear(&page);
    assert_int_equal(cf_vector_push_nulls(&values, CF_PAGE_ROWS), 0);
    assert_int_equal(cf_page_encode(coder, &values, &page, NULL), -EINVAL);
    cf_vector_reset(&values, values.type);
    assert_int_equal(cf_page_encode(coder, &values, &page, NULL), -EINVAL);
}

static void a_vector_of_another_type_or_too_little_room_is_refused(void **state)
{
    uint64_t seed = 6;

    (void)state;
    test_typed_values(test_type("int64"), 100, 0, &seed, &values);
    round_trip();
    cf_vector_reset(&back, test_type("uint64"));
    assert_int_equal(cf_page_decode(coder, page.data, page.len, &back), -EBADMSG);
    cf_vector_free(&back);
    cf_vector_reset(&back, values.type);
    assert_int_equal(cf_vector_reserve(&back, 99, 0), 0);
    assert_int_equal(cf_page_decode(coder, page.data, page.len, &back), -EBADMSG);
}

static int decode_sealed(const uint8_t *body, size_t len)
{
    test_page_seal(body, len, &other);
    return test_page_decode(coder, other.data, other.len, &back);
}

/* Every place in a short page; in a long one, its ends, where the structure is, and a few more. */
static size_t next_place(size_t at, size_t len)
{
    return at < 600 || len - at < 200 || getenv("COLFS_LONG") ? at + 1 : at + 97;
}

static void sweep_damage(void)
{
    uint8_t *body = page.data + TEST_PAGE_CHECKSUM;
    size_t len = page.len - TEST_PAGE_CHECKSUM;

    for (size_t at = 0; at < page.len; at = next_place(at, page.len)) {
        assert_int_equal(test_page_decode(coder, page.data, at, &back), -EBADMSG);
        page.data[at] ^= 1 << at % 8;
        assert_int_equal(test_page_decode(coder, page.data, page.len, &back), -EBADMSG);
        /* With a checksum to match, it may be another page, but must be a sound one. */
        int rc = decode_sealed(body, len);
        assert_true(rc == 0 || rc == -EBADMSG || rc == -E2BIG);
        page.data[at] ^= 1 << at % 8;
    }
    for (size_t at = 0; at < len; at = next_place(at, len))
        assert_int_equal(decode_sealed(body, at), -EBADMSG);
    body[len] = 0;
    assert_int_equal(decode_sealed(body, len + 1), -EBADMSG);
}

static void truncated_and_altered_pages_are_refused(void **state)
{
    uint64_t seed = 7;

    (void)state;
    for (const test_shape *shape = test_shapes; shape < test_shapes + test_shape_count; shape++) {
        test_shape_values(shape, 2200, 0, &seed, &values);
        round_trip();
        sweep_damage();
        test_shape_values(shape, 100, 5, &seed, &values);
        round_trip();
        sweep_damage();
    }
}

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})

static void expect(const uint8_t *body, size_t len, const char *text)
{
    assert_int_equal(decode_sealed(body, len), 0);
    cf_buf_clear(&page);
    for (uint32_t row = 0; row < back.count; row++) {
        const char *value = test_typed_text(&back, row);
        cf_buf_printf(&page, "%s%s", row ? " " : "", value ? value : "null");
    }
    assert_string_equal((const char *)page.data, text);
}

/* Spelled in numbers, from docs/format-pages.md, so that a change of format cannot pass. */
static void pages_written_from_the_format_decode(void **state)
{
    (void)state;
    expect(BYTES(6, 4, 1, 1, 2, 20, 0x1c, 0, 26), "10 null 13 11");
    expect(BYTES(6, 4, 0, 2, 2, 1, 1, 1, 2, 0, 4), "-1 -1 0 0");
    expect(BYTES(6, 3, 0, 3, 2, 4, 10, 0, 8, 1, 1, 0, 5), "9 5 9");
    expect(BYTES(6, 2, 0, 5, 2, 100, 7, 0, 1, 0, 3, 4), "301 401");
    expect(BYTES(6, 3, 0, 6, 0, 0, 1, 0, 2, 0, 14), "0 7 0");
    expect(BYTES(11, 38, 0, 1, 0, 8, 0, 1, 0, 2), "18446744073709551615");
    expect(BYTES(13, 1, 0, 9, 1, 0, 30, 0), "1.5");
    expect(BYTES(12, 1, 0, 10, 0, 0x82, 0x80, 0x80, 0xf0, 0x0f), "-1");
    expect(BYTES(2, 2, 0, 11, 0, 4), "false true");
    expect(BYTES(18, 2, 0, 4, 0, 0, 'h', 'i'), "hi hi");
    expect(BYTES(18, 2, 0, 2, 3, 1, 1, 12, 0, 2, 0, 'a', 0, 0), "a a");
    expect(BYTES(18, 2, 0, 4, 14, 3, 1, 1, 0, 2, 13, 0, 'a', 'b', 255, 'c', 255), "ab ac");
    expect(BYTES(18, 2, 0, 3, 15, 1, 0, 4, 0, 'a', 255, 4, 0, 0, 255, 'x', 0), "a xa");
}

static void forged_counts_and_places_are_refused(void **state)
{
    const struct {
        const uint8_t *body;
        size_t len;
    } forgeries[] = {
        {BYTES(6, 0, 0, 16)},                                    /* no rows */
        {BYTES(6, 0x81, 0x40, 0, 0, 0)},                         /* too many */
        {BYTES(6, 1, 2, 16)},                                    /* more nulls than rows */
        {BYTES(20, 1, 1, 0, 16)},                                /* a blob */
        {BYTES(6, 1, 0, 1, 65, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)},   /* too wide */
        {BYTES(6, 4, 0, 2, 2, 0, 0, 0, 6)},                      /* runs past the end */
        {BYTES(6, 2, 0, 3, 1, 0, 0, 0, 2)},                      /* a code without an entry */
        {BYTES(6, 3, 0, 6, 0, 0, 1, 0, 6, 0, 14)},               /* a patch past the end */
        {BYTES(6, 4, 1, 0, 0, 0, 30)},                           /* a bitmap without the null */
        {BYTES(2, 1, 0, 0, 4)},                                  /* a bool of 2 */
        {BYTES(13, 1, 0, 9, 23, 0, 30, 0)},                      /* an inexact power */
        {BYTES(18, 1, 0, 2, 14, 1, 0, 2, 13, 0, 'a', 255)},      /* a prefix of nothing */
        {BYTES(18, 1, 0, 1, 15, 1, 0, 4, 0, 'a', 255, 1, 0, 1)}, /* a code without a symbol */
        /* nested too deep */
        {BYTES(6, 1, 0, 6, 6, 6, 6, 6, 6, 6, 6, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)},
    };

    (void)state;
    for (size_t i = 0; i < CF_COUNT(forgeries); i++)
        if (decode_sealed(forgeries[i].body, forgeries[i].len) != -EBADMSG)
            fail_msg("forgery %zu was not refused", i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_survives_with_and_without_nulls),
        cmocka_unit_test(each_shape_gets_its_encoding_and_size),
        cmocka_unit_test(mixtures_of_shapes_survive),
        cmocka_unit_test(decimals_cost_their_width_whatever_their_sign),
        cmocka_unit_test(every_bit_of_a_float_survives),
        cmocka_unit_test(strings_larger_than_the_working_memory_survive),
        cmocka_unit_test(tiny_pages_are_tiny),
        cmocka_unit_test(a_dictionary_page_gives_its_entries_and_codes),
        cmocka_unit_test(encoding_appends_or_says_why_not),
        cmocka_unit_test(a_vector_of_another_type_or_too_little_room_is_refused),
        cmocka_unit_test(truncated_and_altered_pages_are_refused),
        cmocka_unit_test(pages_written_from_the_format_decode),
        cmocka_unit_test(forged_counts_and_places_are_refused),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
