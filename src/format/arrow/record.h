/* Cuts an Arrow record batch, of any size, into batches of bounded size. */
#ifndef CF_ARROW_RECORD_H
#define CF_ARROW_RECORD_H
#include "src/format/arrow/array.h"

/* Zeroed, it has no columns. Its owner fills `schema` and `arrays`. */
typedef struct cf_arrow_record {
    cf_schema schema;
    cf_arrow_array *arrays; /* one for each field */
    size_t columns;
    uint64_t rows, at; /* of this record batch, and how many were given */
    uint64_t before;   /* the rows of earlier ones */
    cf_arrow_scratch scratch;
} cf_arrow_record;

/* Makes room for the arrays, or refuses a number of columns that a dataset cannot have. */
int cf_arrow_record_init(cf_arrow_record *record, uint64_t columns, cf_error *err);
/* Call it once the arrays describe the next record batch. */
void cf_arrow_record_begin(cf_arrow_record *record, uint64_t rows);
/* Returns CF_READ_BATCH or -errno. Rows must be left. */
int cf_arrow_record_next(cf_arrow_record *record, cf_batch *batch, cf_error *err);
void cf_arrow_record_free(cf_arrow_record *record);
#endif
