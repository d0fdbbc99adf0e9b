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

static int read_more(cf_json_feed *feed, cf_error *err)
{
    cf_buf *held = &feed->held;

    if (feed->start) {
        memmove(held->data, held->data + feed->start, held->len -= feed->start);
        feed->at -= feed->start;
        feed->start = 0;
    }
    int rc = cf_charset_read(feed->text, held, READ_BYTES, err);
    feed->ended = rc == 0;
    if (rc != -EILSEQ)
        return CF_MIN(rc, 0);
    for (; feed->at < held->len; feed->at++)
        feed->lines += held->data[feed->at] == '\n';
    return cf_fail_in(err, -EINVAL, "line %" PRIu64, feed->lines + 1);
}

/* 1 for an escape of the first half of a surrogate pair, 2 for the second, else 0. */
static int surrogate_at(const cf_json_feed *feed, size_t at)
{
    const uint8_t *text = feed->held.data + at;

    if (feed->held.len < at + 6 || text[0] != '\\' || text[1] != 'u' || (text[2] | 0x20) != 'd')
        return 0;
    return cf_is_any_of(text[3], "89abAB") ? 1 : cf_is_any_of(text[3], "cdefCDEF") ? 2 : 0;
}

static int scan_string(cf_json_feed *feed, size_t end, cf_error *err)
{
    const uint8_t *text = feed->held.data;
    size_t at = feed->at;

    while (at < end && text[at] != '"' && text[at] != '\\' && text[at] != '\n')
        at++;
    feed->at = at + (at < end);
    if (at == end)
        return GO_ON;
    if (text[at] == '\n')
        return cf_fail(err, -EINVAL, "line %" PRIu64 " is not valid JSON: a string is not closed",
                       feed->lines + 1);
    feed->in_string = text[at] != '"';
    int half = surrogate_at(feed, at);
    if (half == 2 || (half == 1 && surrogate_at(feed, at + 6) != 2))
        return cf_fail(err, -EINVAL,
                       "line %" PRIu64 ": %.6s is half of a character, which UTF-8 cannot hold",
                       feed->lines + 1, (const char *)text + at);
    if (feed->in_string)
        feed->at = CF_MIN(at + (half ? GLANCE : 2), feed->held.len);
    return GO_ON;
}

/* The quoted form of the NaN or infinity that comes next, or NULL. */
static const char *nonfinite_at(const cf_json_feed *feed)
{
    static const char *const words[] = {"\"NaN\"", "\"Infinity\"", "\"-Infinity\""};

    for (size_t i = 0; feed->depth > feed->base && i < CF_COUNT(words); i++) {
        size_t len = strlen(words[i]) - 2;
        if (feed->held.len - feed->at >= len &&
            memcmp(feed->held.data + feed->at, words[i] + 1, len) == 0)
            return words[i];
    }
    return NULL;
}

static int scan_structure(cf_json_feed *feed, cf_error *err)
{
    uint8_t byte = feed->held.data[feed->at];

    if ((byte == 'N' || byte == 'I' || byte == '-') && nonfinite_at(feed))
        return CUT;
    feed->at++;
    switch (byte) {
    case '"':
        feed->in_string = true;
        return GO_ON;
    case '\n':
        feed->lines++;
        return feed->depth <= feed->base;
    case '[':
    case '{':
        if (feed->depth++ == 0)
            feed->base = byte == '[';
        if (feed->depth - feed->base > CF_JSON_DEPTH_MAX)
            return cf_fail(err, -EINVAL, "line %" PRIu64 " passes the limit of JSON nested %d deep",
                           feed->lines + 1, CF_JSON_DEPTH_MAX);
        return GO_ON;
    case ']':
    case '}':
        feed->depth -= feed->depth > 0;
        return feed->depth <= feed->base;
    case ',':
        return feed->depth <= feed->base;
    default:
        return GO_ON;
    }
}

static int scan_piece(cf_json_feed *feed, uint64_t line, cf_error *err)
{
    int rc = GO_ON;

    while (rc == GO_ON) {
        size_t end = feed->held.len - (feed->ended ? 0 : CF_MIN(GLANCE, feed->held.len));
        while (rc == GO_ON && feed->at < end)
            rc = feed->in_string ? scan_string(feed, end, err) : scan_structure(feed, err);
        if (rc >= 0 && feed->record_bytes + feed->at - feed->start > CF_RECORD_MAX)
            return cf_refuse_record(line, err);
        if (rc == GO_ON)
            rc = feed->ended ? CUT : read_more(feed, err);
    }
    return CF_MIN(rc, 0);
}

int cf_json_feed_next(cf_json_feed *feed, cf_json_piece *out, cf_error *err)
{
    out->line = feed->lines + 1;
    int rc = scan_piece(feed, out->line, err);
    if (rc < 0)
        return rc;
    out->text = feed->held.data + feed->start;
    out->len = feed->at - feed->start;
    const char *word = out->len ? NULL : nonfinite_at(feed);
    if (word) {
        out->text = (const uint8_t *)word;
        out->len = strlen(word);
        feed->at += out->len - 2;
    }
    feed->record_bytes = feed->depth > feed->base ? feed->record_bytes + out->len : 0;
    feed->start = feed->at;
    return 0;
}

int cf_json_feed_seek(cf_json_feed *feed, uint64_t lines, cf_error *err)
{
    int rc = 0;

    cf_charset_rewind(feed->text);
    *feed = (cf_json_feed){.text = feed->text, .held = feed->held};
    feed->held.len = 0;
    while (rc == 0 && feed->lines < lines && !feed->ended) {
        if (feed->at < feed->held.len)
            feed->lines += feed->held.data[feed->at++] == '\n';
        else
            rc = read_more(feed, err);
        feed->start = feed->at;
    }
    return rc;
}
