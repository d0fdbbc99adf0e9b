/* Stacks the layers that a file needs: unpacking, its encoding, its records, their conversion. */
#include "src/format/source.h"

#include <errno.h>
#include <string.h>

#include "src/format/arrow/ipc_read.h"
#include "src/format/csv/delimited.h"
#include "src/format/identify.h"
#include "src/format/json/json.h"
#include "src/format/text/pipeline.h"

static int open_arrow(cf_spool *input, const cf_source_options *options, cf_buf *report,
                      cf_reader **out, cf_error *err)
{
    if (options->type_count)
        return cf_fail(err, -EINVAL,
                       "Arrow keeps its own types; import it without --type, and change one with "
                       "colfs alter");
    if (options->null_count || options->skip)
        return cf_fail(err, -EINVAL, "--null and --skip are for text, and this is Arrow");
    return cf_arrow_open(input, options->directory, report, out, err);
}

static int check_options(const cf_source_options *options, cf_error *err)
{
    if ((options->delimiter | options->quote) & 0x80)
        return cf_fail(err, -EINVAL, "the delimiter and the quote must be ASCII characters");
    for (size_t i = 0; i < options->type_count; i++) {
        cf_type type = options->types[i].type;
        if (type.kind == CF_BLOB || cf_type_is_valueless(type))
            return cf_fail(err, -EINVAL, "column %s: text cannot be read as that --type",
                           options->types[i].column);
    }
    return options->name && !options->format ? cf_source_check_name(options->name, err) : 0;
}

/* Settles the options' format by the unpacked content, and refuses what is not a table. */
static int look_inside(cf_unpack *bytes, cf_source_format named, cf_source_options *options,
                       cf_error *err)
{
    uint8_t head[CF_IDENTIFY_BYTES];
    size_t len = 0;
    int rc = cf_unpack_read(bytes, head, sizeof head, &len, err);

    cf_unpack_rewind(bytes);
    if (rc < 0 || (rc = cf_identify_check(head, len, options, err)) < 0 || options->format)
        return rc;
    bool json = cf_identify_json(head, len);
    options->format = named ? named : json ? CF_SOURCE_JSONL : CF_SOURCE_CSV;
    if (json && options->header == CF_HEADER_FIRST &&
        (named == CF_SOURCE_CSV || named == CF_SOURCE_TSV))
        return cf_fail(err, -EINVAL,
                       "the file is JSON, despite its name; name it .jsonl or .json, or give "
                       "--format");
    return 0;
}

static int open_text(cf_spool *input, cf_source_name name, cf_source_options *options,
                     cf_buf *report, cf_reader **out, cf_error *err)
{
    cf_unpack *bytes;
    cf_charset *text;
    cf_records *records;

    int rc = cf_unpack_open(input, name.compression, &bytes, err);
    if (rc == 0)
        rc = look_inside(bytes, name.format, options, err);
    if (rc < 0) {
        cf_unpack_close(bytes);
        return rc;
    }
    if ((rc = cf_charset_open(bytes, options->encoding, true, &text, err)) < 0)
        return rc;
    if (options->format == CF_SOURCE_JSONL || options->format == CF_SOURCE_JSON)
        rc = cf_json_open(text, options, &records, err);
    else
        rc = cf_delimited_open(text, options, &records, err);
    return rc < 0 ? rc : cf_pipeline_open(records, options, 0, report, out, err);
}

int cf_source_open(cf_spool *input, const cf_source_options *given, cf_buf *report, cf_reader **out,
                   cf_error *err)
{
    cf_source_options options = *given;
    cf_source_name name = {0};
    uint8_t head[CF_ARROW_SNIFF_BYTES];
    size_t len = 0;

    *out = NULL;
    int rc = check_options(&options, err);
    if (rc < 0 || (rc = cf_spool_read(input, 0, head, sizeof head, &len, err)) < 0)
        return rc;
    if (options.name)
        cf_source_classify(options.name, &name);
    cf_compression found = cf_unpack_sniff(head, len);
    if (name.compression && !found)
        return cf_fail(err, -EINVAL,
                       "the file is truncated or not compressed, despite its name; fetch it "
                       "again, or drop the %s",
                       name.compression == CF_GZIP ? ".gz" : ".zst");
    name.compression = found;
    bool arrow = (options.format ? options.format : name.format) == CF_SOURCE_ARROW;
    if (arrow && found)
        return cf_fail(err, -EINVAL, "the file is compressed Arrow; unpack it first");
    if (arrow || cf_arrow_sniff(head, len))
        return open_arrow(input, &options, report, out, err);
    return open_text(input, name, &options, report, out, err);
}

int cf_source_column(cf_spool *input, const cf_field *existing, unsigned flags, cf_buf *report,
                     cf_reader **out, cf_error *err)
{
    cf_field field = existing ? *existing : (cf_field){.name = "column_1"};
    cf_schema target = {&field, 1, 1};
    cf_source_options options = {.format = CF_SOURCE_TEXT, .target = &target};
    cf_unpack *bytes;
    cf_charset *text;
    cf_records *records;

    *out = NULL;
    int rc = cf_unpack_open(input, CF_PLAIN, &bytes, err);
    if (rc == 0)
        rc = cf_charset_open(bytes, NULL, false, &text, err);
    if (rc == 0)
        rc = cf_delimited_column(text, field.name, &records, err);
    if (rc == 0)
        rc = cf_pipeline_open(records, &options, flags | CF_PIPELINE_COLUMN, report, out, err);
    return rc;
}
