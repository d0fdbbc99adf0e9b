/* The names that a directory shows. Each stored value is listed once, so views and tables are not.
 */
#ifndef CF_FS_LISTING_H
#define CF_FS_LISTING_H
#include "fs/tree/node.h"

typedef struct cf_listed {
    uint64_t number;
    uint8_t type; /* such as DT_REG */
    const char *name;
} cf_listed;

/* Reads the entry at an offset, and moves past it. False at the end, or where no entry starts. */
bool cf_listing_next(const cf_buf *entries, size_t *at, cf_listed *out);
/* Replaces `out` with the entries. */
int cf_listing(cf_request *request, cf_node *directory, cf_buf *out);
/* -ENOTEMPTY if a blob column or a dataset lists anything. */
int cf_listing_check_empty(cf_request *request, cf_node *directory);
#endif
