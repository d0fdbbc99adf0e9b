/* What the targets for Arrow and Parquet share: their input, and what a sound batch is. */
#ifndef CF_FUZZ_TYPED_FILE_H
#define CF_FUZZ_TYPED_FILE_H
#include <fcntl.h>
#include <stdio.h>

#include "codec/nested/cell.h"
#include "codec/text/parse.h"
#include "src/base/batch.h"
#include "src/base/spool.h"
#include "tests/fuzz/require.h"

static inline int temporary_directory(void)
{
    static int directory = -1;

    if (directory < 0)
        directory = open(P_tmpdir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return directory;
}

static inline cf_spool *spool_of(const uint8_t *data, size_t size)
{
    cf_spool *input;

    require(cf_spool_new(temporary_directory(), &input, NULL) == 0);
    require(cf_spool_write(input, 0, data, size, NULL) == 0);
    cf_spool_finish(input);
    return input;
}

static inline void check_vector(const cf_vector *vector, const cf_field *field, uint32_t rows)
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

static inline void check_batch(const cf_batch *batch, const cf_schema *schema)
{
    require(batch->rows > 0 && batch->count == schema->count);
    for (size_t i = 0; i < batch->count; i++)
        check_vector(&batch->columns[i], &schema->fields[i], batch->rows);
}
#endif
