/* A blob column's cells, found by their rows' paths. Any thread may read a committed snapshot's. */
#ifndef CF_CELLS_H
#define CF_CELLS_H
#include "src/table/layout/snapshot.h"

#define CF_CELL_NULL UINT64_MAX

/* Gives each path its file's size, or CF_CELL_NULL, and reads no content. */
int cf_cells_sizes(cf_snapshot *snapshot, uint32_t column, const cf_vector *paths, uint64_t *sizes,
                   cf_error *err);
/* Resets `out` to CF_BLOB and fills it for a range of the paths; a symlink's cell is its target.
 * Each bundle is decoded once, on the pool. Cells that pass what one vector holds are -E2BIG. */
int cf_cells_read(cf_snapshot *snapshot, uint32_t column, const cf_vector *paths, uint32_t first,
                  uint32_t count, cf_vector *out, cf_error *err);
/* For a reader that has the data files but no manifest: appends where each path's file lies, and
 * adds their sizes to *bytes. That holds until vacuum or compact rewrites a pack. */
int cf_cells_describe(cf_snapshot *snapshot, uint32_t column, const cf_vector *paths, cf_buf *out,
                      uint64_t *bytes, cf_error *err);
/* As cf_cells_read, for the next `count` cells of such a description, which it does not trust. */
int cf_cells_read_described(cf_store *store, cf_bytes *in, uint32_t count, cf_vector *out,
                            cf_error *err);
/* The room that the column's files take, counting once what they share. */
int cf_cells_stored(cf_snapshot *snapshot, uint32_t column, uint64_t *bytes, cf_error *err);
#endif
