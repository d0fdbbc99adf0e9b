/* Feather version 1. */
#include "tests/support/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    test_source_fuzz(data, size, (cf_source_options){.format = CF_SOURCE_FEATHER_1});
    return 0;
}
