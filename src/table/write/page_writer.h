/* Turns blocks of rows into pages of one new data file, encoding them on the pool.
 *
 * The callback runs on the caller's thread, in the order of the blocks. A block of nulls gets no
 * page, and a small page that repeats its column's last one shares that one's bytes. */
#ifndef CF_TABLE_PAGE_WRITER_H
#define CF_TABLE_PAGE_WRITER_H
#include "src/table/write/txn.h"
#include "src/table/zonemap/zone.h"

typedef struct cf_page_writer cf_page_writer;

/* One column of a block. Every row counts as live, and the zone has no fragment or start yet. */
typedef struct cf_encoded {
    cf_page_ref page;
    cf_zone zone;
} cf_encoded;

/* Returns 0 or -errno. */
typedef int (*cf_encoded_fn)(void *context, cf_encoded *columns, uint32_t rows, cf_error *err);

int cf_page_writer_new(cf_store *store, cf_encoded_fn written, void *context, cf_page_writer **out,
                       cf_error *err);
/* Takes a block of 1 to CF_PAGE_ROWS rows, by swapping the batch for a used one. Every block has
 * the same columns. */
int cf_page_writer_add(cf_page_writer *page_writer, cf_batch *block, cf_error *err);
/* Stored pages of a block of one column, which may hold its values already. */
typedef struct cf_earlier_pages {
    const cf_page_ref *pages; /* the likeliest first; the writer copies them */
    size_t count;
    bool retyped; /* the first one's text lengths are those of another type */
    /* If not NULL, only this block's live rows must agree. It lasts until the writer is drained. */
    const cf_fragment *fragment;
    uint32_t block;
} cf_earlier_pages;

/* As cf_page_writer_add, but gives the callback an earlier page where that holds the same values.
 */
int cf_page_writer_offer(cf_page_writer *page_writer, cf_batch *block,
                         const cf_earlier_pages *earlier, cf_error *err);
/* Returns once the callback has seen every block. */
int cf_page_writer_drain(cf_page_writer *page_writer, cf_error *err);
/* Drains, and gives up the file, which is NULL if there was no page. Its pages can then be read. */
int cf_page_writer_finish(cf_page_writer *page_writer, cf_datafile **file, cf_error *err);
/* The same, giving the file to a transaction. */
int cf_page_writer_hand_over(cf_page_writer *page_writer, cf_txn *txn, cf_error *err);
/* Removes a file that was not given up. Accepts NULL. */
void cf_page_writer_free(cf_page_writer *page_writer);
#endif
