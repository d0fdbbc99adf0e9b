/* Writing a table to a dataset. The rows are read without the lock, and become one version.
 *
 * A dataset that has a blob column takes a table by merging it on `path`, whatever the mode. */
#ifndef CF_DATASET_IMPORT_H
#define CF_DATASET_IMPORT_H
#include "src/base/spool.h"
#include "src/dataset/change.h"
#include "src/format/many/listing.h"
#include "src/format/source.h"
#include "src/query/view.h"
#include "src/table/write/stage.h"

/* A missing dataset is made in every mode but the last. */
typedef enum cf_write_mode {
    CF_WRITE_REPLACE,
    CF_WRITE_APPEND,
    CF_WRITE_CREATE,
    CF_WRITE_MERGE,  /* by key */
    CF_WRITE_COLUMNS /* adds or replaces columns, given a value for each row */
} cf_write_mode;

/* What it points to must outlive the import. */
typedef struct cf_import_spec {
    cf_write_mode mode;
    /* The rows come from one of these. */
    cf_spool *input; /* a file, which may still be arriving */
    const cf_file_listing *files;
    cf_reader *batches;
    cf_stage *staged; /* by workers; only for the first three modes */

    cf_source_options options; /* of the input; `target` and `directory` are set here */
    const char *report;        /* of the batches, for the log, or NULL */
    uint64_t fragment_rows;    /* 0 for the default */
    const char *const *blobs;  /* columns whose cells become files */
    size_t blob_count;
    const char *const *key; /* of a merge */
    size_t key_count;
    bool update_only; /* a merge refuses a key that is not stored */
    bool strict;      /* the dataset exists, has the same columns, and keeps its types */
    const cf_view_spec *replaced; /* rows that an append deletes first, or NULL */
} cf_import_spec;

typedef struct cf_import cf_import;

/* Reads the rows, taking no lock. The spec is copied. */
int cf_import_prepare(cf_store *store, const char *dataset, const cf_import_spec *spec,
                      cf_import **out, cf_error *err);
/* The step that writes them, in a change to the same dataset. It sets the change's counts, and adds
 * to its notes what was guessed, skipped or renamed. */
int cf_change_import(cf_change *change, cf_import *import, cf_error *err);
void cf_import_free(cf_import *import); /* Accepts NULL. */
/* All three at once. */
int cf_change_write_table(cf_change *change, const cf_import_spec *spec, cf_error *err);
#endif
