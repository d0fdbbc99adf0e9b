/* From a footer's schema to columns and their nodes, with what the file's Arrow schema adds. */
#ifndef CF_PARQUET_READ_SCHEMA_H
#define CF_PARQUET_READ_SCHEMA_H
#include "src/base/batch.h"
#include "src/format/parquet/read/footer.h"
#include "src/format/parquet/tree.h"

/* A walk over the columns. Set the first three members, and `at` to 1. */
typedef struct cf_parquet_walk {
    const cf_parquet_footer *footer;
    uint8_t int96_scale;
    cf_buf *nodes; /* of cf_parquet_node */
    size_t at;     /* the element of the next column */
    uint32_t leaf;
    bool intervals, uuids; /* were met, and left as bytes */
} cf_parquet_walk;

/* Passes over the next column. Returns whether its elements are all there. */
bool cf_parquet_walk_skip(cf_parquet_walk *walk);
/* Adds the nodes of a column that could be skipped, and sets all of the field but its name. `hint`
 * is its field in the Arrow schema, or NULL. A type that cannot be held is -EINVAL. */
int cf_parquet_walk_column(cf_parquet_walk *walk, const cf_field *hint, cf_field *field,
                           cf_error *err);
#endif
