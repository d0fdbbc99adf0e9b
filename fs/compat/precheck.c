#include "fs/compat/precheck.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "fs/file/parser.h"
#include "src/format/report.h"

#define TRIED_BYTES (16U << 10)

size_t cf_other_columns(const cf_snapshot *snapshot, const char *column)
{
    const cf_schema *schema = cf_snapshot_schema(snapshot);

    return schema->count - (cf_schema_find(schema, column) != NULL);
}

void cf_precheck_start(cf_precheck *precheck, const cf_snapshot *snapshot, const char *column)
{
    const cf_schema *schema = cf_snapshot_schema(snapshot);
    const cf_field *field = cf_schema_find(schema, column);

    *precheck = (cf_precheck){0};
    /* Beside a blob column, a write may add rows. */
    if (cf_other_columns(snapshot, column) > 0 && !cf_schema_has_blobs(schema))
        precheck->rows = cf_snapshot_version(snapshot)->rows;
    if (field && field->type.kind != CF_STRING)
        precheck->field = *field;
}

static uint64_t count_of(char wanted, const char *text, size_t len)
{
    uint64_t count = 0;

    for (const char *end = text + len; (text = memchr(text, wanted, end - text)); text++)
        count++;
    return count;
}

/* Parses text as a column file of `field`, or else with `options`. Only bad content fails. */
static int parse(cf_request *request, const char *text, size_t len, const cf_field *field,
                 const cf_source_options *options)
{
    cf_error *err = &request->err;
    cf_spool *spool = NULL;
    cf_reader *reader = NULL;
    cf_batch batch = {0};
    cf_buf report = {0};

    /* Only the whole of a column settles the order of day and month. */
    if (memchr(text, '/', len))
        return 0;
    int rc = cf_spool_new(cf_store_folder(request->fs->store, CF_FOLDER_TMP), &spool, err);
    if (rc < 0 || (rc = cf_spool_write(spool, 0, text, len, err)) < 0)
        goto out;
    cf_spool_finish(spool);
    rc = field ? cf_source_column(spool, field, 0, NULL, &reader, err)
               : cf_source_open(spool, options, &report, &reader, err);
    while (rc >= 0 && (rc = reader->next(reader, &batch, err)) != CF_READ_END)
        ;
out:
    cf_reader_close(reader);
    cf_batch_free(&batch);
    cf_buf_free(&report);
    cf_spool_free(spool);
    return rc == -EINVAL ? rc : 0;
}

static int try_lines(cf_request *request, cf_precheck *precheck, cf_spool *all)
{
    char text[TRIED_BYTES];
    size_t got, from = precheck->parsed;

    int rc = cf_spool_peek(all, 0, text, sizeof text, &got, &request->err);
    const char *last = rc == 0 ? memrchr(text + from, '\n', got - from) : NULL;
    if (!last)
        return rc;
    precheck->parsed = (size_t)(last - text) + 1;
    rc = parse(request, text + from, precheck->parsed - from, &precheck->field, NULL);
    /* From the start, the message has the right line. */
    return rc < 0 && from ? parse(request, text, precheck->parsed, &precheck->field, NULL) : rc;
}

/* Whether text starts with a byte-order mark of UTF-16, in which a byte 0x0A need not end a line.
 */
static bool starts_utf16(const void *bytes)
{
    return *(const uint8_t *)bytes >= 0xFE;
}

int cf_precheck_column(cf_request *request, cf_precheck *precheck, cf_spool *all, uint64_t offset,
                       const void *bytes, size_t len)
{
    const char *text = bytes;

    if (offset != precheck->size || (offset == 0 && len && starts_utf16(bytes)))
        *precheck = (cf_precheck){0};
    precheck->size += len;
    if (precheck->rows && len) {
        precheck->lines += count_of('\n', text, len);
        if (precheck->lines + (text[len - 1] != '\n') > precheck->rows)
            return cf_fail(&request->err, -EINVAL,
                           "line %" PRIu64 ": the dataset has only %" PRIu64
                           " row%s; write one line for each, or add rows with >> to its .csv file",
                           precheck->rows + 1, precheck->rows, cf_plural(precheck->rows));
    }
    if (cf_type_is_valueless(precheck->field.type) || offset >= TRIED_BYTES)
        return 0;
    return try_lines(request, precheck, all);
}

int cf_precheck_append(cf_request *request, const char *dataset, const char *name,
                       const void *bytes, size_t len)
{
    cf_source_options options = cf_parser_options(request->fs->store, name, CF_WRITE_APPEND);
    cf_source_name parts = {.format = CF_SOURCE_TEXT};
    const char *text = bytes;
    cf_snapshot *snapshot;

    if (name && !cf_source_classify(name, &parts))
        return 0;
    /* The bytes must be whole records. */
    if (parts.compression != CF_PLAIN || parts.format == CF_SOURCE_JSON ||
        parts.format == CF_SOURCE_ARROW || len == 0 || len > TRIED_BYTES || text[len - 1] != '\n' ||
        count_of('"', text, len) % 2 != 0 || memchr(text, '\0', len))
        return 0;
    if (cf_snapshot_open(request->fs->store, dataset, 0, &snapshot, NULL) < 0)
        return 0;
    options.target = cf_snapshot_schema(snapshot);
    bool plain = options.target->count > 0 && !cf_schema_has_blobs(options.target);
    int rc = plain ? parse(request, text, len, NULL, &options) : 0;
    cf_snapshot_close(snapshot);
    return rc < 0 ? cf_fail_in(&request->err, rc, "%s", dataset) : 0;
}
