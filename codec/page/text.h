/* Lists of strings, stored one after another: what a string stream is unless it is a dictionary,
 * and how a dictionary stores its entries. */
#ifndef CF_PAGE_TEXT_H
#define CF_PAGE_TEXT_H
#include <string.h>

#include "codec/page/streams.h"

/* Ends each of some joined strings. UTF-8 never holds it. */
#define CF_TERMINATOR 0xff

void cf_list_encode(cf_page_coder *coder, cf_strings strings, cf_buf *out);
bool cf_list_decode(cf_page_coder *coder, cf_bytes *in, cf_strings strings);

/* Faster than memcpy for short strings, at the price of touching the slack of both buffers. */
static inline void cf_copy_string(uint8_t *to, const uint8_t *from, size_t len)
{
    if (len <= 48)
        memcpy(to, from, 48);
    else
        memcpy(to, from, len);
}

/* Appends a string, for which the caller has made room. */
static inline void cf_strings_add(cf_strings *strings, const uint8_t *bytes, size_t len)
{
    cf_copy_string(strings->bytes + strings->len, bytes, len);
    strings->len += len;
    strings->offsets[++strings->count] = (int32_t)strings->len;
}
#endif
