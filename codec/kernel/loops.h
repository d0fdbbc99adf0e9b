/* Plain loops that the compiler vectorises for the includer's TARGET, and the table of all
 * kernels, named KERNELS. Follows lanes.h. */
#define XXH_INLINE_ALL
#include <xxhash.h>

TARGET static uint64_t hash(const uint8_t *bytes, size_t len)
{
    return XXH3_64bits(bytes, len);
}

TARGET static cf_min_max span(const uint64_t *values, size_t count)
{
    int64_t min = INT64_MAX, max = INT64_MIN;

    for (size_t i = 0; i < count; i++) {
        int64_t value = (int64_t)values[i];
        min = value < min ? value : min;
        max = value > max ? value : max;
    }
    return (cf_min_max){min, max};
}

TARGET static size_t count_runs(const uint64_t *values, size_t count)
{
    size_t runs = 1;

    for (size_t i = 1; i < count; i++)
        runs += values[i] != values[i - 1];
    return runs;
}

/* Counts the values that reach each power of ten in turn, until none does. */
TARGET static size_t count_digits(const uint64_t *values, size_t count, unsigned least)
{
    size_t sum = count * least, reaching = count;
    uint64_t power = 1;

    for (size_t i = 0; i < count; i++)
        sum += values[i] >> 63;
    for (unsigned digits = 1; digits < 19 && reaching; digits++) {
        power *= 10;
        if (digits < least)
            continue;
        reaching = 0;
        for (size_t i = 0; i < count; i++)
            reaching += values[i] + (power - 1) > 2 * (power - 1);
        sum += reaching;
    }
    return sum;
}

INLINE void store_copies(uint64_t *out, uint64_t value, size_t count)
{
    for (size_t i = 0; i < count; i += PER_VECTOR)
        store_vector(out + i, (v64){0} + value);
}

/* Overshooting a short run costs less than mispredicting its end. */
TARGET static void repeat(const uint64_t *values, const uint64_t *lengths, size_t count,
                          uint64_t *out)
{
    enum { STRIDE = 24 };

    for (size_t run = 0, done = 0; done < count; run++) {
        uint64_t value = values[run];
        size_t end = done + lengths[run];
        for (; done < end && done + STRIDE <= count; done += STRIDE)
            store_copies(out + done, value, STRIDE);
        for (; done < end; done += 8)
            store_copies(out + done, value, 8);
        done = end;
    }
}

INLINE bool load_wide(const uint64_t *restrict halves, size_t count, uint64_t *restrict values)
{
    uint64_t lost = 0;

    for (size_t i = 0; i < count; i++) {
        values[i] = halves[2 * i];
        lost |= halves[2 * i + 1] + (halves[2 * i] >> 63);
    }
    return lost == 0;
}

#define CONVERT(to, from)                                                                          \
    for (size_t i = 0; i < count; i++)                                                             \
    (to)[i] = (from)[i]

TARGET static bool load(const void *restrict from, size_t size, bool is_signed, size_t count,
                        uint64_t *restrict values)
{
    if (size == 16)
        return load_wide(from, count, values);
    if (size == 4 && is_signed)
        CONVERT(values, (const int32_t *)from);
    else if (size == 4)
        CONVERT(values, (const uint32_t *)from);
    else if (size == 2 && is_signed)
        CONVERT(values, (const int16_t *)from);
    else if (size == 2)
        CONVERT(values, (const uint16_t *)from);
    else if (is_signed)
        CONVERT(values, (const int8_t *)from); /* NOLINT(bugprone-signed-char-misuse): numbers */
    else
        CONVERT(values, (const uint8_t *)from);
    return true;
}

INLINE void store_wide(const uint64_t *values, size_t count, cf_i128 *to)
{
    size_t i = 0;

    for (; i + PER_VECTOR <= count; i += PER_VECTOR) {
        v64 low = load_vector(values + i);
        store_pairs(to + i, low, -(low >> 63));
    }
    for (; i < count; i++)
        to[i] = (int64_t)values[i];
}

TARGET static void store(const uint64_t *restrict values, size_t count, size_t size,
                         void *restrict to)
{
    if (size == 16)
        store_wide(values, count, to);
    else if (size == 4)
        CONVERT((uint32_t *)to, values);
    else if (size == 2)
        CONVERT((uint16_t *)to, values);
    else
        CONVERT((uint8_t *)to, values);
}

TARGET static void take_plane(const uint64_t *restrict values, size_t count, uint64_t base,
                              unsigned shift, uint8_t *restrict plane)
{
    for (size_t i = 0; i < count; i++)
        plane[i] = (uint8_t)((values[i] - base) >> shift);
}

TARGET static void add_plane(const uint8_t *restrict plane, size_t count, unsigned shift,
                             uint64_t *restrict values)
{
    for (size_t i = 0; i < count; i++)
        values[i] += (uint64_t)plane[i] << shift;
}

/* Adding 1.5 * 2^52 rounds a double below 2^51 and leaves the integer in its low bits. Unlike a
 * cast, that is defined for every input and has a vector form on every processor. */
#define ROUNDER 0x1.8p52
#define ROUNDER_BITS 0x4338000000000000U

typedef union pun64 {
    uint64_t bits;
    double real;
} pun64;

typedef union pun32 {
    uint32_t bits;
    float real;
} pun32;

INLINE uint64_t round_real(double real)
{
    /* The bits of a NaN that went through arithmetic differ between processors. */
    double bounded = __builtin_fabs(real) < 0x1p51 ? real : 0;

    return (pun64){.real = bounded + ROUNDER}.bits - ROUNDER_BITS;
}

INLINE double real_of(uint64_t digits)
{
    return (pun64){.bits = digits + ROUNDER_BITS}.real - ROUNDER;
}

TARGET static void scale_floats(const uint64_t *restrict bits, size_t count, size_t size,
                                double scale, uint64_t *restrict digits)
{
    for (size_t i = 0; size == 8 && i < count; i++)
        digits[i] = round_real((pun64){.bits = bits[i]}.real * scale);
    for (size_t i = 0; size == 4 && i < count; i++)
        digits[i] = round_real((pun32){.bits = (uint32_t)bits[i]}.real * scale);
}

TARGET static void unscale_floats(uint64_t *values, size_t count, size_t size, double scale)
{
    for (size_t i = 0; size == 8 && i < count; i++)
        values[i] = (pun64){.real = real_of(values[i]) / scale}.bits;
    for (size_t i = 0; size == 4 && i < count; i++)
        values[i] = (pun32){.real = (float)(real_of(values[i]) / scale)}.bits;
}

const cf_kernels KERNELS = {
    .pack = pack,
    .unpack = unpack,
    .unpack_wide = unpack_wide,
    .hash = hash,
    .span = span,
    .count_runs = count_runs,
    .count_digits = count_digits,
    .repeat = repeat,
    .load = load,
    .store = store,
    .take_plane = take_plane,
    .add_plane = add_plane,
    .scale_floats = scale_floats,
    .unscale_floats = unscale_floats,
};
