/* The changes to a blob column's files. Reading them is in entry.c, and their rows in file_rows.c.
 */
#include "src/dataset/files/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "src/base/io.h"
#include "src/blob/content.h"
#include "src/files/file_rows.h"
#include "src/files/paths.h"

#define PERMISSIONS 07777U

/* One step on one blob column. */
typedef struct step {
    cf_change *change;
    const char *name; /* of the column */
    cf_txn *txn;
    cf_snapshot *draft;
    cf_file_rows file_rows;
    uint32_t column;
    bool idle; /* nothing changed, so no version is made */
    cf_error *err;
} step;

static int refuse(const step *c, int code, const char *path)
{
    return cf_fail(c->err, code, "\"%s\": %s", path, strerror(-code));
}

static int begin_txn(step *c, unsigned flags)
{
    int rc = cf_change_lock(c->change, flags, c->err);
    if (rc < 0)
        return rc;
    c->txn = c->change->txn;
    c->draft = cf_txn_snapshot(c->txn);
    c->file_rows = cf_file_rows_of(c->txn);
    return cf_paths_require(c->txn, c->err);
}

static int begin(step *c, const char *path, unsigned flags)
{
    const cf_field *field = NULL;

    int rc = *path ? cf_entry_check_path(path, c->err) : 0;
    if (rc == 0)
        rc = begin_txn(c, flags);
    if (rc == 0)
        rc = cf_blob_column_find(c->draft, c->name, &field, c->err);
    if (rc == 0)
        c->column = field->id;
    return rc;
}

/* Notes the step unless `rc` is a failure, and releases it. `to` may be NULL. */
static int finish(step *c, int rc, cf_op op, const char *path, const char *to)
{
    if (rc == 0)
        rc = cf_file_rows_flush(&c->file_rows, c->err);
    if (!c->idle)
        rc = cf_change_note(c->change, rc, op, c->err, "%s/%s%s%s", c->name, path, to ? " to " : "",
                            to ? to : "");
    cf_file_rows_free(&c->file_rows);
    return rc;
}

/* Leaves the mode 0 if there is no such entry. */
static int look(const step *c, const char *path, cf_entry *out)
{
    int rc = cf_entry_find(c->draft, c->column, path, out, c->err);

    return rc < 0 ? rc : 0;
}

static int require(const step *c, const char *path, cf_entry *out)
{
    int rc = look(c, path, out);

    return rc == 0 && !out->mode ? refuse(c, -ENOENT, path) : rc;
}

static int put(const step *c, const char *path, const cf_entry *old, cf_entry *entry, cf_entry *out)
{
    int rc = cf_entry_put(c->draft, c->column, path, old, entry, c->err);

    if (out)
        *out = *entry;
    return rc;
}

static int put_directory(const step *c, const char *path, uint32_t mode, cf_entry *out)
{
    cf_entry entry = {.mode = S_IFDIR | (mode & PERMISSIONS), .mtime = cf_now()};

    return put(c, path, NULL, &entry, out);
}

static int touch_parent(const step *c, const char *path)
{
    return cf_entry_touch_parent(c->draft, c->column, path, c->err);
}

int cf_change_add_blob_column(cf_change *change, const char *column, uint32_t mode, cf_error *err)
{
    step c = {.change = change, .name = column, .err = err};

    int rc = cf_name_check("column", column, err);
    if (rc == 0)
        rc = begin_txn(&c, 0);
    if (rc == 0)
        rc = cf_blob_column_add(c.txn, column, mode & PERMISSIONS, &c.column, err);
    return finish(&c, rc, CF_OP_WRITE_COLUMN, "", NULL);
}

/* Where some bytes are to go. */
typedef struct target {
    const cf_change *change;
    const char *column, *path;
    uint64_t size;
} target;

static int find_hints(void *context, cf_content_hints *out, cf_error *err)
{
    const target *to = context;
    cf_entry previous = {0}, neighbour = {0};
    cf_snapshot *snapshot = NULL;
    const cf_field *field = NULL;
    int rc = 0;

    if (to->change->txn)
        snapshot = cf_snapshot_retain(cf_txn_snapshot(to->change->txn));
    else
        rc = cf_snapshot_open(to->change->store, to->change->dataset, 0, &snapshot, err);
    if (rc == 0)
        rc = cf_blob_column_find(snapshot, to->column, &field, err);
    if (rc == 0)
        rc = cf_entry_find(snapshot, field->id, to->path, &previous, err);
    if (rc == 0 && field->delta_depth > 0 && to->size >= CF_SMALL_FILE)
        rc = cf_file_of_last_row(snapshot, field->id, &neighbour, err);
    if (rc >= 0)
        *out = (cf_content_hints){previous.content, neighbour.content, field->delta_depth,
                                  .name = cf_name_hint(to->path)};
    cf_snapshot_close(snapshot);
    return CF_MIN(rc, 0);
}

void cf_file_prepared_free(cf_file_prepared *prepared)
{
    cf_content_writer_free(prepared->writer);
    prepared->writer = NULL;
}

int cf_file_prepare(const cf_change *change, const char *column, const char *path,
                    cf_overlay *bytes, cf_file_prepared *out, cf_error *err)
{
    target to = {change, column, path, cf_overlay_size(bytes)};
    cf_content_hints hints = {.find = find_hints, .context = &to};

    cf_file_prepared_free(out);
    int rc = cf_content_writer_new(change->store, &out->writer, err);
    if (rc == 0)
        rc = cf_overlay_store(bytes, out->writer, &hints, &out->content, err);
    return rc < 0 ? rc : cf_content_writer_finish(out->writer, err);
}

/* If vacuum took what the content leans on, it is made again, now that vacuum cannot run. */
static int commit_content(const step *c, const cf_file_write *write)
{
    int rc = cf_content_writer_commit(write->prepared->writer, c->txn, c->err);

    if (rc == 0 &&
        (rc = cf_file_prepare(c->change, c->name, write->path, write->overlay, write->prepared,
                              c->err)) == 0 &&
        (rc = cf_content_writer_commit(write->prepared->writer, c->txn, c->err)) == 0)
        return cf_fail(c->err, -EIO, "\"%s\" leans on content that is damaged", write->path);
    return CF_MIN(rc, 0);
}

static int put_file(step *c, const cf_file_write *write, cf_entry *out)
{
    cf_entry old,
        entry = {
            .mode = (S_ISLNK(write->mode) ? S_IFLNK : S_IFREG) | (write->mode & PERMISSIONS),
            .mtime = write->mtime,
            .size = write->overlay ? cf_overlay_size(write->overlay) : write->size,
        };

    int rc = look(c, write->path, &old);
    if (rc == 0 && old.mode && (write->exclusive || S_ISDIR(old.mode)))
        return refuse(c, write->exclusive ? -EEXIST : -EISDIR, write->path);
    if (rc == 0 && !old.mode && (rc = touch_parent(c, write->path)) == 0)
        rc = cf_file_rows_need_paths(&c->file_rows, c->err);
    if (rc == 0 && write->overlay)
        rc = commit_content(c, write);
    entry.content = write->overlay ? write->prepared->content : write->content;
    if (rc == 0)
        rc = put(c, write->path, &old, &entry, out);
    if (rc == 0 && !old.mode)
        rc = cf_file_rows_enter(&c->file_rows, write->path, write->former, c->err);
    return rc;
}

int cf_change_put_file(cf_change *change, const char *column, const cf_file_write *write,
                       cf_entry *out, cf_error *err)
{
    step c = {.change = change, .name = column, .err = err};
    cf_file_write whole = *write;
    cf_file_prepared prepared = {0};

    int rc =
        write->bytes ? cf_overlay_of_spool(change->store, write->bytes, &whole.overlay, err) : 0;
    if (rc == 0 && whole.overlay && !whole.prepared)
        rc = cf_file_prepare(change, column, write->path, whole.overlay, whole.prepared = &prepared,
                             err);
    if (rc == 0)
        rc = begin(&c, write->path, 0);
    if (rc == 0)
        rc = put_file(&c, &whole, out);
    cf_file_prepared_free(&prepared);
    if (write->bytes)
        cf_overlay_free(whole.overlay);
    return finish(&c, rc, CF_OP_WRITE_FILE, write->path, NULL);
}

int cf_change_mkdir(cf_change *change, const char *column, const char *path, uint32_t mode,
                    cf_entry *out, cf_error *err)
{
    step c = {.change = change, .name = column, .err = err};
    cf_entry old = {0};

    int rc = begin(&c, path, 0);
    if (rc == 0)
        rc = look(&c, path, &old);
    if (rc == 0)
        rc = old.mode ? refuse(&c, -EEXIST, path) : touch_parent(&c, path);
    if (rc == 0)
        rc = put_directory(&c, path, mode, out);
    return finish(&c, rc, CF_OP_WRITE_FILE, path, NULL);
}

int cf_change_set_file(cf_change *change, const char *column, const char *path,
                       const uint32_t *mode, const int64_t *mtime, cf_entry *out, cf_error *err)
{
    step c = {.change = change, .name = column, .err = err};
    cf_entry old = {0};

    int rc = begin(&c, path, 0);
    if (rc == 0)
        rc = require(&c, path, &old);
    cf_entry entry = old;
    if (mode)
        entry.mode = (old.mode & S_IFMT) | (*mode & PERMISSIONS);
    if (mtime)
        entry.mtime = *mtime;
    c.idle = entry.mode == old.mode && entry.mtime == old.mtime;
    if (rc == 0 && !c.idle)
        rc = put(&c, path, &old, &entry, out);
    else if (out)
        *out = entry;
    return finish(&c, rc, CF_OP_WRITE_FILE, path, NULL);
}

/* Whether an entry may be removed, or replaced, as a directory or as a file. */
static int check_removal(const step *c, const char *path, const cf_entry *entry, bool directory)
{
    if (directory != S_ISDIR(entry->mode))
        return refuse(c, directory ? -ENOTDIR : -EISDIR, path);
    if (!*path)
        return refuse(c, -EBUSY, path);
    int rc = directory ? cf_entry_has_children(c->draft, c->column, path, c->err) : 0;
    return rc == 1 ? refuse(c, -ENOTEMPTY, path) : rc;
}

/* Looking on from the removed file first spares rm -r a pass, each time, over all it has removed.
 */
static int settle_paths(const step *c, const char *removed)
{
    const cf_field *paths = cf_path_field(c->draft);

    if (!paths || !paths->leaving)
        return 0;
    int rc = cf_entry_has_later_file(c->draft, c->column, removed, c->err);
    return rc == 0 ? cf_paths_settle(c->txn, c->err) : CF_MIN(rc, 0);
}

int cf_change_remove_file(cf_change *change, const char *column, const char *path, bool directory,
                          cf_former_row *out, cf_error *err)
{
    step c = {.change = change, .name = column, .err = err};
    cf_entry entry;

    if (out)
        *out = (cf_former_row){0};
    int rc = begin(&c, path, CF_TXN_FREES);
    if (rc == 0)
        rc = require(&c, path, &entry);
    if (rc == 0)
        rc = check_removal(&c, path, &entry, directory);
    if (rc == 0)
        rc = cf_entry_end(c.draft, c.column, path, err);
    if (rc == 0)
        rc = touch_parent(&c, path);
    if (rc == 0 && !directory)
        rc = cf_file_rows_leave(&c.file_rows, path, out, err);
    if (rc == 0 && !directory)
        rc = settle_paths(&c, path);
    return finish(&c, rc, CF_OP_REMOVE_FILE, path, NULL);
}

static int move_entry(step *c, const cf_file_rename *rename, cf_entry entry, cf_former_row *out)
{
    int rc = cf_entry_end(c->draft, c->column, rename->from, c->err);

    if (rc == 0)
        rc = put(c, rename->to, NULL, &entry, NULL);
    if (rc == 0 && !S_ISDIR(entry.mode))
        rc = cf_file_rows_move(&c->file_rows, rename, out, c->err);
    return rc;
}

typedef struct directory_move {
    step *step;
    const cf_file_rename *rename;
} directory_move;

static int move_descendant(void *context, const char *path, const cf_entry *entry, cf_error *err)
{
    const directory_move *move = context;
    char to[2 * CF_PATH_MAX + 1];

    snprintf(to, sizeof to, "%s%s", move->rename->to, path + strlen(move->rename->from));
    int rc = cf_entry_check_path(to, err);
    if (rc < 0)
        return rc;
    return move_entry(move->step, &(cf_file_rename){.from = path, .to = to}, *entry, NULL);
}

static int check_rename(step *c, const cf_file_rename *rename, const cf_entry *entry)
{
    size_t len = strlen(rename->from);
    cf_entry old = {0};

    int rc = cf_entry_check_path(rename->to, c->err);
    if (rc == 0)
        rc = look(c, rename->to, &old);
    if (rc < 0)
        return rc;
    if (old.mode && rename->exclusive)
        return refuse(c, -EEXIST, rename->to);
    c->idle = strcmp(rename->from, rename->to) == 0;
    if (len == 0 || (strncmp(rename->from, rename->to, len) == 0 && rename->to[len] == '/'))
        return refuse(c, S_ISDIR(entry->mode) ? -EINVAL : -ENOTDIR, rename->to);
    return old.mode && !c->idle ? check_removal(c, rename->to, &old, S_ISDIR(entry->mode)) : 0;
}

static int rename_entry(step *c, const cf_file_rename *rename, cf_former_row *out)
{
    directory_move move = {c, rename};
    cf_entry entry;

    int rc = require(c, rename->from, &entry);
    if (rc == 0)
        rc = check_rename(c, rename, &entry);
    if (rc < 0 || c->idle)
        return rc;
    rc = touch_parent(c, rename->to);
    if (rc == 0)
        rc = touch_parent(c, rename->from);
    if (rc == 0)
        rc = move_entry(c, rename, entry, out);
    if (rc == 0 && S_ISDIR(entry.mode))
        rc = cf_entry_walk(c->draft, c->column, rename->from, move_descendant, &move, c->err);
    return rc;
}

int cf_change_rename_file(cf_change *change, const char *column, const cf_file_rename *rename,
                          cf_former_row *out, cf_error *err)
{
    step c = {.change = change, .name = column, .err = err};

    if (out)
        *out = (cf_former_row){0};
    int rc = begin(&c, rename->from, 0);
    if (rc == 0)
        rc = rename_entry(&c, rename, out);
    return finish(&c, rc, CF_OP_RENAME_FILE, rename->from, rename->to);
}
