#include "src/format/csv/layout.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "src/format/text/guess.h"

/* How far into a run its header may lie. */
#define PREAMBLE_ROWS 48

typedef struct search {
    const cf_grid *grid;
    const cf_source_options *options;
    cf_layout *layout;
    uint32_t count;
    uint32_t top; /* the first row that is neither blank nor a comment */
} search;

typedef struct run {
    uint32_t start, end, rows, width;
} run;

bool cf_layout_is_comment(const cf_grid *grid, const cf_source_options *options, uint32_t row)
{
    cf_cell cell = cf_grid_raw(grid, row, 0);

    return cell.len && cell.text[0] == (options->comment ? options->comment : '#');
}

uint32_t cf_layout_next_filled(const cf_grid *grid, uint32_t row)
{
    while (row < cf_grid_count(grid) && !cf_grid_filled(grid, row, 1))
        row++;
    return row;
}

static bool is_blank(const search *s, uint32_t row)
{
    return !cf_grid_filled(s->grid, row, 1);
}

/* The first row from `row` on that is neither blank nor a comment. */
static uint32_t next_row(const search *s, uint32_t row)
{
    while (row < s->count && (is_blank(s, row) || cf_layout_is_comment(s->grid, s->options, row)))
        row++;
    return row;
}

static run run_from(const search *s, uint32_t start)
{
    run found = {start, start, 0, cf_grid_width(s->grid, start)};

    for (uint32_t row = start; row < s->count && cf_grid_width(s->grid, row) == found.width;
         row = next_row(s, row + 1)) {
        found.end = row + 1;
        found.rows++;
    }
    return found;
}

/* By cells, so that a long preamble does not outweigh a short table. */
static run longest_run(const search *s)
{
    run best = {0};

    for (uint32_t row = s->top; row < s->count;) {
        run next = run_from(s, row);
        if (next.width > 1 && (uint64_t)next.rows * next.width > (uint64_t)best.rows * best.width)
            best = next;
        row = next_row(s, next.end);
    }
    return best;
}

static bool is_labelled(const search *s, uint32_t row)
{
    cf_cell cell = cf_grid_bare(s->grid, row, 0);

    return cell.len && cell.text[cell.len - 1] == ':';
}

static bool is_data(const search *s, uint32_t row)
{
    cf_likeness likeness = cf_profile_compare(&s->layout->profile, s->grid, row);

    return cf_grid_width(s->grid, row) == s->layout->profile.width && likeness.matches &&
           !likeness.clashes && !is_labelled(s, row);
}

/* Whether it has words, and only words, where the rows have values. */
static bool is_proven_header(const search *s, uint32_t row)
{
    const cf_profile *profile = &s->layout->profile;
    cf_likeness likeness = cf_profile_compare(profile, s->grid, row);

    return likeness.words && !likeness.matches && 2 * likeness.words >= likeness.clashes &&
           likeness.clashes + !cf_grid_bare(s->grid, row, 0).len >= profile->typed &&
           2 * likeness.filled >= profile->width && !is_labelled(s, row);
}

static bool is_set_apart(const search *s, uint32_t row)
{
    return row && is_blank(s, row - 1) && !s->layout->profile.double_spaced;
}

static bool is_same(const search *s, uint32_t a, uint32_t b)
{
    cf_cell one = cf_grid_raw(s->grid, a, 0), other = cf_grid_raw(s->grid, b, 0);

    return one.len == other.len && memcmp(one.text, other.text, one.len) == 0;
}

/* A spreadsheet pads its preamble to the table's width, so that the run starts too early. */
static uint32_t past_padded_preamble(const search *s, run found)
{
    const cf_profile *profile = &s->layout->profile;
    uint32_t end = CF_MIN(found.end, found.start + PREAMBLE_ROWS), row;

    for (row = next_row(s, found.start + 1); row + 1 < end; row = next_row(s, row + 1))
        if (is_set_apart(s, row) && is_proven_header(s, row) && !is_blank(s, row + 1) &&
            !is_same(s, row, found.start))
            return row;
    for (row = found.start; row < end; row = next_row(s, row + 1)) {
        size_t filled = cf_grid_filled(s->grid, row, found.width);
        if (is_data(s, row) &&
            (2 * filled > found.width || row + 1 == end || !is_proven_header(s, row + 1)))
            break;
        bool named = filled > 1 && 2 * filled > found.width && !is_labelled(s, row);
        if (named || (filled > 1 && !profile->typed) || is_proven_header(s, row))
            return filled > 1 ? row : found.start;
    }
    /* What looks like data may be a header of years. */
    return row < end && is_set_apart(s, row) && !is_proven_header(s, found.start) ? row
                                                                                  : found.start;
}

static size_t count_values(const search *s, uint32_t row)
{
    size_t count = 0;

    for (size_t i = 0; i < cf_grid_width(s->grid, row); i++)
        count += cf_cell_sort(cf_grid_bare(s->grid, row, i)) > CF_SORT_TEXT;
    return count;
}

/* Whether a header and its rows lie above `start`. Pairs of a name and a value are no table. */
static bool has_table_above(const search *s, uint32_t start)
{
    for (uint32_t row = s->top; row + 1 < start; row = next_row(s, row + 1)) {
        uint32_t width = cf_grid_width(s->grid, row), below = 0;
        if (width < 2 || count_values(s, row) || is_labelled(s, row) ||
            2 * cf_grid_filled(s->grid, row, width) <= width)
            continue;
        if (width == s->layout->profile.width && is_data(s, row + 1) &&
            2 * cf_grid_filled(s->grid, row + 1, width) > width)
            return true;
        for (uint32_t next = row + 1; next < start && cf_grid_width(s->grid, next) == width &&
                                      count_values(s, next) && !is_labelled(s, next);
             next++)
            below += cf_grid_filled(s->grid, next, 3) > 2 ||
                     cf_cell_sort(cf_grid_bare(s->grid, next, 0)) > CF_SORT_TEXT;
        if (below > 1)
            return true;
    }
    return false;
}

/* Whether there is a sign that the rows from the top to `start` are no part of the table. */
static bool is_preamble(const search *s, uint32_t start, uint32_t end)
{
    const cf_profile *profile = &s->layout->profile;
    bool phrase = false;
    bool has_data = next_row(s, start + 1) < end, words = true;
    uint32_t rows = 0;

    for (uint32_t row = s->top; row < start; row = next_row(s, row + 1), rows++) {
        size_t filled = cf_grid_filled(s->grid, row, profile->width);
        if (cf_grid_width(s->grid, row) == profile->width && 2 * filled > profile->width &&
            !is_labelled(s, row) && !(is_set_apart(s, start) && is_proven_header(s, start)))
            return false;
        words &= cf_cell_sort(cf_grid_bare(s->grid, row, 0)) <= CF_SORT_TEXT;
        phrase |= filled > 1 || cf_cell_count(cf_grid_bare(s->grid, row, 0), ' ');
    }
    if (!has_data)
        return next_row(s, start + 1) == s->count && is_set_apart(s, start) && phrase &&
               !count_values(s, start);
    if (start && is_blank(s, start - 1) && (!profile->double_spaced || rows == 1))
        return !is_data(s, start) || (phrase && words && !has_table_above(s, start));
    return is_proven_header(s, start) && (phrase || (words && rows == 1)) &&
           (!s->options->ragged || cf_grid_filled(s->grid, s->top, 2) == 1);
}

/* Whether a comment is the mark alone or has a space after it, unlike #CHROM or #ff0000. */
static bool is_remark(const search *s, uint32_t row)
{
    cf_cell first = cf_grid_raw(s->grid, row, 0);

    return cf_layout_is_comment(s->grid, s->options, row) &&
           (first.len == 1 ? cf_grid_width(s->grid, row) == 1 : first.text[1] == ' ');
}

/* Whether a comment could be a header, as #CHROM is, and is not a sentence with commas in it. */
static bool is_commented_header(const search *s, uint32_t row, uint32_t width)
{
    cf_cell first = cf_grid_raw(s->grid, row, 0);
    bool prose = first.len > 1 && first.text[1] == ' ' && !s->layout->profile.typed;

    if (!cf_layout_is_comment(s->grid, s->options, row) ||
        cf_grid_width(s->grid, row) - (first.len == 1 && cf_grid_width(s->grid, row) > width) !=
            width)
        return false;
    if (width == 1 && row && is_remark(s, row) && is_remark(s, row - 1))
        return false;
    if (width == 1)
        return first.len == 1 || first.text[1] != ' ' || !is_proven_header(s, s->top);
    return 2 * cf_grid_filled(s->grid, row, width) > width &&
           !(prose && cf_grid_raw(s->grid, row, 1).text[0] == ' ');
}

/* Whether a comment such as #code has the width of some later row, in a table that is ragged. */
static bool heads_ragged_rows(const search *s, uint32_t comment)
{
    cf_cell first = cf_grid_raw(s->grid, comment, 0);
    uint32_t width = cf_grid_width(s->grid, comment), row = s->top;

    while (row < s->count && cf_grid_width(s->grid, row) != width)
        row = next_row(s, row + 1);
    return row < s->count && width > s->layout->profile.width && first.len > 1 &&
           !cf_is_any_of(first.text[1], " #");
}

/* Moves the table's start up to a comment that is its header, if it has no other. */
static uint32_t take_commented_header(const search *s, uint32_t start)
{
    uint32_t width = s->layout->profile.width, row = start;

    if (s->options->comment || is_proven_header(s, start))
        return start;
    while (row && (is_blank(s, row - 1) || (cf_grid_raw(s->grid, row - 1, 0).len == 1 &&
                                            cf_grid_width(s->grid, row - 1) == 1 && width > 1)))
        row--;
    if (row && heads_ragged_rows(s, row - 1))
        return row - 1;
    if (!row || !is_commented_header(s, row - 1, width))
        return start;
    /* Rows may start with a # too, and units may lie under a header. */
    for (row--;
         row && cf_grid_width(s->grid, row - 1) == width && cf_grid_raw(s->grid, row, 0).len > 1 &&
         cf_grid_raw(s->grid, row, 0).text[1] != ' ' && is_commented_header(s, row - 1, width);)
        row--;
    return row;
}

/* Delimiters or "" alone are a header with no names, unless a real one follows. */
static bool is_nameless_header(const search *s, uint32_t row)
{
    if (cf_grid_width(s->grid, row) == 1)
        return cf_grid_bare(s->grid, row, 0).quoted;
    return is_blank(s, row) && row + 1 < s->count && count_values(s, row + 1) &&
           (row == 0 || is_blank(s, row - 1));
}

static int adopt(const search *s, run found)
{
    s->layout->first = found.start;
    s->layout->end = found.end;
    return cf_profile_learn(&s->layout->profile, s->grid, found.start, found.end, found.width);
}

/* Returns 1 if the longest run is the table, 0 if not, or -ENOMEM. */
static int try_longest(const search *s)
{
    run found = longest_run(s);

    if (!found.rows)
        return 0;
    if (adopt(s, found) < 0)
        return -ENOMEM;
    uint32_t start = past_padded_preamble(s, found);
    if (start > found.start && !is_preamble(s, start, found.end))
        start = found.start;
    if (start > s->top && !is_preamble(s, start, found.end)) {
        /* A header that is one name short is for cf_layout_read_header to judge. */
        uint32_t above = start - 1;
        if (cf_grid_width(s->grid, above) + 1 != found.width || above < s->top ||
            (above > s->top && !is_set_apart(s, above)) || count_values(s, above))
            return 0;
        start = above;
    }
    s->layout->first = start;
    if (has_table_above(s, start))
        cf_fail(&s->layout->doubt, -EINVAL,
                "line %" PRIu64 " seems to start a second table; give --skip %" PRIu64
                " to read that one, or --header to start at the top, with --skip-footer N to "
                "read only the first",
                cf_grid_line(s->grid, start, 0), cf_grid_line(s->grid, start, 0) - 1);
    return 1;
}

static search begin(const cf_grid *grid, const cf_source_options *options, cf_layout *out)
{
    search s = {grid, options, out, cf_grid_count(grid), 0};

    *out = (cf_layout){s.count, s.count, .profile.sorts = out->profile.sorts};
    s.top = next_row(&s, 0);
    return s;
}

int cf_layout_find(const cf_grid *grid, const cf_source_options *options, cf_layout *out)
{
    search s = begin(grid, options, out);
    bool given = options->header == CF_HEADER_GIVEN;
    uint32_t filled = cf_layout_next_filled(grid, 0);

    if (filled == s.count) {
        out->first -= s.count && is_nameless_header(&s, s.count - 1);
        return 0;
    }
    if (!options->comment && (given || s.top == s.count))
        s.top = filled;
    if (s.top == s.count)
        return 0;
    int rc = given ? 0 : try_longest(&s);
    if (rc == 0)
        rc = adopt(&s, run_from(&s, s.top));
    if (rc < 0)
        return rc;
    if (!given && out->first == s.top)
        out->first = take_commented_header(&s, s.top);
    if (filled && out->first == filled && is_nameless_header(&s, filled - 1))
        out->first--;
    out->preamble = out->first > filled;
    out->titled = out->first > s.top;
    cf_layout_read_header(grid, options, out);
    return 0;
}

int cf_layout_find_rows(const cf_grid *grid, const cf_source_options *options, cf_layout *out)
{
    search s = begin(grid, options, out);
    bool commented = options->format != CF_SOURCE_TEXT && !options->target;
    uint32_t row = 0, width = s.top < s.count ? cf_grid_width(grid, s.top) : 0;

    for (; row < s.top; row++) {
        /* Remarks stand together, so one of them may have the table's width by chance. */
        bool remarks = is_remark(&s, row) && ((row && is_remark(&s, row - 1)) ||
                                              (row + 1 < s.top && is_remark(&s, row + 1)));
        bool comment = cf_layout_is_comment(grid, options, row) &&
                       (options->comment ||
                        (commented && width && (remarks || cf_grid_width(grid, row) != width)));
        if (!comment && !(cf_grid_width(grid, row) == 1 && is_blank(&s, row)))
            break;
        out->preamble |= comment;
    }
    out->headless = true;
    /* A blank line is a null if the rows have one cell. */
    if (!out->preamble && (row == s.count || cf_grid_width(grid, row) == 1))
        row = 0;
    return row < s.count ? adopt(&s, run_from(&s, row)) : 0;
}
