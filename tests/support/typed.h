/* Values of every type for tests: random ones that favour the edges, and ones spelled as text. */
#ifndef CF_TEST_TYPED_H
#define CF_TEST_TYPED_H
#include "codec/core/vector.h"

/* Every kind that has values, in each unit, and decimals from the narrowest to the widest. */
extern const char *const test_type_names[];
extern const size_t test_type_count;

cf_type test_type(const char *name);
/* A random one, at most `depth` deep. */
cf_type test_nested_type(unsigned depth, uint64_t *seed);
/* Resets `out` to `count` random values, about one in `null_odds` of them null (0 for none). */
void test_typed_values(cf_type type, uint32_t count, unsigned null_odds, uint64_t *seed,
                       cf_vector *out);
/* A row's unescaped text, or NULL for a null. It lasts until the next call. */
const char *test_typed_text(const cf_vector *values, uint32_t row);
/* Whether two vectors have the same nulls and the same bytes. */
bool test_typed_equal(const cf_vector *a, const cf_vector *b);
#endif
