/* The frame of a page: a checksum of all that follows, the type and the counts, a stream of the
 * values that are not null, and a bitmap of the rows that have one. */
#include <errno.h>
#include <string.h>

#include "codec/page/bitmap.h"

#define CHECKSUM_SIZE 4

typedef struct header {
    cf_page_info info;
    uint32_t nulls;
    cf_bytes body;
} header;

const char *cf_page_encoding_name(uint8_t encoding)
{
    static const char *const names[CF_ENCODINGS] = {
        "constant", "packed", "runs",   "dictionary", "delta",   "divisor",
        "patched",  "planes", "halves", "alp",        "rotated", "bitmap",
        "plain",    "joined", "prefix", "symbols",    "nulls"};

    return encoding < CF_ENCODINGS ? names[encoding] : "unknown";
}

static uint32_t checksum_of(const uint8_t *page, size_t len)
{
    return (uint32_t)cf_kernels_in_use()->hash(page + CHECKSUM_SIZE, len - CHECKSUM_SIZE);
}

static bool has_scale(uint8_t kind)
{
    return kind == CF_DECIMAL || (kind >= CF_DATE && kind <= CF_TIMESTAMPTZ);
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
    cf_buf_varint(out, vector->nulls);
    if (cf_type_width(vector->type) == 0)
        cf_buf_varint(out, cf_vector_bytes(vector));
}

static void encode_fixed(cf_page_coder *coder, cf_type type, const void *values, size_t count,
                         cf_buf *out)
{
    size_t size = cf_type_width(type);
    bool is_float = cf_type_is_float(type);

    if (type.kind == CF_BOOL) {
        cf_bools_encode(coder, values, count, out);
        return;
    }
    if (size < 8) {
        bool is_signed = !is_float && !cf_type_is_unsigned(type);
        coder->kernels->load(values, size, is_signed, count, coder->words[0]);
        values = coder->words[0];
    }
    if (size == 16)
        cf_wide_encode(coder, values, count, out);
    else if (is_float)
        cf_floats_encode(coder, values, count, size, out);
    else
        cf_ints_encode(coder, values, count, out);
}

static void encode_body(cf_page_coder *coder, const cf_vector *vector, cf_buf *out)
{
    size_t size = cf_type_width(vector->type), count = vector->count - vector->nulls;
    void *present = size ? vector->values : vector->offsets;

    if (vector->nulls) {
        cf_buf_clear(&coder->present);
        if (cf_buf_reserve(&coder->present, (count + 2) * (size ? size : 4)) < 0) {
            out->failed = true;
            return;
        }
        present = coder->present.data;
        cf_nulls_remove(vector, present);
    }
    if (size)
        encode_fixed(coder, vector->type, present, count, out);
    else
        cf_strings_encode(
            coder, (cf_strings){vector->values, present, count, cf_vector_bytes(vector)}, out);
    if (vector->nulls)
        cf_bitmap_encode(coder, vector->validity, vector->count, out);
}

int cf_page_encode(cf_page_coder *coder, const cf_vector *values, cf_buf *out, uint8_t *encoding)
{
    size_t start = out->len;

    if (values->count == 0 || values->count > CF_PAGE_ROWS || values->type.kind == CF_BLOB ||
        !cf_type_is_valid(values->type) ||
        (cf_type_is_valueless(values->type) && values->nulls != values->count))
        return -EINVAL;
    coder->kernels = cf_kernels_in_use();
    write_header(values, out);
    size_t body = out->len;
    if (values->nulls == values->count)
        cf_buf_byte(out, CF_ENC_NULLS);
    else
        encode_body(coder, values, out);
    if (out->failed) {
        out->len = start;
        return -ENOMEM;
    }
    uint32_t checksum = checksum_of(out->data + start, out->len - start);
    memcpy(out->data + start, &checksum, CHECKSUM_SIZE);
    if (encoding)
        *encoding = out->data[body];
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
    head->nulls = (uint32_t)cf_bytes_bounded(in, info->rows);
    bool all_null = head->nulls == info->rows;
    info->bytes = cf_type_width(info->type) ? 0 : cf_bytes_bounded(in, all_null ? 0 : INT32_MAX);
    if (in->left == 0 || info->rows == 0 || (cf_type_is_valueless(info->type) && !all_null))
        return false;
    info->encoding = *in->at;
    return info->encoding < CF_ENCODINGS;
}

void cf_page_bind(uint8_t *page, size_t len, uint64_t number)
{
    for (size_t i = 0; i < CF_MIN(len, sizeof(uint32_t)); i++)
        page[i] ^= (uint8_t)(number >> 8 * i);
}

int cf_page_inspect(const uint8_t *page, size_t len, cf_page_info *info)
{
    header head;

    if (!read_header(page, len, &head))
        return -EBADMSG;
    *info = head.info;
    return 0;
}

static bool decode_fixed(cf_page_coder *coder, cf_bytes *in, cf_type type, size_t count,
                         void *values)
{
    size_t size = cf_type_width(type);
    uint64_t *words = size == 8 ? values : coder->words[0];

    if (type.kind == CF_BOOL)
        return cf_bools_decode(coder, in, count, values);
    if (size == 16)
        return cf_wide_decode(coder, in, count, values);
    if (!(cf_type_is_float(type) ? cf_floats_decode(coder, in, count, size, words)
                                 : cf_ints_decode(coder, in, count, words)))
        return false;
    if (size < 8)
        coder->kernels->store(words, count, size, values);
    return true;
}

static void fill_with_nulls(cf_vector *out)
{
    size_t size = cf_type_width(out->type);

    memset(out->validity, 0, (out->count + 7) / 8);
    if (size)
        memset(out->values, 0, out->count * size);
    else
        memset(out->offsets, 0, (out->count + 1) * sizeof *out->offsets);
}

static bool decode_body(cf_page_coder *coder, cf_bytes *in, size_t bytes, cf_vector *out)
{
    size_t count = out->count - out->nulls;

    if (count == 0) {
        fill_with_nulls(out);
        return cf_stream_is(in, CF_ENC_NULLS);
    }
    cf_strings strings = {out->values, out->offsets, count, bytes};
    if (!(cf_type_width(out->type) ? decode_fixed(coder, in, out->type, count, out->values)
                                   : cf_strings_decode(coder, in, strings)))
        return false;
    if (out->nulls == 0)
        return true;
    if (cf_bitmap_decode(coder, in, out->count, out->validity) != (int)count)
        return false;
    cf_nulls_restore(out);
    return true;
}

static bool has_room(const cf_vector *out, const cf_page_info *info)
{
    size_t size = cf_type_width(info->type);

    return out->values && out->validity_cap >= (info->rows + 7) / 8 &&
           out->values_cap >= (size ? info->rows * size : info->bytes) &&
           (size || out->offsets_cap >= (info->rows + 1) * sizeof *out->offsets);
}

int cf_page_decode(cf_page_coder *coder, const uint8_t *page, size_t len, cf_vector *out)
{
    header head;

    if (!read_header(page, len, &head) || !cf_type_equal(head.info.type, out->type) ||
        !has_room(out, &head.info))
        return -EBADMSG;
    coder->kernels = cf_kernels_in_use();
    out->count = head.info.rows;
    out->nulls = head.nulls;
    if (decode_body(coder, &head.body, head.info.bytes, out) && !head.body.failed &&
        head.body.left == 0)
        return 0;
    out->count = out->nulls = 0;
    return -EBADMSG;
}
