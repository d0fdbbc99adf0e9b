/* Decoding pages as tests and fuzz targets need it. */
#ifndef CF_TEST_PAGES_H
#define CF_TEST_PAGES_H
#include "codec/page/page.h"

#define TEST_PAGE_CHECKSUM 4

/* Puts a right checksum in front of `body`, so that damage reaches the decoder behind it. */
void test_page_seal(const uint8_t *body, size_t len, cf_buf *page);
/* Decodes a copy of exactly `len` bytes into a vector of exactly the size asked for, so that
 * AddressSanitizer sees any excess. Gives -E2BIG for a page that claims many megabytes, and
 * aborts if a result breaks a vector's invariants. */
int test_page_decode(cf_page_coder *coder, const uint8_t *page, size_t len, cf_vector *out);
#endif
