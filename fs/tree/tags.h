/* DS/.tags, where each tag is a symlink to its version. */
#ifndef CF_FS_TAGS_H
#define CF_FS_TAGS_H
#include "fs/tree/resolve.h"

/* Fills in the symlink's text and attributes. */
int cf_tag_node_find(cf_request *request, const char *dataset, const char *name, cf_found *found);
int cf_tag_node_make(cf_request *request, cf_node *tags, const char *name, const char *target);
int cf_tag_node_remove(cf_request *request, cf_node *tags, const char *name);
/* It may replace another tag, which is how `ln -sfn` moves one. */
int cf_tag_node_rename(cf_request *request, cf_node *tags, const char *from, const char *to);
#endif
