#include "src/base/batch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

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
