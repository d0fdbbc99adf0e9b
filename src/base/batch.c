#include "src/base/batch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int cf_schema_insert(cf_schema *schema, size_t at, const cf_field *field)
{
    cf_field copy = *field; /* It may lie in the array that moves. */

    if (schema->count == schema->cap) {
        size_t cap = schema->cap * 2 + 4;
        cf_field *fields = realloc(schema->fields, cap * sizeof *fields);
        if (!fields)
            return -ENOMEM;
        schema->fields = fields;
        schema->cap = cap;
    }
    at = CF_MIN(at, schema->count);
    memmove(&schema->fields[at + 1], &schema->fields[at], (schema->count++ - at) * sizeof copy);
    schema->fields[at] = copy;
    return 0;
}

int cf_schema_add(cf_schema *schema, const cf_field *field)
{
    return cf_schema_insert(schema, schema->count, field);
}

int cf_schema_copy(cf_schema *to, const cf_schema *from)
{
    int rc = 0;

    to->count = 0;
    for (size_t i = 0; rc == 0 && i < from->count; i++)
        rc = cf_schema_add(to, &from->fields[i]);
    return rc;
}

void cf_schema_remove(cf_schema *schema, size_t at)
{
    schema->count--;
    memmove(&schema->fields[at], &schema->fields[at + 1], (schema->count - at) * sizeof(cf_field));
}

cf_field *cf_schema_find(const cf_schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (strcmp(schema->fields[i].name, name) == 0)
            return &schema->fields[i];
    return NULL;
}

cf_field *cf_schema_find_id(const cf_schema *schema, uint32_t id)
{
    /* Ids mostly run in schema order, which spares wide tables the search. */
    size_t guess = schema->count ? id - schema->fields[0].id : 0;

    if (guess < schema->count && schema->fields[guess].id == id)
        return &schema->fields[guess];
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].id == id)
            return &schema->fields[i];
    return NULL;
}

bool cf_schema_has_blobs(const cf_schema *schema)
{
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].type.kind == CF_BLOB)
            return true;
    return false;
}

void cf_schema_free(cf_schema *schema)
{
    free(schema->fields);
    *schema = (cf_schema){0};
}

int cf_name_check(const char *what, const char *name, cf_error *err)
{
    size_t len = strlen(name);

    if (len > CF_NAME_MAX)
        return cf_fail(err, -ENAMETOOLONG, "%s name \"%.40s...\" passes the limit of %d bytes",
                       what, name, CF_NAME_MAX);
    if (len == 0)
        return cf_fail(err, -EINVAL, "a %s needs a name", what);
    if (name[0] == '.' || name[len - 1] == '~')
        return cf_fail(err, -EINVAL, "%s name \"%s\" must not start with . or end in ~", what,
                       name);
    for (size_t i = 0; i < len; i++)
        if (name[i] == '/' || (uint8_t)name[i] < 0x20 || name[i] == 0x7f)
            return cf_fail(err, -EINVAL, "%s name \"%s\" must not hold / or a control character",
                           what, name);
    return 0;
}

int cf_batch_reset(cf_batch *batch, const cf_schema *schema)
{
    if (schema->count > batch->cap) {
        cf_vector *columns = realloc(batch->columns, schema->count * sizeof *columns);
        if (!columns)
            return -ENOMEM;
        memset(columns + batch->cap, 0, (schema->count - batch->cap) * sizeof *columns);
        batch->columns = columns;
        batch->cap = schema->count;
    }
    batch->count = schema->count;
    batch->rows = 0;
    for (size_t i = 0; i < schema->count; i++)
        cf_vector_reset(&batch->columns[i], schema->fields[i].type);
    return 0;
}

int cf_batch_append(cf_batch *batch, const cf_batch *from, uint32_t first, uint32_t count)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < batch->count; i++)
        rc = cf_vector_append(&batch->columns[i], &from->columns[i], first, count);
    batch->rows += count;
    return rc;
}

size_t cf_batch_bytes(const cf_batch *batch)
{
    size_t bytes = 0;

    for (size_t i = 0; i < batch->count; i++) {
        const cf_vector *column = &batch->columns[i];
        bytes += cf_vector_bytes(column) + (cf_type_width(column->type) ? 0 : 4 * column->count);
    }
    return bytes;
}

void cf_batch_swap(cf_batch *a, cf_batch *b)
{
    cf_batch held = *a;

    *a = *b;
    *b = held;
}

void cf_batch_free(cf_batch *batch)
{
    for (size_t i = 0; i < batch->cap; i++)
        cf_vector_free(&batch->columns[i]);
    free(batch->columns);
    *batch = (cf_batch){0};
}

void cf_reader_close(cf_reader *reader)
{
    if (reader)
        reader->close(reader);
}
