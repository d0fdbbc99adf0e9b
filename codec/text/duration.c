#include "codec/text/duration.h"

#include <errno.h>

#include "codec/text/digits.h"

#define NANOS_SCALE 9

char *cf_duration_put(char *to, int64_t ticks, unsigned scale)
{
    uint64_t size = (uint64_t)cf_magnitude(ticks), second = cf_power_of_ten(scale);
    uint64_t seconds = size / second, fraction = size % second;

    to = stpcpy(to, ticks < 0 ? "-PT" : "PT");
    if (seconds >= 3600)
        to = stpcpy(cf_put_digits(to, seconds / 3600, 1), "H");
    if (seconds / 60 % 60)
        to = stpcpy(cf_put_digits(to, seconds / 60 % 60, 1), "M");
    if (size && seconds % 60 == 0 && fraction == 0)
        return to;
    to = cf_put_digits(to, seconds % 60, 1);
    if (fraction) {
        to = cf_put_digits(stpcpy(to, "."), fraction, scale);
        while (to[-1] == '0')
            to--;
    }
    return stpcpy(to, "S");
}

/* Adds a number of units to *nanos. */
static int add_part(const char *text, size_t len, int64_t unit_seconds, cf_i128 *nanos)
{
    cf_number number;
    cf_i128 part;

    if (!cf_number_scan(text, len, memchr(text, ',', len) ? ',' : '.', &number) || number.exponent)
        return -EINVAL;
    if (cf_number_floor(&number, NANOS_SCALE, &part) != 0 || cf_magnitude(part) >> 100)
        return -ERANGE;
    *nanos += part * unit_seconds;
    return 0;
}

int cf_parse_duration(const char *text, size_t len, cf_i128 *nanos)
{
    /* Years and months have no fixed length. */
    static const char units[] = "wdthms";
    static const int64_t seconds[] = {7 * CF_DAY_SECONDS, CF_DAY_SECONDS, 0, 3600, 60, 1};
    const char *end = text + len, *at = text + (len && (*text == '-' || *text == '+'));
    const char *next = units, *clock = strchr(units, 't');

    *nanos = 0;
    if (end - at < 3 || (*at++ | 0x20) != 'p' || (end[-1] | 0x20) == 't')
        return -EINVAL;
    for (; at < end; at++) {
        const char *start = at;
        while (at < end && *at < 'A')
            at++;
        const char *unit = at < end ? strchr(next, *at | 0x20) : NULL;
        if (!unit || (unit > clock && next <= clock) || (unit == clock && at > start))
            return -EINVAL;
        int rc =
            unit == clock ? 0 : add_part(start, (size_t)(at - start), seconds[unit - units], nanos);
        if (rc < 0)
            return rc;
        next = unit + 1;
    }
    *nanos = *text == '-' ? -*nanos : *nanos;
    return 0;
}
