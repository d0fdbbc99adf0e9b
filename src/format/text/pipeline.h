/* The reader of every text format: the calling thread cuts grids, and workers convert them.
 *
 * Types are guessed from the first grid. When a later one contradicts them, the rest of the file
 * is surveyed for evidence alone, and the rows then start again under types that hold them all. */
#ifndef CF_FORMAT_PIPELINE_H
#define CF_FORMAT_PIPELINE_H
#include "src/format/source.h"
#include "src/format/text/grid.h"

/* The input is a column file. */
#define CF_PIPELINE_COLUMN (CF_COLUMN_IF_FITS << 1)

/* Takes over `records`, also on failure. `flags` may hold CF_COLUMN_IF_FITS too. The options'
 * target is copied, and `report` may be NULL. */
int cf_pipeline_open(cf_records *records, const cf_source_options *options, unsigned flags,
                     cf_buf *report, cf_reader **out, cf_error *err);
/* cf_source_line, for a reader from above, which is of no further use. */
int cf_pipeline_line(cf_reader *reader, uint64_t row, uint64_t *line, cf_error *err);
#endif
