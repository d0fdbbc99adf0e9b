/* Pages of nested values. Their rows are cut into strips, each with a checksum of its own, so that
 * a few rows can be read without the rest. The head of the page lists the strips. */
#ifndef CF_PAGE_STRIPS_H
#define CF_PAGE_STRIPS_H
#include "codec/page/page.h"

/* So much of a page tells how long its head is. */
#define CF_STRIPS_PREFIX 9

/* A cursor over the strips of a page. */
typedef struct cf_strips {
    cf_page_info info;
    cf_bytes list;
    size_t page_len;
    /* The strip that it is at: */
    uint32_t first, rows;
    size_t offset, len; /* within the page */
    size_t bytes;       /* of its cells */
    uint32_t checksum;
} cf_strips;

/* The length of the head, or 0 if the page is not nested. */
size_t cf_strips_head_size(const uint8_t *page, size_t len);
/* Checks and reads the head, which must outlive the cursor. Returns 0 or -EBADMSG. */
int cf_strips_open(const uint8_t *head, size_t head_len, size_t page_len, cf_strips *out);
bool cf_strips_next(cf_strips *strips);
/* Adds the strip's rows to `out`, which has the page's type: all of them, or else `count` that are
 * listed in rising order, counted from the strip's first. Returns 0, -EBADMSG or -ENOMEM. */
int cf_strip_decode(cf_page_coder *coder, const cf_strips *strips, const uint8_t *bytes,
                    const uint32_t *rows, uint32_t count, cf_vector *out);

/* Appends a page. */
int cf_strips_encode(cf_page_coder *coder, const cf_vector *values, cf_buf *out);
#endif
