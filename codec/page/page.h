/* A page: up to CF_PAGE_ROWS values of one type, self-describing and checksummed.
 *
 * Invariants: the same values give the same bytes on every kernel; decoding answers damaged
 * input with -EBADMSG, and allocates nothing unless the type is nested. */
#ifndef CF_PAGE_H
#define CF_PAGE_H
#include "codec/core/vector.h"

/* One thread's working memory. */
typedef struct cf_page_coder cf_page_coder;

typedef struct cf_page_info {
    cf_type type;
    uint32_t rows;
    size_t bytes;     /* string bytes to reserve before decoding */
    uint8_t encoding; /* below 32; see cf_page_encoding_name */
} cf_page_info;

cf_page_coder *cf_page_coder_new(void);        /* NULL without memory. */
void cf_page_coder_free(cf_page_coder *coder); /* Accepts NULL. */

/* Appends the page for 1 to CF_PAGE_ROWS values to `out`. */
int cf_page_encode(cf_page_coder *coder, const cf_vector *values, cf_buf *out, uint8_t *encoding);
/* Ties a page's checksum to a number, such as its file's, or unties it again. */
void cf_page_bind(uint8_t *page, size_t len, uint64_t number);
/* Checks the checksum, but not those of strips, and reads the header. */
int cf_page_inspect(const uint8_t *page, size_t len, cf_page_info *info);
/* Fills `out`, which was reset to the page's type and reserved as cf_page_inspect said. */
int cf_page_decode(cf_page_coder *coder, const uint8_t *page, size_t len, cf_vector *out);
/* If a page of `rows` strings or binaries has a dictionary, fills `entries` with that and then a
 * null, gives each row's place among them, and returns 1. Returns 0 for any other page. */
int cf_page_decode_coded(cf_page_coder *coder, const uint8_t *page, size_t len, uint32_t rows,
                         cf_vector *entries, uint16_t *codes);
bool cf_page_encoding_is_dictionary(uint8_t encoding);
const char *cf_page_encoding_name(uint8_t encoding);
#endif
