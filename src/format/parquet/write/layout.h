/* What a Parquet file of some columns looks like: its leaves, and its footer. */
#ifndef CF_PARQUET_WRITE_LAYOUT_H
#define CF_PARQUET_WRITE_LAYOUT_H
#include "src/base/batch.h"
#include "src/format/parquet/tree.h"

typedef struct cf_parquet_path {
    uint32_t column;
    uint32_t root, node;  /* positions among the nodes: of the column, and of the leaf */
    uint32_t depth;       /* how many names it has */
    size_t start, length; /* of those names, each with its length */
} cf_parquet_path;

/* Zeroed, it is empty. */
typedef struct cf_parquet_layout {
    const cf_schema *schema;
    const cf_parquet_node *nodes;
    const cf_parquet_path *paths; /* one for each leaf */
    size_t leaves;

    cf_buf node_memory, path_memory, names;
    cf_buf elements; /* the footer's list of them, but for the root */
    size_t element_count;
} cf_parquet_layout;

/* The schema must outlive the layout, which must be closed even after a failure. A blob column is
 * laid out as binary. A type that Parquet cannot hold is -EINVAL. */
int cf_parquet_layout_open(cf_parquet_layout *layout, const cf_schema *schema, cf_error *err);
void cf_parquet_layout_close(cf_parquet_layout *layout);

static inline const cf_parquet_node *cf_parquet_leaf_node(const cf_parquet_layout *layout,
                                                          size_t leaf)
{
    return &layout->nodes[layout->paths[leaf].node];
}
#endif
