/* The input is a page without its checksum. If it decodes, its values must also survive being
 * encoded again, which lets short inputs drive the encoder through long columns. */
#include <stdlib.h>

#include "codec/core/simd.h"
#include "tests/support/pages.h"
#include "tests/support/typed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static cf_page_coder *coder;
    cf_vector values = {0}, back = {0};
    cf_buf page = {0};

    if (!coder)
        coder = cf_page_coder_new();
    cf_simd_use(size % CF_SIMD_LEVELS);
    test_page_seal(data, size, &page);
    if (test_page_decode(coder, page.data, page.len, &values) == 0) {
        cf_buf_clear(&page);
        if (cf_page_encode(coder, &values, &page, NULL) != 0 ||
            test_page_decode(coder, page.data, page.len, &back) != 0 ||
            !test_typed_equal(&values, &back))
            abort();
    }
    cf_vector_free(&values);
    cf_vector_free(&back);
    cf_buf_free(&page);
    return 0;
}
