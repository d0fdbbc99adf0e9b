#include "src/format/text/guess.h"

#include <string.h>

#define GROUPED_DIGITS 48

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
           number->precision <= 6 && !number->padded;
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

/* The bytes of the mark that may group digits here, or 0. */
static size_t group_mark(const char *text, size_t len)
{
    static const char *const marks[] = {",", ".", "'", " ", "\u00a0", "\u202f", "\u2019"};

    for (size_t i = 0; i < CF_COUNT(marks); i++)
        if (strlen(marks[i]) <= len && memcmp(text, marks[i], strlen(marks[i])) == 0)
            return strlen(marks[i]);
    return 0;
}

static size_t count_digits(const char *text, size_t len)
{
    size_t count = 0;

    while (count < len && text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

/* The traits of a number such as 1,234,567.50, in any country's marks; else 0. */
static uint32_t grouped_traits(const char *text, size_t len, cf_guess *out)
{
    size_t sign = text[0] == '-', at = sign + count_digits(text + sign, len - sign), kept = at,
           groups = 0;
    const char *mark = text + at;
    size_t width = group_mark(mark, len - at);
    char plain[GROUPED_DIGITS];

    if (at == sign || at > sign + 3 || text[sign] == '0' || !width || len > sizeof plain)
        return 0;
    memcpy(plain, text, at);
    for (; len - at >= width + 3 && !memcmp(text + at, mark, width) &&
           count_digits(text + at + width, len - at - width) == 3;
         at += width + 3, groups++, kept += 3)
        memcpy(plain + kept, text + at + width, 3);
    bool fraction = at < len, comma = fraction ? text[at] == ',' : *mark == '.';
    if (!groups ||
        (fraction && (!cf_is_any_of(text[at], ",.") || text[at] == *mark || at + 1 == len ||
                      at + 1 + count_digits(text + at + 1, len - at - 1) < len)))
        return 0;
    /* These are as likely a telephone number and a network address. */
    if (!fraction && (*mark == ' ' || (*mark == '.' && groups == 3)))
        return CF_IS_TEXT | CF_IS_GROUPED;
    memcpy(plain + kept, text + at, len - at);
    cf_number_scan(plain, kept + len - at, comma ? ',' : '.', &out->number);
    uint32_t traits = number_traits(comma, out) | CF_IS_GROUPED;
    if (!fraction && !cf_is_any_of(*mark, ",."))
        return traits;
    return traits | (comma ? CF_HAS_COMMA | CF_SURE_COMMA : CF_HAS_POINT | CF_SURE_POINT);
}

void cf_guess_as_thousands(cf_guess *guess)
{
    bool comma = guess->traits & CF_HAS_POINT;

    guess->number.scale = 0;
    guess->number.point = false;
    guess->traits = (guess->traits & (CF_IS_BARE | CF_IS_DOUBTFUL)) | number_traits(comma, guess) |
                    CF_IS_GROUPED |
                    (comma ? CF_HAS_COMMA | CF_SURE_COMMA : CF_HAS_POINT | CF_SURE_POINT);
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
    if (!traits)
        traits = grouped_traits(text, len, out);
    return traits ? traits : CF_IS_TEXT;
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
