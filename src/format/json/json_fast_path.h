/* Takes the usual record without the parser: one that has every known key in order, and only
 * numbers, literals and strings without escapes. It makes the same cells as the parser, and leaves
 * it every other record and every fault. */
#ifndef CF_FORMAT_JSON_FAST_PATH_H
#define CF_FORMAT_JSON_FAST_PATH_H
#include "src/format/text/grid.h"

/* Replaces `keys` with what a usual record has before each value. It is left empty if a name needs
 * an escape. Returns 0 or -ENOMEM. */
int cf_json_fast_path_keys(const cf_names *names, cf_buf *keys);
/* If `text`, which ends with a bracket, is one usual record, adds its cells to the grid's text and
 * ends and returns their number. Else returns 0, or -ENOMEM. */
int cf_json_fast_path(const cf_buf *keys, cf_bytes text, cf_grid *grid);
#endif
