/* Changes to columns, with what the mount remembers of them: their bytes and their places. */
#ifndef CF_FS_COLUMNS_H
#define CF_FS_COLUMNS_H
#include "fs/compat/hints.h"
#include "fs/compat/written_text.h"
#include "src/dataset/column.h"

/* The version whose rows a column that is opened now must match. It is 0, for any, in a dataset of
 * no columns, so that one program can write the first few side by side. */
int64_t cf_columns_basis(const cf_snapshot *snapshot);
/* Commits the change. `written` is NULL, or holds the write's text, to be kept for a rename. */
int cf_columns_write(cf_request *request, cf_change *change, const cf_column_write *write,
                     cf_shared_spool *written);
/* Each tells the calling process's memory where the column was. `former` may be NULL. */
int cf_columns_drop(cf_request *request, cf_node *dataset, const char *name, cf_former *former);
/* Undoes a column's removal, or gives -ESTALE if that is not the dataset's last change. */
int cf_columns_put_back(cf_request *request, const char *dataset, const cf_former *former);
/* `column` is the node of `from`. */
int cf_columns_rename(cf_request *request, cf_node *dataset, cf_node *column, const char *from,
                      const char *to, bool replaces);
#endif
