/* Turns blocks of rows into pages of one new data file, encoding them on the pool.
 *
 * The callback runs on the caller's thread, in the order of the blocks. A block of nulls gets no
 * page, and a small page that repeats its column's last one shares that one's bytes. */
#ifndef CF_TABLE_PAGE_WRITER_H
#define CF_TABLE_PAGE_WRITER_H
#include "src/table/zonemap/zone.h"

typedef struct cf_pager cf_pager;

/* One column of a block. Every row counts as live, and the zone has no fragment or start yet. */
typedef struct cf_written {
    cf_page_ref page;
    cf_zone zone;
} cf_written;

/* Returns 0 or -errno. */
typedef int (*cf_written_fn)(void *context, cf_written *columns, uint32_t rows, cf_error *err);

int cf_pager_new(cf_store *store, cf_written_fn written, void *context, cf_pager **out,
                 cf_error *err);
/* Takes a block of 1 to CF_PAGE_ROWS rows, by swapping the batch for a used one. Every block has
 * the same columns. */
int cf_pager_add(cf_pager *pager, cf_batch *block, cf_error *err);
/* Returns once the callback has seen every block. */
int cf_pager_drain(cf_pager *pager, cf_error *err);
/* Drains, and gives up the file, which is NULL if there was no page. Its pages can then be read. */
int cf_pager_finish(cf_pager *pager, cf_datafile **file, cf_error *err);
/* The same, giving the file to a transaction. */
int cf_pager_hand_over(cf_pager *pager, cf_txn *txn, cf_error *err);
/* Removes a file that was not given up. Accepts NULL. */
void cf_pager_free(cf_pager *pager);
#endif
