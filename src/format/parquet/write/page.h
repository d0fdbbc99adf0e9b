/* One data page of one leaf, whose size follows from a few counts.
 *
 * Levels are one run if every entry has a value, and else all packed, so that their size does not
 * depend on where the nulls lie. */
#ifndef CF_PARQUET_WRITE_PAGE_H
#define CF_PARQUET_WRITE_PAGE_H
#include "codec/nested/shred.h"
#include "src/format/parquet/write/layout.h"
#include "src/table/zonemap/zone.h"

/* What a page holds, or a chunk. Zeroed, it is nothing. */
typedef struct cf_parquet_tally {
    uint64_t entries, values;
    uint64_t bytes; /* of byte arrays */
    cf_zone zone;   /* of the values, if the leaf has bounds */
} cf_parquet_tally;

void cf_parquet_tally_add(cf_parquet_tally *sum, const cf_parquet_tally *more,
                          const cf_parquet_node *leaf);

/* Whether statistics give the leaf's least and greatest values. */
static inline bool cf_parquet_has_bounds(const cf_parquet_node *leaf)
{
    return !leaf->repeat && !cf_type_is_valueless(leaf->type) && leaf->type.kind != CF_FLOAT16 &&
           leaf->type.kind != CF_BLOB;
}

/* Some rows of a column, and then of one of its leaves. Zeroed, it is empty. */
typedef struct cf_parquet_rows {
    const cf_parquet_layout *layout;
    const cf_vector *column;
    cf_shredded tree;

    const cf_parquet_node *leaf;
    const cf_vector *values;         /* with nulls */
    cf_buf repetitions, definitions; /* a byte each, unless the leaf is the column */
} cf_parquet_rows;

/* The vector must stay as it is while the rows are used. */
int cf_parquet_rows_load(cf_parquet_rows *rows, const cf_parquet_layout *layout,
                         const cf_vector *column, cf_error *err);
/* Turns to one of that column's leaves, and counts it, leaving the tally's zone empty. */
int cf_parquet_rows_select(cf_parquet_rows *rows, size_t leaf, cf_parquet_tally *out,
                           cf_error *err);
/* Fills the zone, if the leaf has bounds. */
void cf_parquet_rows_bound(const cf_parquet_rows *rows, cf_parquet_tally *tally);
/* Appends the selected leaf's levels, with which its page starts. Returns 0 or -ENOMEM. */
int cf_parquet_rows_levels(const cf_parquet_rows *rows, cf_buf *out);
void cf_parquet_rows_free(cf_parquet_rows *rows);

typedef struct cf_parquet_header {
    int kind, encoding;
    uint64_t entries, bytes, stored;
    const uint32_t *crc; /* or NULL */
} cf_parquet_header;

/* These three return 0, -ENOMEM or -E2BIG. */
int cf_parquet_header_write(const cf_parquet_header *header, cf_buf *out);
/* Appends integers of `size` bytes, 1 or 4, as one packed run of `width` bits each. */
int cf_parquet_pack(const void *integers, size_t size, size_t count, unsigned width, cf_buf *out);
/* The size of an uncompressed PLAIN page, with its header, which replaces `scratch`. */
int cf_parquet_page_size(const cf_parquet_node *leaf, const cf_parquet_tally *tally,
                         cf_buf *scratch, uint64_t *size);
/* Replaces `out` with that page, for one leaf of loaded rows. */
int cf_parquet_page_write(cf_parquet_rows *rows, size_t leaf, cf_buf *out, cf_error *err);
#endif
