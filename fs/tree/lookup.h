/* Finds what a name in a directory stands for, in the newest version unless a view names one. */
#ifndef CF_FS_LOOKUP_H
#define CF_FS_LOOKUP_H
#include "fs/tree/node.h"

/* Gives the node, with a reference. */
int cf_lookup(cf_request *request, cf_node *parent, const char *name, cf_node **out);
/* Brings a directory's attributes up to date. -ENOENT if it has gone, -ESTALE if it is now a file.
 */
int cf_lookup_again(cf_request *request, cf_node *directory);
/* Whether the mount keeps a name in the root or in a dataset for itself. */
bool cf_is_reserved_name(const cf_node *parent, const char *name);
#endif
