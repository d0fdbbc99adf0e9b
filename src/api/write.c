/* The public functions that write tables. */
#include <errno.h>

#include "src/api/ingest.h"
#include "src/api/writing.h"
#include "src/dataset/import/import.h"
#include "src/keyed/batch_spool.h"

/* A call that reads a stream, or stages rows. Zeroed, it is empty. */
typedef struct table_call {
    cf_writing writing;
    cf_import_spec spec;
    cf_reader *reader;
    cf_batch_spool kept;
    cf_stage *stage;
    const colfs_bytes *parts;
    size_t part_count;
    cf_buf renames;
} table_call;

/* Fills in all but where the rows come from. */
static int read_spec(cf_writing *call, const colfs_write_options *given, cf_import_spec *out)
{
    static const cf_write_mode modes[] = {[COLFS_CREATE] = CF_WRITE_CREATE,
                                          [COLFS_APPEND] = CF_WRITE_APPEND,
                                          [COLFS_OVERWRITE] = CF_WRITE_REPLACE,
                                          [COLFS_MERGE] = CF_WRITE_MERGE,
                                          [COLFS_COLUMNS] = CF_WRITE_COLUMNS};
    const colfs_write_options *options = &call->options;
    int rc = cf_writing_options(call, given);
    bool merge = options->mode == COLFS_MERGE;

    if (rc < 0)
        return rc;
    *out = (cf_import_spec){.mode = modes[options->mode],
                            .key = options->key,
                            .key_count = options->key_count,
                            .blobs = options->blobs,
                            .blob_count = options->blob_count,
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

/* This comes first, so that rows that cannot be stored leave no empty store behind. */
static int open_rows(table_call *call, const char *path, struct ArrowArrayStream *rows)
{
    cf_error *err = &call->writing.err;
    int rc = cf_ingest_open(rows, call->writing.options.renamed ? &call->renames : NULL,
                            &call->reader, err);

    return cf_fail_in(err, rc, "%s", path);
}

static int end(table_call *call, int rc, struct ArrowArrayStream *rows, colfs_error *error)
{
    cf_writing *writing = &call->writing;

    if (rc == 0)
        cf_call_tell(&call->renames, writing->options.renamed, writing->options.context);
    cf_stage_free(call->stage);
    cf_batch_spool_free(&call->kept);
    cf_reader_close(call->reader);
    if (rows && rows->release)
        rows->release(rows);
    cf_buf_free(&call->renames);
    return cf_writing_end(writing, rc, error);
}

static unsigned store_flags(const cf_import_spec *spec)
{
    return spec->mode == CF_WRITE_COLUMNS || spec->update_only ? 0 : CF_STORE_CREATE;
}

/* A stream can be read only once, so for a bucket its rows are kept for later attempts. */
static int write_batches(cf_writing *writing, void *context)
{
    table_call *call = context;
    cf_import_spec spec = call->spec;
    cf_batch_replay replay;
    int rc = 0;

    spec.batches = call->reader;
    spec.report = (const char *)call->renames.data;
    if (cf_remote_is_checkout(writing->store)) {
        bool first = !call->kept.store;
        call->kept.store = writing->store;
        if (first)
            rc = cf_batch_spool_read(&call->kept, call->reader, &writing->err);
        /* A stream's own EAGAIN would pass for a lost race, and the retry would lack its rows. */
        if (rc == -EAGAIN)
            return -EIO;
        spec.batches = cf_batch_replay_start(&replay, &call->kept, 0, call->kept.schema.count);
    }
    return rc < 0 ? rc : cf_change_write_table(&writing->change, &spec, &writing->err);
}

int colfs_write(const char *path, const colfs_write_options *options, struct ArrowArrayStream *rows,
                colfs_error *error)
{
    table_call call = {0};
    int rc = read_spec(&call.writing, options, &call.spec);

    if (rc == 0)
        rc = open_rows(&call, path, rows);
    if (rc == 0)
        rc = cf_writing_run(&call.writing, path, store_flags(&call.spec), write_batches, &call);
    return end(&call, rc, rows, error);
}

static int write_files(cf_writing *writing, void *spec)
{
    return cf_change_write_table(&writing->change, spec, &writing->err);
}

/* `types` gets the memory that `out` points to. */
static int read_source_options(const colfs_write_options *given, cf_buf *types,
                               cf_source_options *out, cf_error *err)
{
    for (size_t i = 0; i < given->type_count; i++) {
        const char *name = given->types[i].value ? given->types[i].value : "";
        cf_source_type type = {given->types[i].column};
        if (cf_type_parse(name, &type.type) < 0)
            return cf_fail(err, -EINVAL, "column %s: \"%s\" is no type", type.column, name);
        cf_buf_add(types, &type, sizeof type);
    }
    *out = (cf_source_options){.nested = given->flags & COLFS_NESTED,
                               .types = (const cf_source_type *)types->data,
                               .type_count = given->type_count,
                               .nulls = given->nulls,
                               .null_count = given->null_count,
                               .columns = given->columns,
                               .column_count = given->column_count};
    return cf_check(err, types->failed ? -ENOMEM : 0);
}

int colfs_import(const char *path, const colfs_write_options *options, const char *const *files,
                 size_t count, colfs_error *error)
{
    cf_writing call = {0};
    cf_file_listing listing = {0};
    cf_import_spec spec = {0};
    cf_buf types = {0};
    int rc = read_spec(&call, options, &spec);

    if (rc == 0)
        rc = read_source_options(&call.options, &types, &spec.options, &call.err);
    if (rc == 0 && count == 0)
        rc = cf_fail(&call.err, -EINVAL, "%s: an import needs a file", path);
    if (rc == 0)
        rc = cf_file_listing_make(files, count, &listing, &call.err);
    spec.files = &listing;
    if (rc == 0)
        rc = cf_writing_run(&call, path, store_flags(&spec), write_files, &spec);
    cf_file_listing_free(&listing);
    cf_buf_free(&types);
    return cf_writing_end(&call, rc, error);
}

/* Workers write data files straight into the store, which a bucket's checkout cannot share. */
static int refuse_bucket(const char *path, cf_error *err)
{
    if (!cf_is_address(path))
        return 0;
    return cf_fail(err, -ENOTSUP, "%s: write parts to a local store, and copy that to the bucket",
                   path);
}

static int open_shared(cf_writing *call, const char *path, unsigned flags)
{
    int rc = refuse_bucket(path, &call->err);

    return rc < 0 ? rc : cf_call_store(path, flags, &call->location, &call->store, &call->err);
}

int colfs_prepare(const char *path, char **worker_path, colfs_error *error)
{
    cf_writing call = {0};
    int rc = open_shared(&call, path, CF_STORE_CREATE);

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
        rc = open_rows(&call, path, rows);
    if (rc == 0)
        rc = open_shared(&call.writing, path, CF_STORE_FILES_ONLY);
    if (rc == 0)
        rc = cf_stage_new(call.writing.store, 0, &call.stage, err);
    if (rc == 0)
        rc = cf_fail_in(err, cf_stage_read(call.stage, call.reader, err), "%s",
                        call.writing.location.dataset);
    if (rc == 0)
        rc = save_part(call.stage, part, err);
    return end(&call, rc, rows, error);
}

static int write_parts(cf_writing *writing, void *context)
{
    table_call *call = context;
    cf_error *err = &writing->err;
    int rc = cf_stage_new(writing->store, 0, &call->stage, err);

    for (size_t i = 0; rc == 0 && i < call->part_count; i++) {
        rc = cf_stage_load(call->stage, cf_bytes_of(call->parts[i].data, call->parts[i].size), err);
        cf_fail_in(err, rc, "%s: part %zu", writing->location.dataset, i + 1);
    }
    call->spec.staged = call->stage;
    return rc < 0 ? rc : cf_change_write_table(&writing->change, &call->spec, err);
}

int colfs_commit(const char *path, const colfs_write_options *options, const colfs_bytes *parts,
                 size_t count, colfs_error *error)
{
    table_call call = {.parts = parts, .part_count = count};
    cf_error *err = &call.writing.err;
    int rc = read_spec(&call.writing, options, &call.spec);

    if (rc == 0 && count == 0)
        rc = cf_fail(err, -EINVAL, "%s: a commit needs a part, if only an empty one", path);
    if (rc == 0 && (call.writing.options.mode > COLFS_OVERWRITE || call.writing.options.blob_count))
        rc = cf_fail(err, -ENOTSUP,
                     "%s: parts can only create, append or overwrite, and hold no files", path);
    if (rc == 0 && (rc = refuse_bucket(path, err)) == 0)
        rc = cf_writing_run(&call.writing, path, 0, write_parts, &call);
    return end(&call, rc, NULL, error);
}

int colfs_discard(const char *path, const colfs_bytes *parts, size_t count, colfs_error *error)
{
    cf_writing call = {0};
    int rc = open_shared(&call, path, CF_STORE_FILES_ONLY);

    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = cf_stage_discard(call.store, cf_bytes_of(parts[i].data, parts[i].size), &call.err);
    return cf_writing_end(&call, rc, error);
}
