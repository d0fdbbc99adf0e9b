/* The bytes of packed tables: a page of many records, and the value of a recent row. Functions
 * return 0, -ENOMEM, or -EBADMSG for bytes that are not sound. */
#ifndef CF_MANIFEST_PACKED_PAGE_H
#define CF_MANIFEST_PACKED_PAGE_H
#include "src/manifest/packed/packed.h"

#define CF_PACKED_PAGE_RECORDS 2048

/* Strings end to end; `ends` is NULL if all are empty. */
typedef struct cf_packed_strings {
    uint32_t *ends;
    uint8_t *bytes;
} cf_packed_strings;

/* A decoded page. A column that is 0 throughout is NULL. */
typedef struct cf_packed_page {
    size_t count, weight;
    unsigned width; /* columns from here on are NULL */
    cf_packed_strings keys, bytes;
    uint64_t *serials, *numbers[CF_PACKED_NUMBERS];
} cf_packed_page;

/* Replaces `out` with a page of 1 to CF_PACKED_PAGE_RECORDS records, which are in order. */
int cf_packed_page_encode(const cf_packed_record *records, size_t count, cf_buf *out);
int cf_packed_page_decode(cf_bytes stored, cf_packed_page **out);
void cf_packed_page_free(void *page); /* Accepts NULL. */

static inline cf_bytes cf_packed_string(const cf_packed_strings *strings, size_t index)
{
    if (!strings->ends)
        return cf_bytes_of("", 0);
    uint32_t start = index ? strings->ends[index - 1] : 0;
    return cf_bytes_of(strings->bytes + start, strings->ends[index] - start);
}

static inline cf_packed_at cf_packed_page_at(const cf_packed_page *page, size_t index)
{
    return (cf_packed_at){cf_packed_string(&page->keys, index),
                          page->serials ? page->serials[index] : 0};
}

void cf_packed_page_record(const cf_packed_page *page, size_t index, cf_packed_record *out);

/* Appends a recent row's value, and leaves a failure in `out`. */
void cf_packed_value_encode(const cf_packed_record *record, cf_buf *out);
/* Sets all of the record but its position. */
int cf_packed_value_decode(cf_bytes value, cf_packed_record *out);
#endif
