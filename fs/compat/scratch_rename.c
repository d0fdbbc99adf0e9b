#include "fs/compat/scratch_rename.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/compat/basis.h"
#include "fs/compat/hints.h"
#include "fs/compat/scratch.h"
#include "fs/compat/scratch_store.h"
#include "fs/file/parser.h"
#include "fs/file/reader.h"
#include "fs/tree/columns.h"
#include "fs/tree/names.h"
#include "fs/tree/refuse.h"
#include "src/base/io.h"

static int note_former(const cf_scratch_store *scratch, const char *name, const cf_former *former)
{
    cf_buf note = {0};
    int fd = cf_scratch_note_open(scratch, name, true);

    if (fd < 0)
        return fd;
    cf_buf_varint(&note, former->position);
    cf_field_encode(&former->field, &note);
    int rc = cf_scratch_check(scratch->request,
                              note.failed ? -ENOMEM : cf_io_write(fd, note.data, note.len));
    cf_buf_free(&note);
    cf_io_close(fd);
    return rc;
}

static bool recall_former(cf_request *request, const cf_node *parent, const char *name,
                          cf_former *out)
{
    cf_scratch_store scratch;
    struct stat status;

    int fd = cf_scratch_store_of(request, parent, &scratch);
    if (fd < 0 || (fd = cf_scratch_note_open(&scratch, name, false)) < 0)
        return false;
    void *bytes = fstat(fd, &status) == 0 ? malloc((size_t)status.st_size + 1) : NULL;
    cf_bytes note = cf_bytes_of(bytes, 0);
    if (bytes)
        cf_io_read_at(fd, 0, bytes, (size_t)status.st_size, &note.left);
    out->position = cf_bytes_varint(&note);
    bool sound = !note.failed && cf_field_decode(&note, &out->field);
    free(bytes);
    cf_io_close(fd);
    return sound;
}

static int write_column(cf_request *request, cf_change *change, cf_node *parent, const char *from,
                        const char *to, cf_spool *bytes)
{
    cf_former former;
    bool regains =
        cf_former_find(request->fs, request->caller.process, cf_node_key(parent, to), &former) ||
        recall_former(request, parent, from, &former);
    cf_column_write write = {
        .column = to,
        .text = bytes,
        .nested = request->fs->nested,
        .former = regains ? &former.field : NULL,
        .former_position = former.position,
    };

    return cf_columns_write(request, change, &write);
}

static int write_table(cf_request *request, cf_change *change, const cf_resolved *resolved,
                       const char *name, cf_spool *bytes)
{
    cf_parser *parser;
    int rc = cf_parser_new(request, resolved, name, CF_WRITE_REPLACE, bytes, &parser);

    if (rc == 0 && (rc = cf_parser_finish(request, parser)) == 0)
        rc = cf_parser_commit(request, parser, change);
    cf_parser_free(parser);
    if (rc == 0 && !resolved->key)
        cf_hidden_end(request->fs, cf_node_key(request->fs->root, name));
    return rc;
}

static int store(cf_request *request, const cf_resolved *resolved, cf_node *parent,
                 const char *from, const char *to, cf_spool *bytes)
{
    cf_change change = cf_request_change(request, resolved->dataset, CF_TXN_DURABLE);
    cf_version head = {0};

    int rc = cf_resolved_head(request, resolved->dataset, &head);
    if (rc < 0 && rc != -ENOENT)
        return rc;
    cf_scratch_store scratch = {request, parent->kind == CF_NODE_ROOT ? 0 : head.dataset};
    int64_t basis = rc < 0 ? 0 : cf_basis_of(&scratch, from, head.dataset);
    if (!resolved->column[0]) {
        change.expect = cf_parser_expect_replace(0, resolved->key ? 0 : basis);
        return write_table(request, &change, resolved, to, bytes);
    }
    change.expect = cf_expect_rows(head.dataset, basis, to);
    return write_column(request, &change, parent, from, to, bytes);
}

/* An empty file may make a column of nulls, but it replaces nothing. */
static int check_empty(cf_request *request, const cf_resolved *resolved)
{
    cf_view *view = NULL;
    bool is_new = resolved->column[0] && cf_resolved_view(request, resolved, &view) == -ENOENT;

    cf_view_close(view);
    return is_new ? 0 : cf_fail(&request->err, -EINVAL, "the file is empty, so nothing changed");
}

/* The commit is durable, as the file may have been synced and is about to be removed. */
static int take_in(cf_request *request, cf_node *parent, int fd, const char *from, const char *to)
{
    cf_node_kind kind = cf_holds_tables(parent) ? CF_NODE_TABLE : CF_NODE_COLUMN;
    cf_spool *bytes = NULL;
    cf_resolved resolved;

    int rc = cf_spool_from_fd(cf_store_folder(request->fs->store, CF_FOLDER_TMP), fd, &bytes,
                              &request->err);
    if (rc == 0)
        rc = cf_resolve_child(request, parent, kind, to, &resolved);
    if (rc == 0 && cf_spool_size(bytes) == 0)
        rc = check_empty(request, &resolved);
    if (rc == 0)
        rc = store(request, &resolved, parent, from, to, bytes);
    cf_refuse(request, parent, to, rc, bytes && cf_spool_size(bytes) ? bytes : NULL);
    cf_spool_free(bytes);
    return rc;
}

static int leave_scratch(const cf_scratch_store *scratch, cf_node *parent, cf_node *node,
                         const char *from, const char *to)
{
    cf_request *request = scratch->request;

    pthread_mutex_lock(&request->fs->lock);
    bool later = node->pending = node->writers > 0;
    pthread_mutex_unlock(&request->fs->lock);
    int rc = later ? 0 : cf_scratch_store_open(scratch, from, O_RDONLY, 0);
    if (!later && rc >= 0) {
        int fd = rc;
        bool retried = request->noted = cf_retry_end(request, cf_node_key(parent, from));
        rc = take_in(request, parent, fd, from, to);
        if (rc == -ESTALE && !retried)
            cf_retry_expect(request, cf_node_key(parent, from));
        cf_io_close(fd);
    }
    if (rc == 0)
        rc = cf_scratch_store_remove(scratch, from);
    if (rc < 0)
        cf_node_set_flag(request->fs, &node->pending, false);
    return rc;
}

int cf_scratch_rename(cf_request *request, cf_node *parent, cf_node *node, const char *from,
                      const char *to)
{
    bool stays = cf_is_scratch_name(parent, to);
    char *name = strdup(to);
    cf_scratch_store scratch;

    if (!name)
        return cf_check(&request->err, -ENOMEM);
    pthread_mutex_lock(&node->lock);
    int rc = cf_scratch_store_of(request, parent, &scratch);
    if (rc == 0)
        rc = stays ? cf_scratch_store_rename(&scratch, from, to)
                   : leave_scratch(&scratch, parent, node, from, to);
    if (rc == 0) {
        bool lives_on = stays || cf_node_flag(request->fs, &node->pending);
        cf_basis_move(&scratch, from, lives_on ? to : NULL);
        cf_node_move(request->fs, node, parent, name, stays);
    } else {
        free(name);
    }
    pthread_mutex_unlock(&node->lock);
    return rc;
}

int cf_scratch_finish_rename(cf_request *request, cf_node *node, int fd)
{
    char name[PATH_MAX];
    cf_node *parent = cf_node_whereabouts(request->fs, node, name);
    cf_scratch_store scratch;

    int rc = take_in(request, parent, fd, name, name);
    if (cf_scratch_store_of(&(cf_request){.fs = request->fs}, parent, &scratch) == 0)
        cf_basis_move(&scratch, name, NULL);
    cf_node_release(request->fs, parent);
    return rc;
}

static int pwrite_fd(cf_request *request, void *fd, uint64_t offset, const void *bytes, size_t len)
{
    return cf_scratch_check(request, cf_io_write_at(*(int *)fd, offset, bytes, len));
}

static int copy_out(const cf_scratch_store *scratch, cf_node *node, const char *name)
{
    int fd = cf_scratch_store_open(scratch, name, O_WRONLY | O_CREAT | O_TRUNC, 0644);

    if (fd < 0)
        return fd;
    int rc = cf_reader_copy(scratch->request, node, pwrite_fd, &fd);
    cf_io_close(fd);
    return rc;
}

/* Leaves the text in a scratch file. Gives the version that it is known to be good for. */
static int vacate(const cf_scratch_store *scratch, cf_node *parent, cf_node *node, const char *from,
                  const char *copy, int64_t *version)
{
    cf_request *request = scratch->request;
    cf_attrs copied = cf_node_attrs(request->fs, node);
    cf_former former;

    *version = copied.version;
    int rc = copy_out(scratch, node, copy);
    if (rc < 0 || node->kind == CF_NODE_TABLE)
        return rc < 0 ? rc : cf_names_hide_table(request, parent, from);
    if ((rc = cf_columns_describe(request, parent, from, &former)) == 0 &&
        (rc = note_former(scratch, copy, &former)) == 0)
        rc = cf_columns_drop_copied(request, parent, from, &copied, version);
    return rc;
}

int cf_scratch_move_aside(cf_request *request, cf_node *parent, cf_node *node, const char *from,
                          const char *to, bool replaces)
{
    cf_fs *fs = request->fs;
    cf_scratch_store scratch;
    cf_resolved resolved;
    int64_t version;
    char spare[32];

    int rc = cf_scratch_store_of(request, parent, &scratch);
    if (rc < 0 || (rc = cf_resolve(request, node, &resolved)) < 0)
        return rc;
    /* A file that is replaced keeps its bytes, for its readers and in case of a refusal. */
    pthread_mutex_lock(&fs->lock);
    snprintf(spare, sizeof spare, ".colfs-%" PRIx64, cf_fs_unique(fs));
    pthread_mutex_unlock(&fs->lock);
    const char *copy = replaces ? spare : to;
    cf_scratch_store aside = {&(cf_request){.fs = fs}, scratch.dataset};

    if ((rc = vacate(&scratch, parent, node, from, copy, &version)) < 0)
        cf_scratch_store_remove(&aside, copy);
    else if (replaces)
        rc = cf_scratch_store_rename(&scratch, copy, to);
    /* The rename has succeeded, whatever becomes of this. */
    if (rc == 0)
        cf_basis_note(&aside, to, resolved.dataset, version);
    return rc;
}
