/* One FUSE request, from its ids to its reply. */
#ifndef CF_FS_CALL_H
#define CF_FS_CALL_H
#include <fuse_lowlevel.h>

#include "fs/file/handle.h"

typedef struct cf_fuse_call {
    fuse_req_t req;
    cf_request request;
    cf_node *node;
    const char *name; /* in that node, or NULL */
    uint64_t period;  /* of the kernel's cache, if the name may go there; else 0 */
} cf_fuse_call;

cf_fuse_call cf_fuse_begin(fuse_req_t req, fuse_ino_t id, const char *name);
/* For a request during which the kernel keeps the directory locked. */
cf_fuse_call cf_fuse_begin_locked(fuse_req_t req, fuse_ino_t id, const char *name);
/* Must precede a reply that is not one of those below. Answers, and returns false, if `rc` is an
 * error. */
bool cf_fuse_end(cf_fuse_call *c, int rc);
cf_node *cf_fuse_node(cf_fs *fs, fuse_ino_t id);
cf_handle *cf_fuse_handle(const struct fuse_file_info *file);
struct fuse_entry_param cf_fuse_entry(cf_fs *fs, cf_node *node);
/* The same for a file that has just been created. */
struct fuse_entry_param cf_fuse_entry_created(cf_fs *fs, cf_node *node);
/* The same during cf_kernel_cache_hold, when the kernel may keep the name of a blob. */
struct fuse_entry_param cf_fuse_entry_cached(cf_fs *fs, cf_node *node);
/* If the call's node is a directory, looks at it afresh. */
int cf_fuse_refresh(cf_fuse_call *c);

/* Each answers with the error if `rc` is one. */
void cf_reply_status(cf_fuse_call *c, int rc);
/* The node's reference becomes the kernel's. */
void cf_reply_entry(cf_fuse_call *c, int rc, cf_node *node);
void cf_reply_attributes(cf_fuse_call *c, int rc);
#endif
