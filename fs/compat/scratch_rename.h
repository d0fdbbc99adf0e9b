/* Renames between scratch files and the columns and tables beside them. */
#ifndef CF_FS_SCRATCH_RENAME_H
#define CF_FS_SCRATCH_RENAME_H
#include "fs/tree/node.h"

/* To another scratch name, or else into the column or table `to`. If the file is still being
 * written, that happens at its close. */
int cf_scratch_rename(cf_request *request, cf_node *parent, cf_node *node, const char *from,
                      const char *to);
/* That close: commits the bytes of `fd` under the name that the node has by now. */
int cf_scratch_finish_rename(cf_request *request, cf_node *node, int fd);
/* Renames a column or table node to a scratch name, which it `replaces` if that is in use. A column
 * regains its place and type if the file is renamed to a new column. */
int cf_scratch_move_aside(cf_request *request, cf_node *parent, cf_node *node, const char *from,
                          const char *to, bool replaces);
#endif
