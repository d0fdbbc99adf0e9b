#include "src/api/floats.h"

#include <errno.h>
#include <stdlib.h>

#include "codec/text/parse.h"
#include "codec/text/text.h"

/* A double holds these exactly, so their quotient is rounded only once. */
#define EXACT_INTEGER (INT64_C(1) << 53)
#define EXACT_PLACES 22

typedef struct floats {
    cf_reader reader;
    cf_reader *source;
    cf_schema schema;
    cf_buf text;
} floats;

static const cf_type float64 = {.kind = CF_FLOAT64};

int cf_floats_schema(const cf_schema *schema, cf_schema *out)
{
    int rc = cf_schema_copy(out, schema);

    for (size_t i = 0; rc == 0 && i < out->count; i++)
        if (out->fields[i].type.kind == CF_DECIMAL) {
            out->fields[i].type = float64;
            out->fields[i].metadata = NULL;
        }
    return rc;
}

/* In place: a double takes half the room, so it overwrites only values that have been read. */
static int convert(cf_vector *column, cf_buf *text)
{
    double unit = (double)cf_powers_of_ten[column->type.scale];
    uint8_t *values = column->values;
    int rc = 0;

    for (uint32_t row = 0; rc == 0 && row < column->count; row++) {
        cf_i128 digits;
        memcpy(&digits, values + row * sizeof digits, sizeof digits);
        double value = (double)(int64_t)digits / unit;
        if (digits > EXACT_INTEGER || digits < -EXACT_INTEGER ||
            (digits && column->type.scale > EXACT_PLACES)) {
            cf_buf_clear(text);
            if ((rc = cf_text_value(column, row, text)) == 0)
                rc = cf_parse_rounded((const char *)text->data, text->len, float64, &value);
        }
        memcpy(values + row * sizeof value, &value, sizeof value);
    }
    column->type = float64;
    return rc;
}

static int next(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    floats *self = (floats *)reader;
    int rc = self->source->next(self->source, batch, err);

    for (size_t i = 0; rc == CF_READ_BATCH && i < batch->count; i++)
        if (batch->columns[i].type.kind == CF_DECIMAL &&
            convert(&batch->columns[i], &self->text) < 0)
            rc = cf_check(err, -ENOMEM);
    return rc;
}

static void close_reader(cf_reader *reader)
{
    floats *self = (floats *)reader;

    cf_reader_close(self->source);
    cf_schema_free(&self->schema);
    cf_buf_free(&self->text);
    free(self);
}

int cf_floats_wrap(cf_reader **reader, cf_error *err)
{
    floats *self = calloc(1, sizeof *self);

    if (!self) {
        cf_reader_close(*reader);
        return cf_check(err, -ENOMEM);
    }
    *self = (floats){.reader = {&self->schema, next, close_reader}, .source = *reader};
    *reader = &self->reader;
    int rc = cf_check(err, cf_floats_schema(self->source->schema, &self->schema));
    if (rc < 0)
        close_reader(*reader);
    return rc;
}
