#include "src/format/report.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "codec/text/parse.h"
#include "src/base/batch.h"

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

int cf_refuse_columns(uint64_t line, cf_error *err)
{
    return cf_fail(err, -EINVAL, "line %" PRIu64 " passes the limit of %d,000 columns", line,
                   CF_COLUMNS_MAX / 1000);
}

int cf_refuse_record(uint64_t line, cf_error *err)
{
    return cf_fail(err, -EINVAL, "line %" PRIu64 " passes the limit of %u MiB in one record", line,
                   CF_RECORD_MAX >> 20);
}
