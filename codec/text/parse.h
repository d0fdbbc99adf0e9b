/* Text to values, exactly: nothing here rounds without saying so.
 *
 * Text is a pointer and a length, needs no NUL, and is never read past its end. Nothing is trimmed.
 * -EINVAL means that text is not of the kind asked for; -ERANGE, that the type has no equal. */
#ifndef CF_PARSE_H
#define CF_PARSE_H
#include "codec/core/calendar.h"
#include "codec/core/vector.h"

/* Adds the value that unescaped text spells to `out`, as its type. Any spelling of a value that the
 * type holds will do (1.50, 15e-1); a float must print as the same number. A nested value is
 * JSON, and `null` adds a null. Also -ENOMEM, -E2BIG. */
int cf_parse_value(const char *text, size_t len, cf_vector *out);
/* The same for a type of fixed width. `value` has room for that width and need not be aligned. */
int cf_parse_fixed(const char *text, size_t len, cf_type type, void *value);

/* ---- Numbers ---- */

/* A finite number as written. It is digits / 10^scale. */
typedef struct cf_number {
    cf_u128 digits;     /* the first 38 from the first that is not zero; trailing zeros stay */
    int32_t scale;      /* the places written, less the exponent and any digits dropped */
    uint32_t precision; /* how many `digits` has: 0 for zero */
    bool negative;
    bool plus;     /* has a + sign */
    bool padded;   /* has a needless leading zero, as 007 and 00.5 do */
    bool point;    /* has a decimal point */
    bool bare;     /* with no digit on one side of it */
    bool exponent; /* has an exponent */
    bool dropped;  /* has more than 38 digits */
    bool inexact;  /* and one of those beyond is not zero */
} cf_number;

extern const cf_u128 cf_powers_of_ten[CF_DECIMAL_DIGITS + 1];

/* Whether all the text is a number: a sign, digits around `point` ('.' or ','), an exponent. */
bool cf_number_scan(const char *text, size_t len, char point, cf_number *out);
/* The greatest integer that is at most number * 10^scale. Returns 0 if that is exact, 1 if not, and
 * -ERANGE if it needs more than 38 digits. */
int cf_number_floor(const cf_number *number, int scale, cf_i128 *out);
/* Stores the number as an integer, decimal or float type, or returns -ERANGE. */
int cf_number_store(const cf_number *number, cf_type type, void *value);
/* Whether the number survives a double, which is to say that *out prints as the same number. */
bool cf_number_to_double(const cf_number *number, double *out);

/* cf_parse_fixed for an integer, decimal or float type. */
int cf_parse_number(const char *text, size_t len, cf_type type, void *value);
/* Whether the text is nan, inf or infinity, in any case, with or without a sign. */
bool cf_parse_nonfinite(const char *text, size_t len, double *out);
/* Rounds to the nearest value of a float type: an infinity or zero beyond its range. */
int cf_parse_rounded(const char *text, size_t len, cf_type type, double *out);
/* true or false, in any case. */
bool cf_parse_bool(const char *text, size_t len, uint8_t *out);

/* ---- Dates and times ---- */

/* Start from a zeroed one. Fields of parts that are absent stay zero. */
typedef struct cf_moment {
    int64_t days;   /* since 1970 */
    int64_t nanos;  /* since midnight */
    int32_t offset; /* seconds east of UTC */
    uint8_t scale;  /* the least of 0, 3, 6 and 9 places that holds the fraction */
    bool has_date, has_time, has_zone;
    bool far; /* the year has a sign or more than four digits */
} cf_moment;

/* Each reads its part from the start of the text, and returns the bytes taken, or 0 if none fits.
 *     date: 2024-03-01     time: 9:05, 09:05:07, 09:05:07.25     zone: Z, +01, +0130, -01:30 */
size_t cf_moment_date(const char *text, size_t len, cf_moment *moment);
size_t cf_moment_time(const char *text, size_t len, cf_moment *moment);
size_t cf_moment_zone(const char *text, size_t len, cf_moment *moment);
/* Whether all the text is a date, a time, or both around a space or T and then perhaps a zone. */
bool cf_moment_scan(const char *text, size_t len, cf_moment *out);
/* Nanoseconds since 1970 UTC, or since midnight if there is no date. */
cf_i128 cf_moment_nanos(const cf_moment *moment);
/* Stores it as a date or time type. A date is its midnight; only timestamptz takes a zone, and it
 * needs one. */
int cf_moment_store(const cf_moment *moment, cf_type type, void *value);

/* An ISO 8601 duration in weeks, days, hours, minutes and seconds. Returns 0, -EINVAL or -ERANGE.
 */
int cf_parse_duration(const char *text, size_t len, cf_i128 *nanos);

/* ---- Bytes ---- */

/* The length of the longest prefix that is whole, valid UTF-8: `len` if all of it is. */
size_t cf_utf8_prefix(const void *text, size_t len);
/* Appends the bytes that \x and hex digits spell. */
int cf_parse_hex(const char *text, size_t len, cf_buf *out);
#endif
