/* Parses a chunk of JSON records into a grid. It touches nothing else, so it can run on the pool.
 */
#ifndef CF_FORMAT_JSON_ROWS_H
#define CF_FORMAT_JSON_ROWS_H
#include "src/format/json/json_parser.h"
#include "src/format/json/json_splitter.h"
#include "src/format/text/grid.h"

/* Start from a zeroed one. */
typedef struct cf_json_rows {
    cf_json_chunk chunk;
    size_t piece, offset; /* of the next record, in the chunk and in that piece */
    cf_names names;       /* of the columns; new keys are added */
    cf_grid grid;

    cf_json_parser parser;
    cf_buf keys, members, places, scratch;
} cf_json_rows;

/* Refills the grid from the next record on, until it is full or the chunk ends. */
int cf_json_rows_parse(cf_json_rows *rows, cf_error *err);
bool cf_json_rows_done(const cf_json_rows *rows);
void cf_json_rows_free(cf_json_rows *rows);
#endif
