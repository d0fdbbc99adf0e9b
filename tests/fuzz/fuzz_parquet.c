/* Any bytes are refused with a message, or give sound batches that come back the same from the
 * writer. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codec/nested/cell.h"
#include "codec/text/parse.h"
#include "src/format/parquet/read/reader.h"
#include "src/format/parquet/write/writer.h"

/* A few bytes can describe any number of nulls. */
#define BATCHES_MAX 4

static int directory = -1;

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

static int add_to_spool(void *spool, const cf_buf *bytes, cf_error *err)
{
    return cf_spool_write(spool, cf_spool_size(spool), bytes->data, bytes->len, err);
}

static void compare(const cf_batch *part, const cf_batch *whole, uint32_t first)
{
    require(part->count == whole->count && part->rows <= whole->rows - first);
    for (size_t i = 0; i < part->count; i++) {
        require(cf_type_equal(part->columns[i].type, whole->columns[i].type));
        for (uint32_t row = 0; row < part->rows; row++) {
            size_t len, expected_len;
            const uint8_t *value = cf_vector_at(&part->columns[i], row, &len);
            const uint8_t *expected = cf_vector_at(&whole->columns[i], first + row, &expected_len);
            require(cf_vector_is_null(&part->columns[i], row) ==
                    cf_vector_is_null(&whole->columns[i], first + row));
            require(len == expected_len && memcmp(value, expected, len) == 0);
        }
    }
}

static void check_round_trip(const cf_schema *schema, const cf_batch *batch)
{
    cf_schema bare = {.fields = schema->fields, .count = schema->count};
    cf_parquet_writer *writer;
    cf_reader *reader;
    cf_spool *file;
    cf_batch copy = {0};
    cf_buf report = {0};
    cf_error err = {0};
    uint32_t rows = 0;

    require(cf_batch_reset(&copy, schema) == 0 &&
            cf_batch_append(&copy, batch, 0, batch->rows) == 0);
    require(cf_spool_new(directory, &file, &err) == 0);
    require(cf_parquet_writer_open(&bare, add_to_spool, file, &writer, &err) == 0);
    require(cf_parquet_writer_add(writer, &copy, &err) == 0);
    require(cf_parquet_writer_finish(writer, &err) == 0);
    cf_spool_finish(file);
    require(cf_parquet_open(file, &(cf_source_options){0}, &report, &reader, &err) == 0);
    for (; reader->next(reader, &copy, &err) == CF_READ_BATCH; rows += copy.rows)
        compare(&copy, batch, rows);
    require(rows == batch->rows);
    cf_reader_close(reader);
    cf_parquet_writer_free(writer);
    cf_spool_free(file);
    cf_batch_free(&copy);
    cf_buf_free(&report);
}

static int check_batches(cf_reader *reader, cf_error *err)
{
    cf_batch batch = {0};
    int rc = 0;

    for (int n = 0; n < BATCHES_MAX && (rc = reader->next(reader, &batch, err)) > 0; n++) {
        require(rc == CF_READ_BATCH && batch.rows > 0 && batch.count == reader->schema->count);
        for (size_t i = 0; i < batch.count; i++)
            check_vector(&batch.columns[i], &reader->schema->fields[i], batch.rows);
        if (n == 0)
            check_round_trip(reader->schema, &batch);
    }
    cf_batch_free(&batch);
    return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cf_reader *reader;
    cf_spool *input;
    cf_buf report = {0};
    cf_error err = {0};

    if (directory < 0)
        directory = open(P_tmpdir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    require(cf_spool_new(directory, &input, &err) == 0);
    require(cf_spool_write(input, 0, data, size, &err) == 0);
    cf_spool_finish(input);
    int rc = cf_parquet_open(input, &(cf_source_options){0}, &report, &reader, &err);
    if (rc == 0)
        rc = check_batches(reader, &err);
    require(rc >= 0 || (rc == -EINVAL && err.message[0]));
    cf_reader_close(reader);
    cf_spool_free(input);
    cf_buf_free(&report);
    return 0;
}
