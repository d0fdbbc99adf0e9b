/* Handlers for names and attributes. */
#include "fs/fuse/ops.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "fs/blob/blob_file.h"
#include "fs/compat/follow.h"
#include "fs/fuse/call.h"
#include "fs/fuse/interrupt.h"
#include "fs/fuse/kernel_cache.h"
#include "fs/tree/lookup.h"
#include "fs/tree/names.h"
#include "fs/tree/rename.h"
#include "src/base/io.h"

static void on_init(void *fs, struct fuse_conn_info *connection)
{
    connection->max_read = ((const cf_fs *)fs)->max_read;
    /* Nodes never change behind the kernel's back, and mkstemp is told by its unmasked mode. */
    connection->want &= ~(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_HANDLE_KILLPRIV);
    /* tar and cp read a whole directory first, which the kernel takes to mean that they want names
     * only. */
    connection->want &= ~FUSE_CAP_READDIRPLUS_AUTO;
    connection->want |= connection->capable & (FUSE_CAP_DONT_MASK | FUSE_CAP_CACHE_SYMLINKS);
    /* Releases count too, and those that wait for their turn must not hold up readahead. */
    connection->max_background = UINT16_MAX;
}

static void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    cf_fuse_call c = cf_fuse_begin(req, parent, name);
    cf_node *node = NULL;
    c.period = cf_kernel_cache_lease(c.request.fs, c.node);
    int rc = cf_lookup(&c.request, c.node, name, &node);
    cf_reply_entry(&c, rc, node);
}

static void on_forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups)
{
    cf_fs *fs = fuse_req_userdata(req);

    cf_node_forget(fs, cf_fuse_node(fs, id), lookups);
    fuse_reply_none(req);
}

static void on_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);

    (void)file;
    if (c.node->private && c.node->kind != CF_NODE_BLOB &&
        !cf_node_flag(c.request.fs, &c.node->pending))
        cf_follow(&c.request, c.node);
    cf_reply_attributes(&c, cf_fuse_refresh(&c));
}

static void on_access(fuse_req_t req, fuse_ino_t id, int wanted)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);
    uint32_t mode = cf_node_attrs(c.request.fs, c.node).mode;
    int rc = cf_fuse_refresh(&c);

    if (rc == 0 && (wanted & W_OK) && c.node->read_only &&
        !(c.node->takes_columns && (mode & S_IWUSR)))
        rc = -EROFS;
    if (rc == 0 && (wanted & X_OK) && !S_ISDIR(mode) && !(mode & 0111))
        rc = -EACCES;
    cf_reply_status(&c, rc);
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
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);
    uint64_t size = (uint64_t)status->st_size;
    uint32_t mode = status->st_mode & ALLPERMS;
    int64_t mtime = set & FUSE_SET_ATTR_MTIME_NOW ? cf_now() : nanoseconds_of(status->st_mtim);
    cf_setattr change = {
        .size = set & FUSE_SET_ATTR_SIZE ? &size : NULL,
        .mode = set & FUSE_SET_ATTR_MODE ? &mode : NULL,
        .mtime = set & FUSE_SET_ATTR_MTIME ? &mtime : NULL,
    };

    if (c.node->kind == CF_NODE_FOLDER)
        cf_interrupt_hold_directory();
    cf_reply_attributes(
        &c, cf_fs_change(&c.request, c.node, file ? cf_fuse_handle(file) : NULL, &change));
}

static void on_readlink(fuse_req_t req, fuse_ino_t id)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);
    cf_buf target = {0};
    int rc = c.node->kind == CF_NODE_TAG
                 ? cf_buf_add(&target, c.node->text.data, c.node->text.len + 1)
                 : cf_blob_read_link(&c.request, c.node, &target);

    if (cf_fuse_end(&c, rc))
        fuse_reply_readlink(req, (const char *)target.data);
    cf_buf_free(&target);
}

static void on_mknod(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
    cf_fuse_call c = cf_fuse_begin_locked(req, parent, name);
    cf_node *node = NULL;

    (void)device;
    int rc = S_ISREG(mode) ? cf_fs_make_empty(&c.request, c.node, name, mode & ALLPERMS,
                                              fuse_req_ctx(req)->umask, &node)
                           : cf_fail(&c.request.err, -EPERM,
                                     "only files, directories and symlinks can be stored");
    cf_reply_entry(&c, rc, node);
}

static void on_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
    cf_fuse_call c = cf_fuse_begin_locked(req, parent, name);
    cf_node *node = NULL;
    int rc =
        cf_fs_mkdir(&c.request, c.node, name, mode & ALLPERMS & ~fuse_req_ctx(req)->umask, &node);

    cf_reply_entry(&c, rc, node);
}

static void on_symlink(fuse_req_t req, const char *target, fuse_ino_t parent, const char *name)
{
    cf_fuse_call c = cf_fuse_begin_locked(req, parent, name);
    cf_node *node = NULL;
    int rc = cf_fs_link(&c.request, c.node, name, target, NULL, &node);

    cf_reply_entry(&c, rc, node);
}

static void on_link(fuse_req_t req, fuse_ino_t source, fuse_ino_t parent, const char *name)
{
    cf_fuse_call c = cf_fuse_begin_locked(req, parent, name);
    cf_node *node = NULL;
    int rc = cf_fs_link(&c.request, c.node, name, NULL, cf_fuse_node(c.request.fs, source), &node);

    cf_reply_entry(&c, rc, node);
}

static void on_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    cf_fuse_call c = cf_fuse_begin_locked(req, parent, name);

    cf_reply_status(&c, cf_fs_remove(&c.request, c.node, name, false));
}

static void on_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    cf_fuse_call c = cf_fuse_begin_locked(req, parent, name);

    cf_reply_status(&c, cf_fs_remove(&c.request, c.node, name, true));
}

static void on_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                      const char *new_name, unsigned flags)
{
    cf_fuse_call c = cf_fuse_begin_locked(req, parent, name);

    c.request.noted = flags & ~RENAME_NOREPLACE;
    cf_reply_status(&c, c.request.noted ? -EINVAL
                                        : cf_fs_rename(&c.request, c.node, name,
                                                       cf_fuse_node(c.request.fs, new_parent),
                                                       new_name, flags & RENAME_NOREPLACE));
}

static void on_statfs(fuse_req_t req, fuse_ino_t id)
{
    const cf_fs *fs = fuse_req_userdata(req);
    struct statvfs status;

    (void)id;
    if (fstatvfs(cf_store_folder(fs->store, CF_FOLDER_ROOT), &status) < 0) {
        fuse_reply_err(req, errno);
        return;
    }
    status.f_namemax = CF_NAME_MAX;
    fuse_reply_statfs(req, &status);
}

struct fuse_lowlevel_ops cf_fs_ops(void)
{
    struct fuse_lowlevel_ops ops = {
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
        .statfs = on_statfs,
    };

    cf_fs_add_file_ops(&ops);
    cf_fs_add_directory_ops(&ops);
    cf_fs_add_lock_ops(&ops);
    return ops;
}
