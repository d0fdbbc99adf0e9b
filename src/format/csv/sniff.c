#include "src/format/csv/sniff.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "src/format/text/guess.h"

#define SAMPLE_ROWS 64
#define TITLES_MAX 20
/* The percentage of rows that must match a header under titles, to prove an unusual delimiter. */
#define TITLED_EVENNESS 75

static uint32_t width_of(const cf_sample *sample, uint32_t row)
{
    return cf_grid_row_at(&sample->grid, row)->width;
}

static size_t filled(const cf_sample *sample, uint32_t row)
{
    return cf_tokenizer_filled(&sample->grid, row, 2);
}

/* The first row from `row` on that is not blank, or the count of rows. */
static uint32_t next_filled(const cf_sample *sample, uint32_t row)
{
    while (row < cf_grid_count(&sample->grid) && !filled(sample, row))
        row++;
    return row;
}

static bool is_value(const cf_sample *sample, uint32_t row, size_t column)
{
    cf_cell cell = cf_grid_raw(&sample->grid, row, column);
    size_t quoted = cell.len && cell.text[0] == sample->grid.syntax.quote;
    cf_guess guess;

    cf_guess_of(cell.text + quoted, cell.len - 2 * quoted, true, &guess);
    return guess.traits & CF_VALUES;
}

size_t cf_sample_values(const cf_sample *sample, uint32_t row)
{
    size_t count = 0;

    for (size_t i = 0; i < width_of(sample, row); i++)
        count += is_value(sample, row, i);
    return count;
}

/* A row with one cell, or with one and then the empty ones that a spreadsheet adds. */
static bool may_be_title(const cf_sample *sample, uint32_t row)
{
    return filled(sample, row) == 1 && cf_grid_raw(&sample->grid, row, 0).len > 0;
}

static bool is_comment(const cf_sample *sample, uint32_t row)
{
    return cf_grid_raw(&sample->grid, row, 0).text[0] == '#';
}

static bool is_phrase(const cf_sample *sample, uint32_t row)
{
    cf_cell cell = cf_grid_raw(&sample->grid, row, 0);

    return is_comment(sample, row) || memchr(cell.text, ' ', cell.len);
}

/* Whether what lies from `top` to `header` is titles. It might instead be a header too narrow for
 * its rows, or rows that grow wider, and to drop those would lose data; so there must be a sign. */
static bool are_titles(const cf_sample *sample, uint32_t top, uint32_t header, uint32_t titles)
{
    uint32_t data = next_filled(sample, header + 1);
    bool has_data = data < cf_grid_count(&sample->grid);
    bool set_apart = !filled(sample, header - 1), phrase = is_phrase(sample, top);

    if (has_data && width_of(sample, data) != width_of(sample, header))
        return false;
    /* Years are names too, but only the plainest of titles proves it. */
    if (cf_sample_values(sample, header))
        return has_data && set_apart && phrase && !is_value(sample, header, 0);
    if (set_apart && (phrase || has_data))
        return true;
    for (uint32_t row = top; row < header; row++)
        if (is_value(sample, row, 0) && !phrase)
            return false;
    for (uint32_t row = data; row < cf_grid_count(&sample->grid); row++)
        if (cf_sample_values(sample, row) && (phrase || titles == 1))
            return true;
    return has_data && is_comment(sample, top);
}

/* Delimiters or "" alone are a header with no names, unless a real one follows. */
static bool is_nameless_header(const cf_sample *sample, uint32_t row)
{
    cf_cell cell = cf_grid_raw(&sample->grid, row, 0);

    if (width_of(sample, row) == 1)
        return cell.len && cell.text[0] == sample->grid.syntax.quote;
    return row + 1 < cf_grid_count(&sample->grid) && cf_sample_values(sample, row + 1);
}

static void find_header(cf_sample *sample)
{
    uint32_t count = cf_grid_count(&sample->grid), top = next_filled(sample, 0);
    uint32_t row = top, titles = 0;

    for (; row < count && titles < TITLES_MAX && may_be_title(sample, row); titles++)
        row = next_filled(sample, row + 1);
    if (titles && row < count && filled(sample, row) > 1 && are_titles(sample, top, row, titles)) {
        sample->first = row;
        sample->titles = titles;
        return;
    }
    sample->first = top;
    if (top && is_nameless_header(sample, top - 1))
        sample->first--;
}

/* With no header, a blank line is a null if the rows have one cell. */
static void find_first_row(cf_sample *sample)
{
    uint32_t count = cf_grid_count(&sample->grid), row = 0;

    while (row < count && width_of(sample, row) == 1 && !filled(sample, row))
        row++;
    sample->first = row < count && width_of(sample, row) > 1 ? row : 0;
}

static int take_sample(const cf_sniff *sniff, cf_tokenizer *tokenizer, char delimiter,
                       cf_sample *out, cf_error *err)
{
    tokenizer->syntax.delimiter = delimiter;
    tokenizer->width = 0;
    int rc = cf_tokenizer_seek(tokenizer, sniff->skip, err);
    if (rc < 0)
        return rc;
    out->failure = (cf_error){0};
    rc = cf_tokenizer_next(tokenizer, &out->grid, SAMPLE_ROWS, &out->failure);
    if (rc < 0 && rc != -EINVAL)
        return cf_fail(err, rc, "%s", out->failure.message);
    out->over_limit = tokenizer->over_limit;
    out->titles = 0;
    if (sniff->header)
        find_header(out);
    else
        find_first_row(out);
    return 0;
}

/* How well a delimiter explains the sample, or 0 if it splits nothing. */
static uint64_t score(const cf_sniff *sniff, const cf_sample *sample)
{
    uint32_t count = cf_grid_count(&sample->grid), rows = sample->failure.code != 0, even = 0;
    uint32_t split = 0;
    uint64_t values = 0;

    if (sample->first == count)
        return sample->over_limit;
    uint32_t width = width_of(sample, sample->first);
    for (uint32_t row = sample->first; row < count; row = next_filled(sample, row + 1)) {
        rows++;
        even += width_of(sample, row) == width;
        split += width_of(sample, row) > 1;
        values += row < sample->first + 4 ? cf_sample_values(sample, row) : 0;
    }
    if (width == 1 && sniff->width != 1)
        return 0;
    uint64_t evenness = 100 * even / rows + 1;
    /* One column whose name, or some of whose values, happen to hold the character. */
    if (sample->grid.syntax.delimiter != sniff->delimiters[0] && sniff->header &&
        !sample->failure.code &&
        (sample->titles ? evenness < TITLED_EVENNESS : split == 1 && rows > 1))
        return 0;
    /* To a delimiter that it lacks, a header looks like a title. */
    if (sample->titles)
        evenness = evenness / 2 + 1;
    return (uint64_t)(width == sniff->width) << 48 | evenness << 40 | values << 16 | width;
}

/* The delimiter that a first line such as sep=; names, or 0. */
static char find_sep_line(const cf_sample *sample)
{
    const char *text = (const char *)sample->grid.text.data;
    size_t quoted = sample->grid.text.len && text[0] == '"', end = 5 + 2 * quoted;

    if (sample->grid.text.len <= end || strncasecmp(text + quoted, "sep=", 4) != 0)
        return 0;
    char delimiter = text[quoted + 4];
    bool usable =
        delimiter > 0 && !strchr("\r\n", delimiter) && delimiter != sample->grid.syntax.quote;
    return usable && (text[end] == '\r' || text[end] == '\n') ? delimiter : 0;
}

static int follow_sep_line(cf_sniff *sniff, cf_tokenizer *tokenizer, cf_sample *out, cf_error *err)
{
    char delimiter = find_sep_line(out);

    sniff->told = true;
    sniff->skip++;
    return take_sample(sniff, tokenizer, sniff->delimiters[1] ? delimiter : sniff->delimiters[0],
                       out, err);
}

/* Passes over blank lines that fill a whole sample. */
static int sample_past_blanks(cf_sniff *sniff, cf_tokenizer *tokenizer, cf_sample *out,
                              cf_error *err)
{
    int rc = take_sample(sniff, tokenizer, sniff->delimiters[0], out, err);

    if (rc < 0 || !sniff->header || out->first < SAMPLE_ROWS)
        return rc;
    while (rc == 0 && next_filled(out, 0) == cf_grid_count(&out->grid) && !out->grid.last)
        rc = cf_tokenizer_next(tokenizer, &out->grid, SAMPLE_ROWS, err);
    sniff->skip = out->grid.line - 1;
    return rc < 0 ? rc : take_sample(sniff, tokenizer, sniff->delimiters[0], out, err);
}

int cf_sniff_layout(cf_sniff *sniff, cf_tokenizer *tokenizer, cf_sample *out, cf_error *err)
{
    cf_sample other = {0};
    int rc = sample_past_blanks(sniff, tokenizer, out, err);

    if (rc < 0)
        return rc;
    if (tokenizer->syntax.escapes == CF_DOUBLED && find_sep_line(out))
        return follow_sep_line(sniff, tokenizer, out, err);
    uint64_t best = score(sniff, out);
    for (const char *next = sniff->delimiters + 1; rc == 0 && *next; next++) {
        if (*next == tokenizer->syntax.quote ||
            !memchr(out->grid.text.data, *next, out->grid.text.len))
            continue;
        rc = take_sample(sniff, tokenizer, *next, &other, err);
        uint64_t merit = rc == 0 ? score(sniff, &other) : 0;
        if (merit > best) {
            cf_sample worse = *out;
            *out = other;
            other = worse;
            best = merit;
        }
    }
    tokenizer->syntax.delimiter = out->grid.syntax.delimiter;
    cf_sample_free(&other);
    /* No need to read that far a second time. */
    return rc == 0 && out->over_limit ? cf_fail(err, -EINVAL, "%s", out->failure.message) : rc;
}

void cf_sample_free(cf_sample *sample)
{
    cf_grid_free(&sample->grid);
    cf_buf_free(&sample->scratch);
}
