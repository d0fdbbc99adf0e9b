/* Converts a tile of one column's integers or decimals side by side, on vector units. It takes the
 * cells of at most eight bytes after the sign, and what it makes of them is what the plain loops of
 * fast_path.c would. */
#ifndef CF_FORMAT_SHORT_NUMBERS_H
#define CF_FORMAT_SHORT_NUMBERS_H
#include "src/format/text/convert.h"

typedef struct cf_short_numbers {
    size_t whole;  /* the most digits before the point */
    size_t places; /* exactly so many after it; 0 for integers, which have no point */
    char point;
    bool wide; /* the values have 128 bits, not 64 */
} cf_short_numbers;

/* Writes CF_TILE_ROWS values, and marks in `left` those that are junk, since their cells were not
 * taken. Returns false, having done nothing, if the form or the processor does not suit. */
bool cf_short_numbers_read(const cf_grid *grid, size_t column, uint32_t first,
                           cf_short_numbers form, void *values, uint8_t left[CF_TILE_ROWS]);
#endif
