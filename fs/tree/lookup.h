/* Gives the node of a name: one that is being written, or one for what the store holds. */
#ifndef CF_FS_LOOKUP_H
#define CF_FS_LOOKUP_H
#include "fs/tree/node.h"

/* Gives the node, with a reference. */
int cf_lookup(cf_request *request, cf_node *parent, const char *name, cf_node **out);
/* Brings a directory's attributes up to date. -ENOENT if it has gone, -ESTALE if it is now a file.
 */
int cf_lookup_again(cf_request *request, cf_node *directory);
#endif
