#include "tests/support/shapes.h"

#include <math.h>

#include "tests/support/typed.h"
#include "tests/support/unit.h"

#define UNUSED __attribute__((unused))
#define ROW uint32_t row UNUSED, uint64_t random UNUSED

static uint64_t mix(uint64_t number)
{
    uint64_t seed = number * 0x9e3779b97f4a7c15U + 1;

    return test_random(&seed);
}

static cf_i128 constant(ROW)
{
    return -7;
}

static cf_i128 uniform(ROW)
{
    return random % 1000000;
}

static cf_i128 both_signs(ROW)
{
    return (int64_t)(random % 10000000) - 5000000;
}

static cf_i128 long_runs(ROW)
{
    return mix(row / 100) % 20000;
}

static cf_i128 few_large(ROW)
{
    return mix(random % 16);
}

static cf_i128 rising(ROW)
{
    return 1700000000000000 + row * 1000LL + random % 8;
}

static cf_i128 whole_seconds(ROW)
{
    return 1700000000000000 + random % 100000 * 1000000;
}

static cf_i128 outliers(ROW)
{
    return random % 100 ? random >> 52 : mix(random) >> 8;
}

static cf_i128 skewed(ROW)
{
    return __builtin_ctzll(random | 1ULL << 63);
}

static cf_i128 wide(ROW)
{
    return (cf_i128)(int64_t)random * (1LL << 36) + (mix(random) >> 28);
}

static cf_i128 wide_runs(ROW)
{
    return (cf_i128)mix(row / 500) * 1000000007;
}

static cf_i128 flags(ROW)
{
    return random % 12 == 0;
}

static double prices(ROW)
{
    return (double)(random % 16000) / 100;
}

static double short_floats(ROW)
{
    return (double)(random % 1000) / 10;
}

static double prices_and_specials(ROW)
{
    return random % 100 ? (double)(random % 16000) / 100 : random & 256 ? NAN : -0.0;
}

static double measurements(ROW)
{
    return (random & 1 ? 1 : -1) * (1 + (double)(random >> 12) / 0x1p52);
}

static void one_word(ROW, cf_buf *out)
{
    cf_buf_printf(out, "Oslo");
}

static void categories(ROW, cf_buf *out)
{
    cf_buf_printf(out, "category %d", (int)(random % 8));
}

static void many_codes(ROW, cf_buf *out)
{
    cf_buf_printf(out, "N%04d", (int)(mix(random % 1500) % 10000));
}

static void sorted_keys(ROW, cf_buf *out)
{
    cf_buf_printf(out, "photos/%08u.jpg", row);
}

static void hashes(ROW, cf_buf *out)
{
    cf_buf_add(out, (uint64_t[]){random, mix(random)}, 16);
}

static void phrases(ROW, cf_buf *out)
{
    for (int word = 0; word < 4; word++, random >>= 8)
        cf_buf_printf(out, "%llx ", (unsigned long long)mix(random % 40));
}

static void names(ROW, cf_buf *out)
{
    for (int syllable = 0; syllable < 8; syllable++, random /= 80)
        cf_buf_printf(out, "%c%c", "bcdfghklmnprstvz"[random % 16], "aeiou"[random % 5]);
    if (row % 500 == 0) /* too rare for a symbol */
        cf_buf_printf(out, "\xc3\xa9");
}

/* Mostly small, on both sides of zero, with a long tail. */
static cf_i128 delays(ROW)
{
    return (int64_t)(random >> 12 & ((UINT64_C(1) << random % 40) - 1)) - (int64_t)(random >> 60);
}

static double weights(ROW)
{
    return ((double)(random >> 32) - (double)(uint32_t)random) / 1e9;
}

const test_shape test_shapes[] = {
    {"constant", "int64", "constant", 0.02, .integer = constant},
    {"uniform", "int32", "packed", 20.1, .integer = uniform},
    {"both_signs", "decimal(18,2)", "packed", 24.1, .integer = both_signs},
    {"long_runs", "date", "runs", 0.3, .integer = long_runs},
    {"few_large", "uint64", "dictionary", 4.2, .integer = few_large},
    {"rising", "timestamp", "delta", 4.2, .integer = rising},
    {"whole_seconds", "timestamp", "divisor", 17.1, .integer = whole_seconds},
    {"outliers", "int64", "patched", 12.8, .integer = outliers},
    {"skewed", "uint8", "planes", 2.3, .integer = skewed},
    {"delays", "int64", "bins", 25.3, .integer = delays},
    {"weights", "float32", "exponents", 26.8, .real = weights},
    {"wide", "decimal(38,0)", "packed", 100.3, .integer = wide},
    {"wide_runs", "decimal(38,0)", "halves", 0.5, .integer = wide_runs},
    {"flags", "bool", "bitmap", 0.6, .integer = flags},
    {"prices", "float64", "alp", 14.1, .real = prices},
    {"short_floats", "float32", "alp", 10.1, .real = short_floats},
    {"prices_and_specials", "float64", "alp", 15.5, .real = prices_and_specials},
    {"measurements", "float64", "rotated", 54.1, .real = measurements},
    {"one_word", "string", "constant", 0.03, .text = one_word},
    {"categories", "string", "dictionary", 3.2, .text = categories},
    {"many_codes", "string", "dictionary", 13, .text = many_codes},
    {"sorted_keys", "string", "prefix", 1, .text = sorted_keys},
    {"hashes", "binary", "plain", 128.1, .text = hashes},
    {"phrases", "string", "joined", 80, .text = phrases},
    {"names", "string", "symbols", 80, .text = names},
};
const size_t test_shape_count = CF_COUNT(test_shapes);

static void make_value(const test_shape *shape, size_t width, ROW, cf_buf *out)
{
    if (shape->text)
        shape->text(row, random, out);
    else if (shape->integer)
        cf_buf_add(out, &(cf_i128){shape->integer(row, random)}, width);
    else if (width == 8)
        cf_buf_add(out, &(double){shape->real(row, random)}, width);
    else
        cf_buf_add(out, &(float){(float)shape->real(row, random)}, width);
}

void test_shape_values(const test_shape *shape, uint32_t count, unsigned null_odds, uint64_t *seed,
                       cf_vector *out)
{
    cf_buf value = {0};

    cf_vector_reset(out, test_type(shape->type));
    for (uint32_t row = 0; row < count; row++) {
        bool null = null_odds && test_random(seed) % null_odds == 0;
        cf_buf_clear(&value);
        make_value(shape, cf_type_width(out->type), row, test_random(seed), &value);
        assert_false(value.failed);
        assert_int_equal(
            null ? cf_vector_push_nulls(out, 1) : cf_vector_push(out, value.data, value.len), 0);
    }
    cf_buf_free(&value);
}
