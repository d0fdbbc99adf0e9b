#include "src/format/arrow/record.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

int cf_arrow_record_init(cf_arrow_record *record, uint64_t columns, cf_error *err)
{
    if (columns == 0)
        return cf_fail(err, -EINVAL, "the Arrow data has no columns");
    if (columns > CF_COLUMNS_MAX)
        return cf_fail(err, -EINVAL, "%" PRIu64 " columns pass the limit of %d columns", columns,
                       CF_COLUMNS_MAX);
    record->arrays = calloc(columns, sizeof *record->arrays);
    record->columns = record->arrays ? columns : 0;
    return record->arrays ? 0 : cf_check(err, -ENOMEM);
}

void cf_arrow_record_begin(cf_arrow_record *record, uint64_t rows)
{
    record->before += record->rows;
    record->rows = rows;
    record->at = 0;
    cf_arrow_windows_forget(&record->scratch.windows);
}

static int measure(cf_arrow_record *record, uint32_t rows, uint64_t *total, cf_error *err)
{
    *total = 0;
    for (size_t i = 0; i < record->schema.count; i++) {
        const cf_field *field = &record->schema.fields[i];
        size_t width = cf_type_width(field->type);
        uint64_t bytes;
        int rc = cf_arrow_array_measure(&record->arrays[i], record->at, rows, &record->scratch,
                                        &bytes, err);
        if (rc == 0 && rows == 1 && *total + bytes > CF_RECORD_MAX)
            rc = cf_fail(err, -EINVAL, "row %" PRIu64 " passes the limit of %u MiB in one record",
                         record->before + record->at + 1, CF_RECORD_MAX >> 20);
        if (rc < 0)
            return cf_fail_in(err, rc, "column %s", field->name);
        *total += CF_MIN(bytes, UINT32_MAX) + rows * (width ? width : 4);
    }
    return 0;
}

int cf_arrow_record_next(cf_arrow_record *record, cf_batch *batch, cf_error *err)
{
    uint32_t rows = (uint32_t)CF_MIN(record->rows - record->at, CF_PAGE_ROWS);
    uint64_t bytes;
    int rc;

    record->scratch.row = record->before;
    while ((rc = measure(record, rows, &bytes, err)) == 0 && bytes > CF_BATCH_BYTES && rows > 1)
        rows = (uint32_t)CF_MAX(CF_MIN(rows / 2, (uint64_t)rows * CF_BATCH_BYTES / bytes), 1);
    if (rc < 0 || (rc = cf_check(err, cf_batch_reset(batch, &record->schema))) < 0)
        return rc;
    for (size_t i = 0; i < record->schema.count; i++) {
        rc = cf_arrow_array_convert(&record->arrays[i], record->at, rows, &record->scratch,
                                    &batch->columns[i], err);
        if (rc < 0)
            return cf_fail_in(err, rc, "column %s", record->schema.fields[i].name);
    }
    batch->rows = rows;
    record->at += rows;
    return CF_READ_BATCH;
}

void cf_arrow_record_free(cf_arrow_record *record)
{
    cf_schema_free(&record->schema);
    for (size_t i = 0; i < record->columns; i++)
        cf_arrow_array_free(&record->arrays[i]);
    free(record->arrays);
    cf_arrow_scratch_free(&record->scratch);
}
