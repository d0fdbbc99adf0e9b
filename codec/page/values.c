#include "codec/page/values.h"

#include <string.h>

#include "codec/page/bitmap.h"

static void encode_fixed(cf_page_coder *coder, cf_type type, const void *values, size_t count,
                         cf_buf *out)
{
    size_t size = cf_type_width(type);
    bool is_float = cf_type_is_binary_float(type);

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

uint8_t cf_values_encode(cf_page_coder *coder, const cf_vector *values, cf_buf *out)
{
    cf_buf_varint(out, values->nulls);
    if (cf_type_width(values->type) == 0)
        cf_buf_varint(out, cf_vector_bytes(values));
    size_t stream = out->len;
    if (values->nulls == values->count)
        cf_buf_byte(out, CF_ENC_NULLS);
    else
        encode_body(coder, values, out);
    return out->failed ? 0 : out->data[stream];
}

bool cf_values_read_head(cf_bytes *in, cf_type type, uint32_t rows, cf_values_head *out)
{
    out->rows = rows;
    out->nulls = (uint32_t)cf_bytes_bounded(in, rows);
    bool all_null = out->nulls == rows;
    out->bytes = cf_type_width(type) ? 0 : cf_bytes_bounded(in, all_null ? 0 : INT32_MAX);
    return in->left && rows && (all_null || !cf_type_is_valueless(type)) && *in->at < CF_ENCODINGS;
}

static bool decode_fixed(cf_page_coder *coder, cf_bytes *in, cf_type type, size_t count,
                         void *values)
{
    size_t size = cf_type_width(type);
    uint64_t *words = size == 8 ? values : coder->words[0];

    if (type.kind == CF_BOOL)
        return cf_bools_decode(coder, in, count, values);
    if (type.kind == CF_FLOAT32 && cf_stream_is(in, CF_ENC_EXPONENTS))
        return cf_exponents_decode(coder, in, count, values);
    if (size == 16)
        return cf_wide_decode(coder, in, count, values);
    if (!(cf_type_is_binary_float(type) ? cf_floats_decode(coder, in, count, size, words)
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

bool cf_values_decode(cf_page_coder *coder, cf_bytes *in, const cf_values_head *head,
                      cf_vector *out)
{
    out->count = head->rows;
    out->nulls = head->nulls;
    if (decode_body(coder, in, head->bytes, out) && !in->failed)
        return true;
    out->count = out->nulls = 0;
    return false;
}
