/* The first byte picks the type of column x and seeds its values; the rest is a predicate. What a
 * zone allows must include what its rows do. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/query/predicate.h"
#include "tests/support/typed.h"

#define ROWS 63
#define ZONE_ROWS 3

static void check(const cf_predicate *predicate, uint64_t seed)
{
    uint64_t keep = UINT64_MAX >> (64 - ROWS);
    cf_vector values = {0};
    cf_zone zone;

    test_typed_values(predicate->field.type, ROWS, 8, &seed, &values);
    int rc = cf_predicate_filter(predicate, &values, &keep);
    if (rc != 0 && rc != -ELOOP)
        abort();
    for (uint32_t row = 0; rc == 0 && row < ROWS; row++) {
        cf_zone_compute(&values, row - row % ZONE_ROWS, ZONE_ROWS, &zone);
        if (!(cf_predicate_judge(predicate, &zone) & (keep >> row & 1 ? CF_MAY_PASS : CF_MAY_FAIL)))
            abort();
    }
    cf_vector_free(&values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    cf_type type = test_type(test_type_names[data[0] % test_type_count]);
    cf_field fields[] = {{.name = "x", .type = type}, {.name = "x.eq,%", .type = type}};
    char *text = strndup((const char *)data + 1, size - 1);
    cf_predicate predicate;
    cf_error err = {0};

    int rc = cf_predicate_parse(&(cf_schema){fields, 2, 2}, text, &predicate, &err);
    if (rc == 0 && !cf_subfield_is_set(&predicate.subfield))
        check(&predicate, data[0]);
    else if (rc != 0 && rc != -ENOENT)
        abort();
    cf_predicate_free(&predicate);
    free(text);
    return 0;
}
