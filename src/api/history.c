/* The public functions about a dataset's versions. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "codec/text/text.h"
#include "src/api/stores.h"
#include "src/api/writing.h"
#include "src/dataset/dataset.h"
#include "src/dataset/versions.h"
#include "src/diff/diff.h"

typedef struct request {
    const char *version, *tag;
    const char *const *columns;
    size_t count;
} request;

static int find_version(cf_writing *call, const request *given, int64_t *number)
{
    return cf_version_named(call->store, call->location.dataset, given->version, number,
                            &call->err);
}

static int restore(cf_writing *call, void *context)
{
    const request *given = context;
    int64_t number;
    int rc = find_version(call, given, &number);

    if (rc < 0)
        return rc;
    if (!given->columns)
        return cf_change_restore(&call->change, number, NULL, &call->err);
    return cf_change_restore_columns(&call->change, number, given->columns, given->count, NULL,
                                     &call->err);
}

int colfs_restore(const char *path, const colfs_write_options *options, const char *version,
                  const char *const *columns, size_t count, colfs_error *error)
{
    return cf_writing_call(path, options, restore, &(request){version, NULL, columns, count},
                           error);
}

static int tag(cf_writing *call, void *context)
{
    const request *given = context;
    int64_t number;
    int rc = find_version(call, given, &number);

    if (rc < 0)
        return rc;
    return cf_change_tag(&call->change, given->tag, number, call->options.flags & COLFS_FORCE,
                         &call->err);
}

int colfs_tag(const char *path, const colfs_write_options *options, const char *name,
              const char *version, colfs_error *error)
{
    return cf_writing_call(path, options, tag, &(request){.version = version, .tag = name}, error);
}

static int untag(cf_writing *call, void *context)
{
    return cf_change_untag(&call->change, ((const request *)context)->tag, &call->err);
}

int colfs_untag(const char *path, const char *name, colfs_error *error)
{
    return cf_writing_call(path, NULL, untag, &(request){.tag = name}, error);
}

typedef int (*describe_fn)(cf_store *store, const char *dataset, cf_buf *out, cf_error *err);

static int describe(const char *path, describe_fn print, char **json, colfs_error *error)
{
    cf_location location;
    cf_store *store;
    cf_buf text = {0};
    cf_error err = {0};
    int rc = cf_stores_acquire(path, &location, &store, &err);

    if (rc == 0)
        rc = print(store, location.dataset, &text, &err);
    cf_stores_release(store);
    return cf_call_end(cf_call_give_text(rc, &text, json, &err), &err, error);
}

static int print_log(cf_store *store, const char *dataset, cf_buf *out, cf_error *err)
{
    return cf_log_print(store, dataset, 0, true, out, err);
}

int colfs_log(const char *path, char **json, colfs_error *error)
{
    return describe(path, print_log, json, error);
}

static int print_tag(void *context, const char *name, int64_t version, cf_error *err)
{
    cf_buf *out = context;

    cf_buf_printf(out, "%s", out->len > 1 ? ", " : "");
    cf_text_string(name, strlen(name), CF_AS_JSON, out);
    return cf_check(err, cf_buf_printf(out, ": %" PRId64, version));
}

static int print_tags(cf_store *store, const char *dataset, cf_buf *out, cf_error *err)
{
    cf_buf_byte(out, '{');
    int rc = cf_list_tags(store, dataset, print_tag, out, err);
    cf_buf_byte(out, '}');
    return rc;
}

int colfs_tags(const char *path, char **json, colfs_error *error)
{
    return describe(path, print_tags, json, error);
}

static void close_pair(void *context)
{
    colfs_dataset **pair = context;

    colfs_close(pair[0]);
    colfs_close(pair[1]);
    free(context);
}

static cf_diff_side side_of(const colfs_dataset *dataset)
{
    return (cf_diff_side){dataset->store, cf_snapshot_name(dataset->snapshot),
                          colfs_version(dataset)};
}

/* The diff finds its versions by name, which may have come to mean another dataset. */
static int check_name(const colfs_dataset *dataset, cf_error *err)
{
    const char *name = cf_snapshot_name(dataset->snapshot);
    cf_version head;
    int rc = cf_snapshot_head(dataset->store, name, true, &head, err);

    if (rc == 0 && head.dataset != cf_snapshot_version(dataset->snapshot)->dataset)
        return cf_fail(err, -ENOENT, "%s has been renamed since it was opened", name);
    return rc;
}

static int open_diff(const colfs_dataset *from, const colfs_dataset *to, cf_diff_options options,
                     cf_diff **out, cf_error *err)
{
    cf_diff_side before = side_of(from ? from : to);
    int rc = check_name(to, err);

    if (!from)
        before.version = 0;
    else if (rc == 0)
        rc = check_name(from, err);
    return rc < 0 ? rc : cf_diff_open(before, side_of(to), &options, out, err);
}

static void print_summary(const cf_diff_summary *summary, cf_buf *out)
{
    const char *lines = cf_buf_text(&summary->columns);

    cf_buf_printf(out,
                  "{\"added\": %" PRIu64 ", \"removed\": %" PRIu64 ", \"changed\": %" PRIu64
                  ", \"unkeyed\": %" PRIu64 ", \"columns\": [",
                  summary->added, summary->removed, summary->changed, summary->unkeyed);
    for (const char *at = lines; *at; at += strcspn(at, "\n") + 1) {
        cf_buf_printf(out, "%s", at == lines ? "" : ", ");
        cf_text_string(at, strcspn(at, "\n"), CF_AS_JSON, out);
    }
    cf_buf_printf(out, "]}");
}

int colfs_diff_summary(colfs_dataset *from, colfs_dataset *to, const char *const *key,
                       size_t key_count, char **json, colfs_error *error)
{
    cf_error err = {0};
    cf_diff *diff = NULL;
    cf_buf text = {0};
    int rc = open_diff(from, to, (cf_diff_options){key, key_count, true}, &diff, &err);

    if (rc == 0)
        print_summary(cf_diff_summary_of(diff), &text);
    cf_diff_free(diff);
    return cf_call_end(cf_call_give_text(rc, &text, json, &err), &err, error);
}

int colfs_diff(colfs_dataset *from, colfs_dataset *to, const char *const *key, size_t key_count,
               struct ArrowArrayStream *out, colfs_error *error)
{
    cf_error err = {0};
    cf_diff *diff = NULL;
    int rc = open_diff(from, to, (cf_diff_options){key, key_count, false}, &diff, &err);

    *out = (struct ArrowArrayStream){0};
    colfs_dataset **pair = rc < 0 ? NULL : (colfs_dataset **)calloc(2, sizeof(colfs_dataset *));
    if (!pair) {
        cf_diff_free(diff);
        return cf_call_end(rc < 0 ? rc : cf_check(&err, -ENOMEM), &err, error);
    }
    pair[0] = from ? cf_api_hold(from).handle : NULL;
    pair[1] = cf_api_hold(to).handle;
    rc = cf_export_stream(cf_diff_rows(diff), (cf_export_owner){(void *)pair, close_pair}, out,
                          &err);
    return cf_call_end(rc, &err, error);
}
