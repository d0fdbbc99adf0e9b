#include "src/remote/s3/xml.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TAG_MAX 64
#define REFERENCE_MAX 12

/* Moves past the next such tag, and gives where it began. */
static const uint8_t *pass_tag(cf_bytes *in, const char *opening, const char *name)
{
    char tag[TAG_MAX];
    size_t len = (size_t)snprintf(tag, sizeof tag, "%s%s", opening, name);

    for (const uint8_t *at; in->left > len && (at = memmem(in->at, in->left - 1, tag, len));) {
        cf_bytes_take(in, (size_t)(at - in->at) + len);
        const uint8_t *end = memchr(in->at, '>', in->left);
        if (!end)
            break;
        if (end == in->at || *in->at <= ' ') {
            cf_bytes_take(in, (size_t)(end - in->at) + 1);
            return at;
        }
    }
    return NULL;
}

bool cf_xml_next(cf_bytes *in, const char *name, cf_bytes *inside)
{
    if (!pass_tag(in, "<", name))
        return false;
    const uint8_t *start = in->at, *end = pass_tag(in, "</", name);
    if (end)
        *inside = cf_bytes_of(start, (size_t)(end - start));
    return end;
}

/* Reads what follows an ampersand. Servers refer only to ASCII characters. Returns 0 if it is bad.
 */
static char read_reference(cf_bytes *in)
{
    static const char *const names[] = {"amp", "lt", "gt", "quot", "apos"};
    const uint8_t *end = memchr(in->at, ';', CF_MIN(in->left, REFERENCE_MAX));
    char name[REFERENCE_MAX] = "", *rest;

    if (!end)
        return 0;
    memcpy(name, in->at, (size_t)(end - in->at));
    cf_bytes_take(in, (size_t)(end - in->at) + 1);
    for (size_t i = 0; i < CF_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return "&<>\"'"[i];
    bool hex = name[1] == 'x';
    unsigned long code = strtoul(name + 1 + hex, &rest, hex ? 16 : 10);
    return (char)(name[0] == '#' && !*rest && code < 0x80 ? code : 0);
}

bool cf_xml_text(cf_bytes in, const char *name, char *out, size_t room)
{
    cf_bytes text;
    size_t len = 0;
    bool sound = cf_xml_next(&in, name, &text);

    while (sound && text.left > 0) {
        char letter = (char)cf_bytes_byte(&text);
        out[len] = (char)(letter == '&' ? read_reference(&text) : letter);
        sound = out[len] && ++len < room;
    }
    out[sound ? len : 0] = '\0';
    return sound;
}

bool cf_xml_number(cf_bytes in, const char *name, uint64_t *out)
{
    char digits[19];

    if (!cf_xml_text(in, name, digits, sizeof digits) || !digits[0] ||
        digits[strspn(digits, "0123456789")])
        return false;
    *out = strtoull(digits, NULL, 10);
    return true;
}
