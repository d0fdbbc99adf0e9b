/* What the store holds under a name in a directory, in the newest version unless a view names one.
 *
 * A new name of the mount is a row in find.c's table, a kind of node, and a case in `dispatch`. */
#ifndef CF_FS_FIND_H
#define CF_FS_FIND_H
#include "fs/tree/node.h"

/* Free `found` afterwards, also after a failure. */
int cf_find(cf_request *request, cf_node *parent, const char *name, cf_found *found);
/* Whether the mount keeps a name in the root or in a dataset for itself. */
bool cf_is_reserved_name(const cf_node *parent, const char *name);
#endif
