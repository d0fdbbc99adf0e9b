/* Reads a file held in memory to its end, and describes the outcome as text. */
#ifndef CF_TEST_SOURCE_H
#define CF_TEST_SOURCE_H
#include "src/format/source.h"

/* Start from a zeroed one. Its buffers end in a NUL. */
typedef struct test_outcome {
    int rc;
    cf_error err;
    cf_buf names, types; /* separated by spaces */
    cf_buf rows;         /* column text, with | between cells and a newline after each row */
    cf_buf report;
    uint64_t count;
    unsigned restarts;
} test_outcome;

void test_source_table(const void *bytes, size_t len, cf_source_options options, test_outcome *out);
void test_source_column(const void *bytes, size_t len, const cf_field *existing, unsigned flags,
                        test_outcome *out);
bool test_outcome_equal(const test_outcome *a, const test_outcome *b);
void test_outcome_free(test_outcome *outcome);
/* For fuzzers: aborts unless the file reads alike on the portable and the best kernels, restarts at
 * most once, and either succeeds or is refused in words. */
void test_source_fuzz(const uint8_t *bytes, size_t len, cf_source_options options);
#endif
