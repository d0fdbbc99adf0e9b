#include "tools/cli/table.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "codec/text/text.h"
#include "src/base/io.h"
#include "src/query/scan.h"

#define GAP 2
/* Text is not cut shorter than this to make room for other columns. */
#define TEXT_WIDTH_MIN 16
#define WRAPPED_WIDTH_MIN 33
/* The heading, its rule, the last line and a prompt. */
#define FRAME_LINES 5
#define BATCH_ROWS 1024

typedef struct shown {
    size_t column, width;
    size_t least; /* what it may be cut to */
} shown;

typedef struct table {
    const cf_schema *schema;
    const char *null;
    size_t text_width_min;
    size_t screen_width, screen_height; /* SIZE_MAX where there is no bound */
    shown *columns;
    size_t count;
    cf_buf raw, cell;
    locale_t utf8, before;
} table;

static int open_table(table *self, const cf_schema *schema, const char *null, cf_error *err)
{
    const char *columns = getenv("COLUMNS");
    size_t asked = columns ? strtoul(columns, NULL, 10) : 0;
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *self = (table){.schema = schema,
                    .null = null,
                    .text_width_min = TEXT_WIDTH_MIN,
                    .screen_width = asked         ? asked
                                    : size.ws_col ? size.ws_col
                                                  : SIZE_MAX,
                    .screen_height = size.ws_row ? size.ws_row : SIZE_MAX,
                    .columns = calloc(schema->count + 1, sizeof *self->columns),
                    .utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)};
    self->before = uselocale(self->utf8);
    return cf_check(err, self->columns ? 0 : -ENOMEM);
}

static int close_table(table *self, int rc, const cf_buf *out, cf_error *err)
{
    bool failed = self->raw.failed || self->cell.failed || out->failed;

    uselocale(self->before);
    if (self->utf8)
        freelocale(self->utf8);
    free(self->columns);
    cf_buf_free(&self->raw);
    cf_buf_free(&self->cell);
    return rc == 0 && failed ? cf_check(err, -ENOMEM) : rc;
}

/* Makes `cell` of the text, at most `most` wide, and returns its width. */
static size_t fit(table *self, const char *text, size_t len, size_t most)
{
    size_t width = 0, short_len = 0, short_width = 0;

    self->cell.len = 0;
    for (size_t at = 0, step; at < len && width <= most; at += step) {
        wchar_t wide = 0;
        step = mbrtowc(&wide, text + at, len - at, &(mbstate_t){0});
        int cells = step == 0 || step > len - at ? -1 : wcwidth(wide);
        step = step == 0 || step > len - at ? 1 : step;
        if (cells >= 0) {
            cf_buf_add(&self->cell, text + at, step);
        } else {
            size_t before = self->cell.len;
            if (wide == '\n' || wide == '\t')
                cf_buf_printf(&self->cell, "\\%c", wide == '\n' ? 'n' : 't');
            else
                cf_buf_printf(&self->cell, "\\x%02x", wide ? (unsigned)wide : (uint8_t)text[at]);
            cells = (int)(self->cell.len - before);
        }
        width += (size_t)cells;
        if (width < most) {
            short_len = self->cell.len;
            short_width = width;
        }
    }
    if (width <= most)
        return width;
    self->cell.len = short_len;
    cf_buf_printf(&self->cell, "…");
    return short_width + 1;
}

static bool is_text(const table *self, size_t column)
{
    return cf_type_width(self->schema->fields[column].type) == 0;
}

/* Without rows, it is the heading. */
static size_t make_cell(table *self, const cf_batch *rows, size_t column, uint32_t row, size_t most)
{
    const char *name = self->schema->fields[column].name;

    if (!rows)
        return fit(self, name, strlen(name), most);
    if (cf_vector_is_null(&rows->columns[column], row))
        return fit(self, self->null, strlen(self->null), most);
    self->raw.len = 0;
    cf_text_value(&rows->columns[column], row, &self->raw);
    return fit(self, (const char *)self->raw.data, self->raw.len,
               is_text(self, column) ? most : SIZE_MAX);
}

static shown measure(table *self, const cf_batch *rows, size_t column)
{
    size_t heading = make_cell(self, NULL, column, 0, self->screen_width), values = 0;

    for (uint32_t row = 0; row < rows->rows; row++) {
        size_t width = make_cell(self, rows, column, row, self->screen_width);
        values = CF_MAX(values, width);
    }
    size_t width = CF_MAX(heading, values), least = CF_MIN(width, self->text_width_min);
    return (shown){column, width, is_text(self, column) ? least : CF_MAX(least, values)};
}

/* Shows the first column and as many from `from` on as fit, and returns the first that does not.
 * The room that is left goes to text that was cut, a cell at a time. */
static size_t lay_out(table *self, const cf_batch *rows, size_t from)
{
    size_t used = 0, column = 0;

    for (self->count = 0; column < self->schema->count;
         column = self->count == 1 ? from : column + 1) {
        shown next = measure(self, rows, column);
        if (self->count > (from > 1) && used + GAP + next.least > self->screen_width)
            break;
        used += (self->count ? GAP : 0) + next.least;
        self->columns[self->count++] = next;
    }
    for (bool grew = self->screen_width != SIZE_MAX; grew;) {
        grew = false;
        for (shown *at = self->columns; at < self->columns + self->count; at++)
            if (at->least < at->width && used < self->screen_width) {
                at->least++;
                used++;
                grew = true;
            }
    }
    for (size_t i = 0; self->screen_width != SIZE_MAX && i < self->count; i++)
        self->columns[i].width = self->columns[i].least;
    return column;
}

static void add_line(table *self, const cf_batch *rows, uint32_t row, cf_buf *out)
{
    size_t pending = 0;

    for (const shown *at = self->columns; at < self->columns + self->count; at++) {
        size_t most = self->screen_width == SIZE_MAX ? SIZE_MAX : at->width;
        size_t width = make_cell(self, rows, at->column, row, most);
        size_t spare = at->width > width ? at->width - width : 0;
        bool right = cf_type_is_number(self->schema->fields[at->column].type);
        pending += right ? spare : 0;
        if (self->cell.len) {
            cf_buf_printf(out, "%*s", (int)pending, "");
            cf_buf_add(out, self->cell.data, self->cell.len);
            pending = 0;
        }
        pending += (right ? 0 : spare) + GAP;
    }
    cf_buf_byte(out, '\n');
}

static void add_heading(table *self, cf_buf *out)
{
    add_line(self, NULL, 0, out);
    for (size_t i = 0; i < self->count; i++) {
        for (size_t cell = 0; cell < self->columns[i].width; cell++)
            cf_buf_byte(out, '-');
        cf_buf_printf(out, "%*s", i + 1 < self->count ? GAP : 0, "");
    }
    cf_buf_byte(out, '\n');
}

int cf_table_format_wrapped(const cf_schema *schema, const cf_batch *rows, cf_buf *out,
                            cf_error *err)
{
    table self;
    int rc = open_table(&self, schema, "", err);

    self.text_width_min = WRAPPED_WIDTH_MIN;
    for (size_t from = 1; rc == 0 && from < schema->count;) {
        cf_buf_printf(out, "%s", from > 1 ? "\n" : "");
        size_t end = lay_out(&self, rows, from);
        from = CF_MAX(end, 2);
        add_heading(&self, out);
        for (uint32_t row = 0; row < rows->rows; row++)
            add_line(&self, rows, row, out);
    }
    return close_table(&self, rc, out, err);
}

static int flush(cf_buf *out, cf_error *err)
{
    int rc = out->failed ? -ENOMEM : cf_io_write(STDOUT_FILENO, out->data, out->len);

    out->len = 0;
    return rc < 0 ? cf_fail(err, rc, "cannot write the rows: %s", strerror(-rc)) : 0;
}

/* The first batch sets the widths. */
static int print_batches(table *self, cf_reader *reader, uint64_t limit, cf_buf *out, cf_error *err)
{
    cf_batch rows = {0};
    int rc = reader->next(reader, &rows, err);

    rows.rows = rc > 0 ? (uint32_t)CF_MIN(rows.rows, limit) : 0;
    if (rc >= 0) {
        lay_out(self, &rows, 1);
        add_heading(self, out);
    }
    while (rc > 0) {
        for (uint32_t row = 0; row < rows.rows && limit; row++, limit--)
            add_line(self, &rows, row, out);
        if ((rc = flush(out, err)) == 0 && limit)
            rc = reader->next(reader, &rows, err);
    }
    cf_batch_free(&rows);
    return rc;
}

static void add_left_out(table *self, uint64_t rows, cf_buf *out)
{
    size_t columns = self->schema->count - self->count;

    self->raw.len = 0;
    if (rows)
        cf_buf_printf(&self->raw, "%" PRIu64 " more row%s%s", rows, cf_plural(rows),
                      columns ? ", and " : "");
    if (columns)
        cf_buf_printf(&self->raw, "%zu more column%s:", columns, cf_plural(columns));
    for (size_t i = self->count; i < self->schema->count; i++)
        cf_buf_printf(&self->raw, "%s %s", i > self->count ? "," : "",
                      self->schema->fields[i].name);
    fit(self, (const char *)self->raw.data, self->raw.len, self->screen_width);
    if (self->cell.len && cf_buf_add(out, self->cell.data, self->cell.len) == 0)
        cf_buf_byte(out, '\n');
}

/* `view` is what the reader reads, or NULL. Only its rows can be cut to the terminal's height. */
static int print_table(cf_reader *reader, cf_view *view, uint64_t limit, cf_error *err)
{
    cf_buf out = {0};
    uint64_t rows = 0;
    table self;

    int rc = open_table(&self, reader->schema, cf_text_null(CF_AS_COLUMN), err);
    if (rc == 0 && view && limit == UINT64_MAX && self.screen_height != SIZE_MAX) {
        limit = CF_MAX(self.screen_height, 2 * (size_t)FRAME_LINES) - FRAME_LINES;
        rc = cf_view_count(view, &rows, err);
    }
    if (rc == 0 && self.schema->count &&
        (rc = print_batches(&self, reader, limit, &out, err)) == 0) {
        add_left_out(&self, rows > limit ? rows - limit : 0, &out);
        rc = flush(&out, err);
    }
    rc = close_table(&self, rc, &out, err);
    cf_buf_free(&out);
    return rc;
}

int cf_table_print_rows(cf_reader *rows, cf_error *err)
{
    return print_table(rows, NULL, UINT64_MAX, err);
}

int cf_table_print_view(cf_view *view, uint64_t limit, cf_error *err)
{
    cf_reader *reader = NULL;
    cf_view *plain = NULL;
    int rc = cf_view_without_blobs(view, &plain, err);

    if (rc == 0)
        rc = cf_scan_open(plain, &(cf_scan_options){.batch_rows = BATCH_ROWS}, &reader, err);
    if (rc == 0)
        rc = print_table(reader, plain, limit, err);
    cf_reader_close(reader);
    cf_view_close(plain);
    return rc;
}
