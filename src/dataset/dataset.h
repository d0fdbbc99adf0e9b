/* Steps that change a whole dataset, and its log. */
#ifndef CF_DATASET_H
#define CF_DATASET_H
#include "src/dataset/change.h"
#include "src/dataset/restore.h"

/* A name that was dropped goes on with its history. -EEXIST if it is in use. */
int cf_change_create(cf_change *change, cf_error *err);
int cf_change_drop(cf_change *change, cf_error *err);
/* Replaces `to` if it has no columns; otherwise -ENOTEMPTY. */
int cf_change_rename(cf_change *change, const char *to, cf_error *err);
/* The rows of the table replace those of `to`, as they are typed, and the dataset is dropped. */
int cf_change_move_rows(cf_change *change, const char *to, cf_error *err);

int cf_change_index(cf_change *change, uint64_t rows_per_zone, cf_error *err);

/* Appends the log from version `newest` (0 for the last) down, as lines or a JSON array. It
 * reads a dropped dataset's too. */
int cf_log_print(cf_store *store, const char *dataset, int64_t newest, bool json, cf_buf *out,
                 cf_error *err);
#endif
