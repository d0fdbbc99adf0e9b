/* Files that are gathered for one blob column without the lock, and then entered together.
 *
 * Their bytes go to a writer as they come, so a set holds only paths and entries. A later file
 * takes the place of an earlier one with its path, and the directories above a path are implied. */
#ifndef CF_FILES_FILE_SET_H
#define CF_FILES_FILE_SET_H
#include "src/blob/entry.h"
#include "src/blob/writer.h"

typedef struct cf_set_file {
    uint64_t path_at, size, content;
    int64_t mtime;
    uint32_t mode;
    bool implied; /* a directory that was not given itself */
    bool touched; /* a directory that gains or loses a name */
} cf_set_file;

typedef struct cf_file_set {
    cf_content_writer *writer;
    cf_snapshot *stored; /* NULL unless the column exists */
    cf_item_finder finder;
    cf_content_hints hints;
    cf_buf files, paths; /* in the order of their coming; the root is the first */
    cf_buf slots;        /* a hash table of their numbers, from 1 */
} cf_file_set;

/* `stored` is the dataset as it is, or NULL; it and the writer must outlive the set. Refuses a name
 * that cannot be a blob column there. Free the set also after a failure. */
int cf_file_set_open(cf_file_set *set, cf_content_writer *writer, cf_snapshot *stored,
                     const char *column, cf_error *err);
void cf_file_set_free(cf_file_set *set);

size_t cf_file_set_count(const cf_file_set *set);
cf_set_file *cf_file_set_at(const cf_file_set *set, size_t index);
const char *cf_file_set_path(const cf_file_set *set, const cf_set_file *file);
/* NULL if there is none. It is valid until the next file is added. */
cf_set_file *cf_file_set_find(const cf_file_set *set, const char *path, size_t len);

/* Starts a file, whose bytes the caller then gives to set->writer. `size` may be a guess. */
int cf_file_set_begin(cf_file_set *set, const char *path, uint64_t size, cf_error *err);
/* Ends it. The entry's content does not count. */
int cf_file_set_end(cf_file_set *set, const char *path, cf_entry entry, cf_error *err);
/* All three at once, for as many bytes as the entry says. */
int cf_file_set_add_bytes(cf_file_set *set, const char *path, cf_entry entry, const void *bytes,
                          cf_error *err);
/* Adds a directory, or a file whose content the writer has had. */
int cf_file_set_add(cf_file_set *set, const char *path, cf_entry entry, cf_error *err);

/* What became of the files and symlinks. */
typedef struct cf_set_outcome {
    uint64_t added, changed, removed, unchanged;
    bool differs; /* the column does, if only in a directory */
} cf_set_outcome;

/* Enters the set in a blob column, with rows for its new files. A stored file with the same content
 * and mode stays as it is. With `removes`, what the set lacks goes. */
int cf_file_set_enter(cf_file_set *set, cf_txn *txn, uint32_t column, bool removes,
                      cf_set_outcome *out, cf_error *err);
#endif
