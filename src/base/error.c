#include "src/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "codec/text/parse.h"

/* Writes the formatted text, then ": " and `rest` if there is any. */
static int compose(cf_error *err, int code, const char *rest, const char *format, va_list args)
{
    char text[sizeof err->message];

    if (!err)
        return code;
    int len = vsnprintf(text, sizeof text, format, args);
    if (rest && *rest && len >= 0 && (size_t)len + 3 < sizeof text)
        snprintf(text + len, sizeof text - (size_t)len, ": %.*s", (int)sizeof text - len - 3, rest);
    memcpy(err->message, text, strlen(text) + 1);
    err->code = code;
    return code;
}

int cf_fail(cf_error *err, int code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    compose(err, code, NULL, format, args);
    va_end(args);
    return code;
}

int cf_fail_errno(cf_error *err, const char *format, ...)
{
    int code = errno ? -errno : -EIO;
    va_list args;

    va_start(args, format);
    compose(err, code, strerror(-code), format, args);
    va_end(args);
    return code;
}

int cf_fail_in(cf_error *err, int code, const char *format, ...)
{
    va_list args;

    if (!err || code >= 0)
        return code;
    va_start(args, format);
    compose(err, code, err->code ? err->message : strerror(-code), format, args);
    va_end(args);
    return code;
}

int cf_check(cf_error *err, int code)
{
    if (code >= 0)
        return code;
    if (code == -ENOMEM)
        return cf_fail(err, code, "out of memory");
    if (code == -E2BIG)
        return cf_fail(err, code, "the values of one batch pass the limit of 2 GiB");
    return cf_fail(err, code, "%s", strerror(-code));
}

int cf_escape_line(cf_buf *out, const char *text, size_t len)
{
    static const char plain[] = "\\\n\r\t", escaped[] = "\\nrt";

    for (size_t i = 0, valid = 0; i < len; i++) {
        uint8_t byte = (uint8_t)text[i];
        const char *known = memchr(plain, byte, sizeof plain - 1);
        if (i >= valid)
            valid = i + cf_utf8_prefix(text + i, len - i);
        /* U+0080 to U+009F are controls too. */
        if (i < valid && byte == 0xc2 && (uint8_t)text[i + 1] < 0xa0) {
            cf_buf_printf(out, "\\xc2\\x%02x", (uint8_t)text[++i]);
            continue;
        }
        if (known)
            cf_buf_printf(out, "\\%c", escaped[known - plain]);
        else if (byte < 0x20 || byte == 0x7f || i >= valid)
            cf_buf_printf(out, "\\x%02x", byte);
        else
            cf_buf_byte(out, byte);
    }
    return cf_buf_printf(out, "%s", "");
}
