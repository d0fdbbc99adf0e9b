/* Where a table's values lie.
 *
 * Fragments follow each other in row order, numbered from 0. Each is cut into blocks of at most
 * CF_PAGE_ROWS rows, the same for every column. A column's chunk lists one page for each block.
 * The tail of small appends reads as one more fragment of one block, which has no zones. */
#ifndef CF_TABLE_LAYOUT_H
#define CF_TABLE_LAYOUT_H
#include "codec/text/text.h"
#include "src/table/layout/snapshot.h"

#define CF_FRAGMENT_ROWS (128U * CF_PAGE_ROWS)

typedef struct cf_block {
    uint32_t start, rows; /* within the fragment, deleted rows included */
    uint32_t live;
} cf_block;

/* Zeroed, it is empty; loading again reuses its memory. */
typedef struct cf_fragment {
    uint64_t index;
    uint64_t address; /* of its first row */
    uint32_t rows, live;
    uint32_t block_count;
    cf_block *blocks;
    uint8_t *deleted; /* a bit for each row, or NULL while live == rows */
} cf_fragment;

/* One block of one column. With neither `size` nor `held`, every row is null. */
typedef struct cf_page_ref {
    uint64_t file, offset;
    uint32_t size;
    uint32_t skip; /* rows of the page that come before the block */
    uint8_t encoding;
    cf_text_size text;     /* of the live rows, in the column's present type */
    const cf_vector *held; /* the tail's values, owned by the snapshot */
} cf_page_ref;

/* How many fragments there are to read, the tail included. */
uint64_t cf_fragment_count(const cf_snapshot *snapshot);
int cf_fragment_load(cf_snapshot *snapshot, uint64_t index, cf_fragment *out, cf_error *err);
/* Loads the fragment that holds a row address. */
int cf_fragment_find(cf_snapshot *snapshot, uint64_t address, cf_fragment *out, cf_error *err);
void cf_fragment_free(cf_fragment *fragment);
/* Lists a block's live rows, counted from its start, and returns how many. */
uint32_t cf_fragment_live_rows(const cf_fragment *fragment, uint32_t block, uint32_t *rows);

/* Fills fragment->block_count entries. */
int cf_chunk_load(cf_snapshot *snapshot, uint32_t column, const cf_fragment *fragment,
                  cf_page_ref *pages, cf_error *err);
/* Parses a stored chunk into an array of cf_page_ref, replacing `pages`. */
int cf_chunk_parse(cf_bytes value, cf_buf *pages, cf_error *err);

/* Fills `out` with a block's `rows` rows, deleted ones too, as `type`. It reads no manifest, so
 * any thread may call it. Damage is -EIO; the caller adds the dataset and column. */
int cf_page_read(cf_store *store, const cf_page_ref *page, uint32_t rows, cf_type type,
                 cf_vector *out, cf_error *err);
/* The same, but where a page of strings has a dictionary it returns 1, with the entries and then a
 * null in `out`, and each row's place among those in `codes`. */
int cf_page_read_coded(cf_store *store, const cf_page_ref *page, uint32_t rows, cf_type type,
                       cf_vector *out, uint16_t *codes, cf_error *err);
/* As cf_page_read, for `count` of the block's rows, listed in rising order with no repeats. Of a
 * large nested page it reads and decodes only the parts that hold them. */
int cf_page_read_rows(cf_store *store, const cf_page_ref *page, uint32_t rows, cf_type type,
                      const uint32_t *wanted, uint32_t count, cf_vector *out, cf_error *err);
#endif
