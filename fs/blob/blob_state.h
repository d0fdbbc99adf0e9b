/* What the handles of one blob file share, for blob_file.c and blob_commit.c. The functions are
 * called with the node's lock, and may let go of it for a while. */
#ifndef CF_FS_BLOB_STATE_H
#define CF_FS_BLOB_STATE_H
#include "fs/blob/blob_stored.h"

/* The bytes are the stored content until the first change, and the overlay's from then on. */
typedef struct cf_open_blob {
    unsigned handles;
    int pin;
    cf_overlay *_Atomic bytes;
    cf_file_prepared prepared; /* of the bytes as they are, or empty */
    uint64_t stored;           /* how many of them the store has */
    bool builds_on; /* what is stored, so another mount's change to that must not be undone */
    bool rewritten; /* other than by appending, since the last commit */
    bool diverged;  /* the stored file has another mount's appends, which the overlay lacks */
    pid_t creator;
    int failed; /* a write or a commit did, so the bytes are not what the writer meant */
    /* It is being stored without the node's lock, so that readers need not wait. Writers do. */
    bool busy;
    pthread_cond_t idle;
} cf_open_blob;

int cf_blob_await_idle(cf_request *request, cf_node *node);
/* The same, and then gives the failure that the file has had, if any. */
int cf_blob_await(cf_request *request, cf_node *node);
/* Refuses what was written, and parts the node from its name, so that the next lookup finds what is
 * stored. Returns `rc`. */
int cf_blob_fail(cf_request *request, cf_node *node, int rc);
/* Compresses the changes ahead of their commit. */
int cf_blob_prepare(cf_request *request, cf_node *node);
/* Commits them, with flags of cf_change_begin. Returns 1 if it made a version, else 0 or -errno. */
int cf_blob_store(cf_request *request, cf_node *node, unsigned flags);
/* The same for a request that is not the writer's. If that is interrupted, the changes remain. */
int cf_blob_store_early(cf_request *request, cf_node *node);
#endif
