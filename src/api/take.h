/* Rows of a view, listed by number, as batches. */
#ifndef CF_API_TAKE_H
#define CF_API_TAKE_H
#include "src/query/view.h"

/* The reader copies the list and keeps the view open. A number past the end is -ERANGE. */
int cf_take_open(cf_view *view, const uint64_t *rows, size_t count, uint32_t batch_rows,
                 cf_reader **out, cf_error *err);
#endif
