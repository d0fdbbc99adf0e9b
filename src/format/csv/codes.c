#include "src/format/csv/codes.h"

#include <ctype.h>
#include <string.h>

/* A name such as sha256 or item_01 has less of one or the other. */
#define LONG_BYTES 8
#define LONG_DIGITS 3

typedef bool likeness_fn(cf_cell name, cf_cell cell);

static size_t count_digits(cf_cell cell)
{
    size_t count = 0;

    for (size_t i = 0; i < cell.len; i++)
        count += isdigit((uint8_t)cell.text[i]) != 0;
    return count;
}

static bool is_address(cf_cell cell)
{
    const char *at = memchr(cell.text, '@', cell.len);

    return !cf_cell_count(cell, ' ') &&
           (memmem(cell.text, cell.len, "://", 3) ||
            (at && at > cell.text && memchr(at, '.', (size_t)(cell.text + cell.len - at))));
}

/* Whether both are mail or web addresses, or long codes with the same punctuation, as UUIDs are. */
static bool are_identifiers(cf_cell name, cf_cell cell)
{
    if (is_address(name))
        return is_address(cell);
    if (name.len != cell.len || name.len < LONG_BYTES ||
        CF_MIN(count_digits(name), count_digits(cell)) < LONG_DIGITS)
        return false;
    for (size_t i = 0; i < name.len; i++)
        if (name.text[i] != cell.text[i] &&
            !(isalnum((uint8_t)name.text[i]) && isalnum((uint8_t)cell.text[i])))
            return false;
    return true;
}

static char class_of(char byte)
{
    return isdigit((uint8_t)byte)   ? '0'
           : isupper((uint8_t)byte) ? 'A'
           : islower((uint8_t)byte) ? 'a'
                                    : byte;
}

/* Whether digits, capitals and small letters lie in the same places, as in K21 and B06. */
static bool have_one_pattern(cf_cell name, cf_cell cell)
{
    for (size_t i = 0; name.len == cell.len && i < name.len; i++)
        if (class_of(name.text[i]) != class_of(cell.text[i]))
            return false;
    return name.len == cell.len;
}

/* Counts a column's cells that are like its first, and those that are filled and are not. */
static uint32_t count_alike(const cf_grid *grid, const cf_layout *layout, size_t column,
                            likeness_fn *alike, uint32_t *others)
{
    cf_cell name = cf_grid_bare(grid, layout->first, column);
    uint32_t count = 0;

    *others = 0;
    for (uint32_t row = layout->first + 1; row < layout->end; row++) {
        cf_cell cell = cf_grid_bare(grid, row, column);
        if (cell.len)
            ++*(alike(name, cell) ? &count : others);
    }
    return count;
}

/* Whether two names differ only in a final number, as Q1 and Q2 do. */
static bool share_stem(cf_cell a, cf_cell b)
{
    while (a.len && isdigit((uint8_t)a.text[a.len - 1]))
        a.len--;
    while (b.len && isdigit((uint8_t)b.text[b.len - 1]))
        b.len--;
    return a.len == b.len && memcmp(a.text, b.text, a.len) == 0;
}

bool cf_codes_start_at_top(const cf_grid *grid, const cf_layout *layout, cf_cell *sign)
{
    bool all_codes = true, numbered = true;
    uint32_t others;

    for (size_t i = 0; i < layout->profile.width; i++) {
        *sign = cf_grid_bare(grid, layout->first, i);
        if (count_alike(grid, layout, i, are_identifiers, &others) && !others)
            return true;
        all_codes = all_codes && count_digits(*sign) &&
                    count_alike(grid, layout, i, have_one_pattern, &others);
        numbered &= share_stem(*sign, cf_grid_bare(grid, layout->first, 0));
    }
    return all_codes && !numbered;
}
