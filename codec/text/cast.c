#include "codec/text/cast.h"

#include <errno.h>
#include <math.h>

#include "codec/core/half.h"
#include "codec/nested/widen.h"
#include "codec/text/digits.h"
#include "codec/text/float.h"
#include "codec/text/text.h"

/* The precision that inference gives a decimal, when that is enough. */
#define USUAL_PRECISION 18

static bool is_exact(cf_type type)
{
    return cf_type_is_integer(type) || type.kind == CF_DECIMAL;
}

static bool is_moment(cf_type type)
{
    return type.kind == CF_DATE || cf_type_has_clock(type);
}

/* Dates and timestamps with no zone lie on one line; the other kinds each have their own. */
static bool share_a_line(cf_type a, cf_type b)
{
    int line_a = a.kind == CF_DATE ? CF_TIMESTAMP : a.kind;

    return is_moment(a) && line_a == (b.kind == CF_DATE ? CF_TIMESTAMP : b.kind);
}

/* Converts between types that differ in range and unit. Returns the first row that does not fit. */
static uint32_t rescale(const cf_vector *values, cf_vector *out)
{
    cf_type from = values->type, to = out->type;
    cf_i128 had = is_moment(from) ? cf_day_ticks(from) : (cf_i128)cf_powers_of_ten[from.scale];
    cf_i128 unit = is_moment(to) ? cf_day_ticks(to) : (cf_i128)cf_powers_of_ten[to.scale];
    cf_i128 divisor = had > unit ? had / unit : 1, factor = had > unit ? 1 : unit / had;
    cf_u128 limit = (cf_powers_of_ten[CF_DECIMAL_DIGITS] - 1) / (cf_u128)factor;
    size_t from_width = cf_type_width(from), to_width = cf_type_width(to);
    uint32_t row = 0;

    if (to.kind == CF_DATE) {
        divisor = had;
        factor = unit;
    }
    for (; row < values->count; row++) {
        cf_i128 value = cf_integer_at(values->values, row, from_width, cf_type_is_unsigned(from));
        if (divisor != 1) {
            if (value % divisor != 0)
                break;
            value /= divisor;
        }
        if (cf_magnitude(value) > limit ||
            !cf_integer_store(value * factor, to, (uint8_t *)out->values + row * to_width))
            break;
    }
    return row;
}

static bool cast_float(double real, cf_type from, cf_type to, void *value)
{
    if (to.kind == CF_FLOAT64) {
        *(double *)value = real;
        return true;
    }
    if (to.kind == CF_FLOAT32) {
        *(float *)value = (float)real;
        return isnan(real) || *(float *)value == real;
    }
    if (!isfinite(real))
        return false;
    cf_shortest shortest = cf_float_shortest(real, from.kind == CF_FLOAT32);
    cf_number number = {.digits = shortest.digits,
                        .scale = -shortest.exponent,
                        .precision = cf_digits_count(shortest.digits),
                        .negative = real < 0};
    return cf_number_store(&number, to, value) == 0;
}

/* Converts one value to a type of fixed width, where rescale cannot. */
static bool cast_one(const cf_vector *values, uint32_t row, cf_type to, void *value)
{
    cf_type from = values->type;
    size_t len;
    const void *at = cf_vector_at(values, row, &len);

    if (from.kind == CF_STRING)
        return cf_parse_fixed(at, len, to, value) == 0;
    if (!cf_type_is_number(from) || !cf_type_is_number(to))
        return false;
    if (cf_type_is_float(from))
        return cast_float(len == 4 ? *(const float *)at : *(const double *)at, from, to, value);
    cf_i128 integer = cf_integer_at(at, 0, len, cf_type_is_unsigned(from));
    cf_number number = {
        .digits = cf_magnitude(integer), .scale = from.scale, .negative = integer < 0};
    number.precision = cf_digits_count(number.digits);
    return cf_number_store(&number, to, value) == 0;
}

static int cast_to_fixed(const cf_vector *values, cf_vector *out, uint32_t *row)
{
    cf_type from = values->type, to = out->type;
    size_t width = cf_type_width(to);

    if ((is_exact(from) && is_exact(to)) || share_a_line(from, to)) {
        *row = rescale(values, out);
    } else {
        for (*row = 0; *row < values->count; ++*row) {
            uint8_t *value = (uint8_t *)out->values + *row * width;
            if (cf_vector_is_null(values, *row))
                memset(value, 0, width);
            else if (!cast_one(values, *row, to, value))
                break;
        }
    }
    if (*row < values->count)
        return -ERANGE;
    if (values->nulls)
        memcpy(out->validity, values->validity, (values->count + 7) / 8);
    out->count = values->count;
    out->nulls = values->nulls;
    return 0;
}

static int cast_to_bytes(const cf_vector *values, cf_vector *out, uint32_t *row)
{
    cf_buf text = {0};
    int rc = 0;

    for (*row = 0; *row < values->count; ++*row) {
        cf_buf_clear(&text);
        if (cf_vector_is_null(values, *row))
            rc = cf_vector_push_nulls(out, 1);
        else if ((rc = cf_text_value(values, *row, &text)) == 0)
            rc = cf_parse_value((const char *)text.data, text.len, out);
        if (rc < 0)
            break;
    }
    cf_buf_free(&text);
    return rc == -EINVAL ? -ERANGE : rc;
}

/* float16 is cast by way of float32, which holds all of it. */
static int cast_halves(const cf_vector *values, cf_vector *out, uint32_t *row)
{
    cf_type single = {.kind = CF_FLOAT32};
    bool widens = values->type.kind == CF_FLOAT16;
    cf_vector floats = {.type = single};
    int rc = widens ? cf_vector_reserve(&floats, values->count, 0)
                    : cf_cast(values, single, &floats, row);

    for (uint32_t i = 0; rc == 0 && i < values->count; i++) {
        float *real = (float *)floats.values + i;
        if (widens) {
            *real = cf_half_to_float(((const uint16_t *)values->values)[i]);
        } else {
            uint16_t half = ((uint16_t *)out->values)[i] = cf_half_from_double(*real);
            bool prints_so = !cf_type_is_float(values->type) && cf_half_shortest(half) == *real;
            rc = isnan(*real) || cf_half_to_float(half) == *real || prints_so ? 0 : -ERANGE;
            *row = i;
        }
        cf_vector_count_row(widens ? &floats : out, cf_vector_is_null(values, i));
    }
    if (rc == 0 && widens)
        rc = cf_cast(&floats, out->type, out, row);
    cf_vector_free(&floats);
    return rc;
}

static bool holds_bytes(cf_type type)
{
    return type.kind == CF_BINARY || type.kind == CF_BLOB;
}

int cf_cast(const cf_vector *values, cf_type type, cf_vector *out, uint32_t *misfit)
{
    cf_type from = values->type;
    bool roomier = type.nested ? cf_type_equal(from, type)
                               : type.kind == from.kind && type.scale == from.scale &&
                                     type.precision >= from.precision;
    uint32_t row = 0;

    cf_vector_reset(out, type);
    if (values->nulls == values->count)
        return cf_vector_push_nulls(out, values->count);
    if (roomier || (holds_bytes(from) && holds_bytes(type)))
        return cf_vector_append(out, values, 0, values->count);
    if (from.nested && type.nested)
        return cf_nested_cast(values, out, misfit);
    int rc = cf_vector_reserve(out, values->count, 0);
    if (rc < 0)
        return rc;
    if (from.kind == CF_FLOAT16 || type.kind == CF_FLOAT16)
        rc = cast_halves(values, out, &row);
    else
        rc = cf_type_width(type) ? cast_to_fixed(values, out, &row)
                                 : cast_to_bytes(values, out, &row);
    if (rc == -ERANGE && misfit)
        *misfit = row;
    return rc;
}

bool cf_cast_in_place(cf_type from, cf_type to)
{
    if (from.nested)
        return cf_nested_all(from, to, cf_cast_in_place);
    if (cf_type_is_valueless(from) || from.kind == to.kind ||
        (from.kind == CF_FLOAT16 && cf_type_is_float(to)))
        return true;
    if (to.kind == CF_FLOAT64)
        return cf_type_is_number(from);
    return cf_type_is_integer(from) && is_exact(to);
}

static bool is_numeric(cf_type type)
{
    return cf_type_is_number(type) || type.kind == CF_FLOAT16;
}

bool cf_cast_keeps_sort(cf_type from, cf_type to)
{
    if (from.nested)
        return cf_nested_all(from, to, cf_cast_keeps_sort);
    return cf_type_is_valueless(from) || from.kind == to.kind ||
           (is_numeric(from) && is_numeric(to)) || share_a_line(from, to);
}

static size_t widen_exact(cf_type have, cf_type incoming, cf_type *out)
{
    uint8_t scale = CF_MAX(have.scale, incoming.scale);
    unsigned whole = have.kind == CF_DECIMAL ? (unsigned)(have.precision - have.scale) : 0;
    size_t count = 0;

    if (cf_type_is_integer(have) && cf_type_is_integer(incoming)) {
        bool same_sign = cf_type_is_unsigned(have) == cf_type_is_unsigned(incoming);
        cf_type wider = {.kind = same_sign ? CF_MAX(have.kind, incoming.kind) : CF_INT64};
        if (wider.kind != have.kind)
            out[count++] = wider;
    } else if (scale <= USUAL_PRECISION && have.precision <= USUAL_PRECISION &&
               (scale > have.scale || whole + scale < USUAL_PRECISION)) {
        out[count++] = cf_type_decimal(USUAL_PRECISION, scale);
    }
    if (have.precision < CF_DECIMAL_DIGITS || scale > have.scale)
        out[count++] = cf_type_decimal(CF_DECIMAL_DIGITS, scale);
    return count;
}

size_t cf_cast_candidates(cf_type have, cf_type incoming, cf_type out[CF_CAST_CANDIDATES])
{
    size_t count = 1;

    out[0] = cf_type_is_valueless(have) && !cf_type_is_valueless(incoming) ? incoming : have;
    if (cf_type_equal(have, incoming))
        return count;
    if (have.nested)
        return cf_nested_candidates(have, incoming, out);
    if (have.kind == CF_FLOAT16 && is_numeric(incoming))
        out[count++] = (cf_type){.kind = CF_FLOAT32};
    if (is_moment(have) && have.kind == incoming.kind && have.scale < incoming.scale)
        out[count++] = incoming;
    if (is_exact(have) && is_exact(incoming))
        count += widen_exact(have, incoming, out + count);
    if (is_numeric(have) && is_numeric(incoming) && have.kind != CF_FLOAT64)
        out[count++] = (cf_type){.kind = CF_FLOAT64};
    return count;
}
