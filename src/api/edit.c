/* The public functions that change stored rows and files. */
#include <errno.h>
#include <unistd.h>

#include "src/api/writing.h"
#include "src/dataset/files/add.h"
#include "src/dataset/rows.h"

typedef struct edit {
    const colfs_read_options *rows;
    const colfs_assignment *sets;
    size_t count;
} edit;

/* A call that forgot its predicates must not pass for one that means every row. */
static int read_rows(cf_writing *call, const edit *given)
{
    cf_api_rows_free(&call->rows);
    int rc = cf_api_rows_read(given->rows, &call->rows, &call->err);
    if (rc == 0 && call->rows.spec.where_count + call->rows.spec.stage_count == 0)
        return cf_fail(&call->err, -EINVAL, "%s: a predicate must choose the rows",
                       call->location.dataset);
    return rc;
}

static int delete_rows(cf_writing *call, void *context)
{
    int rc = read_rows(call, context);

    return rc < 0 ? rc : cf_change_delete_rows(&call->change, &call->rows.spec, &call->err);
}

int colfs_delete(const char *path, const colfs_write_options *options,
                 const colfs_read_options *rows, colfs_error *error)
{
    return cf_writing_call(path, options, delete_rows, &(edit){.rows = rows}, error);
}

static int update_rows(cf_writing *call, void *context)
{
    const edit *given = context;
    cf_buf sets = {0};
    int rc = read_rows(call, given);

    if (rc == 0 && given->count == 0)
        rc = cf_fail(&call->err, -EINVAL, "%s: an update needs a column to set",
                     call->location.dataset);
    for (size_t i = 0; rc == 0 && i < given->count; i++) {
        cf_assignment set = {given->sets[i].column, given->sets[i].value};
        rc = cf_check(&call->err, cf_buf_add(&sets, &set, sizeof set));
    }
    if (rc == 0)
        rc = cf_change_update(&call->change, &call->rows.spec, (const cf_assignment *)sets.data,
                              given->count, &call->err);
    cf_buf_free(&sets);
    return rc;
}

int colfs_update(const char *path, const colfs_write_options *options,
                 const colfs_read_options *rows, const colfs_assignment *sets, size_t count,
                 colfs_error *error)
{
    return cf_writing_call(path, options, update_rows, &(edit){rows, sets, count}, error);
}

static int add_files(cf_writing *call, void *add)
{
    return cf_change_add_files(&call->change, add, &call->err);
}

int colfs_add(const char *path, const colfs_write_options *options, const char *column,
              const char *source, colfs_error *error)
{
    cf_writing call = {0};
    int rc = cf_writing_options(&call, options);
    cf_add add = {column, source, .remove_missing = call.options.flags & COLFS_REMOVE_MISSING};

    /* A mistyped source must not leave a new store behind. */
    if (rc == 0 && access(source, F_OK) < 0)
        rc = cf_fail_errno(&call.err, "cannot read %s", source);
    if (rc == 0 && (rc = cf_writing_run(&call, path, CF_STORE_CREATE, add_files, &add)) == 0)
        cf_add_settle(&call.change);
    return cf_writing_end(&call, rc, error);
}
