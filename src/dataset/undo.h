/* Which version undoes a dataset's last action, by what each version records of itself. */
#ifndef CF_DATASET_UNDO_H
#define CF_DATASET_UNDO_H
#include "src/table/layout/snapshot.h"

/* Gives the version before that action, which vacuum may have removed. Fails, saying what to do, if
 * restoring it would undo more than the action, or nothing. */
int cf_undo_target(cf_store *store, const char *dataset, const cf_version *head, int64_t *number,
                   cf_error *err);
#endif
