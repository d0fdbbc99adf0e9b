/* Handlers for flock and for fcntl's locks. */
#include <errno.h>
#include <sys/file.h>

#include "fs/file/locks.h"
#include "fs/fuse/call.h"
#include "fs/fuse/ops.h"

static cf_file_lock range_of(const struct fuse_file_info *file, const struct flock *range)
{
    return (cf_file_lock){
        .type = range->l_type,
        .first = range->l_start,
        .last = range->l_len ? range->l_start + (range->l_len - 1) : INT64_MAX,
        .owner = file->lock_owner,
        .process = range->l_pid,
    };
}

/* Any signal ends the wait, as `flock -w` expects. */
static void set(fuse_req_t req, const struct fuse_file_info *file, const cf_file_lock *lock,
                bool waits)
{
    int rc;

    do
        rc = cf_locks_set(fuse_req_userdata(req), cf_fuse_handle(file), lock, waits);
    while (rc == -EAGAIN && waits && !fuse_req_interrupted(req) &&
           !fuse_session_exited(((cf_fs *)fuse_req_userdata(req))->session));
    fuse_reply_err(req, rc == -EAGAIN && waits ? EINTR : -rc);
}

static void on_getlk(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file,
                     struct flock *range)
{
    cf_file_lock lock = range_of(file, range);

    (void)id;
    cf_locks_test(fuse_req_userdata(req), cf_fuse_handle(file), &lock);
    struct flock found = {
        .l_type = lock.type,
        .l_start = lock.first,
        .l_len = lock.last == INT64_MAX ? 0 : lock.last - lock.first + 1,
        .l_pid = lock.process,
    };
    fuse_reply_lock(req, &found);
}

static void on_setlk(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file,
                     struct flock *range, int waits)
{
    cf_file_lock lock = range_of(file, range);

    (void)id;
    set(req, file, &lock, waits);
}

static void on_flock(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file, int how)
{
    cf_file_lock lock = {true, F_UNLCK, .last = INT64_MAX, .owner = file->lock_owner};

    (void)id;
    if (how & (LOCK_SH | LOCK_EX))
        lock.type = how & LOCK_EX ? F_WRLCK : F_RDLCK;
    set(req, file, &lock, !(how & LOCK_NB));
}

void cf_fs_add_lock_ops(struct fuse_lowlevel_ops *ops)
{
    ops->getlk = on_getlk;
    ops->setlk = on_setlk;
    ops->flock = on_flock;
}
