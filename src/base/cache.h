/* A thread-safe cache of immutable objects that drops the least recently used past a budget.
 *
 * Keys are bytes; each user starts its keys with its own cf_cache_space. An entry that is held
 * stays valid, also after it is dropped. */
#ifndef CF_CACHE_H
#define CF_CACHE_H
#include <stddef.h>

typedef struct cf_cache cf_cache;
typedef struct cf_cached cf_cached;

typedef enum cf_cache_space {
    CF_CACHE_SCHEMA,
    CF_CACHE_TAIL,
    CF_CACHE_BLOCK,
    CF_CACHE_SELECTION,
    CF_CACHE_RENDER,
    CF_CACHE_PIECE,
    CF_CACHE_PACK,
    CF_CACHE_TREE
} cf_cache_space;

cf_cache *cf_cache_new(size_t budget);
void cf_cache_free(cf_cache *cache); /* Accepts NULL. No entry may still be held. */
size_t cf_cache_budget(const cf_cache *cache);

/* Returns a held entry, or NULL. */
cf_cached *cf_cache_get(cf_cache *cache, const void *key, size_t key_len);
/* Takes `object`, and returns the held entry for the key: an earlier one if another thread was
 * first. Without memory, destroys the object and returns NULL. */
cf_cached *cf_cache_put(cf_cache *cache, const void *key, size_t key_len, void *object,
                        size_t bytes, void (*destroy)(void *object));
void *cf_cached_object(const cf_cached *entry);
void cf_cached_release(cf_cached *entry); /* Accepts NULL. */
#endif
