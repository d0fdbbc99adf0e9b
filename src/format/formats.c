#include "src/format/formats.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "src/format/arrow/ipc_read.h"
#include "src/format/feather/feather.h"
#include "src/format/identify.h"
#include "src/format/parquet/read/reader.h"
#include "src/format/text/open.h"

static int open_arrow(cf_spool *input, const cf_source_options *options, cf_buf *report,
                      cf_reader **out, cf_error *err)
{
    return cf_arrow_open(input, options->directory, report, out, err);
}

/* clang-format off */
static const cf_format formats[] = {
    {CF_SOURCE_CSV, "csv", "CSV", {"csv"}, NULL, cf_text_open_delimited,
     .by_line = true, .writable = true},
    {CF_SOURCE_TSV, "tsv", "TSV", {"tsv"}, NULL, cf_text_open_delimited,
     .by_line = true, .writable = true},
    {CF_SOURCE_JSONL, "jsonl", "JSON Lines", {"jsonl", "ndjson"}, NULL,
     cf_text_open_json, .by_line = true, .writable = true},
    {CF_SOURCE_JSON, "json", "JSON", {"json"}, cf_identify_json, cf_text_open_json,
     .writable = false},
    {CF_SOURCE_ARROW, "arrow", "Arrow", {"arrow", "feather", "arrows"}, cf_arrow_sniff, open_arrow,
     .typed = true, .writable = true},
    {CF_SOURCE_PARQUET, "parquet", "Parquet", {"parquet", "parq", "pq"}, cf_parquet_sniff,
     cf_parquet_open, .typed = true, .writable = true},
    {CF_SOURCE_FEATHER_1, NULL, "Feather", {NULL}, cf_feather_sniff, cf_feather_open,
     .typed = true},
    {CF_SOURCE_TEXT, "text", "column text", {NULL}, NULL, cf_text_open_delimited,
     .by_line = true, .writable = true},
};
/* clang-format on */

const cf_format *cf_format_next(const cf_format *format)
{
    format = format ? format + 1 : formats;
    return format < formats + CF_COUNT(formats) ? format : NULL;
}

const cf_format *cf_format_of(cf_source_format id)
{
    const cf_format *format = formats;

    while (format && format->id != id)
        format = cf_format_next(format);
    return format;
}

static bool answers_to(const cf_format *format, const char *word)
{
    for (const char *const *suffix = format->suffixes; *suffix; suffix++)
        if (strcasecmp(word, *suffix) == 0)
            return true;
    return format->name && strcasecmp(word, format->name) == 0;
}

const cf_format *cf_format_named(const char *word)
{
    const cf_format *format = formats;

    while (format && !answers_to(format, word))
        format = cf_format_next(format);
    return format;
}

const cf_format *cf_format_written_as(const char *file_name)
{
    const char *dot = strrchr(file_name, '.');

    for (const cf_format *format = formats; dot && format; format = cf_format_next(format))
        if (format->writable && format->suffixes[0] && !strcasecmp(dot + 1, format->suffixes[0]))
            return format;
    return NULL;
}

const cf_format *cf_format_recognise(const uint8_t *head, size_t len)
{
    const cf_format *format = formats;

    while (format && !(format->recognise && format->recognise(head, len)))
        format = cf_format_next(format);
    return format;
}

cf_format_words cf_format_list(unsigned flags)
{
    const char *words[CF_COUNT(formats)];
    cf_format_words list = {""};
    size_t count = 0;

    for (const cf_format *format = formats; format; format = cf_format_next(format)) {
        words[count] = flags & CF_FORMAT_SUFFIXES ? format->suffixes[0] : format->name;
        count += words[count] && (format->writable || !(flags & CF_FORMAT_WRITABLE));
    }
    for (size_t i = 0; i < count; i++) {
        const char *joint = flags & CF_FORMAT_CHOICES ? "|" : i + 1 < count ? ", " : " or ";
        size_t len = strlen(list.text);
        snprintf(list.text + len, sizeof list.text - len, "%s%s%s", i ? joint : "",
                 flags & CF_FORMAT_SUFFIXES ? "." : "", words[i]);
    }
    return list;
}
