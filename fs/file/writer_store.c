/* Hands a writer's bytes to the engine: as they arrive, and at the commit. */
#include <errno.h>

#include "fs/file/writer_state.h"
#include "fs/tree/columns.h"
#include "src/dataset/rows.h"

/* A smaller table is parsed at its close: a thread would cost more than it saves. */
#define EAGER_BYTES (1U << 20)

/* The name that tells a parser the format: NULL for a column. */
static const char *format_name(cf_fs *fs, const writer *file, char name[PATH_MAX])
{
    cf_node_release(fs, cf_node_whereabouts(fs, file->node, name));
    return file->node->kind == CF_NODE_TABLE ? name : NULL;
}

static int make_parser(cf_request *request, writer *file)
{
    char name[PATH_MAX];
    cf_resolved resolved;

    if (file->parser)
        return 0;
    int rc = cf_resolve(request, file->node, &resolved);
    if (rc < 0)
        return rc;
    return cf_parser_new(request, &resolved, format_name(request->fs, file, name),
                         file->mode == APPENDS ? CF_WRITE_APPEND : CF_WRITE_REPLACE, file->written,
                         &file->parser);
}

/* What must still be true for the bytes to mean what their writer meant. */
static cf_expect expectation(const writer *file, const cf_resolved *resolved)
{
    const char *column = resolved->column[0] ? resolved->column : NULL;

    /* An append names no columns, so it must find the table or the column that it was opened on. */
    if (file->mode == APPENDS)
        return (cf_expect){.dataset = file->dataset, .column = column, .alone = column != NULL};
    if (!column && file->mode != EDITS)
        return cf_parser_expect_replace(file->dataset, file->opened);
    cf_expect rows = cf_expect_rows(file->dataset, file->opened, column);
    /* A change to any column may move rows into a view or out of it. */
    rows.same |= resolved->stage_count ? CF_SAME_STORED : 0;
    /* A table that is edited in place writes every other cell back as it was. */
    rows.same |= column ? 0 : CF_SAME_VALUES;
    return rows;
}

static int judge_first(cf_request *request, writer *file, const void *bytes, size_t len)
{
    char name[PATH_MAX];
    cf_resolved resolved;

    int rc = cf_resolve(request, file->node, &resolved);
    if (rc < 0)
        return rc;
    if (file->mode == CANNOT_APPEND)
        return cf_fail(&request->err, -EINVAL,
                       "%s: column %s cannot grow alone; append whole rows with >> %s.csv",
                       resolved.dataset, resolved.column, resolved.dataset);
    if (file->mode == APPENDS)
        return cf_precheck_append(request, resolved.dataset, format_name(request->fs, file, name),
                                  bytes, len);
    cf_expect expect = expectation(file, &resolved);
    if (resolved.column[0])
        return cf_expect_precheck(&expect, request->fs->store, resolved.dataset, &request->err);
    format_name(request->fs, file, name);
    return file->follows_removal ? cf_precheck_header(request, resolved.dataset, name, bytes, len)
                                 : cf_precheck_compressing(request, resolved.dataset, name);
}

static int judge_lines(cf_request *request, writer *file, uint64_t offset, const void *bytes,
                       size_t len)
{
    int rc = cf_precheck_column(request, &file->precheck, file->written, offset, bytes, len);
    cf_resolved resolved;

    if (rc < 0 && cf_resolve(request, file->node, &resolved) == 0)
        cf_fail_in(&request->err, rc, "%s: column %s", resolved.dataset, resolved.column);
    return rc;
}

int cf_writer_judge(cf_request *request, writer *file, uint64_t offset, const void *bytes,
                    size_t len)
{
    int rc = offset == 0 ? judge_first(request, file, bytes, len) : 0;

    if (rc == 0 && file->node->kind == CF_NODE_COLUMN)
        return judge_lines(request, file, offset, bytes, len);
    if (rc < 0 || file->mode == EDITS || offset + len < EAGER_BYTES)
        return rc;
    rc = make_parser(request, file);
    return rc < 0 ? rc : cf_parser_poll(request, file->parser);
}

static bool find_former(cf_fs *fs, const writer *file, cf_former *out)
{
    return file->is_new && cf_former_find(fs, file->process, cf_node_own_key(fs, file->node), out);
}

/* mv, install and tar remove their target before they write it. If this fails too, the refusal is
 * still what to report, and `colfs restore` has the column. */
void cf_writer_put_back(cf_fs *fs, const writer *file)
{
    cf_request request = {.fs = fs};
    cf_former former;
    cf_resolved resolved;

    if (find_former(fs, file, &former) && former.removed_from &&
        cf_resolve(&request, file->node, &resolved) == 0)
        cf_columns_put_back(&request, resolved.dataset, &former);
}

static int commit_column(cf_request *request, writer *file, const cf_resolved *resolved,
                         unsigned flags)
{
    cf_former former;
    bool regains = find_former(request->fs, file, &former);
    cf_column_write write = {
        .column = resolved->column,
        .text = file->written,
        .nested = request->fs->nested,
        .former = regains ? &former.field : NULL,
        .former_position = regains ? former.position : 0,
    };

    cf_change change = cf_request_change(request, resolved->dataset, flags);
    change.expect = cf_expect_rows(file->dataset, file->opened, resolved->column);
    return cf_columns_write(request, &change, &write);
}

static int commit_cells(cf_request *request, writer *file, const cf_resolved *resolved,
                        unsigned flags)
{
    cf_change change = cf_request_change(request, resolved->dataset, flags);
    cf_view_spec rows = cf_resolved_rows(resolved);
    cf_error *err = &request->err;

    change.expect = expectation(file, resolved);
    cf_spool_finish(file->written);
    cf_spool_rewind(file->written);
    return cf_change_commit(
        &change, cf_change_write_cells(&change, &rows, resolved->column, file->written, err), err);
}

/* Should more bytes come after all, those that were appended must not be appended again. */
static void renew(writer *file, cf_spool *next)
{
    file->kept += written_size(file);
    cf_spool_free(file->written);
    file->written = next;
    file->is_new = false;
}

/* The first check keeps a stale write from passing for bad content. The second one decides. */
static int commit_parsed(cf_request *request, writer *file, const cf_resolved *resolved,
                         unsigned flags)
{
    cf_change change = cf_request_change(request, resolved->dataset, flags);

    change.expect = expectation(file, resolved);
    int rc = cf_expect_precheck(&change.expect, change.store, change.dataset, &request->err);

    if (rc < 0 || written_size(file) == 0)
        return rc;
    if ((rc = make_parser(request, file)) == 0)
        rc = cf_parser_finish(request, file->parser);
    if (rc == 0)
        rc = cf_parser_commit(request, file->parser, &change);
    if (change.version && file->opened)
        file->opened = change.version;
    stop_parser(file);
    return rc;
}

/* Returns 1 if the column has yet to be made, as of a version that it notes; else 0 or -errno. */
static int is_missing(cf_request *request, writer *file, const cf_resolved *resolved)
{
    cf_snapshot *snapshot;

    int rc = cf_snapshot_open(request->fs->store, resolved->dataset, 0, &snapshot, &request->err);
    if (rc < 0)
        return rc;
    file->opened = cf_snapshot_version(snapshot)->number;
    rc = cf_snapshot_version(snapshot)->dataset == file->dataset &&
         !cf_schema_find(cf_snapshot_schema(snapshot), resolved->column);
    cf_snapshot_close(snapshot);
    return rc;
}

/* Of several that make one column, the first does. Returns 1 if that was another, 0, or -errno. */
static int make_column(cf_request *request, writer *file, const cf_resolved *resolved,
                       unsigned flags)
{
    int rc;

    while ((rc = is_missing(request, file, resolved)) == 1)
        if ((rc = commit_column(request, file, resolved, flags)) != -ESTALE)
            return rc;
    return rc < 0 ? rc : 1;
}

static int append(cf_request *request, writer *file, const cf_resolved *resolved, unsigned flags)
{
    int rc = file->is_new ? make_column(request, file, resolved, flags) : 1;

    return rc == 1 ? commit_parsed(request, file, resolved, flags) : rc;
}

int cf_writer_store(cf_request *request, writer *file)
{
    unsigned flags = file->durable ? CF_TXN_DURABLE : 0;
    cf_spool *next = NULL;
    cf_resolved resolved;

    int rc = cf_resolve(request, file->node, &resolved);
    if (rc < 0)
        return rc;
    if (file->mode == APPENDS) {
        if ((rc = cf_spool_new(cf_store_folder(request->fs->store, CF_FOLDER_TMP), &next,
                               &request->err)) == 0 &&
            (rc = append(request, file, &resolved, flags)) == 0)
            renew(file, next);
        else
            cf_spool_free(next);
        return rc;
    }
    if (resolved.stage_count)
        return commit_cells(request, file, &resolved, flags);
    if (file->node->kind == CF_NODE_TABLE)
        return commit_parsed(request, file, &resolved, flags);
    if (written_size(file) > 0)
        return commit_column(request, file, &resolved, flags);
    /* An empty file may make a column of nulls, but it replaces nothing. */
    rc = make_column(request, file, &resolved, flags);
    return CF_MIN(rc, 0);
}
