#include "tests/support/pages.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define MOST_BYTES (8 << 20)

static void require(bool holds)
{
    if (!holds)
        abort();
}

void test_page_seal(const uint8_t *body, size_t len, cf_buf *page)
{
    cf_buf_clear(page);
    cf_buf_add(page, &(uint32_t){(uint32_t)XXH3_64bits(body, len)}, TEST_PAGE_CHECKSUM);
    require(cf_buf_add(page, body, len) == 0);
}

static void check_invariants(const cf_vector *vector, const cf_page_info *info)
{
    size_t width = cf_type_width(vector->type);
    uint32_t nulls = 0;

    require(vector->count == info->rows);
    require(width || (vector->offsets[0] == 0 && cf_vector_bytes(vector) == info->bytes));
    for (uint32_t row = 0; row < vector->count; row++) {
        size_t len;
        const uint8_t *value = cf_vector_at(vector, row, &len);
        require(width || vector->offsets[row] <= vector->offsets[row + 1]);
        require(vector->type.kind != CF_BOOL || *value <= 1);
        if (cf_vector_is_null(vector, row)) {
            require(len == width && memcmp(value, &(cf_i128){0}, len) == 0);
            nulls++;
        }
    }
    require(nulls == vector->nulls);
}

int test_page_decode(cf_page_coder *coder, const uint8_t *page, size_t len, cf_vector *out)
{
    uint8_t *copy = malloc(len ? len : 1);
    cf_page_info info;

    require(copy);
    memcpy(copy, page, len);
    cf_vector_free(out);
    int rc = cf_page_inspect(copy, len, &info);
    if (rc == 0 && info.bytes > MOST_BYTES)
        rc = -E2BIG;
    if (rc == 0) {
        cf_vector_reset(out, info.type);
        require(cf_vector_reserve(out, info.rows, info.bytes) == 0);
        rc = cf_page_decode(coder, copy, len, out);
    }
    if (rc == 0)
        check_invariants(out, &info);
    free(copy);
    return rc;
}
