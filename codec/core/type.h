/* The types of values, and how each lies in memory. Kind numbers are part of the format.
 *
 * A type is copied by value and never freed: what a nested one points to is interned. */
#ifndef CF_TYPE_H
#define CF_TYPE_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "codec/core/intern.h"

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
    CF_BLOB,     /* never in a page; in a batch, laid out as binary */
    CF_DURATION, /* int64 */
    CF_FLOAT16,  /* only inside a nested type */
    CF_LIST,     /* This and the next are nested: offsets and bytes, which cell.h reads. */
    CF_FIXED_LIST,
    CF_STRUCT,
    CF_MAP, /* a list of structs of a key and a value */
    CF_KINDS
} cf_kind;

typedef struct cf_type {
    uint8_t kind;
    uint8_t precision; /* a decimal's digits, else 0 */
    uint8_t scale;     /* a decimal's places, or the places of a second (0, 3, 6, 9), else 0 */
    const struct cf_nested *nested; /* NULL unless the kind is nested */
} cf_type;

/* A struct's field, a list's item, or a map's entry. */
typedef struct cf_child {
    const char *name;
    const char *zone; /* a timestamptz's zone name; empty means UTC */
    cf_type type;
    bool required;               /* never null */
    const cf_metadata *metadata; /* or NULL */
} cf_child;

typedef struct cf_nested {
    uint32_t count; /* of children: 1 unless it is a struct */
    uint32_t size;  /* the items of each fixed list, else 0 */
    uint32_t depth; /* 1 if no child is nested; a map's entries do not count */
    const cf_child *children;
    const char *name;
    /* The same without zones, metadata, or the names of items and entries. */
    const struct cf_nested *bare;
    cf_bytes stored;
} cf_nested;

#define CF_DECIMAL_DIGITS 38
#define CF_TYPE_NAME_MAX 24
#define CF_TYPE_DEPTH_MAX 32
#define CF_FIXED_LIST_MAX (1U << 24)

static inline cf_type cf_type_decimal(uint8_t precision, uint8_t scale)
{
    cf_type type = {CF_DECIMAL, precision, scale, NULL};
    return type;
}

/* Whether they hold the same values. Zones, metadata and the names of items do not count. */
static inline bool cf_type_equal(cf_type a, cf_type b)
{
    return a.kind == b.kind && a.precision == b.precision && a.scale == b.scale &&
           (a.nested == b.nested || (a.nested && b.nested && a.nested->bare == b.nested->bare));
}

static inline bool cf_type_is_nested(cf_type type)
{
    return type.kind >= CF_LIST;
}

static inline bool cf_type_is_list(cf_type type)
{
    return type.kind == CF_LIST || type.kind == CF_FIXED_LIST;
}

/* The type of a list's items, or of a map's entries. */
static inline cf_type cf_type_item(cf_type list)
{
    return list.nested->children[0].type;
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

/* The same, with float16. */
static inline bool cf_type_is_binary_float(cf_type type)
{
    return cf_type_is_float(type) || type.kind == CF_FLOAT16;
}

static inline bool cf_type_is_number(cf_type type)
{
    return type.kind >= CF_INT8 && type.kind <= CF_FLOAT64;
}

/* Whether its scale is the places of a second. */
static inline bool cf_type_has_clock(cf_type type)
{
    return (type.kind >= CF_TIME && type.kind <= CF_TIMESTAMPTZ) || type.kind == CF_DURATION;
}

/* Bytes a value; 0 for types laid out as offsets and bytes, which the valueless ones are too. */
static inline size_t cf_type_width(cf_type type)
{
    static const uint8_t widths[CF_KINDS] = {0, 0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 16,
                                             4, 8, 8, 8, 8, 8, 0, 0, 0, 8, 2};

    if ((type.kind == CF_DATE && type.scale == 0) || (type.kind == CF_TIME && type.scale <= 3))
        return 4;
    return widths[type.kind];
}

/* Makes a nested type from children, which are copied; their names and zones may be NULL. `size` is
 * for a fixed list. A map has one child, a struct of two fields. Returns 0, -ENOMEM, -E2BIG past
 * CF_TYPE_DEPTH_MAX or CF_FIXED_LIST_MAX, or -EINVAL: for a blob, a name that is not UTF-8, or
 * children that do not suit the kind. */
int cf_type_nest(cf_kind kind, const cf_child *children, size_t count, uint32_t size, cf_type *out);
/* The same with Arrow's usual names. */
int cf_type_list(cf_type item, cf_type *out);
int cf_type_map(cf_type key, cf_type value, cf_type *out);
/* The position of a struct's first field of this name, or -1, as for any other type. */
int cf_type_find(cf_type type, const char *name, size_t len);

/* A type's stored form. Decoding returns whether it is sound. */
void cf_type_encode(cf_type type, cf_buf *out);
bool cf_type_decode(cf_bytes *in, cf_type *out);
/* Whether what was read from outside makes a type. */
bool cf_type_is_valid(cf_type type);

/* The name users see, such as decimal(7,2) or list<int32>. Use the result: it lies in `name` unless
 * the type is nested, and then it may be of any length. */
const char *cf_type_name(cf_type type, char name[CF_TYPE_NAME_MAX]);
/* A column's type by name. Returns 0, -EINVAL or -ENOMEM. */
int cf_type_parse(const char *name, cf_type *out);
/* Appends the name of a nested type that is being made. */
void cf_type_spell(cf_kind kind, const cf_nested *nested, cf_buf *out);
#endif
