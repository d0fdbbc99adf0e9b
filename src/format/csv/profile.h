/* What a table's rows are like, so that other lines can be told from them. */
#ifndef CF_FORMAT_PROFILE_H
#define CF_FORMAT_PROFILE_H
#include "src/format/text/grid.h"

/* Sorts of cell, coarser than types. */
typedef enum cf_sort {
    CF_SORT_NONE,
    CF_SORT_TEXT,
    CF_SORT_NUMBER,
    CF_SORT_BOOL,
    CF_SORT_MOMENT,
    CF_SORTS
} cf_sort;

/* A zeroed one is empty. */
typedef struct cf_profile {
    uint32_t width;
    uint32_t typed;     /* columns whose sort is past CF_SORT_TEXT */
    cf_buf sorts;       /* a byte for each column: what most of its cells are */
    bool leading_prose; /* some row's first cell has a space */
    bool double_spaced; /* blank rows lie among the rows */
} cf_profile;

/* How one row compares, cell by cell. */
typedef struct cf_likeness {
    uint32_t filled;
    uint32_t matches, clashes; /* in the typed columns */
    uint32_t words;            /* clashes that have a letter */
} cf_likeness;

/* Learns from the later rows of this width in a range. Returns 0 or -ENOMEM. */
int cf_profile_learn(cf_profile *profile, const cf_grid *grid, uint32_t from, uint32_t to,
                     uint32_t width);
cf_likeness cf_profile_compare(const cf_profile *profile, const cf_grid *grid, uint32_t row);

static inline cf_sort cf_profile_sort(const cf_profile *profile, size_t column)
{
    return column < profile->width ? profile->sorts.data[column] : CF_SORT_NONE;
}

/* A cell without its quotes and the spaces around it, but with its escapes. */
cf_cell cf_grid_bare(const cf_grid *grid, uint32_t row, size_t column);
/* How many of a row's cells hold more than spaces, counting no further than `enough`. */
size_t cf_grid_filled(const cf_grid *grid, uint32_t row, size_t enough);
cf_sort cf_cell_sort(cf_cell bare);
size_t cf_cell_count(cf_cell cell, char byte);
bool cf_cell_has_letter(cf_cell cell);

static inline uint32_t cf_grid_width(const cf_grid *grid, uint32_t row)
{
    return cf_grid_row_at(grid, row)->width;
}
#endif
