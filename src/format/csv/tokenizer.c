#include "src/format/csv/tokenizer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "src/format/csv/footer.h"
#include "src/format/csv/structural.h"
#include "src/format/report.h"

#define READ_MIN (16U << 10)
#define READ_MAX (128U << 10)
/* What is scanned past a grid's last row is scanned again for the next. */
#define SCAN_BYTES (4U << 10)
/* So much is read ahead, so that a footer is known before its first line is cut. */
#define FOOTER_BYTES (16U << 10)
#define FOOTER_LINE_BYTES 1024
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* One grid in the making. */
typedef struct cut {
    cf_tokenizer *tokenizer;
    cf_grid *grid;
    cf_structural structural;
    uint32_t max_rows;
    uint32_t start, first; /* of the row that has not ended yet */
    uint32_t stop;         /* where the footer starts */
    cf_error *err;
} cut;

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

    return cf_grid_filled(c->grid, row, 1) == 0 ||
           (width == 1 && first.len == 1 && first.text[0] == '\x1a');
}

/* Remedies that keep every row come first. */
static int refuse_width(const cut *c, size_t width, bool paddable)
{
    const cf_tokenizer *tokenizer = c->tokenizer;
    const char *remedy = "--skip N to pass over a title, --skip 1 --no-header if the header lacks "
                         "names, or --row-names if it lacks only the first (--ragged skip would "
                         "leave such rows out)";

    if (tokenizer->width == 1)
        remedy = "--delimiter C if another character parts the cells, --skip N to pass over a "
                 "title, --row-names if the header lacks the first name, or --format text to keep "
                 "lines whole (--ragged skip would leave such rows out)";
    else if (width < tokenizer->width)
        remedy = "--ragged pad to fill short rows with nulls, or --skip-footer N if the table has "
                 "ended (or --skip N to pass over a title, or --delimiter)";
    else if (paddable)
        remedy = "--ragged pad to drop empty cells at the end";
    return cf_fail(c->err, -EINVAL,
                   "line %" PRIu64 " has %zu cell%s, but %s has %zu; mend the row, or give %s",
                   cf_grid_line_at(c->grid, c->start), width, cf_plural(width),
                   tokenizer->width_from, tokenizer->width, remedy);
}

/* Drops the newest row if it is a comment or the header again, as in files that were joined. */
static bool drop_aside(cut *c, cf_bytes row, bool fits)
{
    cf_tokenizer *tokenizer = c->tokenizer;
    const cf_asides *asides = &tokenizer->asides;

    if (row.left > 3 && memcmp(row.at, BYTE_ORDER_MARK, 3) == 0)
        cf_bytes_take(&row, 3);
    if (row.left && row.left == asides->header.len &&
        !memcmp(row.at, asides->header.data, row.left))
        tokenizer->headers++;
    else if (asides->comment && row.at[0] == (uint8_t)asides->comment &&
             (!fits || asides->any_width))
        tokenizer->comments++;
    else
        return false;
    c->grid->rows.len -= sizeof(cf_grid_row);
    return true;
}

/* Deals with the newest row, whose width is wrong. */
static int settle_misfit(cut *c, size_t width)
{
    cf_tokenizer *tokenizer = c->tokenizer;
    bool blank = is_blank(c, width), paddable = can_be_padded(c, width);
    bool padded = !blank && paddable && tokenizer->ragged == CF_RAGGED_PAD;

    if (tokenizer->asides.spare && width == tokenizer->width + 1 && paddable && !blank)
        return 0;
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

    return rows == c->max_rows || c->start >= CF_GRID_BYTES || c->first >= 2 * CF_GRID_CELLS ||
           c->start == c->stop;
}

/* Makes rows of the line ends just found. */
static int take_rows(cut *c)
{
    cf_grid *grid = c->grid;
    const uint32_t *breaks = (const uint32_t *)c->tokenizer->breaks.data;
    size_t count = c->tokenizer->breaks.len / sizeof *breaks, width = c->tokenizer->width;
    uint32_t *ends = (uint32_t *)grid->ends.data;
    const cf_asides *asides = &c->tokenizer->asides;
    const int echo = asides->header.len ? asides->header.data[0] : -1;
    int rc = cf_check(c->err, cf_buf_reserve(&grid->rows, count * sizeof(cf_grid_row)));

    for (size_t i = 0; rc == 0 && i < count && !is_full(c); i++) {
        uint32_t last = breaks[i], end = ends[last];
        cf_grid_row row = {c->start, c->first, last + 1 - c->first};
        ends[last] -= end > row.start && grid->text.data[end - 1] == '\r';
        if ((rc = check_size(c, ends[last] - row.start, row.width)) < 0)
            break;
        memcpy(grid->rows.data + grid->rows.len, &row, sizeof row);
        grid->rows.len += sizeof row;
        cf_bytes text = cf_bytes_of(grid->text.data + row.start, ends[last] - row.start);
        bool fits = row.width == width;
        bool plain = fits && text.at[0] != echo && text.at[0] != (uint8_t)BYTE_ORDER_MARK[0] &&
                     !asides->any_width;
        if (plain || (width && !drop_aside(c, text, fits))) {
            if (!fits)
                rc = settle_misfit(c, row.width);
            else if (width > 1 && text.left == width - 1)
                c->tokenizer->hollow++;
        }
        if (rc == 0 && end >= c->stop && !asides->profile)
            rc = cf_fail(c->err, -EINVAL,
                         "line %" PRIu64 ": --skip-footer would cut this row within a quoted cell; "
                         "it counts lines, not rows",
                         cf_grid_line_at(grid, c->start));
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
                   "cell, or give --quote none if quotes are plain text, --backslash if that "
                   "escapes them, or --trim if spaces lie around them",
                   cf_grid_line_at(c->grid, opening), fault);
}

/* As cf_charset_read, through the rewriter if the dialect needs it. */
static int read_text(cf_tokenizer *tokenizer, cf_buf *out, cf_error *err)
{
    cf_buf *raw = &tokenizer->raw;

    if (cf_dialect_is_plain(&tokenizer->dialect))
        return cf_charset_read(tokenizer->text, out, tokenizer->appetite, err);
    int rc = raw->len ? 1 : cf_charset_read(tokenizer->text, raw, tokenizer->appetite, err);
    if (rc >= 0 && cf_dialect_rewrite(&tokenizer->dialect, &tokenizer->rewriter,
                                      cf_bytes_of(raw->data, raw->len), rc == 0, out) < 0)
        rc = cf_check(err, -ENOMEM);
    raw->len = 0;
    return rc;
}

static int read_more(cut *c)
{
    cf_tokenizer *tokenizer = c->tokenizer;
    cf_buf *text = &c->grid->text;
    int rc = read_text(tokenizer, text, c->err);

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

static int seek_footer(cut *c)
{
    cf_tokenizer *tokenizer = c->tokenizer;
    const cf_asides *asides = &tokenizer->asides;
    cf_bytes tail = cf_bytes_of(c->grid->text.data + c->start, c->grid->text.len - c->start);
    int rc = 0;

    tokenizer->sought = true;
    if (asides->profile)
        rc = cf_footer_find(asides->profile, c->grid->syntax, tail, &tokenizer->footer);
    else if (!cf_footer_of_lines(tail, asides->footer, &tokenizer->footer) && tokenizer->scanning)
        return cf_fail(c->err, -EINVAL,
                       "the last %" PRIu64 " lines are too long for --skip-footer; cut them off "
                       "first, as with head -n -%" PRIu64,
                       asides->footer, asides->footer);
    if (tokenizer->footer)
        c->stop = (uint32_t)(c->grid->text.len - tokenizer->footer);
    return cf_check(c->err, rc);
}

/* Reads or scans a little further. */
static int advance(cut *c)
{
    cf_grid *grid = c->grid;
    size_t left = grid->text.len - c->structural.scanned;

    if (left <= FOOTER_BYTES + c->tokenizer->asides.footer * FOOTER_LINE_BYTES &&
        !c->tokenizer->ended)
        return read_more(c);
    if (c->tokenizer->ended && !c->tokenizer->sought)
        return seek_footer(c);
    c->tokenizer->scanning = true;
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

/* Whether each line of a row that has several could be a row by itself. */
static bool swallows_rows(const cf_grid *grid, uint32_t row, size_t width)
{
    cf_cell last = cf_grid_raw(grid, row, cf_grid_width(grid, row) - 1);
    size_t lines = 0, cells = 1;

    for (const char *at = cf_grid_raw(grid, row, 0).text; at < last.text + last.len; at++) {
        if (*at == '\n' && cells != width)
            return false;
        lines += *at == '\n';
        cells = *at == '\n' ? 1 : cells + (*at == grid->syntax.delimiter);
    }
    return lines && cells == width;
}

/* Whether a cell has what only a writer that quotes would put there. */
static bool proves_quoting(const cf_grid *grid, uint32_t row)
{
    for (size_t i = 0; i < cf_grid_width(grid, row); i++) {
        cf_cell cell = cf_grid_bare(grid, row, i);
        if (cell.quoted &&
            (cf_cell_count(cell, grid->syntax.quote) ||
             cf_cell_count(cell, grid->syntax.delimiter) || cf_cell_count(cell, '\n')))
            return true;
    }
    return false;
}

static int check_quotes(const cut *c)
{
    for (uint32_t row = 0; row < cf_grid_count(c->grid); row++)
        if (!swallows_rows(c->grid, row, c->tokenizer->width) && proves_quoting(c->grid, row))
            return 0;
    for (uint32_t row = 0; row < cf_grid_count(c->grid); row++)
        if (swallows_rows(c->grid, row, c->tokenizer->width))
            return cf_fail(
                c->err, -EINVAL,
                "line %" PRIu64
                ": a quote opens here that takes in what look like whole rows; give "
                "--quote none if quotes are plain text, or --quote '\"' if it is one cell",
                cf_grid_line(c->grid, row, 0));
    return 0;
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
    if (c->start == c->stop) {
        cf_report_skipped(&tokenizer->footer_report, "a footer", tokenizer->line,
                          cf_bytes_of(grid->text.data + c->start, left));
        left = 0;
    }
    if (tokenizer->asides.wary && tokenizer->line - grid->line > cf_grid_count(grid) &&
        check_quotes(c) < 0)
        return -EINVAL;
    grid->last = tokenizer->ended && left == 0;
    return left ? cf_check(c->err, cf_buf_add(&tokenizer->rest, grid->text.data + c->start, left))
                : 0;
}

int cf_tokenizer_next(cf_tokenizer *tokenizer, cf_grid *grid, uint32_t max_rows, cf_error *err)
{
    cut c = {
        .tokenizer = tokenizer, .grid = grid, .max_rows = max_rows, .stop = UINT32_MAX, .err = err};

    if (tokenizer->width)
        c.max_rows = CF_MIN(max_rows, CF_GRID_CELLS / (uint32_t)tokenizer->width);
    cf_grid_clear(grid);
    grid->syntax = cf_dialect_rewritten(&tokenizer->dialect);
    grid->line = tokenizer->line;
    int rc = cf_check(err, cf_buf_add(&grid->text, tokenizer->rest.data, tokenizer->rest.len));
    if (tokenizer->footer)
        c.stop = (uint32_t)(grid->text.len - tokenizer->footer);
    while (rc == 0 && !is_full(&c) && !(tokenizer->ended && c.start == grid->text.len))
        rc = advance(&c);
    tokenizer->fault = c.start;
    return rc < 0 ? rc : hand_over(&c);
}

static void free_buffers(cf_tokenizer *tokenizer)
{
    cf_buf_free(&tokenizer->rest);
    cf_buf_free(&tokenizer->breaks);
    cf_buf_free(&tokenizer->raw);
    cf_buf_free(&tokenizer->rewriter.cell);
    cf_buf_free(&tokenizer->footer_report);
}

int cf_tokenizer_seek(cf_tokenizer *tokenizer, uint64_t lines, cf_error *err)
{
    cf_tokenizer skipper = {
        tokenizer->text,
        .dialect.syntax = {tokenizer->dialect.syntax.escapes, CF_NO_MARK, CF_NO_MARK}, .line = 1,
        .appetite = READ_MIN};
    bool plain = cf_dialect_is_plain(&tokenizer->dialect);
    cf_grid grid = {0};
    int rc = 0;

    cf_charset_rewind(tokenizer->text);
    for (; rc == 0 && lines && !grid.last; lines -= cf_grid_count(&grid))
        rc = cf_tokenizer_next(&skipper, &grid, (uint32_t)CF_MIN(lines, CF_PAGE_ROWS), err);
    cf_grid_free(&grid);
    cf_buf_free(&skipper.breaks);
    free_buffers(tokenizer);
    *tokenizer = (cf_tokenizer){tokenizer->text,      tokenizer->dialect,  tokenizer->width,
                                tokenizer->ragged,    tokenizer->asides,   tokenizer->width_from,
                                .line = skipper.line, .appetite = READ_MIN};
    *(plain ? &tokenizer->rest : &tokenizer->raw) = skipper.rest;
    return rc;
}

void cf_tokenizer_free(cf_tokenizer *tokenizer)
{
    free_buffers(tokenizer);
    cf_buf_free(&tokenizer->asides.header);
}
