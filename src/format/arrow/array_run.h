/* Some rows of an array, with their validity and values at hand, for the files behind array.h. */
#ifndef CF_ARROW_ARRAY_RUN_H
#define CF_ARROW_ARRAY_RUN_H
#include <string.h>

#include "src/format/arrow/array.h"
#include "src/format/arrow/flatbuf.h"

typedef struct cf_arrow_run {
    const cf_arrow_array *array;
    cf_arrow_scratch *scratch;
    cf_arrow_windows *windows;
    uint64_t first; /* in the buffers */
    uint32_t count, nulls;
    uint8_t validity[CF_PAGE_ROWS / 8];
    const uint8_t *values;
} cf_arrow_run;

/* At most CF_PAGE_ROWS rows. */
int cf_arrow_run_begin(cf_arrow_run *run, const cf_arrow_array *array, uint64_t first,
                       uint32_t count, cf_arrow_scratch *scratch, cf_error *err);
/* These take an array that has a dictionary or is not nested. `out` is empty. */
int cf_arrow_run_measure(const cf_arrow_run *run, uint64_t *bytes, cf_error *err);
int cf_arrow_run_convert(const cf_arrow_run *run, cf_vector *out, cf_error *err);

static inline bool cf_arrow_run_is_null(const cf_arrow_run *run, uint32_t i)
{
    return run->nulls && !cf_bit_get(run->validity, i);
}

/* An integer, offset or index. */
static inline int64_t cf_arrow_run_at(const cf_arrow_run *run, uint32_t i)
{
    const uint8_t *at = run->values + (size_t)i * run->array->type.width;
    int32_t narrow;
    int64_t wide;

    if (run->array->type.width == 4) {
        memcpy(&narrow, at, 4);
        return narrow;
    }
    if (run->array->type.width < 4)
        return cf_flat_load(at, run->array->type.width);
    memcpy(&wide, at, 8);
    return wide;
}
#endif
