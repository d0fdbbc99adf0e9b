/* Settles a file's format, and hands the file to that format's reader. */
#include "src/format/source.h"

#include <errno.h>
#include <string.h>

#include "src/format/identify.h"
#include "src/format/text/pipeline.h"
#include "src/format/text/unpack.h"

static int check_options(const cf_source_options *options, cf_error *err)
{
    if ((options->delimiter | options->quote | options->comment) & 0x80)
        return cf_fail(err, -EINVAL, "the delimiter and the quote must be ASCII characters");
    for (size_t i = 0; i < options->type_count; i++) {
        cf_type type = options->types[i].type;
        if (type.kind == CF_BLOB || cf_type_is_valueless(type))
            return cf_fail(err, -EINVAL, "column %s: text cannot be read as that --type",
                           options->types[i].column);
    }
    return options->name && !options->format ? cf_source_check_name(options->name, err) : 0;
}

static int check_typed(const cf_format *format, const cf_source_options *options, cf_error *err)
{
    if (options->type_count)
        return cf_fail(err, -EINVAL,
                       "%s keeps its own types; import it without --type, and change one with "
                       "colfs alter",
                       format->title);
    if (options->null_count || options->skip)
        return cf_fail(err, -EINVAL, "--null and --skip are for text, and this is %s",
                       format->title);
    return 0;
}

static int refuse_packed(const cf_format *format, cf_error *err)
{
    return cf_fail(err, -EINVAL, "the file is compressed %s; unpack it first", format->title);
}

/* Settles the options' format by the unpacked content, and refuses what is not a table. */
static int look_inside(cf_spool *input, cf_source_name name, cf_source_options *options,
                       cf_error *err)
{
    uint8_t head[CF_FORMAT_HEAD_BYTES];
    cf_unpack *bytes;
    size_t len = 0;

    int rc = cf_unpack_open(input, name.compression, &bytes, err);
    if (rc == 0)
        rc = cf_unpack_read(bytes, head, sizeof head, &len, err);
    if (rc == 0 && cf_unpack_member(bytes)) {
        cf_source_classify(cf_unpack_member(bytes), &name);
        rc = cf_source_check_name(cf_unpack_member(bytes), err);
    }
    cf_unpack_close(bytes);
    const cf_format *inner = cf_format_recognise(head, len);
    if (rc == 0 && inner && inner->typed)
        return refuse_packed(inner, err);
    if (rc < 0 || (rc = cf_identify_check(head, len, options, err)) < 0 || options->format)
        return rc;
    options->format = name.format ? name.format : inner ? inner->id : CF_SOURCE_CSV;
    if (cf_format_of(options->format)->typed)
        return refuse_packed(cf_format_of(options->format), err);
    if (inner && options->header == CF_HEADER_FIRST &&
        (name.format == CF_SOURCE_CSV || name.format == CF_SOURCE_TSV))
        return cf_fail(err, -EINVAL,
                       "the file is JSON, despite its name; name it .jsonl or .json, or give "
                       "--format");
    return 0;
}

int cf_source_open(cf_spool *input, const cf_source_options *given, cf_buf *report, cf_reader **out,
                   cf_error *err)
{
    cf_source_options options = *given;
    cf_source_name name = {0};
    uint8_t head[CF_FORMAT_HEAD_BYTES];
    size_t len = 0;

    *out = NULL;
    int rc = check_options(&options, err);
    if (rc < 0 || (rc = cf_spool_read(input, 0, head, sizeof head, &len, err)) < 0)
        return rc;
    if (options.name)
        cf_source_classify(options.name, &name);
    cf_compression found = cf_identify_packing(head, len);
    if (name.compression && !found)
        return cf_fail(err, -EINVAL,
                       "the file is truncated or not compressed, despite its name; fetch it "
                       "again, or drop the .%s",
                       cf_packing_of(name.compression)->suffix);
    name.compression = found;
    const cf_format *format = cf_format_recognise(head, len);
    if (!format || !format->typed)
        format = cf_format_of(options.format ? options.format : name.format);
    if (format && format->typed) {
        if (found)
            return refuse_packed(format, err);
        options.format = format->id;
        rc = check_typed(format, &options, err);
    } else {
        rc = look_inside(input, name, &options, err);
    }
    if (rc < 0)
        return rc;
    format = cf_format_of(options.format);
    if (options.found)
        *options.found = format;
    return format->open(input, &options, report, out, err);
}

int cf_source_line(cf_spool *input, const cf_source_options *given, uint64_t row, uint64_t *line,
                   cf_error *err)
{
    cf_source_options options = *given;
    const cf_format *format = NULL;
    cf_buf report = {0};
    cf_reader *reader;

    *line = 0;
    options.found = &format;
    int rc = cf_source_open(input, &options, &report, &reader, err);
    if (rc == 0 && !format->typed)
        rc = cf_pipeline_line(reader, row, line, err);
    cf_reader_close(reader);
    cf_buf_free(&report);
    return rc;
}

/* The saved form is the date order, the decimal mark, and each null with a NUL after it. */
int cf_source_options_save(const cf_source_options *options, cf_buf *out)
{
    uint8_t head[] = {(uint8_t)options->date_order, (uint8_t)options->point};

    if (options->date_order || options->point || options->null_count)
        cf_buf_add(out, head, sizeof head);
    for (size_t i = 0; i < options->null_count; i++)
        cf_buf_add(out, options->nulls[i], strlen(options->nulls[i]) + 1);
    return out->failed ? -ENOMEM : 0;
}

int cf_source_options_restore(cf_source_options *options, cf_bytes saved, cf_buf *memory)
{
    size_t count = 0;

    if (saved.left == 0)
        return 0;
    if (saved.left < 2 || (saved.left > 2 && saved.at[saved.left - 1] != 0))
        return -EBADMSG;
    uint8_t order = cf_bytes_byte(&saved), point = cf_bytes_byte(&saved);
    if (order > CF_DATES_MDY || (point && point != '.' && point != ','))
        return -EBADMSG;
    if (!options->date_order)
        options->date_order = (cf_date_order)order;
    if (!options->point)
        options->point = (char)point;
    for (size_t i = 0; i < saved.left; i++)
        count += saved.at[i] == 0;
    if (options->null_count || count == 0)
        return 0;
    if (cf_buf_reserve(memory, count * sizeof(char *) + saved.left) < 0)
        return -ENOMEM;
    const char **nulls = (const char **)memory->data;
    const char *text = memcpy(nulls + count, saved.at, saved.left);
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
        nulls[i] = text;
    options->nulls = nulls;
    options->null_count = count;
    return 0;
}
