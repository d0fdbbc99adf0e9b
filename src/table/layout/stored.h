/* Writing what layout.h reads, for the files of src/table. docs/format.md gives the bytes. */
#ifndef CF_TABLE_STORED_H
#define CF_TABLE_STORED_H
#include "codec/page/page.h"
#include "src/table/layout/draft.h"
#include "src/table/layout/layout.h"

#define CF_FRAGMENT_ROWS_MAX (UINT32_C(1) << 30)

/* How a fragment is cut into blocks: their sizes, as runs. Zeroed, it is empty. */
typedef struct cf_block_sizes {
    cf_buf runs;
    uint32_t rows, blocks;
    uint32_t run_rows, run_blocks; /* the last run, which is not in `runs` yet */
} cf_block_sizes;

void cf_block_sizes_add(cf_block_sizes *grid, uint32_t rows);
/* Completes `runs`. Returns 0 or -ENOMEM. */
int cf_block_sizes_finish(cf_block_sizes *grid);
void cf_block_sizes_clear(cf_block_sizes *grid); /* Keeps the memory. */
uint32_t cf_block_sizes_rows(cf_bytes runs);     /* 0 if they are damaged. */
/* Makes `out` a fragment with these blocks and no deletions. Also -EBADMSG. */
int cf_block_sizes_parse(cf_bytes runs, cf_fragment *out);

/* Adds a fragment with these blocks after the last. The tail must be empty. */
int cf_fragment_add(cf_snapshot *draft, cf_bytes runs, cf_error *err);
/* Cuts a fragment's rows into other blocks, and loads it again. The caller rewrites its chunks. */
int cf_fragment_regrid(cf_snapshot *draft, cf_fragment *fragment, cf_bytes runs, cf_error *err);
/* Deletes the listed rows that are live and revives the others, also in `fragment`. */
int cf_fragment_toggle(cf_snapshot *draft, cf_fragment *fragment, const uint64_t *addresses,
                       size_t count, cf_error *err);
/* The live rows that a fragment item counts. Returns 0 or -EBADMSG. */
int cf_fragment_parse_live(cf_bytes value, uint64_t *live);

/* A chunk in the making. Zeroed, it is empty. */
typedef struct cf_chunk_builder {
    cf_buf bytes;
    uint64_t file, offset; /* of the last page that is not null */
} cf_chunk_builder;

void cf_chunk_builder_add(cf_chunk_builder *chunk, const cf_page_ref *page);
void cf_chunk_builder_clear(cf_chunk_builder *chunk); /* Keeps the memory. */
/* Replaces `pages` with a fragment's cf_page_ref entries for a column. */
int cf_chunk_fetch(cf_snapshot *snapshot, uint32_t column, const cf_fragment *fragment,
                   cf_buf *pages, cf_error *err);
/* Stores fragment->block_count entries. */
int cf_chunk_store(cf_snapshot *draft, uint32_t column, const cf_fragment *fragment,
                   const cf_page_ref *pages, cf_error *err);

/* The calling thread's coder, or NULL without memory. */
cf_page_coder *cf_thread_coder(void);
/* Measures the live rows among all of a block's values. Returns 0 or -ENOMEM. */
int cf_block_measure(const cf_fragment *fragment, uint32_t block, const cf_vector *values,
                     cf_text_size *out);
/* cf_page_read for a block of a field, naming the place in its errors. */
int cf_block_read(cf_snapshot *snapshot, const cf_field *field, const cf_block *block,
                  const cf_page_ref *page, cf_vector *out, cf_error *err);
/* The same for a stored page, as a held cf_vector in the store's cache. It serves changes of single
 * rows, which tend to follow each other through a block, as in `rm -r`. */
int cf_block_share(cf_snapshot *snapshot, const cf_field *field, const cf_block *block,
                   const cf_page_ref *page, cf_cached **out, cf_error *err);
/* Sets page->text from the block's stored values, which it may `share` in that way. */
int cf_block_remeasure(cf_snapshot *snapshot, const cf_field *field, const cf_fragment *fragment,
                       uint32_t block, bool share, cf_page_ref *page, cf_error *err);

/* Ends all of a column's items. Column 0 has the fragments and the tail. */
int cf_column_empty(cf_snapshot *draft, uint32_t id, cf_error *err);
/* As cf_fragment_toggle, for ascending addresses anywhere, keeping text sizes and sums right. */
int cf_rows_toggle(cf_snapshot *draft, const uint64_t *addresses, size_t count, cf_error *err);

/* Brings a column's sums up to date with fragments [first, end). Column 0 counts live rows. */
int cf_sums_update(cf_snapshot *draft, uint32_t column, uint64_t first, uint64_t end,
                   cf_error *err);
/* The same for the rows and every column. */
int cf_sums_update_all(cf_snapshot *draft, uint64_t first, uint64_t end, cf_error *err);

/* Text sizes as chunks and sums store them. */
void cf_text_size_encode(const cf_text_size *text, cf_buf *out);
void cf_text_size_decode(cf_bytes *in, cf_text_size *out);
/* Words for a parser's bare code. `what` names the record. */
int cf_record_check(cf_error *err, int code, const char *what);
#endif
