#include "src/format/json/json_splitter.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "src/format/json/json_parser.h"
#include "src/format/report.h"
#include "src/format/text/grid.h"
#include "src/format/text/guess.h"

#define READ_BYTES (64U << 10)
/* A line may hold many records, and the parser reads to its end for each. */
#define LINE_BYTES (16U << 10)

enum { OUTSIDE, AFTER_OPENING, AFTER_RECORD, AFTER_COMMA, AFTER_ARRAY };

uint64_t cf_json_count_lines(const uint8_t *text, size_t len)
{
    uint64_t count = 0;

    for (size_t i = 0; i < len; i++)
        count += text[i] == '\n';
    return count;
}

int cf_json_refuse_row(uint64_t line, uint8_t first_byte, cf_error *err)
{
    if (!cf_is_any_of(first_byte, "{[\"-0123456789"))
        return cf_fail(err, -EINVAL, "line %" PRIu64 " is not valid JSON, or not a JSON object",
                       line);
    return cf_fail(err, -EINVAL,
                   "line %" PRIu64 ": a row is not a JSON object; write an object on each line, or "
                   "one array of objects",
                   line);
}

static int refuse_truncated(uint64_t line, cf_error *err)
{
    return cf_fail(err, -EINVAL,
                   "line %" PRIu64 ": the JSON is truncated, or a bracket is not closed", line);
}

int cf_json_splitter_read(cf_json_splitter *splitter, cf_buf *to, uint64_t line, size_t from,
                          cf_error *err)
{
    int rc = splitter->ended ? 0 : cf_charset_read(splitter->text, to, READ_BYTES, err);

    splitter->ended = rc == 0;
    if (rc != -EILSEQ)
        return rc;
    return cf_fail_in(err, -EINVAL, "line %" PRIu64,
                      line + cf_json_count_lines(to->data + from, to->len - from));
}

/* The length of a line that needs no scanning, or 0. In valid JSON, only between two records can
 * one line end with a brace and the next start with one. */
static size_t whole_line(const uint8_t *text, size_t len)
{
    const uint8_t *end = memchr(text, '\n', CF_MIN(len - 1, LINE_BYTES));

    if (!end || end[1] != '{')
        return 0;
    end -= end[-1] == '\r';
    return end[-1] == '}' ? (size_t)(end - text) : 0;
}

/* Moves *at past the object that starts there. */
static int scan_object(cf_json_splitter *splitter, cf_buf *text, size_t *at, cf_error *err)
{
    static const bool marks[256] = {['"'] = true, ['\\'] = true, ['\n'] = true, ['{'] = true,
                                    ['}'] = true, ['['] = true,  [']'] = true};
    uint64_t line = splitter->line;
    size_t start = *at, i = start;
    unsigned depth = 0;
    bool in_string = false;

    do {
        while (i < text->len && !marks[text->data[i]])
            i++;
        if (i - start > CF_RECORD_MAX)
            return cf_refuse_record(line, err);
        if (i >= text->len) {
            int rc = cf_json_splitter_read(splitter, text, line, start, err);
            if (rc <= 0)
                return rc < 0 ? rc : refuse_truncated(line, err);
            continue;
        }
        uint8_t byte = text->data[i++];
        if (byte == '\n' && in_string)
            return cf_fail(err, -EINVAL,
                           "line %" PRIu64 " is not valid JSON: a string is not closed",
                           splitter->line);
        splitter->line += byte == '\n';
        in_string ^= byte == '"';
        if (in_string)
            i += byte == '\\';
        else if (byte == '}' || byte == ']')
            depth--;
        else if ((byte == '{' || byte == '[') && ++depth > CF_JSON_DEPTH_MAX)
            return cf_fail(err, -EINVAL, "line %" PRIu64 " passes the limit of JSON nested %d deep",
                           splitter->line, CF_JSON_DEPTH_MAX);
    } while (depth);
    *at = i;
    return 0;
}

static int take_record(cf_json_splitter *splitter, cf_json_chunk *out, size_t *at, cf_error *err)
{
    cf_json_piece piece = {(uint32_t)*at, 0, splitter->line};
    size_t len =
        splitter->place == OUTSIDE ? whole_line(out->text.data + *at, out->text.len - *at) : 0;
    int rc = len ? 0 : scan_object(splitter, &out->text, at, err);

    *at += len;
    piece.len = (uint32_t)(*at - piece.start);
    if (splitter->place != OUTSIDE)
        splitter->place = AFTER_RECORD;
    return rc < 0 ? rc : cf_check(err, cf_buf_add(&out->pieces, &piece, sizeof piece));
}

/* Takes a byte between records. */
static int take_mark(cf_json_splitter *splitter, uint8_t byte, cf_error *err)
{
    uint8_t place = splitter->place;

    if (cf_json_is_space(byte))
        splitter->line += byte == '\n';
    else if (byte == '[' && (place == OUTSIDE || place == AFTER_ARRAY))
        splitter->place = AFTER_OPENING;
    else if (byte == ',' && place == AFTER_RECORD)
        splitter->place = AFTER_COMMA;
    else if (byte == ']' && (place == AFTER_OPENING || place == AFTER_RECORD))
        splitter->place = AFTER_ARRAY;
    else
        return cf_json_refuse_row(splitter->line, place == AFTER_RECORD ? ',' : byte, err);
    return 0;
}

int cf_json_splitter_next(cf_json_splitter *splitter, size_t max_pieces, cf_json_chunk *out,
                          cf_error *err)
{
    cf_buf *text = &out->text;
    size_t at = 0;

    if (text->cap > 4 * (size_t)CF_GRID_BYTES)
        cf_buf_free(text);
    text->len = out->pieces.len = 0;
    out->last = false;
    int rc = cf_check(err, cf_buf_add(text, splitter->rest.data, splitter->rest.len));
    while (rc >= 0 && !out->last && at < CF_GRID_BYTES &&
           out->pieces.len < max_pieces * sizeof(cf_json_piece)) {
        uint8_t place = splitter->place;
        if (splitter->wrapped && place == AFTER_ARRAY)
            out->last = true;
        else if (at == text->len)
            out->last = (rc = cf_json_splitter_read(splitter, text, splitter->line, at, err)) == 0;
        else if (text->data[at] == '{' && place != AFTER_RECORD && place != AFTER_ARRAY)
            rc = take_record(splitter, out, &at, err);
        else
            rc = take_mark(splitter, text->data[at++], err);
    }
    if (rc < 0)
        return rc;
    if (out->last && splitter->place != OUTSIDE && splitter->place != AFTER_ARRAY)
        return refuse_truncated(splitter->line, err);
    splitter->rest.len = 0;
    return at < text->len
               ? cf_check(err, cf_buf_add(&splitter->rest, text->data + at, text->len - at))
               : 0;
}

int cf_json_splitter_seek(cf_json_splitter *splitter, uint64_t lines, uint64_t bytes, cf_error *err)
{
    cf_buf *rest = &splitter->rest;
    size_t at = 0;
    int rc = 1;

    cf_charset_rewind(splitter->text);
    *splitter = (cf_json_splitter){splitter->text, *rest, 1, .wrapped = bytes > 0};
    rest->len = 0;
    while (rc > 0 && (splitter->line <= lines || bytes)) {
        if (at == rest->len) {
            at = rest->len = 0;
            rc = cf_json_splitter_read(splitter, rest, splitter->line, 0, err);
            continue;
        }
        bytes -= splitter->line > lines;
        splitter->line += rest->data[at++] == '\n';
    }
    if (at)
        memmove(rest->data, rest->data + at, rest->len -= at);
    return CF_MIN(rc, 0);
}
