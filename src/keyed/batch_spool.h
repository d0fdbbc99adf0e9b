/* Batches set aside in a temporary file, to be read again any number of times. */
#ifndef CF_KEYED_BATCH_SPOOL_H
#define CF_KEYED_BATCH_SPOOL_H
#include "src/base/batch.h"
#include "src/base/spool.h"
#include "src/store/store.h"

/* Zeroed but for `store`, it is empty. */
typedef struct cf_batch_spool {
    cf_store *store;
    cf_schema schema;
    uint64_t rows;
    cf_spool *bytes;
} cf_batch_spool;

/* Replaces the spool's rows and schema with all of a reader's, which may restart. */
int cf_batch_spool_read(cf_batch_spool *spool, cf_reader *rows, cf_error *err);
/* Adds a batch that has the spool's schema. */
int cf_batch_spool_add(cf_batch_spool *spool, const cf_batch *batch, cf_error *err);
void cf_batch_spool_free(cf_batch_spool *spool); /* Leaves it empty. */

/* A reader of a spool. It holds nothing, so it is not closed, and it must not be moved. */
typedef struct cf_batch_replay {
    cf_reader reader;
    const cf_batch_spool *spool;
    cf_schema columns;
    uint64_t offset;
} cf_batch_replay;

/* Gives the reader of `count` columns from the one at `first`. */
cf_reader *cf_batch_replay_start(cf_batch_replay *replay, const cf_batch_spool *spool, size_t first,
                                 size_t count);
#endif
