/* Finds the rows in a file that is one JSON object around an array of them, as an API's answer is.
 * It reads the object to its end, in bounded memory. */
#ifndef CF_FORMAT_JSON_WRAPPER_H
#define CF_FORMAT_JSON_WRAPPER_H
#include "src/format/json/json_splitter.h"

/* Reads on from a seek. Sets *offset to the bytes before the array, or to 0 if the text is no such
 * object. What is thereby skipped goes to `report`. */
int cf_json_find_wrapped(cf_json_splitter *splitter, const cf_source_options *options,
                         uint64_t *offset, cf_buf *report, cf_error *err);
#endif
