/* The entries of a blob column: its files, symlinks and directories, as the manifest's items.
 *
 * Paths are relative to the column, with no slash at either end; "" is its root.
 * The key is the directory's path, a NUL and the name, so a directory's names are one range and
 * all that lies deeper is another. The root's key is a lone NUL. */
#ifndef CF_ENTRY_H
#define CF_ENTRY_H
#include <sys/stat.h>

#include "src/manifest/packed/packed_item.h"
#include "src/table/layout/snapshot.h"

#define CF_PATH_MAX 4096
#define CF_PATH_COLUMN "path"

typedef struct cf_entry {
    uint32_t mode;    /* S_IFREG, S_IFLNK or S_IFDIR, and permissions */
    int64_t mtime;    /* nanoseconds since 1970 */
    uint64_t size;    /* 0 for a directory */
    uint64_t content; /* a file's bytes or a symlink's target; 0 if there are none */
    int64_t version;  /* that wrote the entry */
} cf_entry;

/* Returns 0 to go on, 1 to stop, or -errno. It may read the store, but not write it. */
typedef int (*cf_entry_fn)(void *context, const char *name, const cf_entry *entry, cf_error *err);

/* `column` is a blob field's id. Returns 1, 0 if there is no such entry, or -errno. */
int cf_entry_find(cf_snapshot *snapshot, uint32_t column, const char *path, cf_entry *out,
                  cf_error *err);
/* Visits a directory's names in byte order: those beyond `after`, or all if that is NULL. */
int cf_entry_list(cf_snapshot *snapshot, uint32_t column, const char *directory, const char *after,
                  cf_entry_fn visit, void *context, cf_error *err);
/* Visits everything below a directory by its whole path, each directory before what it holds.
 * In a draft, the visitor may end its entry, and change what lies outside the directory. */
int cf_entry_walk(cf_snapshot *snapshot, uint32_t column, const char *directory, cf_entry_fn visit,
                  void *context, cf_error *err);

/* Finds many entries of a column that does not change meanwhile, far faster than one by one.
 * Release it with cf_item_finder_free. */
cf_item_finder cf_entry_finder(cf_snapshot *snapshot, uint32_t column);
/* As cf_entry_find. Any bytes may be given, and those that are no path name nothing. */
int cf_entry_finder_find(cf_item_finder *finder, cf_bytes path, cf_entry *out, cf_error *err);

/* Is given NULL for the side that lacks the path. Returns as cf_entry_fn does. */
typedef int (*cf_entry_diff_fn)(void *context, const char *path, const cf_entry *before,
                                const cf_entry *after, cf_error *err);

/* Visits the paths whose entries differ in mode, time or content id: first those that `before` has,
 * then the new ones. Different content ids may still stand for equal bytes. */
int cf_entry_diff(cf_snapshot *before, uint32_t before_column, cf_snapshot *after,
                  uint32_t after_column, cf_entry_diff_fn visit, void *context, cf_error *err);

/* When an entry was written: the time of its version, or if vacuum has taken that, of the next. */
int cf_entry_ctime(cf_store *store, int64_t dataset, const cf_entry *entry, int64_t *out,
                   cf_error *err);
/* Parses the value of a CF_ITEM_ENTRY, leaving `version` 0. Returns 0 or -EBADMSG. */
int cf_entry_parse(cf_bytes value, cf_entry *out);

typedef struct cf_path {
    char text[CF_PATH_MAX + 1];
} cf_path;

/* Copies a cell that can be an entry's path. Returns false for any other, and for null. */
bool cf_path_of_cell(const cf_vector *paths, uint32_t row, cf_path *out);
/* Refuses what can never be an entry's path, so that `create` can fail before any bytes come. */
int cf_entry_check_path(const char *path, cf_error *err);
/* Why some bytes cannot be an entry's path, or NULL if they can. */
const char *cf_path_fault(cf_bytes path);
/* The length of the path of the directory that holds this one. */
size_t cf_path_parent_len(const char *path);

/* As cf_entry_find, but passing over a directory. */
int cf_entry_find_file(cf_snapshot *snapshot, uint32_t column, const char *path, cf_entry *out,
                       cf_error *err);
/* Returns 1 if a directory holds anything, else 0 or -errno. */
int cf_entry_has_children(cf_snapshot *snapshot, uint32_t column, const char *directory,
                          cf_error *err);
/* Returns 1 if a file or symlink has a key after that of `path`, else 0 or -errno. */
int cf_entry_has_later_file(cf_snapshot *snapshot, uint32_t column, const char *path,
                            cf_error *err);

/* These change a transaction's draft, and keep no invariant by themselves. */
/* `old` is the path's entry, with a mode of 0 if it has none; NULL if that is not known. */
int cf_entry_put(cf_snapshot *draft, uint32_t column, const char *path, const cf_entry *old,
                 cf_entry *entry, cf_error *err);
int cf_entry_end(cf_snapshot *draft, uint32_t column, const char *path, cf_error *err);

/* Changes to many entries. Set `draft` and `column`, and zero the rest. */
typedef struct cf_entry_batch {
    cf_snapshot *draft;
    uint32_t column;
    cf_buf records, bytes;
} cf_entry_batch;

/* Ends `old` and begins `entry`; either may be NULL. It may write the changes so far. */
int cf_entry_batch_put(cf_entry_batch *batch, const char *path, const cf_entry *old,
                       const cf_entry *entry, cf_error *err);
int cf_entry_batch_write(cf_entry_batch *batch, cf_error *err);
void cf_entry_batch_free(cf_entry_batch *batch);

/* Sets the time of the directory that holds `path`; -ENOENT or -ENOTDIR if there is none. */
int cf_entry_touch_parent(cf_snapshot *draft, uint32_t column, const char *path, cf_error *err);
#endif
