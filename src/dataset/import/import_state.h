/* What the two halves of an import share: import_read.c takes the rows in, and import.c writes
 * them. */
#ifndef CF_DATASET_IMPORT_STATE_H
#define CF_DATASET_IMPORT_STATE_H
#include "src/dataset/files/add.h"
#include "src/dataset/import/import.h"
#include "src/keyed/batch_spool.h"

struct cf_import {
    cf_store *store;
    char dataset[CF_NAME_MAX + 1];
    cf_import_spec spec;

    /* What the input is read against. */
    bool on_path; /* the dataset has a blob column */
    bool targeted;
    cf_schema target;
    int64_t schema;            /* the id of the schema that `target` was made from */
    cf_source_options options; /* the spec's, and those that the dataset remembers */
    cf_buf settings, settings_memory;

    /* The rows, once they are read: staged to be appended, or else spooled. */
    bool read;
    cf_stage *stage;
    cf_batch_spool spool;
    cf_buf report;
    cf_reader *source; /* kept open, if it is ours, for as long as `blobs` is */
    cf_blob_import *blobs;
};

/* Has the rows ready for the draft, reading them again if its columns have changed meanwhile. */
int cf_import_catch_up(cf_import *import, cf_snapshot *draft, cf_error *err);
/* Whether the rows bring types of their own, as text does not. */
bool cf_import_is_typed(const cf_import_spec *spec);
/* Whether the key, if there is one, is `path`. */
bool cf_import_key_suits_files(const cf_import_spec *spec);
int cf_import_refuse_existing(const char *dataset, cf_error *err);
#endif
