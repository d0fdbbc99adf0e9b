/* Directories, and column, table and text files that are open for reading. Each keeps its node's
 * version. */
#ifndef CF_FS_READER_H
#define CF_FS_READER_H
#include "fs/file/handle.h"
#include "fs/tree/resolve.h"

int cf_reader_open(cf_request *request, cf_handle *handle);
/* Opens the view of a column or table node at the node's version. -ESTALE if that has gone. */
int cf_reader_view(cf_request *request, cf_node *node, cf_resolved *resolved, cf_view **out);
/* Renders a column or table node from its view. */
int cf_reader_render(cf_request *request, const cf_resolved *resolved, const cf_attrs *attrs,
                     cf_view *view, cf_render **out);
/* Copies the bytes of a column or table node. */
int cf_reader_copy(cf_request *request, cf_node *node, cf_pwrite_fn writer, void *sink);
/* A second try at an open has come to its private node: ends the intent, and lets go of the
 * lookup's version. */
void cf_reader_arrive(cf_request *request, cf_node *node);
#endif
