/* Handlers for open files. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "fs/blob/blob_file.h"
#include "fs/file/locks.h"
#include "fs/fuse/call.h"
#include "fs/fuse/kernel_cache.h"
#include "fs/fuse/ops.h"
#include "fs/tree/names.h"
#include "fs/tree/refuse.h"
#include "src/locate/control.h"
#include "src/remote/remote.h"

/* Filling the kernel's cache at the open spares a small file's reader a trip for each read. */
static void cache_whole(void *call, const struct iovec *parts, int count)
{
    const cf_fuse_call *c = call;
    struct fuse_bufvec bytes = FUSE_BUFVEC_INIT(parts->iov_len);

    (void)count;
    bytes.buf[0].mem = parts->iov_base;
    fuse_lowlevel_notify_store(c->request.fs->session, (uintptr_t)c->node, 0, &bytes, 0);
}

static int open_node(cf_fuse_call *c, cf_node *node, int flags, struct fuse_file_info *file)
{
    cf_handle *handle;
    int rc = cf_handle_open(&c->request, node, flags, &handle);

    if (rc < 0)
        return rc;
    file->fh = (uintptr_t)handle;
    file->noflush = !cf_handle_writes(handle);
    file->keep_cache = !node->private && node->kind != CF_NODE_SCRATCH;
    file->direct_io = node->private && ((flags & O_ACCMODE) == O_WRONLY || node->follower);
    if (node == c->node && node->kind == CF_NODE_BLOB && file->keep_cache)
        cf_blob_preload(&c->request, handle, cache_whole, c);
    return 0;
}

static void on_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);
    int rc = open_node(&c, c.node, file->flags & ~O_CREAT, file);

    if (cf_fuse_end(&c, rc) && fuse_reply_open(req, file) == -ENOENT)
        cf_handle_release(&c.request, cf_fuse_handle(file));
}

static void on_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, parent, name);
    cf_node *node = NULL;

    int rc = cf_fs_create(&c.request, c.node, name, file->flags, mode & ALLPERMS,
                          fuse_req_ctx(req)->umask, &node);
    if (rc == 0)
        rc = open_node(&c, node, file->flags | O_CREAT, file);
    if (!cf_fuse_end(&c, rc)) {
        cf_node_release(c.request.fs, node);
        return;
    }
    struct fuse_entry_param entry = cf_fuse_entry_created(c.request.fs, node);
    if (fuse_reply_create(req, &entry, file) == -ENOENT) {
        cf_handle_release(&c.request, cf_fuse_handle(file));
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
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);
    cf_read read = {(uint64_t)offset, len, reply_parts, req};
    /* It is answered in the midst of its work, and is soon done. */
    cf_fuse_end(&c, 0);
    int rc = cf_handle_read(&c.request, cf_fuse_handle(file), &read);

    if (rc < 0)
        cf_reply_status(&c, cf_refuse(&c.request, c.node, NULL, rc, NULL));
}

static void on_write(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t len, off_t offset,
                     struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);
    int rc = cf_handle_write(&c.request, cf_fuse_handle(file), (uint64_t)offset, bytes, len);

    if (cf_fuse_end(&c, rc))
        fuse_reply_write(req, len);
}

static void on_fallocate(fuse_req_t req, fuse_ino_t id, int mode, off_t offset, off_t len,
                         struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);

    cf_reply_status(&c, cf_handle_allocate(&c.request, cf_fuse_handle(file), mode, (uint64_t)offset,
                                           (uint64_t)len));
}

static void on_lseek(fuse_req_t req, fuse_ino_t id, off_t offset, int whence,
                     struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);
    uint64_t found = 0;
    int rc = cf_handle_seek(&c.request, cf_fuse_handle(file), (uint64_t)offset, whence == SEEK_HOLE,
                            &found);

    if (cf_fuse_end(&c, rc))
        fuse_reply_lseek(req, (off_t)found);
}

static void on_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);
    int rc = cf_handle_flush(&c.request, cf_fuse_handle(file));

    /* It may have replaced a file that the kernel has cached under the same name. */
    if (c.node->kind == CF_NODE_BLOB && c.node->private)
        cf_kernel_cache_recall(c.request.fs);
    cf_locks_flush(c.request.fs, cf_fuse_handle(file), file->lock_owner);
    cf_reply_status(&c, rc);
}

static void on_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);

    /* The node may not outlast the handle. */
    c.node = c.request.fs->root;
    cf_handle_release(&c.request, cf_fuse_handle(file));
    cf_reply_status(&c, 0);
}

static void on_fsync(fuse_req_t req, fuse_ino_t id, int data_only, struct fuse_file_info *file)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);

    (void)data_only;
    cf_reply_status(&c, cf_handle_sync(&c.request, cf_fuse_handle(file)));
}

static void on_ioctl(fuse_req_t req, fuse_ino_t id, unsigned command, void *argument,
                     struct fuse_file_info *file, unsigned flags, const void *in, size_t in_len,
                     size_t out_len)
{
    cf_fuse_call c = cf_fuse_begin(req, id, NULL);
    cf_fs_daemon daemon = {.pid = getpid()};

    (void)argument, (void)flags, (void)in, (void)in_len;
    if (command == CF_FS_STORE) {
        const char *store = cf_remote_name(c.request.fs->store);
        if (cf_fuse_end(&c, strlen(store) < out_len ? 0 : -ENOTTY))
            fuse_reply_ioctl(req, 0, store, strlen(store) + 1);
        return;
    }
    if (command != CF_FS_SYNC || out_len != sizeof daemon) {
        cf_reply_status(&c, -ENOTTY);
        return;
    }
    cf_handles_settle(c.request.fs, NULL);
    daemon.pid_namespace = cf_fs_pid_namespace();
    daemon.code = cf_handle_sync(&c.request, cf_fuse_handle(file));
    if (cf_fuse_end(&c, 0))
        fuse_reply_ioctl(req, 0, &daemon, sizeof daemon);
}

void cf_fs_add_file_ops(struct fuse_lowlevel_ops *ops)
{
    ops->open = on_open;
    ops->create = on_create;
    ops->read = on_read;
    ops->write = on_write;
    ops->fallocate = on_fallocate;
    ops->lseek = on_lseek;
    ops->flush = on_flush;
    ops->release = on_release;
    ops->fsync = on_fsync;
    ops->fsyncdir = on_fsync;
    ops->ioctl = on_ioctl;
}
