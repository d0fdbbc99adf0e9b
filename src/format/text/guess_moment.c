/* Dates and times as people write them. */
#include <string.h>
#include <strings.h>

#include "src/format/text/guess.h"

#define HOUR (3600 * 1000000000LL)

typedef struct cursor {
    const char *at, *end;
} cursor;

static size_t left(const cursor *in)
{
    return (size_t)(in->end - in->at);
}

static bool take_word(cursor *in, const char *word, size_t len)
{
    if (left(in) < len || strncasecmp(in->at, word, len) != 0)
        return false;
    in->at += len;
    return true;
}

static bool take(cursor *in, char byte)
{
    if (!left(in) || *in->at != byte)
        return false;
    in->at++;
    return true;
}

/* Returns how many digits there were, but takes at most five. */
static unsigned take_digits(cursor *in, unsigned *value)
{
    unsigned count = 0;

    for (*value = 0; count < 5 && left(in) && *in->at >= '0' && *in->at <= '9'; count++)
        *value = *value * 10 + (unsigned)(*in->at++ - '0');
    return count;
}

static bool take_small(cursor *in, unsigned *value)
{
    unsigned count = take_digits(in, value);

    return count == 1 || count == 2;
}

/* From 1, or 0 if no English month is named here. */
static unsigned take_month(cursor *in)
{
    static const char *const names[] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};

    if (left(in) < 3 || *in->at < 'A')
        return 0;
    for (unsigned i = 0; i < CF_COUNT(names); i++) {
        if (take_word(in, names[i], strlen(names[i])))
            return i + 1;
        if (take_word(in, names[i], 3)) {
            if (i == 8)
                take_word(in, "t", 1);
            take(in, '.');
            return i + 1;
        }
    }
    return 0;
}

static uint32_t set_date(cf_civil date, cf_guess *out)
{
    if (!cf_civil_is_valid(date))
        return 0;
    out->moment.days = out->mdy_days = cf_civil_to_days(date);
    out->moment.has_date = true;
    return CF_IS_RESPELT;
}

/* A date whose year comes last. Where the month is in digits, `either` says that it may be first.
 */
static uint32_t take_year(cursor *in, unsigned day, unsigned month, bool either, cf_guess *out)
{
    unsigned year, digits = take_digits(in, &year);

    if ((digits != 2 && digits != 4) || (digits == 4 && year == 0))
        return 0;
    uint32_t mdy = either ? set_date((cf_civil){year, day, month}, out) : 0;
    int64_t mdy_days = out->mdy_days;
    uint32_t dmy = set_date((cf_civil){year, month, day}, out);
    if (!dmy && !mdy)
        return 0;
    if (digits == 2)
        return CF_SHORT_YEAR;
    if (mdy)
        out->mdy_days = mdy_days;
    /* 6.1.7601 is a version. The first and the last year stand for "always" in databases. */
    bool likely = !either || (year >= 1000 && year < 2300) || year == 1 || year == 9999;
    return CF_IS_RESPELT | (likely ? 0 : CF_IS_DOUBTFUL) | (dmy ? 0 : CF_NOT_DMY) |
           (mdy || !either ? 0 : CF_NOT_MDY);
}

/* Mar 1, 2024. */
static uint32_t take_month_first(cursor *in, cf_guess *out)
{
    unsigned day, month = take_month(in);

    if (!month || !take(in, ' ') || !take_small(in, &day))
        return 0;
    take(in, ',');
    return take(in, ' ') ? take_year(in, day, month, false, out) : 0;
}

/* What follows the first number and its mark in 1/3/2024, 1.3.2024 or 1 Mar 2024. */
static uint32_t take_after_day(cursor *in, unsigned day, char mark, cf_guess *out)
{
    if (mark == '.' && take(in, ' '))
        mark = ' ';
    unsigned month = take_month(in);
    if (month) {
        if (mark == ' ')
            take(in, ',');
        return take(in, mark) ? take_year(in, day, month, false, out) : 0;
    }
    if (mark == ' ' || !take_small(in, &month) || !take(in, mark))
        return 0;
    uint32_t traits = take_year(in, day, month, true, out);
    if (!(traits & CF_IS_RESPELT))
        return traits;
    if (mark != '.')
        return traits | CF_NEEDS_ORDER;
    return (traits & ~(CF_NOT_DMY | CF_NOT_MDY)) | CF_IS_DOTTED |
           (traits & CF_NOT_DMY ? CF_DOTTED_NOT_DMY : 0) |
           (traits & CF_NOT_MDY ? CF_DOTTED_NOT_MDY : 0);
}

static uint32_t take_date(cursor *in, cf_guess *out)
{
    unsigned first, month, day, digits = take_digits(in, &first);

    if (digits == 0)
        return take_month_first(in, out);
    if (digits == 4 && take(in, '/') && take_small(in, &month) && take(in, '/') &&
        take_small(in, &day))
        return set_date((cf_civil){first, month, day}, out);
    if (digits > 2 || !left(in) || !cf_is_any_of(*in->at, "/-. "))
        return 0;
    char mark = *in->at++;
    return take_after_day(in, first, mark, out);
}

/* Returns false if there is no time, and sets *plain if it has neither seconds nor AM or PM. */
static bool take_time(cursor *in, cf_moment *moment, bool *plain)
{
    size_t len = cf_moment_time(in->at, left(in), moment);
    cursor rest = {in->at + len, in->end};

    *in = rest;
    *plain = len == 4;
    take(&rest, ' ');
    bool afternoon = take_word(&rest, "PM", 2);
    if (!len || (!afternoon && !take_word(&rest, "AM", 2)))
        return len;
    if (moment->nanos < HOUR || moment->nanos >= 13 * HOUR)
        return false;
    moment->nanos = moment->nanos % (12 * HOUR) + (afternoon ? 12 * HOUR : 0);
    *in = rest;
    *plain = false;
    return true;
}

static uint32_t take_time_of_day(cursor *in, cf_moment *moment)
{
    bool plain;

    if (!left(in))
        return CF_IS_DATE;
    take(in, ',');
    if ((!take(in, ' ') && !take_word(in, "T", 1)) || !take_time(in, moment, &plain))
        return 0;
    if (!left(in))
        return CF_IS_STAMP;
    take(in, ' ');
    moment->has_zone = take_word(in, "UTC", 3) || take_word(in, "GMT", 3);
    if (!moment->has_zone)
        in->at += cf_moment_zone(in->at, left(in), moment);
    return moment->has_zone && !left(in) ? CF_IS_ZONED : 0;
}

uint32_t cf_guess_moment(const char *text, size_t len, cf_guess *out)
{
    cf_moment *moment = &out->moment;
    cursor in = {text, text + len};
    bool plain;

    *moment = (cf_moment){0};
    out->mdy_days = 0;
    if (take_time(&in, moment, &plain))
        return left(&in) ? 0 : CF_IS_CLOCK | (plain ? CF_IS_DOUBTFUL : 0);
    *moment = (cf_moment){0};
    in.at = text + cf_moment_date(text, len, moment);
    out->mdy_days = moment->days;
    uint32_t traits = moment->has_date ? (moment->far ? CF_IS_DOUBTFUL : 0) : take_date(&in, out);
    uint32_t class = moment->has_date ? take_time_of_day(&in, moment) : 0;
    if (!class)
        return 0;
    if (traits & CF_SHORT_YEAR)
        return CF_IS_TEXT | CF_SHORT_YEAR;
    cf_i128 nanos = cf_moment_nanos(moment);
    return traits | class | (nanos < INT64_MIN || nanos > INT64_MAX ? CF_NO_NANOS : 0);
}
