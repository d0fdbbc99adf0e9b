#include "src/format/text/charset.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <uchardet.h>

#include "codec/text/parse.h"

#define HEAD_BYTES 256
#define WESTERN "Windows-1252"
/* How much more is read before a legacy encoding is guessed. */
#define EVIDENCE_BYTES (256U << 10)
#define UTF8_BOM "\xef\xbb\xbf"
#define UTF8_MAX 4

struct cf_charset {
    cf_unpack *bytes;
    const char *name;
    iconv_t converter; /* NULL for UTF-8 */
    bool given;        /* by the user */
    bool undecided;    /* all was ASCII so far, so it may yet prove to be in a legacy encoding */
    bool western;      /* it did, and in WESTERN */
    char detected[32]; /* what uchardet made of it */
    bool started, ended;
    bool stuck;  /* `held` starts with a bad byte */
    bool mixed;  /* or with UTF-8 amid WESTERN */
    cf_buf held; /* bytes read and not yet converted */
};

static bool starts_with(const uint8_t *head, size_t len, const char *mark, size_t mark_len)
{
    return len >= mark_len && memcmp(head, mark, mark_len) == 0;
}

const char *cf_charset_wide(const uint8_t *head, size_t len, bool guess)
{
    size_t zeros[2] = {0, 0};

    if (starts_with(head, len, "\xff\xfe\0\0", 4))
        return "UTF-32LE";
    if (starts_with(head, len, "\0\0\xfe\xff", 4))
        return "UTF-32BE";
    if (starts_with(head, len, "\xff\xfe", 2))
        return "UTF-16LE";
    if (starts_with(head, len, "\xfe\xff", 2))
        return "UTF-16BE";
    /* Separators, digits and Latin letters all have a zero in the same half of their unit. */
    len = CF_MIN(len, HEAD_BYTES);
    for (size_t i = 0; i < len; i++)
        zeros[i % 2] += head[i] == 0;
    for (size_t half = 0; guess && half < 2; half++)
        if (zeros[half] > 1 + len / 8 && zeros[half] > 8 * zeros[!half])
            return half ? "UTF-16LE" : "UTF-16BE";
    return NULL;
}

static int convert_from(cf_charset *charset, const char *name, cf_error *err)
{
    charset->name = name;
    if (strcasecmp(name, "UTF-8") == 0 || strcasecmp(name, "UTF8") == 0)
        return 0;
    /* Strict Shift_JIS has a yen sign for the backslash; what Windows writes is CP932. */
    bool japanese = !strcasecmp(name, "Shift_JIS") || !strcasecmp(name, "Shift-JIS") ||
                    !strcasecmp(name, "SJIS");
    iconv_t converter = iconv_open("UTF-8", japanese ? "CP932" : name);
    if (converter != (iconv_t)-1) {
        charset->converter = converter;
        return 0;
    }
    if (errno != EINVAL)
        return cf_fail_errno(err, "cannot convert from %s", name);
    return cf_fail(err, -EINVAL, "unknown encoding \"%s\"; iconv -l lists them", name);
}

int cf_charset_open(cf_unpack *bytes, const char *encoding, bool guess, cf_charset **out,
                    cf_error *err)
{
    cf_charset *charset = *out = calloc(1, sizeof *charset);
    uint8_t head[HEAD_BYTES];
    size_t len = 0;

    if (!charset) {
        cf_unpack_close(bytes);
        return cf_check(err, -ENOMEM);
    }
    charset->bytes = bytes;
    charset->given = encoding != NULL;
    int rc = cf_unpack_read(bytes, head, sizeof head, &len, err);
    cf_unpack_rewind(bytes);
    if (rc == 0 && !encoding)
        encoding = cf_charset_wide(head, len, guess);
    charset->undecided = guess && !encoding && !starts_with(head, len, UTF8_BOM, 3);
    if (rc == 0)
        rc = convert_from(charset, encoding ? encoding : "UTF-8", err);
    if (rc < 0) {
        cf_charset_close(charset);
        *out = NULL;
    }
    return rc;
}

static int fetch(cf_charset *charset, cf_buf *to, size_t want, cf_error *err)
{
    size_t got = 0;
    int rc = cf_check(err, cf_buf_reserve(to, want));

    if (rc == 0)
        rc = cf_unpack_read(charset->bytes, to->data + to->len, want, &got, err);
    to->len += got;
    charset->ended = got < want;
    return rc;
}

static bool is_ascii(const uint8_t *text, size_t len)
{
    uint64_t words[4] = {0}, any = 0;
    size_t at = 0;

    for (; len - at >= sizeof words; at += sizeof words) {
        memcpy(words, text + at, sizeof words);
        any |= words[0] | words[1] | words[2] | words[3];
    }
    for (; at < len; at++)
        any |= text[at];
    return !(any & 0x8080808080808080);
}

/* The length of the valid character beyond ASCII that the text starts with, or 0. */
static size_t wide_character(const uint8_t *text, size_t len)
{
    size_t size = len == 0 || text[0] < 0xc2 ? 0 : text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;

    return size && size <= len && cf_utf8_prefix(text, size) == size ? size : 0;
}

/* Where WESTERN text holds what can only be UTF-8, or `len`. The lead bytes left out are letters
 * that end words, such as ß and é, and form valid UTF-8 by chance before a closing quote. Those
 * count only when another character follows at once, as in Arabic, Korean or Thai. */
static size_t find_utf8(const uint8_t *text, size_t len)
{
    for (size_t at = 0; at < len; at++) {
        uint8_t lead = text[at];
        size_t size = wide_character(text + at, len - at);
        bool telling = lead <= 0xc5 || (lead >= 0xce && lead <= 0xd1) ||
                       (lead >= 0xe2 && lead <= 0xe7) || lead == 0xf0;
        if (size && (telling || wide_character(text + at + size, len - at - size)))
            return at;
    }
    return len;
}

static int convert_held(cf_charset *charset, cf_buf *out, cf_error *err)
{
    cf_buf *held = &charset->held;
    size_t usable = charset->western ? find_utf8(held->data, held->len) : held->len;
    size_t left = usable, start = out->len;
    char *from = (char *)held->data;
    int problem = E2BIG;

    while (problem == E2BIG) {
        if (cf_buf_reserve(out, 2 * left + 64) < 0)
            return cf_check(err, -ENOMEM);
        char *to = (char *)out->data + out->len;
        size_t room = out->cap - out->len;
        problem = iconv(charset->converter, &from, &left, &to, &room) == (size_t)-1 ? errno : 0;
        /* Some converters hold a letter back, in case an accent follows. */
        if (!problem && charset->ended && iconv(charset->converter, NULL, NULL, &to, &room))
            problem = errno;
        out->len = out->cap - room;
    }
    size_t valid = start + cf_utf8_prefix(out->data + start, out->len - start);
    charset->mixed = !problem && usable < held->len;
    charset->stuck =
        charset->mixed || problem == EILSEQ || (problem && charset->ended) || valid < out->len;
    out->len = valid;
    held->len -= usable - left;
    memmove(held->data, from, held->len);
    return 0;
}

/* Whether the bytes beyond ASCII lie as Western accents do: one or two among plain letters, and no
 * symbol inside a word. uchardet takes short Western text for almost any Latin encoding. */
static bool reads_as_western(const uint8_t *text, size_t len)
{
    size_t high = 0, odd = 0, run = 0;

    for (size_t i = 0; i < len; i++) {
        bool plain =
            text[i] < 0x80 ||
            strchr("\x84\x85\x91\x92\x93\x94\x96\x97\xa0\xab\xad\xb0\xb4\xb7\xbb", text[i]);
        bool symbol = !plain && text[i] < 0xc0 && !strchr("\x8a\x8c\x8e\x9a\x9c\x9e\xb5", text[i]);
        run = plain ? 0 : run + 1;
        high += text[i] >= 0x80;
        odd += run >= 3 ||
               (symbol && i && i + 1 < len && isalpha(text[i - 1]) && isalpha(text[i + 1]));
    }
    return 10 * odd <= high;
}

static int guess_legacy(cf_charset *charset, cf_error *err)
{
    cf_buf *held = &charset->held;
    int rc = charset->ended ? 0 : fetch(charset, held, EVIDENCE_BYTES, err);

    if (rc < 0)
        return rc;
    uchardet_t detector = uchardet_new();
    uchardet_handle_data(detector, (const char *)held->data, held->len);
    uchardet_data_end(detector);
    snprintf(charset->detected, sizeof charset->detected, "%s", uchardet_get_charset(detector));
    uchardet_delete(detector);
    /* These add nothing to WESTERN. */
    if (strstr("ASCII UTF-8 WINDOWS-1252 ISO-8859-15", charset->detected))
        charset->detected[0] = '\0';
    charset->western = !charset->detected[0] || reads_as_western(held->data, held->len);
    return convert_from(charset, charset->western ? WESTERN : charset->detected, err);
}

/* UTF-8 is read straight into the caller's buffer, and what proves not to be is taken back. */
static int read_utf8(cf_charset *charset, cf_buf *out, size_t want, cf_error *err)
{
    size_t start = out->len;
    int rc = cf_check(err, cf_buf_add(out, charset->held.data, charset->held.len));

    charset->held.len = 0;
    if (rc < 0 || (rc = fetch(charset, out, want, err)) < 0)
        return rc;
    const uint8_t *text = out->data + start;
    size_t len = out->len - start;
    if (charset->undecided && is_ascii(text, len))
        return 0;
    size_t valid = cf_utf8_prefix(text, len);
    bool bad = valid < len && (charset->ended || len - valid >= UTF8_MAX);
    bool legacy = bad && charset->undecided && find_utf8(text, valid) == valid;
    charset->undecided = charset->undecided && !bad && is_ascii(text, valid);
    charset->stuck = bad;
    if (legacy)
        valid = 0;
    out->len = start + valid;
    rc = cf_check(err, cf_buf_add(&charset->held, text + valid, len - valid));
    if (rc == 0 && legacy && (rc = guess_legacy(charset, err)) == 0)
        rc = convert_held(charset, out, err);
    return rc;
}

static int refuse(const cf_charset *charset, cf_error *err)
{
    if (charset->mixed)
        return cf_fail(err, -EILSEQ,
                       "the text is UTF-8 here but not earlier; save it in one encoding, or give "
                       "--encoding");
    return cf_fail(err, -EILSEQ,
                   "byte 0x%02X is not valid %s; save the text as UTF-8, or give its --encoding",
                   charset->held.len ? charset->held.data[0] : 0, charset->name);
}

int cf_charset_read(cf_charset *charset, cf_buf *out, size_t want, cf_error *err)
{
    size_t start = out->len;
    int rc = 0;

    while (rc == 0 && out->len == start) {
        if (charset->stuck)
            return refuse(charset, err);
        if (charset->ended)
            return 0;
        if (!charset->converter)
            rc = read_utf8(charset, out, want, err);
        else if ((rc = fetch(charset, &charset->held, want, err)) == 0)
            rc = convert_held(charset, out, err);
        if (rc == 0 && !charset->started &&
            starts_with(out->data + start, out->len - start, UTF8_BOM, 3)) {
            out->len -= 3;
            memmove(out->data + start, out->data + start + 3, out->len - start);
        }
        charset->started = true;
    }
    return rc < 0 ? rc : 1;
}

void cf_charset_rewind(cf_charset *charset)
{
    cf_unpack_rewind(charset->bytes);
    if (charset->converter)
        iconv(charset->converter, NULL, NULL, NULL, NULL);
    charset->held.len = 0;
    charset->started = charset->ended = charset->stuck = charset->mixed = false;
}

void cf_charset_report(const cf_charset *charset, cf_buf *report)
{
    bool rival = charset->western && charset->detected[0];

    cf_unpack_report(charset->bytes, report);
    if (charset->converter && !charset->given)
        cf_buf_printf(report, "guessed the encoding %s%s%s (--encoding overrides)\n", charset->name,
                      rival ? ", though it may be " : "", rival ? charset->detected : "");
}

void cf_charset_close(cf_charset *charset)
{
    if (!charset)
        return;
    if (charset->converter)
        iconv_close(charset->converter);
    cf_unpack_close(charset->bytes);
    cf_buf_free(&charset->held);
    free(charset);
}
