/* Counting, reading and writing decimal digits, and the integers behind fixed-width values.
 *
 * Writers return the end of their text, and may scribble on the 8 bytes after it. */
#ifndef CF_DIGITS_H
#define CF_DIGITS_H
#include <string.h>

#include "codec/text/parse.h"

#define CF_INLINE static inline __attribute__((always_inline))
#define CF_E8 100000000U
#define CF_E16 10000000000000000U
#define CF_ZERO_DIGITS 0x3030303030303030U

/* The exponent is at most 19. */
CF_INLINE uint64_t cf_power_of_ten(unsigned exponent)
{
    return (uint64_t)cf_powers_of_ten[exponent];
}

CF_INLINE cf_u128 cf_magnitude(cf_i128 value)
{
    cf_u128 sign = (cf_u128)(value >> 127);

    return ((cf_u128)value ^ sign) - sign;
}

/* Zero has one digit. 1233 / 4096 is just under the logarithm of 2. */
CF_INLINE unsigned cf_digits_count(cf_u128 value)
{
    uint64_t high = (uint64_t)(value >> 64), low = (uint64_t)value | 1;

    if (high) {
        unsigned least = (128 - (unsigned)__builtin_clzll(high)) * 1233 >> 12;
        return least + (value >= cf_powers_of_ten[least]);
    }
    unsigned least = (64 - (unsigned)__builtin_clzll(low)) * 1233 >> 12;
    return least + (low >= cf_power_of_ten(least));
}

CF_INLINE uint64_t cf_get_word(const char *text)
{
    uint64_t word;

    memcpy(&word, text, sizeof word);
    return word;
}

CF_INLINE void cf_put_word(char *to, uint64_t word)
{
    memcpy(to, &word, sizeof word);
}

/* Splits numbers below 100, at least 16 bits apart, into their two digits. */
CF_INLINE uint64_t cf_digits_of_pairs(uint64_t pairs, uint64_t tens_mask)
{
    uint64_t tens = pairs * 103 >> 10 & tens_mask;

    return (pairs << 8) - tens * (10 * 256 - 1);
}

/* The digits (0 to 9, not characters) of a value below 10^8, the first in the lowest byte. */
CF_INLINE uint64_t cf_digits_of_eight(uint32_t value)
{
    uint64_t fours = ((uint64_t)value << 32) - value / 10000 * ((10000ULL << 32) - 1);
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;

    return cf_digits_of_pairs((fours << 16) - hundreds * (100 * 65536 - 1), 0x000f000f000f000f);
}

/* The reverse. */
CF_INLINE uint64_t cf_value_of_eight(uint64_t digits)
{
    digits = (digits * (10 * 256 + 1) >> 8) & 0x00ff00ff00ff00ff;
    digits = (digits * (100 * 65536 + 1) >> 16) & 0x0000ffff0000ffff;
    return digits * ((10000ULL << 32) + 1) >> 32;
}

/* For eight characters xor CF_ZERO_DIGITS: a high bit in the first that is no digit, and perhaps in
 * later ones. */
CF_INLINE uint64_t cf_nondigits(uint64_t word)
{
    return ((word + 0x7676767676767676) | word) & 0x8080808080808080;
}

/* Writes the last 1 to 8 of eight digits. */
CF_INLINE char *cf_put_last_digits(char *to, uint64_t digits, unsigned count)
{
    cf_put_word(to, (digits | CF_ZERO_DIGITS) >> (64 - 8 * count));
    return to + count;
}

/* Writes a value below 10^8, padded with zeros to `least` digits, from 1 to 8. */
CF_INLINE char *cf_put_small(char *to, uint32_t value, unsigned least)
{
    uint64_t digits = cf_digits_of_eight(value);
    unsigned skip = (unsigned)__builtin_ctzll(digits | 1ULL << (64 - 8 * least)) & 56;

    cf_put_word(to, (digits | CF_ZERO_DIGITS) >> skip);
    return to + 8 - skip / 8;
}

/* The same for any value, with `least` from 1 to 40. */
char *cf_put_large(char *to, cf_u128 value, unsigned least);

CF_INLINE char *cf_put_digits(char *to, cf_u128 value, unsigned least)
{
    if (value < CF_E8 && least <= 8)
        return cf_put_small(to, (uint32_t)value, least);
    if (value >= CF_E16 || least > 8)
        return cf_put_large(to, value, least);
    to = cf_put_small(to, (uint32_t)((uint64_t)value / CF_E8), 1);
    return cf_put_last_digits(to, cf_digits_of_eight((uint32_t)((uint64_t)value % CF_E8)), 8);
}

/* How many of a date or time type's units make a day. */
CF_INLINE int64_t cf_day_ticks(cf_type type)
{
    if (type.kind == CF_DATE && type.scale == 0)
        return 1;
    return CF_DAY_SECONDS * (int64_t)cf_power_of_ten(type.scale);
}

/* A value of any fixed-width type but a float, as the integer it is stored as. */
CF_INLINE cf_i128 cf_integer_at(const void *values, size_t row, size_t width, bool is_unsigned)
{
    switch (width) {
    case 1:
        return is_unsigned ? ((const uint8_t *)values)[row] : ((const int8_t *)values)[row];
    case 2:
        return is_unsigned ? ((const uint16_t *)values)[row] : ((const int16_t *)values)[row];
    case 4:
        return is_unsigned ? (cf_i128)((const uint32_t *)values)[row]
                           : ((const int32_t *)values)[row];
    case 8:
        return is_unsigned ? (cf_i128)((const uint64_t *)values)[row]
                           : ((const int64_t *)values)[row];
    default:
        return ((const cf_i128 *)values)[row];
    }
}

/* Stores an integer as a fixed-width type but a float. Returns whether the type holds it. */
CF_INLINE bool cf_integer_store(cf_i128 integer, cf_type type, void *value)
{
    size_t width = cf_type_width(type);

    if (type.kind == CF_DECIMAL) {
        memcpy(value, &integer, 16);
        return cf_magnitude(integer) < cf_powers_of_ten[type.precision];
    }
    if (width == 8)
        memcpy(value, &integer, 8);
    else
        memcpy(value, &integer, width);
    if (cf_type_is_unsigned(type))
        return integer >> 8 * width == 0;
    return integer >> (8 * width - 1) == integer >> 127;
}
#endif
