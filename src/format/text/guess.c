#include "src/format/text/guess.h"

#include <string.h>

static bool is_null_word(const char *text, size_t len)
{
    static const char *const words[] = {"NA", "N/A", "NULL", "null", "#N/A", "\\N"};

    for (size_t i = 0; len <= 4 && i < CF_COUNT(words); i++)
        if (strlen(words[i]) == len && memcmp(words[i], text, len) == 0)
            return true;
    return false;
}

/* Whether a number has the form of 1,234. */
static bool may_be_grouped(const cf_number *number)
{
    return !number->exponent && number->scale == 3 && number->precision >= 4 &&
           number->precision <= 6;
}

static uint32_t number_traits(bool comma, cf_guess *out)
{
    const cf_number *number = &out->number;
    uint32_t traits = CF_IS_NUMBER;
    int64_t whole;

    if (number->padded || number->plus)
        traits |= CF_IS_PADDED;
    if (number->exponent)
        traits |= CF_HAS_EXPONENT;
    if (number->point)
        traits |= comma ? CF_HAS_COMMA : CF_HAS_POINT;
    if (number->point && !may_be_grouped(number))
        traits |= comma ? CF_SURE_COMMA : CF_SURE_POINT;
    if (!cf_number_to_double(number, &out->real))
        traits |= CF_NO_DOUBLE;
    if ((number->scale != 0 || number->precision > 18) &&
        cf_number_store(number, (cf_type){.kind = CF_INT64}, &whole) < 0)
        traits |= CF_NO_INT64;
    return traits;
}

/* Which decimal mark a number with several marks implies. Four groups between points may as well
 * be a network address. */
static uint32_t implied_mark(char first, char last, size_t marks, size_t last_digits)
{
    if (first != last)
        return last == '.' ? CF_SURE_POINT : last == ',' ? CF_SURE_COMMA : 0;
    if (last_digits != 3 || marks == 1)
        return 0;
    return last == ',' ? CF_SURE_POINT : last == '.' && marks != 3 ? CF_SURE_COMMA : 0;
}

/* The traits of text that looks like 1,234,567.50, in any country's marks; else 0. */
static uint32_t grouped_traits(const char *text, size_t len)
{
    size_t at = text[0] == '-', digits = 0, groups = 0;
    char first = 0, last = 0;

    for (; at < len; at++) {
        if (text[at] >= '0' && text[at] <= '9') {
            digits++;
            continue;
        }
        if (!cf_is_any_of(text[at], ",.' ") || digits == 0 || digits > 3 || (groups && digits != 3))
            return 0;
        last = text[at];
        if (groups++ == 0)
            first = last;
        digits = 0;
    }
    if (!digits || groups == 0 || (groups == 1 && digits != 3))
        return 0;
    return CF_IS_GROUPED | implied_mark(first, last, groups, digits);
}

static uint32_t traits_of(const char *text, size_t len, cf_guess *out)
{
    if (cf_number_scan(text, len, '.', &out->number))
        return number_traits(false, out);
    if (len == 0 || is_null_word(text, len))
        return CF_IS_NULL_WORD;
    if (cf_parse_bool(text, len, &out->truth))
        return CF_IS_BOOL;
    if (cf_parse_nonfinite(text, len, &out->real))
        return CF_IS_NUMBER | CF_IS_NONFINITE | CF_NO_INT64;
    /* A list may well start or end with a comma. */
    if (cf_number_scan(text, len, ',', &out->number) && !out->number.bare)
        return number_traits(true, out);
    uint32_t traits = cf_guess_moment(text, len, out);
    return traits ? traits : CF_IS_TEXT | grouped_traits(text, len);
}

void cf_guess_of(const char *text, size_t len, bool trim, cf_guess *out)
{
    bool empty = len == 0;

    for (; trim && len && *text == ' '; len--)
        text++;
    while (trim && len && text[len - 1] == ' ')
        len--;
    out->text = text;
    out->len = len;
    out->traits = empty ? CF_IS_EMPTY : traits_of(text, len, out);
}
