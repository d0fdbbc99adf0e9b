/* The public functions that write. */
#include <errno.h>
#include <string.h>

#include "src/api/call.h"
#include "src/api/ingest.h"
#include "src/dataset/import.h"

/* What one call holds. Zeroed, it is empty. */
typedef struct writing {
    colfs_write_options options;
    cf_write_mode mode;
    cf_location location;
    cf_store *store;
    cf_reader *reader;
    cf_stage *stage;
    cf_buf report;
    cf_error err;
} writing;

static int read_options(writing *call, const colfs_write_options *given)
{
    static const cf_write_mode modes[] = {[COLFS_CREATE] = CF_WRITE_CREATE,
                                          [COLFS_APPEND] = CF_WRITE_APPEND,
                                          [COLFS_OVERWRITE] = CF_WRITE_REPLACE};
    int rc = cf_call_options(given, &call->options, sizeof call->options, &call->err);

    if (rc < 0)
        return rc;
    if (call->options.mode >= CF_COUNT(modes))
        return cf_fail(&call->err, -ENOTSUP, "unknown mode %u", call->options.mode);
    if (call->options.flags)
        return cf_fail(&call->err, -ENOTSUP, "unknown flags %#x", call->options.flags);
    call->mode = modes[call->options.mode];
    return 0;
}

static int open_store(writing *call, const char *path, unsigned flags)
{
    return cf_call_store(path, flags, &call->location, &call->store, &call->err);
}

/* The schema is read first, so that rows that cannot be stored leave no empty store behind. */
static int open_rows(writing *call, const char *path, const colfs_write_options *options,
                     struct ArrowArrayStream *rows, unsigned store_flags)
{
    int rc = read_options(call, options);

    if (rc < 0)
        return rc;
    rc = cf_ingest_open(rows, call->options.renamed ? &call->report : NULL, &call->reader,
                        &call->err);
    return rc < 0 ? cf_fail_in(&call->err, rc, "%s", path) : open_store(call, path, store_flags);
}

static void tell_renames(writing *call)
{
    char *rest = (char *)call->report.data;

    for (char *line; (line = strsep(&rest, "\n")) && *line;)
        call->options.renamed(call->options.context, line);
}

static int end(writing *call, int rc, struct ArrowArrayStream *rows, colfs_error *error)
{
    if (rc == 0 && call->report.len)
        tell_renames(call);
    cf_stage_free(call->stage);
    cf_reader_close(call->reader);
    if (rows && rows->release)
        rows->release(rows);
    cf_store_close(call->store);
    cf_buf_free(&call->report);
    return cf_call_end(rc, &call->err, error);
}

int colfs_write(const char *path, const colfs_write_options *options, struct ArrowArrayStream *rows,
                colfs_error *error)
{
    writing call = {0};
    int rc = open_rows(&call, path, options, rows, CF_STORE_CREATE);

    cf_change change = cf_change_begin(call.store, call.location.dataset, CF_TXN_DURABLE);
    if (rc == 0)
        rc = cf_change_write_table(&change,
                                   &(cf_import_spec){call.mode, .batches = call.reader,
                                                     .report = (const char *)call.report.data},
                                   &call.err);
    rc = cf_change_commit(&change, rc, &call.err);
    return end(&call, rc, rows, error);
}

int colfs_prepare(const char *path, char **worker_path, colfs_error *error)
{
    writing call = {0};
    int rc = open_store(&call, path, CF_STORE_CREATE);

    *worker_path = NULL;
    if (rc == 0)
        rc = cf_call_path(call.store, call.location.dataset, worker_path, &call.err);
    return end(&call, rc, NULL, error);
}

static int save_part(writing *call, colfs_bytes **part)
{
    cf_buf saved = {0}, items = {0};
    int rc = cf_stage_save(call->stage, &saved, &call->err);

    if (rc == 0) {
        cf_buf_sized(&items, saved.data, saved.len);
        rc = cf_call_list(&items, 1, part, &call->err);
    }
    cf_buf_free(&saved);
    cf_buf_free(&items);
    return rc;
}

int colfs_stage(const char *path, const colfs_write_options *options, struct ArrowArrayStream *rows,
                colfs_bytes **part, colfs_error *error)
{
    writing call = {0};
    int rc = open_rows(&call, path, options, rows, CF_STORE_FILES_ONLY);

    *part = NULL;
    if (rc == 0)
        rc = cf_stage_new(call.store, 0, &call.stage, &call.err);
    if (rc == 0)
        rc = cf_fail_in(&call.err, cf_stage_read(call.stage, call.reader, &call.err), "%s",
                        call.location.dataset);
    if (rc == 0)
        rc = save_part(&call, part);
    return end(&call, rc, rows, error);
}

int colfs_commit(const char *path, const colfs_write_options *options, const colfs_bytes *parts,
                 size_t count, colfs_error *error)
{
    writing call = {0};
    int rc = read_options(&call, options);

    if (rc == 0 && count == 0)
        rc = cf_fail(&call.err, -EINVAL, "%s: a commit needs a part, if only an empty one", path);
    if (rc == 0)
        rc = open_store(&call, path, 0);
    if (rc == 0)
        rc = cf_stage_new(call.store, 0, &call.stage, &call.err);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        rc = cf_stage_load(call.stage, cf_bytes_of(parts[i].data, parts[i].size), &call.err);
        cf_fail_in(&call.err, rc, "%s: part %zu", call.location.dataset, i + 1);
    }
    cf_change change = cf_change_begin(call.store, call.location.dataset, CF_TXN_DURABLE);
    if (rc == 0)
        rc = cf_change_write_table(&change, &(cf_import_spec){call.mode, .staged = call.stage},
                                   &call.err);
    rc = cf_change_commit(&change, rc, &call.err);
    return end(&call, rc, NULL, error);
}

int colfs_discard(const char *path, const colfs_bytes *parts, size_t count, colfs_error *error)
{
    writing call = {0};
    int rc = open_store(&call, path, CF_STORE_FILES_ONLY);

    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = cf_stage_discard(call.store, cf_bytes_of(parts[i].data, parts[i].size), &call.err);
    return end(&call, rc, NULL, error);
}
