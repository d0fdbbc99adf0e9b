/* Storing many files as one version: those of a directory or an archive, or those in a table's
 * cells. Their bytes are stored before the lock is taken. The dataset and the column are made if
 * missing. */
#ifndef CF_DATASET_ADD_H
#define CF_DATASET_ADD_H
#include "src/dataset/change.h"

typedef struct cf_add {
    const char *column;
    const char *source; /* a directory, a tar or a zip; NULL to read `fd` */
    int fd;
    bool remove_missing;    /* what the source lacks goes */
    _Atomic uint64_t *done; /* unless NULL, counts the bytes read, for another thread to show */
} cf_add;

/* Sets the change's counts, which are of files and symlinks here, and notes what was left out. A
 * file whose bytes and mode are stored stays as it is, and if all do there is no new version. */
int cf_change_add_files(cf_change *change, const cf_add *add, cf_error *err);
/* Call after such a change is committed. If it was large, the manifest is tidied. */
void cf_add_settle(const cf_change *change);

/* ---- A table whose cells hold files ---- */

typedef struct cf_blob_import cf_blob_import;

/* `columns` are those of `rows` that become blob columns: binaries, strings, or structs with such a
 * field `bytes`. All must outlive the import, which takes no lock and stays in this thread. */
int cf_blob_import_open(cf_store *store, const char *dataset, cf_reader *rows,
                        const char *const *columns, size_t count, cf_blob_import **out,
                        cf_error *err);
/* The other columns, with a string column `path`. Reading them stores the files. A row's path is
 * its `path`, or else a struct's `path`, or else its number; two files of one path are -EINVAL. The
 * reader belongs to the import. */
cf_reader *cf_blob_import_rows(cf_blob_import *import);
/* The step that enters the files, after the step that has written all of those rows. */
int cf_change_import_blobs(cf_change *change, cf_blob_import *import, cf_error *err);
void cf_blob_import_free(cf_blob_import *import); /* Accepts NULL. */
#endif
