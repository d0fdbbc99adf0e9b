#include "src/format/text/convert.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/format/json/json_shape.h"
#include "src/format/text/fast_path.h"
#include "src/format/text/nested.h"

#define CACHE_LINE 64
#define PREFETCH_MAX (128U << 10)

static void blame(cf_conversion *c, cf_fit fit, uint32_t row, size_t column)
{
    if (fit > c->fit || (fit == c->fit && row < c->row)) {
        c->fit = fit;
        c->row = row;
        c->column = column;
    }
}

void cf_convert_read(cf_cell cell, const cf_conversion *c, cf_guess *out)
{
    cf_escapes escapes = c->grid.syntax.escapes;
    char point = c->options->point;

    cf_guess_of(cell.text, cell.len, !cell.quoted, out);
    if (point && escapes == CF_DOUBLED && cf_guess_is_loose(out->traits) &&
        (out->traits & (point == '.' ? CF_HAS_COMMA : CF_HAS_POINT)))
        cf_guess_as_thousands(out);
    /* JSON has no other way than a string to write NaN, a date or a time. */
    if (cell.quoted && escapes == CF_VERBATIM && (out->traits & (CF_IS_BOOL | CF_IS_NUMBER)) &&
        !cf_json_is_nonfinite(cell.text, cell.len))
        out->traits |= CF_IS_DOUBTFUL;
    if (!cell.quoted && (out->traits & CF_CLASSES))
        out->traits |= CF_IS_BARE;
}

/* Whether the text is a float printed to more digits than it needs, as by %.17g. */
static bool store_long_float(const cf_guess *guess, cf_type type, void *value)
{
    const cf_number *number = &guess->number;
    char text[64];
    cf_number again;
    double real;

    if (number->dropped || cf_parse_rounded(guess->text, guess->len, type, &real) < 0)
        return false;
    int len = snprintf(text, sizeof text, "%.*e", (int)number->precision - 1, real);
    float narrow = (float)real;
    memcpy(value, type.kind == CF_FLOAT32 ? (void *)&narrow : &real, cf_type_width(type));
    return cf_number_scan(text, (size_t)len, '.', &again) && again.digits == number->digits &&
           again.scale == number->scale;
}

static cf_fit store_number(const cf_column *column, const cf_guess *guess, void *value)
{
    cf_type type = column->plan.type;
    bool stored;

    if (type.kind == CF_FLOAT64 && !(guess->traits & CF_NO_DOUBLE)) {
        memcpy(value, &guess->real, sizeof guess->real);
        return CF_FITS;
    }
    if (guess->traits & CF_IS_NONFINITE)
        stored = cf_parse_number(guess->text, guess->len, type, value) == 0;
    else
        stored = cf_number_store(&guess->number, type, value) == 0 ||
                 (column->rule == CF_FORCED && cf_type_is_float(type) &&
                  store_long_float(guess, type, value));
    return stored ? CF_FITS : column->rule == CF_FORCED ? CF_HOPELESS : CF_MISFIT;
}

static cf_fit store_moment(const cf_column_plan *plan, const cf_guess *guess, void *value)
{
    cf_moment moment = guess->moment;

    if (guess->traits & CF_IS_DOTTED ? plan->dots_mdy : plan->order == CF_DATES_MDY)
        moment.days = guess->mdy_days;
    if (!plan->order && (guess->traits & CF_NEEDS_ORDER) &&
        (moment.days != guess->mdy_days || (guess->traits & (CF_NOT_DMY | CF_NOT_MDY))))
        return CF_MISFIT;
    int rc = cf_moment_store(&moment, plan->type, value);
    return rc == 0 ? CF_FITS : rc == -EINVAL ? CF_HOPELESS : CF_MISFIT;
}

/* PostgreSQL writes t and f, and other databases 1 and 0. */
static cf_fit store_short_bool(const cf_guess *guess, uint8_t *value)
{
    *value = cf_is_any_of(guess->text[0], "tT1");
    return *value || cf_is_any_of(guess->text[0], "fF0") ? CF_FITS : CF_HOPELESS;
}

static cf_fit store_duration(cf_column *column, const cf_guess *guess, void *value)
{
    cf_i128 nanos;
    uint8_t places = 9;

    if (cf_parse_duration(guess->text, guess->len, &nanos) < 0)
        return CF_HOPELESS;
    for (; places && nanos % 1000 == 0; nanos /= 1000)
        places -= 3;
    column->evidence.ticks = CF_MAX(column->evidence.ticks, places);
    return cf_parse_fixed(guess->text, guess->len, column->plan.type, value) == 0 ? CF_FITS
                                                                                  : CF_MISFIT;
}

static cf_fit store(cf_column *column, const cf_guess *guess, void *value)
{
    cf_type type = column->plan.type;
    uint32_t classes = type.kind == CF_BOOL ? CF_IS_BOOL
                       : cf_type_is_number(type)
                           ? CF_IS_NUMBER
                           : CF_IS_DATE | CF_IS_CLOCK | CF_IS_STAMP | CF_IS_ZONED;
    uint32_t barred = guess->traits & column->plan.barred;

    if (type.kind == CF_DURATION)
        return store_duration(column, guess, value);
    if (classes == CF_IS_BOOL && column->rule == CF_FORCED && guess->len == 1)
        return store_short_bool(guess, value);
    if (!(guess->traits & classes) || (barred & CF_IS_PADDED))
        return CF_HOPELESS;
    if (barred)
        return CF_MISFIT;
    if (classes == CF_IS_NUMBER)
        return store_number(column, guess, value);
    if (classes != CF_IS_BOOL)
        return store_moment(&column->plan, guess, value);
    *(uint8_t *)value = guess->truth;
    return CF_FITS;
}

/* Any cell of a fixed-width column. */
static int convert_fixed(cf_conversion *c, size_t at, uint32_t row)
{
    cf_column *column = &c->columns[at];
    cf_vector *out = &c->batch.columns[at];
    size_t width = cf_type_width(out->type);
    uint8_t *value = (uint8_t *)out->values + row * width;
    cf_guess guess;
    cf_cell cell;

    if (cf_grid_cell(&c->grid, row, at, &c->scratch, &cell) < 0)
        return -ENOMEM;
    if (!cell.null && !cf_convert_is_null(c->options, cell)) {
        cf_convert_read(cell, c, &guess);
        cf_infer_note(column, &guess);
        if ((guess.traits & column->plan.groups) && cf_guess_is_loose(guess.traits))
            cf_guess_as_thousands(&guess);
        if (guess.traits & CF_CLASSES) {
            cf_fit fit = store(column, &guess, value);
            if (fit != CF_FITS)
                blame(c, column->rule == CF_INFERRED ? CF_MISFIT : fit, row, at);
            return 0;
        }
    }
    memset(value, 0, width);
    cf_convert_set_null(out, row);
    return 0;
}

static int convert_values(cf_conversion *c, size_t at, uint32_t row, uint32_t end)
{
    int rc = 0;

    while (rc == 0 && (row = cf_fast_path_values(c, at, row, end)) < end)
        rc = convert_fixed(c, at, row++);
    return rc;
}

/* Replaces hex text in the vector with its bytes, and returns how many, or -errno. */
static int64_t unhex(cf_conversion *c, cf_cell cell, char *to)
{
    c->scratch.len = 0;
    int rc = cf_parse_hex(cell.text, cell.len, &c->scratch);
    if (rc < 0)
        return rc;
    size_t len = c->scratch.len;
    memcpy(to, c->scratch.data, len);
    c->scratch.len = 0;
    return (int64_t)len;
}

/* Any cell of a column of strings, of binaries or of no type yet. */
static int convert_bytes(cf_conversion *c, size_t at, uint32_t row)
{
    cf_column *column = &c->columns[at];
    cf_vector *out = &c->batch.columns[at];
    char *to = (char *)out->values + out->offsets[row];
    cf_cell cell = cf_cell_decode(cf_grid_raw(&c->grid, row, at), &c->grid.syntax, to);
    bool null = cell.null || cf_convert_is_null(c->options, cell);
    cf_guess guess;
    int64_t len = 0;

    if (!null && (!cf_infer_is_settled(column) || out->type.kind == CF_BINARY)) {
        cf_convert_read(cell, c, &guess);
        cf_infer_note(column, &guess);
        null = out->type.kind == CF_BINARY && !(guess.traits & CF_CLASSES);
    }
    if (null || cf_type_is_valueless(out->type))
        cf_convert_set_null(out, row);
    else if (out->type.kind == CF_BINARY)
        len = unhex(c, cell, to);
    else
        memmove(to, cell.text, (size_t)(len = (int64_t)cell.len));
    if (len == -EINVAL)
        blame(c, CF_HOPELESS, row, at);
    out->offsets[row + 1] = out->offsets[row] + (int32_t)CF_MAX(len, 0);
    return len == -ENOMEM ? -ENOMEM : 0;
}

/* Where a row starts in the text, or the text ends if there is no such row. */
static size_t start_of(const cf_conversion *c, uint32_t row)
{
    return row < c->batch.rows ? cf_grid_row_at(&c->grid, row)->start : c->grid.text.len;
}

/* Another processor cut the text. Each column of a tile fetches its share of the next. */
static void prefetch(const cf_conversion *c, uint32_t tile, size_t column)
{
    size_t start = start_of(c, tile);
    size_t share = CF_MIN(start_of(c, tile + CF_TILE_ROWS) - start, PREFETCH_MAX) / c->batch.count;

    for (size_t at = 0; at < share; at += CACHE_LINE)
        __builtin_prefetch(c->grid.text.data + start + column * share + at, 0, 2);
}

/* The cells are measured only if the whole text of their rows would not fit. */
static int make_room(cf_conversion *c, size_t at, uint32_t row, uint32_t end)
{
    cf_vector *out = &c->batch.columns[at];
    size_t bytes = (size_t)out->offsets[row];

    if (bytes + start_of(c, end) - start_of(c, row) <= out->values_cap)
        return 0;
    for (; row < end; row++)
        bytes += cf_grid_raw(&c->grid, row, at).len;
    return cf_vector_reserve(out, c->batch.rows, bytes);
}

static int convert_strings(cf_conversion *c, size_t at, uint32_t row, uint32_t end)
{
    cf_vector *out = &c->batch.columns[at];
    bool settled = out->type.kind == CF_STRING && cf_infer_is_settled(&c->columns[at]);

    if (settled && c->surveying)
        return 0;
    int rc = make_room(c, at, row, end);
    if (rc == 0 && settled && !c->options->null_count)
        cf_fast_path_strings(c, at, row, end);
    else
        while (rc == 0 && row < end)
            rc = convert_bytes(c, at, row++);
    return rc;
}

/* A nested column is converted whole; the others are made ready for their tiles. */
static int start_column(cf_conversion *c, size_t at)
{
    cf_vector *out = &c->batch.columns[at];
    uint32_t rows = c->batch.rows, misfit = rows;
    int rc = cf_nested_survey(c, at);

    if (rc == 0 && cf_type_is_nested(out->type)) {
        rc = cf_nested_convert(c, at, &misfit);
    } else if (rc == 0 && (rc = cf_vector_reserve(out, rows, 0)) == 0) {
        memset(out->validity, 0xff, (rows + 7) / 8);
        out->count = rows;
    }
    if (misfit < rows)
        blame(c, c->columns[at].rule == CF_FORCED ? CF_HOPELESS : CF_MISFIT, misfit, at);
    return rc;
}

int cf_convert(cf_conversion *c)
{
    uint32_t rows = c->batch.rows = cf_grid_count(&c->grid);
    int rc = 0;

    c->fit = CF_FITS;
    for (size_t at = 0; rc == 0 && at < c->batch.count; at++)
        rc = start_column(c, at);
    for (uint32_t row = 0; rc == 0 && row < rows && c->fit != CF_HOPELESS; row += CF_TILE_ROWS) {
        uint32_t end = CF_MIN(row + CF_TILE_ROWS, rows);
        for (size_t at = 0; rc == 0 && at < c->batch.count; at++) {
            cf_type type = c->batch.columns[at].type;
            prefetch(c, end, at);
            if (cf_type_width(type))
                rc = convert_values(c, at, row, end);
            else if (!cf_type_is_nested(type))
                rc = convert_strings(c, at, row, end);
        }
    }
    return rc;
}

void cf_conversion_free(cf_conversion *c)
{
    cf_grid_free(&c->grid);
    cf_batch_free(&c->batch);
    cf_buf_free(&c->scratch);
    cf_buf_free(&c->compact);
    cf_json_parser_free(&c->parser);
    free(c->columns);
}
