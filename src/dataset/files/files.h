/* Changing the files of a blob column, and their rows with them.
 *
 * Invariants: every entry's parent is a directory entry; every file and symlink has exactly one
 * live row whose `path` names it. docs/format-tree.md gives the bytes. */
#ifndef CF_DATASET_FILES_H
#define CF_DATASET_FILES_H
#include "src/blob/overlay.h"
#include "src/dataset/change.h"
#include "src/files/file_rows.h"

/* Each step names a blob column, and fails as its system call would
 * (-ENOENT, -EEXIST, -ENOTDIR, -EISDIR, -ENOTEMPTY, -ENAMETOOLONG; -EILSEQ if not UTF-8).
 * Making or removing a name sets its directory's time. */

/* Bytes that are compressed, and wait for their commit. Zeroed, there are none. */
typedef struct cf_file_prepared {
    cf_content_writer *writer;
    uint64_t content;
} cf_file_prepared;

typedef struct cf_file_write {
    const char *path;
    uint32_t mode; /* S_IFREG or S_IFLNK, and permissions */
    int64_t mtime;
    cf_overlay *overlay;        /* its bytes */
    cf_file_prepared *prepared; /* the same, if cf_file_prepare has had them; else NULL */
    cf_spool *bytes;            /* or else all that this holds now */
    /* Without any: the content and size of an entry in a snapshot that is still open. */
    uint64_t content;
    uint64_t size;
    bool exclusive; /* -EEXIST instead of replacing */
    cf_former_row former;
} cf_file_write;

/* Adds the column, and `path` before it if that is missing. Only `mode`'s permissions count. */
int cf_change_add_blob_column(cf_change *change, const char *column, uint32_t mode, cf_error *err);
/* Does the slow part of a put ahead of it, and takes no lock. The bytes must then stay as they are.
 */
int cf_file_prepare(const cf_change *change, const char *column, const char *path,
                    cf_overlay *bytes, cf_file_prepared *out, cf_error *err);
/* Also after a failure or a put. */
void cf_file_prepared_free(cf_file_prepared *prepared);
/* Adds or replaces a file or symlink. `out` may be NULL, here and below. */
int cf_change_put_file(cf_change *change, const char *column, const cf_file_write *write,
                       cf_entry *out, cf_error *err);
int cf_change_mkdir(cf_change *change, const char *column, const char *path, uint32_t mode,
                    cf_entry *out, cf_error *err);
/* Sets permissions and time, each unless NULL. If neither changes, no version is made. */
int cf_change_set_file(cf_change *change, const char *column, const char *path,
                       const uint32_t *mode, const int64_t *mtime, cf_entry *out, cf_error *err);
/* unlink, or with `directory`, rmdir. The root goes with its column: cf_change_drop_column. */
int cf_change_remove_file(cf_change *change, const char *column, const char *path, bool directory,
                          cf_former_row *out, cf_error *err);

/* `out` is the former row of `from`. A directory costs in proportion to what it holds. */
int cf_change_rename_file(cf_change *change, const char *column, const cf_file_rename *rename,
                          cf_former_row *out, cf_error *err);
#endif
