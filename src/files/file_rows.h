/* The rows of files: what happens to a row when a file comes, goes or moves.
 *
 * A cf_file_rows works in one transaction, and keeps the `path` column and the path index
 * alike. Change the entries first: the rules ask which files there are afterwards. */
#ifndef CF_FILES_FILE_ROWS_H
#define CF_FILES_FILE_ROWS_H
#include "src/blob/entry.h"
#include "src/manifest/paths.h"
#include "src/table/write/sorter.h"
#include "src/table/write/txn.h"

/* The row that a path had before it was removed or renamed away. The mount keeps it by process
 * and path, and hands it back when that process makes the path again, by a put or by a rename.
 * Zeroed, it says nothing; one that is out of date is ignored. */
typedef struct cf_former_row {
    uint64_t row, check;
} cf_former_row;

typedef struct cf_file_rename {
    const char *from, *to; /* in one column; between two, the mount answers -EXDEV */
    bool exclusive;        /* RENAME_NOREPLACE */
    cf_former_row former;  /* of `to` */
} cf_file_rename;

typedef struct cf_file_rows {
    cf_txn *txn;
    cf_snapshot *draft;
    cf_path_index index;
    cf_sorter moved; /* new values of `path`, until cf_file_rows_flush */
    cf_vector cell;
} cf_file_rows;

cf_file_rows cf_file_rows_of(cf_txn *txn);
/* Writes the paths of the rows that moved or were regained. */
int cf_file_rows_flush(cf_file_rows *file_rows, cf_error *err);
void cf_file_rows_free(cf_file_rows *file_rows);

/* The `path` column, or NULL. It is valid until the schema changes. */
const cf_field *cf_path_field(const cf_snapshot *snapshot);
/* Adds `path` before the first blob column if it is missing, and calls off its removal. */
int cf_file_rows_need_paths(cf_file_rows *file_rows, cf_error *err);

/* Refuses a name that no blob column can have. */
int cf_blob_column_check(const char *name, cf_error *err);
/* A column of another kind is -ENOTDIR. */
int cf_blob_column_find(const cf_snapshot *snapshot, const char *name, const cf_field **out,
                        cf_error *err);
/* Adds one with its root, and `path` before it if that is missing. */
int cf_blob_column_add(cf_txn *txn, const char *name, uint32_t permissions, uint32_t *id,
                       cf_error *err);
/* The file of the last row, which a new row will follow. Returns 1, 0 if there is none, or -errno.
 */
int cf_file_of_last_row(cf_snapshot *snapshot, uint32_t column, cf_entry *out, cf_error *err);

/* A path has gained a file. It keeps the row it has, regains `former`, or gets a new one. */
int cf_file_rows_enter(cf_file_rows *file_rows, const char *path, cf_former_row former,
                       cf_error *err);
/* A path has lost a file. Its row goes if only the path is left. `out` may be NULL, as below. */
int cf_file_rows_leave(cf_file_rows *file_rows, const char *path, cf_former_row *out,
                       cf_error *err);
int cf_file_rows_move(cf_file_rows *file_rows, const cf_file_rename *rename, cf_former_row *out,
                      cf_error *err);
/* Whether any blob column has a file at this path. Returns 1, 0 or -errno. */
int cf_file_rows_has_file(cf_file_rows *file_rows, const char *path, cf_error *err);
/* Fails, saying what is wrong with a path; a sound one is taken for a duplicate. `unit` is what
 * `number` counts. */
int cf_file_rows_refuse(const cf_file_rows *file_rows, const char *unit, uint64_t number,
                        cf_bytes path, cf_error *err);
#endif
