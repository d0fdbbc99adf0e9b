#include "src/format/json/json_splitter.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "src/format/report.h"
#include "src/format/text/guess.h"

#define READ_BYTES (64U << 10)
/* A pair of \u escapes is the longest thing to be told at a glance. */
#define GLANCE 12

enum { GO_ON, CUT };

static int read_more(cf_json_splitter *splitter, cf_error *err)
{
    cf_buf *held = &splitter->held;

    if (splitter->start) {
        memmove(held->data, held->data + splitter->start, held->len -= splitter->start);
        splitter->at -= splitter->start;
        splitter->start = 0;
    }
    int rc = cf_charset_read(splitter->text, held, READ_BYTES, err);
    splitter->ended = rc == 0;
    if (rc != -EILSEQ)
        return CF_MIN(rc, 0);
    for (; splitter->at < held->len; splitter->at++)
        splitter->lines += held->data[splitter->at] == '\n';
    return cf_fail_in(err, -EINVAL, "line %" PRIu64, splitter->lines + 1);
}

/* 1 for an escape of the first half of a surrogate pair, 2 for the second, else 0. */
static int surrogate_at(const cf_json_splitter *splitter, size_t at)
{
    const uint8_t *text = splitter->held.data + at;

    if (splitter->held.len < at + 6 || text[0] != '\\' || text[1] != 'u' || (text[2] | 0x20) != 'd')
        return 0;
    return cf_is_any_of(text[3], "89abAB") ? 1 : cf_is_any_of(text[3], "cdefCDEF") ? 2 : 0;
}

static int scan_string(cf_json_splitter *splitter, size_t end, cf_error *err)
{
    const uint8_t *text = splitter->held.data;
    size_t at = splitter->at;

    while (at < end && text[at] != '"' && text[at] != '\\' && text[at] != '\n')
        at++;
    splitter->at = at + (at < end);
    if (at == end)
        return GO_ON;
    if (text[at] == '\n')
        return cf_fail(err, -EINVAL, "line %" PRIu64 " is not valid JSON: a string is not closed",
                       splitter->lines + 1);
    splitter->in_string = text[at] != '"';
    int half = surrogate_at(splitter, at);
    if (half == 2 || (half == 1 && surrogate_at(splitter, at + 6) != 2))
        return cf_fail(err, -EINVAL,
                       "line %" PRIu64 ": %.6s is half of a character, which UTF-8 cannot hold",
                       splitter->lines + 1, (const char *)text + at);
    if (splitter->in_string)
        splitter->at = CF_MIN(at + (half ? GLANCE : 2), splitter->held.len);
    return GO_ON;
}

/* The quoted form of the NaN or infinity that comes next, or NULL. */
static const char *nonfinite_at(const cf_json_splitter *splitter)
{
    static const char *const words[] = {"\"NaN\"", "\"Infinity\"", "\"-Infinity\""};

    for (size_t i = 0; splitter->depth > splitter->base && i < CF_COUNT(words); i++) {
        size_t len = strlen(words[i]) - 2;
        if (splitter->held.len - splitter->at >= len &&
            memcmp(splitter->held.data + splitter->at, words[i] + 1, len) == 0)
            return words[i];
    }
    return NULL;
}

static int scan_structure(cf_json_splitter *splitter, cf_error *err)
{
    uint8_t byte = splitter->held.data[splitter->at];

    if ((byte == 'N' || byte == 'I' || byte == '-') && nonfinite_at(splitter))
        return CUT;
    splitter->at++;
    switch (byte) {
    case '"':
        splitter->in_string = true;
        return GO_ON;
    case '\n':
        splitter->lines++;
        return splitter->depth <= splitter->base;
    case '[':
    case '{':
        if (splitter->depth++ == 0)
            splitter->base = byte == '[';
        if (splitter->depth - splitter->base > CF_JSON_DEPTH_MAX)
            return cf_fail(err, -EINVAL, "line %" PRIu64 " passes the limit of JSON nested %d deep",
                           splitter->lines + 1, CF_JSON_DEPTH_MAX);
        return GO_ON;
    case ']':
    case '}':
        splitter->depth -= splitter->depth > 0;
        return splitter->depth <= splitter->base;
    case ',':
        return splitter->depth <= splitter->base;
    default:
        return GO_ON;
    }
}

static int scan_piece(cf_json_splitter *splitter, uint64_t line, cf_error *err)
{
    int rc = GO_ON;

    while (rc == GO_ON) {
        size_t end =
            splitter->held.len - (splitter->ended ? 0 : CF_MIN(GLANCE, splitter->held.len));
        while (rc == GO_ON && splitter->at < end)
            rc = splitter->in_string ? scan_string(splitter, end, err)
                                     : scan_structure(splitter, err);
        if (rc >= 0 && splitter->record_bytes + splitter->at - splitter->start > CF_RECORD_MAX)
            return cf_refuse_record(line, err);
        if (rc == GO_ON)
            rc = splitter->ended ? CUT : read_more(splitter, err);
    }
    return CF_MIN(rc, 0);
}

int cf_json_splitter_next(cf_json_splitter *splitter, cf_json_piece *out, cf_error *err)
{
    out->line = splitter->lines + 1;
    int rc = scan_piece(splitter, out->line, err);
    if (rc < 0)
        return rc;
    out->text = splitter->held.data + splitter->start;
    out->len = splitter->at - splitter->start;
    const char *word = out->len ? NULL : nonfinite_at(splitter);
    if (word) {
        out->text = (const uint8_t *)word;
        out->len = strlen(word);
        splitter->at += out->len - 2;
    }
    splitter->record_bytes =
        splitter->depth > splitter->base ? splitter->record_bytes + out->len : 0;
    splitter->start = splitter->at;
    return 0;
}

int cf_json_splitter_seek(cf_json_splitter *splitter, uint64_t lines, cf_error *err)
{
    int rc = 0;

    cf_charset_rewind(splitter->text);
    *splitter = (cf_json_splitter){.text = splitter->text, .held = splitter->held};
    splitter->held.len = 0;
    while (rc == 0 && splitter->lines < lines && !splitter->ended) {
        if (splitter->at < splitter->held.len)
            splitter->lines += splitter->held.data[splitter->at++] == '\n';
        else
            rc = read_more(splitter, err);
        splitter->start = splitter->at;
    }
    return rc;
}
