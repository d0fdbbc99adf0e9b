/* Nested values as compact JSON, behind text.h and parse.h. docs/format-text.md has the rules. */
#ifndef CF_NESTED_JSON_H
#define CF_NESTED_JSON_H
#include "codec/text/text.h"

/* Finds `values` already counted, and allocates nothing. */
void cf_nested_measure(const cf_vector *values, cf_text_size *out);
int cf_nested_format(const cf_vector *values, const cf_text_run *run, cf_buf *out);
int cf_nested_parse(const char *text, size_t len, cf_vector *out);
#endif
