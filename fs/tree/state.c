#include "fs/tree/state.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "fs/compat/action.h"
#include "fs/compat/basis.h"
#include "fs/compat/hints.h"
#include "fs/tree/node.h"
#include "src/base/cancel.h"
#include "src/base/io.h"

#define OTHER_CHANGE "another program in this mount"

int cf_fs_new(cf_store *store, cf_fs **out, cf_error *err)
{
    cf_fs *fs = *out = calloc(1, sizeof *fs);
    pthread_rwlockattr_t fair;

    if (!fs)
        return cf_check(err, -ENOMEM);
    fs->store = store;
    fs->user = getuid();
    fs->group = getgid();
    fs->nonce = (uint64_t)cf_now() ^ (uint64_t)getpid() << 40;
    pthread_rwlockattr_init(&fair);
    pthread_rwlockattr_setkind_np(&fair, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&fs->paths, &fair);
    pthread_rwlockattr_destroy(&fair);
    pthread_mutex_init(&fs->lock, NULL);
    pthread_cond_init(&fs->released, NULL);
    pthread_cond_init(&fs->unlocked, NULL);
    if (cf_nodes_start(fs) == 0 && cf_hints_start(fs) == 0 && cf_callers_start(fs) == 0)
        return 0;
    cf_fs_free(fs);
    *out = NULL;
    return cf_check(err, -ENOMEM);
}

void cf_fs_free(cf_fs *fs)
{
    if (!fs)
        return;
    cf_callers_end(fs);
    cf_actions_end(fs);
    cf_bases_end(fs);
    cf_hints_end(fs);
    cf_nodes_end(fs);
    pthread_cond_destroy(&fs->released);
    pthread_cond_destroy(&fs->unlocked);
    pthread_mutex_destroy(&fs->lock);
    pthread_rwlock_destroy(&fs->paths);
    free(fs);
}

void cf_fs_paths_share(cf_fs *fs)
{
    pthread_rwlock_rdlock(&fs->paths);
}

void cf_fs_paths_unshare(cf_fs *fs)
{
    pthread_rwlock_unlock(&fs->paths);
}

static int give_up(cf_request *request)
{
    return cf_fail(&request->err, -EINTR, "interrupted while waiting for " OTHER_CHANGE);
}

int cf_request_lock_paths(cf_request *request, bool exclusive)
{
    for (int64_t waited = CF_POLL_MS;; waited += CF_POLL_MS) {
        struct timespec until = cf_deadline(CF_POLL_MS);
        if ((exclusive ? pthread_rwlock_timedwrlock
                       : pthread_rwlock_timedrdlock)(&request->fs->paths, &until) == 0)
            return 0;
        if (cf_cancel_wait(OTHER_CHANGE, waited))
            return give_up(request);
    }
}

int cf_request_lock(cf_request *request, pthread_mutex_t *lock)
{
    for (;;) {
        struct timespec until = cf_deadline(CF_POLL_MS);
        if (pthread_mutex_timedlock(lock, &until) == 0)
            return 0;
        if (cf_cancelled())
            return give_up(request);
    }
}

uint64_t cf_fs_unique(cf_fs *fs)
{
    fs->serial++;
    return XXH3_64bits_withSeed(&fs->serial, sizeof fs->serial, fs->nonce) >> 1 | 1;
}

struct timespec cf_deadline(int64_t milliseconds)
{
    return cf_timespec_of(cf_now() + milliseconds * (CF_SECOND / 1000));
}

int64_t cf_uptime(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * CF_SECOND + now.tv_nsec;
}

struct timespec cf_timespec_of(int64_t nanoseconds)
{
    int64_t rest = nanoseconds % CF_SECOND;

    return (struct timespec){nanoseconds / CF_SECOND - (rest < 0),
                             rest < 0 ? rest + CF_SECOND : rest};
}
