/* Formats by name and by content. */
#include "src/format/identify.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "codec/text/parse.h"
#include "src/format/text/charset.h"

#define SAVE_AS_CSV "save it as CSV, and import that"
#define UNPACK "unpack it first"
#define NO_TABLE "to store it as a file, copy it into a blob column (mkdir DATASET/files)"
#define MAGIC(bytes) bytes, sizeof(bytes) - 1

/* A format that is not read. Those with no suffixes are not tables at all. */
typedef struct foreign {
    const char *what, *remedy;
    const char *suffixes; /* each followed by a space */
    const char *magic;
    size_t magic_len;
} foreign;

static const foreign foreigns[] = {
    {"a spreadsheet", SAVE_AS_CSV, ".xlsx .xlsm .xlsb .ods .numbers ", NULL, 0},
    {"an Excel spreadsheet", SAVE_AS_CSV, ".xls ", MAGIC("\xd0\xcf\x11\xe0")},
    {"ORC", SAVE_AS_CSV, ".orc ", NULL, 0},
    {"Avro", SAVE_AS_CSV, ".avro ", MAGIC("Obj\x01")},
    {"a statistics package's own format", SAVE_AS_CSV, ".dta .sav .sas7bdat .rds ", NULL, 0},
    {"a SQLite database", "export a table with sqlite3 -csv -header, and import that",
     ".sqlite .sqlite3 ", MAGIC("SQLite format 3\0")},
    {"a 7-Zip archive", UNPACK, "", MAGIC("7z\xbc\xaf")},
    {"a PDF, not a table", NO_TABLE, "", MAGIC("%PDF-")},
    {"an image, not a table", NO_TABLE, "", MAGIC("\x89PNG")},
    {"an image, not a table", NO_TABLE, "", MAGIC("\xff\xd8\xff")},
    {"a web page, not a table", "fetch the table itself, as CSV", "", MAGIC("<!DOCTYPE html")},
    {"a web page, not a table", "fetch the table itself, as CSV", "", MAGIC("<!doctype html")},
    {"a web page, not a table", "fetch the table itself, as CSV", "", MAGIC("<html")},
    {"XML", SAVE_AS_CSV, "", MAGIC("<?xml ")},
};

static const foreign other_packing = {.what = "compressed in a way that is not read",
                                      .remedy = UNPACK};

static const cf_packing packings[] = {
    [CF_GZIP] = {"gzip", "gz", MAGIC("\x1f\x8b")},
    [CF_ZSTD] = {"zstd", "zst", MAGIC("\x28\xb5\x2f\xfd")},
    [CF_BZIP2] = {"bzip2", "bz2", MAGIC("BZh")},
    [CF_XZ] = {"xz", "xz", MAGIC("\xfd\x37zXZ\0")},
    [CF_LZ4] = {"LZ4", "lz4", MAGIC("\x04\x22\x4d\x18")},
    [CF_ZIP] = {"zip", "zip", MAGIC("PK\x03\x04")},
};

const cf_packing *cf_packing_of(cf_compression compression)
{
    return &packings[compression];
}

cf_compression cf_identify_packing(const uint8_t *head, size_t len)
{
    /* zstd may start with a frame that is to be skipped. */
    if (len >= 4 && head[0] >> 4 == 5 && memcmp(head + 1, "\x2a\x4d\x18", 3) == 0)
        return CF_ZSTD;
    for (cf_compression kind = CF_GZIP; kind < CF_COUNT(packings); kind++) {
        const cf_packing *packing = &packings[kind];
        if (len < packing->magic_len || memcmp(head, packing->magic, packing->magic_len) != 0)
            continue;
        /* bzip2's first letters could start a header too. */
        if (kind != CF_BZIP2 || (len >= 8 && (!memcmp(head + 4, "1AY&", 4) || head[4] == 0x17)))
            return kind;
    }
    return CF_PLAIN;
}

static int refuse(const foreign *format, cf_error *err)
{
    return cf_fail(err, -EINVAL, "the file is %s; %s", format->what, format->remedy);
}

static bool take_suffix(const char *name, size_t *stem, const char *word, size_t len)
{
    if (*stem <= len + 1 || name[*stem - len - 1] != '.' ||
        strncasecmp(name + *stem - len, word, len) != 0)
        return false;
    *stem -= len + 1;
    return true;
}

static bool take_any_suffix(const char *name, size_t *stem, const char *list)
{
    for (size_t len; (len = strcspn(list, " ")); list += len + 1)
        if (take_suffix(name, stem, list + 1, len - 1))
            return true;
    return false;
}

/* Returns the foreign format that the name is of, if any. */
static const foreign *classify(const char *name, cf_source_name *out)
{
    *out = (cf_source_name){.stem = strlen(name)};
    bool packed = take_any_suffix(name, &out->stem, ".7z ");
    for (cf_compression kind = CF_GZIP; !out->compression && kind < CF_COUNT(packings); kind++)
        if (take_suffix(name, &out->stem, packings[kind].suffix, strlen(packings[kind].suffix)))
            out->compression = kind;
    for (const cf_format *format = NULL; (format = cf_format_next(format));) {
        for (const char *const *suffix = format->suffixes; *suffix; suffix++) {
            if (take_suffix(name, &out->stem, *suffix, strlen(*suffix))) {
                out->format = packed ? CF_SOURCE_FOREIGN : format->id;
                return packed ? &other_packing : NULL;
            }
        }
    }
    for (size_t i = 0; i < CF_COUNT(foreigns); i++) {
        if (take_any_suffix(name, &out->stem, foreigns[i].suffixes)) {
            out->format = CF_SOURCE_FOREIGN;
            return &foreigns[i];
        }
    }
    return NULL;
}

bool cf_source_classify(const char *name, cf_source_name *out)
{
    classify(name, out);
    return out->format != CF_SOURCE_AUTO || out->compression == CF_ZIP;
}

int cf_source_check_name(const char *name, cf_error *err)
{
    cf_source_name parts;
    const foreign *format = classify(name, &parts);

    return format ? refuse(format, err) : 0;
}

int cf_source_format_parse(const char *word, cf_source_format *out)
{
    const cf_format *format = cf_format_named(word);

    *out = format ? format->id : CF_SOURCE_AUTO;
    return *out ? 0 : -EINVAL;
}

/* A value may hold any character, but a header with a NUL is none, and control characters amid
 * bytes that are not UTF-8 are no text in another encoding either. */
static bool is_binary(const uint8_t *head, size_t len, bool has_header)
{
    bool utf8 = cf_utf8_prefix(head, len) + (len == CF_FORMAT_HEAD_BYTES ? 3 : 0) >= len;
    size_t controls = 0;

    for (size_t i = 0; i < len; i++) {
        if (head[i] == 0 && has_header)
            return true;
        has_header &= head[i] != '\n' && head[i] != '\r';
        controls += head[i] < '\t' || (head[i] > '\r' && head[i] < 0x1a);
    }
    return !utf8 && controls > 0;
}

int cf_identify_check(const uint8_t *head, size_t len, const cf_source_options *options,
                      cf_error *err)
{
    bool has_header = (options->header == CF_HEADER_FIRST || options->header == CF_HEADER_GIVEN) &&
                      options->format != CF_SOURCE_TEXT;

    if (cf_identify_packing(head, len))
        return cf_fail(err, -EINVAL, "the file is compressed twice; " UNPACK);
    for (size_t i = 0; i < CF_COUNT(foreigns); i++) {
        const foreign *format = &foreigns[i];
        if (format->magic && len >= format->magic_len &&
            memcmp(head, format->magic, format->magic_len) == 0 && (has_header || head[0] != '<'))
            return refuse(format, err);
    }
    if (options->encoding || cf_charset_wide(head, len, true) || !is_binary(head, len, has_header))
        return 0;
    return cf_fail(err, -EINVAL,
                   "the file is binary, not a table; " NO_TABLE ", or if it is text, give its "
                   "--encoding");
}

/* The next byte that is not white space, part of a byte-order mark or half of a wide character. */
static int next_mark(cf_bytes *in)
{
    while (in->left) {
        uint8_t byte = cf_bytes_byte(in);
        if (!strchr(" \t\r\n\xef\xbb\xbf\xfe\xff", byte))
            return byte;
    }
    return 0;
}

bool cf_identify_json(const uint8_t *head, size_t len)
{
    cf_bytes in = cf_bytes_of(head, len);
    int first = next_mark(&in), second = next_mark(&in);

    if (first == '{')
        return second == '"' || second == '}';
    return first == '[' && second && strchr("{[]\"", second);
}
