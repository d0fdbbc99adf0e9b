/* One predicate, parsed against a schema. docs/predicates.md gives the syntax.
 *
 * Every comparison becomes a sorted list of edges in the order of codec/core/order.h. The outcome
 * flips at each edge, so a value's outcome follows from how many edges are at or below it. Rows and
 * zones are judged by that one rule. A search of text has a pattern, and its edges only bound the
 * values that can match. A parsed predicate is immutable. */
#ifndef CF_QUERY_PREDICATE_H
#define CF_QUERY_PREDICATE_H
#include "src/query/subfield.h"
#include "src/query/view.h"
#include "src/table/zonemap/zone.h"

typedef enum cf_test {
    CF_TEST_EQ,
    CF_TEST_NE,
    CF_TEST_IN,
    CF_TEST_NOT_IN,
    CF_TEST_LT,
    CF_TEST_LE,
    CF_TEST_GT,
    CF_TEST_GE,
    CF_TEST_PREFIX,
    CF_TEST_CONTAINS,
    CF_TEST_MATCH,
    CF_TEST_NULL,
    CF_TEST_NOT_NULL
} cf_test;

typedef struct cf_predicate {
    char *text;
    bool of_lines; /* the text is that of a CF_VIEW_WHERE_IN stage */
    bool joined;   /* to the predicate before it, by CF_VIEW_OR */
    cf_test test;
    size_t name_end, value_start; /* in the text */
    cf_field field;
    cf_subfield subfield;
    cf_type compared; /* the field's type, or that of its items */
    bool null_passes;
    bool lowest_passes; /* the outcome below the first edge */
    bool on_text;       /* the test applies to the text of values that are not strings */
    cf_vector edges;    /* keys as cf_i128, or byte strings */
    struct cf_pattern *pattern;
} cf_predicate;

/* Text that names no column or has no readable value is -ENOENT. Free `out` also on failure. */
int cf_predicate_parse(const cf_schema *schema, const char *text, cf_predicate *out, cf_error *err);
/* The same for the text of a CF_VIEW_WHERE_IN stage. */
int cf_predicate_parse_lines(const cf_schema *schema, const char *text, cf_predicate *out,
                             cf_error *err);
void cf_predicate_free(cf_predicate *predicate);

/* Appends the first `len` bytes of the text with its escapes undone, and a NUL outside `len`. */
int cf_predicate_unescape(const char *text, size_t len, cf_buf *out);

enum { CF_MAY_PASS = 1, CF_MAY_FAIL = 2 };

/* What the rows of a zone of the stored column may do. */
unsigned cf_predicate_judge(const cf_predicate *predicate, const cf_zone *zone);
/* Clears the bit of each row that fails, among at most CF_PAGE_ROWS values of the field. Bits past
 * the last row must be clear. Returns 0, -ENOMEM, or -ELOOP if a pattern takes too much work. */
int cf_predicate_filter(const cf_predicate *predicate, const cf_vector *values, uint64_t *keep);

static inline size_t cf_mask_words(uint32_t rows)
{
    return ((size_t)rows + 63) / 64;
}

/* Sets the bits of the first rows, and clears the rest of their last word. */
static inline void cf_mask_fill(uint64_t *mask, uint32_t rows)
{
    memset(mask, 0xff, rows / 64 * sizeof *mask);
    if (rows % 64)
        mask[rows / 64] = (UINT64_C(1) << rows % 64) - 1;
}
#endif
