#include "src/format/parquet/write/layout.h"

#include <errno.h>
#include <string.h>

#include "src/format/parquet/thrift.h"

#define INT32_DIGITS 9
#define INT64_DIGITS 18

typedef struct builder {
    cf_parquet_layout *layout;
    cf_parquet_path path; /* of the present node */
    cf_buf names;
} builder;

/* The fewest bytes that hold so many digits and a sign. */
static uint32_t decimal_width(unsigned digits)
{
    cf_u128 limit = 1;
    uint32_t width = 1;

    while (digits-- > 0)
        limit *= 10;
    while (limit > (cf_u128)1 << (8 * width - 1))
        width++;
    return width;
}

static cf_parquet_physical physical_of(cf_type type)
{
    if (type.kind == CF_BOOL)
        return CF_PQ_BOOLEAN;
    if (cf_type_is_float(type))
        return type.kind == CF_FLOAT32 ? CF_PQ_FLOAT : CF_PQ_DOUBLE;
    if (type.kind == CF_FLOAT16 || (type.kind == CF_DECIMAL && type.precision > INT64_DIGITS))
        return CF_PQ_FIXED_BYTES;
    if (type.kind == CF_DECIMAL)
        return type.precision > INT32_DIGITS ? CF_PQ_INT64 : CF_PQ_INT32;
    if (type.kind == CF_NULL || type.kind == CF_DATE)
        return CF_PQ_INT32;
    if (cf_type_width(type) == 0)
        return CF_PQ_BYTE_ARRAY;
    return cf_type_width(type) > 4 ? CF_PQ_INT64 : CF_PQ_INT32;
}

static void describe_leaf(cf_parquet_node *node)
{
    cf_type type = node->type;

    node->physical = physical_of(type);
    node->width = cf_parquet_width(node->physical);
    if (node->physical == CF_PQ_FIXED_BYTES)
        node->width = type.kind == CF_DECIMAL ? decimal_width(type.precision) : 2;
    if (cf_type_has_clock(type))
        node->scale = type.kind == CF_DURATION ? type.scale : CF_MAX(type.scale, 3);
}

static unsigned logical_of(cf_type type)
{
    static const uint8_t logical[CF_KINDS] = {[CF_UNTYPED] = CF_PQ_AS_STRING,
                                              [CF_NULL] = CF_PQ_AS_NULL,
                                              [CF_DECIMAL] = CF_PQ_AS_DECIMAL,
                                              [CF_DATE] = CF_PQ_AS_DATE,
                                              [CF_TIME] = CF_PQ_AS_TIME,
                                              [CF_TIMESTAMP] = CF_PQ_AS_TIMESTAMP,
                                              [CF_TIMESTAMPTZ] = CF_PQ_AS_TIMESTAMP,
                                              [CF_STRING] = CF_PQ_AS_STRING,
                                              [CF_FLOAT16] = CF_PQ_AS_FLOAT16,
                                              [CF_LIST] = CF_PQ_AS_LIST,
                                              [CF_FIXED_LIST] = CF_PQ_AS_LIST,
                                              [CF_MAP] = CF_PQ_AS_MAP};

    if (cf_type_is_integer(type) && type.kind != CF_INT32 && type.kind != CF_INT64)
        return CF_PQ_AS_INTEGER;
    return logical[type.kind];
}

/* For readers that know only ConvertedType. Its times are all in UTC. */
static int old_annotation(const cf_parquet_node *node, unsigned logical)
{
    cf_type type = node->type;

    switch (logical) {
    case CF_PQ_AS_STRING:
        return CF_PQ_OLD_UTF8;
    case CF_PQ_AS_MAP:
        return CF_PQ_OLD_MAP;
    case CF_PQ_AS_LIST:
        return CF_PQ_OLD_LIST;
    case CF_PQ_AS_DECIMAL:
        return CF_PQ_OLD_DECIMAL;
    case CF_PQ_AS_DATE:
        return CF_PQ_OLD_DATE;
    case CF_PQ_AS_INTEGER:
        return cf_type_is_unsigned(type) ? CF_PQ_OLD_UINT8 + type.kind - CF_UINT8
                                         : CF_PQ_OLD_INT8 + type.kind - CF_INT8;
    default:
        if (type.kind != CF_TIMESTAMPTZ || node->scale == 9)
            return CF_PQ_OLD_NONE;
        return node->scale == 3 ? CF_PQ_OLD_TIMESTAMP_MS : CF_PQ_OLD_TIMESTAMP_US;
    }
}

static void put_annotations(cf_thrift_writer *element, const cf_parquet_node *node)
{
    cf_type type = node->type;
    unsigned logical = logical_of(type);
    int old = old_annotation(node, logical);

    if (old != CF_PQ_OLD_NONE)
        cf_thrift_put_int(element, CF_PQ_ELEMENT_OLD, CF_THRIFT_I32, old);
    if (logical == CF_PQ_AS_DECIMAL) {
        cf_thrift_put_int(element, CF_PQ_ELEMENT_SCALE, CF_THRIFT_I32, type.scale);
        cf_thrift_put_int(element, CF_PQ_ELEMENT_PRECISION, CF_THRIFT_I32, type.precision);
    }
    if (logical == CF_PQ_AS_NONE)
        return;
    cf_thrift_writer choice = cf_thrift_put_struct(element, CF_PQ_ELEMENT_LOGICAL);
    cf_thrift_writer member = cf_thrift_put_struct(&choice, logical);
    if (logical == CF_PQ_AS_DECIMAL) {
        cf_thrift_put_int(&member, CF_PQ_DECIMAL_SCALE, CF_THRIFT_I32, type.scale);
        cf_thrift_put_int(&member, CF_PQ_DECIMAL_PRECISION, CF_THRIFT_I32, type.precision);
    } else if (logical == CF_PQ_AS_INTEGER) {
        cf_thrift_put_int(&member, CF_PQ_INTEGER_BITS, CF_THRIFT_BYTE,
                          8 * (int64_t)cf_type_width(type));
        cf_thrift_put_bool(&member, CF_PQ_INTEGER_SIGNED, !cf_type_is_unsigned(type));
    } else if (logical == CF_PQ_AS_TIME || logical == CF_PQ_AS_TIMESTAMP) {
        cf_thrift_put_bool(&member, CF_PQ_CLOCK_UTC, type.kind == CF_TIMESTAMPTZ);
        cf_thrift_writer units = cf_thrift_put_struct(&member, CF_PQ_CLOCK_UNIT);
        cf_thrift_writer unit = cf_thrift_put_struct(&units, node->scale / 3U);
        cf_thrift_end(&unit);
        cf_thrift_end(&units);
    }
    cf_thrift_end(&member);
    cf_thrift_end(&choice);
}

/* Adds an element, and its name to the path. Without a node it is a bare group. */
static void add_element(builder *build, const char *name, int repetition, size_t children,
                        const cf_parquet_node *node)
{
    cf_thrift_writer element = {&build->layout->elements, 0};

    if (children == 0)
        cf_thrift_put_int(&element, CF_PQ_ELEMENT_PHYSICAL, CF_THRIFT_I32, node->physical);
    if (children == 0 && node->physical == CF_PQ_FIXED_BYTES)
        cf_thrift_put_int(&element, CF_PQ_ELEMENT_LENGTH, CF_THRIFT_I32, node->width);
    cf_thrift_put_int(&element, CF_PQ_ELEMENT_REPETITION, CF_THRIFT_I32, repetition);
    cf_thrift_put_binary(&element, CF_PQ_ELEMENT_NAME, name, strlen(name));
    if (children > 0)
        cf_thrift_put_int(&element, CF_PQ_ELEMENT_CHILDREN, CF_THRIFT_I32, (int64_t)children);
    if (node)
        put_annotations(&element, node);
    cf_thrift_end(&element);
    build->layout->element_count++;
    cf_buf_sized(&build->names, name, strlen(name));
    build->path.depth++;
}

static void add_path(builder *build, size_t node)
{
    cf_parquet_layout *layout = build->layout;

    build->path.node = (uint32_t)node;
    build->path.start = layout->names.len;
    build->path.length = build->names.len;
    cf_buf_add(&layout->names, build->names.data, build->names.len);
    cf_buf_add(&layout->path_memory, &build->path, sizeof build->path);
    layout->leaves++;
}

/* Returns 0, -ENOMEM, or -EINVAL for a struct with no fields. */
static int add_node(builder *build, const cf_parquet_node *parent, cf_child child)
{
    cf_parquet_layout *layout = build->layout;
    const cf_nested *nested = child.type.nested;
    size_t index = layout->node_memory.len / sizeof *parent, names = build->names.len;
    uint32_t depth = build->path.depth;
    bool entry = parent->type.kind == CF_MAP;
    cf_parquet_node node = cf_parquet_below(parent, child.required || entry);

    node.type = child.type;
    node.leaf = (uint32_t)layout->leaves;
    if (!nested)
        describe_leaf(&node);
    int rc =
        nested && !nested->count ? -EINVAL : cf_buf_add(&layout->node_memory, &node, sizeof node);
    if (rc < 0)
        return rc;
    int repetition = child.required ? CF_PQ_REQUIRED : CF_PQ_OPTIONAL;
    add_element(build, entry ? "key_value" : child.name, entry ? CF_PQ_REPEATED : repetition,
                nested ? nested->count : 0, &node);
    if (cf_type_is_list(child.type))
        add_element(build, "list", CF_PQ_REPEATED, 1, NULL);
    if (!nested)
        add_path(build, index);
    for (uint32_t i = 0; rc == 0 && nested && i < nested->count; i++) {
        cf_child below = nested->children[i];
        below.required = (below.required && below.type.kind != CF_NULL) || (entry && i == 0);
        rc = add_node(build, &node, below);
    }
    node.size = (uint32_t)(layout->node_memory.len / sizeof node - index);
    node.leaves = (uint32_t)layout->leaves - node.leaf;
    ((cf_parquet_node *)layout->node_memory.data)[index] = node;
    build->names.len = names;
    build->path.depth = depth;
    return rc;
}

int cf_parquet_layout_open(cf_parquet_layout *layout, const cf_schema *schema, cf_error *err)
{
    static const cf_parquet_node root = {.type.kind = CF_STRUCT};
    builder build = {.layout = layout};
    int rc = 0;

    layout->schema = schema;
    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        const cf_field *field = &schema->fields[i];
        build.path.column = (uint32_t)i;
        build.path.root = (uint32_t)(layout->node_memory.len / sizeof root);
        rc = add_node(&build, &root, (cf_child){.name = field->name, .type = field->type});
        if (rc == -EINVAL)
            cf_fail(err, rc, "column %s: Parquet cannot hold a struct with no fields", field->name);
    }
    layout->nodes = (const cf_parquet_node *)layout->node_memory.data;
    layout->paths = (const cf_parquet_path *)layout->path_memory.data;
    if (rc == -ENOMEM || build.names.failed || layout->names.failed || layout->elements.failed ||
        layout->path_memory.failed)
        rc = cf_check(err, -ENOMEM);
    cf_buf_free(&build.names);
    return rc;
}

void cf_parquet_layout_close(cf_parquet_layout *layout)
{
    cf_buf_free(&layout->node_memory);
    cf_buf_free(&layout->path_memory);
    cf_buf_free(&layout->names);
    cf_buf_free(&layout->elements);
}
