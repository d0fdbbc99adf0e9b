/* The tail: rows that small appends left in the manifest, an item each, for src/table alone.
 *
 *     row: 1 if it is deleted, else 0; then (column id, length, bytes) for each cell not null
 *
 * Invariant: a cell has its column's present type, since the tail is sealed before a type changes.
 * Cells of dropped columns stay, and are passed over. */
#ifndef CF_TABLE_TAIL_H
#define CF_TABLE_TAIL_H
#include "src/table/layout/draft.h"
#include "src/table/layout/layout.h"

/* The tail is sealed once its items take this much. */
#define CF_TAIL_BYTES (256U << 10)

typedef struct cf_tail_column {
    uint32_t id;
    cf_vector values; /* empty if every row is null */
    cf_text_size text;
} cf_tail_column;

/* The tail as columns. */
typedef struct cf_tail {
    cf_fragment fragment;
    cf_block block;
    uint8_t deleted[CF_PAGE_ROWS / 8];
    size_t count;
    cf_tail_column columns[]; /* in order of id */
} cf_tail;

/* The snapshot owns the tail: a draft only until its rows change. */
int cf_tail_load(cf_snapshot *snapshot, const cf_tail **out, cf_error *err);
void cf_tail_forget(cf_snapshot *snapshot);
cf_page_ref cf_tail_page(const cf_tail *tail, uint32_t column);

/* These touch one row's item, and do not load the tail. */
int cf_tail_add(cf_snapshot *draft, const uint32_t *columns, const cf_batch *batch, uint32_t row,
                cf_error *err);
/* Appends the cell to `out`, which has the column's type. */
int cf_tail_get(cf_snapshot *snapshot, uint64_t address, uint32_t column, cf_vector *out,
                cf_error *err);
int cf_tail_set(cf_snapshot *draft, uint64_t address, uint32_t column, const cf_vector *values,
                uint32_t row, cf_error *err);
/* Returns 1 if the row is deleted, 0 if not, or -errno. */
int cf_tail_is_deleted(cf_snapshot *snapshot, uint64_t address, cf_error *err);
/* Deletes a live row, or revives a deleted one. */
int cf_tail_toggle(cf_snapshot *draft, uint64_t address, cf_error *err);

bool cf_tail_is_full(const cf_snapshot *snapshot);
#endif
