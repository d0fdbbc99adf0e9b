/* Reads a directory or an archive into a set of files. */
#ifndef CF_FILES_GATHER_H
#define CF_FILES_GATHER_H
#include "src/files/file_set.h"

typedef struct cf_gather {
    cf_file_set *set;
    _Atomic uint64_t *done; /* counts the bytes of the files, for another thread to show */
    cf_buf *notes;          /* takes a line for what was left out */
    uint64_t skipped;
} cf_gather;

/* `fd` stays the caller's. Symlinks are not followed, and the store itself is left out. */
int cf_gather_directory(cf_gather *gather, cf_store *store, int fd, cf_error *err);
/* Reads a tar, compressed or not, or a zip, from a file or a pipe. A member that lies outside the
 * archive's root, or links to outside it, is -EINVAL. */
int cf_gather_archive(cf_gather *gather, cf_store *store, int fd, cf_error *err);

/* Notes that a path was left out. Only the first few are named. */
int cf_gather_skip(cf_gather *gather, const char *path, const char *what, cf_error *err);
/* An entry's time. One beyond what an entry can hold becomes the nearest that it can. */
int64_t cf_gather_time(int64_t seconds, int64_t nanoseconds);
#endif
