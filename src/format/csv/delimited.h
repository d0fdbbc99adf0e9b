/* CSV, TSV, the text form and column files as records. `text` is taken over, also on failure. */
#ifndef CF_FORMAT_DELIMITED_H
#define CF_FORMAT_DELIMITED_H
#include "src/format/text/charset.h"
#include "src/format/text/grid.h"

/* The options' format is CSV, TSV or text. */
int cf_delimited_open(cf_charset *text, const cf_source_options *options, cf_records **out,
                      cf_error *err);
int cf_delimited_column(cf_charset *text, const char *name, cf_records **out, cf_error *err);
#endif
