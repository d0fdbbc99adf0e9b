/* Column files: what one is read as must read back as the same text under the same type. */
#include <stdlib.h>

#include "tests/support/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    test_outcome first = {0}, again = {0};
    cf_field field = {.name = "column_1"};
    cf_buf text = {0};

    test_source_column(data, size, NULL, 0, &first);
    if (first.rc == 0 && cf_type_parse((const char *)first.types.data, &field.type) == 0) {
        /* The mark keeps a first value that starts with one whole. */
        cf_buf_printf(&text, "\ufeff");
        cf_buf_add(&text, first.rows.data, first.rows.len);
        test_source_column(text.data, text.len, &field, 0, &again);
        if (!test_outcome_equal(&first, &again))
            abort();
    }
    cf_buf_free(&text);
    test_outcome_free(&first);
    test_outcome_free(&again);
    return 0;
}
