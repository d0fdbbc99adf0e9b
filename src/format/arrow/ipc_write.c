#include "src/format/arrow/ipc_write.h"

#include <errno.h>
#include <string.h>

#include "src/format/arrow/flatbuf.h"
#include "src/format/arrow/ipc_format.h"
#include "src/format/arrow/type.h"

#define PREFIX_BYTES 8
/* The format asks for 8, but readers that map the file use 128-bit decimals where they lie. */
#define ALIGNMENT 16

static uint64_t padded(uint64_t bytes)
{
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static size_t buffer_count(cf_type type)
{
    if (type.kind == CF_NULL)
        return 0;
    return cf_type_width(type) ? 2 : 3;
}

static size_t all_buffers(const cf_schema *schema)
{
    size_t count = 0;

    for (size_t i = 0; i < schema->count; i++)
        count += buffer_count(schema->fields[i].type);
    return count;
}

/* The lengths of the validity, the values or offsets, and the bytes. Returns how many apply. */
static size_t buffer_lengths(cf_type type, uint64_t rows, const cf_text_size *size, uint64_t out[3])
{
    size_t width = cf_type_width(type);

    out[0] = size->values < rows ? (rows + 7) / 8 : 0;
    if (type.kind == CF_BOOL)
        out[1] = (rows + 7) / 8;
    else
        out[1] = width ? rows * width : (rows + 1) * (type.kind == CF_BLOB ? 8 : 4);
    out[2] = size->bytes;
    return buffer_count(type);
}

static size_t vector_lengths(cf_type type, const cf_vector *vector, uint64_t out[3])
{
    cf_text_size size = {.values = vector->count - vector->nulls, .bytes = cf_vector_bytes(vector)};

    return buffer_lengths(type, vector->count, &size, out);
}

uint64_t cf_arrow_column_size(cf_type type, uint64_t rows, const cf_text_size *size)
{
    uint64_t lengths[3], total = 0;
    size_t count = buffer_lengths(type, rows, size, lengths);

    for (size_t i = 0; i < count; i++)
        total += padded(lengths[i]);
    return total;
}

uint64_t cf_arrow_batch_overhead(const cf_schema *schema)
{
    return padded(PREFIX_BYTES + CF_FLAT_ROOT_BYTES + CF_FLAT_TABLE_BYTES(4) +
                  CF_FLAT_TABLE_BYTES(3) + CF_FLAT_LIST_BYTES(schema->count * CF_IPC_PAIR_BYTES) +
                  CF_FLAT_LIST_BYTES(all_buffers(schema) * CF_IPC_PAIR_BYTES));
}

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
    if (cf_type_is_float(type))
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
    default:
        return (ipc_type){.tag = CF_IPC_UTF8};
    }
}

static void add_field(cf_flat_builder *builder, size_t link, const cf_field *field)
{
    ipc_type type = describe(field->type);
    const int64_t fields[] = {[CF_IPC_FIELD_NULLABLE] = 1,
                              [CF_IPC_FIELD_TAG] = type.tag,
                              [CF_IPC_FIELD_ENCODING] = CF_FLAT_ABSENT,
                              [CF_IPC_FIELD_CHILDREN] = 0};
    size_t table = cf_flat_add_table(builder, link, fields, CF_COUNT(fields));

    cf_flat_add_string(builder, cf_flat_field(table, CF_IPC_FIELD_NAME), field->name);
    cf_flat_add_list(builder, cf_flat_field(table, CF_IPC_FIELD_CHILDREN), 0, 4);
    table = cf_flat_add_table(builder, cf_flat_field(table, CF_IPC_FIELD_TYPE), type.fields,
                              type.count);
    if (field->type.kind == CF_TIMESTAMPTZ)
        cf_flat_add_string(builder, cf_flat_field(table, 1), cf_arrow_zone(field));
}

static void add_schema(cf_flat_builder *builder, size_t link, const cf_schema *schema)
{
    size_t table = cf_flat_add_table(builder, link, (int64_t[2]){0}, 2);
    size_t links =
        cf_flat_add_list(builder, cf_flat_field(table, CF_IPC_SCHEMA_FIELDS), schema->count, 4);

    for (size_t i = 0; i < schema->count; i++)
        add_field(builder, links + 4 * i, &schema->fields[i]);
}

/* Alone, this ends a stream. */
static void add_prefix(cf_buf *out)
{
    cf_buf_add(out, (int32_t[]){CF_IPC_CONTINUATION, 0}, PREFIX_BYTES);
}

/* Returns the position of the Message table. */
static size_t begin_message(cf_flat_builder *builder, cf_buf *out, int kind)
{
    add_prefix(out);
    *builder = cf_flat_begin(out);
    return cf_flat_add_table(builder, builder->start, (int64_t[4]){CF_IPC_V5, kind}, 4);
}

/* Pads what was added since `piece`. */
static int end_message(cf_flat_builder *builder, size_t piece)
{
    static const uint8_t zeros[ALIGNMENT];
    size_t len = builder->out->len - piece;

    cf_buf_add(builder->out, zeros, padded(len) - len);
    cf_flat_store(builder, builder->start - 4, (int64_t)(builder->out->len - builder->start), 4);
    return builder->out->failed ? -ENOMEM : 0;
}

int cf_arrow_write_head(const cf_schema *schema, cf_buf *out)
{
    cf_flat_builder builder;
    size_t piece = out->len;

    cf_buf_add(out, CF_IPC_MAGIC "\0", 8);
    size_t message = begin_message(&builder, out, CF_IPC_SCHEMA);
    add_schema(&builder, cf_flat_field(message, CF_IPC_MESSAGE_HEADER), schema);
    return end_message(&builder, piece);
}

static size_t store_pair(cf_flat_builder *builder, size_t at, uint64_t first, uint64_t second)
{
    cf_flat_store(builder, at, (int64_t)first, 8);
    cf_flat_store(builder, at + 8, (int64_t)second, 8);
    return at + CF_IPC_PAIR_BYTES;
}

/* Returns the length of the body. */
static uint64_t add_batch_header(cf_flat_builder *builder, size_t link, const cf_schema *schema,
                                 const cf_batch *batch)
{
    size_t table = cf_flat_add_table(builder, link, (int64_t[3]){batch->rows}, 3);
    size_t node = cf_flat_add_list(builder, cf_flat_field(table, CF_IPC_BATCH_NODES), schema->count,
                                   CF_IPC_PAIR_BYTES);
    size_t buffer = cf_flat_add_list(builder, cf_flat_field(table, CF_IPC_BATCH_BUFFERS),
                                     all_buffers(schema), CF_IPC_PAIR_BYTES);
    uint64_t body = 0, lengths[3];

    for (size_t i = 0; i < schema->count; i++) {
        size_t count = vector_lengths(schema->fields[i].type, &batch->columns[i], lengths);
        node = store_pair(builder, node, batch->rows, batch->columns[i].nulls);
        for (size_t k = 0; k < count; k++) {
            buffer = store_pair(builder, buffer, body, lengths[k]);
            body += padded(lengths[k]);
        }
    }
    return body;
}

static void fill_buffer(uint8_t *to, size_t len, size_t which, cf_type type,
                        const cf_vector *vector)
{
    if (which == 0) {
        memcpy(to, vector->validity, len);
        /* The same rows must always give the same bytes. */
        if (vector->count % 8)
            to[len - 1] &= (uint8_t)((1U << vector->count % 8) - 1);
    } else if (type.kind == CF_BOOL) {
        cf_arrow_pack_bools(vector->values, vector->count, to);
    } else if (which == 2 || cf_type_width(type)) {
        memcpy(to, vector->values, len);
    } else if (vector->count == 0) {
        memset(to, 0, len);
    } else if (type.kind == CF_BLOB) {
        cf_arrow_widen_offsets(vector->offsets, vector->count + 1, to);
    } else {
        memcpy(to, vector->offsets, len);
    }
}

int cf_arrow_write_batch(const cf_schema *schema, const cf_batch *batch, cf_buf *out)
{
    cf_flat_builder builder;
    size_t piece = out->len;
    size_t message = begin_message(&builder, out, CF_IPC_BATCH);
    uint64_t lengths[3],
        body = add_batch_header(&builder, cf_flat_field(message, CF_IPC_MESSAGE_HEADER), schema,
                                batch);

    cf_flat_store(&builder, cf_flat_field(message, CF_IPC_MESSAGE_BODY), (int64_t)body, 8);
    if (end_message(&builder, piece) < 0 || cf_buf_reserve(out, body) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < schema->count; i++) {
        cf_type type = schema->fields[i].type;
        size_t count = vector_lengths(type, &batch->columns[i], lengths);
        for (size_t k = 0; k < count; k++) {
            if (lengths[k] == 0)
                continue;
            memset(out->data + out->len + padded(lengths[k]) - ALIGNMENT, 0, ALIGNMENT);
            fill_buffer(out->data + out->len, lengths[k], k, type, &batch->columns[i]);
            out->len += padded(lengths[k]);
        }
    }
    return 0;
}

int cf_arrow_write_footer(const cf_schema *schema, const cf_arrow_block *blocks, size_t count,
                          cf_buf *out)
{
    uint64_t overhead = cf_arrow_batch_overhead(schema);

    add_prefix(out);
    cf_flat_builder builder = cf_flat_begin(out);
    size_t table = cf_flat_add_table(&builder, builder.start, (int64_t[4]){CF_IPC_V5}, 4);
    add_schema(&builder, cf_flat_field(table, CF_IPC_FOOTER_SCHEMA), schema);
    cf_flat_add_list(&builder, cf_flat_field(table, CF_IPC_FOOTER_DICTIONARIES), 0,
                     CF_ARROW_BLOCK_BYTES);
    size_t at = cf_flat_add_list(&builder, cf_flat_field(table, CF_IPC_FOOTER_BATCHES), count,
                                 CF_ARROW_BLOCK_BYTES);
    for (size_t i = 0; i < count; i++, at += 8) {
        at = store_pair(&builder, at, blocks[i].offset, overhead);
        cf_flat_store(&builder, at, (int64_t)(blocks[i].size - overhead), 8);
    }
    cf_buf_add(out, &(int32_t){(int32_t)(out->len - builder.start)}, 4);
    return cf_buf_add(out, CF_IPC_MAGIC, CF_IPC_MAGIC_BYTES);
}
