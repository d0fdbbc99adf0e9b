/* Advisory locks, of flock and of fcntl, among the users of one mount.
 *
 * The kernel would keep them by node, and each version of a column or table is a new node. So they
 * are kept here, by name. A blob or scratch file keeps its locks when it is renamed. */
#ifndef CF_FS_LOCKS_H
#define CF_FS_LOCKS_H
#include "fs/tree/state.h"

typedef struct cf_file_lock {
    bool whole; /* flock's, which never meet fcntl's */
    short type; /* F_RDLCK, F_WRLCK or F_UNLCK */
    int64_t first, last;
    uint64_t owner;
    pid_t process;
} cf_file_lock;

/* Waits a little for a lock that is in the way, and then fails with -EAGAIN. Unless the caller
 * `waits`, that is only for one whose file may be closed already. */
int cf_locks_set(cf_fs *fs, const cf_handle *handle, const cf_file_lock *lock, bool waits);
/* Replaces `lock` with one that is in its way, or makes its type F_UNLCK. */
void cf_locks_test(cf_fs *fs, const cf_handle *handle, cf_file_lock *lock);
/* A descriptor was closed, which ends its owner's fcntl locks on the file. */
void cf_locks_flush(cf_fs *fs, const cf_handle *handle, uint64_t owner);
/* Ends the locks that were taken through a handle. */
void cf_locks_release(cf_fs *fs, const cf_handle *handle);
#endif
