/* Scratch files on disk, outside any version.
 *
 *     scratch/DATASET-HASH        the bytes; DATASET is an id, or 0 for the mount's root
 *     scratch/DATASET-HASH.name   a symlink whose target is the file's name
 *     scratch/DATASET-HASH.note   what the mount knows about the file, or about a column
 *
 * A name is hashed, so that none becomes a path inside the store. */
#ifndef CF_FS_SCRATCH_STORE_H
#define CF_FS_SCRATCH_STORE_H
#include "fs/tree/node.h"

typedef struct cf_scratch_store {
    cf_request *request;
    int64_t dataset;
} cf_scratch_store;

/* Returns `rc`, and gives the request words for it if it is -errno. */
int cf_scratch_check(cf_request *request, int rc);
/* The scratch store of the root or of a dataset's directory. */
int cf_scratch_store_of(cf_request *request, const cf_node *directory, cf_scratch_store *out);
int cf_scratch_store_find(const cf_scratch_store *scratch, const char *name, cf_attrs *out);
/* Returns a descriptor or -errno. `flags` may have O_CREAT and O_TRUNC. */
int cf_scratch_store_open(const cf_scratch_store *scratch, const char *name, int flags,
                          uint32_t mode);
int cf_scratch_store_describe(cf_request *request, int fd, cf_attrs *out);
int cf_scratch_store_rename(const cf_scratch_store *scratch, const char *from, const char *to);
int cf_scratch_store_remove(const cf_scratch_store *scratch, const char *name);
/* A name's note follows it when it is renamed, and goes when it is removed or made anew. Returns a
 * descriptor, of an empty file for `writing`, or -errno. */
int cf_scratch_note_open(const cf_scratch_store *scratch, const char *name, bool writing);
/* Returns whether there was one. */
bool cf_scratch_note_remove(const cf_scratch_store *scratch, const char *name);
/* Appends the names, each with its NUL. */
int cf_scratch_store_list(const cf_scratch_store *scratch, cf_buf *names);
#endif
