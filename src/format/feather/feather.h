/* Reads Feather version 1, which pyarrow wrote before 0.17. Version 2 is an Arrow IPC file.
 *
 * Invariants: nothing in the input is trusted; memory holds the categories and one batch. */
#ifndef CF_FORMAT_FEATHER_H
#define CF_FORMAT_FEATHER_H
#include "src/format/source.h"

bool cf_feather_sniff(const uint8_t *head, size_t len);
/* With the contract of cf_source_open. */
int cf_feather_open(cf_spool *input, const cf_source_options *options, cf_buf *report,
                    cf_reader **out, cf_error *err);
#endif
