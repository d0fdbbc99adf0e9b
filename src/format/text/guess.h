/* What one cell could be, before its column's type is known. */
#ifndef CF_FORMAT_GUESS_H
#define CF_FORMAT_GUESS_H
#include <string.h>

#include "codec/text/parse.h"

/* Traits of a value. Those of a column are the union of its values'. */
enum {
    /* The classes, of which a value has at most one. */
    CF_IS_TEXT = 1 << 0,
    CF_IS_BOOL = 1 << 1,
    CF_IS_NUMBER = 1 << 2,
    CF_IS_DATE = 1 << 3,
    CF_IS_CLOCK = 1 << 4,
    CF_IS_STAMP = 1 << 5,
    CF_IS_ZONED = 1 << 6,
    CF_CLASSES = (1 << 7) - 1,
    CF_VALUES = CF_CLASSES & ~CF_IS_TEXT,
    /* With no class: these are null unless the column is a string. */
    CF_IS_NULL_WORD = 1 << 7,
    CF_IS_EMPTY = 1 << 8,

    CF_IS_BARE = 1 << 9,      /* has a class and no quotes */
    CF_IS_PADDED = 1 << 10,   /* 007 or +5: a number only if the user says so */
    CF_IS_DOUBTFUL = 1 << 11, /* 3:16, or "42" in JSON: a value only if the column's type says so */

    CF_IS_NONFINITE = 1 << 12,
    CF_HAS_EXPONENT = 1 << 13,
    CF_NO_DOUBLE = 1 << 14,
    CF_NO_INT64 = 1 << 15,
    CF_HAS_POINT = 1 << 16,
    CF_HAS_COMMA = 1 << 17,
    /* The mark cannot be one that groups thousands, as those of 1.234 and 1,234 can. */
    CF_SURE_POINT = 1 << 18,
    CF_SURE_COMMA = 1 << 19,

    CF_NEEDS_ORDER = 1 << 20, /* of day and month */
    CF_NOT_DMY = 1 << 21,
    CF_NOT_MDY = 1 << 22,
    CF_IS_RESPELT = 1 << 23, /* a date that is not ISO */
    CF_NO_NANOS = 1 << 24,   /* beyond the range of timestamp(ns) */

    CF_SHORT_YEAR = 1 << 25, /* text, but worth a word in the report */
    CF_IS_GROUPED = 1 << 26, /* has marks between thousands, and the decimal mark that they imply */
    /* Does not fit the type that the column had. */
    CF_OUTGROWS = 1 << 27,

    /* Dots put the day first unless the user says otherwise, so they settle no order. */
    CF_IS_DOTTED = 1 << 28,
    CF_DOTTED_NOT_DMY = 1 << 29,
    CF_DOTTED_NOT_MDY = 1 << 30
};

typedef struct cf_guess {
    uint32_t traits;
    const char *text; /* without the spaces around it */
    size_t len;
    uint8_t truth;
    cf_number number;
    double real;      /* unless CF_NO_DOUBLE */
    cf_moment moment; /* day first, where that can be */
    int64_t mdy_days; /* month first, where that can be */
} cf_guess;

/* Spaces around the text are passed over if `trim` is set. */
void cf_guess_of(const char *text, size_t len, bool trim, cf_guess *out);
/* Whether the one mark of a number may be a decimal mark or group thousands, as in 1,234. */
static inline bool cf_guess_is_loose(uint32_t traits)
{
    return (traits & (CF_HAS_POINT | CF_HAS_COMMA)) && !(traits & (CF_SURE_POINT | CF_SURE_COMMA));
}

/* Reads such a number as thousands. */
void cf_guess_as_thousands(cf_guess *guess);
/* The part of cf_guess_of that knows dates and times. Returns the traits, or 0. */
uint32_t cf_guess_moment(const char *text, size_t len, cf_guess *out);

static inline bool cf_is_any_of(int byte, const char *set)
{
    return byte && strchr(set, byte);
}
#endif
