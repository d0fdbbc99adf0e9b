#include "src/format/parquet/read/values.h"

#include <errno.h>
#include <string.h>

#include "codec/text/text.h"
#include "src/format/parquet/read/convert.h"
#include "src/format/parquet/read/footer.h"

/* The decoders return 0, -EBADMSG, -ENOMEM or -E2BIG. */
static int explain(int rc, cf_error *err)
{
    return rc == -EBADMSG ? cf_parquet_damaged(err, "a page's values are unreadable")
                          : cf_check(err, rc);
}

static bool find_longest(const cf_parquet_values *values, size_t *longest)
{
    cf_parquet_deltas prefixes = values->prefixes, suffixes = values->deltas;
    uint64_t heads[CF_PARQUET_STEP], tails[CF_PARQUET_STEP];

    while (prefixes.left > 0) {
        size_t count = CF_MIN(prefixes.left, CF_PARQUET_STEP);
        if (!cf_parquet_deltas_read(&prefixes, count, heads) ||
            !cf_parquet_deltas_read(&suffixes, count, tails))
            return false;
        for (size_t i = 0; i < count; i++)
            *longest = CF_MAX(*longest, (size_t)(uint32_t)heads[i] + (uint32_t)tails[i]);
    }
    return true;
}

/* Returns whether the encoding suits the leaf, and its streams are sound. */
static bool open_streams(cf_parquet_values *values, size_t count)
{
    cf_parquet_physical physical = values->leaf->physical;
    cf_bytes *in = &values->in;

    switch (values->encoding) {
    case CF_PQ_RLE_DICTIONARY:
        values->runs = (cf_parquet_runs){.width = cf_bytes_byte(in)};
        values->runs.in = *in;
        values->weight = values->longest;
        return values->runs.width <= 32;
    case CF_PQ_RLE:
        cf_bytes_take(in, sizeof(uint32_t));
        values->runs = (cf_parquet_runs){.in = *in, .width = 1};
        return physical == CF_PQ_BOOLEAN;
    case CF_PQ_DELTA_PACKED:
        return (physical == CF_PQ_INT32 || physical == CF_PQ_INT64) &&
               cf_parquet_deltas_open(&values->deltas, in);
    case CF_PQ_DELTA_LENGTHS:
        return physical == CF_PQ_BYTE_ARRAY && cf_parquet_deltas_open(&values->deltas, in);
    case CF_PQ_DELTA_BYTES:
        cf_buf_clear(&values->previous);
        return physical >= CF_PQ_BYTE_ARRAY && cf_parquet_deltas_open(&values->prefixes, in) &&
               cf_parquet_deltas_open(&values->deltas, in) && values->prefixes.left <= count &&
               find_longest(values, &values->weight);
    case CF_PQ_STREAM_SPLIT:
        return physical != CF_PQ_BOOLEAN && values->leaf->width &&
               in->left % values->leaf->width == 0;
    default:
        return true;
    }
}

int cf_parquet_values_begin(cf_parquet_values *values, int encoding, cf_bytes page, size_t count,
                            cf_error *err)
{
    if (encoding < 0 || encoding == 1 || encoding == CF_PQ_BIT_PACKED ||
        encoding > CF_PQ_STREAM_SPLIT)
        return cf_fail(err, -EINVAL, "encoding %d is not supported; save the file again without it",
                       encoding);
    values->encoding = encoding == CF_PQ_PLAIN_DICTIONARY ? CF_PQ_RLE_DICTIONARY : encoding;
    /* A page of nulls may have nothing at all where its values would be. */
    if (page.left == 0)
        values->encoding = CF_PQ_PLAIN;
    values->in = page;
    values->done = 0;
    values->weight = values->leaf->width ? values->leaf->width : page.left / CF_MAX(count, 1);
    return explain(open_streams(values, count) ? 0 : -EBADMSG, err);
}

static int read_plain_arrays(cf_bytes *in, size_t count, cf_vector *out)
{
    size_t used = cf_vector_bytes(out), len = 0;
    uint32_t size;

    for (size_t i = 0; i < count; i++, len += sizeof size + size) {
        if (in->left - len < sizeof size)
            return -EBADMSG;
        memcpy(&size, in->at + len, sizeof size);
        if (size > in->left - len - sizeof size)
            return -EBADMSG;
    }
    int rc = cf_vector_reserve(out, out->count + count, used + len - count * sizeof size);
    if (rc < 0)
        return rc;
    const uint8_t *at = cf_bytes_take(in, len);
    char *start = out->values, *to = start + used;
    int32_t *ends = out->offsets + out->count + 1;
    for (size_t i = 0; i < count; i++, at += sizeof size + size) {
        memcpy(&size, at, sizeof size);
        to = cf_text_copy(to, at + sizeof size, size);
        ends[i] = (int32_t)(to - start);
    }
    out->count += (uint32_t)count;
    return 0;
}

/* The lengths come first, and then all the bytes as a vector has them. */
static int read_joined_arrays(cf_parquet_values *values, size_t count, cf_vector *out)
{
    uint64_t lengths[CF_PARQUET_STEP];
    size_t used = cf_vector_bytes(out), len = 0;

    if (!cf_parquet_deltas_read(&values->deltas, count, lengths))
        return -EBADMSG;
    for (size_t i = 0; i < count; i++)
        len += (uint32_t)lengths[i];
    const uint8_t *bytes = cf_bytes_take(&values->in, len);
    int rc = bytes ? cf_vector_reserve(out, out->count + count, used + len) : -EBADMSG;
    if (rc < 0)
        return rc;
    memcpy((uint8_t *)out->values + used, bytes, len);
    for (size_t i = 0; i < count; i++)
        out->offsets[++out->count] = (int32_t)(used += (uint32_t)lengths[i]);
    return 0;
}

/* Each shares its first bytes with the one before. */
static int read_prefixed_arrays(cf_parquet_values *values, size_t count, cf_vector *out)
{
    uint64_t lengths[CF_PARQUET_STEP], shared[CF_PARQUET_STEP];
    cf_buf *previous = &values->previous;
    int rc = 0;

    if (!cf_parquet_deltas_read(&values->deltas, count, lengths) ||
        !cf_parquet_deltas_read(&values->prefixes, count, shared))
        return -EBADMSG;
    for (size_t i = 0; rc == 0 && i < count; i++) {
        const uint8_t *suffix = cf_bytes_take(&values->in, (uint32_t)lengths[i]);
        if (!suffix || (uint32_t)shared[i] > previous->len)
            return -EBADMSG;
        previous->len = (uint32_t)shared[i];
        if ((rc = cf_buf_add(previous, suffix, (uint32_t)lengths[i])) == 0)
            rc = cf_vector_push(out, previous->data, previous->len);
    }
    return rc;
}

static int decode_arrays(cf_parquet_values *values, size_t count, cf_vector *out)
{
    if (values->encoding == CF_PQ_PLAIN)
        return read_plain_arrays(&values->in, count, out);
    return values->encoding == CF_PQ_DELTA_LENGTHS ? read_joined_arrays(values, count, out)
                                                   : read_prefixed_arrays(values, count, out);
}

static int read_arrays(cf_parquet_values *values, size_t count, cf_vector *out, cf_error *err)
{
    const cf_parquet_node *leaf = values->leaf;
    bool direct = !leaf->width && (out->type.kind == CF_STRING || out->type.kind == CF_BINARY);
    cf_vector *arrays = direct ? out : &values->arrays;

    cf_vector_reset(&values->arrays, (cf_type){.kind = CF_BINARY});
    int rc = explain(decode_arrays(values, count, arrays), err);
    for (uint32_t i = 0; rc == 0 && !direct && i < count; i++) {
        size_t len;
        const uint8_t *bytes = cf_vector_at(arrays, i, &len);
        if (leaf->width && len != leaf->width)
            rc = explain(-EBADMSG, err);
        else if (out->type.kind == CF_DECIMAL)
            rc = cf_parquet_convert_decimal(bytes, len, out, err);
        else
            rc = cf_parquet_convert(leaf, bytes, 1, out, err);
    }
    return rc;
}

/* Decodes physical values that do not lie in the page as they are. */
static bool decode_fixed(cf_parquet_values *values, size_t count, uint8_t *to)
{
    size_t width = values->leaf->width, trues = 0;
    const uint8_t *page = values->in.at;

    if (values->encoding == CF_PQ_RLE)
        return cf_parquet_levels(&values->runs, count, 1, to, &trues);
    if (values->encoding == CF_PQ_DELTA_PACKED) {
        if (!cf_parquet_deltas_read(&values->deltas, count, (uint64_t *)to))
            return false;
        for (size_t i = 1; width == 4 && i < count; i++)
            memcpy(to + 4 * i, to + 8 * i, 4);
        return true;
    }
    bool bits = values->encoding == CF_PQ_PLAIN;
    size_t total = bits ? values->in.left * 8 : values->in.left / width;
    if (values->done + count > total)
        return false;
    for (size_t i = 0; bits && i < count; i++)
        to[i] = cf_bit_get(page, values->done + i);
    for (size_t byte = 0; !bits && byte < width; byte++)
        for (size_t i = 0; i < count; i++)
            to[i * width + byte] = page[byte * total + values->done + i];
    return true;
}

static int read_fixed(cf_parquet_values *values, size_t count, cf_vector *out, cf_error *err)
{
    const cf_parquet_node *leaf = values->leaf;
    const uint8_t *fixed = NULL;

    if (values->encoding == CF_PQ_PLAIN && leaf->physical != CF_PQ_BOOLEAN) {
        fixed = cf_bytes_take(&values->in, count * leaf->width);
    } else if (leaf->width <= sizeof(uint64_t) || count * leaf->width <= values->in.left) {
        if (cf_buf_reserve(&values->fixed, count * CF_MAX(leaf->width, sizeof(uint64_t))) < 0)
            return cf_check(err, -ENOMEM);
        fixed = decode_fixed(values, count, values->fixed.data) ? values->fixed.data : NULL;
    }
    return fixed ? cf_parquet_convert(leaf, fixed, count, out, err) : explain(-EBADMSG, err);
}

static int read_indexed(cf_parquet_values *values, size_t count, cf_vector *out)
{
    const cf_vector *dictionary = &values->dictionary;
    uint32_t indices[CF_PARQUET_STEP];

    if (!dictionary->count ||
        !cf_parquet_indices(&values->runs, count, dictionary->count - 1, indices))
        return -EBADMSG;
    return cf_vector_gather(out, dictionary, indices, (uint32_t)count);
}

int cf_parquet_values_read(cf_parquet_values *values, size_t count, cf_vector *out, cf_error *err)
{
    uint32_t first = out->count;

    if (count == 0)
        return 0;
    if (values->encoding == CF_PQ_RLE_DICTIONARY)
        return explain(read_indexed(values, count, out), err);
    bool arrays = !values->leaf->width || values->encoding == CF_PQ_DELTA_BYTES;
    int rc = arrays ? read_arrays(values, count, out, err) : read_fixed(values, count, out, err);
    values->done += count;
    return rc == 0 && out->type.kind == CF_STRING ? cf_parquet_check_strings(out, first, err) : rc;
}

int cf_parquet_values_define(cf_parquet_values *values, cf_bytes page, size_t count, cf_error *err)
{
    cf_vector *dictionary = &values->dictionary;
    int rc = cf_parquet_values_begin(values, CF_PQ_PLAIN, page, count, err);

    cf_vector_reset(dictionary, values->leaf->type);
    while (rc == 0 && dictionary->count < count)
        rc = cf_parquet_values_read(values, CF_MIN(count - dictionary->count, CF_PARQUET_STEP),
                                    dictionary, err);
    size_t width = values->longest = cf_type_width(dictionary->type);
    for (uint32_t i = 0; rc == 0 && !width && i < dictionary->count; i++)
        values->longest =
            CF_MAX(values->longest, (size_t)(dictionary->offsets[i + 1] - dictionary->offsets[i]));
    return rc;
}

void cf_parquet_values_free(cf_parquet_values *values)
{
    cf_buf_free(&values->previous);
    cf_buf_free(&values->fixed);
    cf_vector_free(&values->arrays);
    cf_vector_free(&values->dictionary);
}
