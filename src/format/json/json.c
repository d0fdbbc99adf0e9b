#include "src/format/json/json.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/text.h"
#include "src/format/json/json_parser.h"
#include "src/format/json/json_splitter.h"
#include "src/format/report.h"
#include "src/format/text/columns.h"

/* Where a column's value lies in `values`, if `row` is the current one. */
typedef struct slot {
    uint64_t row;
    uint32_t start, len;
} slot;

typedef struct json {
    cf_records records;
    cf_source_options options;
    cf_json_splitter splitter;
    cf_json_parser parser;

    /* For the parser's callbacks. */
    cf_grid *grid;
    cf_json_piece piece;
    cf_error *err;
    int rc;

    bool in_array, was_array;
    bool has_nested;    /* some value was an array or an object */
    unsigned depth;     /* 1 among a record's own keys */
    uint64_t row, line; /* of the current record, from 1 */
    size_t column;      /* of the current key */
    size_t width;       /* past the record's last column */
    cf_buf slots, values;
} json;

static uint64_t line_at(const json *j, size_t offset)
{
    uint64_t line = j->piece.line;

    for (size_t i = 0; i < CF_MIN(offset, j->piece.len); i++)
        line += j->piece.text[i] == '\n';
    return line;
}

/* Callbacks return false to stop the parser. */
static int go_on(json *j, int rc)
{
    j->rc = rc == -ENOMEM ? cf_check(j->err, rc) : rc;
    return rc == 0;
}

static int refuse_shape(json *j)
{
    return go_on(j, cf_fail(j->err, -EINVAL,
                            "line %" PRIu64 ": a row is not a JSON object; write an object on "
                            "each line, or one array of objects",
                            j->piece.line));
}

static slot *slot_at(const json *j, size_t column)
{
    return (slot *)j->slots.data + column;
}

/* Inside a nested value, adds the comma that is due. */
static void separate(json *j)
{
    if (j->depth > 1 && !j->values.failed && !strchr("{[:", j->values.data[j->values.len - 1]))
        cf_buf_byte(&j->values, ',');
}

static int end_value(json *j)
{
    slot *place = slot_at(j, j->column);

    place->len = (uint32_t)(j->values.len - place->start);
    return go_on(j, j->values.failed ? -ENOMEM : 0);
}

static int on_number(void *context, const char *text, size_t len)
{
    json *j = context;

    if (j->depth == 0)
        return refuse_shape(j);
    separate(j);
    cf_buf_add(&j->values, text, len);
    return end_value(j);
}

static int on_null(void *context)
{
    return on_number(context, "null", ((json *)context)->depth > 1 ? 4 : 0);
}

static int on_boolean(void *context, int truth)
{
    return on_number(context, truth ? "true" : "false", truth ? 4 : 5);
}

static int on_string(void *context, const unsigned char *text, size_t len)
{
    json *j = context;

    if (j->depth == 0)
        return refuse_shape(j);
    separate(j);
    if (j->depth > 1)
        return go_on(j, cf_text_string(text, len, CF_AS_JSON, &j->values));
    cf_buf_byte(&j->values, '"');
    cf_buf_add(&j->values, text, len);
    cf_buf_byte(&j->values, '"');
    return end_value(j);
}

static int add_column(json *j, const void *name, size_t len)
{
    static const slot unused;

    if (j->records.names.count == CF_COLUMNS_MAX)
        return cf_refuse_columns(j->line, j->err);
    if (len > CF_NAME_MAX)
        return cf_fail(j->err, -EINVAL,
                       "line %" PRIu64 ": key \"%s\" passes the limit of %d bytes in a name",
                       j->line, cf_excerpt_of(name, len).text, CF_NAME_MAX);
    if (cf_buf_add(&j->slots, &unused, sizeof unused) < 0)
        return -ENOMEM;
    return cf_names_add(&j->records.names, name, len);
}

static size_t find_column(const json *j, const unsigned char *key, size_t len)
{
    const cf_names *names = &j->records.names;

    /* Keys mostly keep their order. */
    if (j->width < names->count) {
        cf_bytes next = cf_names_at(names, j->width);
        if (next.left == len && memcmp(next.at, key, len) == 0)
            return j->width;
    }
    return cf_names_find(names, key, len);
}

static int on_key(void *context, const unsigned char *key, size_t len)
{
    json *j = context;

    if (j->depth > 1)
        return on_string(j, key, len) && go_on(j, cf_buf_byte(&j->values, ':'));
    j->column = find_column(j, key, len);
    if (j->column == j->records.names.count && !go_on(j, add_column(j, key, len)))
        return false;
    if (slot_at(j, j->column)->row == j->row)
        return go_on(j, cf_fail(j->err, -EINVAL,
                                "line %" PRIu64 ": key \"%s\" comes twice in one object; remove "
                                "or rename one",
                                j->line, cf_excerpt_of(key, len).text));
    *slot_at(j, j->column) = (slot){j->row, (uint32_t)j->values.len, 0};
    j->width = CF_MAX(j->width, j->column + 1);
    return true;
}

static int open_nested(json *j, uint8_t bracket)
{
    if (j->depth == 1)
        cf_buf_byte(&j->values, '"');
    separate(j);
    j->depth++;
    j->has_nested = true;
    return go_on(j, cf_buf_byte(&j->values, bracket));
}

static int close_nested(json *j, uint8_t bracket)
{
    cf_buf_byte(&j->values, bracket);
    if (--j->depth == 1)
        cf_buf_byte(&j->values, '"');
    return end_value(j);
}

/* Lays the record's values out in the order of their columns. */
static int add_row(json *j)
{
    cf_grid *grid = j->grid;
    cf_grid_row row = {(uint32_t)grid->text.len, (uint32_t)(grid->ends.len / sizeof(uint32_t)),
                       (uint32_t)j->width};

    if (cf_buf_reserve(&grid->text, j->values.len + j->width) < 0 ||
        cf_buf_reserve(&grid->ends, j->width * sizeof(uint32_t)) < 0 ||
        cf_buf_add(&grid->lines, &j->line, sizeof j->line) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < j->width; i++) {
        const slot *place = slot_at(j, i);
        if (place->row == j->row)
            cf_buf_add(&grid->text, j->values.data + place->start, place->len);
        ((uint32_t *)grid->ends.data)[row.first + i] = (uint32_t)grid->text.len;
        grid->text.data[grid->text.len++] = ',';
    }
    grid->ends.len += j->width * sizeof(uint32_t);
    return cf_buf_add(&grid->rows, &row, sizeof row);
}

static int on_object(void *context)
{
    json *j = context;

    if (j->depth)
        return open_nested(j, '{');
    if (j->was_array)
        return refuse_shape(j);
    j->depth = 1;
    j->row++;
    j->line = j->piece.line;
    j->width = j->values.len = 0;
    return true;
}

static int on_object_end(void *context)
{
    json *j = context;

    if (j->depth > 1)
        return close_nested(j, '}');
    j->depth = 0;
    return go_on(j, add_row(j));
}

static int on_array(void *context)
{
    json *j = context;

    if (j->depth)
        return open_nested(j, '[');
    if (j->in_array)
        return refuse_shape(j);
    j->in_array = true;
    j->was_array = false;
    return true;
}

static int on_array_end(void *context)
{
    json *j = context;

    if (j->depth)
        return close_nested(j, ']');
    j->in_array = false;
    j->was_array = true;
    return true;
}

static int parse_piece(json *j)
{
    int rc = cf_json_parse(&j->parser, j->piece.text, j->piece.len, j->err);
    size_t taken = j->parser.taken;

    if (rc == -EINVAL)
        return cf_fail_in(j->err, rc, "line %" PRIu64 " is not valid JSON",
                          line_at(j, taken - (taken > 0)));
    return rc == -ECANCELED ? j->rc : rc;
}

/* An empty file adds no rows to a dataset, but cannot make one. */
static int borrow_names(json *j)
{
    const cf_schema *target = j->options.target;
    int rc = 0;

    for (size_t i = 0; rc == 0 && !j->row && target && i < target->count; i++)
        if (cf_takes_text(&target->fields[i]))
            rc = add_column(j, target->fields[i].name, strlen(target->fields[i].name));
    if (rc == 0 && j->records.names.count == 0)
        return cf_fail(j->err, -EINVAL, "the JSON is empty; a table needs an object with a key");
    return cf_check(j->err, rc);
}

static int end_text(json *j)
{
    j->grid->last = true;
    if (j->depth || j->in_array || j->splitter.in_string)
        return cf_fail(j->err, -EINVAL,
                       "line %" PRIu64 ": the JSON is truncated, or a bracket is not closed",
                       j->depth ? j->line : j->piece.line);
    /* A space ends whatever token is pending, without the demand that there was a value. */
    j->piece.text = (const uint8_t *)" ";
    j->piece.len = 1;
    int rc = parse_piece(j);
    if (rc < 0)
        return rc;
    /* A lone object with plain values is a row; with nested ones it more likely wraps the rows. */
    if (j->options.format == CF_SOURCE_JSON && j->row == 1 && !j->was_array && j->has_nested)
        return cf_fail(j->err, -EINVAL,
                       "the JSON is one object, not an array of them; pick the array out (as with "
                       "jq .KEY), or give --format jsonl to import it as one row");
    return j->records.names.count ? 0 : borrow_names(j);
}

static bool is_full(const json *j)
{
    size_t rows = cf_grid_count(j->grid);

    return rows >= CF_PAGE_ROWS || j->grid->text.len >= CF_GRID_BYTES ||
           rows * j->records.names.count >= CF_GRID_CELLS;
}

static int json_next(cf_records *records, cf_grid *grid, cf_error *err)
{
    json *j = (json *)records;

    cf_grid_clear(grid);
    grid->syntax = records->syntax;
    j->grid = grid;
    j->err = err;
    while (!is_full(j)) {
        int rc = cf_json_splitter_next(&j->splitter, &j->piece, err);
        if (rc < 0)
            return rc;
        if (j->piece.len == 0)
            return end_text(j);
        if ((rc = parse_piece(j)) < 0)
            return rc;
    }
    return 0;
}

static int json_rewind(cf_records *records, cf_error *err)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_object_end,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_array_end};
    json *j = (json *)records;

    cf_json_parser_reset(&j->parser);
    j->parser.callbacks = &callbacks;
    j->parser.context = j;
    j->in_array = j->was_array = false;
    j->row = j->depth = 0;
    for (size_t i = 0; i < records->names.count; i++)
        slot_at(j, i)->row = 0;
    return cf_json_splitter_seek(&j->splitter, j->options.skip, err);
}

static void json_report(const cf_records *records, cf_buf *report)
{
    cf_charset_report(((const json *)records)->splitter.text, report);
}

static void json_close(cf_records *records)
{
    json *j = (json *)records;

    cf_json_parser_reset(&j->parser);
    cf_charset_close(j->splitter.text);
    cf_buf_free(&j->splitter.held);
    cf_buf_free(&j->slots);
    cf_buf_free(&j->values);
    cf_names_free(&records->names);
    free(j);
}

int cf_json_open(cf_charset *text, const cf_source_options *options, cf_records **out,
                 cf_error *err)
{
    json *j = calloc(1, sizeof *j);

    if (!j) {
        cf_charset_close(text);
        return cf_check(err, -ENOMEM);
    }
    j->records = (cf_records){{CF_VERBATIM, ',', '"'}, .open_ended = true,    .next = json_next,
                              .rewind = json_rewind,   .report = json_report, .close = json_close};
    j->options = *options;
    j->splitter.text = text;
    int rc = json_rewind(&j->records, err);
    *out = rc == 0 ? &j->records : NULL;
    if (rc < 0)
        json_close(&j->records);
    return rc;
}
