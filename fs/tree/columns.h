/* Changes to columns, with what the mount remembers of them: their spelling and their places. */
#ifndef CF_FS_COLUMNS_H
#define CF_FS_COLUMNS_H
#include "fs/compat/callers.h"
#include "fs/tree/node.h"
#include "src/dataset/column.h"

/* Commits the change. */
int cf_columns_write(cf_request *request, cf_change *change, const cf_column_write *write);
/* What a column is now, and where. */
int cf_columns_describe(cf_request *request, cf_node *dataset, const char *name, cf_former *out);
int cf_columns_drop(cf_request *request, cf_node *dataset, const char *name);
/* The same for a column whose text lives on in a scratch file: -ESTALE unless the rows are still
 * those that were `copied`. Sets `version` if it makes one. */
int cf_columns_drop_copied(cf_request *request, cf_node *dataset, const char *name,
                           const cf_attrs *copied, int64_t *version);
/* Undoes a column's removal, or gives -ESTALE if that is not the dataset's last change. */
int cf_columns_put_back(cf_request *request, const char *dataset, const cf_former *former);
/* `column` is the node of `from`. */
int cf_columns_rename(cf_request *request, cf_node *dataset, cf_node *column, const char *from,
                      const char *to, bool replaces);
#endif
