#include "fs/ops.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fs/blob_file.h"
#include "fs/control.h"
#include "fs/listing.h"
#include "fs/lookup.h"
#include "fs/names.h"
#include "fs/refuse.h"
#include "src/base/io.h"

#define FOR_EVER 86400.0
/* A stale directory does no harm: what is in it, and its own attributes, are always asked for. */
#define DIRECTORY_LIFE 1.0
#define BLOCK_BYTES (128 << 10)

typedef struct call {
    fuse_req_t req;
    cf_request request;
    cf_node *node;
    const char *name; /* in that node, or NULL */
} call;

static cf_node *node_of(cf_fs *fs, fuse_ino_t id)
{
    return id == FUSE_ROOT_ID ? fs->root : (cf_node *)(uintptr_t)id;
}

static cf_handle *handle_of(const struct fuse_file_info *file)
{
    return (cf_handle *)(uintptr_t)file->fh;
}

static call begin(fuse_req_t req, fuse_ino_t id, const char *name)
{
    cf_fs *fs = fuse_req_userdata(req);

    return (call){req, {.fs = fs, .thread = fuse_req_ctx(req)->pid}, node_of(fs, id), name};
}

static void reply_status(call *c, int rc)
{
    fuse_reply_err(c->req, cf_refuse_unless_plain(&c->request, c->node, c->name, rc));
}

/* Returns how long the kernel may keep the attributes. */
static double describe(cf_fs *fs, const cf_node *node, struct stat *out)
{
    cf_facts facts = cf_node_facts(fs, node);
    struct timespec time = cf_timespec_of(facts.mtime);

    *out = (struct stat){
        .st_ino = node->number,
        .st_mode = facts.mode,
        .st_nlink = 1,
        .st_uid = fs->user,
        .st_gid = fs->group,
        .st_size = (off_t)facts.size,
        .st_blksize = BLOCK_BYTES,
        .st_blocks = (blkcnt_t)((facts.size + 511) / 512),
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = time,
    };
    return S_ISDIR(facts.mode) || node->private || node->kind == CF_NODE_SCRATCH ? 0 : FOR_EVER;
}

static struct fuse_entry_param entry_of(cf_fs *fs, cf_node *node)
{
    struct fuse_entry_param entry = {.ino = (uintptr_t)node};

    entry.attr_timeout = describe(fs, node, &entry.attr);
    entry.entry_timeout = S_ISDIR(entry.attr.st_mode) ? DIRECTORY_LIFE : 0;
    return entry;
}

/* The node's reference becomes the kernel's. */
static void reply_entry(call *c, int rc, cf_node *node)
{
    if (rc < 0) {
        reply_status(c, rc);
        return;
    }
    struct fuse_entry_param entry = entry_of(c->request.fs, node);
    if (fuse_reply_entry(c->req, &entry) == -ENOENT)
        cf_node_release(c->request.fs, node);
}

static void reply_attributes(call *c, int rc)
{
    struct stat status;

    if (rc < 0) {
        reply_status(c, rc);
        return;
    }
    double life = describe(c->request.fs, c->node, &status);
    fuse_reply_attr(c->req, &status, life);
}

static void on_init(void *fs, struct fuse_conn_info *connection)
{
    (void)fs;
    /* Nodes never change behind the kernel's back, and mkstemp is told by its unmasked mode. */
    connection->want &= ~(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_HANDLE_KILLPRIV);
    connection->want |= connection->capable & (FUSE_CAP_DONT_MASK | FUSE_CAP_CACHE_SYMLINKS);
    connection->max_background = 64;
}

static void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    call c = begin(req, parent, name);
    cf_node *node = NULL;
    int rc = cf_lookup(&c.request, c.node, name, &node);

    reply_entry(&c, rc, node);
}

static void on_forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups)
{
    cf_fs *fs = fuse_req_userdata(req);

    cf_node_forget(fs, node_of(fs, id), lookups);
    fuse_reply_none(req);
}

static int refresh(call *c)
{
    bool is_directory = S_ISDIR(cf_node_facts(c->request.fs, c->node).mode);

    return is_directory ? cf_lookup_again(&c->request, c->node) : 0;
}

static void on_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    call c = begin(req, id, NULL);

    (void)file;
    reply_attributes(&c, refresh(&c));
}

static void on_access(fuse_req_t req, fuse_ino_t id, int wanted)
{
    call c = begin(req, id, NULL);
    uint32_t mode = cf_node_facts(c.request.fs, c.node).mode;
    int rc = refresh(&c);

    if (rc == 0 && (wanted & W_OK) && c.node->read_only)
        rc = -EROFS;
    if (rc == 0 && (wanted & X_OK) && !S_ISDIR(mode) && !(mode & 0111))
        rc = -EACCES;
    reply_status(&c, rc);
}

/* Times beyond the years 1678 to 2262 become the nearest that 64 bits hold. */
static int64_t nanoseconds_of(struct timespec time)
{
    const int64_t limit = INT64_MAX / CF_SECOND - 1;

    return CF_MAX(CF_MIN(time.tv_sec, limit), -limit) * CF_SECOND + time.tv_nsec;
}

static void on_setattr(fuse_req_t req, fuse_ino_t id, struct stat *status, int set,
                       struct fuse_file_info *file)
{
    call c = begin(req, id, NULL);
    uint64_t size = (uint64_t)status->st_size;
    uint32_t mode = status->st_mode & ALLPERMS;
    int64_t mtime = set & FUSE_SET_ATTR_MTIME_NOW ? cf_now() : nanoseconds_of(status->st_mtim);
    cf_change change = {
        .size = set & FUSE_SET_ATTR_SIZE ? &size : NULL,
        .mode = set & FUSE_SET_ATTR_MODE ? &mode : NULL,
        .mtime = set & FUSE_SET_ATTR_MTIME ? &mtime : NULL,
    };

    reply_attributes(&c, cf_fs_change(&c.request, c.node, file ? handle_of(file) : NULL, &change));
}

static void on_readlink(fuse_req_t req, fuse_ino_t id)
{
    call c = begin(req, id, NULL);
    cf_buf target = {0};
    int rc = cf_blob_read_link(&c.request, c.node, &target);

    if (rc < 0)
        reply_status(&c, rc);
    else
        fuse_reply_readlink(req, (const char *)target.data);
    cf_buf_free(&target);
}

static void on_mknod(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
    call c = begin(req, parent, name);

    (void)mode;
    (void)device;
    reply_status(
        &c, cf_fail(&c.request.err, -EPERM, "only files, directories and symlinks can be stored"));
}

static void on_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
    call c = begin(req, parent, name);
    cf_node *node = NULL;
    int rc =
        cf_fs_mkdir(&c.request, c.node, name, mode & ALLPERMS & ~fuse_req_ctx(req)->umask, &node);

    reply_entry(&c, rc, node);
}

static void on_symlink(fuse_req_t req, const char *target, fuse_ino_t parent, const char *name)
{
    call c = begin(req, parent, name);
    cf_node *node = NULL;
    int rc = cf_fs_link(&c.request, c.node, name, target, NULL, &node);

    reply_entry(&c, rc, node);
}

static void on_link(fuse_req_t req, fuse_ino_t source, fuse_ino_t parent, const char *name)
{
    call c = begin(req, parent, name);
    cf_node *node = NULL;
    int rc = cf_fs_link(&c.request, c.node, name, NULL, node_of(c.request.fs, source), &node);

    reply_entry(&c, rc, node);
}

static void on_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    call c = begin(req, parent, name);

    reply_status(&c, cf_fs_remove(&c.request, c.node, name, false));
}

static void on_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    call c = begin(req, parent, name);

    reply_status(&c, cf_fs_remove(&c.request, c.node, name, true));
}

static void on_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                      const char *new_name, unsigned flags)
{
    call c = begin(req, parent, name);

    if (flags & ~RENAME_NOREPLACE)
        fuse_reply_err(req, EINVAL);
    else
        reply_status(&c, cf_fs_rename(&c.request, c.node, name, node_of(c.request.fs, new_parent),
                                      new_name, flags & RENAME_NOREPLACE));
}

static int open_node(call *c, cf_node *node, int flags, struct fuse_file_info *file)
{
    cf_handle *handle;
    int rc = cf_handle_open(&c->request, node, flags, &handle);

    if (rc < 0)
        return rc;
    file->fh = (uintptr_t)handle;
    file->noflush = !cf_handle_writes(handle);
    file->keep_cache = !node->private && node->kind != CF_NODE_SCRATCH;
    file->direct_io = node->private && (flags & O_ACCMODE) == O_WRONLY;
    return 0;
}

static void on_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    call c = begin(req, id, NULL);
    int rc = open_node(&c, c.node, file->flags & ~O_CREAT, file);

    if (rc < 0)
        reply_status(&c, rc);
    else if (fuse_reply_open(req, file) == -ENOENT)
        cf_handle_release(&c.request, handle_of(file));
}

static void on_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    call c = begin(req, parent, name);
    cf_node *node = NULL;

    int rc = cf_fs_create(&c.request, c.node, name, file->flags, mode & ALLPERMS,
                          fuse_req_ctx(req)->umask, &node);
    if (rc == 0)
        rc = open_node(&c, node, file->flags | O_CREAT, file);
    if (rc < 0) {
        cf_node_release(c.request.fs, node);
        reply_status(&c, rc);
        return;
    }
    struct fuse_entry_param entry = entry_of(c.request.fs, node);
    if (fuse_reply_create(req, &entry, file) == -ENOENT) {
        cf_handle_release(&c.request, handle_of(file));
        cf_node_release(c.request.fs, node);
    }
}

static void reply_parts(void *req, const struct iovec *parts, int count)
{
    fuse_reply_iov(req, parts, count);
}

static void on_read(fuse_req_t req, fuse_ino_t id, size_t len, off_t offset,
                    struct fuse_file_info *file)
{
    call c = begin(req, id, NULL);
    cf_read read = {(uint64_t)offset, len, reply_parts, req};
    int rc = cf_handle_read(&c.request, handle_of(file), &read);

    if (rc < 0)
        reply_status(&c, cf_refuse(&c.request, c.node, NULL, rc, NULL));
}

static void on_write(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t len, off_t offset,
                     struct fuse_file_info *file)
{
    call c = begin(req, id, NULL);
    int rc = cf_handle_write(&c.request, handle_of(file), (uint64_t)offset, bytes, len);

    if (rc < 0)
        reply_status(&c, rc);
    else
        fuse_reply_write(req, len);
}

static void on_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    call c = begin(req, id, NULL);

    reply_status(&c, cf_handle_flush(&c.request, handle_of(file)));
}

static void on_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    call c = begin(req, id, NULL);

    cf_handle_release(&c.request, handle_of(file));
    fuse_reply_err(req, 0);
}

static void on_fsync(fuse_req_t req, fuse_ino_t id, int data_only, struct fuse_file_info *file)
{
    call c = begin(req, id, NULL);

    (void)data_only;
    reply_status(&c, cf_handle_sync(&c.request, handle_of(file)));
}

static void on_opendir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    call c = begin(req, id, NULL);
    cf_handle *handle;
    int rc = refresh(&c);

    if (rc == 0)
        rc = cf_handle_open(&c.request, c.node, O_RDONLY | O_DIRECTORY, &handle);
    if (rc < 0) {
        reply_status(&c, rc);
        return;
    }
    file->fh = (uintptr_t)handle;
    if (fuse_reply_open(req, file) == -ENOENT)
        cf_handle_release(&c.request, handle);
}

/* An offset is a position in the listing. It serves as the inode number too, because cp -r copies
 * in the order of those, and columns should arrive in theirs. */
static size_t pack_entries(fuse_req_t req, const cf_buf *listing, size_t at, char *out, size_t room)
{
    size_t used = 0;

    while (at < listing->len) {
        const char *name = (const char *)listing->data + at + 1;
        struct stat status = {.st_ino = at + 1, .st_mode = DTTOIF(listing->data[at])};
        at += strlen(name - 1) + 1;
        size_t len = fuse_add_direntry(req, out + used, room - used, name, &status, (off_t)at);
        if (len > room - used)
            break;
        used += len;
    }
    return used;
}

static void on_readdir(fuse_req_t req, fuse_ino_t id, size_t room, off_t offset,
                       struct fuse_file_info *file)
{
    call c = begin(req, id, NULL);
    cf_buf *listing = &handle_of(file)->listing;
    char *out = malloc(room);
    size_t at = (size_t)offset, used = 0;

    int rc = out ? 0 : -ENOMEM;
    if (rc == 0 && (at == 0 || listing->len == 0))
        rc = cf_listing(&c.request, c.node, listing);
    if (rc == 0 && (at == 0 || (at < listing->len && listing->data[at - 1] == '\0')))
        used = pack_entries(req, listing, at, out, room);
    if (rc < 0)
        reply_status(&c, rc);
    else
        fuse_reply_buf(req, out, used);
    free(out);
}

static void on_statfs(fuse_req_t req, fuse_ino_t id)
{
    call c = begin(req, id, NULL);
    struct statvfs status;

    if (fstatvfs(cf_store_folder(c.request.fs->store, CF_FOLDER_ROOT), &status) < 0) {
        fuse_reply_err(req, errno);
        return;
    }
    status.f_namemax = CF_NAME_MAX;
    fuse_reply_statfs(req, &status);
}

static void on_ioctl(fuse_req_t req, fuse_ino_t id, unsigned command, void *argument,
                     struct fuse_file_info *file, unsigned flags, const void *in, size_t in_len,
                     size_t out_len)
{
    call c = begin(req, id, NULL);
    cf_fs_daemon daemon = {.pid = getpid()};

    (void)argument, (void)flags, (void)in, (void)in_len;
    if (command != CF_FS_SYNC || id != FUSE_ROOT_ID || out_len != sizeof daemon) {
        fuse_reply_err(req, ENOTTY);
        return;
    }
    cf_handles_settle(c.request.fs, NULL);
    daemon.pid_namespace = cf_fs_pid_namespace();
    daemon.code = cf_handle_sync(&c.request, handle_of(file));
    fuse_reply_ioctl(req, 0, &daemon, sizeof daemon);
}

const struct fuse_lowlevel_ops cf_fs_ops = {
    .init = on_init,
    .lookup = on_lookup,
    .forget = on_forget,
    .getattr = on_getattr,
    .setattr = on_setattr,
    .access = on_access,
    .readlink = on_readlink,
    .mknod = on_mknod,
    .mkdir = on_mkdir,
    .symlink = on_symlink,
    .link = on_link,
    .unlink = on_unlink,
    .rmdir = on_rmdir,
    .rename = on_rename,
    .open = on_open,
    .create = on_create,
    .read = on_read,
    .write = on_write,
    .flush = on_flush,
    .release = on_release,
    .fsync = on_fsync,
    .opendir = on_opendir,
    .readdir = on_readdir,
    .releasedir = on_release,
    .fsyncdir = on_fsync,
    .statfs = on_statfs,
    .ioctl = on_ioctl,
};
