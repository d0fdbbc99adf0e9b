#include "codec/core/order.h"

#include <string.h>

#include "codec/core/simd.h"

#define INLINE static inline __attribute__((always_inline))
#define FLOAT32_INFINITY INT32_C(0x7f800000)
#define FLOAT64_INFINITY INT64_C(0x7ff0000000000000)
#define I128_MAX ((cf_i128)(~(cf_u128)0 >> 1))

/* How values lie in memory. Loops take one as a constant, so each is compiled once for each. */
typedef enum lane { I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, I128 } lane;

#define NARROW_LANES(X) X(I8) X(I16) X(I32) X(I64) X(U8) X(U16) X(U32) X(U64) X(F32) X(F64)

static lane lane_of(cf_type type)
{
    size_t width = cf_type_width(type);

    if (width == 16)
        return I128;
    if (cf_type_is_float(type))
        return width == 4 ? F32 : F64;
    return (lane)((cf_type_is_unsigned(type) ? U8 : I8) + __builtin_ctzl(width));
}

INLINE int64_t float_key(int64_t bits, int64_t magnitude, int64_t infinity)
{
    int64_t key = bits < 0 ? -magnitude : magnitude;

    return magnitude > infinity ? infinity + 1 : key;
}

/* The key less bias(), which lets a uint64 sort as an int64. */
INLINE int64_t narrow_key(lane kind, const void *values, size_t i)
{
    const int32_t *words = values;
    const int64_t *longs = values;

    switch (kind) {
    case I8:
        return ((const int8_t *)values)[i];
    case I16:
        return ((const int16_t *)values)[i];
    case I32:
        return words[i];
    case U8:
        return ((const uint8_t *)values)[i];
    case U16:
        return ((const uint16_t *)values)[i];
    case U32:
        return (uint32_t)words[i];
    case U64:
        return longs[i] ^ INT64_MIN;
    case F32:
        return float_key(words[i], words[i] & INT32_MAX, FLOAT32_INFINITY);
    case F64:
        return float_key(longs[i], longs[i] & INT64_MAX, FLOAT64_INFINITY);
    default:
        return longs[i];
    }
}

static cf_i128 bias(lane kind)
{
    return kind == U64 ? (cf_i128)1 << 63 : 0;
}

cf_key_span cf_order_limits(cf_type type)
{
    size_t bits = 8 * cf_type_width(type);

    if (cf_type_is_float(type)) {
        cf_i128 infinity = bits == 32 ? FLOAT32_INFINITY : FLOAT64_INFINITY;
        return (cf_key_span){-infinity, infinity + 1};
    }
    cf_i128 most = I128_MAX >> (128 - bits);
    return cf_type_is_unsigned(type) ? (cf_key_span){0, most * 2 + 1}
                                     : (cf_key_span){-most - 1, most};
}

/* A copy of constant size is one move, where any other is a call. */
INLINE void copy_value(void *to, const void *from, size_t width)
{
    if (width == 8)
        memcpy(to, from, 8);
    else if (width == 4)
        memcpy(to, from, 4);
    else if (width == 16)
        memcpy(to, from, 16);
    else
        memcpy(to, from, width);
}

cf_i128 cf_order_key(cf_type type, const void *value)
{
    lane kind = lane_of(type);
    union {
        cf_i128 wide;
        int64_t longs;
        int32_t words;
        int16_t shorts;
    } aligned = {0};

    copy_value(&aligned, value, cf_type_width(type));
    return kind == I128 ? aligned.wide : narrow_key(kind, &aligned, 0) + bias(kind);
}

void cf_order_value(cf_type type, cf_i128 key, void *value)
{
    size_t width = cf_type_width(type);

    if (cf_type_is_float(type) && key < 0)
        key = -key | (cf_i128)1 << (8 * width - 1);
    copy_value(value, &key, width);
}

int cf_order_bytes(const void *a, size_t a_len, const void *b, size_t b_len)
{
    int order = a_len && b_len ? memcmp(a, b, CF_MIN(a_len, b_len)) : 0;

    return order ? order : (a_len > b_len) - (a_len < b_len);
}

int cf_order_rows(const cf_vector *a, uint32_t a_row, const cf_vector *b, uint32_t b_row)
{
    size_t a_len, b_len;
    const uint8_t *a_at = cf_vector_at(a, a_row, &a_len), *b_at = cf_vector_at(b, b_row, &b_len);

    if (!cf_type_width(a->type))
        return cf_order_bytes(a_at, a_len, b_at, b_len);
    cf_i128 a_key = cf_order_key(a->type, a_at), b_key = cf_order_key(b->type, b_at);
    return (a_key > b_key) - (a_key < b_key);
}

INLINE cf_key_span narrow_extremes(lane kind, const void *values, const uint8_t *validity,
                                   size_t first, size_t end, uint32_t *nans)
{
    int64_t low = INT64_MAX, high = INT64_MIN, nan_count = 0;

    for (size_t i = first; i < end; i++) {
        int64_t key = narrow_key(kind, values, i);
        int64_t nan =
            (kind == F32 && key > FLOAT32_INFINITY) || (kind == F64 && key > FLOAT64_INFINITY);
        int64_t absent = -(nan | (validity && !cf_bit_get(validity, i)));
        int64_t for_low = (key & ~absent) | (INT64_MAX & absent);
        int64_t for_high = (key & ~absent) | (INT64_MIN & absent);
        nan_count += nan;
        low = CF_MIN(low, for_low);
        high = CF_MAX(high, for_high);
    }
    *nans = (uint32_t)nan_count;
    return (cf_key_span){low + bias(kind), high + bias(kind)};
}

/* Most decimals fit their low halves, which a vector unit can compare. Returns whether all do. */
INLINE bool small_extremes(const uint8_t *values, size_t first, size_t end, cf_key_span *out)
{
    int64_t low = INT64_MAX, high = INT64_MIN, spill = 0;

    for (size_t i = first; i < end; i++) {
        int64_t half0, half1;
        memcpy(&half0, values + 16 * i, 8);
        memcpy(&half1, values + 16 * i + 8, 8);
        spill |= half1 ^ (half0 >> 63);
        low = CF_MIN(low, half0);
        high = CF_MAX(high, half0);
    }
    *out = (cf_key_span){low, high};
    return spill == 0;
}

INLINE cf_key_span wide_extremes(const cf_i128 *values, const uint8_t *validity, size_t first,
                                 size_t end)
{
    cf_key_span span;

    if (!validity && small_extremes((const uint8_t *)values, first, end, &span))
        return span;
    span = (cf_key_span){I128_MAX, -I128_MAX - 1};
    for (size_t i = first; i < end; i++) {
        if (values[i] >= span.low && values[i] <= span.high)
            continue;
        if (validity && !cf_bit_get(validity, i))
            continue;
        span.low = CF_MIN(span.low, values[i]);
        span.high = CF_MAX(span.high, values[i]);
    }
    return span;
}

INLINE cf_key_span extremes(const cf_vector *values, size_t first, size_t end, uint32_t *nans)
{
    const uint8_t *validity = values->nulls ? values->validity : NULL;

    switch (lane_of(values->type)) {
#define X(kind)                                                                                    \
    case kind:                                                                                     \
        return validity ? narrow_extremes(kind, values->values, validity, first, end, nans)        \
                        : narrow_extremes(kind, values->values, NULL, first, end, nans);
        NARROW_LANES(X)
#undef X
    default:
        *nans = 0;
        return wide_extremes(values->values, validity, first, end);
    }
}

INLINE size_t length_of(const cf_vector *values, uint32_t row)
{
    return (size_t)(values->offsets[row + 1] - values->offsets[row]);
}

/* The first eight bytes as a number that sorts as they do. It reads into the vector's slack. */
INLINE uint64_t head_of(const cf_vector *values, uint32_t row)
{
    static const uint64_t masks[9] = {0,          0xff,         0xffff,         0xffffff,
                                      0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                      UINT64_MAX};
    uint64_t head;

    memcpy(&head, (const uint8_t *)values->values + values->offsets[row], sizeof head);
    return __builtin_bswap64(head & masks[CF_MIN(length_of(values, row), 8)]);
}

/* Orders two strings whose heads are equal. */
INLINE int compare_tails(const cf_vector *a, uint32_t a_row, const cf_vector *b, uint32_t b_row)
{
    size_t a_len = length_of(a, a_row), b_len = length_of(b, b_row);

    if (a_len <= 8 || b_len <= 8)
        return (a_len > b_len) - (a_len < b_len);
    return cf_order_bytes((const uint8_t *)a->values + a->offsets[a_row] + 8, a_len - 8,
                          (const uint8_t *)b->values + b->offsets[b_row] + 8, b_len - 8);
}

bool cf_order_extreme_rows(const cf_vector *values, uint32_t first, uint32_t count, uint32_t *least,
                           uint32_t *greatest)
{
    uint32_t row = first, end = first + count;

    while (row < end && cf_vector_is_null(values, row))
        row++;
    if (row == end)
        return false;
    uint64_t low = head_of(values, row), high = low;
    *least = *greatest = row;
    for (row++; row < end; row++) {
        uint64_t head = head_of(values, row);
        if ((head > low && head < high) || cf_vector_is_null(values, row))
            continue;
        if (head < low || (head == low && compare_tails(values, row, values, *least) < 0)) {
            low = head;
            *least = row;
        }
        if (head > high || (head == high && compare_tails(values, row, values, *greatest) > 0)) {
            high = head;
            *greatest = row;
        }
    }
    return true;
}

INLINE void narrow_select(lane kind, const void *restrict values, size_t count, cf_key_span span,
                          uint8_t *restrict hits)
{
    int64_t low = (int64_t)(span.low - bias(kind)), high = (int64_t)(span.high - bias(kind));

    for (size_t i = 0; i < count; i++) {
        int64_t key = narrow_key(kind, values, i);
        hits[i] = (key >= low) & (key <= high);
    }
}

/* Tests value - low <= high - low in halves, since no vector unit compares 128 bits. */
INLINE void wide_select(const uint8_t *restrict values, size_t count, cf_key_span span,
                        uint8_t *restrict hits)
{
    cf_u128 low = (cf_u128)span.low, reach = (cf_u128)span.high - low;
    uint64_t low0 = (uint64_t)low, low1 = (uint64_t)(low >> 64);
    uint64_t reach0 = (uint64_t)reach, reach1 = (uint64_t)(reach >> 64);

    for (size_t i = 0; i < count; i++) {
        uint64_t half0, half1;
        memcpy(&half0, values + 16 * i, 8);
        memcpy(&half1, values + 16 * i + 8, 8);
        uint64_t above0 = half0 - low0, above1 = half1 - low1 - (half0 < low0);
        hits[i] = (above1 < reach1) | ((above1 == reach1) & (above0 <= reach0));
    }
}

INLINE void select_hits(const cf_vector *values, cf_key_span span, uint8_t *hits)
{
    switch (lane_of(values->type)) {
#define X(kind)                                                                                    \
    case kind:                                                                                     \
        narrow_select(kind, values->values, values->count, span, hits);                            \
        break;
        NARROW_LANES(X)
#undef X
    default:
        wide_select(values->values, values->count, span, hits);
    }
}

typedef struct kernels {
    cf_key_span (*extremes)(const cf_vector *values, size_t first, size_t end, uint32_t *nans);
    void (*select)(const cf_vector *values, cf_key_span span, uint8_t *hits);
} kernels;

/* The same loops, compiled for one instruction set. */
#define KERNELS(level, LEVEL)                                                                      \
    static CF_TARGET_##LEVEL cf_key_span level##_extremes(const cf_vector *values, size_t first,   \
                                                          size_t end, uint32_t *nans)              \
    {                                                                                              \
        return extremes(values, first, end, nans);                                                 \
    }                                                                                              \
    static CF_TARGET_##LEVEL void level##_select(const cf_vector *values, cf_key_span span,        \
                                                 uint8_t *hits)                                    \
    {                                                                                              \
        select_hits(values, span, hits);                                                           \
    }

#define CF_TARGET_PORTABLE
KERNELS(portable, PORTABLE)
#if CF_SIMD_X86
KERNELS(avx2, AVX2)
KERNELS(avx512, AVX512)
#endif

static const kernels by_level[CF_SIMD_LEVELS] = {
    [CF_SIMD_PORTABLE] = {portable_extremes, portable_select},
#if CF_SIMD_X86
    [CF_SIMD_AVX2] = {avx2_extremes, avx2_select},
    [CF_SIMD_AVX512] = {avx512_extremes, avx512_select},
#endif
};

cf_key_span cf_order_extremes(const cf_vector *values, uint32_t first, uint32_t count,
                              uint32_t *nans)
{
    return by_level[cf_simd_level()].extremes(values, first, (size_t)first + count, nans);
}

/* Turns a byte for each of `count` rows into whole words of bits. */
static void pack_hits(uint8_t *hits, size_t count, uint64_t *bits)
{
    size_t padded = (count + 63) / 64 * 64;

    memset(hits + count, 0, padded - count);
    for (size_t i = 0; i < padded / 8; i++) {
        uint64_t eight;
        memcpy(&eight, hits + 8 * i, sizeof eight);
        /* The product gathers the low bit of each byte in its top byte. */
        ((uint8_t *)bits)[i] = (uint8_t)(eight * UINT64_C(0x0102040810204080) >> 56);
    }
}

void cf_order_select(const cf_vector *values, cf_key_span span, uint64_t *bits)
{
    cf_key_span limits = cf_order_limits(values->type);
    uint8_t hits[CF_PAGE_ROWS];

    span = (cf_key_span){CF_MAX(span.low, limits.low), CF_MIN(span.high, limits.high)};
    if (span.low <= span.high)
        by_level[cf_simd_level()].select(values, span, hits);
    else
        memset(hits, 0, values->count);
    pack_hits(hits, values->count, bits);
}

void cf_order_select_from(const cf_vector *values, const cf_vector *limits, uint32_t limit,
                          uint64_t *bits)
{
    uint64_t limit_head = head_of(limits, limit);
    uint8_t hits[CF_PAGE_ROWS];

    for (uint32_t row = 0; row < values->count; row++) {
        uint64_t head = head_of(values, row);
        hits[row] = head > limit_head;
        if (head == limit_head)
            hits[row] = compare_tails(values, row, limits, limit) >= 0;
    }
    pack_hits(hits, values->count, bits);
}
