/* The footer of a Parquet file that is being written. */
#ifndef CF_PARQUET_WRITE_FILE_FOOTER_H
#define CF_PARQUET_WRITE_FILE_FOOTER_H
#include "src/format/parquet/write/page.h"

/* One leaf's pages in one row group. Sizes include the pages' headers. */
typedef struct cf_parquet_chunk {
    cf_parquet_tally tally;
    bool loose; /* the zone may be wider than the values */
    uint64_t bytes, stored;
    bool indexed;        /* it may have a dictionary */
    uint64_t dictionary; /* what is stored of that page, which comes first; 0 if unknown */
} cf_parquet_chunk;

/* The row groups so far. Their chunks follow the magic and each other, with no gaps. Zero it and
 * set the first two members. */
typedef struct cf_parquet_groups {
    const cf_parquet_layout *layout;
    int codec;
    uint64_t count, rows, stored;
    cf_buf list, gaps;
} cf_parquet_groups;

/* These return 0 or -ENOMEM. */

/* There is a chunk for each leaf. */
int cf_parquet_groups_add(cf_parquet_groups *groups, uint64_t rows, const cf_parquet_chunk *chunks);
/* Appends all that follows the pages. */
int cf_parquet_groups_finish(const cf_parquet_groups *groups, cf_buf *out);
void cf_parquet_groups_free(cf_parquet_groups *groups);
#endif
