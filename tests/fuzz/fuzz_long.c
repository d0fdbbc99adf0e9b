/* Text that is longer than a block and than any buffer, which libFuzzer would not come to by
 * itself. The first byte chooses the format and the kernel. The rest is a head, a middle that is
 * repeated, and a tail, with a byte of 1 between them. */
#include <string.h>

#include "codec/core/simd.h"
#include "tests/support/source.h"

#define SEPARATOR 1
#define LONG_BYTES (140U << 10)

static cf_bytes take_part(cf_bytes *in)
{
    const uint8_t *end = memchr(in->at, SEPARATOR, in->left);
    cf_bytes part = cf_bytes_of(in->at, end ? (size_t)(end - in->at) : in->left);
    size_t used = part.left + (end != NULL);

    *in = cf_bytes_of(in->at + used, in->left - used);
    return part;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const cf_source_format formats[] = {CF_SOURCE_AUTO, CF_SOURCE_TSV, CF_SOURCE_TEXT,
                                               CF_SOURCE_JSONL};
    cf_buf text = {0};

    if (size == 0)
        return 0;
    cf_bytes tail = cf_bytes_of(data + 1, size - 1);
    cf_bytes head = take_part(&tail);
    cf_bytes middle = take_part(&tail);
    cf_buf_add(&text, head.at, head.left);
    for (uint32_t i = 0; i <= CF_PAGE_ROWS && text.len < LONG_BYTES; i++)
        cf_buf_add(&text, middle.at, middle.left);
    cf_buf_add(&text, tail.at, tail.left);
    if (!cf_simd_use(data[0] & 4 ? CF_SIMD_AVX2 : CF_SIMD_AVX512))
        cf_simd_use(CF_SIMD_AVX2);
    test_source_fuzz(text.data, text.len,
                     (cf_source_options){.format = formats[data[0] & 3],
                                         .ragged = (cf_ragged)((data[0] >> 3) % 3)});
    cf_buf_free(&text);
    return 0;
}
