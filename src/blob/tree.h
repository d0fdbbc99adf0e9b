/* The files of a blob column: reading them in a snapshot, and changing them.
 *
 * Paths are relative to the column, with no slash at either end; "" is its root.
 * Invariants: every entry's parent is a directory entry; every file and symlink has exactly one
 * live row whose `path` names it. docs/format-tree.md gives the bytes. */
#ifndef CF_TREE_H
#define CF_TREE_H
#include "src/base/spool.h"
#include "src/table/txn.h"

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
int cf_tree_find(cf_snapshot *snapshot, uint32_t column, const char *path, cf_entry *out,
                 cf_error *err);
/* Visits a directory's names in byte order: those beyond `after`, or all if that is NULL. */
int cf_tree_list(cf_snapshot *snapshot, uint32_t column, const char *directory, const char *after,
                 cf_entry_fn visit, void *context, cf_error *err);
/* Visits everything below a directory by its whole path, each directory before what it holds.
 * In a draft, the visitor may end its entry, and change what lies outside the directory. */
int cf_tree_walk(cf_snapshot *snapshot, uint32_t column, const char *directory, cf_entry_fn visit,
                 void *context, cf_error *err);
/* Parses the value of a CF_ITEM_ENTRY, leaving `version` 0. Returns 0 or -EBADMSG. */
int cf_entry_parse(cf_bytes value, cf_entry *out);

/* Each change below is one transaction and one version, and fails as its system call would
 * (-ENOENT, -EEXIST, -ENOTDIR, -EISDIR, -ENOTEMPTY, -ENAMETOOLONG; -EILSEQ if not UTF-8).
 * Making or removing a name sets its directory's time. */
typedef struct cf_tree {
    cf_store *store;
    const char *dataset, *column;
    unsigned flags; /* 0 or CF_TXN_DURABLE */
} cf_tree;

/* The row that a path had before it was removed or renamed away. The mount keeps it by process
 * and path, and hands it back when that process makes the path again, by a put or by a rename.
 * Zeroed, it says nothing; one that is out of date is ignored. */
typedef struct cf_former_row {
    uint64_t row, check;
} cf_former_row;

typedef struct cf_file_write {
    const char *path;
    uint32_t mode; /* S_IFREG or S_IFLNK, and permissions */
    int64_t mtime;
    cf_spool *bytes; /* all that it holds now; it need not be finished */
    /* Without `bytes`: the content and size of an entry in a snapshot that is still open. */
    uint64_t content;
    uint64_t size;
    bool exclusive; /* -EEXIST instead of replacing */
    /* For bytes that began as a copy of content `base`: -ESTALE if the file has other content. */
    bool guarded;
    uint64_t base;
    cf_former_row former;
} cf_file_write;

/* Refuses what can never be an entry's path, so that `create` can fail before any bytes come. */
int cf_tree_check_path(const char *path, cf_error *err);
/* Adds the column, and `path` before it if that is missing. Only `mode`'s permissions count. */
int cf_tree_create(const cf_tree *tree, uint32_t mode, cf_error *err);
/* Adds or replaces a file or symlink. `out` may be NULL, here and below. */
int cf_tree_put(const cf_tree *tree, const cf_file_write *write, cf_entry *out, cf_error *err);
int cf_tree_mkdir(const cf_tree *tree, const char *path, uint32_t mode, cf_entry *out,
                  cf_error *err);
/* Sets permissions and time, each unless NULL. If neither changes, no version is made. */
int cf_tree_set(const cf_tree *tree, const char *path, const uint32_t *mode, const int64_t *mtime,
                cf_entry *out, cf_error *err);
/* unlink, or with `directory`, rmdir. The root goes with its column: cf_edit_drop_column. */
int cf_tree_remove(const cf_tree *tree, const char *path, bool directory, cf_former_row *out,
                   cf_error *err);

typedef struct cf_file_rename {
    const char *from, *to; /* in one column; between two, the mount answers -EXDEV */
    bool exclusive;        /* RENAME_NOREPLACE */
    cf_former_row former;  /* of `to` */
} cf_file_rename;

/* `out` is the former row of `from`. A directory costs in proportion to what it holds. */
int cf_tree_rename(const cf_tree *tree, const cf_file_rename *rename, cf_former_row *out,
                   cf_error *err);
#endif
