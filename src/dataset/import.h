/* Writing a table to a dataset: replacing its rows, appending, or merging on `path` where it has
 * a blob column. The rows are staged without a lock and committed as one version. */
#ifndef CF_DATASET_IMPORT_H
#define CF_DATASET_IMPORT_H
#include "src/base/spool.h"
#include "src/dataset/change.h"
#include "src/format/source.h"
#include "src/table/write/stage.h"

typedef enum cf_write_mode { CF_WRITE_REPLACE, CF_WRITE_APPEND, CF_WRITE_CREATE } cf_write_mode;

typedef struct cf_import cf_import;

/* Parses a file, also while it still arrives. The spool and the options must outlive the import;
 * the options' `target` is set here. A missing dataset is made in every mode. */
int cf_import_stage(cf_store *store, const char *dataset, cf_write_mode mode, cf_spool *input,
                    const cf_source_options *options, uint64_t fragment_rows, cf_import **out,
                    cf_error *err);
/* The step that adds those rows, in a change to the same dataset. */
int cf_change_import(cf_change *change, cf_import *import, cf_error *err);
/* What was guessed, skipped or renamed, a line each. */
const char *cf_import_report(const cf_import *import);
uint64_t cf_import_rows(const cf_import *import);
void cf_import_free(cf_import *import); /* Accepts NULL. */

/* The same from typed batches. `report`, which may be NULL, goes to the log. */
int cf_change_import_batches(cf_change *change, cf_write_mode mode, cf_reader *rows,
                             const char *report, cf_error *err);
/* The same from what workers staged. */
int cf_change_import_staged(cf_change *change, cf_write_mode mode, cf_stage *stage, cf_error *err);
#endif
