/* A cell is a varint, 0 for null or else its length plus 1, and then its bytes. */
#include "src/keyed/row.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "codec/text/text.h"

#define NULL_HASH UINT64_C(0x2545f4914f6cdd1d)
#define MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

static size_t position(cf_row_columns columns, size_t i)
{
    return columns.at ? columns.at[i] : i;
}

void cf_row_encode(const cf_batch *batch, cf_row_columns columns, uint32_t row, cf_buf *out)
{
    for (size_t i = 0; i < columns.count; i++) {
        const cf_vector *values = &batch->columns[position(columns, i)];
        size_t len = 0;
        bool null = cf_vector_is_null(values, row);
        const uint8_t *value = null ? NULL : cf_vector_at(values, row, &len);
        cf_buf_varint(out, null ? 0 : len + 1);
        if (len)
            cf_buf_add(out, value, len);
    }
}

static int decode_cell(cf_bytes *cells, cf_vector *out)
{
    size_t size = cf_bytes_varint(cells);
    const uint8_t *value = size ? cf_bytes_take(cells, size - 1) : NULL;

    if (cells->failed)
        return -EIO;
    return size ? cf_vector_push(out, value, size - 1) : cf_vector_push_nulls(out, 1);
}

int cf_row_decode(cf_bytes cells, cf_batch *batch, size_t first)
{
    int rc = 0;

    for (size_t i = first; rc == 0 && i < batch->count; i++)
        rc = decode_cell(&cells, &batch->columns[i]);
    batch->rows++;
    return rc;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    cf_u128 product = (cf_u128)(hash ^ word ^ NULL_HASH >> 1) * MULTIPLIER;

    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * MULTIPLIER;
}

static void hash_column(const cf_vector *values, uint64_t *hashes)
{
    size_t width = cf_type_width(values->type), len;

    for (uint32_t row = 0; row < values->count; row++) {
        uint64_t word;
        if (cf_vector_is_null(values, row)) {
            word = NULL_HASH;
        } else if (width == sizeof(uint64_t)) {
            word = ((const uint64_t *)values->values)[row];
        } else if (width == sizeof(uint32_t)) {
            word = ((const uint32_t *)values->values)[row];
        } else {
            const uint8_t *value = cf_vector_at(values, row, &len);
            word = XXH3_64bits(value, len);
        }
        hashes[row] = mix(hashes[row], word);
    }
}

void cf_row_hash(const cf_batch *batch, cf_row_columns columns, uint64_t *hashes)
{
    memset(hashes, 0, batch->rows * sizeof *hashes);
    for (size_t i = 0; i < columns.count; i++)
        hash_column(&batch->columns[position(columns, i)], hashes);
}

void cf_floats_unify(cf_vector *values, bool zeros)
{
    float *singles = values->values;
    double *doubles = values->values;

    for (uint32_t row = 0; values->type.kind == CF_FLOAT32 && row < values->count; row++)
        if (isnan(singles[row]) || (zeros && singles[row] == 0))
            singles[row] = isnan(singles[row]) ? NAN : 0;
    for (uint32_t row = 0; values->type.kind == CF_FLOAT64 && row < values->count; row++)
        if (isnan(doubles[row]) || (zeros && doubles[row] == 0))
            doubles[row] = isnan(doubles[row]) ? (double)NAN : 0;
}

int cf_row_describe(cf_bytes cells, const cf_schema *schema, cf_row_columns columns, cf_buf *out)
{
    cf_vector cell = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < columns.count; i++) {
        cf_buf_printf(out, "%s", i ? ", " : columns.count > 1 ? "(" : "");
        cf_vector_reset(&cell, schema->fields[position(columns, i)].type);
        if ((rc = decode_cell(&cells, &cell)) == 0)
            rc = cell.nulls ? cf_buf_printf(out, "\\N") : cf_text_value(&cell, 0, out);
    }
    cf_vector_free(&cell);
    return rc < 0 ? rc : cf_buf_printf(out, "%s", columns.count > 1 ? ")" : "");
}

bool cf_row_has_null(cf_bytes cells)
{
    while (cells.left) {
        size_t size = cf_bytes_varint(&cells);
        if (size == 0)
            return true;
        cf_bytes_take(&cells, size - 1);
    }
    return false;
}
