/* The length of values' text, found without writing it. */
#include <math.h>

#include "codec/kernel/kernels.h"
#include "codec/nested/json.h"
#include "codec/text/duration.h"
#include "codec/text/float.h"
#include "codec/text/text_parts.h"
#include "codec/text/text_slots.h"

/* The days of 0000-01-01 and 9999-12-31. */
#define FIRST_PLAIN_DAY (-719528)
#define LAST_PLAIN_DAY 2932896

/* A null is stored as zero, so these sum over every row, and the nulls' zeros come off later. */

static uint64_t sum_integers(const cf_vector *values)
{
    const cf_kernels *kernels = cf_kernels_in_use();
    size_t width = cf_type_width(values->type);
    bool is_unsigned = cf_type_is_unsigned(values->type);
    unsigned least = values->type.scale + 1U;
    uint64_t sum = least > 1 ? values->count : 0, words[CF_CHUNK];

    for (uint32_t first = 0; first < values->count; first += CF_CHUNK) {
        const void *chunk = (const uint8_t *)values->values + first * width;
        size_t count = CF_MIN(values->count - first, CF_CHUNK);
        if (width == 8 ? !is_unsigned : kernels->load(chunk, width, !is_unsigned, count, words)) {
            sum += kernels->count_digits(width == 8 ? chunk : words, count, least);
            continue;
        }
        for (size_t row = 0; row < count; row++) {
            cf_i128 value = cf_integer_at(chunk, row, width, is_unsigned);
            sum += (value < 0) + CF_MAX(cf_digits_count(cf_magnitude(value)), least);
        }
    }
    return sum;
}

CF_INLINE unsigned finite_length(double value, bool single)
{
    cf_shortest shortest = cf_float_shortest(value, single);
    int count = (int)cf_digits_count(shortest.digits), point = count + shortest.exponent;

    if (cf_text_is_scientific(point))
        return (unsigned)(count + (count > 1) + (point > 100 || point < -98 ? 5 : 4));
    if (point >= count)
        return (unsigned)point;
    return (unsigned)(count + 1 + (point > 0 ? 0 : 1 - point));
}

CF_INLINE unsigned float_length(const cf_vector *values, uint32_t row, bool single,
                                uint64_t *quoted)
{
    double value =
        single ? ((const float *)values->values)[row] : ((const double *)values->values)[row];

    if (isfinite(value))
        return (signbit(value) != 0) + finite_length(value, single);
    ++*quoted;
    return isnan(value) ? strlen("NaN") : (value < 0) + strlen("Infinity");
}

CF_INLINE uint64_t sum_floats(const cf_vector *values, bool single, uint64_t *quoted)
{
    uint64_t sum = 0;
    cf_slots slots;

    for (uint32_t first = 0; first < values->count; first += CF_SLOT_ROWS) {
        uint32_t count = CF_MIN(values->count - first, CF_SLOT_ROWS);
        bool filled = cf_slots_fill(values, first, count, &slots);
        for (uint32_t i = 0; i < count; i++)
            sum += filled && slots.at[i].len ? slots.at[i].len
                                             : float_length(values, first + i, single, quoted);
    }
    return sum;
}

static unsigned extra_year_length(int64_t days)
{
    int64_t year = cf_civil_from_days(days).year;

    return (year < 0) + CF_MAX(cf_digits_count(cf_magnitude(year)), 4) - 4;
}

/* `second` is the type's units in a second, and a constant. */
CF_INLINE uint64_t sum_moments(const cf_vector *values, int64_t second)
{
    static const uint8_t usual[] = {10, 8, 19, 22};
    cf_type type = values->type;
    size_t width = cf_type_width(type);
    int64_t day = cf_day_ticks(type);
    int64_t low = (int64_t)CF_MAX((cf_i128)FIRST_PLAIN_DAY * day, INT64_MIN);
    int64_t high = (int64_t)CF_MIN((cf_i128)(LAST_PLAIN_DAY + 1) * day - 1, INT64_MAX);
    uint64_t sum = (uint64_t)values->count * usual[type.kind - CF_DATE];

    for (uint32_t row = 0; row < values->count; row++) {
        int64_t value = (int64_t)cf_integer_at(values->values, row, width == 4 ? 4 : 8, false);
        if ((value < low || value > high) && type.kind != CF_TIME)
            sum += extra_year_length(cf_floor_div(value, day));
        /* Its complement, which a negative value gives, ends in as many zeros as a fraction. */
        uint32_t fraction = (uint32_t)cf_magnitude(value % second);
        if (fraction)
            sum += 1 + type.scale - (unsigned)cf_shortest_of(fraction, 0).exponent;
    }
    return sum;
}

static uint64_t sum_bools(const cf_vector *values)
{
    uint64_t sum = 0;

    for (uint32_t row = 0; row < values->count; row++)
        sum += ((const uint8_t *)values->values)[row] ? strlen("true") : strlen("false");
    return sum;
}

static uint64_t sum_durations(const cf_vector *values)
{
    const int64_t *ticks = values->values;
    char text[CF_TEXT_FIXED_MAX + CF_SLACK];
    uint64_t sum = 0;

    for (uint32_t row = 0; row < values->count; row++)
        sum += (uint64_t)(cf_duration_put(text, ticks[row], values->type.scale) - text);
    return sum;
}

/* Adds to *quoted how many floats JSON has no number for. */
static uint64_t sum_fixed(const cf_vector *values, uint64_t *quoted)
{
    cf_type type = values->type;

    switch (type.kind) {
    case CF_BOOL:
        return sum_bools(values);
    case CF_DECIMAL:
        return sum_integers(values);
    case CF_FLOAT32:
        return sum_floats(values, true, quoted);
    case CF_FLOAT64:
        return sum_floats(values, false, quoted);
    case CF_DURATION:
        return sum_durations(values);
    default:
        break;
    }
    if (cf_type_is_integer(type))
        return sum_integers(values);
    if (type.kind == CF_DATE || type.scale == 0)
        return sum_moments(values, 1);
    if (type.scale == 3)
        return sum_moments(values, 1000);
    return type.scale == 6 ? sum_moments(values, 1000000) : sum_moments(values, 1000000000);
}

void cf_text_size_add(cf_text_size *sum, const cf_text_size *more)
{
    sum->values += more->values;
    sum->bytes += more->bytes;
    for (size_t i = 0; i < CF_DIALECTS; i++)
        sum->as[i] += more->as[i];
    sum->leaf_values += more->leaf_values;
    sum->leaf_bytes += more->leaf_bytes;
    sum->leaf_gaps += more->leaf_gaps;
}

void cf_text_measure(const cf_vector *values, cf_text_size *out)
{
    cf_i128 zero = 0;
    const cf_vector null = {.type = values->type, .count = 1, .values = &zero};

    *out = (cf_text_size){.values = values->count - values->nulls};
    if (out->values == 0)
        return;
    if (cf_type_width(values->type) == 0) {
        (values->type.nested ? cf_nested_measure : cf_text_measure_bytes)(values, out);
        return;
    }
    uint64_t quoted = values->type.kind >= CF_DATE ? out->values : 0;
    uint64_t sum = sum_fixed(values, &quoted);
    if (values->nulls)
        sum -= values->nulls * sum_fixed(&null, &quoted);
    for (int dialect = 0; dialect < CF_DIALECTS; dialect++)
        out->as[dialect] = sum + (dialect == CF_AS_JSON ? 2 * quoted : 0);
}
