/* Reads an Arrow IPC file or stream as batches.
 *
 * Invariants: nothing in the input is trusted; memory holds the dictionaries and a bounded part of
 * one record batch, however large that is; the reader never restarts. Bad content is -EINVAL. */
#ifndef CF_ARROW_IPC_READ_H
#define CF_ARROW_IPC_READ_H
#include "src/base/batch.h"
#include "src/base/spool.h"

#define CF_ARROW_SNIFF_BYTES 8
/* Whether input that starts so is an Arrow file or stream. */
bool cf_arrow_sniff(const uint8_t *head, size_t len);

/* Names are cleaned as a CSV header's are. What was renamed or converted is appended to `report`,
 * a line each. Large compressed batches are unpacked into a spool in `directory`. The input, the
 * directory and the report must outlive the reader. */
int cf_arrow_open(cf_spool *input, int directory, cf_buf *report, cf_reader **out, cf_error *err);
#endif
