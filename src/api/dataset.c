/* The public functions that open a dataset, and a file in it. */
#include "src/api/dataset.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "src/api/stores.h"
#include "src/blob/content.h"
#include "src/blob/entry.h"
#include "src/dataset/versions.h"

static int open_dataset(colfs_dataset *dataset, const char *path, const char *version,
                        const char *id, cf_error *err)
{
    cf_location location;
    int64_t number = 0;

    dataset->holders = 1;
    int rc = cf_stores_acquire(path, &location, &dataset->store, err);
    if (rc == 0)
        rc = cf_version_named(dataset->store, location.dataset, version, &number, err);
    if (rc == 0)
        rc = cf_snapshot_open(dataset->store, location.dataset, number, &dataset->snapshot, err);
    if (rc < 0)
        return rc;
    cf_uid uid = cf_snapshot_version(dataset->snapshot)->uid;
    snprintf(dataset->version_id, sizeof dataset->version_id, "%016" PRIx64 "%016" PRIx64, uid.high,
             uid.low);
    if (id && strcmp(id, dataset->version_id) != 0)
        return cf_fail(err, -ENOENT,
                       "%s: version %" PRId64 " holds other data by now: the dataset was renamed, "
                       "or removed and made again",
                       path, colfs_version(dataset));
    return cf_call_path(dataset->store, location.dataset, &dataset->path, err);
}

int colfs_open_version(const char *path, const char *version, const char *id, colfs_dataset **out,
                       colfs_error *error)
{
    colfs_dataset *dataset = calloc(1, sizeof *dataset);
    cf_error err = {0};
    int rc = dataset ? open_dataset(dataset, path, version, id, &err) : cf_check(&err, -ENOMEM);

    *out = rc < 0 ? NULL : dataset;
    if (rc < 0)
        colfs_close(dataset);
    return cf_call_end(rc, &err, error);
}

int colfs_open(const char *path, int64_t version, colfs_dataset **out, colfs_error *error)
{
    cf_error err = {0};
    char number[24];

    *out = NULL;
    if (version < 0)
        return cf_call_end(cf_fail(&err, -EINVAL, "%s: versions are counted from 1", path), &err,
                           error);
    snprintf(number, sizeof number, "%" PRId64, version);
    return colfs_open_version(path, version ? number : NULL, NULL, out, error);
}

void colfs_close(colfs_dataset *dataset)
{
    if (!dataset || atomic_fetch_sub(&dataset->holders, 1) > 1)
        return;
    cf_snapshot_close(dataset->snapshot);
    cf_stores_release(dataset->store);
    free(dataset->path);
    free(dataset);
}

int64_t colfs_version(const colfs_dataset *dataset)
{
    return cf_snapshot_version(dataset->snapshot)->number;
}

const char *colfs_version_id(const colfs_dataset *dataset)
{
    return dataset->version_id;
}

const char *colfs_path(const colfs_dataset *dataset)
{
    return dataset->path;
}

static void close_dataset(void *dataset)
{
    colfs_close(dataset);
}

cf_export_owner cf_api_hold(colfs_dataset *dataset)
{
    dataset->holders++;
    return (cf_export_owner){dataset, close_dataset};
}

int cf_api_rows_read(const colfs_read_options *given, cf_api_rows *out, cf_error *err)
{
    static const cf_view_stage_kind kinds[] = {
        [COLFS_WHERE] = CF_VIEW_WHERE, [COLFS_WHERE_IN] = CF_VIEW_WHERE_IN,
        [COLFS_RANGE] = CF_VIEW_RANGE, [COLFS_SAMPLE] = CF_VIEW_SAMPLE,
        [COLFS_NEAR] = CF_VIEW_NEAR,   [COLFS_NEAREST] = CF_VIEW_NEAREST};
    const colfs_read_options *options = &out->options;
    int rc = cf_call_options(given, &out->options, offsetof(colfs_read_options, views),
                             sizeof *options, err);

    if (rc == 0 && (options->flags & ~(COLFS_READ_BLOBS | COLFS_READ_FLOATS)))
        return cf_fail(err, -ENOTSUP, "unknown flags %#x", options->flags);
    for (size_t i = 0; rc == 0 && i < options->view_count; i++) {
        if (options->views[i].kind >= CF_COUNT(kinds))
            return cf_fail(err, -ENOTSUP, "unknown kind of view %u", options->views[i].kind);
        cf_view_stage stage = {kinds[options->views[i].kind], options->views[i].text};
        rc = cf_check(err, cf_buf_add(&out->stages, &stage, sizeof stage));
    }
    out->spec = (cf_view_spec){.where = options->where,
                               .where_count = options->where_count,
                               .columns = options->columns,
                               .column_count = options->columns ? options->column_count : 0,
                               .stages = (const cf_view_stage *)out->stages.data,
                               .stage_count = options->view_count,
                               .blobs = options->flags & COLFS_READ_BLOBS};
    return rc;
}

void cf_api_rows_free(cf_api_rows *rows)
{
    cf_buf_free(&rows->stages);
}

struct colfs_file {
    colfs_dataset *dataset;
    uint64_t content, size;
    char path[];
};

static int find_file(cf_snapshot *snapshot, const char *column, const char *path, cf_entry *out,
                     cf_error *err)
{
    const char *dataset = cf_snapshot_name(snapshot);
    const cf_field *field;
    int rc = cf_snapshot_field(snapshot, column, &field, err);

    if (rc < 0)
        return rc;
    if (field->type.kind != CF_BLOB)
        return cf_fail(err, -EINVAL, "%s: column %s holds no files", dataset, column);
    if (*path && strlen(path) <= CF_PATH_MAX)
        rc = cf_entry_find_file(snapshot, field->id, path, out, err);
    if (rc == 0)
        return cf_fail(err, -ENOENT, "%s: column %s has no file %s", dataset, column, path);
    return CF_MIN(rc, 0);
}

int colfs_file_open(colfs_dataset *dataset, const char *column, const char *path, colfs_file **out,
                    colfs_error *error)
{
    cf_error err = {0};
    cf_entry entry = {0};
    int rc = find_file(dataset->snapshot, column, path, &entry, &err);

    *out = rc < 0 ? NULL : malloc(sizeof **out + strlen(path) + 1);
    if (!*out)
        return cf_call_end(rc < 0 ? rc : cf_check(&err, -ENOMEM), &err, error);
    **out = (colfs_file){cf_api_hold(dataset).handle, entry.content, entry.size};
    memcpy((*out)->path, path, strlen(path) + 1);
    return 0;
}

uint64_t colfs_file_size(const colfs_file *file)
{
    return file->size;
}

int colfs_file_read(colfs_file *file, uint64_t offset, void *buffer, size_t size, size_t *got,
                    colfs_error *error)
{
    cf_error err = {0};
    int rc = 0;

    *got = 0;
    if (offset < file->size && size)
        rc = cf_content_read(file->dataset->store, file->content, offset, buffer, size, got, &err);
    if (rc < 0)
        *got = 0;
    cf_fail_in(&err, rc, "%s: file %s", cf_snapshot_name(file->dataset->snapshot), file->path);
    return cf_call_end(rc, &err, error);
}

void colfs_file_close(colfs_file *file)
{
    if (file)
        colfs_close(file->dataset);
    free(file);
}
