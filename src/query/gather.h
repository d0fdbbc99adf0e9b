/* Rows by number and by position. For src/query alone. */
#ifndef CF_QUERY_GATHER_H
#define CF_QUERY_GATHER_H
#include "src/query/pick/pick.h"
#include "src/query/plan.h"

/* Counts the view's rows, but no more than `most`. */
int cf_view_count_up_to(cf_view *view, uint64_t most, uint64_t *rows, cf_error *err);
/* Replaces ascending numbers of rows, from 0, with their positions. The view has those rows, and no
 * order of its own. */
int cf_view_locate(cf_view *view, uint64_t *numbers, size_t count, cf_error *err);
/* Fills the batch as cf_slice_read does, with live rows in any order and with repeats. Each block
 * that holds one is read once. */
int cf_gather(const cf_plan *plan, const cf_ranked *rows, uint32_t count, cf_batch *out,
              cf_error *err);
#endif
