/* Portions that hold only some of a slice's rows, and the blob cells in them. */
#ifndef CF_BATCHES_H
#define CF_BATCHES_H
#include "src/render/form.h"

/* In each, `rows` is what cf_slice_read gave, with paths in its blob columns. */

/* Appends a cf_portion for each run of rows with about CF_BATCH_BYTES of cells. Reads no content.
 */
int cf_batches_cut(cf_view *view, const cf_batch *rows, cf_buf *portions, cf_error *err);
/* Counts one blob column's cells in a portion, and their bytes. Reads no content. */
int cf_batches_measure(cf_view *view, const cf_batch *rows, size_t column,
                       const cf_portion *portion, cf_text_size *out, cf_error *err);
/* Resets `out` and fills it with a portion's rows, and their cells in place of paths. */
int cf_batches_fill(cf_view *view, const cf_schema *schema, const cf_batch *rows,
                    const cf_portion *portion, cf_batch *out, cf_error *err);
#endif
