/* The public functions that read rows. */
#include <errno.h>
#include <stdlib.h>

#include "src/api/dataset.h"
#include "src/api/floats.h"
#include "src/api/take.h"
#include "src/query/scan.h"
#include "src/query/split.h"
#include "src/query/stats/summary.h"

/* What one call holds. Zeroed, it is empty. */
typedef struct reading {
    cf_api_rows rows;
    cf_view *view;
    cf_reader *reader;
    cf_buf text;
    size_t splits; /* that `text` holds */
    cf_error err;
} reading;

static int open_view(reading *call, colfs_dataset *dataset, const colfs_read_options *given)
{
    const colfs_read_options *options = &call->rows.options;
    cf_buf notes = {0};
    int rc = cf_api_rows_read(given, &call->rows, &call->err);

    if (rc == 0)
        rc = cf_view_of(dataset->snapshot, &call->rows.spec, &call->view, &call->err);
    if (rc == 0 && options->note && (rc = cf_view_notes(call->view, &notes, &call->err)) == 0)
        cf_call_tell(&notes, options->note, options->context);
    cf_buf_free(&notes);
    return rc;
}

/* Takes the call's reader and its owner, also on failure. */
static int export_rows(reading *call, cf_export_owner owner, struct ArrowArrayStream *out)
{
    int rc = call->rows.options.flags & COLFS_READ_FLOATS
                 ? cf_floats_wrap(&call->reader, &call->err)
                 : 0;

    if (rc == 0)
        return cf_export_stream(call->reader, owner, out, &call->err);
    owner.close(owner.handle);
    return rc;
}

static int end(reading *call, int rc, colfs_error *error)
{
    cf_view_close(call->view);
    cf_api_rows_free(&call->rows);
    cf_buf_free(&call->text);
    return cf_call_end(rc, &call->err, error);
}

int colfs_schema(colfs_dataset *dataset, const colfs_read_options *options, struct ArrowSchema *out,
                 colfs_error *error)
{
    reading call = {0};
    cf_schema floats = {0};
    int rc = open_view(&call, dataset, options);
    bool convert = call.rows.options.flags & COLFS_READ_FLOATS;

    *out = (struct ArrowSchema){0};
    if (rc == 0 && convert)
        rc = cf_check(&call.err, cf_floats_schema(cf_view_schema(call.view), &floats));
    if (rc == 0)
        rc = cf_export_schema(convert ? &floats : cf_view_schema(call.view), out, &call.err);
    cf_schema_free(&floats);
    return end(&call, rc, error);
}

int colfs_count(colfs_dataset *dataset, const colfs_read_options *options, uint64_t *rows,
                colfs_error *error)
{
    reading call = {0};
    int rc = open_view(&call, dataset, options);

    *rows = 0;
    if (rc == 0)
        rc = cf_view_count(call.view, rows, &call.err);
    return end(&call, rc, error);
}

int colfs_stats(colfs_dataset *dataset, const colfs_read_options *options, char **json,
                colfs_error *error)
{
    reading call = {0};
    int rc = open_view(&call, dataset, options);

    if (rc == 0)
        rc = cf_view_summary_json(call.view, &call.text, &call.err);
    return end(&call, cf_call_give_text(rc, &call.text, json, &call.err), error);
}

int colfs_scan(colfs_dataset *dataset, const colfs_read_options *options,
               struct ArrowArrayStream *out, colfs_error *error)
{
    reading call = {0};
    int rc = open_view(&call, dataset, options);

    *out = (struct ArrowArrayStream){0};
    if (rc == 0)
        rc = cf_scan_open(call.view, &(cf_scan_options){.batch_rows = call.rows.options.batch_rows},
                          &call.reader, &call.err);
    if (rc == 0)
        rc = export_rows(&call, cf_api_hold(dataset), out);
    return end(&call, rc, error);
}

int colfs_take(colfs_dataset *dataset, const colfs_read_options *options, const uint64_t *rows,
               size_t count, struct ArrowArrayStream *out, colfs_error *error)
{
    reading call = {0};
    int rc = open_view(&call, dataset, options);

    *out = (struct ArrowArrayStream){0};
    if (rc == 0)
        rc = cf_take_open(call.view, rows, count, call.rows.options.batch_rows, &call.reader,
                          &call.err);
    if (rc == 0)
        rc = export_rows(&call, cf_api_hold(dataset), out);
    return end(&call, rc, error);
}

static int add_split(void *context, cf_bytes split, cf_error *err)
{
    reading *call = context;

    call->splits++;
    return cf_check(err, cf_buf_sized(&call->text, split.at, split.left));
}

int colfs_split(colfs_dataset *dataset, const colfs_read_options *options, uint64_t rows,
                colfs_bytes **splits, size_t *count, colfs_error *error)
{
    reading call = {0};
    int rc = open_view(&call, dataset, options);

    *splits = NULL;
    if (rc == 0)
        rc = cf_view_split(call.view, rows, add_split, &call, &call.err);
    if (rc == 0)
        rc = cf_call_list(&call.text, call.splits, splits, &call.err);
    *count = rc < 0 ? 0 : call.splits;
    return end(&call, rc, error);
}

int colfs_split_size(const colfs_bytes *split, uint64_t *rows, uint64_t *bytes, colfs_error *error)
{
    cf_error err = {0};
    cf_split_size size = {0};
    int rc = cf_split_measure(cf_bytes_of(split->data, split->size), &size, &err);

    *rows = size.rows;
    *bytes = size.bytes;
    return cf_call_end(rc, &err, error);
}

static void close_store(void *store)
{
    cf_store_close(store);
}

int colfs_scan_split(const char *path, const colfs_read_options *options, const colfs_bytes *split,
                     struct ArrowArrayStream *out, colfs_error *error)
{
    reading call = {0};
    cf_location location;
    cf_store *store = NULL;
    int rc = cf_api_rows_read(options, &call.rows, &call.err);

    *out = (struct ArrowArrayStream){0};
    if (rc == 0)
        rc = cf_call_store(path, CF_STORE_FILES_ONLY | CF_STORE_READ_ONLY, &location, &store,
                           &call.err);
    if (rc == 0)
        rc = cf_split_open(store, cf_bytes_of(split->data, split->size),
                           call.rows.options.batch_rows, &call.reader, &call.err);
    if (rc == 0)
        rc = export_rows(&call, (cf_export_owner){store, close_store}, out);
    else
        cf_store_close(store);
    return end(&call, rc, error);
}
