/* Changing the files of a blob column, and their rows with them.
 *
 * Invariants: every entry's parent is a directory entry; every file and symlink has exactly one
 * live row whose `path` names it. docs/format-tree.md gives the bytes. */
#ifndef CF_DATASET_FILES_H
#define CF_DATASET_FILES_H
#include "src/base/spool.h"
#include "src/blob/entry.h"
#include "src/table/write/txn.h"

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
