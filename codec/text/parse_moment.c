/* ISO 8601 dates, times and zones. */
#include <errno.h>

#include "codec/text/digits.h"

#define SECOND 1000000000LL
/* The years of an int64 of seconds have no more. */
#define YEAR_DIGITS_MAX 12

CF_INLINE unsigned digit(char c)
{
    return (unsigned char)(c - '0');
}

/* The two digits at `at`, or a number too large for any field. */
CF_INLINE unsigned pair(const char *text, size_t len, size_t at)
{
    if (at + 2 > len || digit(text[at]) > 9 || digit(text[at + 1]) > 9)
        return 100;
    return digit(text[at]) * 10 + digit(text[at + 1]);
}

CF_INLINE bool has(const char *text, size_t len, size_t at, char wanted)
{
    return at < len && text[at] == wanted;
}

CF_INLINE bool has_digit(const char *text, size_t len, size_t at)
{
    return at < len && digit(text[at]) <= 9;
}

size_t cf_moment_date(const char *text, size_t len, cf_moment *moment)
{
    if (len < 10)
        return 0;
    size_t sign = *text == '-' || *text == '+', at = sign + 4;
    unsigned century = pair(text, len, sign), years = pair(text, len, sign + 2);
    int64_t year = century * 100 + years;
    if (century > 99 || years > 99)
        return 0;
    for (; at < sign + YEAR_DIGITS_MAX && has_digit(text, len, at); at++)
        year = year * 10 + digit(text[at]);
    cf_civil date = {*text == '-' ? -year : year, pair(text, len, at + 1), pair(text, len, at + 4)};
    if (!cf_civil_is_valid(date) || text[at] != '-' || text[at + 3] != '-')
        return 0;
    moment->days = cf_civil_to_days(date);
    moment->has_date = true;
    moment->far = at != 4;
    return at + 6;
}

/* Reads the digits after the point, and returns their end. Those past the ninth must be zeros. */
static size_t take_fraction(const char *text, size_t len, size_t at, uint32_t *nanos)
{
    unsigned places = 0;

    for (; places < 9 && has_digit(text, len, at); places++)
        *nanos = *nanos * 10 + digit(text[at++]);
    *nanos *= (uint32_t)cf_power_of_ten(9 - places);
    while (has(text, len, at, '0'))
        at++;
    return at;
}

size_t cf_moment_time(const char *text, size_t len, cf_moment *moment)
{
    if (len < 4)
        return 0;
    size_t at = text[1] == ':' ? 1 : 2;
    unsigned hour = at == 1 ? digit(*text) : pair(text, len, 0);
    unsigned minute = pair(text, len, at + 1), second = 0;
    uint32_t nanos = 0;
    if (hour > (at == 1 ? 9U : 23U) || text[at] != ':' || minute > 59)
        return 0;
    at += 3;
    if (has(text, len, at, ':')) {
        second = pair(text, len, at + 1);
        at += 3;
        if (has(text, len, at, '.') && has_digit(text, len, at + 1))
            at = take_fraction(text, len, at + 1, &nanos);
    }
    if (second > 59 || has_digit(text, len, at))
        return 0;
    moment->nanos = (hour * 3600 + minute * 60 + second) * SECOND + nanos;
    moment->scale = nanos == 0 ? 0 : nanos % 1000000 == 0 ? 3 : nanos % 1000 == 0 ? 6 : 9;
    moment->has_time = true;
    return at;
}

size_t cf_moment_zone(const char *text, size_t len, cf_moment *moment)
{
    unsigned seconds = 0;
    size_t at = 1;

    if (has(text, len, 0, '+') || has(text, len, 0, '-')) {
        if (pair(text, len, 1) > 23)
            return 0;
        seconds = pair(text, len, 1) * 3600;
        at = 3;
        /* Zones from before standard time have seconds too. */
        size_t colon = has(text, len, at, ':');
        for (unsigned unit = 60; unit && has(text, len, at, ':') == colon; unit /= 60) {
            unsigned part = pair(text, len, at + colon);
            if (part > 59)
                break;
            seconds += part * unit;
            at += colon + 2;
        }
    } else if (!has(text, len, 0, 'Z') && !has(text, len, 0, 'z')) {
        return 0;
    }
    moment->offset = *text == '-' ? -(int32_t)seconds : (int32_t)seconds;
    moment->has_zone = true;
    return at;
}

bool cf_moment_scan(const char *text, size_t len, cf_moment *out)
{
    *out = (cf_moment){0};
    size_t at = cf_moment_date(text, len, out);
    if (at == 0)
        return len && cf_moment_time(text, len, out) == len;
    if (at == len)
        return true;
    if (text[at] != ' ' && (text[at] | 0x20) != 't')
        return false;
    at++;
    at += cf_moment_time(text + at, len - at, out);
    if (!out->has_time || at == len)
        return out->has_time;
    at += text[at] == ' ';
    return at < len && cf_moment_zone(text + at, len - at, out) == len - at;
}

cf_i128 cf_moment_nanos(const cf_moment *moment)
{
    return (cf_i128)moment->days * (CF_DAY_SECONDS * SECOND) +
           (moment->nanos - moment->offset * SECOND);
}

int cf_moment_store(const cf_moment *moment, cf_type type, void *value)
{
    int64_t nanos = moment->nanos - moment->offset * SECOND;
    /* Each divisor is a constant, which is several times faster. */
    int64_t ticks = type.scale == 6   ? nanos / 1000
                    : type.scale == 9 ? nanos
                    : type.scale == 3 ? nanos / 1000000
                                      : nanos / SECOND;

    if (moment->has_date == (type.kind == CF_TIME) ||
        moment->has_zone != (type.kind == CF_TIMESTAMPTZ))
        return -EINVAL;
    if (ticks * (int64_t)cf_power_of_ten(9 - type.scale) != nanos ||
        (type.kind == CF_DATE && nanos))
        return -ERANGE;
    cf_i128 total = (cf_i128)moment->days * cf_day_ticks(type) + ticks;
    return cf_integer_store(total, type, value) ? 0 : -ERANGE;
}
