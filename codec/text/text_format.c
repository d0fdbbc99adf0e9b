/* The text of values of fixed width. */
#include <errno.h>
#include <math.h>

#include "codec/nested/json.h"
#include "codec/text/duration.h"
#include "codec/text/float.h"
#include "codec/text/text_parts.h"
#include "codec/text/text_slots.h"

#define DATE_BYTES 24

/* What a writer knows. Each has a loop of its own, in which most of this is constant. */
typedef struct writer {
    const void *values;
    cf_type type;
    size_t width;
    bool is_unsigned;
    bool json;
    int64_t second, day; /* the type's units in each */
    /* Neighbours often share a date, so the last one's text is kept. */
    int64_t last_day;
    size_t date_len;
    char *date; /* An array here would keep the compiler from seeing the other members as constants.
                 */
} writer;

typedef char *(*put_fn)(char *to, writer *with, size_t row);

CF_INLINE char *put_if(char *to, char c, bool wanted)
{
    *to = c;
    return to + wanted;
}

CF_INLINE char *put_bool(char *to, writer *with, size_t row)
{
    static const char words[2][8] = {"false", "true"};
    bool value = ((const uint8_t *)with->values)[row];

    memcpy(to, words[value], sizeof words[0]);
    return to + strlen("false") - value;
}

CF_INLINE char *put_integer(char *to, writer *with, size_t row)
{
    cf_i128 value = cf_integer_at(with->values, row, with->width, with->is_unsigned);
    uint64_t magnitude = (uint64_t)cf_magnitude(value);

    return cf_put_digits(put_if(to, '-', value < 0), magnitude, 1);
}

static char *put_long_decimal(char *to, cf_u128 magnitude, unsigned places)
{
    cf_u128 one = cf_powers_of_ten[places];
    cf_u128 whole = (magnitude | one) >> 64 ? magnitude / one : (uint64_t)magnitude / (uint64_t)one;

    to = cf_put_digits(to, whole, 1);
    return places ? cf_put_digits(put_if(to, '.', true), magnitude - whole * one, places) : to;
}

CF_INLINE char *put_decimal(char *to, writer *with, size_t row)
{
    cf_i128 value = ((const cf_i128 *)with->values)[row];
    cf_u128 magnitude = cf_magnitude(value);
    unsigned places = with->type.scale;

    to = put_if(to, '-', value < 0);
    if (magnitude >= CF_E8 || places - 1 >= 7)
        return put_long_decimal(to, magnitude, places);
    to = cf_put_small(to, (uint32_t)magnitude, places + 1) - places;
    return cf_put_last_digits(put_if(to, '.', true), cf_digits_of_eight((uint32_t)magnitude),
                              places);
}

/* Writes 17 digits, with a point after the first `point` of them unless that is 0. */
CF_INLINE void put_seventeen(char *to, uint64_t digits, int point)
{
    uint32_t nine = (uint32_t)(digits / CF_E8);
    uint64_t high = cf_digits_of_eight(nine % CF_E8) | CF_ZERO_DIGITS;
    uint64_t low = cf_digits_of_eight((uint32_t)(digits % CF_E8)) | CF_ZERO_DIGITS;

    to[0] = (char)('0' + nine / CF_E8);
    cf_put_word(to + 1, high);
    cf_put_word(to + 9, low);
    if (point > 8) {
        cf_put_word(to + point + 1, low >> 8 * (point - 9));
        to[point] = '.';
    } else if (point > 0) {
        cf_put_word(to + point + 1, high >> 8 * (point - 1));
        cf_put_word(to + 10, low);
        to[point] = '.';
    }
}

static char *put_nonfinite(char *to, double value, bool json)
{
    to = stpcpy(put_if(to, '"', json), isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
    return put_if(to, '"', json);
}

CF_INLINE char *put_float(char *to, writer *with, size_t row)
{
    bool single = with->width == 4;
    double value =
        single ? ((const float *)with->values)[row] : ((const double *)with->values)[row];

    if (!isfinite(value))
        return put_nonfinite(to, value, with->json);
    to = put_if(to, '-', signbit(value) != 0);
    cf_shortest shortest = cf_float_shortest(value, single);
    int count = (int)cf_digits_count(shortest.digits), point = count + shortest.exponent;
    uint64_t digits = shortest.digits * cf_power_of_ten((unsigned)(17 - count));
    if (cf_text_is_scientific(point)) {
        put_seventeen(to, digits, 1);
        to = put_if(to + count + (count > 1), 'e', true);
        *to++ = point > 0 ? '+' : '-';
        return cf_put_small(to, (uint32_t)(point > 0 ? point - 1 : 1 - point), 2);
    }
    if (point <= 0) {
        cf_put_word(to, CF_ZERO_DIGITS);
        to[1] = '.';
        put_seventeen(to + 2 - point, digits, 0);
        return to + 2 - point + count;
    }
    put_seventeen(to, digits, point);
    return to + (point >= count ? point : count + 1);
}

/* Three numbers below 100, as in 12:00:05 or 24-03-01. */
CF_INLINE char *put_three_pairs(char *to, uint64_t a, uint64_t b, uint64_t c, uint8_t between)
{
    uint64_t digits = cf_digits_of_pairs(a | b << 24 | c << 48, 0x000f00000f00000f);

    cf_put_word(to, digits | 0x3030003030003030 | between * 0x0000010000010000U);
    return to + 8;
}

CF_INLINE char *put_civil(char *to, int64_t days)
{
    cf_civil date = cf_civil_from_days(days);
    uint64_t year = (uint64_t)cf_magnitude(date.year);

    to = cf_put_digits(put_if(to, '-', date.year < 0), year / 100, 2);
    return put_three_pairs(to, year % 100, date.month, date.day, '-');
}

CF_INLINE char *put_day(char *to, writer *with, int64_t days)
{
    if (days != with->last_day) {
        with->last_day = days;
        /* Copying text just written in pieces would stall, so it is written twice. */
        with->date_len = (size_t)(put_civil(with->date, days) - with->date);
        return put_civil(to, days);
    }
    memcpy(to, with->date, DATE_BYTES);
    return to + with->date_len;
}

CF_INLINE char *put_clock(char *to, const writer *with, uint64_t ticks)
{
    uint32_t seconds = (uint32_t)(ticks / (uint64_t)with->second);
    uint32_t fraction = (uint32_t)(ticks % (uint64_t)with->second);

    to = put_three_pairs(to, seconds / 3600, seconds / 60 % 60, seconds % 60, ':');
    if (fraction == 0)
        return to;
    uint32_t nanos = fraction * (uint32_t)(1000000000 / with->second);
    uint64_t rest = cf_digits_of_eight(nanos % CF_E8);
    to[0] = '.';
    to[1] = (char)('0' + nanos / CF_E8);
    cf_put_word(to + 2, rest | CF_ZERO_DIGITS);
    return to + 2 + (rest ? 8 - __builtin_clzll(rest) / 8 : 0);
}

CF_INLINE char *put_moment(char *to, writer *with, size_t row)
{
    int64_t value = (int64_t)cf_integer_at(with->values, row, with->width == 4 ? 4 : 8, false);
    int64_t days = cf_floor_div(value, with->day);
    uint8_t kind = with->type.kind;

    to = put_if(to, '"', with->json);
    if (kind != CF_TIME)
        to = put_if(put_day(to, with, days), ' ', kind != CF_DATE);
    if (kind != CF_DATE)
        to = put_clock(to, with, (uint64_t)value - (uint64_t)days * (uint64_t)with->day);
    if (kind == CF_TIMESTAMPTZ)
        to = mempcpy(to, "+00", 3);
    return put_if(to, '"', with->json);
}

CF_INLINE char *put_duration(char *to, writer *with, size_t row)
{
    to = put_if(to, '"', with->json);
    to = cf_duration_put(to, ((const int64_t *)with->values)[row], with->type.scale);
    return put_if(to, '"', with->json);
}

/* Everything is copied to locals, since a store of a char might change whatever else it reads. */
CF_INLINE void put_rows(const cf_vector *values, cf_text_run run, cf_buf *out, writer with,
                        put_fn put)
{
    const uint8_t *validity = values->nulls ? values->validity : NULL;
    char *base = (char *)out->data, *to = base + out->len, date[DATE_BYTES] = "";

    with.date = date;
    with.values = values->values;
    with.type = values->type;
    with.json = run.dialect == CF_AS_JSON;
    with.last_day = INT64_MIN;
    for (size_t row = run.first, end = row + run.count; row < end; row++) {
        if (validity && !cf_bit_get(validity, row))
            to = cf_text_put_null(to, run.dialect);
        else
            to = put(to, &with, row);
        *to++ = run.after;
        if (run.ends)
            *run.ends++ = (size_t)(to - base);
    }
    out->len = (size_t)(to - base);
}

CF_INLINE writer clock_writer(size_t width, int64_t second)
{
    return (writer){.width = width, .second = second, .day = CF_DAY_SECONDS * second};
}

static void put_moments(const cf_vector *values, const cf_text_run *run, cf_buf *out)
{
    cf_type type = values->type;
    size_t width = cf_type_width(type);

    if (type.kind == CF_DATE && type.scale == 0)
        put_rows(values, *run, out, (writer){.width = 4, .second = 1, .day = 1}, put_moment);
    else if (type.scale == 0)
        put_rows(values, *run, out, clock_writer(width, 1), put_moment);
    else if (type.scale == 3)
        put_rows(values, *run, out, clock_writer(width, 1000), put_moment);
    else if (type.scale == 6)
        put_rows(values, *run, out, clock_writer(8, 1000000), put_moment);
    else
        put_rows(values, *run, out, clock_writer(8, 1000000000), put_moment);
}

static void put_each_number(const cf_vector *values, const cf_text_run *run, cf_buf *out)
{
    cf_type type = values->type;
    writer any = {.width = cf_type_width(type), .is_unsigned = cf_type_is_unsigned(type)};

    if (type.kind == CF_INT64)
        put_rows(values, *run, out, (writer){.width = 8}, put_integer);
    else if (type.kind == CF_DECIMAL)
        put_rows(values, *run, out, any, put_decimal);
    else if (type.kind == CF_FLOAT32)
        put_rows(values, *run, out, (writer){.width = 4}, put_float);
    else if (type.kind == CF_FLOAT64)
        put_rows(values, *run, out, (writer){.width = 8}, put_float);
    else
        put_rows(values, *run, out, any, put_integer);
}

/* Copies rows from their slots, and stops at a number that has none. Returns how many it did. */
CF_INLINE uint32_t copy_slots(const cf_vector *values, cf_text_run run, const cf_slot *slots,
                              cf_buf *out, bool has_point, bool has_nulls)
{
    const uint8_t *validity = values->validity;
    char *base = (char *)out->data, *to = base + out->len;
    size_t done = 0;

    for (; done < run.count && slots[done].len; done++) {
        if (has_nulls && !cf_bit_get(validity, run.first + done))
            to = cf_text_put_null(to, run.dialect);
        else
            to = cf_slot_put(to, &slots[done], has_point);
        *to++ = run.after;
        if (run.ends)
            run.ends[done] = (size_t)(to - base);
    }
    out->len = (size_t)(to - base);
    return (uint32_t)done;
}

static void skip_rows(cf_text_run *run, uint32_t count)
{
    run->first += count;
    run->count -= count;
    run->ends = run->ends ? run->ends + count : NULL;
}

static void put_slots(const cf_vector *values, cf_text_run run, const cf_slot *slots, cf_buf *out)
{
    bool has_point = !cf_type_is_integer(values->type);

    while (run.count) {
        uint32_t done = values->nulls ? copy_slots(values, run, slots, out, true, true)
                        : has_point   ? copy_slots(values, run, slots, out, true, false)
                                      : copy_slots(values, run, slots, out, false, false);
        skip_rows(&run, done);
        slots += done;
        cf_text_run unusual = run;
        for (unusual.count = 0; unusual.count < run.count && slots->len == 0; slots++)
            unusual.count++;
        if (unusual.count)
            put_each_number(values, &unusual, out);
        skip_rows(&run, unusual.count);
    }
}

static void put_numbers(const cf_vector *values, cf_text_run rest, cf_buf *out)
{
    cf_slots slots;

    while (rest.count) {
        cf_text_run run = rest;
        run.count = CF_MIN(rest.count, CF_SLOT_ROWS);
        if (cf_slots_fill(values, run.first, run.count, &slots))
            put_slots(values, run, slots.at, out);
        else
            put_each_number(values, &run, out);
        skip_rows(&rest, run.count);
    }
}

int cf_text_format(const cf_vector *values, const cf_text_run *run, cf_buf *out)
{
    if (run->count == 0)
        return 0;
    if (values->type.nested)
        return cf_nested_format(values, run, out);
    if (cf_type_width(values->type) == 0)
        return cf_text_format_bytes(values, run, out);
    if (cf_buf_reserve(out, (size_t)run->count * CF_TEXT_FIXED_MAX) < 0)
        return -ENOMEM;
    if (values->type.kind == CF_BOOL)
        put_rows(values, *run, out, (writer){.width = 1}, put_bool);
    else if (cf_type_is_number(values->type))
        put_numbers(values, *run, out);
    else if (values->type.kind == CF_DURATION)
        put_rows(values, *run, out, (writer){.width = 8}, put_duration);
    else
        put_moments(values, run, out);
    return 0;
}

int cf_text_value(const cf_vector *values, uint32_t row, cf_buf *out)
{
    /* CSV quotes and escapes nothing but strings and JSON. */
    cf_text_run run = {row, 1, .dialect = values->type.nested ? CF_AS_JSON : CF_AS_CSV};
    size_t len;

    if (values->type.kind == CF_STRING) {
        const uint8_t *text = cf_vector_at(values, row, &len);
        return cf_buf_add(out, text, len);
    }
    int rc = cf_text_format(values, &run, out);
    out->len -= rc == 0;
    return rc;
}

const char *cf_text_null(cf_dialect dialect)
{
    if (dialect == CF_AS_CSV || dialect == CF_AS_TSV)
        return "";
    return dialect == CF_AS_JSON ? "null" : "\\N";
}

const char *cf_text_null_of(cf_type type, cf_dialect dialect)
{
    return cf_text_null(type.nested && dialect == CF_AS_COLUMN ? CF_AS_JSON : dialect);
}
