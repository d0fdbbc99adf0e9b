/* What add.c and add_table.c share. */
#ifndef CF_DATASET_ADD_STATE_H
#define CF_DATASET_ADD_STATE_H
#include "src/dataset/files/add.h"
#include "src/files/file_set.h"

/* Opens the dataset's newest version, or gives NULL if it has none. */
int cf_add_open_stored(cf_store *store, const char *dataset, cf_snapshot **out, cf_error *err);
/* Takes the lock, and enters what a finished writer holds. */
int cf_add_commit_content(cf_change *change, cf_content_writer *writer, cf_error *err);
/* After that: enters a set in a column, which is added if it is missing. */
int cf_add_enter(cf_change *change, const char *column, cf_file_set *set, bool removes,
                 cf_set_outcome *out, cf_error *err);
#endif
