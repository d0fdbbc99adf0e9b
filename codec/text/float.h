/* Between binary floats and decimal digits. The common range has exact integer arithmetic here;
 * the rest goes to the C++ library. */
#ifndef CF_FLOAT_H
#define CF_FLOAT_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* digits * 10^exponent, where digits is zero or does not end in one. */
typedef struct cf_shortest {
    uint64_t digits;
    int exponent;
} cf_shortest;

/* In these, `single` says that the value is, or is to be, a float32. */
cf_shortest cf_float_shortest_any(double magnitude, bool single);
/* The nearest float to a valid number with no sign. Returns false if that is infinite, or is zero
 * and should not be. */
bool cf_float_read(const char *text, size_t len, bool single, double *out);

#define CF_FIVES 28
extern const uint64_t cf_powers_of_five[CF_FIVES];

/* Drops `count` final zeros if there are so many; `power` is ten to that. It does not branch, since
 * the zeros of short decimals follow no pattern. */
static inline void cf_shortest_trim(cf_shortest *number, uint64_t power, int count)
{
    uint64_t fewer = number->digits / power, exact = -(uint64_t)(fewer * power == number->digits);

    number->digits ^= (number->digits ^ fewer) & exact;
    number->exponent += count & (int)exact;
}

static inline cf_shortest cf_shortest_of(uint64_t digits, int exponent)
{
    cf_shortest shortest = {digits, exponent};

    if (digits % 10 == 0 && digits) {
        for (; shortest.digits % 100000000 == 0; shortest.digits /= 100000000)
            shortest.exponent += 8;
        cf_shortest_trim(&shortest, 10000, 4);
        cf_shortest_trim(&shortest, 100, 2);
        cf_shortest_trim(&shortest, 10, 1);
    }
    return shortest;
}

/* The fewest digits that read back as a finite value, and the nearest of those; the sign is lost.
 *
 * With the value as m / 2^q, scale by the 10^k that makes the interval that rounds to it between
 * 1 and 10 wide. That holds at most one multiple of ten, which is the answer; failing that, the
 * nearest integer is. The interval's ends are odd multiples of a half, so never candidates. */
static inline __attribute__((always_inline)) cf_shortest cf_float_shortest(double value,
                                                                           bool single)
{
    const unsigned width = single ? 23 : 52;
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);
    if (bits << 1 == 0)
        return cf_shortest_of(0, 0);
    uint64_t fraction = bits << 12 >> (64 - width), m = fraction | 1ULL << width;
    unsigned q = 1023 + width - (unsigned)(bits >> 52 & 0x7ff);
    /* A power of two has a lopsided interval, which matters once it has many digits. */
    if (q - 1 >= 89 || (fraction == 0 && q > width + 8))
        return cf_float_shortest_any(__builtin_fabs(value), single);

    unsigned k = (q * 315653 >> 20) + 1, shift = q - k + 1;
    uint64_t half_width = cf_powers_of_five[k], one = 1ULL << shift;
    unsigned __int128 scaled = (unsigned __int128)(2 * m) * half_width;
    uint64_t whole = (uint64_t)(scaled >> (shift & 63)), part = (uint64_t)scaled & (one - 1);
    uint64_t top = whole + ((part + half_width) >> shift);
    uint64_t below = whole + (uint64_t)(((int64_t)part - (int64_t)half_width) >> shift);
    uint64_t tens = top / 10, nearest = whole + (part + (whole & 1) > one / 2);
    uint64_t shorter = tens * 10 > below;

    return cf_shortest_of(nearest ^ ((nearest ^ tens) & -shorter), (int)shorter - (int)k);
}

#ifdef __cplusplus
}
#endif
#endif
