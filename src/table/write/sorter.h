/* Puts records in order of row address, on disk, so that changes which arrive in any order can be
 * applied a page at a time in bounded memory. */
#ifndef CF_TABLE_SORTER_H
#define CF_TABLE_SORTER_H
#include "src/base/spool.h"
#include "src/store/store.h"

/* Zeroed but for `store`, it is empty. */
typedef struct cf_sorter {
    cf_store *store;
    size_t budget;      /* bytes to hold at a time; 0 for CF_BATCH_BYTES */
    unsigned span_bits; /* 2^span_bits addresses are sorted in memory at once; 0 for a page's */
    cf_spool *spool;
    cf_buf bytes, slots, runs;
} cf_sorter;

/* Records whose addresses ascend, and lie past those of the group before. Records of one address
 * are never split between groups. */
typedef struct cf_sorted {
    uint32_t count;
    const uint64_t *addresses;
    cf_bytes *records; /* the visitor may consume them */
} cf_sorted;

typedef int (*cf_sorted_fn)(void *context, const cf_sorted *group, cf_error *err);

int cf_sorter_add(cf_sorter *sorter, uint64_t address, cf_bytes record, cf_error *err);
/* Visits every record, once the last has been added. */
int cf_sorter_drain(cf_sorter *sorter, cf_sorted_fn visit, void *context, cf_error *err);
/* Leaves it empty, and fit for use. */
void cf_sorter_free(cf_sorter *sorter);
#endif
