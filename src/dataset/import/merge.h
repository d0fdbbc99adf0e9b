/* Merging rows by key, for import.c. Rows whose key is stored get the new cells and keep their
 * place; the others are appended. Memory is bounded, whatever the size of either side. */
#ifndef CF_DATASET_MERGE_H
#define CF_DATASET_MERGE_H
#include "src/dataset/change.h"
#include "src/keyed/batch_spool.h"

typedef struct cf_key_merge {
    const cf_batch_spool *rows;
    const char *const *key;
    size_t key_count;
    bool update_only; /* a key that is not stored is refused */
    /* After a refusal: the rows that it is about, counted from 1, or 0. The message leaves it to
     * the caller to say where they are, since only the source knows its lines. */
    uint64_t refused, first_seen;
} cf_key_merge;

/* For a change that holds the lock. Adds to its counts. */
int cf_merge_by_key(cf_change *change, cf_key_merge *merge, cf_error *err);
#endif
