/* The frame of a page: a checksum of all that follows, the type, the count of rows, and the
 * values. strips.c has that of a nested page. */
#include <errno.h>
#include <string.h>

#include "codec/page/bitmap.h"
#include "codec/page/strips.h"
#include "codec/page/values.h"

#define CHECKSUM_SIZE 4

typedef struct header {
    cf_page_info info;
    cf_values_head values;
    cf_bytes body;
} header;

const char *cf_page_encoding_name(uint8_t encoding)
{
    static const char *const names[CF_ENCODINGS] = {
        "constant", "packed",  "runs",  "dictionary", "delta",  "divisor",  "patched",
        "planes",   "halves",  "alp",   "rotated",    "bitmap", "plain",    "joined",
        "prefix",   "symbols", "nulls", "strips",     "bins",   "exponents"};

    return encoding < CF_ENCODINGS ? names[encoding] : "unknown";
}

bool cf_page_encoding_is_dictionary(uint8_t encoding)
{
    return encoding == CF_ENC_DICTIONARY;
}

static uint32_t checksum_of(const uint8_t *page, size_t len)
{
    return (uint32_t)cf_kernels_in_use()->hash(page + CHECKSUM_SIZE, len - CHECKSUM_SIZE);
}

static bool has_scale(uint8_t kind)
{
    return kind == CF_DECIMAL || kind == CF_DATE || cf_type_has_clock((cf_type){.kind = kind});
}

static void write_header(const cf_vector *vector, cf_buf *out)
{
    cf_buf_add(out, &(uint32_t){0}, CHECKSUM_SIZE);
    cf_buf_byte(out, vector->type.kind);
    if (vector->type.kind == CF_DECIMAL)
        cf_buf_byte(out, vector->type.precision);
    if (has_scale(vector->type.kind))
        cf_buf_byte(out, vector->type.scale);
    cf_buf_varint(out, vector->count);
}

int cf_page_encode(cf_page_coder *coder, const cf_vector *values, cf_buf *out, uint8_t *encoding)
{
    size_t start = out->len;

    if (values->count == 0 || values->count > CF_PAGE_ROWS || values->type.kind == CF_BLOB ||
        !cf_type_is_valid(values->type) ||
        (cf_type_is_valueless(values->type) && values->nulls != values->count))
        return -EINVAL;
    coder->kernels = cf_kernels_in_use();
    if (values->type.nested) {
        if (encoding)
            *encoding = CF_ENC_STRIPS;
        return cf_strips_encode(coder, values, out);
    }
    write_header(values, out);
    uint8_t chosen = cf_values_encode(coder, values, out);
    if (out->failed) {
        out->len = start;
        return -ENOMEM;
    }
    uint32_t checksum = checksum_of(out->data + start, out->len - start);
    memcpy(out->data + start, &checksum, CHECKSUM_SIZE);
    if (encoding)
        *encoding = chosen;
    return 0;
}

static bool read_header(const uint8_t *page, size_t len, header *head)
{
    cf_page_info *info = &head->info;
    cf_bytes *in = &head->body;
    uint32_t checksum;

    if (len <= CHECKSUM_SIZE)
        return false;
    memcpy(&checksum, page, CHECKSUM_SIZE);
    if (checksum != checksum_of(page, len))
        return false;
    *in = cf_bytes_of(page + CHECKSUM_SIZE, len - CHECKSUM_SIZE);
    info->type = (cf_type){.kind = cf_bytes_byte(in)};
    info->type.precision = info->type.kind == CF_DECIMAL ? cf_bytes_byte(in) : 0;
    info->type.scale = has_scale(info->type.kind) ? cf_bytes_byte(in) : 0;
    if (!cf_type_is_valid(info->type) || info->type.kind == CF_BLOB)
        return false;
    info->rows = (uint32_t)cf_bytes_bounded(in, CF_PAGE_ROWS);
    if (!cf_values_read_head(in, info->type, info->rows, &head->values))
        return false;
    info->bytes = head->values.bytes;
    info->encoding = *in->at;
    return true;
}

void cf_page_bind(uint8_t *page, size_t len, uint64_t number)
{
    for (size_t i = 0; i < CF_MIN(len, sizeof(uint32_t)); i++)
        page[i] ^= (uint8_t)(number >> 8 * i);
}

int cf_page_inspect(const uint8_t *page, size_t len, cf_page_info *info)
{
    cf_strips strips;
    header head;

    if (cf_strips_open(page, len, len, &strips) == 0)
        head.info = strips.info;
    else if (!read_header(page, len, &head))
        return -EBADMSG;
    *info = head.info;
    return 0;
}

static bool has_room(const cf_vector *out, const cf_page_info *info)
{
    size_t size = cf_type_width(info->type);

    return out->values && out->validity_cap >= (info->rows + 7) / 8 &&
           out->values_cap >= (size ? info->rows * size : info->bytes) &&
           (size || out->offsets_cap >= (info->rows + 1) * sizeof *out->offsets);
}

static int decode_strips(cf_page_coder *coder, const uint8_t *page, size_t len, cf_vector *out)
{
    cf_strips strips;
    int rc = cf_strips_open(page, len, len, &strips);

    cf_vector_reset(out, out->type);
    if (rc == 0 && !cf_type_equal(strips.info.type, out->type))
        rc = -EBADMSG;
    while (rc == 0 && cf_strips_next(&strips))
        rc = cf_strip_decode(coder, &strips, page + strips.offset, NULL, 0, out);
    if (rc < 0)
        cf_vector_reset(out, out->type);
    return rc;
}

int cf_page_decode(cf_page_coder *coder, const uint8_t *page, size_t len, cf_vector *out)
{
    header head;

    if (out->type.nested)
        return decode_strips(coder, page, len, out);
    if (!read_header(page, len, &head) || !cf_type_equal(head.info.type, out->type) ||
        !has_room(out, &head.info))
        return -EBADMSG;
    coder->kernels = cf_kernels_in_use();
    if (cf_values_decode(coder, &head.body, &head.values, out) && head.body.left == 0)
        return 0;
    out->count = out->nulls = 0;
    return -EBADMSG;
}

int cf_page_decode_coded(cf_page_coder *coder, const uint8_t *page, size_t len, uint32_t rows,
                         cf_vector *entries, uint16_t *codes)
{
    uint8_t validity[CF_PAGE_ROWS / 8 + CF_SLACK];
    cf_strings found;
    header head;

    if (!read_header(page, len, &head))
        return -EBADMSG;
    uint32_t nulls = head.values.nulls;
    if (head.info.rows != rows || nulls == rows || !cf_type_equal(head.info.type, entries->type) ||
        cf_type_width(entries->type) || !cf_stream_is(&head.body, CF_ENC_DICTIONARY))
        return 0;
    coder->kernels = cf_kernels_in_use();
    if (!cf_dictionary_decode(coder, &head.body, rows - nulls, &found))
        return -EBADMSG;
    for (uint32_t i = 0; i < rows - nulls; i++) {
        head.body.failed |= coder->codes[i] >= found.count;
        codes[i] = (uint16_t)coder->codes[i];
    }
    cf_vector all = {entries->type, (uint32_t)found.count, .values = found.bytes,
                     .offsets = found.offsets};
    cf_vector_reset(entries, all.type);
    if (cf_vector_append(entries, &all, 0, all.count) < 0 || cf_vector_push_nulls(entries, 1) < 0)
        return -ENOMEM;
    if ((nulls && cf_bitmap_decode(coder, &head.body, rows, validity) != (int)(rows - nulls)) ||
        head.body.failed || head.body.left)
        return -EBADMSG;
    for (uint32_t row = rows, present = rows - nulls; present < row; row--)
        codes[row - 1] = cf_bit_get(validity, row - 1) ? codes[--present] : (uint16_t)all.count;
    return 1;
}
