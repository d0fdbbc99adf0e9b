#include "src/format/report.h"

#include <string.h>

#include "codec/parse.h"

#define EXCERPT_BYTES 48

cf_excerpt cf_excerpt_of(const void *text, size_t len)
{
    cf_excerpt excerpt = {{0}};
    size_t kept = len ? cf_utf8_prefix(text, CF_MIN(len, EXCERPT_BYTES)) : 0;

    for (size_t i = 0; i < kept; i++) {
        uint8_t byte = ((const uint8_t *)text)[i];
        excerpt.text[i] = (char)(byte < 0x20 || byte == 0x7f ? '?' : byte);
    }
    if (kept < len)
        memcpy(excerpt.text + kept, "...", sizeof "...");
    return excerpt;
}
