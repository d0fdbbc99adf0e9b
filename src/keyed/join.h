/* Brings together the rows of two sides that have equal keys, in bounded memory, by sorting them on
 * the keys' hashes. */
#ifndef CF_KEYED_JOIN_H
#define CF_KEYED_JOIN_H
#include "src/keyed/row.h"
#include "src/table/write/sorter.h"

typedef enum cf_join_side { CF_JOIN_OLD, CF_JOIN_NEW, CF_JOIN_SIDES } cf_join_side;

typedef struct cf_join_row {
    cf_join_side side;
    uint64_t number;     /* the caller's, such as an address */
    cf_bytes key, cells; /* as cf_row_encode gives them */
} cf_join_row;

typedef struct cf_join {
    cf_sorter sorter;
    cf_row_columns key;
    cf_buf record, rows;
} cf_join;

/* The rows that have one key, each side's in order of number. */
typedef struct cf_join_match {
    const cf_join_row *rows[CF_JOIN_SIDES];
    size_t count[CF_JOIN_SIDES];
} cf_join_match;
typedef int (*cf_join_fn)(void *context, const cf_join_match *match, cf_error *err);

/* The store gives room for temporary files. */
cf_join cf_join_on(cf_store *store, cf_row_columns key);
/* `hash` is cf_row_hash's for the key. Keeps the key, and the first `cells` columns. */
int cf_join_add(cf_join *join, cf_join_side side, uint64_t number, const cf_batch *batch,
                uint32_t row, uint64_t hash, size_t cells, cf_error *err);
/* Visits each key once, in no useful order. */
int cf_join_drain(cf_join *join, cf_join_fn visit, void *context, cf_error *err);
void cf_join_free(cf_join *join); /* Leaves it empty, and fit for use. */
#endif
