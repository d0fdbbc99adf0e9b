#include "src/format/parquet/read/convert.h"

#include <errno.h>
#include <string.h>

#include "codec/core/half.h"
#include "codec/core/order.h"
#include "codec/text/digits.h"

#define JULIAN_1970 2440588
#define DAY_NANOS (CF_DAY_SECONDS * INT64_C(1000000000))

static int refuse(cf_type type, cf_error *err)
{
    char name[CF_TYPE_NAME_MAX];

    return cf_fail(err, -EINVAL, "a value does not fit the type %s", cf_type_name(type, name));
}

static inline int64_t load(const uint8_t *values, size_t i, size_t width)
{
    int32_t narrow;
    int64_t wide;

    if (width == sizeof narrow) {
        memcpy(&narrow, values + i * sizeof narrow, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, values + i * sizeof wide, sizeof wide);
    return wide;
}

static bool all_within(const uint8_t *values, size_t count, size_t width, cf_key_span span)
{
    uint64_t low = (uint64_t)CF_MAX(span.low, INT64_MIN);
    uint64_t range = (uint64_t)CF_MIN(span.high, INT64_MAX) - low;
    bool outside = false;

    for (size_t i = 0; i < count; i++)
        outside |= (uint64_t)load(values, i, width) - low > range;
    return !outside;
}

static cf_key_span span_of(const cf_parquet_node *leaf)
{
    cf_type type = leaf->type;

    if (type.kind == CF_DECIMAL) {
        cf_i128 limit = (cf_i128)cf_powers_of_ten[type.precision] - 1;
        return (cf_key_span){-limit, limit};
    }
    if (type.kind == CF_TIME)
        return (cf_key_span){0, CF_DAY_SECONDS * (cf_i128)cf_powers_of_ten[leaf->scale] - 1};
    return type.kind == CF_DATE ? (cf_key_span){INT32_MIN, INT32_MAX} : cf_order_limits(type);
}

/* For the integers that change their width or their unit. */
static bool convert_integers(const cf_parquet_node *leaf, const uint8_t *values, size_t count,
                             uint8_t *to)
{
    cf_type type = leaf->type;
    size_t from = leaf->width, width = cf_type_width(type);
    int64_t factor = type.kind == CF_DATE ? cf_day_ticks(type) : 1;
    bool seconds = cf_type_has_clock(type) && type.scale < leaf->scale;

    if (!all_within(values, count, from, span_of(leaf)))
        return false;
    if (type.kind == CF_DECIMAL) {
        for (size_t i = 0; i < count; i++)
            ((cf_i128 *)to)[i] = load(values, i, from);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        int64_t value = load(values, i, from) * factor;
        if (seconds && value % 1000)
            return false;
        value = seconds ? value / 1000 : value;
        /* The next value, or the slack, takes the excess. */
        memcpy(to + i * width, &value, sizeof value);
    }
    return true;
}

static int convert_int96(cf_type type, const uint8_t *values, size_t count, int64_t *to,
                         cf_error *err)
{
    for (size_t i = 0; i < count; i++, values += 12) {
        int64_t day = load(values + 8, 0, 4);
        cf_i128 time = (cf_i128)(day - JULIAN_1970) * DAY_NANOS + load(values, 0, 8);
        if (type.scale < 9 && time % 1000)
            return cf_fail(err, -EINVAL,
                           "a time needs nanoseconds, but the file has one outside the years 1677 "
                           "to 2262 that they can hold; save it again without INT96 timestamps");
        if (type.scale < 9)
            time /= 1000;
        /* Spark's sum of microseconds wraps around for the farthest times, to a negative day. */
        if (type.scale < 9 && day < 0 && time < INT64_MIN)
            time += (cf_i128)1 << 64;
        if (time < INT64_MIN || time > INT64_MAX)
            return type.scale < 9 ? refuse(type, err) : cf_check(err, -ERANGE);
        to[i] = (int64_t)time;
    }
    return 0;
}

static bool load_decimal(const uint8_t *bytes, size_t len, cf_type type, cf_i128 *out)
{
    uint8_t sign = len && bytes[0] & 0x80 ? 0xff : 0;
    cf_u128 value = sign ? ~(cf_u128)0 : 0;

    for (; len > sizeof value; len--)
        if (*bytes++ != sign || (*bytes ^ sign) & 0x80)
            return false;
    for (size_t i = 0; i < len; i++)
        value = value << 8 | bytes[i];
    *out = (cf_i128)value;
    return (sign ? 0 - value : value) < cf_powers_of_ten[type.precision];
}

int cf_parquet_convert_decimal(const uint8_t *bytes, size_t len, cf_vector *out, cf_error *err)
{
    cf_i128 value;

    if (!load_decimal(bytes, len, out->type, &value))
        return refuse(out->type, err);
    return cf_check(err, cf_vector_push(out, &value, sizeof value));
}

int cf_parquet_check_strings(const cf_vector *strings, uint32_t first, cf_error *err)
{
    const uint8_t *text = strings->values;
    size_t start = (size_t)strings->offsets[first], end = (size_t)strings->offsets[strings->count];
    bool valid = cf_utf8_prefix(text + start, end - start) == end - start;

    /* Valid as a whole, the text may still be cut inside a character. */
    for (uint32_t row = first; row < strings->count; row++)
        valid &=
            (size_t)strings->offsets[row] == end || (text[strings->offsets[row]] & 0xc0) != 0x80;
    return valid ? 0 : cf_fail(err, -EINVAL, "a string is not UTF-8; save the column as binary");
}

static bool is_copy(const cf_parquet_node *leaf)
{
    cf_type type = leaf->type;

    return leaf->width == cf_type_width(type) && type.kind != CF_DECIMAL && type.kind != CF_TIME &&
           (!cf_type_has_clock(type) || type.scale == leaf->scale);
}

int cf_parquet_convert(const cf_parquet_node *leaf, const uint8_t *values, size_t count,
                       cf_vector *out, cf_error *err)
{
    cf_type type = leaf->type;
    size_t used = cf_vector_bytes(out), width = cf_type_width(type), bytes = count * leaf->width;
    int rc = cf_check(err, cf_vector_reserve(out, out->count + count, width ? 0 : used + bytes));
    bool fits = true;

    if (rc < 0 || count == 0)
        return rc;
    uint8_t *to = (uint8_t *)out->values + used;
    if (cf_type_is_valueless(type)) {
        fits = false;
    } else if (!width) {
        memcpy(to, values, bytes);
        for (size_t i = 1; i <= count; i++)
            out->offsets[out->count + i] = (int32_t)(used + i * leaf->width);
    } else if (is_copy(leaf)) {
        memcpy(to, values, bytes);
    } else if (leaf->physical == CF_PQ_INT96) {
        rc = convert_int96(type, values, count, (int64_t *)to, err);
    } else if (leaf->physical != CF_PQ_FIXED_BYTES) {
        fits = convert_integers(leaf, values, count, to);
    } else if (type.kind == CF_DECIMAL) {
        for (size_t i = 0; i < count; i++)
            fits &= load_decimal(values + i * leaf->width, leaf->width, type, (cf_i128 *)to + i);
    } else {
        for (size_t i = 0; i < count; i++)
            ((float *)to)[i] = cf_half_to_float((uint16_t)(values[2 * i] | values[2 * i + 1] << 8));
    }
    out->count += (uint32_t)count;
    return fits ? rc : refuse(type, err);
}
