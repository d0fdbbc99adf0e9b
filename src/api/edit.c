/* The public functions that change stored rows. */
#include <errno.h>

#include "src/api/writing.h"
#include "src/dataset/rows.h"

/* A call that forgot its predicates must not pass for one that means every row. */
static int begin_rows(cf_writing *call, const char *path, const colfs_write_options *options,
                      const colfs_read_options *rows)
{
    int rc = cf_writing_begin(call, path, options);

    if (rc == 0)
        rc = cf_api_rows_read(rows, &call->rows, &call->err);
    if (rc == 0 && call->rows.spec.where_count + call->rows.spec.stage_count == 0)
        return cf_fail(&call->err, -EINVAL, "%s: a predicate must choose the rows", path);
    return rc;
}

int colfs_delete(const char *path, const colfs_write_options *options,
                 const colfs_read_options *rows, colfs_error *error)
{
    cf_writing call = {0};
    int rc = begin_rows(&call, path, options, rows);

    if (rc == 0)
        rc = cf_change_delete_rows(&call.change, &call.rows.spec, &call.err);
    return cf_writing_end(&call, rc, error);
}

int colfs_update(const char *path, const colfs_write_options *options,
                 const colfs_read_options *rows, const colfs_assignment *sets, size_t count,
                 colfs_error *error)
{
    cf_writing call = {0};
    cf_buf list = {0};
    int rc = begin_rows(&call, path, options, rows);

    if (rc == 0 && count == 0)
        rc = cf_fail(&call.err, -EINVAL, "%s: an update needs a column to set", path);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        cf_assignment set = {sets[i].column, sets[i].value};
        rc = cf_check(&call.err, cf_buf_add(&list, &set, sizeof set));
    }
    if (rc == 0)
        rc = cf_change_update(&call.change, &call.rows.spec, (const cf_assignment *)list.data,
                              count, &call.err);
    cf_buf_free(&list);
    return cf_writing_end(&call, rc, error);
}
