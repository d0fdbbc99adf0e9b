/* A view's blocks, one at a time: a cursor reads the manifest and yields slices, which any thread
 * can then decode and filter without it. A view with an order of its own yields made-up blocks, all
 * in fragment 0, which are never whole and whose pages say nothing.
 *
 * One thread at a time may use a cursor, or a slice. A slice outlives its cursor but not its view.
 */
#ifndef CF_QUERY_CURSOR_H
#define CF_QUERY_CURSOR_H
#include "src/query/view.h"
#include "src/table/layout/layout.h"

typedef struct cf_cursor cf_cursor;

/* One block of a view. Zeroed, it is empty; filling it again reuses its memory. */
typedef struct cf_slice {
    uint64_t fragment;
    uint32_t block;
    uint64_t address; /* of the block's first row */
    uint32_t rows;    /* of the block, deleted ones too */
    uint32_t live;    /* that are not deleted */
    /* Every live row is in the view. It then gives `live` rows, and pages[i].text measures them. */
    bool whole;
    cf_page_ref *pages; /* one for each of the view's columns; a blob column has that of `path` */

    /* The rest belongs to src/query. */
    const struct cf_plan *plan;
    size_t pages_cap;
    uint64_t position; /* of its first row; in a made-up block, that row's rank */
    bool made_up;
    cf_bytes cells;                   /* in a split: where the kept rows' files lie */
    uint64_t untested;                /* the clauses that `keep` has yet to pass */
    uint64_t keep[CF_PAGE_ROWS / 64]; /* a bit for each row */
    cf_vector decoded;                /* all rows of one page */
    uint32_t decoded_column;          /* its column's id; 0 for none */
    bool coded;                       /* `decoded` has the page's dictionary instead */
    uint16_t *codes;                  /* and these are the rows' places in it */
    uint64_t selection;               /* the serial that matches are cached under; 0 for none */
} cf_slice;

/* Starts at a block, or at the next one if there is no such block. */
int cf_cursor_open(cf_view *view, uint64_t fragment, uint32_t block, cf_cursor **out,
                   cf_error *err);
/* Moves the cursor, in either direction. Within one fragment it reads nothing again. */
void cf_cursor_seek(cf_cursor *cursor, uint64_t fragment, uint32_t block);
/* Skips blocks that have no live row or that zones rule out. Returns 1, 0 at the end, or -errno. */
int cf_cursor_next(cf_cursor *cursor, cf_slice *slice, cf_error *err);
void cf_cursor_close(cf_cursor *cursor); /* Accepts NULL. */

/* Counts the rows that match, decoding only the columns that predicates name. */
int cf_slice_count(cf_slice *slice, uint32_t *rows, cf_error *err);
/* Resets the batch to the view's columns and fills it with the rows that match, which may be none.
 * A blob column gets its rows' paths, for src/blob/cells.h to turn into cells. */
int cf_slice_read(cf_slice *slice, cf_batch *batch, cf_error *err);
void cf_slice_free(cf_slice *slice);
#endif
