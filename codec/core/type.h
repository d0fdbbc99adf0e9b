/* The types of values, and how each lies in memory. Kind numbers are part of the format. */
#ifndef CF_TYPE_H
#define CF_TYPE_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef __int128 cf_i128;
typedef unsigned __int128 cf_u128;

typedef enum cf_kind {
    CF_UNTYPED, /* no values yet; shows as a string */
    CF_NULL,    /* no values yet; shows as Arrow's null type */
    CF_BOOL,    /* one byte, 0 or 1 */
    CF_INT8,
    CF_INT16,
    CF_INT32,
    CF_INT64,
    CF_UINT8,
    CF_UINT16,
    CF_UINT32,
    CF_UINT64,
    CF_DECIMAL, /* cf_i128, unscaled */
    CF_FLOAT32,
    CF_FLOAT64,
    CF_DATE,        /* scale 0: int32 days; scale 3: int64 milliseconds, in whole days */
    CF_TIME,        /* since midnight: int32 at scale 0 or 3, int64 at 6 or 9 */
    CF_TIMESTAMP,   /* int64 since 1970 */
    CF_TIMESTAMPTZ, /* int64 since 1970 UTC */
    CF_STRING,
    CF_BINARY,
    CF_BLOB, /* never in a page; in a batch, laid out as binary */
    CF_KINDS
} cf_kind;

typedef struct cf_type {
    uint8_t kind;
    uint8_t precision; /* a decimal's digits, else 0 */
    uint8_t scale;     /* a decimal's places, or the places of a second (0, 3, 6, 9), else 0 */
} cf_type;

#define CF_DECIMAL_DIGITS 38
#define CF_TYPE_NAME_MAX 24

static inline bool cf_type_equal(cf_type a, cf_type b)
{
    return a.kind == b.kind && a.precision == b.precision && a.scale == b.scale;
}

static inline bool cf_type_is_valueless(cf_type type)
{
    return type.kind <= CF_NULL;
}

static inline bool cf_type_is_integer(cf_type type)
{
    return type.kind >= CF_INT8 && type.kind <= CF_UINT64;
}

static inline bool cf_type_is_unsigned(cf_type type)
{
    return type.kind >= CF_UINT8 && type.kind <= CF_UINT64;
}

static inline bool cf_type_is_float(cf_type type)
{
    return type.kind == CF_FLOAT32 || type.kind == CF_FLOAT64;
}

static inline bool cf_type_is_number(cf_type type)
{
    return type.kind >= CF_INT8 && type.kind <= CF_FLOAT64;
}

/* Bytes a value; 0 for types laid out as offsets and bytes, which the valueless ones are too. */
static inline size_t cf_type_width(cf_type type)
{
    static const uint8_t widths[CF_KINDS] = {0, 0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 16, 4, 8, 8, 8, 8, 8};

    if ((type.kind == CF_DATE && type.scale == 0) || (type.kind == CF_TIME && type.scale <= 3))
        return 4;
    return widths[type.kind];
}

/* Whether three bytes read from outside make a type. */
bool cf_type_is_valid(cf_type type);
/* Writes the name users see, such as decimal(7,2) or timestamp(ns), and returns `name`. */
const char *cf_type_name(cf_type type, char name[CF_TYPE_NAME_MAX]);
/* Returns 0 or -EINVAL. */
int cf_type_parse(const char *name, cf_type *out);
#endif
