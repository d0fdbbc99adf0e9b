#include "src/format/arrow/ipc_format.h"
#include "src/format/arrow/ipc_schema.h"

/* A member of the Type union: its tag, and the fields of its table. */
typedef struct ipc_type {
    int64_t tag;
    size_t count;
    int64_t fields[3];
} ipc_type;

static ipc_type describe(cf_type type)
{
    int64_t bits = 8 * (int64_t)cf_type_width(type), unit = type.scale / 3;

    if (cf_type_is_integer(type))
        return (ipc_type){CF_IPC_INT, 2, {bits, !cf_type_is_unsigned(type)}};
    if (cf_type_is_binary_float(type))
        return (ipc_type){CF_IPC_FLOAT, 1, {bits / 32}};
    switch (type.kind) {
    case CF_NULL:
        return (ipc_type){.tag = CF_IPC_NULL};
    case CF_BOOL:
        return (ipc_type){.tag = CF_IPC_BOOL};
    case CF_DECIMAL:
        return (ipc_type){CF_IPC_DECIMAL, 3, {type.precision, type.scale, bits}};
    case CF_DATE:
        return (ipc_type){CF_IPC_DATE, 1, {unit}};
    case CF_TIME:
        return (ipc_type){CF_IPC_TIME, 2, {unit, bits}};
    case CF_TIMESTAMP:
        return (ipc_type){CF_IPC_TIMESTAMP, 1, {unit}};
    case CF_TIMESTAMPTZ:
        return (ipc_type){CF_IPC_TIMESTAMP, 2, {unit}};
    case CF_BINARY:
        return (ipc_type){.tag = CF_IPC_BINARY};
    case CF_BLOB:
        return (ipc_type){.tag = CF_IPC_LARGE_BINARY};
    case CF_DURATION:
        return (ipc_type){CF_IPC_DURATION, 1, {unit}};
    case CF_LIST:
        return (ipc_type){.tag = CF_IPC_LIST};
    case CF_FIXED_LIST:
        return (ipc_type){CF_IPC_FIXED_LIST, 1, {type.nested->size}};
    case CF_STRUCT:
        return (ipc_type){.tag = CF_IPC_STRUCT};
    case CF_MAP:
        return (ipc_type){.tag = CF_IPC_MAP};
    default:
        return (ipc_type){.tag = CF_IPC_UTF8};
    }
}

static void add_metadata(cf_flat_builder *builder, size_t link, const cf_metadata *metadata)
{
    cf_bytes pairs = cf_metadata_pairs(metadata);
    size_t count = cf_metadata_count(metadata), links = cf_flat_add_list(builder, link, count, 4);

    for (size_t i = 0; i < count; i++) {
        size_t table = cf_flat_add_table(builder, links + 4 * i, (int64_t[2]){0}, 2);
        cf_flat_add_bytes(builder, cf_flat_field(table, CF_IPC_PAIR_KEY), cf_bytes_sized(&pairs));
        cf_flat_add_bytes(builder, cf_flat_field(table, CF_IPC_PAIR_VALUE), cf_bytes_sized(&pairs));
    }
}

static void add_field(cf_flat_builder *builder, size_t link, const cf_child *field)
{
    const cf_nested *nested = field->type.nested;
    ipc_type type = describe(field->type);
    const int64_t fields[] = {[CF_IPC_FIELD_NULLABLE] = !field->required,
                              [CF_IPC_FIELD_TAG] = type.tag,
                              [CF_IPC_FIELD_ENCODING] = CF_FLAT_ABSENT,
                              [CF_IPC_FIELD_METADATA] = 0};
    size_t table = cf_flat_add_table(builder, link, fields, CF_COUNT(fields) - !field->metadata);

    cf_flat_add_string(builder, cf_flat_field(table, CF_IPC_FIELD_NAME), field->name);
    size_t links = cf_flat_add_list(builder, cf_flat_field(table, CF_IPC_FIELD_CHILDREN),
                                    nested ? nested->count : 0, 4);
    for (size_t i = 0; nested && i < nested->count; i++)
        add_field(builder, links + 4 * i, &nested->children[i]);
    if (field->metadata)
        add_metadata(builder, cf_flat_field(table, CF_IPC_FIELD_METADATA), field->metadata);
    table = cf_flat_add_table(builder, cf_flat_field(table, CF_IPC_FIELD_TYPE), type.fields,
                              type.count);
    if (field->type.kind == CF_TIMESTAMPTZ)
        cf_flat_add_string(builder, cf_flat_field(table, 1), cf_arrow_zone(field));
}

void cf_ipc_schema_add(cf_flat_builder *builder, size_t link, const cf_schema *schema)
{
    size_t table = cf_flat_add_table(builder, link, (int64_t[3]){0}, schema->metadata ? 3 : 2);
    size_t links =
        cf_flat_add_list(builder, cf_flat_field(table, CF_IPC_SCHEMA_FIELDS), schema->count, 4);

    for (size_t i = 0; i < schema->count; i++) {
        cf_child column = cf_arrow_column(&schema->fields[i]);
        add_field(builder, links + 4 * i, &column);
    }
    if (schema->metadata)
        add_metadata(builder, cf_flat_field(table, CF_IPC_SCHEMA_METADATA), schema->metadata);
}
