#include "src/format/csv/tokenizer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "src/format/csv/structural.h"
#include "src/format/report.h"

#define READ_MIN (16U << 10)
#define READ_MAX (128U << 10)
/* What is scanned past a grid's last row is scanned again for the next. */
#define SCAN_BYTES (4U << 10)

/* One grid in the making. */
typedef struct cut {
    cf_tokenizer *tokenizer;
    cf_grid *grid;
    cf_structural structural;
    uint32_t max_rows;
    uint32_t start, first; /* of the row that has not ended yet */
    cf_error *err;
} cut;

size_t cf_tokenizer_filled(const cf_grid *grid, uint32_t row, size_t enough)
{
    size_t count = 0;

    for (size_t i = 0; count < enough && i < cf_grid_row_at(grid, row)->width; i++) {
        cf_cell cell = cf_grid_raw(grid, row, i);
        size_t quoted = cell.len && cell.text[0] == grid->syntax.quote, at = quoted;
        while (at < cell.len - quoted && (cell.text[at] == ' ' || cell.text[at] == '\t'))
            at++;
        count += at < cell.len - quoted;
    }
    return count;
}

/* Whether the newest row is short, or has only empty cells too many. */
static bool can_be_padded(const cut *c, size_t width)
{
    for (size_t i = c->tokenizer->width; i < width; i++)
        if (cf_grid_raw(c->grid, cf_grid_count(c->grid) - 1, i).len)
            return false;
    return true;
}

/* Whether the newest row holds nothing, or just the Ctrl-Z that ended a file under DOS. */
static bool is_blank(const cut *c, size_t width)
{
    uint32_t row = cf_grid_count(c->grid) - 1;
    cf_cell first = cf_grid_raw(c->grid, row, 0);

    return cf_tokenizer_filled(c->grid, row, 1) == 0 ||
           (width == 1 && first.len == 1 && first.text[0] == '\x1a');
}

static int refuse_width(const cut *c, size_t width, bool paddable)
{
    const cf_tokenizer *tokenizer = c->tokenizer;
    const char *remedy = width < tokenizer->width ? "--ragged pad to fill short rows with nulls"
                         : paddable               ? "--ragged pad to drop empty cells at the end"
                                    : "--ragged skip to leave long rows out, or --skip 1 "
                                      "--no-header if a header lacks names";

    return cf_fail(c->err, -EINVAL,
                   "line %" PRIu64 " has %zu cell%s, but %s has %zu; mend the row, or give %s (or "
                   "--skip N to pass over a title, or --delimiter)",
                   cf_grid_line_at(c->grid, c->start), width, cf_plural(width),
                   tokenizer->width_from, tokenizer->width, remedy);
}

/* Deals with the newest row, whose width is wrong. */
static int settle_misfit(cut *c, size_t width)
{
    cf_tokenizer *tokenizer = c->tokenizer;
    bool blank = is_blank(c, width), paddable = can_be_padded(c, width);
    bool padded = !blank && paddable && tokenizer->ragged == CF_RAGGED_PAD;

    if (!padded)
        c->grid->rows.len -= sizeof(cf_grid_row);
    if (blank) {
        tokenizer->blanks++;
        return 0;
    }
    if (!padded && tokenizer->ragged != CF_RAGGED_SKIP)
        return refuse_width(c, width, paddable);
    if (tokenizer->misfits < CF_TOKENIZER_EXAMPLES)
        tokenizer->misfit_lines[tokenizer->misfits] = cf_grid_line_at(c->grid, c->start);
    tokenizer->misfits++;
    tokenizer->trimmed |= padded && width > tokenizer->width;
    return 0;
}

static int refuse_size(cut *c, size_t cells)
{
    uint64_t line = cf_grid_line_at(c->grid, c->start);

    c->tokenizer->over_limit = true;
    if (cells > CF_COLUMNS_MAX)
        return cf_refuse_columns(line, c->err);
    if (c->structural.inside)
        return cf_fail(c->err, -EINVAL,
                       "line %" PRIu64 ": a quote is still open at the limit of %u MiB in one "
                       "record; close it, or give --quote none if quotes are plain text",
                       line, CF_RECORD_MAX >> 20);
    return cf_refuse_record(line, c->err);
}

static int check_size(cut *c, size_t bytes, size_t cells)
{
    return bytes > CF_RECORD_MAX || cells > CF_COLUMNS_MAX ? refuse_size(c, cells) : 0;
}

static bool is_full(const cut *c)
{
    uint32_t rows = cf_grid_count(c->grid);

    return rows == c->max_rows || c->start >= CF_GRID_BYTES || c->first >= 2 * CF_GRID_CELLS;
}

/* Makes rows of the line ends just found. */
static int take_rows(cut *c)
{
    cf_grid *grid = c->grid;
    const uint32_t *breaks = (const uint32_t *)c->tokenizer->breaks.data;
    size_t count = c->tokenizer->breaks.len / sizeof *breaks, width = c->tokenizer->width;
    uint32_t *ends = (uint32_t *)grid->ends.data;
    int rc = cf_check(c->err, cf_buf_reserve(&grid->rows, count * sizeof(cf_grid_row)));

    for (size_t i = 0; rc == 0 && i < count && !is_full(c); i++) {
        uint32_t last = breaks[i], end = ends[last];
        cf_grid_row row = {c->start, c->first, last + 1 - c->first};
        ends[last] -= end > row.start && grid->text.data[end - 1] == '\r';
        if ((rc = check_size(c, ends[last] - row.start, row.width)) < 0)
            break;
        memcpy(grid->rows.data + grid->rows.len, &row, sizeof row);
        grid->rows.len += sizeof row;
        if (width && row.width != width)
            rc = settle_misfit(c, row.width);
        else if (width > 1 && ends[last] - row.start == width - 1)
            c->tokenizer->hollow++;
        c->start = end + 1;
        c->first = last + 1;
    }
    return rc;
}

static int refuse_quote(const cut *c, const char *fault)
{
    const uint32_t *ends = (const uint32_t *)c->grid->ends.data;
    size_t count = c->grid->ends.len / sizeof *ends;
    size_t opening = count > c->first ? ends[count - 1] + 1 : c->start;

    return cf_fail(c->err, -EINVAL,
                   "line %" PRIu64 ": the quote that opens here %s; double each quote inside a "
                   "cell, or give --quote none if quotes are plain text",
                   cf_grid_line_at(c->grid, opening), fault);
}

static int read_more(cut *c)
{
    cf_tokenizer *tokenizer = c->tokenizer;
    cf_buf *text = &c->grid->text;
    int rc = cf_charset_read(tokenizer->text, text, tokenizer->appetite, c->err);

    if (rc == -EILSEQ) {
        /* The line counter looks one byte ahead. */
        if (text->data)
            text->data[text->len] = 0;
        return cf_fail_in(c->err, -EINVAL, "line %" PRIu64, cf_grid_line_at(c->grid, text->len));
    }
    if (rc != 0)
        return CF_MIN(rc, 0);
    tokenizer->ended = true;
    if (text->len && text->data[text->len - 1] != '\n')
        cf_buf_byte(text, '\n');
    return cf_check(c->err, text->failed ? -ENOMEM : 0);
}

/* Reads or scans a little further. */
static int advance(cut *c)
{
    cf_grid *grid = c->grid;
    size_t left = grid->text.len - c->structural.scanned;

    if (left <= SCAN_BYTES && !c->tokenizer->ended)
        return read_more(c);
    c->tokenizer->breaks.len = 0;
    size_t to = c->structural.scanned + CF_MIN(left, SCAN_BYTES);
    int rc = cf_check(c->err, cf_structural_scan(&c->structural, grid, to, &c->tokenizer->breaks));
    if (rc < 0 || (rc = take_rows(c)) < 0 || is_full(c))
        return rc;
    if (c->structural.stray)
        return refuse_quote(c, "does not close at the end of a cell");
    if (to == grid->text.len && c->structural.inside)
        return refuse_quote(c, "is never closed");
    /* The last byte may be half of a line end. */
    size_t pending = to - c->start;
    return check_size(c, pending - (pending > 0), grid->ends.len / sizeof(uint32_t) - c->first);
}

/* Keeps the text after the grid's last row for the next grid. */
static int hand_over(cut *c)
{
    cf_tokenizer *tokenizer = c->tokenizer;
    cf_grid *grid = c->grid;
    size_t left = grid->text.len - c->start;

    tokenizer->line = c->structural.stray
                          ? cf_grid_line_at(grid, c->start)
                          : grid->line + c->structural.lines -
                                cf_grid_line_ends(grid, c->start, c->structural.scanned);
    tokenizer->appetite = CF_MAX(READ_MIN, CF_MIN(c->start / 8, READ_MAX));
    tokenizer->rest.len = 0;
    grid->last = tokenizer->ended && left == 0;
    return left ? cf_check(c->err, cf_buf_add(&tokenizer->rest, grid->text.data + c->start, left))
                : 0;
}

int cf_tokenizer_next(cf_tokenizer *tokenizer, cf_grid *grid, uint32_t max_rows, cf_error *err)
{
    cut c = {.tokenizer = tokenizer, .grid = grid, .max_rows = max_rows, .err = err};

    if (tokenizer->width)
        c.max_rows = CF_MIN(max_rows, CF_GRID_CELLS / (uint32_t)tokenizer->width);
    cf_grid_clear(grid);
    grid->syntax = tokenizer->syntax;
    grid->line = tokenizer->line;
    int rc = cf_check(err, cf_buf_add(&grid->text, tokenizer->rest.data, tokenizer->rest.len));
    while (rc == 0 && !is_full(&c) && !(tokenizer->ended && c.start == grid->text.len))
        rc = advance(&c);
    return rc < 0 ? rc : hand_over(&c);
}

int cf_tokenizer_seek(cf_tokenizer *tokenizer, uint64_t lines, cf_error *err)
{
    cf_syntax syntax = tokenizer->syntax;
    size_t width = tokenizer->width;
    cf_grid grid = {0};
    int rc = 0;

    cf_charset_rewind(tokenizer->text);
    tokenizer->line = 1;
    tokenizer->appetite = READ_MIN;
    tokenizer->blanks = tokenizer->hollow = tokenizer->misfits = tokenizer->rest.len = 0;
    tokenizer->ended = tokenizer->over_limit = tokenizer->trimmed = false;
    tokenizer->syntax.delimiter = tokenizer->syntax.quote = CF_NO_MARK;
    tokenizer->width = 0;
    for (; rc == 0 && lines && !grid.last; lines -= cf_grid_count(&grid))
        rc = cf_tokenizer_next(tokenizer, &grid, (uint32_t)CF_MIN(lines, CF_PAGE_ROWS), err);
    tokenizer->syntax = syntax;
    tokenizer->width = width;
    cf_grid_free(&grid);
    return rc;
}

void cf_tokenizer_free(cf_tokenizer *tokenizer)
{
    cf_buf_free(&tokenizer->rest);
    cf_buf_free(&tokenizer->breaks);
}
