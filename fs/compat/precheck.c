#include "fs/compat/precheck.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "fs/file/handle.h"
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

static int spool_of(cf_request *request, const char *text, size_t len, cf_spool **out)
{
    int rc = cf_spool_new(cf_store_folder(request->fs->store, CF_FOLDER_TMP), out, &request->err);

    if (rc == 0 && (rc = cf_spool_write(*out, 0, text, len, &request->err)) == 0)
        cf_spool_finish(*out);
    return rc;
}

/* Parses text as a column file. Only bad content fails. */
static int parse(cf_request *request, const char *text, size_t len, const cf_field *field)
{
    cf_error *err = &request->err;
    uint8_t kind = field->type.kind;
    cf_spool *spool = NULL;
    cf_reader *reader = NULL;
    cf_batch batch = {0};

    /* Only the whole of a column settles the order of day and month. */
    if ((kind == CF_DATE || kind == CF_TIMESTAMP || kind == CF_TIMESTAMPTZ) &&
        memchr(text, '/', len))
        return 0;
    int rc = spool_of(request, text, len, &spool);
    if (rc == 0)
        rc = cf_source_column(spool, field, 0, NULL, &reader, err);
    while (rc >= 0 && (rc = reader->next(reader, &batch, err)) != CF_READ_END)
        ;
    cf_reader_close(reader);
    cf_batch_free(&batch);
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
    rc = parse(request, text + from, precheck->parsed - from, &precheck->field);
    /* From the start, the message has the right line. */
    return rc < 0 && from ? parse(request, text, precheck->parsed, &precheck->field) : rc;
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
                           "line %" PRIu64 ": the %s has only %" PRIu64
                           " row%s; write one line for each%s",
                           precheck->rows + 1, precheck->in_view ? "view" : "dataset",
                           precheck->rows, cf_plural(precheck->rows),
                           precheck->in_view ? "" : ", or add rows with >> to its .csv file");
    }
    if (cf_type_is_valueless(precheck->field.type) || offset >= TRIED_BYTES)
        return 0;
    return try_lines(request, precheck, all);
}

/* Whether bytes of a file with this name, or of a column for NULL, are whole records. */
static bool are_records(const char *name, const char *text, size_t len)
{
    cf_source_name parts = {.format = CF_SOURCE_TEXT};

    if (name && !cf_source_classify(name, &parts))
        return false;
    const cf_format *format = cf_format_of(parts.format);
    return parts.compression == CF_PLAIN && format && format->by_line && len > 0 &&
           len <= TRIED_BYTES && text[len - 1] == '\n' && count_of('"', text, len) % 2 == 0 &&
           !memchr(text, '\0', len);
}

/* NULL unless the dataset has columns, and no blob column among them. */
static cf_snapshot *open_plain(cf_request *request, const char *dataset)
{
    cf_snapshot *snapshot;

    if (cf_snapshot_open(request->fs->store, dataset, 0, &snapshot, NULL) < 0)
        return NULL;
    const cf_schema *schema = cf_snapshot_schema(snapshot);
    if (schema->count > 0 && !cf_schema_has_blobs(schema))
        return snapshot;
    cf_snapshot_close(snapshot);
    return NULL;
}

static int try_append(cf_request *request, const char *dataset, const cf_source_options *options,
                      const char *text, size_t len)
{
    cf_spool *spool = NULL;
    cf_import *import = NULL;

    int rc = spool_of(request, text, len, &spool);
    cf_import_spec spec = {CF_WRITE_APPEND, spool, .options = *options};
    if (rc == 0)
        rc = cf_import_prepare(request->fs->store, dataset, &spec, &import, &request->err);
    cf_import_free(import);
    cf_spool_free(spool);
    return rc == -EINVAL ? rc : 0;
}

int cf_precheck_append(cf_request *request, const char *dataset, const char *name,
                       const void *bytes, size_t len)
{
    cf_source_options options = cf_parser_options(request->fs, name, CF_WRITE_APPEND);
    cf_snapshot *snapshot = are_records(name, bytes, len) ? open_plain(request, dataset) : NULL;

    if (!snapshot)
        return 0;
    cf_snapshot_close(snapshot);
    int rc = try_append(request, dataset, &options, bytes, len);
    cf_error first = request->err;
    /* Later rows may settle the order of day and month either way. */
    while (rc < 0 && options.date_order < CF_DATES_MDY) {
        options.date_order++;
        rc = try_append(request, dataset, &options, bytes, len);
    }
    request->err = first;
    return rc;
}

static bool looks_like_a_row(const cf_schema *header, const cf_schema *stored)
{
    for (size_t i = 0; i < header->count; i++)
        if (cf_schema_find(stored, header->fields[i].name))
            return false;
    return header->count == stored->count;
}

int cf_precheck_header(cf_request *request, const char *dataset, const char *name,
                       const void *bytes, size_t len)
{
    cf_source_options options = cf_parser_options(request->fs, name, CF_WRITE_REPLACE);
    const char *end = memchr(bytes, '\n', len);
    cf_spool *spool = NULL;
    cf_reader *reader = NULL;
    cf_buf report = {0};

    len = end ? (size_t)(end - (const char *)bytes) + 1 : 0;
    bool has_header = are_records(name, bytes, len) && *(const char *)bytes != '{';
    cf_snapshot *snapshot = has_header ? open_plain(request, dataset) : NULL;
    bool is_row = snapshot && spool_of(request, bytes, len, &spool) == 0 &&
                  cf_source_open(spool, &options, &report, &reader, NULL) == 0 &&
                  looks_like_a_row(reader->schema, cf_snapshot_schema(snapshot));
    cf_reader_close(reader);
    cf_buf_free(&report);
    cf_spool_free(spool);
    cf_snapshot_close(snapshot);
    if (!is_row)
        return 0;
    return cf_fail(&request->err, -EINVAL,
                   "%s: after `rm %s` this line would replace the dataset as its header, but it "
                   "looks like a row; write it with > to replace, or with >> again to append",
                   dataset, name);
}

int cf_precheck_compressing(cf_request *request, const char *dataset, const char *name)
{
    cf_source_name parts;

    if (!cf_source_classify(name, &parts) || parts.compression == CF_PLAIN ||
        !cf_handles_read_table(request->fs, cf_process_of(request->thread), dataset))
        return 0;
    return cf_fail(&request->err, -EINVAL,
                   "%s would be imported over the table that it is a copy of; write it outside the "
                   "mount",
                   name);
}
