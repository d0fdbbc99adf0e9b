/* A page that decodes is the same after it is encoded and decoded again. */
#include <stdlib.h>
#include <string.h>

#include "src/manifest/packed/packed_page.h"

static bool same_bytes(cf_bytes a, cf_bytes b)
{
    return a.left == b.left && memcmp(a.at, b.at, a.left) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static cf_packed_record records[CF_PACKED_PAGE_RECORDS];
    cf_packed_page *page, *again;
    cf_packed_record record;
    cf_buf stored = {0};

    if (cf_packed_page_decode(cf_bytes_of(data, size), &page) < 0)
        return 0;
    for (size_t i = 0; i < page->count; i++)
        cf_packed_page_record(page, i, &records[i]);
    if (cf_packed_page_encode(records, page->count, &stored) < 0 ||
        cf_packed_page_decode(cf_bytes_of(stored.data, stored.len), &again) < 0 ||
        again->count != page->count)
        abort();
    for (size_t i = 0; i < page->count; i++) {
        cf_packed_page_record(again, i, &record);
        if (!same_bytes(record.at.key, records[i].at.key) ||
            !same_bytes(record.bytes, records[i].bytes) ||
            record.at.serial != records[i].at.serial ||
            memcmp(record.numbers, records[i].numbers, sizeof record.numbers) != 0)
            abort();
    }
    cf_packed_page_free(page);
    cf_packed_page_free(again);
    cf_buf_free(&stored);
    return 0;
}
