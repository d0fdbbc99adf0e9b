/* The half of an import that needs no lock: reading the rows as the dataset's columns will take
 * them. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/blob/entry.h"
#include "src/dataset/import/import_state.h"
#include "src/dataset/properties.h"
#include "src/format/many/many.h"

int cf_import_refuse_existing(const char *dataset, cf_error *err)
{
    return cf_fail(err, -EEXIST, "%s: the dataset exists; append to it or overwrite it", dataset);
}

static bool is_typed_file(const char *name, cf_source_format format)
{
    cf_source_name named = {.format = format};

    if (format == CF_SOURCE_AUTO && name)
        cf_source_classify(name, &named);
    return cf_format_of(named.format) && cf_format_of(named.format)->typed;
}

bool cf_import_is_typed(const cf_import_spec *spec)
{
    for (size_t i = 0; spec->files && i < spec->files->count; i++)
        if (!is_typed_file(spec->files->files[i].path, spec->options.format))
            return false;
    return !spec->input || is_typed_file(spec->options.name, spec->options.format);
}

bool cf_import_key_suits_files(const cf_import_spec *spec)
{
    return spec->key_count == 0 ||
           (spec->key_count == 1 && strcmp(spec->key[0], CF_PATH_COLUMN) == 0);
}

/* Notes the columns that cells go to, when the rows join those of a dataset. */
static int aim(cf_import *import, cf_snapshot *snapshot, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(snapshot);
    cf_write_mode mode = import->spec.mode;
    int rc = 0;

    import->schema = cf_snapshot_version(snapshot)->schema;
    import->on_path = cf_schema_has_blobs(schema) && mode != CF_WRITE_COLUMNS;
    import->targeted = import->on_path ||
                       ((mode == CF_WRITE_APPEND || mode == CF_WRITE_MERGE) && schema->count > 0);
    import->target.count = 0;
    for (size_t i = 0; rc == 0 && import->targeted && i < schema->count; i++) {
        cf_field field = schema->fields[i];
        field.leaving = false;
        if (import->on_path && strcmp(field.name, CF_PATH_COLUMN) == 0)
            field.type = (cf_type){.kind = CF_STRING};
        if (field.type.kind != CF_BLOB)
            rc = cf_schema_add(&import->target, &field);
    }
    cf_buf_clear(&import->settings);
    if (rc < 0 || !import->targeted || import->spec.batches || import->spec.staged)
        return cf_check(err, rc);
    return cf_import_settings_get(snapshot, &import->settings, err);
}

static int open_source(cf_import *import, cf_reader **rows, cf_error *err)
{
    cf_source_options *options = &import->options;

    *options = import->spec.options;
    options->directory = cf_store_folder(import->store, CF_FOLDER_TMP);
    options->target = import->targeted ? &import->target : NULL;
    cf_buf_clear(&import->report);
    cf_buf_free(&import->settings_memory);
    int rc = cf_check(err, cf_source_options_restore(
                               options, cf_bytes_of(import->settings.data, import->settings.len),
                               &import->settings_memory));
    if (rc == 0 && import->spec.files)
        return cf_many_open(import->spec.files, options, &import->report, rows, err);
    return rc < 0 ? rc : cf_source_open(import->spec.input, options, &import->report, rows, err);
}

static bool is_spooled(const cf_import *import)
{
    return import->on_path || import->spec.mode == CF_WRITE_MERGE ||
           import->spec.mode == CF_WRITE_COLUMNS;
}

static void close_source(cf_import *import)
{
    cf_blob_import_free(import->blobs);
    cf_reader_close(import->source);
    import->blobs = NULL;
    import->source = NULL;
}

static int open_rows(cf_import *import, cf_reader **rows, cf_error *err)
{
    const cf_import_spec *spec = &import->spec;

    close_source(import);
    int rc = spec->batches ? 0 : open_source(import, &import->source, err);
    *rows = spec->batches ? spec->batches : import->source;
    if (rc < 0 || spec->blob_count == 0)
        return rc;
    rc = cf_blob_import_open(import->store, import->dataset, *rows, spec->blobs, spec->blob_count,
                             &import->blobs, err);
    if (rc == 0)
        *rows = cf_blob_import_rows(import->blobs);
    return rc;
}

static int read_rows(cf_import *import, cf_error *err)
{
    const cf_source_options *options = &import->spec.options;
    cf_reader *rows;
    int rc = open_rows(import, &rows, err);

    cf_stage_free(import->stage);
    import->stage = NULL;
    if (rc == 0 && is_spooled(import))
        rc = cf_batch_spool_read(&import->spool, rows, err);
    else if (rc == 0 && (rc = cf_stage_new(import->store, import->spec.fragment_rows,
                                           &import->stage, err)) == 0)
        rc = cf_stage_read(import->stage, rows, err);
    if (!import->blobs)
        close_source(import);
    /* Text is told by its line, but a typed file has only its name. */
    if (import->spec.input && options->name && cf_import_is_typed(&import->spec))
        cf_fail_in(err, rc, "%s", options->name);
    if (rc == 0)
        rc = cf_check(err, cf_buf_printf(&import->report, "%s",
                                         import->spec.report ? import->spec.report : ""));
    import->read = rc == 0;
    return cf_fail_in(err, rc, "%s", import->dataset);
}

/* Batches cannot be read again, but those that were spooled can still be staged. */
static int stage_spooled(cf_import *import, cf_error *err)
{
    cf_batch_replay replay;
    cf_reader *rows = cf_batch_replay_start(&replay, &import->spool, 0, import->spool.schema.count);
    int rc = cf_stage_new(import->store, import->spec.fragment_rows, &import->stage, err);

    return rc < 0 ? rc : cf_stage_read(import->stage, rows, err);
}

int cf_import_catch_up(cf_import *import, cf_snapshot *draft, cf_error *err)
{
    bool was_targeted = import->targeted, was_spooled = import->read && !import->stage;
    int64_t schema = import->schema;
    int rc = aim(import, draft, err);

    if (rc < 0)
        return rc;
    if (!import->spec.batches && !import->spec.staged)
        return schema != import->schema && (was_targeted || import->targeted)
                   ? read_rows(import, err)
                   : 0;
    if (is_spooled(import) && !was_spooled)
        return cf_fail(err, -ENOTSUP,
                       "%s: the dataset has a blob column, so a table is merged on `path`, which "
                       "this write cannot do; use colfs.write or `colfs import`",
                       import->dataset);
    return was_spooled && !is_spooled(import) ? stage_spooled(import, err) : 0;
}

/* A dataset called t.csv would hide the table file of t. Only a file such as t.csv.tsv makes one.
 */
static int check_new_name(const cf_import *import, cf_error *err)
{
    const char *name = import->dataset, *file = import->spec.options.name;
    size_t len = strlen(name);
    cf_source_name own, given;

    /* Programs may rely on a name that ends in .parquet, which is older than that table file. */
    if (!cf_source_classify(name, &own) || own.format == CF_SOURCE_FOREIGN ||
        own.format == CF_SOURCE_PARQUET)
        return 0;
    if (file && cf_source_classify(file, &given) && given.stem >= len &&
        memcmp(file + given.stem - len, name, len) == 0)
        return 0;
    return cf_fail(err, -EINVAL, "%s: a dataset cannot be named like a table file; name it %.*s",
                   name, (int)own.stem, name);
}

static int prepare(cf_import *import, cf_error *err)
{
    const cf_import_spec *spec = &import->spec;
    bool needs_dataset = spec->strict || spec->update_only || spec->mode == CF_WRITE_COLUMNS;
    cf_snapshot *snapshot = NULL;
    int rc = cf_snapshot_open(import->store, import->dataset, 0, &snapshot, err);

    if (rc == 0)
        rc = spec->mode == CF_WRITE_CREATE ? cf_import_refuse_existing(import->dataset, err)
                                           : aim(import, snapshot, err);
    else if (rc == -ENOENT && !needs_dataset)
        rc = check_new_name(import, err);
    cf_snapshot_close(snapshot);
    return rc < 0 || spec->staged ? rc : read_rows(import, err);
}

int cf_import_prepare(cf_store *store, const char *dataset, const cf_import_spec *spec,
                      cf_import **out, cf_error *err)
{
    int rc = cf_name_check("dataset", dataset, err);

    *out = NULL;
    if (rc < 0)
        return rc;
    if (cf_store_is_read_only(store))
        return cf_fail(err, -EROFS, "%s: the store is open read-only", dataset);
    if (spec->blob_count && (spec->mode == CF_WRITE_COLUMNS || !cf_import_key_suits_files(spec)))
        return cf_fail(err, -EINVAL,
                       "%s: rows that bring files are matched by path, and by no other key",
                       dataset);
    if (spec->mode == CF_WRITE_MERGE && spec->key_count == 0)
        return cf_fail(err, -EINVAL, "%s: a merge needs a key", dataset);
    cf_import *import = calloc(1, sizeof *import);
    if (!import)
        return cf_check(err, -ENOMEM);
    import->store = import->spool.store = store;
    import->spec = *spec;
    snprintf(import->dataset, sizeof import->dataset, "%s", dataset);
    if ((rc = prepare(import, err)) < 0)
        cf_import_free(import);
    else
        *out = import;
    return rc;
}

void cf_import_free(cf_import *import)
{
    if (!import)
        return;
    close_source(import);
    cf_stage_free(import->stage);
    cf_batch_spool_free(&import->spool);
    cf_schema_free(&import->target);
    cf_buf_free(&import->settings);
    cf_buf_free(&import->settings_memory);
    cf_buf_free(&import->report);
    free(import);
}
