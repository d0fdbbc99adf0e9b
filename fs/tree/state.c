#include "fs/tree/state.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "fs/compat/hints.h"
#include "fs/compat/written_text.h"
#include "fs/tree/node.h"

int cf_fs_new(cf_store *store, cf_fs **out, cf_error *err)
{
    cf_fs *fs = *out = calloc(1, sizeof *fs);
    pthread_rwlockattr_t fair;

    if (!fs)
        return cf_check(err, -ENOMEM);
    fs->store = store;
    fs->user = getuid();
    fs->group = getgid();
    pthread_rwlockattr_init(&fair);
    pthread_rwlockattr_setkind_np(&fair, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&fs->paths, &fair);
    pthread_rwlockattr_destroy(&fair);
    pthread_mutex_init(&fs->lock, NULL);
    pthread_cond_init(&fs->released, NULL);
    if (cf_nodes_start(fs) == 0 && cf_hints_start(fs) == 0 && cf_written_texts_start(fs) == 0)
        return 0;
    cf_fs_free(fs);
    *out = NULL;
    return cf_check(err, -ENOMEM);
}

void cf_fs_free(cf_fs *fs)
{
    if (!fs)
        return;
    cf_written_texts_end(fs);
    cf_hints_end(fs);
    cf_nodes_end(fs);
    pthread_cond_destroy(&fs->released);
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

void cf_fs_paths_seize(cf_fs *fs)
{
    pthread_rwlock_wrlock(&fs->paths);
    fs->moves++;
}

void cf_fs_paths_yield(cf_fs *fs)
{
    fs->moves++;
    pthread_rwlock_unlock(&fs->paths);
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
