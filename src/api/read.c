/* The public functions that read. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/api/call.h"
#include "src/api/export.h"
#include "src/api/take.h"
#include "src/query/scan.h"
#include "src/query/split.h"

struct colfs_dataset {
    atomic_size_t holders; /* the caller, and each stream */
    cf_store *store;
    cf_snapshot *snapshot;
    char *path;
};

typedef struct split_list {
    cf_buf items;
    size_t count;
} split_list;

static int open_dataset(colfs_dataset *dataset, const char *path, int64_t version, cf_error *err)
{
    cf_location location;

    dataset->holders = 1;
    if (version < 0)
        return cf_fail(err, -EINVAL, "%s: versions are counted from 1", path);
    int rc = cf_call_store(path, CF_STORE_READ_ONLY, &location, &dataset->store, err);
    if (rc == 0)
        rc = cf_snapshot_open(dataset->store, location.dataset, version, &dataset->snapshot, err);
    return rc < 0 ? rc : cf_call_path(dataset->store, location.dataset, &dataset->path, err);
}

int colfs_open(const char *path, int64_t version, colfs_dataset **out, colfs_error *error)
{
    colfs_dataset *dataset = calloc(1, sizeof *dataset);
    cf_error err = {0};
    int rc = dataset ? open_dataset(dataset, path, version, &err) : cf_check(&err, -ENOMEM);

    *out = rc < 0 ? NULL : dataset;
    if (rc < 0)
        colfs_close(dataset);
    return cf_call_end(rc, &err, error);
}

void colfs_close(colfs_dataset *dataset)
{
    if (!dataset || atomic_fetch_sub(&dataset->holders, 1) > 1)
        return;
    cf_snapshot_close(dataset->snapshot);
    cf_store_close(dataset->store);
    free(dataset->path);
    free(dataset);
}

int64_t colfs_version(const colfs_dataset *dataset)
{
    return cf_snapshot_version(dataset->snapshot)->number;
}

const char *colfs_path(const colfs_dataset *dataset)
{
    return dataset->path;
}

static int read_options(const colfs_read_options *given, colfs_read_options *out, cf_error *err)
{
    int rc = cf_call_options(given, out, sizeof *out, err);

    if (rc == 0 && (out->flags & ~COLFS_READ_BLOBS))
        return cf_fail(err, -ENOTSUP, "unknown flags %#x", out->flags);
    return rc;
}

static int open_view(colfs_dataset *dataset, const colfs_read_options *given, cf_view **out,
                     cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(dataset->snapshot);
    const char **names = NULL;
    colfs_read_options options;
    int rc = read_options(given, &options, err);

    *out = NULL;
    if (rc < 0)
        return rc;
    cf_view_spec spec = {.where = options.where,
                         .where_count = options.where_count,
                         .columns = options.columns,
                         .column_count = options.columns ? options.column_count : 0};
    if (!spec.columns && (options.flags & COLFS_READ_BLOBS)) {
        spec.columns = names = calloc(schema->count + 1, sizeof *names);
        if (!names)
            return cf_check(err, -ENOMEM);
        for (size_t i = 0; i < schema->count; i++)
            names[spec.column_count++] = schema->fields[i].name;
    }
    rc = cf_view_of(dataset->snapshot, &spec, out, err);
    free(names);
    return rc;
}

int colfs_schema(colfs_dataset *dataset, const colfs_read_options *options, struct ArrowSchema *out,
                 colfs_error *error)
{
    cf_error err = {0};
    cf_view *view;
    int rc = open_view(dataset, options, &view, &err);

    *out = (struct ArrowSchema){0};
    if (rc == 0)
        rc = cf_export_schema(cf_view_schema(view), out, &err);
    cf_view_close(view);
    return cf_call_end(rc, &err, error);
}

int colfs_count(colfs_dataset *dataset, const colfs_read_options *options, uint64_t *rows,
                colfs_error *error)
{
    cf_error err = {0};
    cf_view *view;
    int rc = open_view(dataset, options, &view, &err);

    if (rc == 0)
        rc = cf_view_count(view, rows, &err);
    if (rc < 0)
        *rows = 0;
    cf_view_close(view);
    return cf_call_end(rc, &err, error);
}

static void close_dataset(void *dataset)
{
    colfs_close(dataset);
}

static cf_export_owner share(colfs_dataset *dataset)
{
    dataset->holders++;
    return (cf_export_owner){dataset, close_dataset};
}

/* Call it only with options that read_options has accepted. */
static uint32_t batch_rows(const colfs_read_options *options)
{
    return options ? options->batch_rows : 0;
}

int colfs_scan(colfs_dataset *dataset, const colfs_read_options *options,
               struct ArrowArrayStream *out, colfs_error *error)
{
    cf_error err = {0};
    cf_reader *reader;
    cf_view *view;
    int rc = open_view(dataset, options, &view, &err);

    *out = (struct ArrowArrayStream){0};
    if (rc == 0)
        rc = cf_scan_open(view, &(cf_scan_options){.batch_rows = batch_rows(options)}, &reader,
                          &err);
    if (rc == 0)
        rc = cf_export_stream(reader, share(dataset), out, &err);
    cf_view_close(view);
    return cf_call_end(rc, &err, error);
}

int colfs_take(colfs_dataset *dataset, const colfs_read_options *options, const uint64_t *rows,
               size_t count, struct ArrowArrayStream *out, colfs_error *error)
{
    cf_error err = {0};
    cf_reader *reader;
    cf_view *view;
    int rc = open_view(dataset, options, &view, &err);

    *out = (struct ArrowArrayStream){0};
    if (rc == 0)
        rc = cf_take_open(view, rows, count, batch_rows(options), &reader, &err);
    if (rc == 0)
        rc = cf_export_stream(reader, share(dataset), out, &err);
    cf_view_close(view);
    return cf_call_end(rc, &err, error);
}

static int add_split(void *context, cf_bytes split, cf_error *err)
{
    split_list *list = context;

    list->count++;
    return cf_check(err, cf_buf_sized(&list->items, split.at, split.left));
}

int colfs_split(colfs_dataset *dataset, const colfs_read_options *options, uint64_t rows,
                colfs_bytes **splits, size_t *count, colfs_error *error)
{
    split_list list = {0};
    cf_error err = {0};
    cf_view *view;
    int rc = open_view(dataset, options, &view, &err);

    *splits = NULL;
    if (rc == 0)
        rc = cf_view_split(view, rows, add_split, &list, &err);
    if (rc == 0)
        rc = cf_call_list(&list.items, list.count, splits, &err);
    *count = rc < 0 ? 0 : list.count;
    cf_buf_free(&list.items);
    cf_view_close(view);
    return cf_call_end(rc, &err, error);
}

static void close_store(void *store)
{
    cf_store_close(store);
}

int colfs_scan_split(const char *path, const colfs_read_options *options, const colfs_bytes *split,
                     struct ArrowArrayStream *out, colfs_error *error)
{
    colfs_read_options known;
    cf_location location;
    cf_store *store = NULL;
    cf_reader *reader;
    cf_error err = {0};
    int rc = read_options(options, &known, &err);

    *out = (struct ArrowArrayStream){0};
    if (rc == 0)
        rc = cf_call_store(path, CF_STORE_FILES_ONLY | CF_STORE_READ_ONLY, &location, &store, &err);
    if (rc == 0)
        rc = cf_split_open(store, cf_bytes_of(split->data, split->size), known.batch_rows, &reader,
                           &err);
    if (rc == 0)
        rc = cf_export_stream(reader, (cf_export_owner){store, close_store}, out, &err);
    else
        cf_store_close(store);
    return cf_call_end(rc, &err, error);
}
