#include "src/format/json/json_shape.h"

#include <errno.h>
#include <string.h>

#include "codec/text/parse.h"
#include "src/base/batch.h"

/* Beyond this the keys are data, and every new one would make another type. */
#define FIELDS_MAX 1000
/* No type holds both. */
#define CLASH (-EINVAL)

static int merge(cf_type *type, cf_type other);

static cf_type of_kind(cf_kind kind)
{
    return (cf_type){.kind = (uint8_t)kind};
}

/* Replaces a child, or adds one at the end. */
static int set_child(cf_type *type, size_t at, cf_child child)
{
    const cf_nested *old = type->nested;
    size_t count = old ? old->count : 0;
    cf_buf children = {0};

    if (at >= FIELDS_MAX && at == count)
        return CLASH;
    if (count)
        cf_buf_add(&children, old->children, count * sizeof child);
    if (cf_buf_add(&children, &child, sizeof child) < 0 || children.failed) {
        cf_buf_free(&children);
        return -ENOMEM;
    }
    ((cf_child *)children.data)[at] = child;
    int rc = cf_type_nest(type->kind, (cf_child *)children.data, CF_MAX(count, at + 1),
                          old ? old->size : 0, type);
    cf_buf_free(&children);
    return rc;
}

static int set_child_type(cf_type *type, size_t at, cf_type wider)
{
    cf_child child = type->nested->children[at];

    if (cf_type_equal(child.type, wider))
        return 0;
    child.type = wider;
    return set_child(type, at, child);
}

static int merge_children(cf_type *type, const cf_nested *other)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < other->count; i++) {
        const cf_child *child = &other->children[i];
        int at =
            type->kind == CF_STRUCT ? cf_type_find(*type, child->name, strlen(child->name)) : 0;
        if (at < 0) {
            rc = set_child(type, type->nested->count, *child);
            continue;
        }
        cf_type wider = type->nested->children[at].type;
        if ((rc = merge(&wider, child->type)) == 0)
            rc = set_child_type(type, (size_t)at, wider);
    }
    return rc;
}

static int merge(cf_type *type, cf_type other)
{
    if (cf_type_is_valueless(other) || cf_type_equal(*type, other))
        return 0;
    if (cf_type_is_valueless(*type)) {
        *type = other;
        return 0;
    }
    if (cf_type_is_nested(*type))
        return type->kind == other.kind ? merge_children(type, other.nested) : CLASH;
    if (!cf_type_is_number(*type) || !cf_type_is_number(other))
        return CLASH;
    /* The kinds run from integers through decimals to floats. */
    if (other.kind > type->kind)
        *type = other;
    return 0;
}

static cf_bytes take_string(cf_bytes *in)
{
    size_t len = 1;

    while (in->at[len] != '"')
        len += 1 + (in->at[len] == '\\');
    return cf_bytes_of(cf_bytes_take(in, len + 1) + 1, len - 1);
}

/* Any value, to its end. */
static cf_bytes take_value(cf_bytes *in)
{
    const uint8_t *start = in->at;

    for (size_t depth = 0; in->left;) {
        uint8_t byte = *in->at;
        bool closing = byte == ']' || byte == '}';
        if (depth == 0 && (closing || byte == ','))
            break;
        depth += (byte == '[' || byte == '{') - closing;
        if (byte == '"')
            take_string(in);
        else
            cf_bytes_byte(in);
    }
    return cf_bytes_of(start, (size_t)(in->at - start));
}

static int add_number(cf_type *type, cf_bytes text)
{
    cf_number number;
    int64_t whole;
    double real;

    if (cf_type_is_float(*type) && type->kind != CF_FLOAT64)
        return 0;
    if (!cf_number_scan((const char *)text.at, text.left, '.', &number))
        return CLASH;
    if (number.point || number.exponent) {
        if (type->kind == CF_DECIMAL && type->scale)
            return 0;
        return cf_number_to_double(&number, &real) ? merge(type, of_kind(CF_FLOAT64)) : CLASH;
    }
    if (cf_number_store(&number, of_kind(CF_INT64), &whole) == 0)
        return cf_type_is_number(*type) ? 0 : merge(type, of_kind(CF_INT64));
    if (type->kind == CF_UINT64)
        return 0;
    return number.dropped ? CLASH : merge(type, cf_type_decimal(CF_DECIMAL_DIGITS, 0));
}

bool cf_json_is_nonfinite(const char *text, size_t len)
{
    size_t sign = len && text[0] == '-';

    return (len == 3 && memcmp(text, "NaN", 3) == 0) ||
           (len == sign + 8 && memcmp(text + sign, "Infinity", 8) == 0);
}

static int add_leaf(cf_type *type, cf_bytes text)
{
    bool number = cf_type_is_number(*type) || cf_type_is_valueless(*type);

    if (text.at[0] == 'n')
        return 0;
    if (text.at[0] == 't' || text.at[0] == 'f')
        return merge(type, of_kind(CF_BOOL));
    if (text.at[0] != '"')
        return add_number(type, text);
    if (number && cf_json_is_nonfinite((const char *)text.at + 1, text.left - 2))
        return cf_type_is_float(*type) ? 0 : merge(type, of_kind(CF_FLOAT64));
    return merge(type, of_kind(CF_STRING));
}

static int add(cf_type *type, cf_bytes *in);

/* The compact form has few escapes, and a name with a control character is not worth a type. */
static int unescape_name(cf_bytes key, char name[CF_NAME_MAX + 1])
{
    size_t len = 0;

    for (size_t i = 0; i < key.left; i++) {
        if (len == CF_NAME_MAX || (key.at[i] == '\\' && !strchr("\"\\", key.at[++i])))
            return CLASH;
        name[len++] = (char)key.at[i];
    }
    name[len] = '\0';
    return (int)len;
}

static int add_field(cf_type *type, size_t guess, cf_bytes *in)
{
    const cf_nested *fields = type->nested;
    char name[CF_NAME_MAX + 1];
    int len = unescape_name(take_string(in), name);

    if (len < 0)
        return len;
    cf_bytes_byte(in);
    int at = guess < fields->count && !strcmp(fields->children[guess].name, name)
                 ? (int)guess
                 : cf_type_find(*type, name, (size_t)len);
    cf_type wider = at < 0 ? of_kind(CF_NULL) : fields->children[at].type;
    int rc = add(&wider, in);
    if (rc < 0)
        return rc;
    return at < 0 ? set_child(type, fields->count, (cf_child){.name = name, .type = wider})
                  : set_child_type(type, (size_t)at, wider);
}

static int add_item(cf_type *type, cf_bytes *in)
{
    cf_type wider = cf_type_item(*type);
    int rc = add(&wider, in);

    return rc < 0 ? rc : set_child_type(type, 0, wider);
}

static int add(cf_type *type, cf_bytes *in)
{
    bool array = *in->at == '[', nested = array || *in->at == '{';
    bool suggested = type->kind <= CF_FLOAT64 || type->kind == CF_STRING ||
                     (cf_type_is_nested(*type) && type->kind != CF_MAP);
    int rc = 0;

    if (!suggested || !nested) {
        cf_bytes text = take_value(in);
        return suggested ? add_leaf(type, text) : 0;
    }
    if (cf_type_is_valueless(*type))
        rc = array ? cf_type_list(of_kind(CF_NULL), type)
                   : cf_type_nest(CF_STRUCT, NULL, 0, 0, type);
    else if (array ? !cf_type_is_list(*type) : type->kind != CF_STRUCT)
        rc = CLASH;
    cf_bytes_byte(in);
    for (size_t i = 0; rc == 0 && *in->at != ']' && *in->at != '}'; i++) {
        cf_bytes_take(in, i > 0);
        rc = array ? add_item(type, in) : add_field(type, i, in);
    }
    cf_bytes_byte(in);
    return rc;
}

static int settle(cf_type *shape, int rc)
{
    if (rc < 0 && rc != -ENOMEM)
        *shape = of_kind(CF_STRING);
    return rc == -ENOMEM ? rc : 0;
}

int cf_json_shape_add(cf_type *shape, const char *text, size_t len)
{
    cf_bytes in = cf_bytes_of(text, len);

    return settle(shape, add(shape, &in));
}

int cf_json_shape_merge(cf_type *shape, cf_type other)
{
    return settle(shape, merge(shape, other));
}
