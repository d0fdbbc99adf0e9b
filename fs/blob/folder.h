/* Makes, removes and renames the names inside a blob column. */
#ifndef CF_FS_FOLDER_H
#define CF_FS_FOLDER_H
#include "fs/tree/node.h"

/* The file is stored when the caller, who opens it next, closes it. */
int cf_folder_create(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
                     cf_node **out);
int cf_folder_mkdir(cf_request *request, cf_node *parent, const char *name, uint32_t mode,
                    cf_node **out);
int cf_folder_symlink(cf_request *request, cf_node *parent, const char *name, const char *target,
                      cf_node **out);
/* A hard link is stored as a copy. */
int cf_folder_link(cf_request *request, cf_node *parent, const char *name, cf_node *source,
                   cf_node **out);

/* The caller of these holds the mount's `paths` exclusively. */

/* -ENOTEMPTY if a directory, or NULL, holds a file that is not stored yet. */
int cf_folder_check_unborn(cf_request *request, const cf_node *folder);
int cf_folder_remove(cf_request *request, cf_node *parent, const char *name, bool directory);
int cf_folder_rename(cf_request *request, cf_node *parent, const char *name, cf_node *new_parent,
                     const char *new_name, bool exclusive);
#endif
