/* The end that every edit has, for the files of src/edit. */
#ifndef CF_DATASET_CHANGE_H
#define CF_DATASET_CHANGE_H
#include "src/table/write/txn.h"

/* Commits with the formatted detail unless `rc` is a failure, and ends the transaction, which may
 * then be NULL. */
int cf_edit_finish(cf_txn *txn, int rc, cf_op op, cf_error *err, const char *format, ...)
    CF_PRINTF(5);
/* Appends each line of a reader's report to a log entry. Returns 0 or -ENOMEM. */
int cf_edit_add_report(cf_buf *detail, const char *report);

/* The text that cf_buf_printf left in a buffer, if any. */
static inline const char *cf_buf_text(const cf_buf *buf)
{
    return buf->len ? (const char *)buf->data : "";
}
#endif
