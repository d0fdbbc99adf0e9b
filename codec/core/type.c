#include "codec/core/type.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define MICROSECONDS 6

static const char *const kind_names[CF_KINDS] = {
    "string", "null",   "bool",      "int8",        "int16",   "int32",   "int64",
    "uint8",  "uint16", "uint32",    "uint64",      "decimal", "float32", "float64",
    "date",   "time",   "timestamp", "timestamptz", "string",  "binary",  "blob"};

static const char *const unit_names[] = {"(s)", "(ms)", "(us)", "(ns)"};

static bool has_clock(cf_type type)
{
    return type.kind >= CF_TIME && type.kind <= CF_TIMESTAMPTZ;
}

static uint8_t usual_scale(cf_type type)
{
    return has_clock(type) ? MICROSECONDS : 0;
}

bool cf_type_is_valid(cf_type type)
{
    if (type.kind == CF_DECIMAL)
        return type.precision >= 1 && type.precision <= CF_DECIMAL_DIGITS &&
               type.scale <= type.precision;
    if (type.kind >= CF_KINDS || type.precision != 0)
        return false;
    if (has_clock(type))
        return type.scale <= 9 && type.scale % 3 == 0;
    return type.scale == 0 || (type.kind == CF_DATE && type.scale == 3);
}

const char *cf_type_name(cf_type type, char name[CF_TYPE_NAME_MAX])
{
    if (type.kind == CF_DECIMAL)
        snprintf(name, CF_TYPE_NAME_MAX, "decimal(%u,%u)", type.precision, type.scale);
    else if (!cf_type_is_valid(type))
        snprintf(name, CF_TYPE_NAME_MAX, "invalid");
    else
        snprintf(name, CF_TYPE_NAME_MAX, "%s%s", kind_names[type.kind],
                 type.scale == usual_scale(type) ? "" : unit_names[type.scale / 3]);
    return name;
}

/* Reads `before` and then one or two digits. */
static bool take_number(const char **text, char before, uint8_t *out)
{
    const char *at = *text;

    if (*at++ != before || !isdigit((unsigned char)*at))
        return false;
    *out = (uint8_t)(*at++ - '0');
    if (isdigit((unsigned char)*at))
        *out = (uint8_t)(*out * 10 + *at++ - '0');
    *text = at;
    return true;
}

static bool parse_arguments(const char *text, cf_type *type)
{
    if (type->kind == CF_DECIMAL) {
        if (!take_number(&text, '(', &type->precision))
            return false;
        take_number(&text, ',', &type->scale);
        return strcmp(text, ")") == 0;
    }
    type->scale = usual_scale(*type);
    for (uint8_t unit = 0; unit < 4; unit++) {
        if (strcmp(text, unit_names[unit]) == 0) {
            type->scale = unit * 3;
            return has_clock(*type) || type->scale > 0;
        }
    }
    return *text == '\0';
}

int cf_type_parse(const char *name, cf_type *out)
{
    char plain[CF_TYPE_NAME_MAX] = {0};
    size_t len = 0;

    for (; *name; name++) {
        if (len + 1 == sizeof plain)
            return -EINVAL;
        if (*name != ' ')
            plain[len++] = (char)tolower((unsigned char)*name);
    }
    len = strcspn(plain, "(");
    for (int kind = CF_NULL; kind < CF_KINDS; kind++) {
        cf_type type = {.kind = (uint8_t)kind};
        if (strlen(kind_names[kind]) == len && memcmp(plain, kind_names[kind], len) == 0 &&
            parse_arguments(plain + len, &type) && cf_type_is_valid(type)) {
            *out = type;
            return 0;
        }
    }
    return -EINVAL;
}
