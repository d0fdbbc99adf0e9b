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
/* How often a wait looks whether its request was interrupted. */
#define CF_POLL_MS 50

typedef struct cf_node cf_node;
typedef struct cf_handle cf_handle;

typedef struct cf_fs {
    cf_store *store;
    struct fuse_session *session;
    dev_t device;      /* of the mount, or 0 if that is not known */
    unsigned max_read; /* as the mount was given it, or 0 */
    uid_t user;        /* who owns every file */
    gid_t group;
    bool nested;    /* JSON is inferred as lists and structs */
    uint64_t nonce; /* sets this mount's actions apart from any other's */

    /* Shared by whatever changes a blob column by path; exclusive to move or remove a name. */
    pthread_rwlock_t paths;
    atomic_uint moves;             /* odd while a directory is being renamed */
    _Atomic int64_t stalled_until; /* writers have been waiting long for their turn */

    pthread_mutex_t lock;
    cf_node *root;
    void *by_name, *by_number; /* search trees of nodes */
    LIST_HEAD(, cf_node) nodes;
    LIST_HEAD(, cf_handle) handles;
    pthread_cond_t released; /* a handle has gone */
    LIST_HEAD(, cf_held_lock) file_locks;
    pthread_cond_t unlocked; /* one of those has gone */
    atomic_uint unsettled;   /* handles whose commit may be under way after their close */
    uint64_t serial;
    struct cf_hints *hints;
    void *actions, *bases; /* search trees of fs/compat */
    struct cf_callers *callers;
    struct cf_kernel_cache *kernel_cache; /* NULL if the kernel may cache no names */
} cf_fs;

typedef struct cf_caller {
    pid_t process;
    int64_t identity; /* which a later process with that id does not share */
    int64_t run;      /* shared by the processes of one run of a tool; else 0 */
    bool copies;      /* as cf_program_copies says */
} cf_caller;

/* What a request does to a name, which is given as by cf_node_key. */
typedef struct cf_step {
    enum { CF_STEP_WRITE, CF_STEP_CREATE, CF_STEP_ATTRIBUTES, CF_STEP_RENAME, CF_STEP_REMOVE } kind;
    uint64_t key, to;
    bool replaces; /* `to` was in use */
    bool walking;  /* the caller has the name's directory open */
} cf_step;

typedef struct cf_request {
    cf_fs *fs;
    pid_t thread; /* the caller, or 0 if it is in a PID namespace that the daemon cannot see */
    bool noted;   /* the failure is in .errors already */
    /* Of a request that changes something: see fs/compat/action.h. */
    cf_caller caller;
    cf_step step;
    int64_t action;
    cf_error err;
} cf_request;

/* `store` stays the caller's. */
int cf_fs_new(cf_store *store, cf_fs **out, cf_error *err);
void cf_fs_free(cf_fs *fs); /* Accepts NULL. No handle may be left. */

void cf_fs_paths_share(cf_fs *fs);
void cf_fs_paths_unshare(cf_fs *fs);
/* These two may wait behind a change that waits for its turn, and fail with -EINTR as that does. */
int cf_request_lock_paths(cf_request *request, bool exclusive);
int cf_request_lock(cf_request *request, pthread_mutex_t *lock);

/* An odd number below 2^63 that no mount gives again. The caller holds the mount's lock. */
uint64_t cf_fs_unique(cf_fs *fs);

/* Nanoseconds since boot. */
int64_t cf_uptime(void);
/* For the timed waits of pthreads. */
struct timespec cf_deadline(int64_t milliseconds);
struct timespec cf_timespec_of(int64_t nanoseconds);
#endif
