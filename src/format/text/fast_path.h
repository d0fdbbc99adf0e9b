/* The fast paths of conversion. They take only cells that fit the plan and would add nothing to
 * the evidence, so the result is the same without them. */
#ifndef CF_FORMAT_FAST_PATH_H
#define CF_FORMAT_FAST_PATH_H
#include "src/format/text/convert.h"

/* Converts rows of one column from `row` on, and returns the first that it leaves, or `end`. */
uint32_t cf_fast_path_values(cf_conversion *conversion, size_t column, uint32_t row, uint32_t end);
/* For a settled column of strings with room for the raw cells, and no --null. */
void cf_fast_path_strings(cf_conversion *conversion, size_t column, uint32_t row, uint32_t end);
#endif
