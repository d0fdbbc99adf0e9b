/* The Gregorian calendar, extended to every year that an int64 of seconds reaches. It has a year 0.
 *
 * Both conversions count years from March, which puts the leap day last, and use the cycle of 400
 * years. */
#ifndef CF_CALENDAR_H
#define CF_CALENDAR_H
#include <stdbool.h>
#include <stdint.h>

#define CF_DAY_SECONDS 86400
#define CF_CYCLE_DAYS 146097
/* From 0000-03-01 to 1970-01-01. */
#define CF_EPOCH_DAYS 719468

typedef struct cf_civil {
    int64_t year;
    unsigned month, day; /* from 1 */
} cf_civil;

/* Rounds down; the divisor is positive. */
static inline int64_t cf_floor_div(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static inline bool cf_civil_is_valid(cf_civil date)
{
    static const uint8_t lengths[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    if (date.month - 1 >= 12 || date.day - 1 >= lengths[date.month - 1])
        return false;
    return date.month != 2 || date.day != 29 || date.year % (date.year % 100 ? 4 : 400) == 0;
}

/* Days since 1970 of a valid date. */
static inline int64_t cf_civil_to_days(cf_civil date)
{
    int64_t year = date.year - (date.month <= 2), cycle = cf_floor_div(year, 400);
    unsigned years = (unsigned)(year - cycle * 400), months = (date.month + 9) % 12;
    unsigned days = years * 365 + years / 4 - years / 100 + (153 * months + 2) / 5 + date.day - 1;

    return cycle * CF_CYCLE_DAYS + days - CF_EPOCH_DAYS;
}

static inline cf_civil cf_civil_from_days(int64_t days)
{
    int64_t cycle = cf_floor_div(days + CF_EPOCH_DAYS, CF_CYCLE_DAYS);
    unsigned quarters = 4 * (unsigned)(days + CF_EPOCH_DAYS - cycle * CF_CYCLE_DAYS) + 3;
    unsigned century = quarters / CF_CYCLE_DAYS, in_century = quarters % CF_CYCLE_DAYS | 3;
    unsigned years = century * 100 + in_century / 1461, in_year = in_century % 1461 / 4;
    unsigned months = (5 * in_year + 2) / 153;
    cf_civil date = {cycle * 400 + years + (months >= 10), months < 10 ? months + 3 : months - 9,
                     in_year - (153 * months + 2) / 5 + 1};

    return date;
}
#endif
