/* What a table's first rows are: data, a header, one that is a name short, or units. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "src/format/csv/codes.h"
#include "src/format/csv/layout.h"
#include "src/format/report.h"
#include "src/format/text/guess.h"

#define YEAR_MIN 1700
#define YEAR_MAX 2200

typedef struct header {
    const cf_grid *grid;
    const cf_source_options *options;
    cf_layout *layout;
    uint32_t row, below; /* the header, and the next row that is not blank */
} header;

static bool number_at(const header *h, uint32_t row, size_t column, double *out)
{
    cf_cell cell = cf_grid_bare(h->grid, row, column);
    cf_guess guess;

    cf_guess_of(cell.text, cell.len, false, &guess);
    if ((guess.traits & (CF_IS_NUMBER | CF_NO_DOUBLE)) != CF_IS_NUMBER)
        return false;
    *out = guess.real;
    return true;
}

/* The numbers that end a row. */
typedef struct series {
    size_t count;
    bool years, counting, rising, integers;
    double first;
} series;

static series series_of(const header *h, uint32_t row)
{
    series s = {0, true, true, true, true, 0};
    double value;

    for (size_t i = cf_grid_width(h->grid, row); i-- && number_at(h, row, i, &value); s.count++) {
        s.years &= value >= YEAR_MIN && value <= YEAR_MAX && value == (int)value;
        s.integers &= !cf_cell_count(cf_grid_bare(h->grid, row, i), '.');
        s.counting &= !s.count || value + 1 == s.first;
        s.rising &= !s.count || value < s.first;
        s.first = value;
    }
    s.years &= s.count > 0;
    s.counting &= s.integers && s.count > 1 && (s.first == 0 || s.first == 1);
    return s;
}

/* A first row that agrees with the others is data, unless it numbers the columns. */
static void judge_values(const header *h, cf_likeness likeness)
{
    cf_layout *layout = h->layout;
    series names = series_of(h, h->row), next = {0};

    if (h->below < layout->end)
        next = series_of(h, h->below);
    bool whole = names.count >= likeness.matches;
    layout->numbered = whole && (names.counting || (names.years && !next.years));
    layout->headless = !layout->numbered;
    layout->like_rows = true;
    bool scale =
        layout->headless && whole && names.rising && names.count > 2 && next.count && !next.rising;
    bool counts = names.counting && next.count == layout->profile.width &&
                  names.count == next.count && next.integers &&
                  (names.first == 1 || names.count == 2);
    if (scale || counts)
        cf_fail(&layout->doubt, -EINVAL,
                "line %" PRIu64
                " may be a row or a header of numbers; give --no-header or --header",
                cf_grid_line(h->grid, h->row, 0));
}

static void judge_strings(const header *h)
{
    cf_cell sign;

    if (!(h->layout->like_rows = cf_codes_start_at_top(h->grid, h->layout, &sign)))
        return;
    cf_fail(&h->layout->doubt, -EINVAL,
            "line %" PRIu64 " may be a row or a header, since \"%s\" is like the cells "
            "below it; give --no-header or --header",
            cf_grid_line(h->grid, h->row, 0), cf_excerpt_of(sign.text, sign.len).text);
}

static bool is_phrase(const header *h, uint32_t row)
{
    size_t width = cf_grid_width(h->grid, row), spaces = 0;

    for (size_t i = 0; i < width; i++)
        spaces += cf_cell_count(cf_grid_bare(h->grid, row, i), ' ');
    return spaces && cf_grid_filled(h->grid, row, 2) == 1;
}

/* A padded preamble may be longer than the search for a header goes. */
static void judge_title(const header *h)
{
    if (h->layout->profile.width > 2 && h->layout->profile.typed && h->below < h->layout->end &&
        is_phrase(h, h->row) && is_phrase(h, h->below))
        cf_fail(&h->layout->doubt, -EINVAL,
                "line %" PRIu64 " seems to be a title, but no header was found below it; give "
                "--skip N to pass over the lines above the table, or --header if this is it",
                cf_grid_line(h->grid, h->row, 0));
}

static bool is_unit(cf_cell cell)
{
    static const char *const words[] = {
        "s",    "ms",  "sec",    "min", "h",       "days", "years", "utc", "m",  "mm", "cm",
        "km",   "ft",  "meters", "g",   "kg",      "mg",   "l",     "ml",  "k",  "c",  "degc",
        "degf", "deg", "pa",     "hpa", "kpa",     "bar",  "dbar",  "v",   "mv", "w",  "kw",
        "kwh",  "hz",  "ppm",    "psu", "percent", "usd",  "eur",   "€",   "£"};

    for (size_t i = 0; i < CF_COUNT(words); i++)
        if (strlen(words[i]) == cell.len && strncasecmp(words[i], cell.text, cell.len) == 0)
            return true;
    if (cell.len == 3 && strncasecmp(cell.text, "n/a", 3) == 0)
        return false;
    return cf_is_any_of(cell.text[0], "([%$") || cf_cell_count(cell, '/') ||
           memmem(cell.text, cell.len, "°", strlen("°")) ||
           (cell.len > 3 && !strncasecmp(cell.text, "deg", 3));
}

static bool recurs(const header *h, size_t column)
{
    cf_cell cell = cf_grid_bare(h->grid, h->below, column);

    for (uint32_t row = h->below + 1; row < h->layout->end; row++) {
        cf_cell other = cf_grid_bare(h->grid, row, column);
        if (other.len == cell.len && memcmp(other.text, cell.text, cell.len) == 0)
            return true;
    }
    return false;
}

/* A row of words under the header gives units, or is a row whose values are missing. */
static void judge_units(const header *h)
{
    cf_layout *layout = h->layout;
    const cf_profile *profile = &layout->profile;
    size_t units = 0, rules = 0, marks = 0;

    if (h->below + 1 >= layout->end)
        return;
    cf_likeness likeness = cf_profile_compare(profile, h->grid, h->below);
    for (size_t i = 0; !likeness.matches && i < profile->width; i++) {
        cf_cell cell = cf_grid_bare(h->grid, h->below, i);
        rules += cell.len > 1 && cf_cell_count(cell, '-') + cf_cell_count(cell, '=') == cell.len;
        if (cf_profile_sort(profile, i) <= CF_SORT_TEXT || cf_cell_sort(cell) != CF_SORT_TEXT)
            continue;
        units += is_unit(cell);
        marks += recurs(h, i);
    }
    if (likeness.matches || marks || profile->width == 1 ||
        !cf_profile_compare(profile, h->grid, h->below + 1).matches)
        return;
    layout->units = rules == profile->width || (units && 2 * units >= likeness.clashes &&
                                                (units > 1 || likeness.filled == likeness.clashes));
    if (!layout->units && (units || (likeness.words > 1 && h->below + 2 < layout->end)))
        cf_fail(&layout->doubt, -EINVAL,
                "line %" PRIu64 " has words where the rows below have values; give --units-row to "
                "skip it, or --skip %" PRIu64 " --header to keep it as a row",
                cf_grid_line(h->grid, h->below, 0), cf_grid_line(h->grid, h->row, 0) - 1);
}

static bool is_empty_column(const header *h, size_t column)
{
    for (uint32_t row = h->row; row < h->layout->end; row++)
        if (cf_grid_raw(h->grid, row, column).len)
            return false;
    return true;
}

/* R quotes every name, those of rows too, and no number. No other writer quotes a first column of
 * 1, 2, 3 alone, and write.csv gives the column a name. */
static bool is_from_r(const header *h)
{
    bool counted = true, bare = false;
    double value;

    for (size_t i = 0; i < cf_grid_width(h->grid, h->row); i++)
        if (!cf_grid_bare(h->grid, h->row, i).quoted)
            return false;
    for (uint32_t row = h->below; row < h->layout->end;
         row = cf_layout_next_filled(h->grid, row + 1)) {
        cf_cell name = cf_grid_bare(h->grid, row, 0), before = cf_grid_bare(h->grid, row - 1, 0);
        if (!name.quoted || (name.len == before.len && !memcmp(name.text, before.text, name.len)))
            return false;
        counted &= number_at(h, row, 0, &value);
        for (size_t i = 1; i < cf_grid_width(h->grid, row); i++) {
            cf_cell cell = cf_grid_bare(h->grid, row, i);
            bare |= cell.len && !cell.quoted;
        }
    }
    bool tabs = h->grid->syntax.delimiter == '\t';
    return counted ? bare || (tabs && h->layout->profile.typed == 1) : bare && tabs;
}

/* The rows have one cell more than the header. Without a sign, the tokenizer refuses them. */
static void judge_short_header(const header *h)
{
    cf_layout *layout = h->layout;

    if (cf_grid_raw(h->grid, h->row, 0).len == 1 &&
        cf_layout_is_comment(h->grid, h->options, h->row))
        return;
    if (is_empty_column(h, layout->profile.width - 1))
        layout->spare = !h->options->ragged;
    else
        layout->row_names = is_from_r(h);
}

void cf_layout_read_header(const cf_grid *grid, const cf_source_options *options, cf_layout *layout)
{
    header h = {grid, options, layout, layout->first,
                cf_layout_next_filled(grid, layout->first + 1)};
    uint32_t names = cf_grid_width(grid, h.row), width = layout->profile.width;

    layout->row_names = options->row_names;
    layout->units = options->units_row;
    if (options->header == CF_HEADER_GIVEN || options->row_names)
        return;
    layout->hashed = names == width + 1 && cf_layout_is_comment(grid, options, h.row);
    if (names + 1 == width)
        judge_short_header(&h);
    if (names != width || options->units_row)
        return;
    cf_likeness likeness = cf_profile_compare(&layout->profile, grid, h.row);
    if (likeness.matches && !likeness.words && likeness.matches > likeness.clashes &&
        !cf_layout_is_comment(grid, options, h.row))
        judge_values(&h, likeness);
    else if (!likeness.clashes && !cf_layout_is_comment(grid, options, h.row))
        judge_strings(&h);
    if (!layout->headless) {
        judge_units(&h);
        judge_title(&h);
    }
    while (likeness.filled && h.below < layout->end &&
           is_empty_column(&h, width - 1 - layout->spare))
        layout->spare++;
}
