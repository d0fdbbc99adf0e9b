/* One predicate, parsed against a schema. docs/predicates.md gives the syntax.
 *
 * Every comparison becomes a sorted list of edges in the order of codec/core/order.h. The outcome
 * flips at each edge, so a value's outcome follows from how many edges are at or below it. Rows and
 * zones are judged by that one rule. A parsed predicate is immutable. */
#ifndef CF_QUERY_PREDICATE_H
#define CF_QUERY_PREDICATE_H
#include "src/query/view.h"
#include "src/table/zonemap/zone.h"

typedef struct cf_predicate {
    char *text;
    cf_field field;
    bool null_passes;
    bool lowest_passes; /* the outcome below the first edge */
    bool on_text;       /* edges apply to the text of values that are not strings */
    cf_vector edges;    /* keys as cf_i128, or byte strings */
} cf_predicate;

/* Text that names no column or has no readable value is -ENOENT. Free `out` also on failure. */
int cf_predicate_parse(const cf_schema *schema, const char *text, cf_predicate *out, cf_error *err);
void cf_predicate_free(cf_predicate *predicate);

enum { CF_MAY_PASS = 1, CF_MAY_FAIL = 2 };

/* What the rows of a zone may do. */
unsigned cf_predicate_judge(const cf_predicate *predicate, const cf_zone *zone);
/* Clears the bit of each row that fails, among at most CF_PAGE_ROWS. Bits past the last row must be
 * clear. Returns 0 or -ENOMEM. */
int cf_predicate_filter(const cf_predicate *predicate, const cf_vector *values, uint64_t *keep);

static inline size_t cf_mask_words(uint32_t rows)
{
    return ((size_t)rows + 63) / 64;
}
#endif
