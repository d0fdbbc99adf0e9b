#include "src/format/arrow/array.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "codec/text/parse.h"
#include "src/format/arrow/flatbuf.h"

#define VIEW_BYTES 16
#define VIEW_INLINE 12
#define DAY_SECONDS 86400
/* A dictionary is the one thing that is held whole. */
#define DICTIONARY_BYTES (1U << 30)

/* Some rows of an array, with their validity and values at hand. */
typedef struct run {
    const cf_arrow_array *array;
    cf_arrow_scratch *scratch;
    uint64_t first; /* in the buffers */
    uint64_t row;   /* for messages, from 1 */
    uint32_t count, nulls;
    uint8_t validity[CF_PAGE_ROWS / 8];
    const uint8_t *values;
} run;

static bool is_null(const run *run, uint32_t i)
{
    return run->nulls && !cf_bit_get(run->validity, i);
}

static int refuse_value(const run *run, uint32_t i, const char *why, cf_error *err)
{
    return cf_fail(err, -EINVAL, "row %" PRIu64 ": %s", run->row + i, why);
}

static int fetch_bits(const run *run, const cf_arrow_buffer *buffer, const uint8_t **out,
                      cf_error *err)
{
    return cf_arrow_fetch(buffer, run->first / 8, (run->first % 8 + run->count + 7) / 8, 1,
                          &run->scratch->values, out, err);
}

static int load_validity(run *run, cf_error *err)
{
    const uint8_t *bits;
    unsigned shift = run->first % 8;
    int rc = fetch_bits(run, &run->array->validity, &bits, err);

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

static int begin_run(run *run, const cf_arrow_array *array, uint64_t first, uint32_t count,
                     cf_arrow_scratch *scratch, cf_error *err)
{
    run->array = array;
    run->scratch = scratch;
    run->first = array->offset + first;
    run->row = scratch->row + first + 1;
    run->count = count;
    run->nulls = 0;
    int rc = array->has_nulls ? load_validity(run, err) : 0;
    if (rc < 0)
        return rc;
    if (array->type.layout == CF_ARROW_BITS)
        return fetch_bits(run, &array->values, &run->values, err);
    return cf_arrow_fetch(&array->values, run->first,
                          count + (array->type.layout == CF_ARROW_OFFSETS), array->type.width,
                          &scratch->values, &run->values, err);
}

static inline int64_t value_at(const run *run, uint32_t i)
{
    const uint8_t *at = run->values + (size_t)i * run->array->type.width;
    int32_t narrow;
    int64_t wide;

    if (run->array->type.width == 4) {
        memcpy(&narrow, at, 4);
        return narrow;
    }
    if (run->array->type.width < 4)
        return cf_flat_load(at, run->array->type.width);
    memcpy(&wide, at, 8);
    return wide;
}

/* Turns indices into rows of the dictionary, whose row 0 stands for a null index. */
static int resolve_indices(const run *run, uint32_t *rows, cf_error *err)
{
    cf_arrow_type type = run->array->type;
    uint64_t mask = UINT64_MAX >> (cf_type_is_unsigned(type.type) ? 64 - 8 * type.width : 0);

    for (uint32_t i = 0; i < run->count; i++) {
        uint64_t index = (uint64_t)value_at(run, i) & mask;
        if (is_null(run, i))
            rows[i] = 0;
        else if (index < run->array->dictionary->count - 1)
            rows[i] = (uint32_t)index + 1;
        else
            return refuse_value(run, i, "the index lies outside the dictionary", err);
    }
    return 0;
}

static int check_offsets(const run *run, cf_error *err)
{
    int64_t before = 0;

    for (uint32_t i = 0; i <= run->count; i++) {
        int64_t offset = value_at(run, i);
        if (offset < before)
            return cf_arrow_damaged(err, "offsets run backwards");
        before = offset;
    }
    return 0;
}

static uint32_t view_word(const run *run, uint32_t i, size_t word)
{
    uint32_t value;

    memcpy(&value, run->values + (size_t)i * VIEW_BYTES + 4 * word, 4);
    return value;
}

static int measure_indices(const run *run, uint64_t *bytes, cf_error *err)
{
    const int32_t *offsets = run->array->dictionary->offsets;
    uint32_t rows[CF_PAGE_ROWS];
    int rc = resolve_indices(run, rows, err);

    for (uint32_t i = 0; rc == 0 && i < run->count; i++)
        *bytes += (uint64_t)(offsets[rows[i] + 1] - offsets[rows[i]]);
    return rc;
}

int cf_arrow_array_measure(const cf_arrow_array *array, uint64_t first, uint32_t count,
                           cf_arrow_scratch *scratch, uint64_t *bytes, cf_error *err)
{
    cf_type type = array->dictionary ? array->dictionary->type : array->type.type;
    run run;

    *bytes = array->type.layout == CF_ARROW_FIXED_BYTES ? (uint64_t)count * array->type.width : 0;
    if (*bytes || cf_type_width(type) || cf_type_is_valueless(type))
        return 0;
    int rc = begin_run(&run, array, first, count, scratch, err);
    if (rc < 0)
        return rc;
    if (array->dictionary)
        return measure_indices(&run, bytes, err);
    if (array->type.layout == CF_ARROW_OFFSETS)
        *bytes = (uint64_t)value_at(&run, count) - (uint64_t)value_at(&run, 0);
    for (uint32_t i = 0; array->type.layout == CF_ARROW_VIEWS && i < count; i++)
        *bytes += is_null(&run, i) ? 0 : view_word(&run, i, 0);
    return 0;
}

static int fetch_data(const run *run, uint64_t buffer, uint64_t at, uint64_t len,
                      const uint8_t **out, cf_error *err)
{
    if (buffer >= run->array->data_count)
        return cf_arrow_damaged(err, "a view names a buffer that is not there");
    return cf_arrow_fetch(&run->array->data[buffer], at, len, 1, &run->scratch->data, out, err);
}

/* Finds one value of any of the binary layouts. */
static int locate_bytes(const run *run, uint32_t i, const uint8_t **at, size_t *len, cf_error *err)
{
    cf_arrow_type type = run->array->type;

    if (type.layout == CF_ARROW_FIXED_BYTES) {
        *at = run->values + (size_t)i * type.width;
        *len = type.width;
        return 0;
    }
    if (type.layout == CF_ARROW_OFFSETS) {
        *len = (size_t)(value_at(run, i + 1) - value_at(run, i));
        return fetch_data(run, 0, (uint64_t)value_at(run, i), *len, at, err);
    }
    *len = view_word(run, i, 0);
    *at = run->values + (size_t)i * VIEW_BYTES + 4;
    if (*len <= VIEW_INLINE)
        return 0;
    return fetch_data(run, view_word(run, i, 2), view_word(run, i, 3), *len, at, err);
}

static int copy_each(const run *run, cf_vector *out, cf_error *err)
{
    size_t used = 0;

    for (uint32_t i = 0; i < run->count; i++) {
        const uint8_t *at = (const uint8_t *)"";
        size_t len = 0;
        int rc = is_null(run, i) ? 0 : locate_bytes(run, i, &at, &len, err);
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

static int copy_offsets(const run *run, cf_vector *out, cf_error *err)
{
    int rc = check_offsets(run, err);
    const uint8_t *data = NULL;

    if (rc < 0)
        return rc;
    for (uint32_t i = 0; run->nulls && i < run->count; i++)
        if (is_null(run, i) && value_at(run, i + 1) != value_at(run, i))
            return copy_each(run, out, err);
    int64_t start = value_at(run, 0);
    size_t len = (size_t)(value_at(run, run->count) - start);
    if ((rc = fetch_data(run, 0, (uint64_t)start, len, &data, err)) < 0 ||
        (rc = cf_check(err, cf_vector_reserve(out, run->count, len))) < 0)
        return rc;
    memcpy(out->values, data, len);
    for (uint32_t i = 1; i <= run->count; i++)
        out->offsets[i] = (int32_t)(value_at(run, i) - start);
    return 0;
}

static int check_strings(const run *run, const cf_vector *out, cf_error *err)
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

static float widen_half(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float size =
        exponent ? ldexpf((float)(1024 + fraction), exponent - 25) : ldexpf((float)fraction, -24);

    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return half >> 15 ? -size : size;
}

static int refuse_misfit(const run *run, uint32_t i, const char *because, cf_error *err)
{
    char name[CF_TYPE_NAME_MAX];

    return cf_fail(err, -EINVAL, "row %" PRIu64 ": the value does not fit %s, %s", run->row + i,
                   cf_type_name(run->array->type.type, name), because);
}

static int copy_decimals(const run *run, cf_vector *out, cf_error *err)
{
    size_t width = run->array->type.width;
    cf_i128 limit = 1, *values = out->values;

    for (unsigned i = 0; i < out->type.precision; i++)
        limit *= 10;
    for (uint32_t i = 0; i < run->count; i++) {
        cf_i128 value, high;
        if (width < 16)
            value = value_at(run, i);
        else
            memcpy(&value, run->values + i * width, 16);
        high = -(value < 0);
        if (width == 32)
            memcpy(&high, run->values + i * width + 16, 16);
        if ((value >= limit || value <= -limit || high != -(value < 0)) && !is_null(run, i))
            return refuse_misfit(run, i, "as it has too many digits", err);
        values[i] = value;
    }
    return 0;
}

static int check_clock(const run *run, cf_type type, cf_error *err)
{
    int64_t day = DAY_SECONDS;

    for (unsigned i = 0; i < type.scale; i++)
        day *= 10;
    for (uint32_t i = 0; i < run->count; i++) {
        int64_t value = is_null(run, i) ? 0 : value_at(run, i);
        if (type.kind == CF_TIME && (value < 0 || value >= day))
            return refuse_misfit(run, i, "as it lies outside a day", err);
        if (type.kind == CF_DATE && value % day)
            return refuse_misfit(run, i, "which holds whole days; cast it to a timestamp", err);
    }
    return 0;
}

static int copy_fixed(const run *run, cf_vector *out, cf_error *err)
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
            ((float *)out->values)[i] = widen_half((uint16_t)value_at(run, i));
    else
        memcpy(values, run->values, run->count * width);
    if (type.kind == CF_TIME || (type.kind == CF_DATE && type.scale))
        rc = check_clock(run, type, err);
    for (uint32_t i = 0; run->nulls && i < run->count; i++)
        if (is_null(run, i))
            memset(values + i * width, 0, width);
    return rc;
}

static int copy_values(const run *run, cf_vector *out, cf_error *err)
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

static int look_up(const run *run, cf_vector *out, cf_error *err)
{
    uint32_t rows[CF_PAGE_ROWS];
    cf_vector dictionary = *run->array->dictionary;
    int rc = resolve_indices(run, rows, err);

    /* Gathering is much quicker where no null can be met. */
    if (dictionary.nulls == 1 && !run->nulls)
        dictionary.nulls = 0;
    return rc < 0 ? rc : cf_check(err, cf_vector_gather(out, &dictionary, rows, run->count));
}

int cf_arrow_array_convert(const cf_arrow_array *array, uint64_t first, uint32_t count,
                           cf_arrow_scratch *scratch, cf_vector *out, cf_error *err)
{
    run run;

    cf_vector_reset(out, array->dictionary ? array->dictionary->type : array->type.type);
    if (array->type.layout == CF_ARROW_NULLS)
        return cf_check(err, cf_vector_push_nulls(out, count));
    int rc = begin_run(&run, array, first, count, scratch, err);
    if (rc < 0)
        return rc;
    return array->dictionary ? look_up(&run, out, err) : copy_values(&run, out, err);
}

int cf_arrow_dictionary_add(cf_vector *dictionary, const cf_arrow_array *values, uint64_t count,
                            cf_arrow_scratch *scratch, cf_error *err)
{
    size_t width = CF_MAX(cf_type_width(values->type.type), 4);
    int rc = 0;

    scratch->row = dictionary->count ? dictionary->count - 1 : 0;
    if (dictionary->count == 0) {
        cf_vector_reset(dictionary, values->type.type);
        rc = cf_check(err, cf_vector_push_nulls(dictionary, 1));
    }
    bool fits = count <= DICTIONARY_BYTES / width - dictionary->count;
    for (uint64_t at = 0, bytes; rc == 0 && fits && at < count; at += CF_PAGE_ROWS) {
        uint32_t part = (uint32_t)CF_MIN(count - at, CF_PAGE_ROWS);
        rc = cf_arrow_array_measure(values, at, part, scratch, &bytes, err);
        fits = bytes <= DICTIONARY_BYTES - cf_vector_bytes(dictionary);
        if (rc == 0 && fits)
            rc = cf_arrow_array_convert(values, at, part, scratch, &scratch->part, err);
        if (rc == 0 && fits)
            rc = cf_check(err, cf_vector_append(dictionary, &scratch->part, 0, part));
    }
    if (rc == 0 && !fits)
        return cf_fail(err, -EINVAL, "the dictionary passes the limit of 1 GiB; decode the column");
    return cf_fail_in(err, rc, "its dictionary");
}

void cf_arrow_scratch_forget(cf_arrow_scratch *scratch)
{
    scratch->values.spool = scratch->data.spool = NULL;
}

void cf_arrow_scratch_free(cf_arrow_scratch *scratch)
{
    cf_buf_free(&scratch->values.bytes);
    cf_buf_free(&scratch->data.bytes);
    cf_vector_free(&scratch->part);
}
