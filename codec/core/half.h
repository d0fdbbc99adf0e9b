/* IEEE 754 binary16, as its bits. */
#ifndef CF_HALF_H
#define CF_HALF_H
#include <math.h>
#include <stdint.h>
#include <string.h>

static inline float cf_half_to_float(uint16_t half)
{
    uint32_t bits = (uint32_t)(half & 0x7fff) << 13;
    float value;

    if (bits >= 0x7c00U << 13)
        bits |= 0x7f800000;
    memcpy(&value, &bits, sizeof value);
    if (bits < 0x7f800000)
        value *= 0x1p112F;
    return half >> 15 ? -value : value;
}

/* The nearest, and of two the even one. */
static inline uint16_t cf_half_from_double(double value)
{
    unsigned sign = signbit(value) ? 0x8000 : 0;
    double size = fabs(value);

    if (!(size < 65520))
        return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    return (uint16_t)(sign |
                      (unsigned)(((exponent + 14) << 10) + lrint(ldexp(size, 10 - exponent))));
}

/* The number of fewest digits that reads back as it, which has at most five. */
float cf_half_shortest(uint16_t half);
#endif
