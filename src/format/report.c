#include "src/format/report.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "codec/text/parse.h"
#include "src/base/batch.h"

#define EXCERPT_BYTES 48

void cf_make_printable(char *text, size_t len)
{
    for (size_t at = 0; at < len; at++) {
        for (size_t end = at + cf_utf8_prefix(text + at, len - at); at < end; at++) {
            uint8_t byte = (uint8_t)text[at];
            /* U+0080 to U+009F are controls too. */
            if (byte == 0xc2 && (uint8_t)text[at + 1] < 0xa0)
                text[at] = text[at + 1] = '?';
            else if (byte < 0x20 || byte == 0x7f)
                text[at] = '?';
        }
        if (at < len)
            text[at] = '?';
    }
}

cf_excerpt cf_excerpt_of(const void *text, size_t len)
{
    cf_excerpt excerpt = {{0}};
    size_t kept = len ? cf_utf8_prefix(text, CF_MIN(len, EXCERPT_BYTES)) : 0;

    if (kept)
        memcpy(excerpt.text, text, kept);
    cf_make_printable(excerpt.text, kept);
    if (kept < len)
        memcpy(excerpt.text + kept, "...", sizeof "...");
    return excerpt;
}

void cf_report_skipped(cf_buf *report, const char *what, uint64_t line, cf_bytes text)
{
    size_t listed = 0;

    for (size_t start = 0, end = 0; start < text.left; start = ++end, line++) {
        bool blank = true;
        for (; end < text.left && text.at[end] != '\n' && text.at[end] != '\r'; end++)
            blank &= strchr(" \t,;|\"", text.at[end]) != NULL;
        if (!blank && listed++ < CF_REPORT_LINES / 2)
            cf_buf_printf(report, "skipped line %" PRIu64 " as %s: %s\n", line, what,
                          cf_excerpt_of(text.at + start, end - start).text);
        end += end + 1 < text.left && text.at[end] == '\r' && text.at[end + 1] == '\n';
    }
    if (listed > CF_REPORT_LINES / 2)
        cf_buf_printf(report, "skipped %zu more, up to line %" PRIu64 "\n",
                      listed - CF_REPORT_LINES / 2, line - 1);
}

int cf_refuse_columns(uint64_t line, cf_error *err)
{
    return cf_fail(err, -EINVAL, "line %" PRIu64 " passes the limit of %d,000 columns", line,
                   CF_COLUMNS_MAX / 1000);
}

int cf_refuse_record(uint64_t line, cf_error *err)
{
    return cf_fail(err, -EINVAL, "line %" PRIu64 " passes the limit of %u MiB in one record", line,
                   CF_RECORD_MAX >> 20);
}
