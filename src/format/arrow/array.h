/* The one conversion from Arrow arrays to vectors, for IPC and the C data interface alike.
 *
 * Invariants: every offset, view and index is checked against its buffer; a string that is not
 * UTF-8, or a value outside its declared type, is -EINVAL; what lies under a null is ignored. */
#ifndef CF_ARROW_ARRAY_H
#define CF_ARROW_ARRAY_H
#include "src/format/arrow/buffer.h"
#include "src/format/arrow/type.h"

typedef struct cf_arrow_array {
    cf_arrow_type type;       /* of the indices, where there is a dictionary */
    uint64_t offset;          /* of row 0 in the buffers */
    bool has_nulls;           /* `validity` applies */
    cf_arrow_buffer validity; /* a bit for each row */
    cf_arrow_buffer values;   /* or offsets, views or indices */
    const cf_arrow_buffer *data;
    size_t data_count;
    const cf_vector *dictionary; /* from cf_arrow_dictionary_add, or NULL */
} cf_arrow_array;

/* Working memory. Zeroed, it is empty. */
typedef struct cf_arrow_scratch {
    cf_arrow_window values, data;
    cf_vector part;
    uint64_t row; /* the number, from 0, that messages give to row 0 of the array */
} cf_arrow_scratch;

/* How many string bytes converting some rows would give, at most. */
int cf_arrow_array_measure(const cf_arrow_array *array, uint64_t first, uint32_t count,
                           cf_arrow_scratch *scratch, uint64_t *bytes, cf_error *err);
/* Resets `out` and fills it with at most CF_PAGE_ROWS rows. */
int cf_arrow_array_convert(const cf_arrow_array *array, uint64_t first, uint32_t count,
                           cf_arrow_scratch *scratch, cf_vector *out, cf_error *err);
/* Appends values to a dictionary; one with a count of 0 starts anew. */
int cf_arrow_dictionary_add(cf_vector *dictionary, const cf_arrow_array *values, uint64_t count,
                            cf_arrow_scratch *scratch, cf_error *err);
/* Call it when spooled bytes have changed. */
void cf_arrow_scratch_forget(cf_arrow_scratch *scratch);
void cf_arrow_scratch_free(cf_arrow_scratch *scratch);
#endif
