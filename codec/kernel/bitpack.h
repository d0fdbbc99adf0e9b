/* Bit packing of a chunk: up to CF_CHUNK values, each stored as its distance from a base.
 *
 * Invariants: a body takes exactly cf_bitpack_size bytes, and nothing outside it is read or
 * written; every kernel gives the same bytes; sums wrap. A whole chunk is interleaved for SIMD
 * (see kernel/lanes.h), and a shorter one is a plain stream of bits. Widths from 65 to 127 are
 * two bodies, the low 64 bits and then the rest. Width 128 is a copy, and ignores the base. */
#ifndef CF_BITPACK_H
#define CF_BITPACK_H
#include "codec/kernel/kernels.h"

static inline unsigned cf_bit_width(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline unsigned cf_bit_width_wide(cf_u128 value)
{
    return value >> 64 ? 64 + cf_bit_width((uint64_t)(value >> 64)) : cf_bit_width((uint64_t)value);
}

static inline size_t cf_bitpack_size(size_t count, unsigned width)
{
    return (count * width + 7) / 8;
}

/* Every value less `base` must fit in `width` bits. */
void cf_bitpack(const uint64_t *values, size_t count, uint64_t base, unsigned width, uint8_t *body);
void cf_bitpack_wide(const cf_u128 *values, size_t count, cf_u128 base, unsigned width,
                     uint8_t *body);

/* Return 0, or -EBADMSG if the count or the width is too large or `len` is not their size. */
int cf_bitunpack(const uint8_t *body, size_t len, size_t count, uint64_t base, unsigned width,
                 uint64_t *values);
int cf_bitunpack_wide(const uint8_t *body, size_t len, size_t count, cf_u128 base, unsigned width,
                      cf_u128 *values);
#endif
