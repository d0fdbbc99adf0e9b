/* Converting the rows of one array that is not nested. */
#include "src/format/arrow/array_run.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "codec/core/half.h"
#include "codec/text/digits.h"

#define VIEW_BYTES 16
#define VIEW_INLINE 12

/* The number, from 1, that messages give to a row. */
static uint64_t row_number(const cf_arrow_run *run, uint32_t i)
{
    return run->scratch->parent_row + (run->array->is_child ? 0 : i) + 1;
}

static int refuse_value(const cf_arrow_run *run, uint32_t i, const char *why, cf_error *err)
{
    return cf_fail(err, -EINVAL, "row %" PRIu64 ": %s", row_number(run, i), why);
}

static int fetch_bits(const cf_arrow_run *run, const cf_arrow_buffer *buffer,
                      cf_arrow_window *window, const uint8_t **out, cf_error *err)
{
    return cf_arrow_fetch(buffer, run->first / 8, (run->first % 8 + run->count + 7) / 8, 1, window,
                          out, err);
}

static int load_validity(cf_arrow_run *run, cf_error *err)
{
    const uint8_t *bits;
    unsigned shift = run->first % 8;
    int rc = fetch_bits(run, &run->array->validity, &run->windows->validity, &bits, err);

    if (rc < 0)
        return rc;
    run->nulls = run->count;
    for (uint32_t i = 0; i < run->count; i += 8) {
        unsigned wanted = CF_MIN(8, run->count - i), byte = bits[i / 8] >> shift;
        if (shift + wanted > 8)
            byte |= (unsigned)bits[i / 8 + 1] << (8 - shift);
        run->validity[i / 8] = (uint8_t)(byte & ((1U << wanted) - 1));
        run->nulls -= (uint32_t)__builtin_popcount(run->validity[i / 8]);
    }
    return 0;
}

int cf_arrow_run_begin(cf_arrow_run *run, const cf_arrow_array *array, uint64_t first,
                       uint32_t count, cf_arrow_scratch *scratch, cf_error *err)
{
    cf_arrow_layout layout = array->type.layout;

    run->array = array;
    run->scratch = scratch;
    run->windows = array->windows ? array->windows : &scratch->windows;
    run->first = array->offset + first;
    run->count = count;
    run->nulls = 0;
    int rc = array->has_nulls ? load_validity(run, err) : 0;
    if (rc < 0 || cf_arrow_buffer_count(layout) < 2)
        return rc;
    if (layout == CF_ARROW_BITS)
        return fetch_bits(run, &array->values, &run->windows->values, &run->values, err);
    return cf_arrow_fetch(&array->values, run->first,
                          count + (layout == CF_ARROW_OFFSETS || layout == CF_ARROW_LIST),
                          array->type.width, &run->windows->values, &run->values, err);
}

/* Turns indices into rows of the dictionary, whose row 0 stands for a null index. */
static int resolve_indices(const cf_arrow_run *run, uint32_t *rows, cf_error *err)
{
    cf_arrow_type type = run->array->type;
    uint64_t mask = UINT64_MAX >> (cf_type_is_unsigned(type.type) ? 64 - 8 * type.width : 0);

    for (uint32_t i = 0; i < run->count; i++) {
        uint64_t index = (uint64_t)cf_arrow_run_at(run, i) & mask;
        if (cf_arrow_run_is_null(run, i))
            rows[i] = 0;
        else if (index < run->array->dictionary->shared->entries.count - 1)
            rows[i] = (uint32_t)index + 1;
        else
            return refuse_value(run, i, "the index lies outside the dictionary", err);
    }
    return 0;
}

static int check_offsets(const cf_arrow_run *run, cf_error *err)
{
    int64_t before = 0;

    for (uint32_t i = 0; i <= run->count; i++) {
        int64_t offset = cf_arrow_run_at(run, i);
        if (offset < before)
            return cf_arrow_damaged(err, "offsets run backwards");
        before = offset;
    }
    return 0;
}

static uint32_t view_word(const cf_arrow_run *run, uint32_t i, size_t word)
{
    uint32_t value;

    memcpy(&value, run->values + (size_t)i * VIEW_BYTES + 4 * word, 4);
    return value;
}

static int measure_indices(const cf_arrow_run *run, uint64_t *bytes, cf_error *err)
{
    const int32_t *offsets = run->array->dictionary->shared->entries.offsets;
    uint32_t rows[CF_PAGE_ROWS];
    int rc = resolve_indices(run, rows, err);

    for (uint32_t i = 0; rc == 0 && i < run->count; i++)
        *bytes += (uint64_t)(offsets[rows[i] + 1] - offsets[rows[i]]);
    return rc;
}

int cf_arrow_run_measure(const cf_arrow_run *run, uint64_t *bytes, cf_error *err)
{
    cf_arrow_type type = run->array->type;

    if (run->array->dictionary)
        return measure_indices(run, bytes, err);
    if (type.layout == CF_ARROW_FIXED_BYTES)
        *bytes += (uint64_t)run->count * type.width;
    if (type.layout == CF_ARROW_OFFSETS) {
        int64_t start = cf_arrow_run_at(run, 0), end = cf_arrow_run_at(run, run->count);
        if (start < 0 || end < start)
            return cf_arrow_damaged(err, "offsets run backwards");
        *bytes += CF_MIN((uint64_t)(end - start), UINT32_MAX);
    }
    for (uint32_t i = 0; type.layout == CF_ARROW_VIEWS && i < run->count; i++)
        *bytes += cf_arrow_run_is_null(run, i) ? 0 : view_word(run, i, 0);
    return 0;
}

static int fetch_data(const cf_arrow_run *run, uint64_t buffer, uint64_t at, uint64_t len,
                      const uint8_t **out, cf_error *err)
{
    if (buffer >= run->array->data_count)
        return cf_arrow_damaged(err, "a view names a buffer that is not there");
    return cf_arrow_fetch(&run->array->data[buffer], at, len, 1, &run->windows->data, out, err);
}

/* Finds one value of any of the binary layouts. */
static int locate_bytes(const cf_arrow_run *run, uint32_t i, const uint8_t **at, size_t *len,
                        cf_error *err)
{
    cf_arrow_type type = run->array->type;

    if (type.layout == CF_ARROW_FIXED_BYTES) {
        *at = run->values + (size_t)i * type.width;
        *len = type.width;
        return 0;
    }
    if (type.layout == CF_ARROW_OFFSETS) {
        *len = (size_t)(cf_arrow_run_at(run, i + 1) - cf_arrow_run_at(run, i));
        return fetch_data(run, 0, (uint64_t)cf_arrow_run_at(run, i), *len, at, err);
    }
    *len = view_word(run, i, 0);
    *at = run->values + (size_t)i * VIEW_BYTES + 4;
    if (*len <= VIEW_INLINE)
        return 0;
    return fetch_data(run, view_word(run, i, 2), view_word(run, i, 3), *len, at, err);
}

static int copy_each(const cf_arrow_run *run, cf_vector *out, cf_error *err)
{
    size_t used = 0;

    for (uint32_t i = 0; i < run->count; i++) {
        const uint8_t *at = (const uint8_t *)"";
        size_t len = 0;
        int rc = cf_arrow_run_is_null(run, i) ? 0 : locate_bytes(run, i, &at, &len, err);
        if (rc == 0 && used + len > CF_MIN(out->values_cap, INT32_MAX))
            rc = cf_check(err, cf_vector_reserve(out, run->count, used + len));
        if (rc < 0)
            return rc;
        memcpy((uint8_t *)out->values + used, at, len);
        used += len;
        out->offsets[i + 1] = (int32_t)used;
    }
    return 0;
}

static int copy_offsets(const cf_arrow_run *run, cf_vector *out, cf_error *err)
{
    int rc = check_offsets(run, err);
    const uint8_t *data = NULL;

    if (rc < 0)
        return rc;
    for (uint32_t i = 0; run->nulls && i < run->count; i++)
        if (cf_arrow_run_is_null(run, i) && cf_arrow_run_at(run, i + 1) != cf_arrow_run_at(run, i))
            return copy_each(run, out, err);
    int64_t start = cf_arrow_run_at(run, 0);
    size_t len = (size_t)(cf_arrow_run_at(run, run->count) - start);
    if ((rc = fetch_data(run, 0, (uint64_t)start, len, &data, err)) < 0 ||
        (rc = cf_check(err, cf_vector_reserve(out, run->count, len))) < 0)
        return rc;
    memcpy(out->values, data, len);
    for (uint32_t i = 1; i <= run->count; i++)
        out->offsets[i] = (int32_t)(cf_arrow_run_at(run, i) - start);
    return 0;
}

static int check_strings(const cf_arrow_run *run, const cf_vector *out, cf_error *err)
{
    const uint8_t *text = out->values;
    size_t len = (size_t)out->offsets[run->count], valid = cf_utf8_prefix(text, len);

    /* Valid as a whole, the text may still be cut inside a character. */
    for (uint32_t i = 0; i < run->count; i++) {
        size_t end = (size_t)out->offsets[i + 1];
        if (end > valid || (end < valid && (text[end] & 0xc0) == 0x80))
            return refuse_value(run, i, "the string is not UTF-8; cast the column to binary", err);
    }
    return 0;
}

static int refuse_misfit(const cf_arrow_run *run, uint32_t i, const char *because, cf_error *err)
{
    char name[CF_TYPE_NAME_MAX];

    return cf_fail(err, -EINVAL, "row %" PRIu64 ": the value does not fit %s, %s",
                   row_number(run, i), cf_type_name(run->array->type.type, name), because);
}

static int copy_decimals(const cf_arrow_run *run, cf_vector *out, cf_error *err)
{
    size_t width = run->array->type.width;
    cf_i128 limit = (cf_i128)cf_powers_of_ten[out->type.precision], *values = out->values;

    for (uint32_t i = 0; i < run->count; i++) {
        cf_i128 value, high;
        if (width < 16)
            value = cf_arrow_run_at(run, i);
        else
            memcpy(&value, run->values + i * width, 16);
        high = -(value < 0);
        if (width == 32)
            memcpy(&high, run->values + i * width + 16, 16);
        if ((value >= limit || value <= -limit || high != -(value < 0)) &&
            !cf_arrow_run_is_null(run, i))
            return refuse_misfit(run, i, "as it has too many digits", err);
        values[i] = value;
    }
    return 0;
}

static int check_clock(const cf_arrow_run *run, cf_type type, cf_error *err)
{
    int64_t day = cf_day_ticks(type);

    for (uint32_t i = 0; i < run->count; i++) {
        int64_t value = cf_arrow_run_is_null(run, i) ? 0 : cf_arrow_run_at(run, i);
        if (type.kind == CF_TIME && (value < 0 || value >= day))
            return refuse_misfit(run, i, "as it lies outside a day", err);
        if (type.kind == CF_DATE && value % day)
            return refuse_misfit(run, i, "which holds whole days; cast it to a timestamp", err);
    }
    return 0;
}

static int copy_fixed(const cf_arrow_run *run, cf_vector *out, cf_error *err)
{
    cf_type type = out->type;
    size_t width = cf_type_width(type);
    uint8_t *values = out->values;
    int rc = 0;

    if (type.kind == CF_BOOL)
        for (uint32_t i = 0; i < run->count; i++)
            values[i] = cf_bit_get(run->values, run->first % 8 + i);
    else if (type.kind == CF_DECIMAL)
        rc = copy_decimals(run, out, err);
    else if (width != run->array->type.width)
        for (uint32_t i = 0; i < run->count; i++)
            ((float *)out->values)[i] = cf_half_to_float((uint16_t)cf_arrow_run_at(run, i));
    else
        memcpy(values, run->values, run->count * width);
    if (type.kind == CF_TIME || (type.kind == CF_DATE && type.scale))
        rc = check_clock(run, type, err);
    for (uint32_t i = 0; run->nulls && i < run->count; i++)
        if (cf_arrow_run_is_null(run, i))
            memset(values + i * width, 0, width);
    return rc;
}

static int copy_values(const cf_arrow_run *run, cf_vector *out, cf_error *err)
{
    int rc = cf_check(err, cf_vector_reserve(out, run->count, 0));

    if (rc < 0)
        return rc;
    if (cf_type_width(out->type))
        rc = copy_fixed(run, out, err);
    else if (run->array->type.layout == CF_ARROW_OFFSETS)
        rc = copy_offsets(run, out, err);
    else
        rc = copy_each(run, out, err);
    if (rc == 0 && out->type.kind == CF_STRING)
        rc = check_strings(run, out, err);
    if (rc < 0)
        return rc;
    if (run->nulls)
        memcpy(out->validity, run->validity, (run->count + 7) / 8);
    out->count = run->count;
    out->nulls = run->nulls;
    return 0;
}

static int look_up(const cf_arrow_run *run, cf_vector *out, cf_error *err)
{
    uint32_t rows[CF_PAGE_ROWS];
    cf_vector dictionary = run->array->dictionary->shared->entries;
    int rc = resolve_indices(run, rows, err);

    /* Gathering is much quicker where no null can be met. */
    if (dictionary.nulls == 1 && !run->nulls)
        dictionary.nulls = 0;
    return rc < 0 ? rc : cf_check(err, cf_vector_gather(out, &dictionary, rows, run->count));
}

int cf_arrow_run_convert(const cf_arrow_run *run, cf_vector *out, cf_error *err)
{
    if (run->array->type.layout == CF_ARROW_NULLS)
        return cf_check(err, cf_vector_push_nulls(out, run->count));
    return run->array->dictionary ? look_up(run, out, err) : copy_values(run, out, err);
}
