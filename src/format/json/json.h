/* JSON Lines and JSON arrays as records: each object is a row, and each key a column. */
#ifndef CF_FORMAT_JSON_H
#define CF_FORMAT_JSON_H
#include "src/format/text/charset.h"
#include "src/format/text/grid.h"

/* `text` is taken over, also on failure. */
int cf_json_open(cf_charset *text, const cf_source_options *options, cf_records **out,
                 cf_error *err);
#endif
