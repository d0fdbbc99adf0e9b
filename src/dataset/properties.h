/* What a version records beside its table: when each column last changed, and how the dataset's
 * text is to be read. They are items of a column id of their own, so no change to rows ends them.
 */
#ifndef CF_DATASET_PROPERTIES_H
#define CF_DATASET_PROPERTIES_H
#include "src/table/write/txn.h"

/* The time of the last change to a column's values, type or rows, in nanoseconds since 1970. */
int cf_column_time(cf_snapshot *snapshot, uint32_t column, int64_t *time, cf_error *err);
/* For the commit. Unless the draft has changed the rows, which dates every column, it keeps the
 * times that the columns have, and then sets that of each one that changed. */
bool cf_column_times_follow_rows(cf_txn *txn);
int cf_column_times_keep(cf_txn *txn, cf_error *err);
int cf_column_time_set(cf_txn *txn, uint32_t column, cf_error *err);

/* The bytes of cf_source_options_save. Getting them replaces `out`. */
int cf_import_settings_get(cf_snapshot *snapshot, cf_buf *out, cf_error *err);
int cf_import_settings_put(cf_txn *txn, const cf_buf *settings, cf_error *err);
#endif
