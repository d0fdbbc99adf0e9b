/* Stacks the layers that text needs: unpacking, its encoding, its records, their conversion. */
#include "src/format/text/open.h"

#include "src/format/csv/delimited.h"
#include "src/format/identify.h"
#include "src/format/json/json.h"
#include "src/format/text/pipeline.h"

static int open_text(cf_spool *input, const char *encoding, bool table, cf_charset **out,
                     cf_error *err)
{
    uint8_t head[CF_FORMAT_HEAD_BYTES];
    cf_unpack *bytes;
    size_t len = 0;

    int rc = table ? cf_spool_read(input, 0, head, sizeof head, &len, err) : 0;
    if (rc == 0)
        rc = cf_unpack_open(input, cf_identify_packing(head, len), &bytes, err);
    return rc < 0 ? rc : cf_charset_open(bytes, encoding, table, out, err);
}

int cf_text_open_delimited(cf_spool *input, const cf_source_options *options, cf_buf *report,
                           cf_reader **out, cf_error *err)
{
    cf_charset *text;
    cf_records *records;

    int rc = open_text(input, options->encoding, true, &text, err);
    if (rc == 0)
        rc = cf_delimited_open(text, options, &records, err);
    return rc < 0 ? rc : cf_pipeline_open(records, options, 0, report, out, err);
}

int cf_text_open_json(cf_spool *input, const cf_source_options *options, cf_buf *report,
                      cf_reader **out, cf_error *err)
{
    cf_charset *text;
    cf_records *records;

    int rc = open_text(input, options->encoding, true, &text, err);
    if (rc == 0)
        rc = cf_json_open(text, options, &records, err);
    return rc < 0 ? rc : cf_pipeline_open(records, options, 0, report, out, err);
}

int cf_source_column(cf_spool *input, const cf_field *existing, unsigned flags, cf_buf *report,
                     cf_reader **out, cf_error *err)
{
    cf_field field = existing ? *existing : (cf_field){.name = "column_1"};
    cf_schema target = {&field, 1, 1};
    cf_source_options options = {
        .format = CF_SOURCE_TEXT, .target = &target, .nested = flags & CF_COLUMN_NESTED};
    cf_charset *text;
    cf_records *records;

    *out = NULL;
    int rc = open_text(input, NULL, false, &text, err);
    if (rc == 0)
        rc = cf_delimited_column(text, field.name, &records, err);
    if (rc == 0)
        rc = cf_pipeline_open(records, &options, flags | CF_PIPELINE_COLUMN, report, out, err);
    return rc;
}
