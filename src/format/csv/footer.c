#include "src/format/csv/footer.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "src/format/csv/structural.h"
#include "src/format/text/guess.h"

#define FOOTER_LINES 200
#define LINE_BYTES (64U << 10)

/* Where the line that ends at `end` starts. */
static size_t line_before(cf_bytes tail, size_t end)
{
    end -= end && tail.at[end - 1] == '\n';
    end -= end && tail.at[end - 1] == '\r';
    while (end && tail.at[end - 1] != '\n' && tail.at[end - 1] != '\r')
        end--;
    return end;
}

bool cf_footer_of_lines(cf_bytes tail, uint64_t lines, size_t *len)
{
    size_t start = tail.left;

    for (; lines && start; lines--)
        start = line_before(tail, start);
    *len = tail.left - start;
    return lines == 0;
}

static bool has_odd_quotes(cf_bytes tail, size_t start, size_t end, char quote)
{
    cf_cell line = {.text = (const char *)tail.at + start, .len = end - start};

    return quote != CF_NO_MARK && cf_cell_count(line, quote) % 2;
}

/* Where the quote opens that the line from `start` to `end` closes; `start` if it closes none. */
static size_t opening_line(cf_bytes tail, size_t start, size_t end, char quote)
{
    if (!has_odd_quotes(tail, start, end, quote))
        return start;
    for (size_t below = start, above; below; below = above)
        if (has_odd_quotes(tail, above = line_before(tail, below), below, quote))
            return above;
    return start;
}

/* Makes a line the grid's only row: of one cell, if its quotes do not pair up. */
static int split_line(cf_grid *grid, const uint8_t *text, size_t len, cf_buf *breaks)
{
    cf_structural structural = {0};

    while (len && cf_is_any_of(text[len - 1], "\r\n\x1a"))
        len--;
    cf_grid_clear(grid);
    breaks->len = 0;
    if (cf_buf_add(&grid->text, text, len) < 0 || cf_buf_byte(&grid->text, '\n') < 0 ||
        cf_structural_scan(&structural, grid, len + 1, breaks) < 0)
        return -ENOMEM;
    cf_grid_row row = {.width = (uint32_t)(grid->ends.len / sizeof(uint32_t))};
    if (breaks->len == 0) {
        *(uint32_t *)grid->ends.data = (uint32_t)len;
        row.width = 1;
    }
    return cf_buf_add(&grid->rows, &row, sizeof row);
}

/* The same for the row that ends at `end`, which may have several lines. Sets *start to its first.
 */
static int split_row_before(cf_grid *grid, cf_bytes tail, size_t end, size_t *start, cf_buf *breaks)
{
    size_t line = line_before(tail, end);

    *start = opening_line(tail, line, end, grid->syntax.quote);
    int rc = split_line(grid, tail.at + *start, end - *start, breaks);
    if (rc < 0 || *start == line || breaks->len == sizeof(uint32_t))
        return rc;
    *start = line;
    return split_line(grid, tail.at + line, end - line, breaks);
}

static bool is_total(cf_cell cell)
{
    static const char *const words[] = {"total", "totals", "grand total", "sum"};

    cell.len -= cell.len && cell.text[cell.len - 1] == ':';
    for (size_t i = 0; i < CF_COUNT(words); i++)
        if (strlen(words[i]) == cell.len && strncasecmp(words[i], cell.text, cell.len) == 0)
            return true;
    return false;
}

/* Whether the first cell is a word, in a column of values. */
static bool is_out_of_place(const cf_profile *profile, cf_cell first)
{
    return cf_profile_sort(profile, 0) > CF_SORT_TEXT && cf_cell_sort(first) == CF_SORT_TEXT &&
           cf_cell_has_letter(first);
}

/* Whether the line is a row, whole or damaged, which no footer holds. */
static bool is_row(const cf_profile *profile, const cf_grid *line)
{
    cf_likeness likeness = cf_profile_compare(profile, line, 0);
    cf_cell first = cf_grid_bare(line, 0, 0);

    if (is_total(first) || is_out_of_place(profile, first) || likeness.filled < 2)
        return false;
    if (cf_profile_sort(profile, 0) > CF_SORT_TEXT && cf_cell_sort(first) > CF_SORT_TEXT)
        return true;
    return cf_grid_width(line, 0) >= profile->width && (likeness.matches || !profile->typed);
}

static bool starts_footer(const cf_profile *profile, const cf_grid *line, bool set_apart)
{
    cf_likeness likeness = cf_profile_compare(profile, line, 0);
    cf_cell first = cf_grid_bare(line, 0, 0);
    size_t spaces = cf_cell_count(first, ' ');
    bool out_of_place = is_out_of_place(profile, first);

    if (is_total(first))
        return set_apart || out_of_place;
    if (cf_cell_sort(first) != CF_SORT_TEXT || (likeness.matches && !set_apart))
        return false;
    bool whole = cf_grid_width(line, 0) == profile->width;
    bool labelled = first.text[first.len - 1] == ':' || memmem(first.text, first.len, ": ", 2) ||
                    (spaces && cf_is_any_of(first.text[0], "#(*"));
    bool unlike = spaces && !profile->leading_prose;
    if (whole && likeness.filled > 1)
        return set_apart && !likeness.matches && profile->typed && (out_of_place || unlike);
    if (set_apart)
        return labelled || out_of_place || unlike || (spaces > 1 && (!whole || profile->width > 2));
    return (out_of_place && (unlike || labelled || spaces > 2)) || (unlike && spaces > 2) ||
           (labelled && !(whole && profile->leading_prose));
}

int cf_footer_find(const cf_profile *profile, cf_syntax syntax, cf_bytes tail, size_t *len)
{
    cf_grid line = {.syntax = syntax};
    cf_buf breaks = {0};
    bool if_apart = false, settled = false; /* of the last line seen that was not blank */
    int rc = 0;

    *len = 0;
    for (size_t end = tail.left, lines = 0; end && lines < FOOTER_LINES; lines++) {
        size_t start;
        if (end - line_before(tail, end) > LINE_BYTES ||
            (rc = split_row_before(&line, tail, end, &start, &breaks)) < 0 ||
            is_row(profile, &line))
            break;
        if (cf_grid_filled(&line, 0, 1)) {
            settled = starts_footer(profile, &line, false);
            if_apart = !profile->double_spaced && starts_footer(profile, &line, true);
        } else {
            settled |= if_apart;
        }
        if (settled)
            *len = tail.left - start;
        end = start;
    }
    cf_grid_free(&line);
    cf_buf_free(&breaks);
    return rc;
}
