#include "codec/core/vector.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Returns the buffer with room for `need` bytes; on failure the old one, and sets *failed. */
static void *grow(void *buffer, size_t *cap, size_t need, bool *failed)
{
    if (buffer && need <= *cap)
        return buffer;
    size_t size = CF_MAX(need, *cap + *cap / 2);
    void *bigger = realloc(buffer, size + CF_SLACK);
    if (!bigger) {
        *failed = true;
        return buffer;
    }
    *cap = size;
    return bigger;
}

void cf_vector_reset(cf_vector *vector, cf_type type)
{
    vector->type = type;
    vector->count = vector->nulls = 0;
}

int cf_vector_reserve(cf_vector *vector, size_t rows, size_t bytes)
{
    size_t width = cf_type_width(vector->type);
    bool failed = false;

    if (bytes > INT32_MAX || rows > INT32_MAX)
        return -E2BIG;
    vector->validity = grow(vector->validity, &vector->validity_cap, (rows + 7) / 8, &failed);
    vector->values =
        grow(vector->values, &vector->values_cap, width ? rows * width : bytes, &failed);
    if (!width) {
        vector->offsets = grow(vector->offsets, &vector->offsets_cap, (rows + 1) * 4, &failed);
        if (vector->offsets)
            vector->offsets[0] = 0;
    }
    return failed ? -ENOMEM : 0;
}

size_t cf_vector_bytes(const cf_vector *vector)
{
    size_t width = cf_type_width(vector->type);

    if (width || vector->count == 0)
        return vector->count * width;
    return (size_t)vector->offsets[vector->count];
}

static int reserve_more(cf_vector *vector, size_t rows, size_t bytes)
{
    size_t used = cf_type_width(vector->type) ? 0 : cf_vector_bytes(vector) + bytes;

    return cf_vector_reserve(vector, vector->count + rows, used);
}

/* Counts one more row, whose value is already in place. */
static void count_row(cf_vector *vector, bool null)
{
    if (null && vector->nulls++ == 0)
        memset(vector->validity, 0xff, vector->count / 8 + 1);
    if (vector->nulls && vector->count % 8 == 0)
        vector->validity[vector->count / 8] = 0;
    if (null)
        cf_bit_clear(vector->validity, vector->count);
    else if (vector->nulls)
        cf_bit_set(vector->validity, vector->count);
    vector->count++;
}

void cf_vector_count_row(cf_vector *vector, bool null)
{
    count_row(vector, null);
}

/* Counts a range of the rows of `from`, or nulls without one, a byte of validity at a time. */
static void count_rows(cf_vector *vector, const cf_vector *from, uint32_t first, uint32_t count)
{
    uint32_t row = first, end = first + count;

    if (from && !from->nulls && !vector->nulls) {
        vector->count += count;
        return;
    }
    for (; row < end && vector->count % 8; row++)
        count_row(vector, !from || cf_vector_is_null(from, row));
    if (!vector->nulls && end - row >= 8)
        memset(vector->validity, 0xff, vector->count / 8);
    uint8_t *to = vector->validity + vector->count / 8;
    uint32_t bytes = (end - row) / 8, values = 0;
    if (!from || !from->nulls) {
        memset(to, from ? 0xff : 0, bytes);
        values = from ? 8 * bytes : 0;
    } else {
        const uint8_t *bits = from->validity + row / 8;
        for (uint32_t i = 0; i < bytes; i++) {
            to[i] = (uint8_t)((bits[i] | bits[i + (row % 8 != 0)] << 8) >> row % 8);
            values += (uint32_t)__builtin_popcount(to[i]);
        }
    }
    vector->nulls += 8 * bytes - values;
    vector->count += 8 * bytes;
    for (row += 8 * bytes; row < end; row++)
        count_row(vector, !from || cf_vector_is_null(from, row));
}

int cf_vector_push(cf_vector *vector, const void *value, size_t len)
{
    size_t used = cf_vector_bytes(vector);
    int rc = reserve_more(vector, 1, len);

    if (rc < 0)
        return rc;
    if (len)
        memcpy((uint8_t *)vector->values + used, value, len);
    if (!cf_type_width(vector->type))
        vector->offsets[vector->count + 1] = (int32_t)(used + len);
    count_row(vector, false);
    return 0;
}

int cf_vector_push_nulls(cf_vector *vector, uint32_t count)
{
    size_t width = cf_type_width(vector->type), used = cf_vector_bytes(vector);
    int rc = reserve_more(vector, count, 0);

    if (rc < 0)
        return rc;
    memset((uint8_t *)vector->values + used, 0, count * width);
    for (size_t row = vector->count, end = row + count; !width && row < end; row++)
        vector->offsets[row + 1] = (int32_t)used;
    count_rows(vector, NULL, 0, count);
    return 0;
}

int cf_vector_append(cf_vector *vector, const cf_vector *from, uint32_t first, uint32_t count)
{
    size_t width = cf_type_width(vector->type), used = cf_vector_bytes(vector);

    if (count == 0)
        return reserve_more(vector, 0, 0);
    size_t start = width ? first * width : (size_t)from->offsets[first];
    size_t len = width ? count * width : (size_t)from->offsets[first + count] - start;
    int rc = reserve_more(vector, count, len);
    if (rc < 0)
        return rc;
    memcpy((uint8_t *)vector->values + used, (const uint8_t *)from->values + start, len);
    if (!width) {
        int32_t *to = vector->offsets + vector->count, shift = (int32_t)used - (int32_t)start;
        for (size_t i = 1; i <= count; i++)
            to[i] = from->offsets[first + i] + shift;
    }
    count_rows(vector, from, first, count);
    return 0;
}

static inline __attribute__((always_inline)) void
gather_fixed(uint8_t *to, const uint8_t *from, const uint32_t *rows, uint32_t count, size_t width)
{
    for (uint32_t i = 0; i < count; i++)
        memcpy(to + i * width, from + rows[i] * width, width);
}

int cf_vector_gather(cf_vector *vector, const cf_vector *from, const uint32_t *rows, uint32_t count)
{
    size_t width = cf_type_width(vector->type), used = cf_vector_bytes(vector), bytes = 0;

    for (uint32_t i = 0; !width && i < count; i++)
        bytes += (size_t)(from->offsets[rows[i] + 1] - from->offsets[rows[i]]);
    int rc = reserve_more(vector, count, bytes);
    if (rc < 0)
        return rc;
    uint8_t *values = vector->values;
    if (width == 4)
        gather_fixed(values + used, from->values, rows, count, 4);
    else if (width == 8)
        gather_fixed(values + used, from->values, rows, count, 8);
    else if (width == 16)
        gather_fixed(values + used, from->values, rows, count, 16);
    else if (width)
        gather_fixed(values + used, from->values, rows, count, width);
    for (uint32_t i = 0; !width && i < count; i++) {
        size_t len;
        const uint8_t *value = cf_vector_at(from, rows[i], &len);
        memcpy(values + used, value, len);
        used += len;
        vector->offsets[vector->count + i + 1] = (int32_t)used;
    }
    if (!vector->nulls && !from->nulls)
        vector->count += count;
    else
        for (uint32_t i = 0; i < count; i++)
            count_row(vector, cf_vector_is_null(from, rows[i]));
    return 0;
}

bool cf_vector_same_value(const cf_vector *a, uint32_t a_row, const cf_vector *b, uint32_t b_row)
{
    bool a_null = cf_vector_is_null(a, a_row), b_null = cf_vector_is_null(b, b_row);
    size_t a_len, b_len;

    if (a_null || b_null)
        return a_null == b_null;
    const uint8_t *a_value = cf_vector_at(a, a_row, &a_len),
                  *b_value = cf_vector_at(b, b_row, &b_len);
    return a_len == b_len && memcmp(a_value, b_value, a_len) == 0;
}

void cf_vector_swap(cf_vector *a, cf_vector *b)
{
    cf_vector held = *a;

    *a = *b;
    *b = held;
}

void cf_vector_free(cf_vector *vector)
{
    free(vector->validity);
    free(vector->values);
    free(vector->offsets);
    *vector = (cf_vector){0};
}
