/* Parses a stored recipe, and checks that writing its parts again gives the same parts. */
#include <stdlib.h>

#include "src/manifest/content.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t read = 0, written = 0, again = 0, part[2], same[2];
    cf_bytes in = cf_bytes_of(data, size);
    cf_buf stored = {0};

    while (cf_recipe_next(&in, &read, &part[0], &part[1]) && part[0] <= INT64_MAX) {
        cf_buf_clear(&stored);
        cf_recipe_append(&stored, &written, part[0], part[1]);
        cf_bytes back = cf_bytes_of(stored.data, stored.len);
        if (!cf_recipe_next(&back, &again, &same[0], &same[1]) || same[0] != part[0] ||
            same[1] != part[1] || back.left > 0)
            abort();
    }
    cf_buf_free(&stored);
    return 0;
}
