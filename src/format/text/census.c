#include "src/format/text/census.h"

#include <errno.h>

/* Of a column of floats, only so many cells are looked at, and compared with one another. */
#define LOOKALIKE_ROWS 200
/* A column with no value among so many cells is plainly text. */
#define TEXT_CELLS 2000

static bool is_kept(const cf_census *census, cf_cell cell)
{
    for (size_t i = 0; cell.len < sizeof(cf_excerpt) && i < census->count; i++) {
        const char *text = census->marks[i].text.text;
        if (!text[cell.len] && memcmp(text, cell.text, cell.len) == 0)
            return true;
    }
    return false;
}

static void keep(cf_census *census, const cf_conversion *from, size_t column, uint32_t row,
                 cf_cell cell)
{
    census->marks[census->count++] =
        (cf_mark){cf_grid_line(&from->grid, row, column), cf_excerpt_of(cell.text, cell.len)};
    /* An excerpt that is not the whole text would be no use to --null. */
    census->closed |= !is_kept(census, cell);
}

static bool is_amount(cf_cell cell)
{
    static const char *const signs[] = {"$", "€", "£", "¥", "%"};
    cf_guess guess;

    for (size_t i = 0; i < CF_COUNT(signs); i++) {
        size_t len = strlen(signs[i]);
        bool before = cell.len > len && memcmp(cell.text, signs[i], len) == 0;
        if (before || (cell.len > len && memcmp(cell.text + cell.len - len, signs[i], len) == 0)) {
            cf_guess_of(cell.text + (before ? len : 0), cell.len - len, true, &guess);
            return guess.traits & CF_IS_NUMBER;
        }
    }
    return false;
}

static int count_cell(cf_census *census, cf_conversion *from, size_t column, uint32_t row,
                      cf_cell cell)
{
    cf_guess guess = {.traits = CF_IS_TEXT};
    bool kept = is_kept(census, cell);

    if (!kept)
        cf_convert_read(cell, from, &guess);
    census->values += !!(guess.traits & CF_VALUES);
    census->traits |= guess.traits & CF_VALUES;
    if (!(guess.traits & CF_IS_TEXT))
        return 0;
    int rc = -EINVAL;
    census->amounts |= census->texts == 0 && is_amount(cell);
    if (census->texts++ == 0 && !(cell.quoted && from->grid.syntax.escapes == CF_VERBATIM)) {
        from->compact.len = 0;
        rc = cf_json_compact(&from->parser, cf_bytes_of(cell.text, cell.len), &from->compact);
        census->json = rc == 0;
    }
    census->closed = (!kept && census->count == CF_CENSUS_MARKS) ||
                     (!census->values && census->texts > TEXT_CELLS);
    if (!kept && !census->closed)
        keep(census, from, column, row, cell);
    return rc == -ENOMEM ? rc : 0;
}

/* Whether another cell is this one without its last zeros, as 3.1 is 3.10. */
static bool has_shorter_twin(const cf_grid *grid, size_t column, uint32_t rows, cf_cell cell)
{
    size_t len = cell.len;

    while (len && cell.text[len - 1] == '0')
        len--;
    for (uint32_t row = 0; len && len < cell.len && row < rows; row++) {
        cf_cell other = cf_grid_raw(grid, row, column);
        if (other.len == len && memcmp(other.text, cell.text, len) == 0)
            return memchr(cell.text, '.', len - 1) != NULL;
    }
    return false;
}

/* Science writes 4.471E11, not 4471E8. */
static bool is_code(cf_cell cell)
{
    cf_number number;

    return cf_number_scan(cell.text, cell.len, '.', &number) && number.exponent && !number.point &&
           number.precision > 1 && !memchr(cell.text, '+', cell.len) &&
           !memchr(cell.text, '-', cell.len);
}

static void find_lookalike(cf_census *census, const cf_conversion *from, size_t column)
{
    const cf_grid *grid = &from->grid;
    uint32_t rows = CF_MIN(cf_grid_count(grid), LOOKALIKE_ROWS);

    census->closed = true;
    for (uint32_t row = 0; grid->syntax.escapes != CF_VERBATIM && !census->count && row < rows;
         row++) {
        cf_cell cell = cf_grid_raw(grid, row, column);
        if (cell.len > 2 && cell.text[0] == grid->syntax.quote)
            cell = (cf_cell){.text = cell.text + 1, .len = cell.len - 2};
        if (is_code(cell) || has_shorter_twin(grid, column, rows, cell))
            keep(census, from, column, row, cell);
    }
    census->lookalike = census->count > 0;
}

int cf_census_take(cf_census *census, cf_conversion *from, size_t at)
{
    const cf_column *column = &from->columns[at];
    bool marked = column->plan.type.kind == CF_STRING && (column->evidence.traits & CF_IS_TEXT);
    cf_cell cell;
    int rc = 0;

    if (column->rule != CF_INFERRED || census->closed)
        return 0;
    if (column->plan.type.kind == CF_FLOAT64)
        find_lookalike(census, from, at);
    for (uint32_t row = 0; rc == 0 && marked && !census->closed && row < cf_grid_count(&from->grid);
         row++)
        if ((rc = cf_grid_cell(&from->grid, row, at, &from->scratch, &cell)) == 0 && !cell.null &&
            !cf_convert_is_null(from->options, cell))
            rc = count_cell(census, from, at, row, cell);
    return rc;
}
