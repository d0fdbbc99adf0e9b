/* Steps that bring back an earlier version, or some of its columns, as a new one. */
#ifndef CF_DATASET_RESTORE_H
#define CF_DATASET_RESTORE_H
#include "src/dataset/change.h"

/* Version 0 is the one before the last action, passing over compaction and indexing. `restored`
 * takes the number, and may be NULL. */
int cf_change_restore(cf_change *change, int64_t version, int64_t *restored, cf_error *err);
/* Refused (-ESTALE) if rows came or went since that version. */
int cf_change_restore_columns(cf_change *change, int64_t version, const char *const *columns,
                              size_t count, int64_t *restored, cf_error *err);
#endif
