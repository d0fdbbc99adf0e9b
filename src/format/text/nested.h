/* The columns of a grid whose cells are JSON for a nested type, or may prove to be. */
#ifndef CF_FORMAT_TEXT_NESTED_H
#define CF_FORMAT_TEXT_NESTED_H
#include "src/format/text/convert.h"

/* Adds a column's cells to the shape in its evidence, if that is sought. These return 0 or -ENOMEM.
 */
int cf_nested_survey(cf_conversion *conversion, size_t column);
/* Fills a column whose plan is nested. Sets *misfit to the first row that does not fit, if any. */
int cf_nested_convert(cf_conversion *conversion, size_t column, uint32_t *misfit);
#endif
