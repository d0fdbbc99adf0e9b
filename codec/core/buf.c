#include "codec/core/buf.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cf_buf_reserve(cf_buf *buf, size_t more)
{
    if (buf->failed)
        return -ENOMEM;
    if (buf->data && more <= buf->cap - buf->len)
        return 0;
    size_t cap = CF_MAX(buf->len + more, buf->cap + buf->cap / 2 + 32);
    uint8_t *data = more < SIZE_MAX / 4 ? realloc(buf->data, cap + CF_SLACK) : NULL;
    if (!data) {
        buf->failed = true;
        return -ENOMEM;
    }
    buf->data = data;
    buf->cap = cap;
    return 0;
}

int cf_buf_add(cf_buf *buf, const void *bytes, size_t len)
{
    if (cf_buf_reserve(buf, len) < 0)
        return -ENOMEM;
    if (len)
        memcpy(buf->data + buf->len, bytes, len);
    buf->len += len;
    return 0;
}

int cf_buf_byte(cf_buf *buf, uint8_t byte)
{
    return cf_buf_add(buf, &byte, 1);
}

int cf_buf_varint(cf_buf *buf, uint64_t value)
{
    if (cf_buf_reserve(buf, 10) < 0)
        return -ENOMEM;
    for (; value >= 0x80; value >>= 7)
        buf->data[buf->len++] = (uint8_t)(value | 0x80);
    buf->data[buf->len++] = (uint8_t)value;
    return 0;
}

int cf_buf_varint_wide(cf_buf *buf, cf_u128 value)
{
    for (; value >> 64; value >>= 7)
        cf_buf_byte(buf, (uint8_t)(value | 0x80));
    return cf_buf_varint(buf, (uint64_t)value);
}

int cf_buf_sized(cf_buf *buf, const void *bytes, size_t len)
{
    cf_buf_varint(buf, len);
    return cf_buf_add(buf, bytes, len);
}

int cf_buf_printf(cf_buf *buf, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int len = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (len < 0 || cf_buf_reserve(buf, (size_t)len + 1) < 0)
        return -ENOMEM;
    va_start(args, format);
    vsnprintf((char *)buf->data + buf->len, (size_t)len + 1, format, args);
    va_end(args);
    buf->len += (size_t)len;
    return 0;
}

void cf_buf_clear(cf_buf *buf)
{
    buf->len = 0;
    buf->failed = false;
}

void cf_buf_free(cf_buf *buf)
{
    free(buf->data);
    *buf = (cf_buf){0};
}

static uint64_t fail(cf_bytes *in)
{
    in->failed = true;
    in->left = 0;
    return 0;
}

const uint8_t *cf_bytes_take(cf_bytes *in, size_t len)
{
    const uint8_t *at = in->at;

    if (in->failed || len > in->left) {
        fail(in);
        return NULL;
    }
    if (len) {
        in->at += len;
        in->left -= len;
    }
    return at;
}

uint8_t cf_bytes_byte(cf_bytes *in)
{
    const uint8_t *at = cf_bytes_take(in, 1);

    return at ? *at : 0;
}

uint64_t cf_bytes_varint(cf_bytes *in)
{
    uint64_t value = 0;

    for (unsigned shift = 0; in->left > 0; shift += 7) {
        uint8_t byte = *in->at++;
        in->left--;
        if (shift == 63 && byte > 1)
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return fail(in);
}

cf_u128 cf_bytes_varint_wide(cf_bytes *in)
{
    cf_u128 value = 0;

    for (unsigned shift = 0; in->left > 0; shift += 7) {
        uint8_t byte = cf_bytes_byte(in);
        if (shift == 126 && byte > 3)
            break;
        value |= (cf_u128)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return fail(in);
}

uint64_t cf_bytes_bounded(cf_bytes *in, uint64_t max)
{
    uint64_t value = cf_bytes_varint(in);

    return value <= max ? value : fail(in);
}

cf_bytes cf_bytes_sized(cf_bytes *in)
{
    size_t len = cf_bytes_varint(in);
    const uint8_t *at = cf_bytes_take(in, len);

    return (cf_bytes){at, in->failed ? 0 : len, in->failed};
}

void cf_bytes_text(cf_bytes *in, char *out, size_t room)
{
    cf_bytes text = cf_bytes_sized(in);
    size_t len = text.left < room ? text.left : fail(in);

    if (len)
        memcpy(out, text.at, len);
    out[len] = '\0';
}
