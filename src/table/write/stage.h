/* Rows written to a data file, with their zones, before any lock is taken.
 *
 * Pages are encoded on the pool. Rows that fill less than one block stay in memory until the
 * commit, which may put them in the tail instead. */
#ifndef CF_TABLE_STAGE_H
#define CF_TABLE_STAGE_H
#include "src/table/write/txn.h"

typedef struct cf_stage cf_stage;

/* `fragment_rows` of 0 is the default. On a files-only store, the file goes to staging/. */
int cf_stage_new(cf_store *store, uint64_t fragment_rows, cf_stage **out, cf_error *err);
/* Takes all of a reader's rows. A further reader must have the same types. */
int cf_stage_read(cf_stage *stage, cf_reader *reader, cf_error *err);
const cf_schema *cf_stage_schema(const cf_stage *stage);
uint64_t cf_stage_rows(const cf_stage *stage);
/* Removes the file unless a transaction or cf_stage_save took it. Accepts NULL. */
void cf_stage_free(cf_stage *stage);

/* For a worker: syncs and keeps the file, and describes the stage in bytes. */
int cf_stage_save(cf_stage *stage, cf_buf *out, cf_error *err);
/* For the coordinator: adds a worker's rows after the stage's own, reading no data. */
int cf_stage_load(cf_stage *stage, cf_bytes saved, cf_error *err);
/* Removes a saved stage's file, unless it is gone or was committed. */
int cf_stage_discard(cf_store *store, cf_bytes saved, cf_error *err);

/* Appends the rows. Columns match by name, new ones are added, and types widen when they must
 * and no value changes. Each column gains one zonemap segment. */
int cf_stage_append(cf_stage *stage, cf_txn *txn, cf_error *err);
#endif
