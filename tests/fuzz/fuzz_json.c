/* JSON Lines, and JSON arrays and wrappers with nested types. */
#include "tests/support/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    test_source_fuzz(data, size, (cf_source_options){.format = CF_SOURCE_JSONL});
    test_source_fuzz(data, size, (cf_source_options){.format = CF_SOURCE_JSON, .nested = true});
    return 0;
}
