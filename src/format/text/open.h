/* The readers of the formats that are text. Each has the contract of cf_source_open. */
#ifndef CF_FORMAT_TEXT_OPEN_H
#define CF_FORMAT_TEXT_OPEN_H
#include "src/format/source.h"

int cf_text_open_delimited(cf_spool *input, const cf_source_options *options, cf_buf *report,
                           cf_reader **out, cf_error *err);
int cf_text_open_json(cf_spool *input, const cf_source_options *options, cf_buf *report,
                      cf_reader **out, cf_error *err);
#endif
