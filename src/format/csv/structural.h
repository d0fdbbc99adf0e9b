/* Finds the delimiters and line ends that lie outside quotes, 64 bytes at a time.
 *
 * A quote opens only at the start of a cell; elsewhere it is a plain character, as in 5" nail.
 * A line ends at LF, and in CSV also at a CR that no LF follows. */
#ifndef CF_FORMAT_STRUCTURAL_H
#define CF_FORMAT_STRUCTURAL_H
#include "src/format/text/grid.h"

#define CF_STRUCTURAL_STRIDE 64

/* Start from a zeroed one, at the start of a row. */
typedef struct cf_structural {
    size_t scanned;  /* bytes of the text */
    uint64_t lines;  /* that ended in them, quoted ones too */
    uint64_t inside; /* all ones while a quote is open */
    bool mid_cell;   /* the next byte does not start a cell */
    bool closed;     /* the last byte closed a quote */
    bool stray;      /* text followed a closing quote, and scanning stopped there */
} cf_structural;

/* Scans the grid's text up to `to`, which is a whole number of strides further unless it is the
 * end of the file. The byte at `to` must be the file's next, if there is one. Adds each mark to
 * the grid's `ends`, and the index there of each line end to `breaks`. Returns 0 or -ENOMEM. */
int cf_structural_scan(cf_structural *structural, cf_grid *grid, size_t to, cf_buf *breaks);
#endif
