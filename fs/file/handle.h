/* Open files, and the rule for when a write counts: at the close after which nobody holds it. */
#ifndef CF_FS_HANDLE_H
#define CF_FS_HANDLE_H
#include "fs/compat/last_close.h"
#include "fs/file/transfer.h"
#include "fs/tree/node.h"
#include "src/base/batch.h"

/* What setattr asks for. Each is NULL to leave it. */
typedef struct cf_setattr {
    const uint64_t *size;
    const uint32_t *mode;
    const int64_t *mtime;
} cf_setattr;

/* All but `read` are called with the node's lock. A file that is only read needs `read` and
 * `close`. */
typedef struct cf_handle_ops {
    /* It is a file of a blob column: every open shares its bytes, and each close commits them. */
    bool blob;
    int (*read)(cf_request *request, cf_handle *handle, const cf_read *read);
    int (*write)(cf_request *request, cf_handle *handle, uint64_t offset, const void *bytes,
                 size_t len);
    int (*change)(cf_request *request, cf_handle *handle, const cf_setattr *change);
    int (*sync)(cf_request *request, cf_handle *handle);
    /* Optional. Does the slow part of a blob's commit or sync, before the mount's `paths` is taken.
     */
    int (*prepare)(cf_request *request, cf_handle *handle);
    /* Optional: fallocate(2), and lseek(2) for a hole or for data. `seek` is called as `read` is.
     */
    int (*allocate)(cf_request *request, cf_handle *handle, int mode, uint64_t offset,
                    uint64_t len);
    int (*seek)(cf_request *request, cf_handle *handle, uint64_t offset, bool hole, uint64_t *out);
    /* Does nothing if nothing has changed since it was last called. */
    int (*commit)(cf_request *request, cf_handle *handle);
    /* Refuses what was written, for the cause in the request. */
    void (*abandon)(cf_request *request, cf_handle *handle);
    void (*close)(cf_request *request, cf_handle *handle);
} cf_handle_ops;

struct cf_handle {
    const cf_handle_ops *ops;
    cf_node *node;
    int flags;        /* of the open; O_CREAT only if it made the file */
    cf_caller caller; /* who opened it */
    unsigned dropped; /* cf_dropped_count then */
    cf_render *render;
    int fd;
    cf_buf listing;                /* of a directory, whose reads the kernel takes in turn */
    bool borrows;                  /* the node's listing, and the kernel's cache of it */
    uint64_t period;               /* of the kernel's cache, in which `listing` was read */
    char dataset[CF_NAME_MAX + 1]; /* whose lookups wait for its commit; empty for all */

    pthread_rwlock_t reading; /* a read is answered before it has done with the handle */

    /* Under the node's lock. */
    cf_last_close last_close;
    bool written;
    int64_t action; /* of its commits so far, or 0 */

    atomic_bool writing; /* it counts among the node's writers */

    atomic_bool perhaps_closed; /* by its latest close, with no write since */

    /* Under the mount's lock. */
    int64_t awaited_until; /* lookups expect its release until then; 0 if they never did */
    LIST_ENTRY(cf_handle) link;
};

/* Opens a node of any kind. A column or table may answer -ESTALE, for the kernel to try again. */
int cf_handle_open(cf_request *request, cf_node *node, int flags, cf_handle **out);
bool cf_handle_writes(const cf_handle *handle);
int cf_handle_read(cf_request *request, cf_handle *handle, const cf_read *read);
int cf_handle_write(cf_request *request, cf_handle *handle, uint64_t offset, const void *bytes,
                    size_t len);
int cf_handle_change(cf_request *request, cf_handle *handle, const cf_setattr *change);
int cf_handle_allocate(cf_request *request, cf_handle *handle, int mode, uint64_t offset,
                       uint64_t len);
int cf_handle_seek(cf_request *request, cf_handle *handle, uint64_t offset, bool hole,
                   uint64_t *out);
int cf_handle_sync(cf_request *request, cf_handle *handle);
/* A descriptor was closed. */
int cf_handle_flush(cf_request *request, cf_handle *handle);
/* The last one was. Commits what is left, and frees the handle. */
int cf_handle_release(cf_request *request, cf_handle *handle);

/* Has lookups wait for a handle's release: briefly, or until it ends if it is `releasing` now. */
void cf_handles_await(cf_fs *fs, cf_handle *handle, bool releasing);
/* Whether another open for writing looks the same in /proc. */
bool cf_handles_has_twin(cf_fs *fs, const cf_handle *handle);
/* Waits for the commits that follow a close which has returned. Only those of datasets that `name`
 * starts with, unless it is NULL. The caller must not hold the mount's `paths`. */
void cf_handles_settle(cf_fs *fs, const char *name);
bool cf_handles_has_open(cf_fs *fs, pid_t process, const cf_node *node);
/* Whether a process has a table of the dataset open for reading. */
bool cf_handles_read_table(cf_fs *fs, pid_t process, const char *dataset);
/* Ends the handles that the kernel never released. What was still being written is refused:
 * everything, unless the end was an unmount. */
void cf_handles_end(cf_fs *fs, bool unmounted);
/* Fills `nodes` with pointers to the nodes of a directory that were created and are not stored
 * yet: those of one name, unless that is NULL. Free it with cf_unborn_free. */
int cf_unborn_list(cf_request *request, const cf_node *parent, const char *name, cf_buf *nodes);
void cf_unborn_free(cf_fs *fs, cf_buf *nodes);
#endif
