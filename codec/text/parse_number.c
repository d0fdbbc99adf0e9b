/* Numbers: scanning their text, and finding their equal in each type. */
#include <errno.h>
#include <math.h>
#include <strings.h>

#include "codec/text/digits.h"
#include "codec/text/float.h"

/* Far outside every type, and small enough that sums of scales cannot overflow. */
#define SCALE_MAX 1000000000
/* So many digits always fit 64 bits. */
#define WORD_DIGITS 19

CF_INLINE bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* Adds a run of digits to *sum, which wraps, and returns the run's end. */
CF_INLINE const char *take_digits(const char *at, const char *end, uint64_t *sum)
{
    uint64_t value = *sum;

    for (; end - at >= 8; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word ^= CF_ZERO_DIGITS;
        if (cf_nondigits(word))
            break;
        value = value * CF_E8 + cf_value_of_eight(word);
    }
    for (; at < end && is_digit(*at); at++)
        value = value * 10 + (uint64_t)(*at - '0');
    *sum = value;
    return at;
}

/* Reads digits that overflowed a word again, and returns how many were dropped. */
static int64_t take_many_digits(const char *at, const char *end, cf_number *out)
{
    int64_t dropped = 0;

    out->digits = 0;
    for (; at < end; at++) {
        if (!is_digit(*at))
            continue;
        if (out->digits < cf_powers_of_ten[CF_DECIMAL_DIGITS - 1]) {
            out->digits = out->digits * 10 + (unsigned)(*at - '0');
        } else {
            dropped++;
            out->inexact |= *at != '0';
        }
    }
    out->dropped = dropped > 0;
    return dropped;
}

static bool scan_exponent(const char *at, const char *end, int64_t *out)
{
    int64_t value = 0;

    if ((*at++ | 0x20) != 'e' || at == end)
        return false;
    bool negative = *at == '-';
    at += negative || *at == '+';
    if (at == end)
        return false;
    for (; at < end && is_digit(*at); at++)
        value = CF_MIN(value * 10 + (*at - '0'), INT64_MAX / 16);
    *out = negative ? -value : value;
    return at == end;
}

bool cf_number_scan(const char *text, size_t len, char point, cf_number *out)
{
    uint64_t sum = 0;
    int64_t places = 0, exponent = 0;

    if (len == 0)
        return false;
    *out = (cf_number){.negative = *text == '-', .plus = *text == '+'};
    const char *end = text + len, *first = text + (out->negative || out->plus);
    const char *at = take_digits(first, end, &sum);
    int64_t whole = at - first;
    out->padded = whole > 1 && *first == '0';
    if (at < end && *at == point) {
        const char *fraction = at + 1;
        at = take_digits(fraction, end, &sum);
        places = at - fraction;
        out->point = true;
        out->bare = whole == 0 || places == 0;
    }
    out->exponent = at < end;
    if (whole + places == 0 || (at < end && !scan_exponent(at, end, &exponent)))
        return false;
    out->digits = sum;
    if (whole + places > WORD_DIGITS)
        places -= take_many_digits(first, at, out);
    out->scale = (int32_t)CF_MAX(-SCALE_MAX, CF_MIN(places - exponent, SCALE_MAX));
    out->precision = out->digits ? cf_digits_count(out->digits) : 0;
    return true;
}

int cf_number_floor(const cf_number *number, int scale, cf_i128 *out)
{
    int64_t raise = (int64_t)scale - number->scale;
    cf_u128 digits = number->digits;
    bool inexact = number->inexact;

    if (digits && raise + number->precision > CF_DECIMAL_DIGITS)
        return -ERANGE;
    if (raise < -CF_DECIMAL_DIGITS) {
        inexact = digits != 0;
        digits = 0;
    } else if (raise < 0) {
        inexact |= digits % cf_powers_of_ten[-raise] != 0;
        digits /= cf_powers_of_ten[-raise];
    } else if (digits) {
        digits *= cf_powers_of_ten[raise];
    }
    *out = number->negative ? -(cf_i128)digits - inexact : (cf_i128)digits;
    return inexact;
}

static bool prints_as(double magnitude, bool single, cf_shortest wanted)
{
    cf_shortest got = cf_float_shortest(magnitude, single);

    return got.digits == wanted.digits && got.exponent == wanted.exponent;
}

/* The float that prints as `wanted`, if there is one. */
static bool find_float(cf_shortest wanted, bool single, double *out)
{
    char text[48];
    unsigned power = (unsigned)(wanted.exponent < 0 ? -wanted.exponent : wanted.exponent);

    /* Rounding twice is nearly always right, and printing the guess proves whether it was. */
    if (wanted.exponent <= 0 && power < CF_FIVES) {
        long double divisor = (long double)(int64_t)cf_powers_of_five[power] * (1 << power);
        double guess = (double)((long double)wanted.digits / divisor);
        *out = single ? (float)guess : guess;
        if (prints_as(*out, single, wanted))
            return true;
    }
    char *end = cf_put_digits(text, wanted.digits, 1);
    *end++ = 'e';
    *end++ = wanted.exponent < 0 ? '-' : '+';
    end = cf_put_digits(end, power, 1);
    return cf_float_read(text, (size_t)(end - text), single, out) &&
           prints_as(*out, single, wanted);
}

static bool number_to_float(const cf_number *number, bool single, double *out)
{
    cf_u128 digits = number->digits;
    int exponent = -number->scale;

    *out = 0;
    for (; digits >> 64 && digits % 10 == 0; digits /= 10)
        exponent++;
    if (number->inexact || digits >> 64 ||
        (digits && !find_float(cf_shortest_of((uint64_t)digits, exponent), single, out)))
        return false;
    *out = number->negative ? -*out : *out;
    return true;
}

bool cf_number_to_double(const cf_number *number, double *out)
{
    /* Fifteen digits always survive, and dividing two exact doubles rounds correctly. */
    if (number->precision > 15 || (unsigned)number->scale > 18)
        return number_to_float(number, false, out);
    double magnitude =
        (double)(int64_t)number->digits / (double)(int64_t)cf_power_of_ten((unsigned)number->scale);
    *out = number->negative ? -magnitude : magnitude;
    return true;
}

static void store_float(double number, cf_type type, void *value)
{
    float narrow = (float)number;

    if (type.kind == CF_FLOAT32)
        memcpy(value, &narrow, sizeof narrow);
    else
        memcpy(value, &number, sizeof number);
}

int cf_number_store(const cf_number *number, cf_type type, void *value)
{
    cf_i128 integer;
    double real;

    if (!cf_type_is_float(type)) {
        bool exact = cf_number_floor(number, type.scale, &integer) == 0;
        return exact && cf_integer_store(integer, type, value) ? 0 : -ERANGE;
    }
    if (type.kind == CF_FLOAT32 ? !number_to_float(number, true, &real)
                                : !cf_number_to_double(number, &real))
        return -ERANGE;
    store_float(real, type, value);
    return 0;
}

int cf_parse_number(const char *text, size_t len, cf_type type, void *value)
{
    cf_number number;
    double real;

    if (cf_number_scan(text, len, '.', &number))
        return cf_number_store(&number, type, value);
    if (!cf_parse_nonfinite(text, len, &real))
        return -EINVAL;
    if (!cf_type_is_float(type))
        return -ERANGE;
    store_float(real, type, value);
    return 0;
}

bool cf_parse_nonfinite(const char *text, size_t len, double *out)
{
    size_t sign = len && (*text == '-' || *text == '+');
    const char *word = text + sign;

    len -= sign;
    if (len == 3 && strncasecmp(word, "nan", len) == 0)
        *out = NAN;
    else if ((len == 3 || len == 8) && strncasecmp(word, "infinity", len) == 0)
        *out = *text == '-' ? -INFINITY : INFINITY;
    else
        return false;
    return true;
}

int cf_parse_rounded(const char *text, size_t len, cf_type type, double *out)
{
    cf_number number;

    if (!cf_number_scan(text, len, '.', &number))
        return cf_parse_nonfinite(text, len, out) ? 0 : -EINVAL;
    size_t sign = number.negative || number.plus;
    if (!cf_float_read(text + sign, len - sign, type.kind == CF_FLOAT32, out))
        *out = number.digits && (int64_t)number.precision > number.scale ? INFINITY : 0;
    *out = number.negative ? -*out : *out;
    return 0;
}
