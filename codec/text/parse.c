#include "codec/text/parse.h"

#include <errno.h>
#include <string.h>

#include "codec/nested/json.h"
#include "codec/text/digits.h"

bool cf_parse_bool(const char *text, size_t len, uint8_t *out)
{
    const char *word = len == 4 ? "true" : "false";

    if (len != 4 && len != 5)
        return false;
    for (size_t i = 0; i < len; i++)
        if ((text[i] | 0x20) != word[i])
            return false;
    *out = len == 4;
    return true;
}

/* The length of the valid sequence that starts with a byte above 127, or 0. */
static size_t sequence_length(const uint8_t *at, size_t left)
{
    uint8_t lead = at[0];
    size_t len = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    /* These bounds rule out overlong forms, surrogates and what lies beyond Unicode. */
    uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;

    if (lead < 0xc2 || lead > 0xf4 || len > left || at[1] < low || at[1] > high)
        return 0;
    for (size_t i = 2; i < len; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    return len;
}

static size_t skip_ascii(const uint8_t *bytes, size_t at, size_t len)
{
    uint64_t words[4];

    for (; len - at >= sizeof words; at += sizeof words) {
        memcpy(words, bytes + at, sizeof words);
        if ((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080)
            break;
    }
    while (at < len && bytes[at] < 0x80)
        at++;
    return at;
}

size_t cf_utf8_prefix(const void *text, size_t len)
{
    const uint8_t *bytes = text;
    size_t at = 0;

    while (at < len) {
        size_t next = bytes[at] < 0x80 ? skip_ascii(bytes, at, len)
                                       : at + sequence_length(bytes + at, len - at);
        if (next == at)
            break;
        at = next;
    }
    return at;
}

static int hex_digit(char c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

int cf_parse_hex(const char *text, size_t len, cf_buf *out)
{
    if (len < 2 || len % 2 || text[0] != '\\' || text[1] != 'x')
        return -EINVAL;
    size_t count = len / 2 - 1;
    if (cf_buf_reserve(out, count) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        int high = hex_digit(text[2 * i + 2]), low = hex_digit(text[2 * i + 3]);
        if (high < 0 || low < 0)
            return -EINVAL;
        out->data[out->len + i] = (uint8_t)(high << 4 | low);
    }
    out->len += count;
    return 0;
}

static int parse_duration(const char *text, size_t len, cf_type type, void *value)
{
    cf_i128 nanos, tick = cf_power_of_ten(9 - type.scale);
    int rc = cf_parse_duration(text, len, &nanos);

    return rc < 0 || (nanos % tick == 0 && cf_integer_store(nanos / tick, type, value)) ? rc
                                                                                        : -ERANGE;
}

int cf_parse_fixed(const char *text, size_t len, cf_type type, void *value)
{
    cf_moment moment;

    if (cf_type_is_number(type))
        return cf_parse_number(text, len, type, value);
    if (type.kind == CF_BOOL)
        return cf_parse_bool(text, len, value) ? 0 : -EINVAL;
    if (type.kind == CF_DURATION)
        return parse_duration(text, len, type, value);
    if (cf_type_width(type) == 0 || !cf_moment_scan(text, len, &moment))
        return -EINVAL;
    return cf_moment_store(&moment, type, value);
}

static int parse_binary(const char *text, size_t len, cf_vector *out)
{
    cf_buf bytes = {0};
    int rc = cf_parse_hex(text, len, &bytes);

    if (rc == 0)
        rc = cf_vector_push(out, bytes.data, bytes.len);
    cf_buf_free(&bytes);
    return rc;
}

int cf_parse_value(const char *text, size_t len, cf_vector *out)
{
    cf_i128 value;

    if (out->type.kind == CF_STRING)
        return cf_utf8_prefix(text, len) == len ? cf_vector_push(out, text, len) : -EINVAL;
    if (out->type.nested)
        return cf_nested_parse(text, len, out);
    if (out->type.kind == CF_BINARY)
        return parse_binary(text, len, out);
    int rc = cf_parse_fixed(text, len, out->type, &value);
    return rc < 0 ? rc : cf_vector_push(out, &value, cf_type_width(out->type));
}
