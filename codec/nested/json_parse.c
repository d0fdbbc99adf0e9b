/* Reads JSON as a given type, straight into a cell. Numbers keep their exact spelling on the way,
 * which no general parser offers for decimals of 38 digits. -EINVAL is text that is not JSON of
 * that shape, and -ERANGE a value that the type cannot hold. */
#include <errno.h>
#include <stdlib.h>

#include "codec/core/half.h"
#include "codec/nested/cell.h"
#include "codec/nested/json.h"
#include "codec/text/parse.h"

#define SKIP_DEPTH_MAX 1024

typedef struct parser {
    const char *at, *end;
    cf_buf cell;
    cf_buf text;  /* the last string or key, unescaped */
    cf_buf stack; /* validity bytes and spans of the lists and structs that are open */
} parser;

/* Where a field's item lies in the cell. */
typedef struct span {
    size_t start, len;
} span;

static char peek(parser *in)
{
    while (in->at < in->end &&
           (*in->at == ' ' || *in->at == '\t' || *in->at == '\n' || *in->at == '\r'))
        in->at++;
    return in->at < in->end ? *in->at : '\0';
}

static bool take(parser *in, char sign)
{
    bool found = peek(in) == sign;

    in->at += found;
    return found;
}

static bool take_null(parser *in)
{
    bool found = peek(in) == 'n' && in->end - in->at >= 4 && memcmp(in->at, "null", 4) == 0;

    in->at += found ? 4 : 0;
    return found;
}

/* Whether another member follows `count` of them. Leaves -EINVAL in *rc for a missing comma. */
static bool has_more(parser *in, char closing, size_t count, int *rc)
{
    if (*rc < 0 || take(in, closing))
        return false;
    if (count && !take(in, ','))
        *rc = -EINVAL;
    return *rc == 0;
}

/* A number or a word. */
static cf_bytes take_bare(parser *in)
{
    const char *start = in->at;

    while (in->at < in->end && ((*in->at >= '-' && *in->at <= '9') || *in->at == '+' ||
                                (unsigned)((*in->at | 0x20) - 'a') < 26))
        in->at++;
    return cf_bytes_of(start, (size_t)(in->at - start));
}

/* The four hex digits after \u, or -1. */
static long take_unit(parser *in)
{
    char digits[5] = {0};

    if (in->end - in->at < 6 || memcmp(in->at, "\\u", 2) != 0 ||
        strspn(memcpy(digits, in->at + 2, 4), "0123456789abcdefABCDEF") != 4)
        return -1;
    in->at += 6;
    return strtol(digits, NULL, 16);
}

static bool take_escape(parser *in)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = in->end - in->at >= 2 && in->at[1] ? strchr(letters, in->at[1]) : NULL;
    long code = letter ? meanings[letter - letters] : take_unit(in);

    in->at += letter ? 2 : 0;
    if (code >= 0xd800 && code < 0xdc00) {
        long low = take_unit(in) - 0xdc00;
        code = low >= 0 && low < 0x400 ? 0x10000 + ((code - 0xd800) << 10) + low : -1;
    }
    if (code < 0)
        return false;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    cf_buf_byte(&in->text, (uint8_t)((more ? 0xff80 >> more : 0) | code >> 6 * more));
    while (more--)
        cf_buf_byte(&in->text, (uint8_t)(0x80 | (code >> 6 * more & 0x3f)));
    return true;
}

static int take_string(parser *in)
{
    cf_buf_clear(&in->text);
    if (!take(in, '"'))
        return -EINVAL;
    for (;;) {
        const char *start = in->at;
        while (in->at < in->end && (uint8_t)*in->at >= 0x20 && *in->at != '"' && *in->at != '\\')
            in->at++;
        if (cf_buf_reserve(&in->text, 1) < 0 ||
            cf_buf_add(&in->text, start, (size_t)(in->at - start)) < 0)
            return -ENOMEM;
        if (in->at < in->end && *in->at == '"')
            break;
        if (in->at == in->end || *in->at != '\\' || !take_escape(in))
            return -EINVAL;
    }
    in->at++;
    return cf_utf8_prefix(in->text.data, in->text.len) == in->text.len ? 0 : -EINVAL;
}

static int take_key(parser *in)
{
    int rc = take_string(in);

    return rc == 0 && !take(in, ':') ? -EINVAL : rc;
}

static int skip_value(parser *in, unsigned depth)
{
    char opening = peek(in);
    cf_number number;
    double real;
    uint8_t truth;
    int rc = depth < SKIP_DEPTH_MAX ? 0 : -ERANGE;

    if (opening == '"')
        return take_string(in);
    if (opening == '[' || opening == '{') {
        in->at++;
        for (size_t count = 0; has_more(in, opening == '[' ? ']' : '}', count, &rc); count++)
            if (opening == '[' || (rc = take_key(in)) == 0)
                rc = skip_value(in, depth + 1);
        return rc;
    }
    if (take_null(in))
        return 0;
    cf_bytes word = take_bare(in);
    const char *text = (const char *)word.at;
    return cf_number_scan(text, word.left, '.', &number) ||
                   cf_parse_bool(text, word.left, &truth) ||
                   cf_parse_nonfinite(text, word.left, &real)
               ? 0
               : -EINVAL;
}

/* Programs print a narrow float either with its own fewest digits, or as the equal double. */
static int parse_narrow_float(const char *text, size_t len, cf_type type, void *value)
{
    double real;
    int rc = type.kind == CF_FLOAT32 ? cf_parse_number(text, len, type, value) : -ERANGE;

    if (rc != -ERANGE ||
        (rc = cf_parse_number(text, len, (cf_type){.kind = CF_FLOAT64}, &real)) < 0)
        return rc;
    if (type.kind == CF_FLOAT32) {
        memcpy(value, &(float){(float)real}, sizeof(float));
        return (float)real == real ? 0 : -ERANGE;
    }
    uint16_t half = cf_half_from_double(real);
    float narrow;
    memcpy(value, &half, sizeof half);
    if (isnan(real) || cf_half_to_float(half) == real)
        return 0;
    rc = cf_parse_number(text, len, (cf_type){.kind = CF_FLOAT32}, &narrow);
    return rc == 0 && (narrow == cf_half_shortest(half) || narrow == cf_half_to_float(half))
               ? 0
               : -ERANGE;
}

static int add_leaf(parser *in, cf_type type)
{
    bool quoted = peek(in) == '"';
    const char *text = in->at;
    int rc = skip_value(in, 0);
    size_t len = quoted ? in->text.len : (size_t)(in->at - text);
    cf_i128 value;

    text = quoted ? (const char *)in->text.data : text;
    if (rc < 0 || cf_type_is_valueless(type))
        return rc < 0 ? rc : -ERANGE;
    if (type.kind == CF_STRING)
        return cf_buf_add(&in->cell, text, len);
    if (type.kind == CF_BINARY)
        return cf_parse_hex(text, len, &in->cell);
    rc = type.kind == CF_FLOAT16 || type.kind == CF_FLOAT32
             ? parse_narrow_float(text, len, type, &value)
             : cf_parse_fixed(text, len, type, &value);
    return rc < 0 ? rc : cf_buf_add(&in->cell, &value, cf_type_width(type));
}

/* Puts a varint before the bytes of the cell from `start` on. */
static int insert_varint(cf_buf *cell, size_t start, uint64_t value)
{
    uint8_t varint[10];
    size_t end = cell->len;

    if (cf_buf_varint(cell, value) < 0)
        return -ENOMEM;
    size_t size = cell->len - end;
    memcpy(varint, cell->data + end, size);
    memmove(cell->data + start + size, cell->data + start, end - start);
    memcpy(cell->data + start, varint, size);
    return 0;
}

static int add_value(parser *in, cf_type type);

static int add_item(parser *in, const cf_child *child)
{
    size_t start = in->cell.len;

    if (take_null(in))
        return child->required ? -ERANGE : cf_buf_byte(&in->cell, 0);
    int rc = add_value(in, child->type);
    return rc < 0 ? rc : insert_varint(&in->cell, start, in->cell.len - start + 1);
}

/* A map's entry: [key,value], or a member of an object. */
static int add_entry(parser *in, const cf_child *pair, bool in_object)
{
    size_t start = in->cell.len;
    int rc = in_object || take(in, '[') ? add_item(in, &pair[0]) : -EINVAL;

    if (rc == 0)
        rc = take(in, in_object ? ':' : ',') ? add_item(in, &pair[1]) : -EINVAL;
    if (rc == 0 && !in_object && !take(in, ']'))
        rc = -EINVAL;
    return rc < 0 ? rc : insert_varint(&in->cell, start, in->cell.len - start + 1);
}

static int add_map(parser *in, cf_type type)
{
    bool is_object = take(in, '{');
    int rc = is_object || take(in, '[') ? 0 : -EINVAL;

    for (size_t count = 0; has_more(in, is_object ? '}' : ']', count, &rc); count++)
        rc = add_entry(in, cf_type_item(type).nested->children, is_object);
    return rc;
}

/* Adds an item of a fixed width, and its bit to the validity that the stack ends with. */
static int add_fixed_item(parser *in, const cf_child *child, size_t index, bool *has_nulls)
{
    if (index % 8 == 0 && cf_buf_byte(&in->stack, 0) < 0)
        return -ENOMEM;
    if (!take_null(in)) {
        cf_bit_set(in->stack.data + in->stack.len - 1, index % 8);
        return add_leaf(in, child->type);
    }
    *has_nulls = true;
    return child->required ? -ERANGE
                           : cf_buf_add(&in->cell, &(cf_i128){0}, cf_type_width(child->type));
}

static int add_list(parser *in, cf_type type)
{
    const cf_child *child = type.nested->children;
    size_t start = in->cell.len, base = in->stack.len, count = 0;
    bool fixed = cf_cell_width(type), has_nulls = false;
    int rc = take(in, '[') ? 0 : -EINVAL;

    for (; has_more(in, ']', count, &rc); count++)
        rc = fixed ? add_fixed_item(in, child, count, &has_nulls) : add_item(in, child);
    if (rc == 0 && has_nulls)
        rc = cf_buf_add(&in->cell, in->stack.data + base, in->stack.len - base);
    in->stack.len = base;
    if (rc == 0 && type.kind == CF_FIXED_LIST)
        return count == type.nested->size ? 0 : -ERANGE;
    return rc == 0 && fixed ? insert_varint(&in->cell, start, count) : rc;
}

static span span_at(const parser *in, size_t base, size_t field)
{
    span found;

    memcpy(&found, in->stack.data + base + field * sizeof found, sizeof found);
    return found;
}

/* Adds a member as the first field of its name that has no item, searching from *next. */
static int add_member(parser *in, const cf_nested *type, size_t base, uint32_t *next)
{
    int rc = take_key(in);

    for (uint32_t tried = 0; rc == 0 && tried < type->count; tried++) {
        uint32_t field = (*next + tried) % type->count;
        const char *name = type->children[field].name;
        if (strlen(name) != in->text.len || memcmp(name, in->text.data, in->text.len) != 0 ||
            span_at(in, base, field).len)
            continue;
        span item = {in->cell.len, 0};
        rc = add_item(in, &type->children[field]);
        item.len = in->cell.len - item.start;
        memcpy(in->stack.data + base + field * sizeof item, &item, sizeof item);
        *next = field + 1;
        return rc;
    }
    return rc < 0 ? rc : -ERANGE;
}

/* Puts the items that start at `start` in the order of the fields. A missing one is null. */
static int arrange(parser *in, const cf_nested *type, size_t base, size_t start)
{
    size_t len = in->cell.len - start;

    if (cf_buf_reserve(&in->cell, len + type->count + 1) < 0)
        return -ENOMEM;
    uint8_t *data = in->cell.data, *at = data + start + len;
    for (uint32_t field = 0; field < type->count; field++) {
        span item = span_at(in, base, field);
        if (item.len)
            at = mempcpy(at, data + item.start, item.len);
        else if (type->children[field].required)
            return -ERANGE;
        else
            *at++ = 0;
    }
    in->cell.len = (size_t)(at - data) - len;
    memmove(data + start, data + start + len, in->cell.len - start);
    return 0;
}

static int add_struct(parser *in, const cf_nested *type)
{
    size_t start = in->cell.len, base = in->stack.len, size = type->count * sizeof(span);
    uint32_t next = 0;
    int rc = take(in, '{') ? cf_buf_reserve(&in->stack, size + 1) : -EINVAL;

    if (rc < 0)
        return rc;
    memset(in->stack.data + base, 0, size);
    in->stack.len += size;
    for (size_t count = 0; has_more(in, '}', count, &rc); count++)
        rc = add_member(in, type, base, &next);
    if (rc == 0)
        rc = arrange(in, type, base, start);
    in->stack.len = base;
    return rc;
}

static int add_value(parser *in, cf_type type)
{
    if (type.kind == CF_STRUCT)
        return add_struct(in, type.nested);
    if (type.kind == CF_MAP)
        return add_map(in, type);
    return type.nested ? add_list(in, type) : add_leaf(in, type);
}

int cf_nested_parse(const char *text, size_t len, cf_vector *out)
{
    if (len == 0)
        return -EINVAL;
    parser in = {.at = text, .end = text + len};
    bool null = take_null(&in);
    int rc = null ? 0 : add_value(&in, out->type);

    peek(&in);
    if (rc == 0 && in.at < in.end)
        rc = -EINVAL;
    if (rc == 0)
        rc = null ? cf_vector_push_nulls(out, 1) : cf_vector_push(out, in.cell.data, in.cell.len);
    cf_buf_free(&in.cell);
    cf_buf_free(&in.text);
    cf_buf_free(&in.stack);
    return rc;
}
