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
    {"n", {CF_ARROW_NULLS, 0, {CF_NULL, 0, 0}}},
    {"b", {CF_ARROW_BITS, 0, {CF_BOOL, 0, 0}}},
    {"c", {CF_ARROW_FIXED, 1, {CF_INT8, 0, 0}}},
    {"C", {CF_ARROW_FIXED, 1, {CF_UINT8, 0, 0}}},
    {"s", {CF_ARROW_FIXED, 2, {CF_INT16, 0, 0}}},
    {"S", {CF_ARROW_FIXED, 2, {CF_UINT16, 0, 0}}},
    {"i", {CF_ARROW_FIXED, 4, {CF_INT32, 0, 0}}},
    {"I", {CF_ARROW_FIXED, 4, {CF_UINT32, 0, 0}}},
    {"l", {CF_ARROW_FIXED, 8, {CF_INT64, 0, 0}}},
    {"L", {CF_ARROW_FIXED, 8, {CF_UINT64, 0, 0}}},
    {"f", {CF_ARROW_FIXED, 4, {CF_FLOAT32, 0, 0}}},
    {"g", {CF_ARROW_FIXED, 8, {CF_FLOAT64, 0, 0}}},
    {"e", {CF_ARROW_FIXED, 2, {CF_FLOAT32, 0, 0}}},
    {"tdD", {CF_ARROW_FIXED, 4, {CF_DATE, 0, 0}}},
    {"tdm", {CF_ARROW_FIXED, 8, {CF_DATE, 0, 3}}},
    {"tts", {CF_ARROW_FIXED, 4, {CF_TIME, 0, 0}}},
    {"ttm", {CF_ARROW_FIXED, 4, {CF_TIME, 0, 3}}},
    {"ttu", {CF_ARROW_FIXED, 8, {CF_TIME, 0, 6}}},
    {"ttn", {CF_ARROW_FIXED, 8, {CF_TIME, 0, 9}}},
    {"u", {CF_ARROW_OFFSETS, 4, {CF_STRING, 0, 0}}},
    {"U", {CF_ARROW_OFFSETS, 8, {CF_STRING, 0, 0}}},
    {"vu", {CF_ARROW_VIEWS, 16, {CF_STRING, 0, 0}}},
    {"z", {CF_ARROW_OFFSETS, 4, {CF_BINARY, 0, 0}}},
    {"Z", {CF_ARROW_OFFSETS, 8, {CF_BINARY, 0, 0}}},
    {"vz", {CF_ARROW_VIEWS, 16, {CF_BINARY, 0, 0}}},
};

static int refuse(const char *format, cf_error *err)
{
    static const struct {
        const char *prefix, *name;
    } nested[] = {{"+l", "list"},
                  {"+L", "large_list"},
                  {"+w", "fixed_size_list"},
                  {"+vl", "list_view"},
                  {"+vL", "large_list_view"},
                  {"+s", "struct"},
                  {"+m", "map"},
                  {"+u", "union"},
                  {"+r", "run_end_encoded"}};

    for (size_t i = 0; i < CF_COUNT(nested); i++)
        if (strncmp(format, nested[i].prefix, strlen(nested[i].prefix)) == 0)
            return cf_fail(err, -EINVAL,
                           "the nested type %s cannot be stored; flatten the column, turn it "
                           "into JSON text or leave it out",
                           nested[i].name);
    if (format[0] == 't' && (format[1] == 'D' || format[1] == 'i'))
        return cf_fail(err, -EINVAL,
                       "the type %s cannot be stored; cast the column to a number or a string",
                       format[1] == 'D' ? "duration" : "interval");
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
    cf_type type = {CF_DECIMAL, (uint8_t)CF_MIN(precision, CF_DECIMAL_DIGITS), (uint8_t)scale};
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
    *out = (cf_arrow_type){CF_ARROW_FIXED, 8, {len ? CF_TIMESTAMPTZ : CF_TIMESTAMP, 0, scale}};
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

const char *cf_arrow_zone(const cf_field *field)
{
    if (field->type.kind != CF_TIMESTAMPTZ)
        return "";
    return field->zone[0] ? field->zone : "UTC";
}

static const char *plain_format(cf_type type)
{
    for (size_t i = 0; i < CF_COUNT(plain); i++)
        if (cf_type_equal(plain[i].is.type, type))
            return plain[i].format;
    return type.kind == CF_BLOB ? "Z" : "u";
}

void cf_arrow_type_format(const cf_field *field, char format[CF_ARROW_FORMAT_MAX])
{
    cf_type type = field->type;

    if (type.kind == CF_DECIMAL)
        snprintf(format, CF_ARROW_FORMAT_MAX, "d:%d,%d", type.precision, type.scale);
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
