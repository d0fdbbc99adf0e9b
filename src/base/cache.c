#include "src/base/cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "src/base/fork.h"

#define BUCKETS 8192
/* Charged on top of each object, which also keeps the buckets' chains short. */
#define ENTRY_BYTES 1024

struct cf_cached {
    cf_cached *chain, *newer, *older;
    atomic_uint holders; /* the cache is one while it lists the entry */
    void *object;
    void (*destroy)(void *object);
    size_t bytes, key_len;
    char key[];
};

struct cf_cache {
    size_t budget, used;
    cf_cached *newest, *oldest;
    cf_cached *buckets[BUCKETS];
};

/* One lock for every cache, so that a fork can take them all. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cf_fork_guard guard = {.mutex = &lock};

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

cf_cache *cf_cache_new(size_t budget)
{
    cf_cache *cache = calloc(1, sizeof *cache);

    cf_fork_register(&guard);
    if (cache)
        cache->budget = budget;
    return cache;
}

size_t cf_cache_budget(const cf_cache *cache)
{
    return cache->budget;
}

static cf_cached **find(cf_cache *cache, const void *key, size_t len)
{
    cf_cached **slot = &cache->buckets[XXH3_64bits(key, len) % BUCKETS];

    while (*slot && ((*slot)->key_len != len || memcmp((*slot)->key, key, len) != 0))
        slot = &(*slot)->chain;
    return slot;
}

static void unlist(cf_cache *cache, cf_cached *entry)
{
    *(entry->newer ? &entry->newer->older : &cache->newest) = entry->older;
    *(entry->older ? &entry->older->newer : &cache->oldest) = entry->newer;
    cache->used -= entry->bytes;
}

static void list_and_hold(cf_cache *cache, cf_cached *entry)
{
    entry->newer = NULL;
    entry->older = cache->newest;
    *(entry->older ? &entry->older->newer : &cache->oldest) = entry;
    cache->newest = entry;
    cache->used += entry->bytes;
    entry->holders++;
}

/* Drops entries down to `budget`, unlocks, and only then destroys them. */
static void trim_and_unlock(cf_cache *cache, size_t budget)
{
    cf_cached *dropped = NULL;

    while (cache->used > budget) {
        cf_cached *entry = cache->oldest;
        unlist(cache, entry);
        *find(cache, entry->key, entry->key_len) = entry->chain;
        entry->chain = dropped;
        dropped = entry;
    }
    drop_lock();
    while (dropped) {
        cf_cached *next = dropped->chain;
        cf_cached_release(dropped);
        dropped = next;
    }
}

void cf_cache_free(cf_cache *cache)
{
    if (!cache)
        return;
    take_lock();
    trim_and_unlock(cache, 0);
    free(cache);
}

cf_cached *cf_cache_get(cf_cache *cache, const void *key, size_t key_len)
{
    take_lock();
    cf_cached *entry = *find(cache, key, key_len);
    if (entry) {
        unlist(cache, entry);
        list_and_hold(cache, entry);
    }
    drop_lock();
    return entry;
}

cf_cached *cf_cache_put(cf_cache *cache, const void *key, size_t key_len, void *object,
                        size_t bytes, void (*destroy)(void *object))
{
    cf_cached *entry = malloc(sizeof *entry + key_len);

    if (!entry) {
        destroy(object);
        return NULL;
    }
    *entry = (cf_cached){.holders = 1, .object = object, .destroy = destroy, .key_len = key_len};
    entry->bytes = bytes + key_len + ENTRY_BYTES;
    memcpy(entry->key, key, key_len);
    if (entry->bytes > cache->budget)
        return entry;
    take_lock();
    cf_cached **slot = find(cache, key, key_len), *first = *slot;
    if (first) {
        first->holders++;
        drop_lock();
        cf_cached_release(entry);
        return first;
    }
    *slot = entry;
    list_and_hold(cache, entry);
    trim_and_unlock(cache, cache->budget);
    return entry;
}

void *cf_cached_object(const cf_cached *entry)
{
    return entry->object;
}

void cf_cached_release(cf_cached *entry)
{
    if (!entry || --entry->holders > 0)
        return;
    entry->destroy(entry->object);
    free(entry);
}
