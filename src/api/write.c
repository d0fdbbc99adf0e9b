/* The public functions that write tables. */
#include <errno.h>

#include "src/api/ingest.h"
#include "src/api/writing.h"
#include "src/dataset/import.h"

/* A call that reads a stream, or stages rows. Zeroed, it is empty. */
typedef struct table_call {
    cf_writing writing;
    cf_reader *reader;
    cf_stage *stage;
    cf_buf renames;
} table_call;

/* Fills in all but where the rows come from. */
static int read_spec(cf_writing *call, cf_import_spec *out)
{
    static const cf_write_mode modes[] = {[COLFS_CREATE] = CF_WRITE_CREATE,
                                          [COLFS_APPEND] = CF_WRITE_APPEND,
                                          [COLFS_OVERWRITE] = CF_WRITE_REPLACE,
                                          [COLFS_MERGE] = CF_WRITE_MERGE,
                                          [COLFS_COLUMNS] = CF_WRITE_COLUMNS};
    const colfs_write_options *options = &call->options;
    bool merge = options->mode == COLFS_MERGE;

    *out = (cf_import_spec){.mode = modes[options->mode],
                            .key = options->key,
                            .key_count = options->key_count,
                            .update_only = options->flags & COLFS_UPDATE_ONLY,
                            .strict = options->flags & COLFS_STRICT,
                            .replaced = options->replace ? &call->rows.spec : NULL};
    if (merge != (options->key_count > 0) || (out->update_only && !merge))
        return cf_fail(&call->err, -EINVAL,
                       "a merge needs a key, and only a merge takes one or can be update-only");
    if (out->replaced && options->mode != COLFS_APPEND)
        return cf_fail(&call->err, -EINVAL, "only an append can replace some rows");
    if (out->strict && !merge && options->mode != COLFS_APPEND)
        return cf_fail(&call->err, -EINVAL, "only an append or a merge can be strict");
    return out->replaced ? cf_api_rows_read(options->replace, &call->rows, &call->err) : 0;
}

/* The schema is read first, so that rows that cannot be stored leave no empty store behind. */
static int open_rows(table_call *call, const char *path, struct ArrowArrayStream *rows,
                     unsigned store_flags)
{
    cf_error *err = &call->writing.err;
    int rc = cf_ingest_open(rows, call->writing.options.renamed ? &call->renames : NULL,
                            &call->reader, err);

    return rc < 0 ? cf_fail_in(err, rc, "%s", path)
                  : cf_writing_open(&call->writing, path, store_flags);
}

static int end(table_call *call, int rc, struct ArrowArrayStream *rows, colfs_error *error)
{
    cf_writing *writing = &call->writing;

    rc = cf_writing_commit(writing, rc);
    if (rc == 0)
        cf_call_tell(&call->renames, writing->options.renamed, writing->options.context);
    cf_stage_free(call->stage);
    cf_reader_close(call->reader);
    if (rows && rows->release)
        rows->release(rows);
    cf_buf_free(&call->renames);
    return cf_writing_end(writing, rc, error);
}

int colfs_write(const char *path, const colfs_write_options *options, struct ArrowArrayStream *rows,
                colfs_error *error)
{
    table_call call = {0};
    cf_import_spec spec = {0};
    int rc = cf_writing_options(&call.writing, options);

    if (rc == 0 && (rc = read_spec(&call.writing, &spec)) == 0)
        rc = open_rows(&call, path, rows, spec.mode == CF_WRITE_COLUMNS ? 0 : CF_STORE_CREATE);
    spec.batches = call.reader;
    spec.report = (const char *)call.renames.data;
    if (rc == 0)
        rc = cf_change_write_table(&call.writing.change, &spec, &call.writing.err);
    return end(&call, rc, rows, error);
}

int colfs_prepare(const char *path, char **worker_path, colfs_error *error)
{
    cf_writing call = {0};
    int rc = cf_writing_open(&call, path, CF_STORE_CREATE);

    *worker_path = NULL;
    if (rc == 0)
        rc = cf_call_path(call.store, call.location.dataset, worker_path, &call.err);
    return cf_writing_end(&call, rc, error);
}

static int save_part(cf_stage *stage, colfs_bytes **part, cf_error *err)
{
    cf_buf saved = {0}, items = {0};
    int rc = cf_stage_save(stage, &saved, err);

    if (rc == 0) {
        cf_buf_sized(&items, saved.data, saved.len);
        rc = cf_call_list(&items, 1, part, err);
    }
    cf_buf_free(&saved);
    cf_buf_free(&items);
    return rc;
}

int colfs_stage(const char *path, const colfs_write_options *options, struct ArrowArrayStream *rows,
                colfs_bytes **part, colfs_error *error)
{
    table_call call = {0};
    cf_error *err = &call.writing.err;
    int rc = cf_writing_options(&call.writing, options);

    *part = NULL;
    if (rc == 0)
        rc = open_rows(&call, path, rows, CF_STORE_FILES_ONLY);
    if (rc == 0)
        rc = cf_stage_new(call.writing.store, 0, &call.stage, err);
    if (rc == 0)
        rc = cf_fail_in(err, cf_stage_read(call.stage, call.reader, err), "%s",
                        call.writing.location.dataset);
    if (rc == 0)
        rc = save_part(call.stage, part, err);
    return end(&call, rc, rows, error);
}

int colfs_commit(const char *path, const colfs_write_options *options, const colfs_bytes *parts,
                 size_t count, colfs_error *error)
{
    table_call call = {0};
    cf_error *err = &call.writing.err;
    cf_import_spec spec = {0};
    int rc = cf_writing_options(&call.writing, options);

    if (rc == 0 && count == 0)
        rc = cf_fail(err, -EINVAL, "%s: a commit needs a part, if only an empty one", path);
    if (rc == 0 && call.writing.options.mode > COLFS_OVERWRITE)
        rc = cf_fail(err, -ENOTSUP, "%s: parts can only create, append or overwrite", path);
    if (rc == 0 && (rc = read_spec(&call.writing, &spec)) == 0)
        rc = cf_writing_open(&call.writing, path, 0);
    if (rc == 0)
        rc = cf_stage_new(call.writing.store, 0, &call.stage, err);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        rc = cf_stage_load(call.stage, cf_bytes_of(parts[i].data, parts[i].size), err);
        cf_fail_in(err, rc, "%s: part %zu", call.writing.location.dataset, i + 1);
    }
    spec.staged = call.stage;
    if (rc == 0)
        rc = cf_change_write_table(&call.writing.change, &spec, err);
    return end(&call, rc, NULL, error);
}

int colfs_discard(const char *path, const colfs_bytes *parts, size_t count, colfs_error *error)
{
    cf_writing call = {0};
    int rc = cf_writing_open(&call, path, CF_STORE_FILES_ONLY);

    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = cf_stage_discard(call.store, cf_bytes_of(parts[i].data, parts[i].size), &call.err);
    return cf_writing_end(&call, rc, error);
}
