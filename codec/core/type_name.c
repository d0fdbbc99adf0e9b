/* Types by name. A field's name goes in quotes unless it is a word; inside them, a quote is doubled
 * and a backslash or control character is \xHH, so that a name is always one line. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codec/core/type.h"

#define MICROSECONDS 6

static const char *const kind_names[CF_KINDS] = {
    "string",    "null",        "bool",   "int8",    "int16",   "int32",    "int64",   "uint8",
    "uint16",    "uint32",      "uint64", "decimal", "float32", "float64",  "date",    "time",
    "timestamp", "timestamptz", "string", "binary",  "blob",    "duration", "float16", "list",
    "",          "struct",      "map"};

static const char *const unit_names[] = {"s", "ms", "us", "ns"};

static uint8_t usual_scale(cf_type type)
{
    return cf_type_has_clock(type) ? MICROSECONDS : 0;
}

const char *cf_type_name(cf_type type, char name[CF_TYPE_NAME_MAX])
{
    if (type.nested)
        return type.nested->name;
    if (type.kind == CF_DECIMAL)
        snprintf(name, CF_TYPE_NAME_MAX, "decimal(%u,%u)", type.precision, type.scale);
    else if (!cf_type_is_valid(type))
        snprintf(name, CF_TYPE_NAME_MAX, "invalid");
    else if (type.scale == usual_scale(type) && type.kind != CF_DURATION)
        snprintf(name, CF_TYPE_NAME_MAX, "%s", kind_names[type.kind]);
    else
        snprintf(name, CF_TYPE_NAME_MAX, "%s(%s)", kind_names[type.kind],
                 unit_names[type.scale / 3]);
    return name;
}

static size_t word_length(const char *text)
{
    size_t len = 0;

    while ((uint8_t)text[len] > ' ' && !strchr("\"\\:,<>[]()\x7f", text[len]))
        len++;
    return len;
}

static void spell_field_name(const char *name, cf_buf *out)
{
    if (*name && name[word_length(name)] == '\0') {
        cf_buf_printf(out, "%s", name);
        return;
    }
    cf_buf_byte(out, '"');
    for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
        if (*at < ' ' || *at == '\\' || *at == 0x7f)
            cf_buf_printf(out, "\\x%02x", *at);
        else
            cf_buf_add(out, (uint8_t[]){*at, *at}, *at == '"' ? 2 : 1);
    }
    cf_buf_byte(out, '"');
}

void cf_type_spell(cf_kind kind, const cf_nested *nested, cf_buf *out)
{
    char name[CF_TYPE_NAME_MAX];

    if (kind == CF_FIXED_LIST) {
        cf_buf_printf(out, "%s[%u]", cf_type_name(nested->children[0].type, name), nested->size);
        return;
    }
    if (kind == CF_MAP)
        nested = nested->children[0].type.nested;
    cf_buf_printf(out, "%s<", kind_names[kind]);
    for (uint32_t i = 0; i < nested->count; i++) {
        if (i > 0)
            cf_buf_byte(out, ',');
        if (kind == CF_STRUCT) {
            spell_field_name(nested->children[i].name, out);
            cf_buf_byte(out, ':');
        }
        cf_buf_printf(out, "%s", cf_type_name(nested->children[i].type, name));
    }
    cf_buf_byte(out, '>');
}

static bool take(const char **text, char sign)
{
    const char *at = *text + strspn(*text, " ");

    if (*at == sign)
        *text = at + 1;
    return *at == sign;
}

/* The position in `words` of the word that comes next, from `first` on, or -1. */
static int take_word(const char **text, const char *const *words, int first, int count)
{
    const char *at = *text + strspn(*text, " ");
    size_t len = 0;

    while (isalnum((unsigned char)at[len]))
        len++;
    *text = at + len;
    for (int i = first; len && i < count; i++)
        if (strlen(words[i]) == len && strncasecmp(at, words[i], len) == 0)
            return i;
    return -1;
}

static bool take_number(const char **text, uint32_t max, uint32_t *out)
{
    const char *at = *text + strspn(*text, " ");
    char *end;

    if (!isdigit((unsigned char)*at))
        return false;
    unsigned long number = strtoul(at, &end, 10);
    *text = end;
    *out = (uint32_t)number;
    return number <= max;
}

static bool take_arguments(const char **text, cf_type *type)
{
    uint32_t precision, scale = 0;

    type->scale = usual_scale(*type);
    if (!take(text, '('))
        return true;
    if (type->kind != CF_DECIMAL) {
        int unit = take_word(text, unit_names, cf_type_has_clock(*type) ? 0 : 1, 4);
        type->scale = (uint8_t)(unit * 3);
        return unit >= 0 && take(text, ')');
    }
    if (!take_number(text, CF_DECIMAL_DIGITS, &precision) ||
        (take(text, ',') && !take_number(text, CF_DECIMAL_DIGITS, &scale)))
        return false;
    *type = cf_type_decimal((uint8_t)precision, (uint8_t)scale);
    return take(text, ')');
}

/* Writes a field's name at *names, which has room for all of the text. */
static bool take_field_name(const char **text, char **names)
{
    bool quoted = take(text, '"');
    const char *at = *text + (quoted ? 0 : strspn(*text, " "));
    size_t len = quoted ? 0 : word_length(at);
    char *to = (char *)memcpy(*names, at, len) + len;

    for (at += len; quoted && (*at != '"' || *++at == '"'); at++) {
        if (*at == '\\' && at[1] == 'x' && isxdigit((uint8_t)at[2]) && isxdigit((uint8_t)at[3])) {
            *to = (char)strtoul((char[]){at[2], at[3], 0}, NULL, 16);
            at += 3;
        } else {
            *to = *at;
        }
        if (*to++ == '\0')
            return false;
    }
    *to = '\0';
    *names = to + 1;
    *text = at;
    return (quoted || len) && take(text, ':');
}

static int take_type(const char **text, char **names, unsigned depth, cf_type *out);

static int take_children(const char **text, char **names, unsigned depth, cf_type *type)
{
    cf_buf found = {0};
    int rc = depth < CF_TYPE_DEPTH_MAX && take(text, '<') ? 0 : -EINVAL;

    while (rc == 0 && !take(text, '>')) {
        cf_child child = {.name = *names};
        if ((found.len && !take(text, ',')) ||
            (type->kind == CF_STRUCT && !take_field_name(text, names)))
            rc = -EINVAL;
        else if ((rc = take_type(text, names, depth + 1, &child.type)) == 0)
            rc = cf_buf_add(&found, &child, sizeof child);
    }
    const cf_child *children = (const cf_child *)found.data;
    size_t count = found.len / sizeof *children;
    if (rc == 0 && type->kind == CF_STRUCT)
        rc = cf_type_nest(CF_STRUCT, children, count, 0, type);
    else if (rc == 0 && type->kind == CF_LIST)
        rc = count == 1 ? cf_type_list(children[0].type, type) : -EINVAL;
    else if (rc == 0)
        rc = count == 2 ? cf_type_map(children[0].type, children[1].type, type) : -EINVAL;
    cf_buf_free(&found);
    return rc;
}

static int take_type(const char **text, char **names, unsigned depth, cf_type *out)
{
    int kind = take_word(text, kind_names, CF_NULL, CF_KINDS), rc;
    uint32_t size;

    if (kind < 0)
        return -EINVAL;
    *out = (cf_type){.kind = (uint8_t)kind};
    if (cf_type_is_nested(*out))
        rc = take_children(text, names, depth, out);
    else
        rc = take_arguments(text, out) && cf_type_is_valid(*out) ? 0 : -EINVAL;
    while (rc == 0 && take(text, '['))
        rc = take_number(text, CF_FIXED_LIST_MAX, &size) && take(text, ']')
                 ? cf_type_nest(CF_FIXED_LIST, &(cf_child){.type = *out}, 1, size, out)
                 : -EINVAL;
    return rc;
}

int cf_type_parse(const char *name, cf_type *out)
{
    char *room = malloc(strlen(name) + 2), *names = room;
    cf_type type;
    int rc = room ? take_type(&name, &names, 0, &type) : -ENOMEM;

    free(room);
    if (rc < 0 || type.kind == CF_FLOAT16 || name[strspn(name, " ")])
        return rc == -ENOMEM ? rc : -EINVAL;
    *out = type;
    return 0;
}
