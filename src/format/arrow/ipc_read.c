#include "src/format/arrow/ipc_read.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/format/arrow/ipc_body.h"
#include "src/format/arrow/ipc_format.h"
#include "src/format/arrow/ipc_message.h"
#include "src/format/arrow/ipc_schema.h"

/* The first dictionary with some id, and its column. */
typedef struct known_dictionary {
    cf_arrow_dictionary *dictionary;
    size_t column;
} known_dictionary;

typedef struct ipc_reader {
    cf_reader reader;
    cf_buf *report;
    cf_arrow_messages messages;
    cf_arrow_body body;
    cf_arrow_record record;
    cf_buf dictionaries; /* of known_dictionary */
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

static const known_dictionary *find_dictionary(const ipc_reader *ipc, int64_t id)
{
    const known_dictionary *known = (const known_dictionary *)ipc->dictionaries.data;

    for (size_t i = 0; i < ipc->dictionaries.len / sizeof *known; i++)
        if (known[i].dictionary->id == id)
            return &known[i];
    return NULL;
}

static int link_dictionaries(ipc_reader *ipc, size_t column, cf_arrow_array *array, cf_error *err)
{
    cf_arrow_dictionary *own = array->dictionary;
    const known_dictionary *first = own ? find_dictionary(ipc, own->id) : NULL;
    int rc = 0;

    if (first && !cf_type_equal(first->dictionary->entries.type, own->entries.type))
        return cf_arrow_damaged(err, "columns of different types share a dictionary");
    if (first)
        own->shared = first->dictionary;
    else if (own)
        rc = cf_check(err, cf_buf_add(&ipc->dictionaries, &(known_dictionary){own, column},
                                      sizeof(known_dictionary)));
    array = own ? &own->values : array;
    for (size_t i = 0; rc == 0 && i < array->child_count; i++)
        rc = link_dictionaries(ipc, column, &array->children[i], err);
    return rc;
}

static int read_schema(ipc_reader *ipc, cf_arrow_message *message, cf_error *err)
{
    cf_arrow_record *record = &ipc->record;
    int rc = cf_ipc_schema_read(&message->flat, message->header, record, ipc->report, err);

    for (size_t i = 0; rc == 0 && i < record->columns; i++)
        rc = cf_fail_in(err, link_dictionaries(ipc, i, &record->arrays[i], err), "column %s",
                        record->schema.fields[i].name);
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
    cf_arrow_windows_forget(&ipc->record.scratch.windows);
    return rc;
}

static int64_t take_number(cf_flat_vector *list)
{
    list->at += 8;
    return cf_flat_load(list->at - 8, 8);
}

/* Points an array and its children at the next buffers. */
static int take_array(parts *parts, cf_arrow_array *array, cf_error *err)
{
    cf_arrow_layout layout = array->type.layout;
    size_t count = cf_arrow_buffer_count(layout);
    int rc = 0;

    if (parts->nodes.count-- == 0 || (layout == CF_ARROW_VIEWS && parts->variadic.count-- == 0))
        return cf_arrow_damaged(err, "a record batch has fewer columns than the schema");
    array->length = (uint64_t)take_number(&parts->nodes);
    array->has_nulls = take_number(&parts->nodes) != 0 && count;
    size_t views = layout == CF_ARROW_VIEWS ? (size_t)take_number(&parts->variadic) : 0;
    if (array->length > INT64_MAX)
        return cf_arrow_damaged(err, "an array has a negative length");
    if (parts->buffer_count < count || views > parts->buffer_count - count)
        return cf_arrow_damaged(err, "a record batch has too few buffers");
    if (count > 0)
        array->validity = parts->buffers[0];
    if (count > 1) {
        array->values = parts->buffers[1];
        array->data = parts->buffers + 2;
        array->data_count = count - 2 + views;
    }
    parts->buffers += count + views;
    parts->buffer_count -= count + views;
    cf_arrow_windows_forget(array->windows);
    for (size_t i = 0; rc == 0 && i < array->child_count; i++)
        rc = take_array(parts, &array->children[i], err);
    return rc;
}

static int take_column(parts *parts, cf_arrow_array *array, cf_error *err)
{
    int rc = take_array(parts, array, err);

    if (rc == 0 && array->length != (uint64_t)parts->rows)
        return cf_arrow_damaged(err, "a column and its record batch differ in length");
    return rc;
}

static int read_dictionary(ipc_reader *ipc, cf_arrow_message *message, cf_error *err)
{
    cf_flat *flat = &message->flat;
    const known_dictionary *known =
        find_dictionary(ipc, cf_flat_int(flat, message->header, CF_IPC_DICTIONARY_ID, 8, 0));
    bool delta = cf_flat_int(flat, message->header, CF_IPC_DICTIONARY_DELTA, 1, 0) != 0;
    parts parts;

    if (!known)
        return cf_arrow_damaged(err, "a dictionary belongs to no column");
    cf_arrow_dictionary *dictionary = known->dictionary;
    if (!delta && dictionary->seen && ipc->messages.is_file)
        return cf_arrow_damaged(err, "a file replaces a dictionary, which only a stream may do");
    dictionary->seen = true;
    int rc = load_parts(ipc, message, cf_flat_table(flat, message->header, CF_IPC_DICTIONARY_DATA),
                        &parts, err);
    if (rc == 0 && (rc = take_column(&parts, &dictionary->values, err)) == 0)
        rc = cf_arrow_dictionary_add(dictionary, !delta, &ipc->record.scratch, err);
    return cf_fail_in(err, rc, "column %s", ipc->record.schema.fields[known->column].name);
}

static int read_batch(ipc_reader *ipc, cf_arrow_message *message, cf_error *err)
{
    parts parts;
    int rc = load_parts(ipc, message, message->header, &parts, err);

    for (size_t i = 0; rc == 0 && i < ipc->record.schema.count; i++)
        rc = take_column(&parts, &ipc->record.arrays[i], err);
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

    cf_buf_free(&ipc->dictionaries);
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
