#include "fs/fuse/kernel_cache.h"

#include <fuse_lowlevel.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/store/lease.h"

/* Longer than the term, so that a committer never waits for two leases in a row. */
#define PAUSE (2 * CF_LEASE_TERM_MS * (CF_SECOND / 1000))
#define IDLE_MS 5000

struct cf_kernel_cache {
    int watch, wake;
    pthread_t thread;
    atomic_bool ending, used;
    pthread_rwlock_t lock; /* of the rest */
    uint64_t period, periods;
    int64_t paused_until;
    atomic_bool leased; /* also while the names of an ended period are being forgotten */
};

static void forget_node(cf_fs *fs, cf_node *node)
{
    char name[PATH_MAX];

    if (node->kind == CF_NODE_FOLDER) {
        fuse_lowlevel_notify_inval_inode(fs->session, (uintptr_t)node, 0, 0);
        return;
    }
    cf_node *parent = cf_node_whereabouts(fs, node, name);
    fuse_lowlevel_notify_inval_entry(fs->session, (uintptr_t)parent, name, strlen(name));
    cf_node_release(fs, parent);
}

/* Without memory, names are left to lapse. */
static void forget_all(cf_fs *fs)
{
    int64_t now = cf_uptime();
    cf_buf cached = {0};

    pthread_mutex_lock(&fs->lock);
    for (cf_node *node = LIST_FIRST(&fs->nodes); node; node = LIST_NEXT(node, link)) {
        if (node->cached_until > now && cf_buf_add(&cached, &node, sizeof node) == 0)
            node->refs++;
        node->cached_until = 0;
    }
    pthread_mutex_unlock(&fs->lock);
    for (size_t i = 0; i < cached.len / sizeof(cf_node *); i++) {
        forget_node(fs, ((cf_node **)cached.data)[i]);
        cf_node_release(fs, ((cf_node **)cached.data)[i]);
    }
    if (cached.failed)
        usleep(CF_LEASE_TERM_MS * 1000);
    cf_buf_free(&cached);
}

static void end_period(cf_fs *fs, int64_t pause)
{
    struct cf_kernel_cache *cache = fs->kernel_cache;

    pthread_rwlock_wrlock(&cache->lock);
    bool had_one = cache->period != 0;
    cache->period = 0;
    cache->paused_until = cf_uptime() + pause;
    pthread_rwlock_unlock(&cache->lock);
    if (!had_one)
        return;
    forget_all(fs);
    cf_lease_drop(fs->store);
    cache->leased = false;
}

/* A handler cannot do this, since the kernel may hold the directory's lock on its behalf. */
static void *answer_recalls(void *context)
{
    cf_fs *fs = context;
    struct cf_kernel_cache *cache = fs->kernel_cache;
    struct pollfd events[] = {{cache->watch, POLLIN, 0}, {cache->wake, POLLIN, 0}};
    char drained[4096];

    while (!cache->ending) {
        int ready = poll(events, CF_COUNT(events), IDLE_MS);
        for (size_t i = 0; i < CF_COUNT(events); i++)
            while (read(events[i].fd, drained, sizeof drained) > 0)
                ;
        if (!cache->ending && (ready > 0 || !atomic_exchange(&cache->used, false)))
            end_period(fs, ready > 0 ? PAUSE : 0);
    }
    return NULL;
}

static void destroy(cf_fs *fs)
{
    cf_io_close(fs->kernel_cache->watch);
    cf_io_close(fs->kernel_cache->wake);
    free(fs->kernel_cache);
    fs->kernel_cache = NULL;
}

void cf_kernel_cache_start(cf_fs *fs)
{
    struct cf_kernel_cache *cache = fs->kernel_cache = calloc(1, sizeof *cache);

    if (!cache)
        return;
    cache->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    cache->watch = cf_lease_watch(fs->store);
    cache->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (cache->watch < 0 || cache->wake < 0 ||
        pthread_create(&cache->thread, NULL, answer_recalls, fs) != 0)
        destroy(fs);
}

void cf_kernel_cache_end(cf_fs *fs)
{
    if (!fs->kernel_cache)
        return;
    fs->kernel_cache->ending = true;
    eventfd_write(fs->kernel_cache->wake, 1);
    pthread_join(fs->kernel_cache->thread, NULL);
    cf_lease_drop(fs->store);
    destroy(fs);
}

uint64_t cf_kernel_cache_lease(cf_fs *fs, const cf_node *directory)
{
    struct cf_kernel_cache *cache = fs->kernel_cache;

    if (!cache || directory->kind != CF_NODE_FOLDER || directory->shifting)
        return 0;
    cache->used = true;
    pthread_rwlock_rdlock(&cache->lock);
    uint64_t period = cache->period;
    bool may_begin = !cache->leased && cf_uptime() >= cache->paused_until;
    pthread_rwlock_unlock(&cache->lock);
    if (!may_begin)
        return period;
    pthread_rwlock_wrlock(&cache->lock);
    if (!cache->leased && cf_lease_take(fs->store)) {
        cache->leased = true;
        cache->period = ++cache->periods;
    }
    period = cache->period;
    pthread_rwlock_unlock(&cache->lock);
    return period;
}

bool cf_kernel_cache_hold(cf_fs *fs, uint64_t period)
{
    if (!period)
        return false;
    pthread_rwlock_rdlock(&fs->kernel_cache->lock);
    if (fs->kernel_cache->period == period)
        return true;
    cf_kernel_cache_done(fs);
    return false;
}

void cf_kernel_cache_done(cf_fs *fs)
{
    pthread_rwlock_unlock(&fs->kernel_cache->lock);
}

void cf_kernel_cache_recall(cf_fs *fs)
{
    struct cf_kernel_cache *cache = fs->kernel_cache;

    if (!cache || !cache->leased)
        return;
    eventfd_write(cache->wake, 1);
    for (int waited = 0; waited < CF_LEASE_TERM_MS && cache->leased; waited++)
        usleep(1000);
}
