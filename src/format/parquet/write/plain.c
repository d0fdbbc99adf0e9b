#include "src/format/parquet/write/plain.h"

#include <errno.h>
#include <string.h>

#include "codec/text/text.h"

#define DAY_MILLIS 86400000

uint64_t cf_parquet_plain_size(const cf_parquet_node *leaf, uint64_t values, uint64_t bytes)
{
    if (leaf->physical == CF_PQ_BOOLEAN)
        return (values + 7) / 8;
    return leaf->width ? values * leaf->width : values * sizeof(uint32_t) + bytes;
}

/* Each of these may write a little past its end, into a buffer's slack. */

static void put_bools(const cf_vector *values, uint8_t *to, size_t size)
{
    const uint8_t *bools = values->values;

    memset(to, 0, size + 1);
    for (size_t row = 0, done = 0; row < values->count; row++) {
        to[done / 8] |= (uint8_t)(bools[row] << done % 8);
        done += !cf_vector_is_null(values, (uint32_t)row);
    }
}

static void put_arrays(const cf_vector *values, uint8_t *to)
{
    const cf_vector from = *values;

    for (uint32_t row = 0; row < from.count; row++) {
        if (cf_vector_is_null(&from, row))
            continue;
        uint32_t len = (uint32_t)(from.offsets[row + 1] - from.offsets[row]);
        memcpy(to, &len, sizeof len);
        to = (uint8_t *)cf_text_copy((char *)to + sizeof len,
                                     (const char *)from.values + from.offsets[row], len);
    }
}

/* Keeps the low bytes of each value. */
static inline __attribute__((always_inline)) void put_low(const cf_vector *values, size_t width,
                                                          uint8_t *to)
{
    const cf_vector from = *values;
    const uint8_t *value = from.values;
    size_t stride = cf_type_width(from.type);

    if (!from.nulls && stride == width) {
        memcpy(to, value, from.count * width);
        return;
    }
    for (uint32_t row = 0; row < from.count; row++, value += stride) {
        memcpy(to, value, width);
        to += cf_vector_is_null(&from, row) ? 0 : width;
    }
}

/* For integers that grow, and for dates and times that change their unit. */
static bool put_converted(const cf_parquet_node *leaf, const cf_vector *values, uint8_t *to)
{
    const cf_vector from = *values;
    size_t stride = cf_type_width(from.type), width = leaf->width;
    unsigned spare = 64 - 8 * (unsigned)stride;
    bool days = from.type.kind == CF_DATE, is_signed = !cf_type_is_unsigned(from.type), far = false;
    int64_t factor = leaf->scale > from.type.scale ? 1000 : 1, value;

    for (uint32_t row = 0; row < from.count; row++) {
        uint64_t bits;
        memcpy(&bits, (const uint8_t *)from.values + row * stride, sizeof bits);
        bits <<= spare;
        value = is_signed ? (int64_t)bits >> spare : (int64_t)(bits >> spare);
        far |= __builtin_mul_overflow(value, factor, &value);
        if (days) {
            value /= DAY_MILLIS;
            far |= value != (int32_t)value;
        }
        memcpy(to, &value, sizeof value);
        to += cf_vector_is_null(&from, row) ? 0 : width;
    }
    return !far;
}

static void put_big_endian(const cf_vector *values, size_t width, uint8_t *to)
{
    for (uint32_t row = 0; row < values->count; row++) {
        cf_u128 value = ((const cf_u128 *)values->values)[row] << 8 * (sizeof value - width);
        uint64_t halves[] = {__builtin_bswap64((uint64_t)(value >> 64)),
                             __builtin_bswap64((uint64_t)value)};
        memcpy(to, halves, sizeof halves);
        to += cf_vector_is_null(values, row) ? 0 : width;
    }
}

int cf_parquet_plain_write(const cf_parquet_node *leaf, const cf_vector *values, cf_buf *out,
                           cf_error *err)
{
    cf_type type = values->type;
    size_t count = values->count - values->nulls, width = cf_type_width(type);
    size_t size = cf_parquet_plain_size(leaf, count, cf_vector_bytes(values));
    bool rescaled = (type.kind == CF_DATE || cf_type_has_clock(type)) && type.scale != leaf->scale;

    if (cf_buf_reserve(out, size) < 0)
        return cf_check(err, -ENOMEM);
    uint8_t *to = out->data + out->len;
    out->len += size;
    if (count == 0)
        return 0;
    if (leaf->physical == CF_PQ_BOOLEAN)
        put_bools(values, to, size);
    else if (!leaf->width)
        put_arrays(values, to);
    else if (type.kind == CF_DECIMAL && leaf->physical == CF_PQ_FIXED_BYTES)
        put_big_endian(values, leaf->width, to);
    else if (rescaled || width < leaf->width)
        return put_converted(leaf, values, to)
                   ? 0
                   : cf_fail(err, -EINVAL, "it has a %s too far for Parquet to hold; use Arrow",
                             type.kind == CF_DATE ? "date" : "time");
    else if (leaf->width == 8)
        put_low(values, 8, to);
    else if (leaf->width == 4)
        put_low(values, 4, to);
    else
        put_low(values, 2, to);
    return 0;
}
