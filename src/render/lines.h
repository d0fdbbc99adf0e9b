/* Rows as lines of text: a header, and the separators or JSON keys around each row's cells.
 * Functions return 0, -ENOMEM or -E2BIG. */
#ifndef CF_LINES_H
#define CF_LINES_H
#include "codec/text/text.h"
#include "src/base/batch.h"
#include "src/render/render.h"

typedef struct cf_lines {
    cf_dialect dialect;
    char separator, last; /* what follows a cell, and a row's last cell */
    bool excel;
    const char *null; /* if set, cells are quoted anew, for this spelling and the separator */
    bool restyled;    /* stored lengths do not apply */
    uint64_t per_row, per_null; /* bytes beyond the values' own text */
    cf_buf keys;                /* what comes before each cell of a JSON row */
    size_t *key_starts;         /* with the last one's end; NULL unless JSON */
} cf_lines;

/* One thread's working memory. Zeroed, it is empty. */
typedef struct cf_lines_scratch {
    cf_buf cells, ends, plain;
    cf_vector strings;
} cf_lines_scratch;

/* Fills a zeroed `lines`, and appends the header if the output has one. */
int cf_lines_open(cf_lines *lines, const cf_schema *schema, const cf_stream_options *options,
                  cf_buf *head);
void cf_lines_close(cf_lines *lines);

/* Appends the batch's first `rows` rows. For Excel, it changes the batch's strings. */
int cf_lines_write(const cf_lines *lines, cf_batch *batch, uint32_t rows, cf_lines_scratch *scratch,
                   cf_buf *out);
void cf_lines_scratch_free(cf_lines_scratch *scratch);
#endif
