/* Any bytes are refused with a message, or give sound batches that come back the same from the
 * writer. */
#include <errno.h>
#include <string.h>

#include "src/format/parquet/read/reader.h"
#include "src/format/parquet/write/writer.h"
#include "tests/fuzz/typed_file.h"

/* A few bytes can describe any number of nulls. */
#define BATCHES_MAX 4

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
    require(cf_spool_new(temporary_directory(), &file, &err) == 0);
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
        require(rc == CF_READ_BATCH);
        check_batch(&batch, reader->schema);
        if (n == 0)
            check_round_trip(reader->schema, &batch);
    }
    cf_batch_free(&batch);
    return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cf_reader *reader;
    cf_spool *input = spool_of(data, size);
    cf_buf report = {0};
    cf_error err = {0};

    int rc = cf_parquet_open(input, &(cf_source_options){0}, &report, &reader, &err);
    if (rc == 0)
        rc = check_batches(reader, &err);
    require(rc >= 0 || (rc == -EINVAL && err.message[0]));
    cf_reader_close(reader);
    cf_spool_free(input);
    cf_buf_free(&report);
    return 0;
}
