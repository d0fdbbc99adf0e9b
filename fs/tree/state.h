/* What one mount's threads share, and what one request carries.
 *
 * Locks are taken in this order: `paths`, a node's, the store's, `lock`. The last is never held
 * across I/O. */
#ifndef CF_FS_STATE_H
#define CF_FS_STATE_H
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <sys/types.h>
#include <time.h>

#include "src/store/store.h"

#define CF_SECOND 1000000000LL

typedef struct cf_node cf_node;
typedef struct cf_handle cf_handle;

typedef struct cf_fs {
    cf_store *store;
    struct fuse_session *session;
    dev_t device; /* of the mount */
    uid_t user;   /* who owns every file */
    gid_t group;

    /* Shared by whatever changes a blob column by path; exclusive to move or remove a name. */
    pthread_rwlock_t paths;
    atomic_uint moves; /* odd while `paths` is held exclusively */

    pthread_mutex_t lock;
    cf_node *root;
    void *by_name, *by_number; /* search trees of nodes */
    LIST_HEAD(, cf_node) nodes;
    LIST_HEAD(, cf_handle) handles;
    pthread_cond_t released; /* a handle has gone */
    atomic_uint unsettled;   /* handles whose commit may be under way after their close */
    uint64_t serial;
    struct cf_hints *hints;
    struct cf_written_texts *written_texts;
} cf_fs;

typedef struct cf_request {
    cf_fs *fs;
    pid_t thread; /* the caller, or 0 if it is in a PID namespace that the daemon cannot see */
    bool noted;   /* the failure is in .errors already */
    cf_error err;
} cf_request;

/* `store` stays the caller's. */
int cf_fs_new(cf_store *store, cf_fs **out, cf_error *err);
void cf_fs_free(cf_fs *fs); /* Accepts NULL. No handle may be left. */

void cf_fs_paths_share(cf_fs *fs);
void cf_fs_paths_unshare(cf_fs *fs);
void cf_fs_paths_seize(cf_fs *fs);
void cf_fs_paths_yield(cf_fs *fs);

/* Nanoseconds since boot. */
int64_t cf_uptime(void);
struct timespec cf_timespec_of(int64_t nanoseconds);
#endif
