#include "tests/support/typed.h"

#include <math.h>

#include "codec/nested/shred.h"
#include "codec/text/digits.h"
#include "codec/text/text.h"
#include "tests/support/unit.h"

#define STRING_MAX 400

const char *const test_type_names[] = {
    "bool",          "int8",          "int16",          "int32",          "int64",
    "uint8",         "uint16",        "uint32",         "uint64",         "decimal(1,0)",
    "decimal(1,1)",  "decimal(7,2)",  "decimal(9,7)",   "decimal(18,8)",  "decimal(19,4)",
    "decimal(38,0)", "decimal(38,2)", "decimal(38,20)", "decimal(38,22)", "decimal(38,38)",
    "float32",       "float64",       "date",           "date(ms)",       "time(s)",
    "time(ms)",      "time",          "time(ns)",       "timestamp(s)",   "timestamp(ms)",
    "timestamp",     "timestamp(ns)", "timestamptz(s)", "timestamptz",    "timestamptz(ns)",
    "string",        "binary",        "duration(s)",    "duration(ns)"};
const size_t test_type_count = CF_COUNT(test_type_names);

cf_type test_type(const char *name)
{
    cf_type type = {0};

    assert_int_equal(cf_type_parse(name, &type), 0);
    return type;
}

/* Any length is as likely as another, and neighbours of powers of two and ten are common. */
static cf_i128 random_integer(unsigned bits, uint64_t *seed)
{
    cf_u128 value = (cf_u128)test_random(seed) << 64 | test_random(seed);
    uint64_t pick = test_random(seed);
    unsigned length = 1 + (unsigned)(pick >> 32) % bits;

    value >>= 128 - length;
    if (pick % 8 == 0)
        value = ((cf_u128)1 << (length - 1)) - (pick >> 8) % 2;
    else if (pick % 8 == 1)
        value = cf_powers_of_ten[length * 3 / 10] - (pick >> 8) % 2;
    else if (pick % 8 == 2)
        value -= value % cf_powers_of_ten[(pick >> 8) % 10];
    return (cf_i128)(pick >> 20 & 1 ? -value : value);
}

static double random_float(bool single, uint64_t *seed)
{
    uint64_t bits = test_random(seed), pick = test_random(seed);
    double wide;
    float narrow;

    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &bits, sizeof narrow);
    if (pick % 32 == 0)
        return (double[]){INFINITY, -INFINITY, NAN, -0.0}[bits % 4];
    if (pick % 2)
        return (double)random_integer(60, seed) / (double)cf_powers_of_ten[bits % 24];
    wide = single ? narrow : wide;
    return isnan(wide) ? NAN : wide;
}

static size_t random_bytes(bool text, uint64_t *seed, char *out)
{
    static const char *const awkward[] = {"\"", ",",  "\t",   "\n",   "\r", "\\",     "\\N",
                                          "\b", "\v", "\x1f", "\x7f", " ",  "\u00e9", "\U0001f600"};
    uint64_t pick = test_random(seed);
    size_t want = (pick >> 8) % (pick % 8 ? 20 : STRING_MAX - 8), len = 0;

    while (len < want) {
        uint64_t bits = test_random(seed);
        if (!text)
            out[len++] = (char)bits;
        else if (pick >> 40 & 1 && bits % 8 == 0)
            len = (size_t)(stpcpy(out + len, awkward[(bits >> 8) % CF_COUNT(awkward)]) - out);
        else
            out[len++] = (char)('a' + bits % 26);
    }
    return len;
}

static size_t random_value(cf_type type, uint64_t *seed, void *out)
{
    size_t width = cf_type_width(type);

    if (width == 0)
        return random_bytes(type.kind == CF_STRING, seed, out);
    cf_i128 integer = random_integer(8 * (unsigned)width, seed);
    if (type.kind == CF_BOOL)
        integer &= 1;
    else if (type.kind == CF_DECIMAL)
        integer %= (cf_i128)cf_powers_of_ten[type.precision];
    else if (type.kind == CF_TIME)
        integer = (cf_i128)(cf_magnitude(integer) % (cf_u128)cf_day_ticks(type));
    else if (type.kind == CF_DATE)
        integer = (int64_t)integer - (int64_t)integer % cf_day_ticks(type);
    memcpy(out, &integer, width);
    if (type.kind == CF_FLOAT16 && (integer & 0x7fff) > 0x7c00)
        memcpy(out, &(uint16_t){0x7e00}, width);
    if (type.kind == CF_FLOAT32)
        memcpy(out, &(float){(float)random_float(true, seed)}, width);
    if (type.kind == CF_FLOAT64)
        memcpy(out, &(double){random_float(false, seed)}, width);
    return width;
}

static void random_node(cf_shredded *node, uint32_t count, unsigned null_odds, bool required,
                        uint64_t *seed)
{
    cf_type type = node->vector.type;

    if (!type.nested) {
        test_typed_values(type, count,
                          type.kind == CF_NULL ? 1
                          : required           ? 0
                                               : null_odds,
                          seed, &node->vector);
        return;
    }
    for (uint32_t row = 0; row < count; row++) {
        uint32_t owned = type.kind == CF_STRUCT       ? 1
                         : type.kind == CF_FIXED_LIST ? type.nested->size
                                                      : (uint32_t)(test_random(seed) % 4);
        bool null = !required && null_odds && test_random(seed) % null_odds == 0;
        assert_int_equal(cf_shredded_push(node, owned, null), 0);
    }
    for (uint32_t i = 0; i < type.nested->count; i++)
        random_node(&node->children[i], (uint32_t)node->vector.offsets[count], null_odds,
                    type.nested->children[i].required, seed);
}

cf_type test_nested_type(unsigned depth, uint64_t *seed)
{
    static const char *const names[] = {"a", "b c", "\"q\"", "", "x,\ty\\", "\u00e9"};
    cf_kind kind = (cf_kind)(CF_LIST + test_random(seed) % 4);
    size_t count = kind == CF_STRUCT ? test_random(seed) % 5 : kind == CF_MAP ? 2 : 1;
    cf_child children[4] = {0};
    cf_type type;

    for (size_t i = 0, first = test_random(seed) % 3; i < count; i++) {
        size_t pick = test_random(seed) % (test_type_count + 3);
        children[i].name = names[first + i];
        if (depth > 1 && test_random(seed) % 2)
            children[i].type = test_nested_type(depth - 1, seed);
        else if (pick < test_type_count)
            children[i].type = test_type(test_type_names[pick]);
        else
            children[i].type.kind = pick % 3 || (kind == CF_MAP && i == 0) ? CF_FLOAT16 : CF_NULL;
    }
    uint32_t size = kind == CF_FIXED_LIST ? (uint32_t)(test_random(seed) % 10) : 0;
    assert_int_equal(kind == CF_MAP ? cf_type_map(children[0].type, children[1].type, &type)
                                    : cf_type_nest(kind, children, count, size, &type),
                     0);
    return type;
}

void test_typed_values(cf_type type, uint32_t count, unsigned null_odds, uint64_t *seed,
                       cf_vector *out)
{
    char value[STRING_MAX];

    cf_vector_reset(out, type);
    if (type.nested) {
        cf_shredded node = {0};
        assert_int_equal(cf_shredded_reset(&node, type), 0);
        random_node(&node, count, null_odds, false, seed);
        assert_int_equal(cf_assemble(&node, out), 0);
        cf_shredded_free(&node);
        return;
    }
    for (uint32_t row = 0; row < count; row++) {
        if (null_odds && test_random(seed) % null_odds == 0)
            assert_int_equal(cf_vector_push_nulls(out, 1), 0);
        else
            assert_int_equal(cf_vector_push(out, value, random_value(type, seed, value)), 0);
    }
}

const char *test_typed_text(const cf_vector *values, uint32_t row)
{
    static cf_buf text;

    if (cf_vector_is_null(values, row))
        return NULL;
    cf_buf_clear(&text);
    assert_int_equal(cf_text_value(values, row, &text), 0);
    assert_int_equal(cf_buf_byte(&text, 0), 0);
    return (const char *)text.data;
}

bool test_typed_equal(const cf_vector *a, const cf_vector *b)
{
    if (a->count != b->count || a->nulls != b->nulls)
        return false;
    for (uint32_t row = 0; row < a->count; row++) {
        size_t a_len, b_len;
        const uint8_t *a_value = cf_vector_at(a, row, &a_len),
                      *b_value = cf_vector_at(b, row, &b_len);
        if (cf_vector_is_null(a, row) != cf_vector_is_null(b, row) || a_len != b_len ||
            memcmp(a_value, b_value, a_len) != 0)
            return false;
    }
    return true;
}
