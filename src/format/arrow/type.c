#include "src/format/arrow/type.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIME_UNITS "smun"

/* The formats without parameters. A type is exported as the first that has it. */
static const struct {
    const char *format;
    cf_arrow_type is;
} plain[] = {
    {"n", {CF_ARROW_NULLS, 0, {.kind = CF_NULL}}},
    {"b", {CF_ARROW_BITS, 0, {.kind = CF_BOOL}}},
    {"c", {CF_ARROW_FIXED, 1, {.kind = CF_INT8}}},
    {"C", {CF_ARROW_FIXED, 1, {.kind = CF_UINT8}}},
    {"s", {CF_ARROW_FIXED, 2, {.kind = CF_INT16}}},
    {"S", {CF_ARROW_FIXED, 2, {.kind = CF_UINT16}}},
    {"i", {CF_ARROW_FIXED, 4, {.kind = CF_INT32}}},
    {"I", {CF_ARROW_FIXED, 4, {.kind = CF_UINT32}}},
    {"l", {CF_ARROW_FIXED, 8, {.kind = CF_INT64}}},
    {"L", {CF_ARROW_FIXED, 8, {.kind = CF_UINT64}}},
    {"f", {CF_ARROW_FIXED, 4, {.kind = CF_FLOAT32}}},
    {"g", {CF_ARROW_FIXED, 8, {.kind = CF_FLOAT64}}},
    {"e", {CF_ARROW_FIXED, 2, {.kind = CF_FLOAT32}}},
    {"tdD", {CF_ARROW_FIXED, 4, {.kind = CF_DATE}}},
    {"tdm", {CF_ARROW_FIXED, 8, {CF_DATE, .scale = 3}}},
    {"tts", {CF_ARROW_FIXED, 4, {.kind = CF_TIME}}},
    {"ttm", {CF_ARROW_FIXED, 4, {CF_TIME, .scale = 3}}},
    {"ttu", {CF_ARROW_FIXED, 8, {CF_TIME, .scale = 6}}},
    {"ttn", {CF_ARROW_FIXED, 8, {CF_TIME, .scale = 9}}},
    {"u", {CF_ARROW_OFFSETS, 4, {.kind = CF_STRING}}},
    {"U", {CF_ARROW_OFFSETS, 8, {.kind = CF_STRING}}},
    {"vu", {CF_ARROW_VIEWS, 16, {.kind = CF_STRING}}},
    {"z", {CF_ARROW_OFFSETS, 4, {.kind = CF_BINARY}}},
    {"Z", {CF_ARROW_OFFSETS, 8, {.kind = CF_BINARY}}},
    {"vz", {CF_ARROW_VIEWS, 16, {.kind = CF_BINARY}}},
    {"tDs", {CF_ARROW_FIXED, 8, {.kind = CF_DURATION}}},
    {"tDm", {CF_ARROW_FIXED, 8, {CF_DURATION, .scale = 3}}},
    {"tDu", {CF_ARROW_FIXED, 8, {CF_DURATION, .scale = 6}}},
    {"tDn", {CF_ARROW_FIXED, 8, {CF_DURATION, .scale = 9}}},
    {"+l", {CF_ARROW_LIST, 4, {.kind = CF_LIST}}},
    {"+L", {CF_ARROW_LIST, 8, {.kind = CF_LIST}}},
    {"+vl", {CF_ARROW_LIST_VIEW, 4, {.kind = CF_LIST}}},
    {"+vL", {CF_ARROW_LIST_VIEW, 8, {.kind = CF_LIST}}},
    {"+m", {CF_ARROW_LIST, 4, {.kind = CF_MAP}}},
    {"+s", {CF_ARROW_STRUCT, 0, {.kind = CF_STRUCT}}},
};

size_t cf_arrow_buffer_count(cf_arrow_layout layout)
{
    if (layout == CF_ARROW_OFFSETS || layout == CF_ARROW_LIST_VIEW)
        return 3;
    if (layout == CF_ARROW_STRUCT || layout == CF_ARROW_FIXED_LIST)
        return 1;
    return layout == CF_ARROW_NULLS ? 0 : 2;
}

cf_arrow_layout cf_arrow_layout_of(cf_type type)
{
    if (type.kind == CF_STRUCT || type.kind == CF_FIXED_LIST)
        return type.kind == CF_STRUCT ? CF_ARROW_STRUCT : CF_ARROW_FIXED_LIST;
    if (type.kind == CF_NULL || type.kind == CF_BOOL)
        return type.kind == CF_NULL ? CF_ARROW_NULLS : CF_ARROW_BITS;
    return type.nested ? CF_ARROW_LIST : cf_type_width(type) ? CF_ARROW_FIXED : CF_ARROW_OFFSETS;
}

int cf_arrow_too_deep(cf_error *err)
{
    return cf_fail(
        err, -EINVAL,
        "the type passes the limit of %d levels of nesting, or of %u items in a fixed list",
        CF_TYPE_DEPTH_MAX, CF_FIXED_LIST_MAX);
}

static int refuse(const char *format, cf_error *err)
{
    if (strncmp(format, "+u", 2) == 0)
        return cf_fail(err, -EINVAL,
                       "the type union cannot be stored; make it a struct, turn it into JSON text "
                       "or leave it out");
    if (strncmp(format, "+r", 2) == 0)
        return cf_fail(err, -EINVAL,
                       "the type run_end_encoded cannot be stored; decode the column");
    if (strncmp(format, "ti", 2) == 0)
        return cf_fail(err, -EINVAL,
                       "the type interval cannot be stored; cast the column to a duration, a "
                       "number or a string");
    return cf_fail(err, -EINVAL, "unknown Arrow type \"%.40s\"", format);
}

/* Reads up to `max` integers between commas, and returns how many; 0 if there is anything else. */
static size_t parse_numbers(const char *text, long *numbers, size_t max)
{
    for (size_t count = 0; count < max; count++) {
        char *end;
        numbers[count] = strtol(text, &end, 10);
        if (end == text || (*end && *end != ','))
            break;
        if (!*end)
            return count + 1;
        text = end + 1;
    }
    return 0;
}

static int parse_decimal(const char *format, cf_arrow_type *out, cf_error *err)
{
    long numbers[3] = {0, 0, 128};
    size_t count = parse_numbers(format + 2, numbers, 3);
    long precision = numbers[0], scale = numbers[1], bits = numbers[2];

    if (count < 2 || precision < 1 || (bits != 32 && bits != 64 && bits != 128 && bits != 256))
        return refuse(format, err);
    if (scale < 0 || scale > precision || scale > CF_DECIMAL_DIGITS)
        return cf_fail(err, -EINVAL,
                       "the type decimal(%ld,%ld) cannot be stored; cast the column to a scale "
                       "from 0 to its precision, and at most %d",
                       precision, scale, CF_DECIMAL_DIGITS);
    cf_type type = cf_type_decimal((uint8_t)CF_MIN(precision, CF_DECIMAL_DIGITS), (uint8_t)scale);
    *out = (cf_arrow_type){CF_ARROW_FIXED, (uint32_t)bits / 8, type};
    return 0;
}

static int parse_timestamp(const char *format, cf_arrow_type *out, cf_field *field, cf_error *err)
{
    const char *unit = format[2] ? strchr(TIME_UNITS, format[2]) : NULL;

    if (!unit || format[3] != ':')
        return refuse(format, err);
    const char *zone = format + 4;
    size_t len = strlen(zone);
    if (len > CF_ZONE_NAME_MAX)
        return cf_fail(err, -EINVAL, "the name of the time zone passes the limit of %d bytes",
                       CF_ZONE_NAME_MAX);
    for (size_t i = 0; i < len; i++)
        if (zone[i] < ' ' || zone[i] > '~')
            return cf_fail(err, -EINVAL, "the name of the time zone is not printable ASCII");
    memcpy(field->zone, zone, len + 1);
    uint8_t scale = (uint8_t)(3 * (strlen(TIME_UNITS) - strlen(unit)));
    *out =
        (cf_arrow_type){CF_ARROW_FIXED, 8, {len ? CF_TIMESTAMPTZ : CF_TIMESTAMP, .scale = scale}};
    return 0;
}

static bool parse_plain(const char *format, cf_arrow_type *out)
{
    for (size_t i = 0; i < CF_COUNT(plain); i++)
        if (strcmp(format, plain[i].format) == 0) {
            *out = plain[i].is;
            return true;
        }
    return false;
}

int cf_arrow_type_parse(const char *format, cf_arrow_type *out, cf_field *field, cf_error *err)
{
    long width = 0;
    int rc = 0;

    if (strncmp(format, "d:", 2) == 0)
        rc = parse_decimal(format, out, err);
    else if (strncmp(format, "ts", 2) == 0)
        rc = parse_timestamp(format, out, field, err);
    else if (strncmp(format, "w:", 2) == 0 && parse_numbers(format + 2, &width, 1) && width >= 0 &&
             width <= INT32_MAX)
        *out = (cf_arrow_type){CF_ARROW_FIXED_BYTES, (uint32_t)width, {.kind = CF_BINARY}};
    else if (strncmp(format, "+w:", 3) == 0 && parse_numbers(format + 3, &width, 1) && width >= 0 &&
             width <= INT32_MAX)
        *out = (cf_arrow_type){CF_ARROW_FIXED_LIST, (uint32_t)width, {.kind = CF_FIXED_LIST}};
    else if (!parse_plain(format, out))
        rc = refuse(format, err);
    if (rc == 0)
        field->type = out->type;
    return rc;
}

int cf_arrow_index_parse(const char *format, cf_arrow_type *out, cf_error *err)
{
    if (!parse_plain(format, out) || !cf_type_is_integer(out->type))
        return cf_fail(err, -EINVAL, "the indices of the dictionary are not integers");
    return 0;
}

cf_child cf_arrow_column(const cf_field *field)
{
    return (cf_child){field->name, field->zone, field->type, false, field->metadata};
}

const char *cf_arrow_zone(const cf_child *field)
{
    if (field->type.kind != CF_TIMESTAMPTZ)
        return "";
    return field->zone[0] ? field->zone : "UTC";
}

static const char *plain_format(cf_type type)
{
    for (size_t i = 0; i < CF_COUNT(plain); i++)
        if (plain[i].is.type.kind == type.kind && plain[i].is.type.scale == type.scale)
            return plain[i].format;
    return type.kind == CF_BLOB ? "Z" : type.kind == CF_FLOAT16 ? "e" : "u";
}

void cf_arrow_type_format(const cf_child *field, char format[CF_ARROW_FORMAT_MAX])
{
    cf_type type = field->type;

    if (type.kind == CF_DECIMAL)
        snprintf(format, CF_ARROW_FORMAT_MAX, "d:%d,%d", type.precision, type.scale);
    else if (type.kind == CF_FIXED_LIST)
        snprintf(format, CF_ARROW_FORMAT_MAX, "+w:%u", type.nested->size);
    else if (type.kind == CF_TIMESTAMP || type.kind == CF_TIMESTAMPTZ)
        snprintf(format, CF_ARROW_FORMAT_MAX, "ts%c:%s", TIME_UNITS[type.scale / 3],
                 cf_arrow_zone(field));
    else
        snprintf(format, CF_ARROW_FORMAT_MAX, "%s", plain_format(type));
}

void cf_arrow_pack_bools(const uint8_t *bools, size_t count, uint8_t *bits)
{
    for (size_t i = 0; i < count; i += 8) {
        uint64_t eight = 0;
        if (count - i >= 8)
            memcpy(&eight, bools + i, 8);
        else
            memcpy(&eight, bools + i, count - i);
        /* The product gathers the low bit of each byte in the top byte. */
        bits[i / 8] = (uint8_t)(eight * 0x0102040810204080ULL >> 56);
    }
}

void cf_arrow_widen_offsets(const int32_t *offsets, size_t count, void *wide)
{
    for (size_t i = 0; i < count; i++)
        memcpy((uint8_t *)wide + 8 * i, &(int64_t){offsets[i]}, 8);
}
