/* Any bytes are refused with a message, or give batches that keep a vector's invariants. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/nested/cell.h"
#include "codec/text/parse.h"
#include "src/format/arrow/ipc_read.h"

/* A few bytes can describe any number of nulls. */
#define BATCHES_MAX 8

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_vector(const cf_vector *vector, const cf_field *field, uint32_t rows)
{
    uint32_t nulls = 0;

    require(cf_type_is_valid(field->type) && cf_type_equal(vector->type, field->type));
    require(vector->count == rows);
    for (uint32_t row = 0; row < rows; row++) {
        size_t len;
        const uint8_t *value = cf_vector_at(vector, row, &len);
        bool null = cf_vector_is_null(vector, row);
        require(len <= cf_vector_bytes(vector));
        require(field->type.kind != CF_STRING || cf_utf8_prefix(value, len) == len);
        require(null || !field->type.nested || cf_cell_is_sound(field->type, value, len));
        for (size_t i = 0; null && i < len; i++)
            require(cf_type_width(field->type) && value[i] == 0);
        nulls += null;
    }
    require(nulls == vector->nulls);
}

static int check_batches(cf_reader *reader, cf_error *err)
{
    cf_batch batch = {0};
    int rc = 0;

    for (int n = 0; n < BATCHES_MAX && (rc = reader->next(reader, &batch, err)) > 0; n++) {
        require(rc == CF_READ_BATCH && batch.rows > 0 && batch.count == reader->schema->count);
        for (size_t i = 0; i < batch.count; i++)
            check_vector(&batch.columns[i], &reader->schema->fields[i], batch.rows);
    }
    cf_batch_free(&batch);
    return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int directory = -1;
    cf_reader *reader;
    cf_spool *input;
    cf_buf report = {0};
    cf_error err = {0};

    if (directory < 0)
        directory = open(P_tmpdir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    require(cf_spool_new(directory, &input, &err) == 0);
    require(cf_spool_write(input, 0, data, size, &err) == 0);
    cf_spool_finish(input);
    int rc = cf_arrow_open(input, directory, &report, &reader, &err);
    if (rc == 0)
        rc = check_batches(reader, &err);
    require(rc >= 0 || (rc == -EINVAL && err.message[0]));
    cf_reader_close(reader);
    cf_spool_free(input);
    cf_buf_free(&report);
    return 0;
}
