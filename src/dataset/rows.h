/* Steps that change the rows which a view chooses. They add to the change's counts, and make no
 * version if no cell changes. */
#ifndef CF_DATASET_ROWS_H
#define CF_DATASET_ROWS_H
#include "src/dataset/change.h"
#include "src/keyed/batch_spool.h"
#include "src/query/view.h"

/* Of `rows`, only the predicates count, here and below. The rows' files go with them. */
int cf_change_delete_rows(cf_change *change, const cf_view_spec *rows, cf_error *err);

typedef struct cf_assignment {
    const char *column;
    const char *value; /* as text, with no escapes; NULL for null */
} cf_assignment;

/* A column widens if its value needs that. */
int cf_change_update(cf_change *change, const cf_view_spec *rows, const cf_assignment *sets,
                     size_t count, cf_error *err);
/* Writes a finished column file, with a line for each of the rows. The others keep their cells, or
 * are null in a new column. */
int cf_change_write_cells(cf_change *change, const cf_view_spec *rows, const char *column,
                          cf_spool *text, cf_error *err);

/* ---- For other steps, which hold the lock ---- */

/* Scans the change's rows so far, with their addresses. */
int cf_change_scan(cf_change *change, const cf_view_spec *spec, cf_reader **out, cf_error *err);
/* Gives the id of the column that is named as the spool's at `at`. It is added if it is new, and
 * widened until all of those values fit. */
int cf_change_fit_column(cf_change *change, const cf_batch_spool *values, size_t at, uint32_t *id,
                         cf_error *err);

/* Sets cells of some rows, a column at a time, and counts the rows in which any then differs. */
typedef struct cf_cell_writer {
    cf_change *change;
    const uint64_t *addresses; /* ascending */
    uint32_t count;
    uint8_t *changed;
} cf_cell_writer;

int cf_cell_writer_start(cf_cell_writer *writer, cf_change *change, const uint64_t *addresses,
                         uint32_t count, cf_error *err);
/* `values` has the column's type, and a value for each address. */
int cf_cell_writer_set(cf_cell_writer *writer, uint32_t column, const cf_vector *values,
                       cf_error *err);
void cf_cell_writer_end(cf_cell_writer *writer); /* Accepts a zeroed one. */
#endif
