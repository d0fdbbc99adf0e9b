#include "src/format/arrow/ipc_read.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/format/arrow/ipc_body.h"
#include "src/format/arrow/ipc_field.h"
#include "src/format/arrow/ipc_format.h"
#include "src/format/arrow/ipc_message.h"
#include "src/format/arrow/record.h"
#include "src/format/names.h"

typedef struct column {
    cf_arrow_field field;
    cf_vector dictionary; /* in the first column with its id */
    bool dictionary_seen;
} column;

typedef struct ipc_reader {
    cf_reader reader;
    cf_buf *report;
    cf_arrow_messages messages;
    cf_arrow_body body;
    cf_arrow_record record;
    column *columns;
    bool ended;
} ipc_reader;

/* What is left of a RecordBatch table, whose columns take their parts in turn. */
typedef struct parts {
    int64_t rows;
    cf_flat_vector nodes, variadic;
    const cf_arrow_buffer *buffers;
    size_t buffer_count;
} parts;

bool cf_arrow_sniff(const uint8_t *head, size_t len)
{
    return len >= CF_ARROW_SNIFF_BYTES && (memcmp(head, CF_IPC_MAGIC "\0", 8) == 0 ||
                                           cf_flat_load(head, 4) == CF_IPC_CONTINUATION);
}

static column *find_dictionary(const ipc_reader *ipc, int64_t id)
{
    for (size_t i = 0; i < ipc->record.schema.count; i++)
        if (ipc->columns[i].field.encoded && ipc->columns[i].field.id == id)
            return &ipc->columns[i];
    return NULL;
}

/* A dictionary starts empty, since rows that are all null may come before it. */
static int link_dictionary(ipc_reader *ipc, size_t index, cf_error *err)
{
    const cf_arrow_field *field = &ipc->columns[index].field;
    column *owner = find_dictionary(ipc, field->id);
    cf_arrow_array none = {.type = field->values};

    if (!cf_type_equal(owner->field.values.type, field->values.type))
        return cf_arrow_damaged(err, "columns of different types share a dictionary");
    ipc->record.arrays[index].dictionary = &owner->dictionary;
    return cf_arrow_dictionary_add(&owner->dictionary, &none, 0, &ipc->record.scratch, err);
}

static int read_column(ipc_reader *ipc, cf_flat *flat, size_t table, size_t index, cf_error *err)
{
    cf_field *field = &ipc->record.schema.fields[index];
    cf_arrow_field *read = &ipc->columns[index].field;
    char name[CF_TYPE_NAME_MAX];
    int rc = cf_arrow_field_read(flat, table, read, field, err);

    if (rc == 0 && read->encoded)
        rc = link_dictionary(ipc, index, err);
    if (rc < 0)
        return cf_fail_in(err, rc, "column %s", field->name);
    ipc->record.arrays[index].type = read->encoded ? read->indices : read->values;
    if (cf_type_is_number(field->type) && read->values.width != cf_type_width(field->type))
        rc = cf_buf_printf(ipc->report, "column %s: %u-bit values are stored as %s\n", field->name,
                           8 * read->values.width, cf_type_name(field->type, name));
    return cf_check(err, rc);
}

static int read_names(ipc_reader *ipc, cf_flat *flat, cf_flat_vector fields, cf_error *err)
{
    cf_names names = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < fields.count; i++) {
        cf_flat_vector name =
            cf_flat_list(flat, cf_flat_table_at(flat, fields, i), CF_IPC_FIELD_NAME, 1);
        /* Fields may share one long string, which is too long well before this. */
        rc = cf_check(err, cf_names_add(&names, name.at, CF_MIN(name.count, 16 * CF_NAME_MAX)));
    }
    if (rc == 0 && flat->failed)
        rc = cf_arrow_damaged(err, "the schema is unreadable");
    if (rc == 0)
        rc = cf_names_clean(&names, &ipc->record.schema, ipc->report, err);
    cf_names_free(&names);
    return rc;
}

static int read_schema(ipc_reader *ipc, cf_arrow_message *message, cf_error *err)
{
    cf_flat *flat = &message->flat;
    cf_flat_vector fields = cf_flat_list(flat, message->header, CF_IPC_SCHEMA_FIELDS, 4);

    if (cf_flat_int(flat, message->header, CF_IPC_SCHEMA_ENDIANNESS, 2, 0) != 0)
        return cf_fail(err, -EINVAL, "big-endian Arrow data is not supported; save it again here");
    if (flat->failed)
        return cf_arrow_damaged(err, "the schema is unreadable");
    int rc = cf_arrow_record_init(&ipc->record, fields.count, err);
    if (rc < 0)
        return rc;
    ipc->columns = calloc(fields.count, sizeof *ipc->columns);
    if (!ipc->columns)
        return cf_check(err, -ENOMEM);
    rc = read_names(ipc, flat, fields, err);
    for (size_t i = 0; rc == 0 && i < fields.count; i++)
        rc = read_column(ipc, flat, cf_flat_table_at(flat, fields, i), i, err);
    return rc;
}

static int load_parts(ipc_reader *ipc, cf_arrow_message *message, size_t batch, parts *out,
                      cf_error *err)
{
    out->rows = cf_flat_int(&message->flat, batch, CF_IPC_BATCH_ROWS, 8, 0);
    out->nodes = cf_flat_list(&message->flat, batch, CF_IPC_BATCH_NODES, CF_IPC_PAIR_BYTES);
    out->variadic = cf_flat_list(&message->flat, batch, CF_IPC_BATCH_VARIADIC, 8);
    if (out->rows < 0)
        return cf_arrow_damaged(err, "a record batch has a negative length");
    int rc = cf_arrow_body_load(&ipc->body, &message->flat, batch, message->body, err);
    out->buffers = ipc->body.buffers;
    out->buffer_count = ipc->body.count;
    cf_arrow_scratch_forget(&ipc->record.scratch);
    return rc;
}

static int64_t take_number(cf_flat_vector *list)
{
    list->at += 8;
    return cf_flat_load(list->at - 8, 8);
}

/* Points an array, whose type is set, at the next column's buffers. */
static int take_array(parts *parts, cf_arrow_array *array, cf_error *err)
{
    cf_arrow_layout layout = array->type.layout;

    if (parts->nodes.count-- == 0 || (layout == CF_ARROW_VIEWS && parts->variadic.count-- == 0))
        return cf_arrow_damaged(err, "a record batch has fewer columns than the schema");
    if (take_number(&parts->nodes) != parts->rows)
        return cf_arrow_damaged(err, "a column and its record batch differ in length");
    array->has_nulls = take_number(&parts->nodes) != 0;
    if (layout == CF_ARROW_NULLS)
        return 0;
    array->data_count = layout == CF_ARROW_VIEWS ? (size_t)take_number(&parts->variadic)
                                                 : layout == CF_ARROW_OFFSETS;
    if (parts->buffer_count < 2 || array->data_count > parts->buffer_count - 2)
        return cf_arrow_damaged(err, "a record batch has too few buffers");
    array->validity = parts->buffers[0];
    array->values = parts->buffers[1];
    array->data = parts->buffers + 2;
    parts->buffers += 2 + array->data_count;
    parts->buffer_count -= 2 + array->data_count;
    return 0;
}

static int read_dictionary(ipc_reader *ipc, cf_arrow_message *message, cf_error *err)
{
    cf_flat *flat = &message->flat;
    column *owner =
        find_dictionary(ipc, cf_flat_int(flat, message->header, CF_IPC_DICTIONARY_ID, 8, 0));
    bool delta = cf_flat_int(flat, message->header, CF_IPC_DICTIONARY_DELTA, 1, 0) != 0;
    parts parts;

    if (!owner)
        return cf_arrow_damaged(err, "a dictionary belongs to no column");
    if (!delta && owner->dictionary_seen && ipc->messages.is_file)
        return cf_arrow_damaged(err, "a file replaces a dictionary, which only a stream may do");
    owner->dictionary_seen = true;
    if (!delta)
        owner->dictionary.count = 0;
    cf_arrow_array values = {.type = owner->field.values};
    int rc = load_parts(ipc, message, cf_flat_table(flat, message->header, CF_IPC_DICTIONARY_DATA),
                        &parts, err);
    if (rc == 0 && (rc = take_array(&parts, &values, err)) == 0)
        rc = cf_arrow_dictionary_add(&owner->dictionary, &values, (uint64_t)parts.rows,
                                     &ipc->record.scratch, err);
    return cf_fail_in(err, rc, "column %s", ipc->record.schema.fields[owner - ipc->columns].name);
}

static int read_batch(ipc_reader *ipc, cf_arrow_message *message, cf_error *err)
{
    parts parts;
    int rc = load_parts(ipc, message, message->header, &parts, err);

    for (size_t i = 0; rc == 0 && i < ipc->record.schema.count; i++)
        rc = take_array(&parts, &ipc->record.arrays[i], err);
    if (rc < 0)
        return rc;
    if (parts.nodes.count)
        return cf_arrow_damaged(err, "a record batch has more columns than the schema");
    cf_arrow_record_begin(&ipc->record, (uint64_t)parts.rows);
    return 0;
}

static int end(ipc_reader *ipc, cf_error *err)
{
    ipc->ended = true;
    if (!ipc->messages.unmarked)
        return 0;
    return cf_check(err, cf_buf_printf(ipc->report, "the Arrow stream has no end marker, so its "
                                                    "writer may have stopped early\n"));
}

static int next(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    ipc_reader *ipc = (ipc_reader *)reader;
    cf_arrow_message message;

    while (!ipc->ended && ipc->record.at == ipc->record.rows) {
        int rc = cf_arrow_messages_next(&ipc->messages, &message, err);
        if (rc == 0 && message.kind == CF_IPC_DICTIONARY)
            rc = read_dictionary(ipc, &message, err);
        else if (rc == 0)
            rc = message.kind ? read_batch(ipc, &message, err) : end(ipc, err);
        if (rc < 0)
            return rc;
    }
    return ipc->ended ? CF_READ_END : cf_arrow_record_next(&ipc->record, batch, err);
}

static void close_reader(cf_reader *reader)
{
    ipc_reader *ipc = (ipc_reader *)reader;

    for (size_t i = 0; i < ipc->record.schema.count; i++)
        cf_vector_free(&ipc->columns[i].dictionary);
    free(ipc->columns);
    cf_arrow_record_free(&ipc->record);
    cf_arrow_body_free(&ipc->body);
    cf_arrow_messages_free(&ipc->messages);
    free(ipc);
}

int cf_arrow_open(cf_spool *input, int directory, cf_buf *report, cf_reader **out, cf_error *err)
{
    ipc_reader *ipc = calloc(1, sizeof *ipc);
    cf_arrow_message schema;

    *out = NULL;
    if (!ipc)
        return cf_check(err, -ENOMEM);
    ipc->reader = (cf_reader){&ipc->record.schema, next, close_reader};
    ipc->report = report;
    ipc->messages.input = input;
    ipc->body.directory = directory;
    int rc = cf_arrow_messages_begin(&ipc->messages, &schema, err);
    if (rc == 0 && (rc = read_schema(ipc, &schema, err)) == 0)
        *out = &ipc->reader;
    else
        close_reader(&ipc->reader);
    return rc;
}
