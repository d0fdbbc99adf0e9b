/* Cells are formatted a column at a time, which keeps each loop to one type, and then woven into
 * rows. That goes by strips of rows, so that the cells are still in the cache when they are woven.
 */
#include "src/render/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define STRIP_CELLS 2048
#define STRIP_ROWS_MIN 16
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_formula(const uint8_t *text, size_t len)
{
    return len > 0 && *text && strchr("=+-@\t\r", *text);
}

/* Appends a cell, given as its dialect has it and with what follows it, quoting it if the
 * separator or the spelling of null now calls for that. */
static void add_requoted(const cf_lines *lines, const uint8_t *cell, size_t len, cf_buf *out)
{
    bool like_null = len == strlen(lines->null) && memcmp(cell, lines->null, len) == 0;
    bool quote = cell[0] != '"' && (like_null || memchr(cell, lines->separator, len));

    cf_buf_add(out, "\"", quote);
    cf_buf_add(out, cell, len);
    cf_buf_add(out, "\"", quote);
    cf_buf_byte(out, cell[len]);
}

static int add_header(const cf_lines *lines, const cf_schema *schema, cf_buf *head)
{
    cf_buf cell = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        const char *name = schema->fields[i].name;
        char text[CF_NAME_MAX + 2] = "'";
        size_t len = strlen(name), mark = lines->excel && is_formula((const uint8_t *)name, len);
        memcpy(text + mark, name, len + 1);
        cf_buf_clear(&cell);
        cf_text_string(text, mark + len, lines->dialect, &cell);
        rc = cf_buf_byte(&cell, i + 1 < schema->count ? lines->separator : lines->last);
        if (rc == 0 && lines->null)
            add_requoted(lines, cell.data, cell.len - 1, head);
        else if (rc == 0)
            cf_buf_add(head, cell.data, cell.len);
    }
    cf_buf_free(&cell);
    return head->failed ? -ENOMEM : rc;
}

static int make_keys(cf_lines *lines, const cf_schema *schema)
{
    lines->key_starts = calloc(schema->count + 1, sizeof *lines->key_starts);
    if (!lines->key_starts)
        return -ENOMEM;
    cf_buf_byte(&lines->keys, '{');
    for (size_t i = 0; i < schema->count; i++) {
        const char *name = schema->fields[i].name;
        cf_text_string(name, strlen(name), CF_AS_JSON, &lines->keys);
        cf_buf_byte(&lines->keys, ':');
        lines->key_starts[i + 1] = lines->keys.len;
    }
    lines->per_row += lines->keys.len + strlen("\n");
    return lines->keys.failed ? -ENOMEM : 0;
}

int cf_lines_open(cf_lines *lines, const cf_schema *schema, const cf_stream_options *options,
                  cf_buf *head)
{
    static const cf_lines outputs[] = {
        [CF_SOURCE_TEXT] = {.dialect = CF_AS_ROWS, .separator = '\t', .last = '\n'},
        [CF_SOURCE_CSV] = {.dialect = CF_AS_CSV, .separator = ',', .last = '\n'},
        [CF_SOURCE_TSV] = {.dialect = CF_AS_TSV, .separator = '\t', .last = '\n'},
        [CF_SOURCE_JSONL] = {.dialect = CF_AS_JSON, .separator = ',', .last = '}'}};
    cf_source_format output = options->output ? options->output : CF_SOURCE_TEXT;

    *lines = outputs[output];
    lines->per_row = schema->count;
    lines->per_null = strlen(cf_text_null(lines->dialect));
    if (output == CF_SOURCE_TEXT)
        return 0;
    if (output == CF_SOURCE_JSONL)
        return make_keys(lines, schema);
    lines->excel = options->excel;
    if (options->delimiter)
        lines->separator = options->delimiter;
    if (options->delimiter || options->null)
        lines->null = options->null ? options->null : "";
    lines->restyled = lines->excel || lines->null;
    if (lines->excel && cf_buf_add(head, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) < 0)
        return -ENOMEM;
    return options->no_header ? 0 : add_header(lines, schema, head);
}

void cf_lines_close(cf_lines *lines)
{
    cf_buf_free(&lines->keys);
    free(lines->key_starts);
}

static int disarm_formulas(cf_vector *column, cf_lines_scratch *scratch)
{
    cf_vector *safe = &scratch->strings;
    cf_buf *cell = &scratch->cells;
    int rc = 0;

    cf_vector_reset(safe, column->type);
    for (uint32_t row = 0; rc == 0 && row < column->count; row++) {
        size_t len;
        const uint8_t *text = cf_vector_at(column, row, &len);
        if (!is_formula(text, len)) {
            rc = cf_vector_append(safe, column, row, 1);
            continue;
        }
        cf_buf_clear(cell);
        cf_buf_byte(cell, '\'');
        rc = cf_buf_add(cell, text, len);
        if (rc == 0)
            rc = cf_vector_push(safe, cell->data, cell->len);
    }
    if (rc == 0)
        cf_vector_swap(column, safe);
    return rc;
}

/* `bounds` has where each cell starts, column after column, and where the last one ends. */
static inline __attribute__((always_inline)) char *weave(char *to, const uint8_t *cells,
                                                         const size_t *bounds, size_t rows,
                                                         size_t columns, const cf_lines *json)
{
    const uint8_t *keys = json ? json->keys.data : NULL;
    const size_t *key_starts = json ? json->key_starts : NULL;

    for (size_t row = 0; row < rows; row++) {
        const size_t *cell = bounds + row;
        for (size_t i = 0; i < columns; i++, cell += rows) {
            if (json)
                to = cf_text_copy(to, keys + key_starts[i], key_starts[i + 1] - key_starts[i]);
            to = cf_text_copy(to, cells + cell[0], cell[1] - cell[0]);
        }
        if (json)
            *to++ = '\n';
    }
    return to;
}

static int format_requoted(const cf_lines *lines, const cf_vector *column, const cf_text_run *run,
                           cf_lines_scratch *scratch)
{
    cf_buf *plain = &scratch->plain, *cells = &scratch->cells;
    size_t start = 0;

    cf_buf_clear(plain);
    if (cf_text_format(column, run, plain) < 0)
        return -ENOMEM;
    for (uint32_t i = 0; i < run->count; i++) {
        if (cf_vector_is_null(column, run->first + i))
            cf_buf_printf(cells, "%s%c", lines->null, run->after);
        else
            add_requoted(lines, plain->data + start, run->ends[i] - start - 1, cells);
        start = run->ends[i];
        run->ends[i] = cells->len;
    }
    return cells->failed ? -ENOMEM : 0;
}

static int write_strip(const cf_lines *lines, const cf_batch *batch, cf_text_run run,
                       cf_lines_scratch *scratch, cf_buf *out)
{
    size_t *bounds = (size_t *)scratch->ends.data;
    cf_buf *cells = &scratch->cells;

    cf_buf_clear(cells);
    bounds[0] = 0;
    for (size_t i = 0; i < batch->count; i++) {
        run.after = i + 1 < batch->count ? lines->separator : lines->last;
        run.ends = bounds + 1 + i * run.count;
        int rc = lines->null ? format_requoted(lines, &batch->columns[i], &run, scratch)
                             : cf_text_format(&batch->columns[i], &run, cells);
        if (rc < 0)
            return rc;
    }
    if (cf_buf_reserve(out, cells->len + run.count * lines->per_row) < 0)
        return -ENOMEM;
    char *to = (char *)out->data + out->len;
    if (lines->key_starts)
        to = weave(to, cells->data, bounds, run.count, batch->count, lines);
    else
        to = weave(to, cells->data, bounds, run.count, batch->count, NULL);
    out->len = (size_t)(to - (char *)out->data);
    return 0;
}

int cf_lines_write(const cf_lines *lines, cf_batch *batch, uint32_t rows, cf_lines_scratch *scratch,
                   cf_buf *out)
{
    cf_text_run run = {.count = rows, .dialect = lines->dialect, .after = lines->last};
    int rc = 0;

    for (size_t i = 0; rc == 0 && lines->excel && i < batch->count; i++)
        if (batch->columns[i].type.kind == CF_STRING)
            rc = disarm_formulas(&batch->columns[i], scratch);
    if (rc < 0 || batch->count == 0)
        return rc;
    if (batch->count == 1 && !lines->key_starts && !lines->null)
        return cf_text_format(batch->columns, &run, out);

    uint32_t strip = CF_MAX(STRIP_CELLS / (uint32_t)batch->count, STRIP_ROWS_MIN);
    cf_buf_clear(&scratch->ends);
    rc = cf_buf_reserve(&scratch->ends, (strip * batch->count + 1) * sizeof(size_t));
    for (; rc == 0 && run.first < rows; run.first += run.count) {
        run.count = CF_MIN(strip, rows - run.first);
        rc = write_strip(lines, batch, run, scratch, out);
    }
    return rc;
}

void cf_lines_scratch_free(cf_lines_scratch *scratch)
{
    cf_buf_free(&scratch->cells);
    cf_buf_free(&scratch->ends);
    cf_buf_free(&scratch->plain);
    cf_vector_free(&scratch->strings);
}
