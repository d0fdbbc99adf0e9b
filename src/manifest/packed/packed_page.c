#include "src/manifest/packed/packed_page.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "src/base/batch.h"

#define ZSTD_LEVEL 5
#define COMPRESS_MIN 24 /* a shorter stream cannot pay for zstd's frame */
#define VARINT_MAX 10
/* A page ends soon after 128 KiB, but one row of a table may be large. */
#define STRINGS_MAX (2 * (size_t)CF_RECORD_MAX)

enum { ZEROS, PLAIN, STEPS };

typedef struct encoder {
    ZSTD_CCtx *zstd;
    size_t count;
    uint64_t values[CF_PACKED_PAGE_RECORDS];
    cf_buf stream, strings, frame, *out;
} encoder;

static size_t varint_bytes(uint64_t value)
{
    return 1 + (size_t)(63 - __builtin_clzll(value | 1)) / 7;
}

static void put_stream(encoder *e, const cf_buf *stream)
{
    size_t len = stream->len;

    e->out->failed |= stream->failed;
    if (len >= COMPRESS_MIN && cf_buf_reserve(&e->frame, len) == 0) {
        len = ZSTD_compressCCtx(e->zstd, e->frame.data, len - 1, stream->data, len, ZSTD_LEVEL);
        len = ZSTD_isError(len) ? stream->len : len;
    }
    cf_buf_varint(e->out, stream->len);
    cf_buf_sized(e->out, len < stream->len ? e->frame.data : stream->data, len);
}

/* The power of ten that divides all values, such as times in whole seconds. */
static uint64_t common_unit(const encoder *e)
{
    uint64_t unit = 1000000000;

    for (size_t i = 0; unit > 1 && i < e->count; i++)
        while (e->values[i] % unit != 0)
            unit /= 10;
    return unit;
}

static void put_numbers(encoder *e)
{
    uint64_t *values = e->values, any = 0, before = 0;
    size_t plain = 0, steps = 0;

    for (size_t i = 0; i < e->count; i++)
        any |= values[i];
    if (!any) {
        cf_buf_byte(e->out, ZEROS);
        return;
    }
    uint64_t unit = common_unit(e);
    for (size_t i = 0; i < e->count; before = values[i++]) {
        if (unit > 1)
            values[i] /= unit;
        plain += varint_bytes(values[i]);
        steps += varint_bytes(cf_zigzag(values[i] - before));
    }
    /* Values that repeat compress better as they are, so steps must be clearly shorter. */
    bool stepped = steps <= plain - plain / 4;
    cf_buf_clear(&e->stream);
    for (size_t i = 0; i < e->count; i++)
        cf_buf_varint(&e->stream,
                      stepped ? cf_zigzag(values[i] - (i ? values[i - 1] : 0)) : values[i]);
    cf_buf_byte(e->out, stepped ? STEPS : PLAIN);
    cf_buf_varint(e->out, unit);
    put_stream(e, &e->stream);
}

static size_t shared_prefix(cf_bytes a, cf_bytes b)
{
    size_t len = 0;

    while (len < a.left && len < b.left && a.at[len] == b.at[len])
        len++;
    return len;
}

/* Each string is what it shares with the one before, and the rest. */
static void put_strings(encoder *e, const cf_packed_record *records, bool keys)
{
    cf_bytes before = {0};

    cf_buf_clear(&e->strings);
    for (size_t i = 0; i < e->count; i++) {
        cf_bytes string = keys ? records[i].at.key : records[i].bytes;
        size_t shared = CF_MIN(shared_prefix(before, string), CF_PACKED_KEY_MAX);
        if (string.left > 0 || before.left > 0 || e->strings.len > 0) {
            for (size_t empty = e->strings.len ? 0 : 2 * i; empty > 0; empty--)
                cf_buf_byte(&e->strings, 0);
            cf_buf_varint(&e->strings, shared);
            cf_buf_sized(&e->strings, string.left ? string.at + shared : NULL,
                         string.left - shared);
        }
        before = string;
    }
    put_stream(e, &e->strings);
}

static unsigned width_of(const cf_packed_record *record, unsigned least)
{
    unsigned width = CF_PACKED_NUMBERS;

    while (width > least && record->numbers[width - 1] == 0)
        width--;
    return width;
}

int cf_packed_page_encode(const cf_packed_record *records, size_t count, cf_buf *out)
{
    encoder e = {.zstd = ZSTD_createCCtx(), .count = count, .out = out};
    unsigned width = 0;

    if (!e.zstd)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        width = width_of(&records[i], width);
        e.values[i] = records[i].at.serial;
    }
    cf_buf_clear(out);
    cf_buf_varint(out, count);
    cf_buf_varint(out, width);
    put_strings(&e, records, true);
    put_numbers(&e);
    for (unsigned column = 0; column < width; column++) {
        for (size_t i = 0; i < count; i++)
            e.values[i] = records[i].numbers[column];
        put_numbers(&e);
    }
    put_strings(&e, records, false);
    ZSTD_freeCCtx(e.zstd);
    cf_buf_free(&e.stream);
    cf_buf_free(&e.strings);
    cf_buf_free(&e.frame);
    return out->failed ? -ENOMEM : 0;
}

typedef struct decoder {
    ZSTD_DCtx *zstd;
    cf_bytes in;
    cf_buf stream;
    cf_packed_page *page;
} decoder;

static int get_stream(decoder *d, size_t most, cf_bytes *out)
{
    size_t len = cf_bytes_bounded(&d->in, most);

    *out = cf_bytes_sized(&d->in);
    if (d->in.failed || out->left == len)
        return d->in.failed ? -EBADMSG : 0;
    if (ZSTD_getFrameContentSize(out->at, out->left) != len)
        return -EBADMSG;
    if (cf_buf_reserve(&d->stream, len) < 0 || (!d->zstd && !(d->zstd = ZSTD_createDCtx())))
        return -ENOMEM;
    size_t got = ZSTD_decompressDCtx(d->zstd, d->stream.data, len, out->at, out->left);
    *out = cf_bytes_of(d->stream.data, len);
    if (ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation)
        return -ENOMEM;
    return got == len ? 0 : -EBADMSG;
}

static inline uint64_t next_varint(cf_bytes *in)
{
    if (in->left == 0 || *in->at >= 0x80)
        return cf_bytes_varint(in);
    in->left--;
    return *in->at++;
}

static int get_numbers(decoder *d, uint64_t **out)
{
    size_t count = d->page->count;
    uint64_t mode = cf_bytes_bounded(&d->in, STEPS), value = 0;
    cf_bytes stream;

    if (mode == ZEROS)
        return 0;
    uint64_t unit = cf_bytes_varint(&d->in);
    int rc = get_stream(d, count * VARINT_MAX, &stream);
    if (rc < 0)
        return rc;
    uint64_t *values = *out = malloc(count * sizeof *values);
    if (!values)
        return -ENOMEM;
    d->page->weight += count * sizeof *values;
    for (size_t i = 0; i < count; i++) {
        uint64_t read = next_varint(&stream);
        value = mode == STEPS ? value + cf_unzigzag(read) : read;
        values[i] = value * unit;
    }
    return stream.failed || stream.left > 0 ? -EBADMSG : 0;
}

/* Sets the ends, which says how much room the strings need. */
static int measure_strings(cf_bytes stream, size_t count, uint32_t *ends)
{
    size_t len = 0, end = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t shared = next_varint(&stream), rest = next_varint(&stream);
        if (shared > CF_MIN(len, CF_PACKED_KEY_MAX) || rest > stream.left)
            return -EBADMSG;
        stream.at += rest;
        stream.left -= rest;
        len = shared + rest;
        ends[i] = (uint32_t)(end += len);
    }
    return stream.failed || stream.left > 0 ? -EBADMSG : 0;
}

static int get_strings(decoder *d, cf_packed_strings *out)
{
    size_t count = d->page->count;
    cf_bytes stream;

    int rc = get_stream(d, STRINGS_MAX, &stream);
    if (rc < 0 || stream.left == 0)
        return rc;
    if (!(out->ends = malloc(count * sizeof *out->ends)))
        return -ENOMEM;
    if ((rc = measure_strings(stream, count, out->ends)) < 0)
        return rc;
    if (!(out->bytes = malloc(out->ends[count - 1] + 1)))
        return -ENOMEM;
    d->page->weight += count * sizeof *out->ends + out->ends[count - 1];
    for (size_t i = 0, before = 0, at = 0; i < count; before = at, at = out->ends[i++]) {
        size_t shared = next_varint(&stream), rest = next_varint(&stream);
        memcpy(out->bytes + at, out->bytes + before, shared);
        memcpy(out->bytes + at + shared, stream.at, rest);
        stream.at += rest;
        stream.left -= rest;
    }
    return 0;
}

static int get_page(decoder *d)
{
    cf_packed_page *page = d->page;

    page->count = cf_bytes_bounded(&d->in, CF_PACKED_PAGE_RECORDS);
    page->width = (unsigned)cf_bytes_bounded(&d->in, CF_PACKED_NUMBERS);
    int rc = page->count == 0 ? -EBADMSG : get_strings(d, &page->keys);
    if (rc == 0)
        rc = get_numbers(d, &page->serials);
    for (unsigned column = 0; rc == 0 && column < page->width; column++)
        rc = get_numbers(d, &page->numbers[column]);
    if (rc == 0)
        rc = get_strings(d, &page->bytes);
    return rc == 0 && (d->in.failed || d->in.left > 0) ? -EBADMSG : rc;
}

int cf_packed_page_decode(cf_bytes stored, cf_packed_page **out)
{
    decoder d = {.in = stored, .page = calloc(1, sizeof *d.page)};
    int rc = d.page ? get_page(&d) : -ENOMEM;

    ZSTD_freeDCtx(d.zstd);
    cf_buf_free(&d.stream);
    if (rc < 0)
        cf_packed_page_free(d.page);
    *out = rc < 0 ? NULL : d.page;
    return rc;
}

void cf_packed_page_free(void *object)
{
    cf_packed_page *page = object;

    if (!page)
        return;
    free(page->keys.ends);
    free(page->keys.bytes);
    free(page->bytes.ends);
    free(page->bytes.bytes);
    free(page->serials);
    for (unsigned column = 0; column < page->width; column++)
        free(page->numbers[column]);
    free(page);
}

void cf_packed_page_record(const cf_packed_page *page, size_t index, cf_packed_record *out)
{
    out->at = cf_packed_page_at(page, index);
    out->bytes = cf_packed_string(&page->bytes, index);
    out->removed = false;
    memset(out->numbers, 0, sizeof out->numbers);
    for (unsigned column = 0; column < page->width; column++)
        out->numbers[column] = page->numbers[column] ? page->numbers[column][index] : 0;
}

void cf_packed_value_encode(const cf_packed_record *record, cf_buf *out)
{
    unsigned width = width_of(record, 0);

    if (record->removed)
        return;
    cf_buf_varint(out, width);
    for (unsigned column = 0; column < width; column++)
        cf_buf_varint(out, record->numbers[column]);
    if (record->bytes.left > 0)
        cf_buf_add(out, record->bytes.at, record->bytes.left);
}

int cf_packed_value_decode(cf_bytes value, cf_packed_record *out)
{
    out->removed = value.left == 0;
    uint64_t width = out->removed ? 0 : cf_bytes_bounded(&value, CF_PACKED_NUMBERS);

    memset(out->numbers, 0, sizeof out->numbers);
    for (unsigned column = 0; column < width; column++)
        out->numbers[column] = next_varint(&value);
    out->bytes = value;
    return value.failed ? -EBADMSG : 0;
}
