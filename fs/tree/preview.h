/* Looks up the files of a blob directory in the order of its listing, from one snapshot, so that
 * the kernel can be told of them as it lists them. */
#ifndef CF_FS_PREVIEW_H
#define CF_FS_PREVIEW_H
#include "fs/tree/resolve.h"

/* With only its request set, it finds nothing. */
typedef struct cf_preview {
    cf_request *request;
    cf_node *directory;
    cf_view *view;
    cf_item_finder finder;
    cf_buf path;
    size_t prefix;   /* of `path`, which is the directory's */
    int64_t written; /* the version that wrote the last entry, and its time */
    int64_t ctime;
} cf_preview;

/* The directory lies in no filtered view. A failure is left for a lookup to meet. */
void cf_preview_start(cf_preview *preview, cf_request *request, cf_node *directory);
/* The node of a file or symlink, with a reference, or NULL. */
cf_node *cf_preview_find(cf_preview *preview, const char *name);
void cf_preview_end(cf_preview *preview);
#endif
