/* Tells when a first row of strings is like the rows below it. Types say nothing there, but
 * addresses and codes do. */
#ifndef CF_FORMAT_CODES_H
#define CF_FORMAT_CODES_H
#include "src/format/csv/layout.h"

/* Returns whether the layout's first row may be data, and gives a cell that shows it. */
bool cf_codes_start_at_top(const cf_grid *grid, const cf_layout *layout, cf_cell *sign);
#endif
