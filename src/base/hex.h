/* Digests as text. */
#ifndef CF_HEX_H
#define CF_HEX_H
#include <stddef.h>
#include <stdint.h>

/* Writes two lower-case digits for each byte, and a NUL. Returns `out`. */
static inline char *cf_hex(const uint8_t *bytes, size_t len, char *out)
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < len; i++) {
        out[2 * i] = digits[bytes[i] >> 4];
        out[2 * i + 1] = digits[bytes[i] & 0xf];
    }
    out[2 * len] = '\0';
    return out;
}
#endif
