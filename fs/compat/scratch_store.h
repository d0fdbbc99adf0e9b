/* Scratch files on disk, outside any version.
 *
 *     scratch/DATASET-HASH        the bytes; DATASET is an id, or 0 for the mount's root
 *     scratch/DATASET-HASH.name   a symlink whose target is the file's name
 *
 * A name is hashed, so that none becomes a path inside the store. */
#ifndef CF_FS_SCRATCH_STORE_H
#define CF_FS_SCRATCH_STORE_H
#include "fs/tree/node.h"

typedef struct cf_shelf {
    cf_request *request;
    int64_t dataset;
} cf_shelf;

/* The shelf of the root or of a dataset's directory. */
int cf_shelf_of(cf_request *request, const cf_node *directory, cf_shelf *out);
int cf_shelf_find(const cf_shelf *shelf, const char *name, cf_facts *out);
/* Returns a descriptor or -errno. `flags` may have O_CREAT and O_TRUNC. */
int cf_shelf_open(const cf_shelf *shelf, const char *name, int flags, uint32_t mode);
int cf_shelf_describe(cf_request *request, int fd, cf_facts *out);
int cf_shelf_rename(const cf_shelf *shelf, const char *from, const char *to);
int cf_shelf_remove(const cf_shelf *shelf, const char *name);
/* Appends the names, each with its NUL. */
int cf_shelf_list(const cf_shelf *shelf, cf_buf *names);
#endif
