/* From offsets in a form's body to the portions that hold them, through the stored sums or an
 * index.
 *
 * One thread at a time may seek. Everything else stays as it was opened. */
#ifndef CF_MAP_H
#define CF_MAP_H
#include "src/render/index.h"
#include "src/table/layout/sums.h"

typedef struct cf_map {
    cf_form *form;
    uint64_t size;         /* of the body */
    const cf_index *index; /* NULL where the sums serve */

    /* The rest belongs to map.c. */
    cf_cached *entry;
    cf_ruler ruler;
    uint32_t *columns;
    struct cf_track *tracks; /* one for each column of Parquet, else one in all */
    size_t track_count;
    cf_buf portions;
    cf_index_point resume; /* just past the last portion found */
} cf_map;

/* A portion, and where it lies. Zeroed, it is empty; seeking again reuses its memory. */
typedef struct cf_spot {
    cf_slice *slices; /* one, unless the portion says more */
    size_t cap;
    cf_portion portion;
    uint64_t offset;
} cf_spot;

void cf_spot_free(cf_spot *spot);

/* Fills a zeroed map, which must be closed even after a failure. */
int cf_map_open(cf_map *map, cf_form *form, cf_error *err);
void cf_map_close(cf_map *map);
/* Finds the portion that holds an offset below `size`. The portion after the last is the quickest.
 */
int cf_map_seek(cf_map *map, uint64_t offset, cf_spot *spot, cf_error *err);
#endif
