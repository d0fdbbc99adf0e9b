/* Where a form's portions start, for the files that stored sums cannot tell: filtered ones,
 * Arrow and Parquet.
 *
 * An index costs one pass, and is shared through the store's cache. Its size is bounded by a share
 * of that cache, except for Arrow and Parquet, which list every portion anyway. */
#ifndef CF_INDEX_H
#define CF_INDEX_H
#include "src/render/form.h"

/* The start of a portion. Offsets count from the end of the head. */
typedef struct cf_index_point {
    uint64_t offset, fragment;
    uint32_t block;
    uint16_t first, rows;
    uint32_t leaf, slices;
} cf_index_point;

static inline cf_index_point cf_index_point_of(uint64_t offset, const cf_slice *slice,
                                               const cf_portion *portion)
{
    return (cf_index_point){offset,
                            slice->fragment,
                            slice->block,
                            (uint16_t)portion->first,
                            (uint16_t)portion->rows,
                            portion->leaf,
                            portion->slices};
}

typedef struct cf_index {
    uint64_t size;   /* of all the portions */
    cf_buf points;   /* of cf_index_point */
    uint64_t stride; /* one portion in this many has a point */
    /* Filtering to a few rows is most of the work of writing them, so a small body is kept. */
    bool has_body;
    cf_buf body, footer;
} cf_index;

/* Gives a held cache entry whose object is the form's cf_index. */
int cf_index_open(cf_form *form, cf_cached **out, cf_error *err);
/* The last point at or before an offset below `size`, and the offset at which the next one lies. */
const cf_index_point *cf_index_find(const cf_index *index, uint64_t offset, uint64_t *next);
#endif
