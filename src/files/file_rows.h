/* The rows of files: what happens to a row when a file comes, goes or moves.
 *
 * A roster works in one transaction, and keeps the `path` column and the path index alike.
 * Change the entries first: the rules ask which files there are afterwards. */
#ifndef CF_FILES_FILE_ROWS_H
#define CF_FILES_FILE_ROWS_H
#include "src/blob/entry.h"
#include "src/dataset/files.h"
#include "src/manifest/paths.h"
#include "src/table/write/sorter.h"

typedef struct cf_roster {
    cf_txn *txn;
    cf_snapshot *draft;
    cf_path_index index;
    cf_sorter moved; /* new values of `path`, until cf_roster_flush */
    cf_vector cell;
} cf_roster;

cf_roster cf_roster_of(cf_txn *txn);
/* Writes the paths of the rows that moved or were regained. */
int cf_roster_flush(cf_roster *roster, cf_error *err);
void cf_roster_free(cf_roster *roster);

/* The `path` column, or NULL. It is valid until the schema changes. */
const cf_field *cf_path_field(const cf_snapshot *snapshot);
/* Adds `path` before the first blob column if it is missing, and calls off its removal. */
int cf_roster_need_paths(cf_roster *roster, cf_error *err);

/* A path has gained a file. It keeps the row it has, regains `former`, or gets a new one. */
int cf_roster_enter(cf_roster *roster, const char *path, cf_former_row former, cf_error *err);
/* A path has lost a file. Its row goes if only the path is left. `out` may be NULL, as below. */
int cf_roster_leave(cf_roster *roster, const char *path, cf_former_row *out, cf_error *err);
int cf_roster_move(cf_roster *roster, const cf_file_rename *rename, cf_former_row *out,
                   cf_error *err);
/* Whether any blob column has a file at this path. Returns 1, 0 or -errno. */
int cf_roster_has_file(cf_roster *roster, const char *path, cf_error *err);
/* Fails, saying what is wrong with a path; a sound one is taken for a duplicate. `unit` is what
 * `number` counts. */
int cf_roster_refuse(const cf_roster *roster, const char *unit, uint64_t number, cf_bytes path,
                     cf_error *err);
#endif
