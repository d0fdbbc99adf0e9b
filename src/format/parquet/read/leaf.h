/* One leaf's pages, through all the row groups, decoded into a queue of whole rows.
 *
 * Invariants: memory holds one page, one dictionary and the queue; every chunk has just the rows of
 * its group, or reading fails. Different leaves may be read on different threads. */
#ifndef CF_PARQUET_READ_LEAF_H
#define CF_PARQUET_READ_LEAF_H
#include "src/format/parquet/read/decompress.h"
#include "src/format/parquet/read/footer.h"
#include "src/format/parquet/read/values.h"

/* Zeroed, it can be freed. */
typedef struct cf_parquet_leaf {
    const cf_parquet_node *node;
    size_t budget; /* the bytes at which the queue is long enough */
    size_t group;  /* the one being read, from 1 */

    /* The queue: a byte of each level for each entry, and the values alone. Outside lists there
     * are no repetition levels. */
    cf_buf repetitions, definitions;
    cf_vector values;
    size_t rows; /* that are whole */

    /* The rest belongs to leaf.c. */
    const cf_parquet_footer *footer;
    uint64_t offset, chunk_left, page_left; /* what is left is in entries */
    uint64_t group_rows;                    /* begun so far */
    bool open_row;                          /* the last may have more entries */
    cf_buf stored, page;
    cf_parquet_runs repetition_runs, definition_runs;
    cf_parquet_values decoder;
} cf_parquet_leaf;

/* Starts from the first row, also on a leaf that has been read. */
void cf_parquet_leaf_begin(cf_parquet_leaf *leaf, const cf_parquet_footer *footer,
                           const cf_parquet_node *node);
/* Decodes until the queue has CF_PAGE_ROWS rows, or one and its budget, or the file ends. */
int cf_parquet_leaf_fill(cf_parquet_leaf *leaf, cf_parquet_codecs *codecs, cf_error *err);
/* How many entries the queue's first rows have. */
size_t cf_parquet_leaf_entries(const cf_parquet_leaf *leaf, size_t rows);
/* Takes those rows off the queue, and replaces `out` with them, as the leaf's node has them.
 * Returns 0 or -ENOMEM. */
int cf_parquet_leaf_take(cf_parquet_leaf *leaf, size_t rows, cf_vector *out);
void cf_parquet_leaf_free(cf_parquet_leaf *leaf);
#endif
