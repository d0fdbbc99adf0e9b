#include "fs/file/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "fs/file/handle.h"

/* The kernel tells of a last close only after it has returned. */
#define RELEASE_MS 30

typedef struct cf_held_lock {
    cf_file_lock lock;
    uint64_t file;
    const cf_handle *handle;
    LIST_ENTRY(cf_held_lock) link;
} held_lock;

static uint64_t file_of(const cf_handle *handle)
{
    const cf_node *node = handle->node;

    return node->kind == CF_NODE_BLOB || node->kind == CF_NODE_SCRATCH
               ? node->number
               : cf_node_key(node->parent, node->name);
}

static bool overlaps(const held_lock *held, uint64_t file, const cf_file_lock *lock)
{
    return held->file == file && held->lock.whole == lock->whole &&
           held->lock.first <= lock->last && lock->first <= held->lock.last;
}

static const held_lock *obstacle(cf_fs *fs, uint64_t file, const cf_file_lock *lock)
{
    for (const held_lock *held = LIST_FIRST(&fs->file_locks); held; held = LIST_NEXT(held, link))
        if (lock->type != F_UNLCK && overlaps(held, file, lock) &&
            held->lock.owner != lock->owner &&
            (held->lock.type == F_WRLCK || lock->type == F_WRLCK))
            return held;
    return NULL;
}

static void end(cf_fs *fs, held_lock *held)
{
    LIST_REMOVE(held, link);
    free(held);
    pthread_cond_broadcast(&fs->unlocked);
}

/* Takes a range out of its owner's locks. One that it splits in two uses up *spare. */
static void clear(cf_fs *fs, uint64_t file, const cf_file_lock *range, held_lock **spare)
{
    for (held_lock *held = LIST_FIRST(&fs->file_locks), *next; held; held = next) {
        next = LIST_NEXT(held, link);
        if (!overlaps(held, file, range) || held->lock.owner != range->owner)
            continue;
        bool before = held->lock.first < range->first;
        bool after = held->lock.last > range->last;
        if (before && after && *spare) {
            **spare = *held;
            (*spare)->lock.first = range->last + 1;
            LIST_INSERT_HEAD(&fs->file_locks, *spare, link);
            *spare = NULL;
        }
        pthread_cond_broadcast(&fs->unlocked);
        if (before)
            held->lock.last = range->first - 1;
        else if (after)
            held->lock.first = range->last + 1;
        else
            end(fs, held);
    }
}

static bool may_be_closed(const held_lock *held)
{
    return held->lock.whole || !held->handle->writing;
}

int cf_locks_set(cf_fs *fs, const cf_handle *handle, const cf_file_lock *lock, bool waits)
{
    held_lock *added = malloc(sizeof *added), *spare = malloc(sizeof *spare);
    struct timespec until = cf_deadline(RELEASE_MS);
    int rc = added && spare ? 0 : -ENOLCK;

    pthread_mutex_lock(&fs->lock);
    uint64_t file = file_of(handle);
    /* As in Linux, flock lets go before it converts, so two readers can both become writers. */
    if (rc == 0 && lock->whole && obstacle(fs, file, lock))
        clear(fs, file, lock, &spare);
    for (const held_lock *other; rc == 0 && (other = obstacle(fs, file, lock));)
        if (!(waits || may_be_closed(other)) ||
            pthread_cond_timedwait(&fs->unlocked, &fs->lock, &until) == ETIMEDOUT)
            rc = -EAGAIN;
    if (rc == 0)
        clear(fs, file, lock, &spare);
    if (rc == 0 && lock->type != F_UNLCK) {
        *added = (held_lock){*lock, file, .handle = handle};
        LIST_INSERT_HEAD(&fs->file_locks, added, link);
        added = NULL;
    }
    pthread_mutex_unlock(&fs->lock);
    free(added);
    free(spare);
    return rc;
}

void cf_locks_test(cf_fs *fs, const cf_handle *handle, cf_file_lock *lock)
{
    pthread_mutex_lock(&fs->lock);
    const held_lock *other = obstacle(fs, file_of(handle), lock);
    if (other)
        *lock = other->lock;
    else
        lock->type = F_UNLCK;
    pthread_mutex_unlock(&fs->lock);
}

void cf_locks_flush(cf_fs *fs, const cf_handle *handle, uint64_t owner)
{
    cf_file_lock all = {.last = INT64_MAX, .owner = owner};
    held_lock *spare = NULL;

    pthread_mutex_lock(&fs->lock);
    clear(fs, file_of(handle), &all, &spare);
    pthread_mutex_unlock(&fs->lock);
}

void cf_locks_release(cf_fs *fs, const cf_handle *handle)
{
    pthread_mutex_lock(&fs->lock);
    for (held_lock *held = LIST_FIRST(&fs->file_locks), *next; held; held = next) {
        next = LIST_NEXT(held, link);
        if (held->handle == handle)
            end(fs, held);
    }
    pthread_mutex_unlock(&fs->lock);
}
