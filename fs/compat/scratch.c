#include "fs/compat/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fs/compat/basis.h"
#include "fs/compat/hints.h"
#include "fs/compat/scratch_store.h"
#include "fs/file/parser.h"
#include "fs/file/reader.h"
#include "fs/tree/columns.h"
#include "fs/tree/refuse.h"
#include "src/base/io.h"

#define COPY_BYTES (1U << 20)

bool cf_is_scratch_name(const cf_node *parent, const char *name)
{
    /* In a dataset, these are names that a column may have. */
    static const char *const endings[] = {".tmp", ".temp", ".bak",  ".new",
                                          ".old", ".orig", ".part", ".partial"};
    const char *ending = strrchr(name, '.');

    if (name[0] == '.' || name[strlen(name) - 1] == '~')
        return true;
    for (size_t i = 0; cf_holds_tables(parent) && ending && i < CF_COUNT(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    return false;
}

bool cf_is_temporary(int flags, uint32_t mode)
{
    return (flags & O_ACCMODE) == O_RDWR && (flags & O_EXCL) && (mode & 0777) == 0600;
}

static int open_in(cf_request *request, const cf_node *parent, const char *name, int flags,
                   uint32_t mode)
{
    cf_scratch_store scratch;
    int rc = cf_scratch_store_of(request, parent, &scratch);

    return rc < 0 ? rc : cf_scratch_store_open(&scratch, name, flags, mode);
}

static int open_node(cf_request *request, const cf_node *node, int flags)
{
    char name[PATH_MAX];
    cf_node *parent = cf_node_whereabouts(request->fs, node, name);
    int fd = open_in(request, parent, name, flags, 0);

    cf_node_release(request->fs, parent);
    return fd;
}

static int refresh(cf_request *request, cf_node *node, int fd)
{
    cf_attrs attrs;
    int rc = cf_scratch_store_describe(request, fd, &attrs);

    if (rc == 0)
        cf_node_update(request->fs, node, &attrs);
    return rc;
}

static int checked(cf_request *request, int rc)
{
    return rc < 0 ? cf_fail(&request->err, rc, "cannot use a scratch file: %s", strerror(-rc)) : 0;
}

int cf_scratch_create(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
                      cf_node **out)
{
    int fd = open_in(request, parent, name, O_RDWR | O_CREAT | O_TRUNC, mode);
    cf_attrs attrs;

    int rc = fd < 0 ? fd : cf_scratch_store_describe(request, fd, &attrs);
    cf_io_close(CF_MAX(fd, -1));

    return rc < 0 ? rc : cf_node_create(request, parent, name, &attrs, out);
}

static int note_former(const cf_scratch_store *scratch, const char *name, const cf_former *former)
{
    cf_buf note = {0};
    int fd = cf_scratch_note_open(scratch, name, true);

    if (fd < 0)
        return fd;
    cf_buf_varint(&note, former->position);
    cf_field_encode(&former->field, &note);
    int rc =
        checked(scratch->request, note.failed ? -ENOMEM : cf_io_write(fd, note.data, note.len));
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
    int64_t basis = rc < 0 ? 0 : cf_basis_of(request->fs, cf_node_key(parent, from), head.dataset);
    if (!resolved->column[0]) {
        change.expect = cf_parser_expect_replace(0, resolved->key ? 0 : basis);
        return write_table(request, &change, resolved, to, bytes);
    }
    change.expect = cf_expect_rows(0, basis, to);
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

static int pread_fd(cf_request *request, void *fd, uint64_t offset, void *buf, size_t len,
                    size_t *got)
{
    return checked(request, cf_io_read_at(*(int *)fd, offset, buf, len, got));
}

static int read_scratch(cf_request *request, cf_handle *handle, const cf_read *read)
{
    return cf_read_through(request, read, pread_fd, &handle->fd);
}

static int write_scratch(cf_request *request, cf_handle *handle, uint64_t offset, const void *bytes,
                         size_t len)
{
    int rc = checked(request, cf_io_write_at(handle->fd, offset, bytes, len));

    return rc < 0 ? rc : refresh(request, handle->node, handle->fd);
}

static int change_fd(cf_request *request, cf_node *node, int fd, const cf_setattr *change)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_OMIT}};

    if (change->mtime)
        times[1] = cf_timespec_of(*change->mtime);
    /* The daemon must be able to open it again. */
    if ((change->size && ftruncate(fd, (off_t)*change->size) < 0) ||
        (change->mode && fchmod(fd, (*change->mode & 0777) | 0600) < 0) || futimens(fd, times) < 0)
        return checked(request, -errno);
    return refresh(request, node, fd);
}

static int change_scratch(cf_request *request, cf_handle *handle, const cf_setattr *change)
{
    return change_fd(request, handle->node, handle->fd, change);
}

int cf_scratch_change(cf_request *request, cf_node *node, const cf_setattr *change)
{
    if (!cf_node_flag(request->fs, &node->attached))
        return 0;
    int fd = open_node(request, node, O_RDWR);
    if (fd < 0)
        return fd;
    int rc = change_fd(request, node, fd, change);
    cf_io_close(fd);
    return rc;
}

static int sync_scratch(cf_request *request, cf_handle *handle)
{
    return checked(request, cf_io_sync(handle->fd));
}

/* A scratch node is pending if it was renamed to a column or a table while it was being written. */
static int commit_scratch(cf_request *request, cf_handle *handle)
{
    char name[PATH_MAX];

    if (!cf_node_flag(request->fs, &handle->node->pending))
        return 0;
    cf_node *parent = cf_node_whereabouts(request->fs, handle->node, name);
    int rc = take_in(request, parent, handle->fd, name, name);
    cf_basis_move(request->fs, cf_node_key(parent, name), 0);
    cf_node_release(request->fs, parent);
    cf_node_set_flag(request->fs, &handle->node->pending, false);
    return rc;
}

static void abandon_scratch(cf_request *request, cf_handle *handle)
{
    cf_spool *bytes = NULL;

    if (!cf_node_flag(request->fs, &handle->node->pending))
        return;
    cf_spool_from_fd(cf_store_folder(request->fs->store, CF_FOLDER_TMP), handle->fd, &bytes, NULL);
    cf_refuse(request, handle->node, NULL, request->err.code, bytes);
    cf_spool_free(bytes);
    cf_node_set_flag(request->fs, &handle->node->pending, false);
}

static void close_scratch(cf_request *request, cf_handle *handle)
{
    (void)request;
    cf_io_close(handle->fd);
}

int cf_scratch_open(cf_request *request, cf_handle *handle)
{
    static const cf_handle_ops ops = {
        .read = read_scratch,
        .write = write_scratch,
        .change = change_scratch,
        .sync = sync_scratch,
        .commit = commit_scratch,
        .abandon = abandon_scratch,
        .close = close_scratch,
    };
    int flags = (cf_handle_writes(handle) ? O_RDWR : O_RDONLY) | (handle->flags & O_TRUNC);
    cf_resolved resolved;

    handle->ops = &ops;
    int rc = cf_resolve(request, handle->node, &resolved);
    if (rc == 0 && cf_handle_writes(handle) && cf_node_flag(request->fs, &handle->node->attached))
        rc = cf_basis_note(request, cf_node_own_key(request->fs, handle->node), resolved.dataset);
    if (rc < 0 || (rc = handle->fd = open_node(request, handle->node, flags)) < 0)
        return rc;
    memcpy(handle->dataset, resolved.dataset, sizeof handle->dataset);
    if ((rc = refresh(request, handle->node, handle->fd)) < 0)
        cf_io_close(handle->fd);
    return rc;
}

int cf_scratch_remove(cf_request *request, cf_node *parent, const char *name)
{
    cf_scratch_store scratch;
    int rc = cf_scratch_store_of(request, parent, &scratch);

    if (rc == 0)
        rc = cf_scratch_store_remove(&scratch, name);
    if (rc == 0)
        cf_basis_move(request->fs, cf_node_key(parent, name), 0);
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
        cf_basis_move(request->fs, cf_node_key(parent, from),
                      lives_on ? cf_node_key(parent, to) : 0);
        cf_node_move(request->fs, node, parent, name, stays);
    } else {
        free(name);
    }
    pthread_mutex_unlock(&node->lock);
    return rc;
}

static int write_out(cf_request *request, cf_spool *bytes, int fd)
{
    cf_buf chunk = {0};
    int rc = cf_check(&request->err, cf_buf_reserve(&chunk, COPY_BYTES));

    for (uint64_t at = 0; rc == 0 && at < cf_spool_size(bytes); at += chunk.len) {
        rc = cf_spool_peek(bytes, at, chunk.data, COPY_BYTES, &chunk.len, &request->err);
        if (rc == 0)
            rc = checked(request, cf_io_write(fd, chunk.data, chunk.len));
    }
    cf_buf_free(&chunk);
    return rc;
}

int cf_scratch_copy(cf_request *request, cf_node *parent, cf_node *source, const char *name,
                    const cf_former *former)
{
    cf_scratch_store scratch;
    cf_spool *bytes = NULL;
    int rc = cf_reader_copy(request, source, &bytes);
    int fd = rc < 0 ? rc : open_in(request, parent, name, O_WRONLY | O_CREAT | O_TRUNC, 0644);

    rc = fd < 0 ? fd : write_out(request, bytes, fd);
    cf_io_close(CF_MAX(fd, -1));
    cf_spool_free(bytes);
    if (rc == 0 && former && (rc = cf_scratch_store_of(request, parent, &scratch)) == 0)
        rc = note_former(&scratch, name, former);

    return rc;
}
