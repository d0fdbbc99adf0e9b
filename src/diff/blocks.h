/* Walks the blocks of two versions in step, and leaves out the rows that are plainly the same:
 * those in shared pages, and those that are equal at one address. The rest may still match
 * elsewhere. */
#ifndef CF_DIFF_BLOCKS_H
#define CF_DIFF_BLOCKS_H
#include "src/base/idset.h"
#include "src/diff/columns.h"

/* Rows of one side, in the common types, with nulls for files. */
typedef struct cf_diff_block {
    cf_join_side side;
    cf_batch *rows;
    uint64_t address;          /* of the block */
    const uint32_t *positions; /* of each row in it */
} cf_diff_block;

typedef struct cf_diff_walk {
    const cf_diff_columns *columns;
    /* Rows whose string in the column at `path` has one of these hashes are never left out. */
    const cf_idset *changed_paths;
    size_t path;
    int (*visit)(void *context, const cf_diff_block *block, cf_error *err);
    void *context;
    size_t misfit; /* after -ERANGE: the column whose type does not hold a value */
} cf_diff_walk;

int cf_diff_walk_blocks(cf_diff_walk *walk, cf_error *err);
uint64_t cf_diff_path_hash(const void *path, size_t len);
#endif
