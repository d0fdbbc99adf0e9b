#include "src/query/predicate/literal.h"

#include <math.h>
#include <string.h>

#include "codec/text/parse.h"

#define NANO_PLACES 9

static bool read_float(const char *text, size_t len, cf_type type, cf_literal *out)
{
    double wide;

    if (cf_parse_rounded(text, len, type, &wide) < 0)
        return false;
    float narrow = (float)wide;
    const void *value = type.kind == CF_FLOAT32 ? (const void *)&narrow : &wide;
    *out = (cf_literal){cf_order_key(type, value), true};
    return true;
}

static cf_literal beyond_every_value(bool negative)
{
    cf_i128 far = (cf_i128)cf_powers_of_ten[CF_DECIMAL_DIGITS];

    return (cf_literal){negative ? -far : far, false};
}

static bool read_exact_number(const char *text, size_t len, cf_type type, cf_literal *out)
{
    cf_number number;
    double special;

    if (cf_parse_nonfinite(text, len, &special)) {
        *out = beyond_every_value(!isnan(special) && special < 0);
        return true;
    }
    if (!cf_number_scan(text, len, '.', &number))
        return false;
    int rc = cf_number_floor(&number, type.scale, &out->floor);
    out->exact = rc == 0;
    if (rc < 0)
        *out = beyond_every_value(number.negative);
    return true;
}

/* Zeroes the digits of a fraction past nanoseconds, and returns whether that lost anything. */
static bool drop_finer_digits(char *text, size_t len)
{
    const char *point = memchr(text, '.', len);
    size_t first = point ? (size_t)(point - text) + 1 : len;
    bool lost = false;

    for (size_t i = first; i < len && text[i] >= '0' && text[i] <= '9'; i++)
        if (i - first >= NANO_PLACES) {
            lost |= text[i] != '0';
            text[i] = '0';
        }
    return lost;
}

static bool read_moment(char *text, size_t len, cf_type type, cf_literal *out)
{
    bool finer = drop_finer_digits(text, len);
    cf_moment moment;

    /* A column without a zone does not say which instants its values are. */
    if (!cf_moment_scan(text, len, &moment) || moment.has_date == (type.kind == CF_TIME) ||
        (moment.has_zone && type.kind != CF_TIMESTAMPTZ))
        return false;
    cf_i128 nanos = cf_moment_nanos(&moment);
    cf_i128 tick = (cf_i128)cf_powers_of_ten[NANO_PLACES - type.scale];
    if (type.kind == CF_DATE && type.scale == 0)
        tick *= CF_DAY_SECONDS;
    *out = (cf_literal){nanos / tick - (nanos % tick < 0), !finer && nanos % tick == 0};
    return true;
}

static bool read_duration(const char *text, size_t len, cf_type type, cf_literal *out)
{
    cf_i128 nanos, tick = (cf_i128)cf_powers_of_ten[NANO_PLACES - type.scale];

    if (cf_parse_duration(text, len, &nanos) < 0)
        return false;
    *out = (cf_literal){nanos / tick - (nanos % tick < 0), nanos % tick == 0};
    return true;
}

bool cf_literal_read(char *text, size_t len, cf_type type, cf_literal *out)
{
    uint8_t truth;

    if (cf_type_is_float(type))
        return read_float(text, len, type, out);
    if (cf_type_is_number(type))
        return read_exact_number(text, len, type, out);
    if (type.kind == CF_DURATION)
        return read_duration(text, len, type, out);
    if (type.kind != CF_BOOL)
        return read_moment(text, len, type, out);
    if (!cf_parse_bool(text, len, &truth))
        return false;
    *out = (cf_literal){truth, true};
    return true;
}
