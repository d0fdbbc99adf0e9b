/* Delimited text, packed or not, in any encoding. The first byte chooses the options. */
#include "tests/support/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static cf_field fields[] = {{.name = "a", .type = {.kind = CF_INT8}},
                                {.name = "b", .type = {CF_DECIMAL, 5, 2}},
                                {.name = "c", .type = {.kind = CF_TIMESTAMP}}};
    static const cf_schema target = {fields, CF_COUNT(fields), CF_COUNT(fields)};
    static const cf_source_type types[] = {{"a", {.kind = CF_FLOAT32}}, {"b", {.kind = CF_BINARY}}};
    static const char *const nulls[] = {"-1"};

    if (size == 0)
        return 0;
    unsigned choice = data[0];
    cf_source_options options = {.format = choice & 1 ? CF_SOURCE_TEXT : CF_SOURCE_CSV,
                                 .header = (cf_header)((choice >> 1 & 3) % 3),
                                 .ragged = (cf_ragged)((choice >> 3 & 3) % 3),
                                 .target = choice & 32 ? &target : NULL,
                                 .types = types,
                                 .type_count = choice & 64 ? CF_COUNT(types) : 0,
                                 .nulls = nulls,
                                 .null_count = choice >> 7,
                                 .skip = choice >> 7,
                                 .backslash = (choice >> 1 & 3) == 3,
                                 .no_quote = (choice >> 1 & 3) == 3 && size % 2,
                                 .footer_given = (choice >> 3 & 3) == 3,
                                 .footer = (choice >> 3 & 3) == 3 ? 2 : 0};
    test_source_fuzz(data + 1, size - 1, options);
    return 0;
}
