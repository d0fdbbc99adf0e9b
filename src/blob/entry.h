/* How a blob column's entries lie among the manifest's items, for the files of src/blob.
 *
 * The key is the directory's path, a NUL and the name, so a directory's names are one range and
 * all that lies deeper is another. The root's key is a lone NUL. */
#ifndef CF_ENTRY_H
#define CF_ENTRY_H
#include <sys/stat.h>

#include "src/blob/tree.h"

typedef struct cf_path {
    char text[CF_PATH_MAX + 1];
} cf_path;

/* Copies a cell that can be an entry's path. Returns false for any other, and for null. */
bool cf_path_of_cell(const cf_vector *paths, uint32_t row, cf_path *out);
/* Why some bytes cannot be an entry's path, or NULL if they can. */
const char *cf_path_fault(cf_bytes path);
/* The length of the path of the directory that holds this one. */
size_t cf_path_parent_len(const char *path);

/* As cf_tree_find, but passing over a directory. */
int cf_entry_find_file(cf_snapshot *snapshot, uint32_t column, const char *path, cf_entry *out,
                       cf_error *err);
/* Returns 1 if a directory holds anything, else 0 or -errno. */
int cf_entry_has_children(cf_snapshot *snapshot, uint32_t column, const char *directory,
                          cf_error *err);
/* Returns 1 if a file or symlink has a key after that of `path`, else 0 or -errno. */
int cf_entry_has_later_file(cf_snapshot *snapshot, uint32_t column, const char *path,
                            cf_error *err);

/* These change a transaction's draft, and keep no invariant by themselves. */
int cf_entry_put(cf_snapshot *draft, uint32_t column, const char *path, cf_entry *entry,
                 cf_error *err);
int cf_entry_end(cf_snapshot *draft, uint32_t column, const char *path, cf_error *err);
/* Sets the time of the directory that holds `path`; -ENOENT or -ENOTDIR if there is none. */
int cf_entry_touch_parent(cf_snapshot *draft, uint32_t column, const char *path, cf_error *err);
#endif
