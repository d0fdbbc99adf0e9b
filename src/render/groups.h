/* The index of a view's Parquet file. Each portion is one page, and a row group has those of a few
 * slices, leaf after leaf. Where strings repeat, a portion is all of a leaf's pages in the group.
 */
#ifndef CF_RENDER_GROUPS_H
#define CF_RENDER_GROUPS_H
#include "src/render/index.h"

/* Fills a zeroed index with a point for every page, and the footer. */
int cf_groups_index(cf_form *form, cf_index *index, cf_error *err);
#endif
