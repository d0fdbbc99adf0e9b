#include "src/format/arrow/ipc_write.h"

#include <errno.h>
#include <string.h>

#include "codec/nested/arrow_size.h"
#include "src/format/arrow/ipc_format.h"
#include "src/format/arrow/ipc_schema.h"

#define PREFIX_BYTES 8
/* The format asks for 8, but readers that map the file use 128-bit decimals where they lie. */
#define ALIGNMENT 16
/* The most that the buffers of a child take beyond the bits of its rows: padding, and a last
 * offset. */
#define CHILD_SLACK (4 * ALIGNMENT)

static uint64_t padded(uint64_t bytes)
{
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

typedef struct part_count {
    size_t nodes, buffers;
} part_count;

static void count_parts(cf_type type, part_count *count)
{
    count->nodes++;
    count->buffers += cf_arrow_buffer_count(cf_arrow_layout_of(type));
    for (uint32_t i = 0; type.nested && i < type.nested->count; i++)
        count_parts(type.nested->children[i].type, count);
}

static part_count all_parts(const cf_schema *schema)
{
    part_count count = {0};

    for (size_t i = 0; i < schema->count; i++)
        count_parts(schema->fields[i].type, &count);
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
    return cf_arrow_buffer_count(cf_arrow_layout_of(type));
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
    if (!type.nested)
        return total;
    /* Only a bound on its children is stored, so a nested column is padded to that. */
    part_count parts = {0};
    count_parts(type, &parts);
    uint64_t fillers = (rows - size->values) * ((cf_null_child_bits(type) + 7) / 8);
    return total + padded(size->bytes + fillers) + (parts.nodes - 1) * CHILD_SLACK;
}

uint64_t cf_arrow_batch_overhead(const cf_schema *schema)
{
    part_count parts = all_parts(schema);

    return padded(PREFIX_BYTES + CF_FLAT_ROOT_BYTES + CF_FLAT_TABLE_BYTES(4) +
                  CF_FLAT_TABLE_BYTES(3) + CF_FLAT_LIST_BYTES(parts.nodes * CF_IPC_PAIR_BYTES) +
                  CF_FLAT_LIST_BYTES(parts.buffers * CF_IPC_PAIR_BYTES));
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

static int add_schema_message(const cf_schema *schema, size_t piece, cf_buf *out)
{
    cf_flat_builder builder;
    size_t message = begin_message(&builder, out, CF_IPC_SCHEMA);

    cf_ipc_schema_add(&builder, cf_flat_field(message, CF_IPC_MESSAGE_HEADER), schema);
    return end_message(&builder, piece);
}

int cf_ipc_schema_encode(const cf_schema *schema, cf_buf *out)
{
    return add_schema_message(schema, out->len, out);
}

int cf_arrow_write_head(const cf_schema *schema, cf_buf *out)
{
    size_t piece = out->len;

    cf_buf_add(out, CF_IPC_MAGIC "\0", 8);
    return add_schema_message(schema, piece, out);
}

static size_t store_pair(cf_flat_builder *builder, size_t at, uint64_t first, uint64_t second)
{
    cf_flat_store(builder, at, (int64_t)first, 8);
    cf_flat_store(builder, at + 8, (int64_t)second, 8);
    return at + CF_IPC_PAIR_BYTES;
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

/* A record batch whose header is written, and is filled in as the body follows. */
typedef struct batch_writer {
    cf_flat_builder builder;
    size_t node, buffer; /* the next entry of each list */
    size_t body;
} batch_writer;

static int add_array(batch_writer *to, cf_type type, const cf_vector *vector)
{
    cf_buf *out = to->builder.out;
    uint64_t lengths[3];
    size_t count = vector_lengths(type, vector, lengths);

    to->node = store_pair(&to->builder, to->node, vector->count, vector->nulls);
    for (size_t k = 0; k < count; k++) {
        to->buffer = store_pair(&to->builder, to->buffer, out->len - to->body, lengths[k]);
        if (lengths[k] == 0)
            continue;
        if (cf_buf_reserve(out, padded(lengths[k])) < 0)
            return -ENOMEM;
        memset(out->data + out->len + padded(lengths[k]) - ALIGNMENT, 0, ALIGNMENT);
        fill_buffer(out->data + out->len, lengths[k], k, type, vector);
        out->len += padded(lengths[k]);
    }
    return 0;
}

static int add_node(batch_writer *to, const cf_shredded *node)
{
    cf_type type = node->vector.type;
    int rc = add_array(to, type, &node->vector);

    for (uint32_t i = 0; rc == 0 && type.nested && i < type.nested->count; i++)
        rc = add_node(to, &node->children[i]);
    return rc;
}

static int add_nested(batch_writer *to, const cf_vector *values)
{
    cf_buf *out = to->builder.out;
    cf_text_size size = {.values = values->count - values->nulls,
                         .bytes = cf_nested_bytes(values, 0, values->count)};
    size_t end = out->len + cf_arrow_column_size(values->type, values->count, &size);
    cf_shredded node = {0};
    int rc = cf_shred(values, CF_SHRED_ARROW, &node);

    if (rc == 0 && (rc = cf_buf_reserve(out, end - out->len)) == 0 &&
        (rc = add_node(to, &node)) == 0) {
        memset(out->data + out->len, 0, end - out->len);
        out->len = end;
    }
    cf_shredded_free(&node);
    return rc;
}

int cf_arrow_write_batch(const cf_schema *schema, const cf_batch *batch, cf_buf *out)
{
    batch_writer to;
    cf_flat_builder *builder = &to.builder;
    part_count parts = all_parts(schema);
    size_t piece = out->len, message = begin_message(builder, out, CF_IPC_BATCH);
    size_t table = cf_flat_add_table(builder, cf_flat_field(message, CF_IPC_MESSAGE_HEADER),
                                     (int64_t[3]){batch->rows}, 3);

    to.node = cf_flat_add_list(builder, cf_flat_field(table, CF_IPC_BATCH_NODES), parts.nodes,
                               CF_IPC_PAIR_BYTES);
    to.buffer = cf_flat_add_list(builder, cf_flat_field(table, CF_IPC_BATCH_BUFFERS), parts.buffers,
                                 CF_IPC_PAIR_BYTES);
    int rc = end_message(builder, piece);
    to.body = out->len;
    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        cf_type type = schema->fields[i].type;
        rc = type.nested ? add_nested(&to, &batch->columns[i])
                         : add_array(&to, type, &batch->columns[i]);
    }
    cf_flat_store(builder, cf_flat_field(message, CF_IPC_MESSAGE_BODY),
                  (int64_t)(out->len - to.body), 8);
    return rc;
}

int cf_arrow_write_footer(const cf_schema *schema, const cf_arrow_block *blocks, size_t count,
                          cf_buf *out)
{
    uint64_t overhead = cf_arrow_batch_overhead(schema);

    add_prefix(out);
    cf_flat_builder builder = cf_flat_begin(out);
    size_t table = cf_flat_add_table(&builder, builder.start, (int64_t[4]){CF_IPC_V5}, 4);
    cf_ipc_schema_add(&builder, cf_flat_field(table, CF_IPC_FOOTER_SCHEMA), schema);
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
