/* Files of a blob column that are open. As in POSIX, all opens of a file share its bytes. */
#ifndef CF_FS_BLOB_FILE_H
#define CF_FS_BLOB_FILE_H
#include "fs/blob_stored.h"
#include "fs/handle.h"

int cf_blob_open(cf_request *request, cf_handle *handle);
/* Sets the size, mode or time of a file, symlink or directory, open or not. */
int cf_blob_change(cf_request *request, cf_node *node, const cf_change *change);
/* Commits what has been written so far. The caller holds the mount's `paths`. */
int cf_blob_commit(cf_request *request, cf_node *node);
#endif
