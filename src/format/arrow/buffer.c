#include "src/format/arrow/buffer.h"

#include <errno.h>

/* Views point at short strings that mostly follow each other. */
#define READ_AHEAD 4096

int cf_arrow_damaged(cf_error *err, const char *what)
{
    return cf_fail(err, -EINVAL, "the Arrow data is damaged: %s", what);
}

int cf_arrow_read(cf_spool *spool, uint64_t offset, void *to, size_t len, cf_error *err)
{
    size_t got;
    int rc = cf_spool_read(spool, offset, to, len, &got, err);

    if (rc == 0 && got < len)
        return cf_fail(err, -EINVAL, "the Arrow data is truncated; copy or export it again");
    return rc;
}

static int fill(cf_arrow_window *window, cf_spool *spool, uint64_t offset, size_t len,
                cf_error *err)
{
    window->spool = NULL;
    cf_buf_clear(&window->bytes);
    int rc = cf_check(err, cf_buf_reserve(&window->bytes, len));
    if (rc < 0 || (rc = cf_arrow_read(spool, offset, window->bytes.data, len, err)) < 0)
        return rc;
    window->bytes.len = len;
    window->spool = spool;
    window->offset = offset;
    return 0;
}

int cf_arrow_fetch(const cf_arrow_buffer *buffer, uint64_t first, uint64_t count, size_t width,
                   cf_arrow_window *window, const uint8_t **out, cf_error *err)
{
    uint64_t at, len;

    *out = (const uint8_t *)"";
    if (count == 0 || width == 0)
        return 0;
    if (__builtin_mul_overflow(first, width, &at) || __builtin_mul_overflow(count, width, &len) ||
        at > buffer->size || len > buffer->size - at)
        return cf_arrow_damaged(err, "a buffer is too short for its values");
    uint64_t offset = buffer->offset + at;
    if (!buffer->spool) {
        *out = buffer->memory + offset;
        return 0;
    }
    if (window->spool != buffer->spool || offset < window->offset ||
        offset + len > window->offset + window->bytes.len) {
        size_t ahead = CF_MIN(READ_AHEAD, buffer->size - at);
        int rc = fill(window, buffer->spool, offset, CF_MAX(len, ahead), err);
        if (rc < 0)
            return rc;
    }
    *out = window->bytes.data + (offset - window->offset);
    return 0;
}
