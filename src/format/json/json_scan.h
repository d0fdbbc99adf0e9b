/* Finds where a JSON number or a plain string ends. Both scans read a word at a time, so the text
 * must be followed by CF_SLACK readable bytes. */
#ifndef CF_FORMAT_JSON_SCAN_H
#define CF_FORMAT_JSON_SCAN_H
#include "codec/text/digits.h"

CF_INLINE const char *cf_json_past_digits(const char *at)
{
    for (;; at += 8) {
        uint64_t stops = cf_nondigits(cf_get_word(at) ^ CF_ZERO_DIGITS);
        if (stops)
            return at + __builtin_ctzll(stops) / 8;
    }
}

/* The end of the number that starts here, or NULL. A bracket must follow somewhere. */
CF_INLINE const char *cf_json_past_number(const char *at)
{
    const char *digits = at + (*at == '-');

    at = cf_json_past_digits(digits);
    if (at == digits || (*digits == '0' && at > digits + 1))
        return NULL;
    if (*at == '.') {
        digits = at + 1;
        at = cf_json_past_digits(digits);
    }
    if (at > digits && (*at | 0x20) == 'e') {
        digits = at + 1 + (at[1] == '+' || at[1] == '-');
        at = cf_json_past_digits(digits);
    }
    return at > digits ? at : NULL;
}

/* The first quote, backslash or control character, or else a place from `end` on. */
CF_INLINE const char *cf_json_past_plain(const char *at, const char *end)
{
    const uint64_t ones = 0x0101010101010101;

    for (; at < end; at += 8) {
        uint64_t word = cf_get_word(at);
        /* Flipping one bit puts the quote next to the controls, and keeps them below it. */
        uint64_t low = (word ^ 2 * ones) - ('"' - 1) * ones, slashes = (word ^ '\\' * ones) - ones;
        uint64_t found = (low | slashes) & ~word & ones << 7;
        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
    return at;
}
#endif
