/* Turns a grid into a batch by each column's plan, and gathers evidence on the way.
 *
 * Invariants: the evidence is the same whatever the plan; the batch is right only if there was no
 * misfit and the evidence leaves every plan as it was. */
#ifndef CF_FORMAT_CONVERT_H
#define CF_FORMAT_CONVERT_H
#include <string.h>

#include "src/format/json/json_parser.h"
#include "src/format/text/grid.h"
#include "src/format/text/infer.h"

/* Rows are taken a tile at a time, so that their text stays in the cache from column to column. */
#define CF_TILE_ROWS 128

typedef enum cf_fit {
    CF_FITS,
    CF_MISFIT,  /* under this plan */
    CF_HOPELESS /* under any that the column's rule allows */
} cf_fit;

typedef struct cf_conversion {
    const cf_source_options *options;
    cf_grid grid;
    cf_column *columns; /* a copy, whose evidence grows */
    cf_batch batch;     /* reset to the plans' types */
    bool surveying;     /* only the evidence is wanted */

    cf_fit fit; /* of the worst cell, and the first such */
    uint32_t row;
    size_t column;
    cf_buf scratch, compact;
    cf_json_parser parser;
} cf_conversion;

/* Returns 0 or -ENOMEM. */
int cf_convert(cf_conversion *conversion);
/* Reads a decoded cell as cf_convert does. */
void cf_convert_read(cf_cell cell, const cf_conversion *conversion, cf_guess *out);
void cf_conversion_free(cf_conversion *conversion);

/* Whether --null names the cell. */
static inline bool cf_convert_is_null(const cf_source_options *options, cf_cell cell)
{
    for (size_t i = 0; i < options->null_count; i++)
        if (strlen(options->nulls[i]) == cell.len &&
            memcmp(options->nulls[i], cell.text, cell.len) == 0)
            return true;
    return false;
}

static inline void cf_convert_set_null(cf_vector *out, uint32_t row)
{
    cf_bit_clear(out->validity, row);
    out->nulls++;
}
#endif
