#include "src/format/parquet/read/schema.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Above what CF_TYPE_DEPTH_MAX needs, and low enough for levels to fit a byte. */
#define LEVEL_MAX 100

bool cf_parquet_walk_skip(cf_parquet_walk *walk)
{
    const cf_parquet_footer *footer = walk->footer;

    for (uint64_t pending = 1; pending > 0; pending--) {
        if (walk->at == footer->element_count)
            return false;
        const cf_parquet_element *element = &footer->elements[walk->at++];
        if ((uint64_t)element->children > footer->element_count)
            return false;
        pending += (uint64_t)element->children;
        walk->leaf += element->physical >= 0;
    }
    return true;
}

/* ---- Leaves ---- */

static cf_type of_kind(cf_kind kind, int64_t scale)
{
    return (cf_type){.kind = (uint8_t)kind, .scale = (uint8_t)scale};
}

/* An annotation that is unknown, or that does not suit the physical type, is ignored, as the
 * specification asks. */
static cf_type annotated_type(const cf_parquet_element *element)
{
    static const uint8_t plain[] = {CF_BOOL,    CF_INT32,   CF_INT64,  CF_TIMESTAMP,
                                    CF_FLOAT32, CF_FLOAT64, CF_BINARY, CF_BINARY};
    int64_t physical = element->physical, bits = element->precision, scale = element->scale;
    unsigned logical = element->logical;
    bool narrow = physical == CF_PQ_INT32, wide = physical == CF_PQ_INT64;

    if (logical == CF_PQ_AS_NULL)
        return of_kind(CF_NULL, 0);
    if (physical == CF_PQ_BYTE_ARRAY &&
        (logical == CF_PQ_AS_STRING || logical == CF_PQ_AS_JSON || logical == CF_PQ_AS_ENUM))
        return of_kind(CF_STRING, 0);
    if (logical == CF_PQ_AS_FLOAT16 && physical == CF_PQ_FIXED_BYTES && element->length == 2)
        return of_kind(CF_FLOAT16, 0);
    if (logical == CF_PQ_AS_DATE && narrow)
        return of_kind(CF_DATE, 0);
    if (logical == CF_PQ_AS_TIME && (scale == 3 ? narrow : wide))
        return of_kind(CF_TIME, scale);
    if (logical == CF_PQ_AS_TIMESTAMP && wide)
        return of_kind(element->is_utc ? CF_TIMESTAMPTZ : CF_TIMESTAMP, scale);
    if (logical == CF_PQ_AS_INTEGER && (bits == 64 ? wide : narrow) &&
        (bits == 8 || bits == 16 || bits == 32 || bits == 64))
        return of_kind((element->is_signed ? CF_INT8 : CF_UINT8) + __builtin_ctzll(bits / 8), 0);
    return of_kind(plain[physical], 0);
}

static int decimal_type(const cf_parquet_element *element, cf_type *out, cf_error *err)
{
    int64_t precision = element->precision, scale = element->scale;

    if (element->physical != CF_PQ_INT32 && element->physical != CF_PQ_INT64 &&
        element->physical < CF_PQ_BYTE_ARRAY)
        return cf_parquet_damaged(err, "a decimal is neither an integer nor bytes");
    if (precision < 1 || scale < 0 || scale > precision || scale > CF_DECIMAL_DIGITS)
        return cf_fail(err, -EINVAL,
                       "the type decimal(%" PRId64 ",%" PRId64 ") cannot be stored; cast the "
                       "column to a scale from 0 to its precision, and at most %d",
                       precision, scale, CF_DECIMAL_DIGITS);
    *out = cf_type_decimal((uint8_t)CF_MIN(precision, CF_DECIMAL_DIGITS), (uint8_t)scale);
    return 0;
}

/* Parquet has no durations, seconds or 64-bit dates. The last two come back only from our own
 * files: from another's, every other reader gives milliseconds and days. */
static cf_type hinted_type(const cf_parquet_walk *walk, cf_type type, cf_type hint)
{
    bool coarser = type.kind == CF_DATE || (type.scale == 3 && hint.scale == 0);

    if (type.kind == CF_INT64 && hint.kind == CF_DURATION)
        return hint;
    if (type.kind == hint.kind && (type.kind == CF_DATE || cf_type_has_clock(type)) && coarser &&
        walk->footer->is_ours)
        return hint;
    return type;
}

static int describe_leaf(cf_parquet_walk *walk, const cf_parquet_element *element, cf_type hint,
                         cf_parquet_node *node, cf_error *err)
{
    bool clock = element->logical == CF_PQ_AS_TIME || element->logical == CF_PQ_AS_TIMESTAMP;
    bool fixed = element->physical == CF_PQ_FIXED_BYTES;

    if (element->physical > CF_PQ_FIXED_BYTES ||
        (fixed && (element->length < 1 || element->length > CF_RECORD_MAX)))
        return cf_parquet_damaged(err, "a field has an impossible type");
    if (clock && (element->scale < 3 || element->scale > 9))
        return cf_fail(err, -EINVAL, "its unit of time is unknown");
    node->physical = (cf_parquet_physical)element->physical;
    node->width = fixed ? (uint32_t)element->length : cf_parquet_width(node->physical);
    node->leaf = walk->leaf++;
    walk->intervals |= element->logical == CF_PQ_AS_INTERVAL;
    walk->uuids |= element->logical == CF_PQ_AS_UUID;
    if (element->logical == CF_PQ_AS_DECIMAL)
        return decimal_type(element, &node->type, err);
    node->type = annotated_type(element);
    if (node->physical == CF_PQ_INT96 && node->type.kind == CF_TIMESTAMP) {
        node->type =
            of_kind(hint.kind == CF_TIMESTAMPTZ ? CF_TIMESTAMPTZ : CF_TIMESTAMP, walk->int96_scale);
        return 0;
    }
    cf_type type = hinted_type(walk, node->type, hint);
    node->scale = type.kind == CF_DURATION ? type.scale : node->type.scale;
    node->type = type;
    return 0;
}

/* ---- Groups ---- */

/* How to read an element. A repeated one is read twice: as a list, and as that list's item. */
typedef enum role { AS_FIELD, AS_ITEM, AS_ENTRY } role;

static int add_node(cf_parquet_walk *walk, const cf_parquet_node *parent, role as,
                    const cf_child *hint, cf_child *out, cf_error *err);

static cf_parquet_node *node_at(const cf_parquet_walk *walk, size_t index)
{
    return (cf_parquet_node *)walk->nodes->data + index;
}

static const cf_child *hint_below(const cf_child *hint, bool list, size_t count, size_t index)
{
    const cf_nested *nested = hint ? hint->type.nested : NULL;

    if (!nested || list == (hint->type.kind == CF_STRUCT) || nested->count != count)
        return NULL;
    return &nested->children[index];
}

/* The rules by which old writers' repeated field is the item itself, and no wrapper around it. */
static bool is_bare_item(const cf_parquet_element *list)
{
    const cf_parquet_element *repeated = list + 1;
    cf_bytes name = repeated->name;

    if (repeated->children != 1 || repeated[1].repetition == CF_PQ_REPEATED)
        return true;
    if (name.left == strlen("array") && memcmp(name.at, "array", name.left) == 0)
        return true;
    return name.left == list->name.left + strlen("_tuple") &&
           memcmp(name.at, list->name.at, list->name.left) == 0 &&
           memcmp(name.at + list->name.left, "_tuple", strlen("_tuple")) == 0;
}

static int nest(cf_parquet_node *node, const cf_child *children, size_t count, uint32_t size,
                cf_error *err)
{
    int rc = cf_type_nest(node->type.kind, children, count, size, &node->type);

    if (rc == -E2BIG)
        return cf_fail(err, -EINVAL, "its type passes the limit of %d levels", CF_TYPE_DEPTH_MAX);
    return rc == -EINVAL ? cf_parquet_damaged(err, "a field's name is not UTF-8")
                         : cf_check(err, rc);
}

/* The walk is at the repeated element. */
static int add_list(cf_parquet_walk *walk, cf_parquet_node *node, role item_as,
                    const cf_child *hint, cf_error *err)
{
    bool map = item_as == AS_ENTRY, fixed = !map && hint && hint->type.kind == CF_FIXED_LIST;
    const cf_child *below = hint_below(hint, true, 1, 0);
    cf_child item = {0};

    node->type.kind = map ? CF_MAP : fixed ? CF_FIXED_LIST : CF_LIST;
    walk->at += item_as == AS_FIELD;
    int rc = add_node(walk, node, item_as, below, &item, err);
    cf_child named = item;
    /* What Parquet calls a map's entries is fixed, and says nothing. */
    if (map)
        named.name = below ? below->name : NULL;
    if (rc == 0)
        rc = nest(node, &named, 1, fixed ? hint->type.nested->size : 0, err);
    free((char *)item.name);
    return rc;
}

static int add_struct(cf_parquet_walk *walk, cf_parquet_node *node, size_t count, bool entry,
                      const cf_child *hint, cf_error *err)
{
    if (count == 0)
        return cf_fail(err, -EINVAL, "it has a group with no fields, which holds no values");
    cf_child *fields = calloc(count, sizeof *fields);
    int rc = fields ? 0 : -ENOMEM;

    if (!fields)
        return cf_check(err, rc);
    node->type.kind = CF_STRUCT;
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = add_node(walk, node, AS_FIELD, hint_below(hint, false, count, i), &fields[i], err);
    fields[0].required |= entry;
    if (rc == 0)
        rc = nest(node, fields, count, 0, err);
    for (size_t i = 0; i < count; i++)
        free((char *)fields[i].name);
    free(fields);
    return rc;
}

static int describe(cf_parquet_walk *walk, role as, const cf_child *hint, cf_parquet_node *node,
                    cf_error *err)
{
    const cf_parquet_element *element = &walk->footer->elements[walk->at];

    if (element->repetition == CF_PQ_REPEATED && as == AS_FIELD)
        return add_list(walk, node, AS_ITEM, hint, err);
    walk->at++;
    if (element->physical >= 0)
        return describe_leaf(walk, element, hint ? hint->type : (cf_type){0}, node, err);
    bool wraps =
        as != AS_ENTRY && element->children == 1 && element[1].repetition == CF_PQ_REPEATED;
    /* A map without values is a list of its keys. */
    if (wraps && element->logical == CF_PQ_AS_MAP && element[1].children <= 2 &&
        element[1].children)
        return add_list(walk, node, element[1].children == 2 ? AS_ENTRY : AS_FIELD, hint, err);
    if (wraps && element->logical == CF_PQ_AS_LIST)
        return add_list(walk, node, is_bare_item(element) ? AS_ITEM : AS_FIELD, hint, err);
    return add_struct(walk, node, (size_t)element->children, as == AS_ENTRY, hint, err);
}

/* The caller frees out->name, also after a failure. */
static int add_node(cf_parquet_walk *walk, const cf_parquet_node *parent, role as,
                    const cf_child *hint, cf_child *out, cf_error *err)
{
    const cf_parquet_element *element = &walk->footer->elements[walk->at];
    size_t index = walk->nodes->len / sizeof(cf_parquet_node);
    bool required = element->repetition != CF_PQ_OPTIONAL;
    cf_parquet_node node = cf_parquet_below(parent, required);

    if (node.defined > LEVEL_MAX || parent->size > LEVEL_MAX)
        return cf_fail(err, -EINVAL, "its type passes the limit of %d levels", CF_TYPE_DEPTH_MAX);
    if ((uint64_t)element->repetition > CF_PQ_REPEATED)
        return cf_parquet_damaged(err, "a field has an impossible repetition");
    out->name = strndup((const char *)element->name.at, element->name.left);
    if (!out->name || cf_buf_add(walk->nodes, &node, sizeof node) < 0)
        return cf_check(err, -ENOMEM);
    node.leaf = walk->leaf;
    node.size = parent->size + 1; /* its depth, until its subtree is known */
    int rc = describe(walk, as, hint, &node, err);
    node.size = (uint32_t)(walk->nodes->len / sizeof node - index);
    node.leaves = walk->leaf - node.leaf;
    *node_at(walk, index) = node;
    out->type = node.type;
    out->required = required && !cf_type_is_valueless(node.type);
    out->zone = hint && node.type.kind == CF_TIMESTAMPTZ ? hint->zone : NULL;
    out->metadata = hint ? hint->metadata : NULL;
    return rc;
}

int cf_parquet_walk_column(cf_parquet_walk *walk, const cf_field *hint, cf_field *field,
                           cf_error *err)
{
    static const cf_parquet_node root = {.type.kind = CF_STRUCT};
    size_t index = walk->nodes->len / sizeof(cf_parquet_node);
    cf_child given = {0}, column = {0};

    if (hint)
        given = (cf_child){.zone = hint->zone, .type = hint->type, .metadata = hint->metadata};
    int rc = add_node(walk, &root, AS_FIELD, hint ? &given : NULL, &column, err);
    free((char *)column.name);
    if (rc < 0)
        return rc;
    if (column.type.kind == CF_FLOAT16)
        column.type.kind = node_at(walk, index)->type.kind = CF_FLOAT32;
    field->type = column.type;
    field->metadata = column.metadata;
    if (column.type.kind == CF_TIMESTAMPTZ)
        snprintf(field->zone, sizeof field->zone, "%s",
                 column.zone && column.zone[0] ? column.zone : "UTC");
    return 0;
}
