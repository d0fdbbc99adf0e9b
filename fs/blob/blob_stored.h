/* Files of a blob column as the store has them. */
#ifndef CF_FS_BLOB_STORED_H
#define CF_FS_BLOB_STORED_H
#include "fs/tree/resolve.h"

/* Appends a symlink's target, with a NUL. */
int cf_blob_read_link(cf_request *request, cf_node *node, cf_buf *out);
/* Keeps a file's content from vacuum. Returns a descriptor, -ESTALE if it has gone, or -errno. */
int cf_blob_pin(cf_request *request, const cf_attrs *attrs);
cf_attrs cf_blob_attrs(const cf_entry *entry, int64_t dataset, int64_t version);
/* The same with the ctime, which takes a look at the manifest. */
cf_attrs cf_blob_stored_attrs(cf_request *request, const cf_entry *entry, int64_t dataset,
                              int64_t version);
/* A cf_pread_fn whose source is the cf_attrs of a pinned file. */
int cf_pread_blob(cf_request *request, void *attrs, uint64_t offset, void *buf, size_t len,
                  size_t *got);
int cf_pread_overlay(cf_request *request, void *bytes, uint64_t offset, void *buf, size_t len,
                     size_t *got);
/* After a guarded write met another writer's: adds its bytes past `from` to what is stored now, in
 * the dataset with that id. */
int cf_blob_append_again(cf_request *request, const cf_resolved *resolved, int64_t dataset,
                         unsigned flags, const cf_file_write *write, uint64_t from);
#endif
