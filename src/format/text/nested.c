#include "src/format/text/nested.h"

#include <errno.h>

#include "src/format/json/json_shape.h"

static int read_cell(cf_conversion *c, uint32_t row, size_t column, cf_cell *out)
{
    const cf_syntax *syntax = &c->grid.syntax;
    cf_guess guess;

    /* A column file holds JSON with no second escaping. */
    if (syntax->escapes == CF_BACKSLASHED && syntax->delimiter == CF_NO_MARK)
        *out = cf_grid_raw(&c->grid, row, column);
    else if (cf_grid_cell(&c->grid, row, column, &c->scratch, out) < 0)
        return -ENOMEM;
    out->null |= cf_convert_is_null(c->options, *out);
    if (!out->null && out->len <= 4 && !(out->quoted && syntax->escapes == CF_VERBATIM)) {
        cf_guess_of(out->text, out->len, true, &guess);
        out->null = !(guess.traits & CF_CLASSES);
    }
    return 0;
}

static int add_to_shape(cf_conversion *c, cf_cell cell, cf_type *shape)
{
    bool nested = cell.len && (cell.text[0] == '[' || cell.text[0] == '{');
    int rc = nested ? 0 : -EINVAL;

    if (c->grid.syntax.escapes == CF_VERBATIM) {
        rc = cell.quoted ? -EINVAL : rc;
    } else if (nested) {
        c->compact.len = 0;
        rc = cf_json_compact(&c->parser, cf_bytes_of(cell.text, cell.len), &c->compact);
        cell = (cf_cell){.text = (const char *)c->compact.data, .len = c->compact.len};
    }
    if (rc == -EINVAL) {
        *shape = (cf_type){.kind = CF_STRING};
        return 0;
    }
    return rc < 0 ? rc : cf_json_shape_add(shape, cell.text, cell.len);
}

int cf_nested_survey(cf_conversion *c, size_t at)
{
    cf_column *column = &c->columns[at];
    cf_type *shape = &column->evidence.shape;
    bool existing = column->rule == CF_EXISTING && cf_type_is_nested(column->given);
    cf_cell cell;
    int rc = 0;

    if (!existing && !(column->rule == CF_INFERRED && c->options->nested))
        return 0;
    if (existing && cf_type_is_valueless(*shape))
        *shape = column->given;
    for (uint32_t row = 0; rc == 0 && shape->kind != CF_STRING && row < cf_grid_count(&c->grid);
         row++) {
        cf_type before = *shape;
        if ((rc = read_cell(c, row, at, &cell)) == 0 && !cell.null)
            rc = add_to_shape(c, cell, shape);
        /* The type stays, and the cell fits it or is refused. */
        if (existing && shape->kind == CF_STRING)
            *shape = before;
    }
    return rc;
}

int cf_nested_convert(cf_conversion *c, size_t at, uint32_t *misfit)
{
    cf_vector *out = &c->batch.columns[at];
    cf_cell cell;
    int rc = 0;

    for (uint32_t row = 0; rc == 0 && row < cf_grid_count(&c->grid); row++) {
        if ((rc = read_cell(c, row, at, &cell)) == 0)
            rc =
                cell.null ? cf_vector_push_nulls(out, 1) : cf_parse_value(cell.text, cell.len, out);
        if (rc < 0 && rc != -ENOMEM) {
            *misfit = row;
            return 0;
        }
    }
    return rc;
}
