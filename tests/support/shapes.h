/* Columns of known shapes, each of which calls for one of a page's encodings. */
#ifndef CF_TEST_SHAPES_H
#define CF_TEST_SHAPES_H
#include "codec/core/vector.h"

typedef struct test_shape {
    const char *name, *type;
    /* What a full page without nulls should come to: its encoding, and the most bits a row. */
    const char *encoding;
    double bits;
    /* One of these gives a row's value from a random number. */
    cf_i128 (*integer)(uint32_t row, uint64_t random);
    double (*real)(uint32_t row, uint64_t random);
    void (*text)(uint32_t row, uint64_t random, cf_buf *out);
} test_shape;

extern const test_shape test_shapes[];
extern const size_t test_shape_count;

/* Resets `out` to `count` values, about one in `null_odds` of them null (0 for none). */
void test_shape_values(const test_shape *shape, uint32_t count, unsigned null_odds, uint64_t *seed,
                       cf_vector *out);
#endif
