/* Files of a blob column that are open. As in POSIX, all opens of a file share its bytes. */
#ifndef CF_FS_BLOB_FILE_H
#define CF_FS_BLOB_FILE_H
#include "fs/handle.h"
#include "src/blob/tree.h"

int cf_blob_open(cf_request *request, cf_handle *handle);
/* Sets the size, mode or time of a file, symlink or directory, open or not. */
int cf_blob_change(cf_request *request, cf_node *node, const cf_change *change);
/* Commits what has been written so far. The caller holds the mount's `paths`. */
int cf_blob_commit(cf_request *request, cf_node *node);
/* Appends a symlink's target, with a NUL. */
int cf_blob_read_link(cf_request *request, cf_node *node, cf_buf *out);
/* Keeps a node's content from vacuum. Returns a descriptor, -ESTALE if it has gone, or -errno. */
int cf_blob_pin(cf_request *request, const cf_node *node);
cf_facts cf_blob_facts(const cf_entry *entry, int64_t dataset, int64_t version);
#endif
