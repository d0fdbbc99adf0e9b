#include "src/api/ingest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/parse.h"
#include "src/format/arrow/record.h"
#include "src/format/names.h"

#define UNKNOWN_SIZE ((uint64_t)INT64_MAX)

typedef struct ingest {
    cf_reader reader;
    struct ArrowArrayStream *stream;
    struct ArrowArray array; /* the record batch being read */
    cf_arrow_record record;
    bool ended;
} ingest;

static int source_failed(struct ArrowArrayStream *stream, int code, cf_error *err)
{
    const char *why = stream->get_last_error(stream);

    code = code > 0 ? code : EIO;
    return cf_fail(err, -code, "the source of the rows failed: %s", why ? why : strerror(code));
}

static int keep_name(const cf_names *names, const char *name, cf_schema *out, cf_error *err)
{
    size_t len = strlen(name);
    cf_field field = {0};
    int rc = cf_name_check("column", name, err);

    if (rc < 0)
        return rc;
    if (cf_names_find(names, name, len) != out->count)
        return cf_fail(err, -EINVAL, "two columns are named %s", name);
    memcpy(field.name, name, len + 1);
    return cf_check(err, cf_schema_add(out, &field));
}

static int read_names(const struct ArrowSchema *schema, cf_schema *out, cf_buf *report,
                      cf_error *err)
{
    cf_names names = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < (size_t)schema->n_children; i++) {
        const char *name = schema->children[i]->name ? schema->children[i]->name : "";
        size_t len = strlen(name);
        if (cf_utf8_prefix((const uint8_t *)name, len) < len)
            rc = cf_fail(err, -EINVAL, "the name of column %zu is not UTF-8", i + 1);
        else
            rc = cf_check(err, cf_names_add(&names, name, len));
        if (rc == 0 && !report)
            rc = keep_name(&names, name, out, err);
    }
    if (rc == 0 && report)
        rc = cf_names_clean(&names, out, report, err);
    cf_names_free(&names);
    return rc;
}

static int32_t take_int32(const char **at)
{
    int32_t value;

    memcpy(&value, *at, sizeof value);
    *at += sizeof value;
    return value;
}

/* A count of pairs, and then each key and value after its length. */
static int read_metadata(const char *at, const cf_metadata **out, cf_error *err)
{
    cf_buf pairs = {0};
    int rc = 0;

    for (int64_t left = at ? 2 * (int64_t)take_int32(&at) : 0; rc == 0 && left > 0; left--) {
        int32_t len = take_int32(&at);
        rc = len < 0 ? cf_arrow_damaged(err, "metadata has a negative length")
                     : cf_check(err, cf_buf_sized(&pairs, at, (size_t)len));
        at += CF_MAX(len, 0);
    }
    if (rc == 0)
        rc = cf_check(err, cf_metadata_make(pairs.data, pairs.len, out));
    cf_buf_free(&pairs);
    return rc;
}

static int read_type(const struct ArrowSchema *schema, unsigned depth, cf_arrow_array *array,
                     cf_error *err)
{
    const struct ArrowSchema *own = schema->dictionary ? schema->dictionary : schema;
    const char *name = schema->name ? schema->name : "";
    cf_arrow_array *values = NULL;

    if (schema->dictionary && own->dictionary)
        return cf_fail(err, -EINVAL, "a dictionary of dictionaries cannot be stored; decode it");
    if (depth > 2 * CF_TYPE_DEPTH_MAX)
        return cf_arrow_too_deep(err);
    array->field.required = !(schema->flags & ARROW_FLAG_NULLABLE);
    int rc = cf_arrow_array_begin(array, cf_bytes_of(name, strlen(name)), own != schema,
                                  (uint64_t)CF_MAX(own->n_children, 0), &values, err);
    for (int64_t i = 0; rc == 0 && i < own->n_children; i++)
        rc = read_type(own->children[i], depth + 1, &values->children[i], err);
    if (rc == 0)
        rc = read_metadata(schema->metadata, &array->field.metadata, err);
    return rc < 0 ? rc : cf_arrow_array_settle(array, own->format, schema->format, err);
}

static int read_schema(ingest *ingest, const struct ArrowSchema *schema, cf_buf *report,
                       cf_error *err)
{
    if (strcmp(schema->format, "+s") != 0)
        return cf_fail(err, -EINVAL, "the stream holds single arrays, not record batches");
    int rc = cf_arrow_record_init(&ingest->record, (uint64_t)schema->n_children, err);
    if (rc < 0)
        return rc;
    rc = read_names(schema, &ingest->record.schema, report, err);
    for (size_t i = 0; rc == 0 && i < ingest->record.schema.count; i++) {
        cf_field *field = &ingest->record.schema.fields[i];
        cf_arrow_array *array = &ingest->record.arrays[i];
        if ((rc = read_type(schema->children[i], 0, array, err)) < 0)
            return cf_fail_in(err, rc, "column %s", field->name);
        cf_arrow_array_field(array, field);
    }
    return rc < 0 ? rc : read_metadata(schema->metadata, &ingest->record.schema.metadata, err);
}

static cf_arrow_buffer buffer_of(const void *memory, uint64_t size)
{
    return (cf_arrow_buffer){.memory = memory, .size = memory ? size : 0};
}

static int point_at_buffers(const struct ArrowArray *from, cf_arrow_array *array, cf_error *err)
{
    bool views = array->type.layout == CF_ARROW_VIEWS;
    int64_t least = (int64_t)cf_arrow_buffer_count(array->type.layout) + views;
    cf_buf *data = &array->data_list;

    if (from->length < 0 || from->offset < 0)
        return cf_arrow_damaged(err, "an array has a negative length or offset");
    array->offset = (uint64_t)from->offset;
    array->length = (uint64_t)from->length;
    if (least == 0)
        return 0;
    if (views ? from->n_buffers < least : from->n_buffers != least)
        return cf_arrow_damaged(err, "an array does not have the buffers of its type");
    array->has_nulls = from->null_count > 0 || (from->null_count < 0 && from->buffers[0]);
    array->validity = buffer_of(from->buffers[0], UNKNOWN_SIZE);
    if (least == 1)
        return 0;
    array->values = buffer_of(from->buffers[1], UNKNOWN_SIZE);
    array->data_count = (size_t)from->n_buffers - 2 - views;
    cf_buf_clear(data);
    for (size_t i = 0; i < array->data_count; i++) {
        uint64_t size = UNKNOWN_SIZE;
        /* An array of views ends with the sizes of its data buffers. */
        if (views)
            memcpy(&size, (const uint8_t *)from->buffers[from->n_buffers - 1] + 8 * i, 8);
        cf_arrow_buffer buffer = buffer_of(from->buffers[2 + i], size);
        cf_buf_add(data, &buffer, sizeof buffer);
    }
    array->data = (const cf_arrow_buffer *)data->data;
    return cf_check(err, data->failed ? -ENOMEM : 0);
}

/* Both are alive, so the same addresses hold the same values. */
static bool same_array(const struct ArrowArray *a, const struct ArrowArray *b)
{
    bool same = a->length == b->length && a->offset == b->offset && a->n_buffers == b->n_buffers &&
                a->null_count == b->null_count && a->n_children == 0;

    for (int64_t i = 0; same && i < a->n_buffers; i++)
        same = a->buffers[i] == b->buffers[i];
    return same;
}

/* Points an array at `from`. `before` is its like in the last record batch, or NULL. */
static int point_at(ingest *ingest, const struct ArrowArray *from, const struct ArrowArray *before,
                    cf_arrow_array *array, cf_error *err)
{
    cf_arrow_dictionary *dictionary = array->dictionary;

    if (!dictionary != !from->dictionary)
        return cf_arrow_damaged(err, "an array and its schema disagree about a dictionary");
    if (from->n_children != (int64_t)array->child_count)
        return cf_arrow_damaged(err, "an array does not have the children of its type");
    int rc = point_at_buffers(from, array, err);
    if (rc == 0 && dictionary && !(before && same_array(from->dictionary, before->dictionary)) &&
        (rc = point_at(ingest, from->dictionary, NULL, &dictionary->values, err)) == 0)
        rc = cf_arrow_dictionary_add(dictionary, true, &ingest->record.scratch, err);
    for (size_t i = 0; rc == 0 && i < array->child_count; i++)
        rc = point_at(ingest, from->children[i], before ? before->children[i] : NULL,
                      &array->children[i], err);
    return rc;
}

static int read_column(ingest *ingest, size_t at, const struct ArrowArray *batch, cf_error *err)
{
    const struct ArrowArray *from = batch->children[at];
    cf_arrow_array *array = &ingest->record.arrays[at];

    if (from->length < batch->length || from->length - batch->length < batch->offset)
        return cf_arrow_damaged(err, "a column is shorter than its record batch");
    int rc = point_at(ingest, from, ingest->array.release ? ingest->array.children[at] : NULL,
                      array, err);
    array->offset += (uint64_t)batch->offset;
    return rc;
}

static bool has_null_rows(const struct ArrowArray *batch)
{
    const uint8_t *validity = batch->null_count && batch->n_buffers ? batch->buffers[0] : NULL;

    for (int64_t i = 0; validity && i < batch->length; i++)
        if (!cf_bit_get(validity, (size_t)(batch->offset + i)))
            return true;
    return false;
}

static int read_batch(ingest *ingest, const struct ArrowArray *batch, cf_error *err)
{
    const cf_schema *schema = &ingest->record.schema;
    int rc = 0;

    if (batch->n_children != (int64_t)schema->count || batch->length < 0 || batch->offset < 0)
        return cf_arrow_damaged(err, "a record batch does not match the schema");
    if (has_null_rows(batch))
        return cf_fail(err, -EINVAL, "a whole row is null, which only its cells can be");
    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        rc = cf_fail_in(err, read_column(ingest, i, batch, err), "column %s",
                        schema->fields[i].name);
    if (rc == 0)
        cf_arrow_record_begin(&ingest->record, (uint64_t)batch->length);
    return rc;
}

static void replace_array(ingest *ingest, struct ArrowArray array)
{
    if (ingest->array.release)
        ingest->array.release(&ingest->array);
    ingest->array = array;
}

static int next(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    ingest *ingest = (struct ingest *)reader;

    while (!ingest->ended && ingest->record.at == ingest->record.rows) {
        struct ArrowArray array = {0};
        int rc = ingest->stream->get_next(ingest->stream, &array);
        if (rc != 0)
            return source_failed(ingest->stream, rc, err);
        ingest->ended = !array.release;
        if (!ingest->ended)
            rc = read_batch(ingest, &array, err);
        replace_array(ingest, array);
        if (rc < 0)
            return rc;
    }
    return ingest->ended ? CF_READ_END : cf_arrow_record_next(&ingest->record, batch, err);
}

static void close_reader(cf_reader *reader)
{
    ingest *ingest = (struct ingest *)reader;

    replace_array(ingest, (struct ArrowArray){0});
    cf_arrow_record_free(&ingest->record);
    free(ingest);
}

int cf_ingest_open(struct ArrowArrayStream *stream, cf_buf *report, cf_reader **out, cf_error *err)
{
    struct ArrowSchema schema = {0};

    *out = NULL;
    if (!stream->release)
        return cf_fail(err, -EINVAL, "the stream of rows was already released");
    int rc = stream->get_schema(stream, &schema);
    if (rc != 0)
        return source_failed(stream, rc, err);
    ingest *made = calloc(1, sizeof *made);
    rc = made ? read_schema(made, &schema, report, err) : cf_check(err, -ENOMEM);
    schema.release(&schema);
    if (rc == 0) {
        made->reader = (cf_reader){&made->record.schema, next, close_reader};
        made->stream = stream;
        *out = &made->reader;
    } else if (made) {
        close_reader(&made->reader);
    }
    return rc;
}
