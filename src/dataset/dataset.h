/* Whole changes to datasets, as the mount, the command and the library make them. Each is one
 * transaction and one version. `flags` is 0 or CF_TXN_DURABLE. */
#ifndef CF_DATASET_H
#define CF_DATASET_H
#include "src/table/write/txn.h"

/* A name that was dropped goes on with its history. -EEXIST if it is in use. */
int cf_edit_create(cf_store *store, const char *dataset, unsigned flags, cf_error *err);
int cf_edit_drop(cf_store *store, const char *dataset, unsigned flags, cf_error *err);
/* Replaces `to` if it has no columns; otherwise -ENOTEMPTY. */
int cf_edit_rename(cf_store *store, const char *from, const char *to, unsigned flags,
                   cf_error *err);
/* Version 0 undoes the last change, or a drop with the removals before it. */
int cf_edit_restore(cf_store *store, const char *dataset, int64_t version, int64_t *restored,
                    cf_error *err);
int cf_edit_delete(cf_store *store, const char *dataset, const char *const *where, size_t count,
                   uint64_t *deleted, cf_error *err);
int cf_edit_index(cf_store *store, const char *dataset, uint64_t rows_per_zone, cf_error *err);

/* Appends the log from version `newest` (0 for the last) down, as lines or a JSON array. It
 * reads a dropped dataset's too. */
int cf_log_print(cf_store *store, const char *dataset, int64_t newest, bool json, cf_buf *out,
                 cf_error *err);
#endif
