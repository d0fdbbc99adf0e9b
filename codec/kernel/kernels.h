/* The inner loops of the page codec, built once for each instruction set.
 *
 * Invariants: every table gives the same results; kernels check nothing, so their callers do;
 * pointers need only the alignment of their type; arithmetic wraps. */
#ifndef CF_KERNELS_H
#define CF_KERNELS_H
#include "codec/core/simd.h"
#include "codec/core/type.h"

#define CF_CHUNK 1024

/* The least and greatest of some values, compared as signed. */
typedef struct cf_min_max {
    int64_t min, max;
} cf_min_max;

typedef struct cf_kernels {
    /* One whole chunk, at a width from 1 to 64; unpack_wide takes up to 127. */
    void (*pack)(const uint64_t *values, uint64_t base, unsigned width, uint8_t *body);
    void (*unpack)(const uint8_t *body, unsigned width, uint64_t base, uint64_t *values);
    void (*unpack_wide)(const uint8_t *body, unsigned width, cf_u128 base, cf_u128 *values);

    uint64_t (*hash)(const uint8_t *bytes, size_t len); /* XXH3-64 */
    cf_min_max (*span)(const uint64_t *values, size_t count);
    size_t (*count_runs)(const uint64_t *values, size_t count);
    /* The bytes of signed values as text, each with a sign if negative and `least` digits or more.
     */
    size_t (*count_digits)(const uint64_t *values, size_t count, unsigned least);
    /* The lengths sum to `count`. Writes up to 7 values more. */
    void (*repeat)(const uint64_t *values, const uint64_t *lengths, size_t count, uint64_t *out);
    /* Between 64-bit values and those of `size` bytes: 1, 2, 4 or 16. load returns false if a
     * value does not fit. */
    bool (*load)(const void *from, size_t size, bool is_signed, size_t count, uint64_t *values);
    void (*store)(const uint64_t *values, size_t count, size_t size, void *to);
    /* The byte at bit `shift` of each value less `base`, and the way back. */
    void (*take_plane)(const uint64_t *values, size_t count, uint64_t base, unsigned shift,
                       uint8_t *plane);
    void (*add_plane)(const uint8_t *plane, size_t count, unsigned shift, uint64_t *values);
    /* Between the bits of floats of `size` bytes and their product with `scale`, rounded. */
    void (*scale_floats)(const uint64_t *bits, size_t count, size_t size, double scale,
                         uint64_t *digits);
    void (*unscale_floats)(uint64_t *values, size_t count, size_t size, double scale);
} cf_kernels;

extern const cf_kernels cf_kernels_portable, cf_kernels_avx2, cf_kernels_avx512;

static inline const cf_kernels *cf_kernels_in_use(void)
{
#if CF_SIMD_X86
    static const cf_kernels *const tables[CF_SIMD_LEVELS] = {&cf_kernels_portable, &cf_kernels_avx2,
                                                             &cf_kernels_avx512};
    return tables[cf_simd_level()];
#else
    return &cf_kernels_portable;
#endif
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");
#endif
