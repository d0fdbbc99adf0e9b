#include "src/format/csv/profile.h"

#include <errno.h>
#include <string.h>

#include "src/format/text/guess.h"

#define PROFILE_ROWS 32

cf_cell cf_grid_bare(const cf_grid *grid, uint32_t row, size_t column)
{
    cf_cell cell = cf_grid_raw(grid, row, column);

    cell.quoted = cell.len > 1 && cell.text[0] == grid->syntax.quote;
    cell.text += cell.quoted;
    cell.len -= cell.quoted ? 2 : 0;
    for (; cell.len && cf_is_any_of(cell.text[0], " \t"); cell.len--)
        cell.text++;
    while (cell.len && cf_is_any_of(cell.text[cell.len - 1], " \t"))
        cell.len--;
    return cell;
}

size_t cf_grid_filled(const cf_grid *grid, uint32_t row, size_t enough)
{
    size_t count = 0;

    for (size_t i = 0; count < enough && i < cf_grid_width(grid, row); i++)
        count += cf_grid_bare(grid, row, i).len > 0;
    return count;
}

cf_sort cf_cell_sort(cf_cell bare)
{
    cf_guess guess;

    cf_guess_of(bare.text, bare.len, false, &guess);
    if (guess.traits & (CF_IS_DATE | CF_IS_CLOCK | CF_IS_STAMP | CF_IS_ZONED | CF_SHORT_YEAR))
        return CF_SORT_MOMENT;
    if (guess.traits & CF_IS_NUMBER)
        return CF_SORT_NUMBER;
    if (guess.traits & CF_IS_BOOL)
        return CF_SORT_BOOL;
    return guess.traits & CF_IS_TEXT ? CF_SORT_TEXT : CF_SORT_NONE;
}

size_t cf_cell_count(cf_cell cell, char byte)
{
    size_t count = 0;

    for (size_t i = 0; i < cell.len; i++)
        count += cell.text[i] == byte;
    return count;
}

bool cf_cell_has_letter(cf_cell cell)
{
    for (size_t i = 0; i < cell.len; i++) {
        uint8_t byte = (uint8_t)cell.text[i];
        if (byte >= 0xc3 ? byte != 0xe2 : (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z')
            return true;
    }
    return false;
}

/* The last rows that have so many cells filled, but not the first of the range. */
static size_t pick_rows(const cf_grid *grid, uint32_t from, uint32_t to, uint32_t width,
                        uint32_t filled, uint32_t *rows)
{
    size_t count = 0;

    for (uint32_t row = to; count < 2 * (size_t)PROFILE_ROWS && row-- > from + 1;)
        if (cf_grid_width(grid, row) == width && cf_grid_filled(grid, row, filled) == filled)
            rows[count++] = row;
    /* The earlier ones may be a preamble and a header. */
    return count > 3 ? (count + 1) / 2 : count;
}

static cf_sort usual_sort(const cf_grid *grid, const uint32_t *rows, size_t count, size_t column)
{
    size_t seen[CF_SORTS] = {0};

    for (size_t i = 0; i < count; i++)
        seen[cf_cell_sort(cf_grid_bare(grid, rows[i], column))]++;
    for (cf_sort sort = CF_SORT_NUMBER; sort < CF_SORTS; sort++)
        if (seen[sort] && 2 * seen[sort] >= count - seen[CF_SORT_NONE])
            return sort;
    return seen[CF_SORT_NONE] < count ? CF_SORT_TEXT : CF_SORT_NONE;
}

int cf_profile_learn(cf_profile *profile, const cf_grid *grid, uint32_t from, uint32_t to,
                     uint32_t width)
{
    uint32_t rows[2 * PROFILE_ROWS] = {from};
    size_t count = pick_rows(grid, from, to, width, width / 2 + 1, rows), spaced = 0;

    if (count == 0)
        count = pick_rows(grid, from, to, width, 1, rows);
    count += count == 0;
    *profile = (cf_profile){.width = width, .sorts = profile->sorts};
    profile->sorts.len = 0;
    for (size_t column = 0; column < width; column++) {
        cf_sort sort = usual_sort(grid, rows, count, column);
        profile->typed += sort > CF_SORT_TEXT;
        cf_buf_byte(&profile->sorts, (uint8_t)sort);
    }
    for (size_t i = 0; i < count; i++) {
        profile->leading_prose |= cf_cell_count(cf_grid_bare(grid, rows[i], 0), ' ') > 0;
        spaced += rows[i] && !cf_grid_filled(grid, rows[i] - 1, 1);
    }
    profile->double_spaced = spaced > 1 && 2 * spaced > count;
    return profile->sorts.failed ? -ENOMEM : 0;
}

cf_likeness cf_profile_compare(const cf_profile *profile, const cf_grid *grid, uint32_t row)
{
    cf_likeness likeness = {0};

    for (size_t i = 0; i < cf_grid_width(grid, row); i++) {
        cf_cell cell = cf_grid_bare(grid, row, i);
        cf_sort usual = cf_profile_sort(profile, i);
        cf_sort sort = usual > CF_SORT_TEXT ? cf_cell_sort(cell) : CF_SORT_NONE;
        likeness.filled += cell.len > 0;
        likeness.matches += sort && sort == usual;
        likeness.clashes += sort && sort != usual;
        likeness.words += sort && sort != usual && cf_cell_has_letter(cell);
    }
    return likeness;
}
