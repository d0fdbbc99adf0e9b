/* Reads a Parquet file as batches.
 *
 * Invariants: nothing in the input is trusted; memory holds the footer, a page and a dictionary for
 * each leaf, and a few batches, whatever the size of the row groups; the reader never restarts. Bad
 * content is -EINVAL, with the column and the cause. */
#ifndef CF_PARQUET_READ_READER_H
#define CF_PARQUET_READ_READER_H
#include "src/format/source.h"

/* Whether input that starts so is Parquet. */
bool cf_parquet_sniff(const uint8_t *head, size_t len);
/* As cf_source_open. It waits for the whole input, since the schema is at its end. Of the options,
 * only `columns` applies. */
int cf_parquet_open(cf_spool *input, const cf_source_options *options, cf_buf *report,
                    cf_reader **out, cf_error *err);
#endif
