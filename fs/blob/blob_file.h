/* Files of a blob column that are open. As in POSIX, all opens of a file share its bytes. */
#ifndef CF_FS_BLOB_FILE_H
#define CF_FS_BLOB_FILE_H
#include "fs/blob/blob_stored.h"
#include "fs/file/handle.h"

int cf_blob_open(cf_request *request, cf_handle *handle);
/* On the first open of a small file, gives `take` all its bytes, while nothing can change them. */
void cf_blob_preload(cf_request *request, cf_handle *handle, cf_render_take take, void *context);
/* Sets the size, mode or time of a file, symlink or directory, open or not. */
int cf_blob_change(cf_request *request, cf_node *node, const cf_setattr *change);
/* Commits what has been written so far. The caller holds the mount's `paths`. */
int cf_blob_commit(cf_request *request, cf_node *node);
#endif
