/* Reads a caller's ArrowArrayStream as batches.
 *
 * The C interface gives no buffer's size, so lengths and offsets are believed. Values are checked
 * as those of an Arrow file are. */
#ifndef CF_API_INGEST_H
#define CF_API_INGEST_H
#include "colfs.h"
#include "src/base/batch.h"

/* With a `report`, names are cleaned and each change is a line of it; without, a bad name is
 * refused. The stream stays the caller's, and must outlive the reader. */
int cf_ingest_open(struct ArrowArrayStream *stream, cf_buf *report, cf_reader **out, cf_error *err);
#endif
