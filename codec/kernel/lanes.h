/* Bit packing of whole chunks, written once for vectors of any size.
 *
 * A body is a series of 64-byte rows, each of 16 lanes of 32 bits (widths up to 32) or 8 lanes
 * of 64 bits. Value i goes to lane i mod lanes, and each lane is filled from its lowest bit, row
 * after row. All lanes thus shift alike, and a vector of any size takes its part of a row.
 *
 * The includer defines TARGET, the vector types v32 and v64, and low_half, high_half, narrow
 * and store_pairs. */
#include <string.h>

#define INLINE TARGET static inline __attribute__((always_inline))

enum { ROW = 64, PARTS = ROW / sizeof(v64), PER_VECTOR = sizeof(v64) / 8 };

INLINE v64 load_vector(const void *from)
{
    v64 vector;

    memcpy(&vector, from, sizeof vector);
    return vector;
}

INLINE void store_vector(void *to, v64 vector)
{
    memcpy(to, &vector, sizeof vector);
}

INLINE void pack_lanes32(const uint64_t *values, uint64_t base, unsigned width, uint8_t *body)
{
    v32 word = {0};
    unsigned used = 0;

    for (size_t i = 0; i < CF_CHUNK; i += 16) {
        v32 next = narrow(load_vector(values + i), load_vector(values + i + PER_VECTOR));
        next -= (uint32_t)base;
        word |= next << used;
        used += width;
        if (used >= 32) {
            store_vector(body, (v64)word);
            body += ROW;
            used -= 32;
            word = next >> 1 >> (width - used - 1); /* in two steps, as 32 is too far for one */
        }
    }
}

INLINE void pack_lanes64(const uint64_t *values, uint64_t base, unsigned width, uint8_t *body)
{
    v64 word = {0};
    unsigned used = 0;

    for (size_t i = 0; i < CF_CHUNK; i += 8) {
        v64 next = load_vector(values + i) - base;
        word |= next << used;
        used += width;
        if (used >= 64) {
            store_vector(body, word);
            body += ROW;
            used -= 64;
            word = next >> 1 >> (width - used - 1);
        }
    }
}

TARGET static void pack(const uint64_t *values, uint64_t base, unsigned width, uint8_t *body)
{
    for (size_t part = 0; part < PARTS; part++) {
        if (width <= 32)
            pack_lanes32(values + part * PER_VECTOR * 2, base, width, body + part * sizeof(v64));
        else
            pack_lanes64(values + part * PER_VECTOR, base, width, body + part * sizeof(v64));
    }
}

/* Where unpacked values go. The mode is a constant wherever this is inlined. */
typedef struct sink {
    enum { TO_64, TO_128, TO_HIGH_HALVES } mode;
    void *values;
    uint64_t base_low, base_high;
    const uint8_t *low_halves;
} sink;

INLINE void emit(sink to, size_t index, v64 unpacked)
{
    v64 low = unpacked, high = {0};

    if (to.mode == TO_HIGH_HALVES) {
        low = load_vector(to.low_halves + index * 8);
        high = unpacked;
    }
    v64 sum = low + to.base_low;
    /* Not a comparison, which older processors lack for 64-bit lanes. */
    v64 carry = ((low & to.base_low) | ((low | to.base_low) & ~sum)) >> 63;
    if (to.mode == TO_64)
        store_vector((uint64_t *)to.values + index, sum);
    else
        store_pairs((cf_u128 *)to.values + index, sum, high + to.base_high + carry);
}

/* Wide values move so many bytes that waiting for memory is most of their cost, and the processor's
 * own prefetching stops at each page. */
INLINE void look_ahead(sink to, size_t index, size_t count, const uint8_t *row)
{
    enum { AHEAD = 2048 };

    if (to.mode == TO_64)
        return;
    __builtin_prefetch(row + AHEAD);
    for (size_t at = 0; to.mode == TO_HIGH_HALVES && at < count * 8; at += ROW)
        __builtin_prefetch(to.low_halves + index * 8 + at + AHEAD);
    for (size_t at = 0; at < count * 16; at += ROW)
        __builtin_prefetch((const uint8_t *)to.values + index * 16 + at + AHEAD, 1);
}

/* A value that lies in one row reads that row twice; the mask drops the second copy. */
INLINE void unpack_lanes32(const uint8_t *body, unsigned width, sink to)
{
    uint32_t mask = UINT32_MAX >> (32 - width);

    for (size_t i = 0, bit = 0; i < CF_CHUNK; i += 16, bit += width) {
        const uint8_t *first = body + bit / 32 * ROW, *last = body + (bit + width - 1) / 32 * ROW;
        unsigned down = bit % 32, up = (32 - down) % 32;
        look_ahead(to, i, 16, first);
        for (size_t part = 0; part < PARTS; part++) {
            v32 start = (v32)load_vector(first + part * sizeof(v64));
            v32 end = (v32)load_vector(last + part * sizeof(v64));
            v32 next = (start >> down | end << up) & mask;
            emit(to, i + part * 2 * PER_VECTOR, low_half(next));
            emit(to, i + (part * 2 + 1) * PER_VECTOR, high_half(next));
        }
    }
}

INLINE void unpack_lanes64(const uint8_t *body, unsigned width, sink to)
{
    uint64_t mask = UINT64_MAX >> (64 - width);

    for (size_t i = 0, bit = 0; i < CF_CHUNK; i += 8, bit += width) {
        const uint8_t *first = body + bit / 64 * ROW, *last = body + (bit + width - 1) / 64 * ROW;
        unsigned down = bit % 64, up = (64 - down) % 64;
        look_ahead(to, i, 8, first);
        for (size_t part = 0; part < PARTS; part++) {
            v64 start = load_vector(first + part * sizeof(v64));
            v64 end = load_vector(last + part * sizeof(v64));
            emit(to, i + part * PER_VECTOR, (start >> down | end << up) & mask);
        }
    }
}

INLINE void unpack_to(const uint8_t *body, unsigned width, sink to)
{
    if (width <= 32)
        unpack_lanes32(body, width, to);
    else
        unpack_lanes64(body, width, to);
}

TARGET static void unpack(const uint8_t *body, unsigned width, uint64_t base, uint64_t *values)
{
    unpack_to(body, width, (sink){TO_64, values, base, 0, NULL});
}

TARGET static void unpack_wide(const uint8_t *body, unsigned width, cf_u128 base, cf_u128 *values)
{
    uint64_t low = (uint64_t)base, high = (uint64_t)(base >> 64);

    if (width <= 64)
        unpack_to(body, width, (sink){TO_128, values, low, high, NULL});
    else
        unpack_to(body + CF_CHUNK * 8, width - 64, (sink){TO_HIGH_HALVES, values, low, high, body});
}
