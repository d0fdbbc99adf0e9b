#include "fs/fuse/call.h"

#include <errno.h>

#include "fs/fuse/interrupt.h"
#include "fs/fuse/kernel_cache.h"
#include "fs/tree/lookup.h"
#include "fs/tree/refuse.h"
#include "src/store/lease.h"

#define FOR_EVER 86400.0
/* A stale directory does no harm: what is in it, and its own attributes, are always asked for. */
#define DIRECTORY_LIFE 1.0
#define NEW_BLOB_LIFE 0.1
#define BLOCK_BYTES (128 << 10)
/* cp sizes its writes by the block of the file that it has just made. */
#define NEW_BLOCK_BYTES (1 << 20)

cf_node *cf_fuse_node(cf_fs *fs, fuse_ino_t id)
{
    return id == FUSE_ROOT_ID ? fs->root : (cf_node *)(uintptr_t)id;
}

cf_handle *cf_fuse_handle(const struct fuse_file_info *file)
{
    return (cf_handle *)(uintptr_t)file->fh;
}

cf_fuse_call cf_fuse_begin(fuse_req_t req, fuse_ino_t id, const char *name)
{
    cf_fs *fs = fuse_req_userdata(req);

    cf_interrupt_watch(req);
    return (cf_fuse_call){
        req, {.fs = fs, .thread = fuse_req_ctx(req)->pid}, cf_fuse_node(fs, id), name, 0};
}

cf_fuse_call cf_fuse_begin_locked(fuse_req_t req, fuse_ino_t id, const char *name)
{
    cf_fuse_call c = cf_fuse_begin(req, id, name);

    cf_interrupt_hold_directory();
    return c;
}

bool cf_fuse_end(cf_fuse_call *c, int rc)
{
    /* A refused write takes the file from its name, which the kernel may have cached. */
    if (c->request.noted && c->node->kind == CF_NODE_BLOB)
        cf_kernel_cache_recall(c->request.fs);
    if ((rc = cf_interrupt_end(&c->request, rc)) < 0)
        fuse_reply_err(c->req, cf_refuse_unless_plain(&c->request, c->node, c->name, rc));
    return rc >= 0;
}

void cf_reply_status(cf_fuse_call *c, int rc)
{
    if (cf_fuse_end(c, rc))
        fuse_reply_err(c->req, 0);
}

/* Returns how long the kernel may keep the attributes. */
static double describe(cf_fs *fs, const cf_node *node, struct stat *out)
{
    bool is_pending = cf_node_flag(fs, &node->pending);
    cf_attrs attrs = cf_node_attrs(fs, node);
    struct timespec time = cf_timespec_of(attrs.mtime);

    *out = (struct stat){
        .st_ino = node->number,
        .st_mode = attrs.mode,
        .st_nlink = 1,
        .st_uid = fs->user,
        .st_gid = fs->group,
        .st_size = (off_t)attrs.size,
        .st_blksize = attrs.size ? BLOCK_BYTES : NEW_BLOCK_BYTES,
        .st_blocks = (blkcnt_t)((attrs.size + 511) / 512),
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = attrs.ctime ? cf_timespec_of(attrs.ctime) : time,
    };
    /* A blob's commit sets its ctime, unknown to the kernel. */
    bool changes =
        S_ISDIR(attrs.mode) || node->private || node->kind == CF_NODE_SCRATCH || is_pending;
    return changes ? 0 : FOR_EVER;
}

struct fuse_entry_param cf_fuse_entry(cf_fs *fs, cf_node *node)
{
    struct fuse_entry_param entry = {.ino = (uintptr_t)node};

    entry.attr_timeout = describe(fs, node, &entry.attr);
    entry.entry_timeout = S_ISDIR(entry.attr.st_mode) ? DIRECTORY_LIFE : 0;
    return entry;
}

/* cp asks about each file that it makes, and need not wait for the answer that it has just had. The
 * kernel forgets the attributes at the first write, and asks again whenever it is given the name.
 */
struct fuse_entry_param cf_fuse_entry_created(cf_fs *fs, cf_node *node)
{
    struct fuse_entry_param entry = cf_fuse_entry(fs, node);

    if (node->kind == CF_NODE_BLOB && cf_node_flag(fs, &node->unborn))
        entry.attr_timeout = NEW_BLOB_LIFE;
    return entry;
}

/* A file that is being written may yet be refused, or be merged with another mount's appends. */
struct fuse_entry_param cf_fuse_entry_cached(cf_fs *fs, cf_node *node)
{
    struct fuse_entry_param entry = cf_fuse_entry(fs, node);

    pthread_mutex_lock(&fs->lock);
    if (node->kind == CF_NODE_BLOB && node->attached && !node->pending && !node->writers) {
        entry.entry_timeout = CF_LEASE_TERM_MS / 1000.0;
        /* The kernel starts its count a little later. */
        node->cached_until = cf_uptime() + CF_SECOND / 1000 * CF_LEASE_TERM_MS * 2;
    }
    pthread_mutex_unlock(&fs->lock);
    return entry;
}

void cf_reply_entry(cf_fuse_call *c, int rc, cf_node *node)
{
    if (!cf_fuse_end(c, rc))
        return;
    bool held = cf_kernel_cache_hold(c->request.fs, c->period);
    struct fuse_entry_param entry =
        (held ? cf_fuse_entry_cached : cf_fuse_entry)(c->request.fs, node);
    if (fuse_reply_entry(c->req, &entry) == -ENOENT)
        cf_node_release(c->request.fs, node);
    if (held)
        cf_kernel_cache_done(c->request.fs);
}

void cf_reply_attributes(cf_fuse_call *c, int rc)
{
    struct stat status;

    if (!cf_fuse_end(c, rc))
        return;
    double life = describe(c->request.fs, c->node, &status);
    fuse_reply_attr(c->req, &status, life);
}

int cf_fuse_refresh(cf_fuse_call *c)
{
    bool is_directory = S_ISDIR(cf_node_attrs(c->request.fs, c->node).mode);

    return is_directory ? cf_lookup_again(&c->request, c->node) : 0;
}
