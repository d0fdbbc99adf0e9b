/*     page:  checksum of the rest of the head, kind, 32-bit length of the head, type, rows,
 *            for each strip {rows, bytes of cells, length, checksum}; then the strips
 *     strip: each node of the type, parents first, in runs of up to CF_PAGE_ROWS values
 *
 * A nested node is stored as the int32 count of rows that each of its rows owns. */
#include "codec/page/strips.h"

#include <errno.h>
#include <string.h>

#include "codec/nested/cell.h"
#include "codec/page/values.h"

/* The bytes of cells at which a strip ends. Lists of numbers pack as well in small ones, and floats
 * decode fastest. Strings need more to find repeats, and fields of structs to pay for their
 * headers. */
#define INTEGER_STRIP (4U << 10)
#define FLOAT_STRIP (8U << 10)
#define LARGE_STRIP (256U << 10)
/* A coder gives back what one huge cell made it take. */
#define KEPT_BYTES (4U << 20)

static const cf_type counts_type = {.kind = CF_INT32};

static uint32_t checksum_of(const uint8_t *bytes, size_t len)
{
    return (uint32_t)cf_kernels_in_use()->hash(bytes, len);
}

static size_t strip_target(cf_type type)
{
    while (cf_type_is_list(type))
        type = cf_type_item(type);
    if (cf_type_width(type) == 0)
        return LARGE_STRIP;
    return cf_type_is_binary_float(type) ? FLOAT_STRIP : INTEGER_STRIP;
}

static void trim(cf_page_coder *coder, size_t bytes)
{
    if (bytes <= KEPT_BYTES)
        return;
    cf_shredded_free(&coder->shredded);
    cf_vector_free(&coder->run);
}

/* Makes coder->run a range of a node's rows. */
static int load_run(cf_page_coder *coder, const cf_vector *rows, uint32_t first, uint32_t count)
{
    cf_vector *run = &coder->run;

    cf_vector_reset(run, rows->type.nested ? counts_type : rows->type);
    if (!rows->type.nested)
        return cf_vector_append(run, rows, first, count);
    int rc = cf_vector_reserve(run, count, 0);
    for (uint32_t i = 0; rc == 0 && i < count; i++) {
        ((int32_t *)run->values)[i] = rows->offsets[first + i + 1] - rows->offsets[first + i];
        cf_vector_count_row(run, cf_vector_is_null(rows, first + i));
    }
    return rc;
}

static void encode_node(cf_page_coder *coder, const cf_shredded *node, cf_buf *out)
{
    const cf_vector *rows = &node->vector;

    for (uint32_t first = 0; first < rows->count && !out->failed; first += CF_PAGE_ROWS) {
        uint32_t count = CF_MIN(rows->count - first, CF_PAGE_ROWS);
        if (!rows->type.nested && count == rows->count)
            cf_values_encode(coder, rows, out);
        else if (load_run(coder, rows, first, count) == 0)
            cf_values_encode(coder, &coder->run, out);
        else
            out->failed = true;
    }
    for (uint32_t i = 0; rows->type.nested && i < rows->type.nested->count; i++)
        encode_node(coder, &node->children[i], out);
}

/* Appends a strip to `out`, and its entry to `list`. */
static void encode_strip(cf_page_coder *coder, const cf_vector *values, uint32_t first,
                         uint32_t count, cf_buf *list, cf_buf *out)
{
    size_t start = out->len,
           bytes = (size_t)(values->offsets[first + count] - values->offsets[first]);

    out->failed |= cf_shred_range(values, first, count, CF_SHRED_DENSE, &coder->shredded) < 0;
    if (!out->failed)
        encode_node(coder, &coder->shredded, out);
    trim(coder, bytes);
    if (out->failed)
        return;
    cf_buf_varint(list, count);
    cf_buf_varint(list, bytes);
    cf_buf_varint(list, out->len - start);
    cf_buf_add(list, &(uint32_t){checksum_of(out->data + start, out->len - start)}, 4);
}

int cf_strips_encode(cf_page_coder *coder, const cf_vector *values, cf_buf *out)
{
    size_t start = out->len, target = strip_target(values->type);
    cf_buf head = {0};

    cf_buf_add(&head, (uint8_t[CF_STRIPS_PREFIX]){[4] = values->type.kind}, CF_STRIPS_PREFIX);
    cf_type_encode((cf_type){.kind = values->type.kind, .nested = values->type.nested->bare},
                   &head);
    cf_buf_varint(&head, values->count);
    for (uint32_t first = 0, end = 0; first < values->count && !out->failed; first = end) {
        while (end < values->count &&
               (size_t)(values->offsets[end] - values->offsets[first]) < target)
            end++;
        encode_strip(coder, values, first, end - first, &head, out);
    }
    int rc = head.failed || out->failed ? -ENOMEM : cf_buf_reserve(out, head.len);
    if (rc == 0) {
        memcpy(head.data + 5, &(uint32_t){(uint32_t)head.len}, 4);
        memcpy(head.data, &(uint32_t){checksum_of(head.data + 4, head.len - 4)}, 4);
        memmove(out->data + start + head.len, out->data + start, out->len - start);
        memcpy(out->data + start, head.data, head.len);
    }
    out->len = rc == 0 ? out->len + head.len : start;
    cf_buf_free(&head);
    return rc;
}

size_t cf_strips_head_size(const uint8_t *page, size_t len)
{
    uint32_t size;

    if (len < CF_STRIPS_PREFIX || page[4] < CF_LIST)
        return 0;
    memcpy(&size, page + 5, sizeof size);
    return CF_MAX(size, CF_STRIPS_PREFIX);
}

bool cf_strips_next(cf_strips *strips)
{
    cf_bytes *list = &strips->list;

    strips->first += strips->rows;
    strips->offset += strips->len;
    if (list->left == 0)
        return false;
    strips->rows = (uint32_t)cf_bytes_bounded(list, strips->info.rows - strips->first);
    strips->bytes = cf_bytes_bounded(list, INT32_MAX);
    strips->len = cf_bytes_bounded(list, strips->page_len - strips->offset);
    const uint8_t *checksum = cf_bytes_take(list, sizeof strips->checksum);
    if (checksum)
        memcpy(&strips->checksum, checksum, sizeof strips->checksum);
    return !list->failed;
}

int cf_strips_open(const uint8_t *head, size_t head_len, size_t page_len, cf_strips *out)
{
    size_t size = cf_strips_head_size(head, head_len);
    uint32_t checksum;

    if (size == 0 || size > CF_MIN(head_len, page_len))
        return -EBADMSG;
    memcpy(&checksum, head, sizeof checksum);
    *out = (cf_strips){.info.encoding = CF_ENC_STRIPS,
                       .list = cf_bytes_of(head + CF_STRIPS_PREFIX, size - CF_STRIPS_PREFIX),
                       .page_len = page_len,
                       .offset = size};
    if (checksum != checksum_of(head + 4, size - 4) ||
        !cf_type_decode(&out->list, &out->info.type) || out->info.type.kind != head[4] ||
        (out->info.rows = (uint32_t)cf_bytes_bounded(&out->list, CF_PAGE_ROWS)) == 0)
        return -EBADMSG;
    cf_strips all = *out;
    while (cf_strips_next(&all))
        out->info.bytes += all.bytes;
    bool adds_up = all.first == all.info.rows && all.offset == page_len;
    return adds_up && !all.list.failed && out->info.bytes <= INT32_MAX ? 0 : -EBADMSG;
}

typedef struct decoder {
    cf_page_coder *coder;
    cf_bytes in;
    size_t budget; /* each item and each byte of a string takes a byte of the cells */
} decoder;

static int decode_run(decoder *with, cf_type type, uint32_t count, cf_vector *run)
{
    cf_values_head head;

    cf_vector_reset(run, type);
    if (!cf_values_read_head(&with->in, type, count, &head) || head.bytes > with->budget)
        return -EBADMSG;
    with->budget -= head.bytes;
    int rc = cf_vector_reserve(run, count, head.bytes);
    return rc < 0 || cf_values_decode(with->coder, &with->in, &head, run) ? rc : -EBADMSG;
}

static int add_counts(const cf_vector *counts, cf_shredded *node)
{
    cf_vector *rows = &node->vector;
    int rc = cf_vector_reserve(rows, (size_t)rows->count + counts->count, 0);

    if (rc == 0 && !rows->nulls && !counts->nulls) {
        int32_t *ends = rows->offsets + rows->count + 1;
        uint64_t total = (uint64_t)ends[-1];
        for (size_t i = 0, count = counts->count; i < count; i++)
            ends[i] = (int32_t)(total += ((const uint32_t *)counts->values)[i]);
        rows->count += counts->count;
        return total > INT32_MAX ? -E2BIG : 0;
    }
    for (uint32_t i = 0; rc == 0 && i < counts->count; i++)
        rc = cf_shredded_push(node, ((const uint32_t *)counts->values)[i],
                              cf_vector_is_null(counts, i));
    return rc;
}

static int decode_node(decoder *with, uint32_t total, cf_shredded *node)
{
    cf_vector *rows = &node->vector, *run = &with->coder->run;
    const cf_nested *nested = rows->type.nested;
    int rc = 0;

    if (!nested && total && total <= CF_PAGE_ROWS)
        return decode_run(with, rows->type, total, rows);
    while (rc == 0 && rows->count < total) {
        uint32_t count = CF_MIN(total - rows->count, CF_PAGE_ROWS);
        if ((rc = decode_run(with, nested ? counts_type : rows->type, count, run)) == 0)
            rc = nested ? add_counts(run, node) : cf_vector_append(rows, run, 0, count);
    }
    for (uint32_t i = 0; rc == 0 && nested && i < nested->count; i++) {
        uint32_t owned = (uint32_t)rows->offsets[total];
        if (owned > with->budget)
            return -EBADMSG;
        with->budget -= owned;
        rc = decode_node(with, owned, &node->children[i]);
    }
    return rc;
}

int cf_strip_decode(cf_page_coder *coder, const cf_strips *strips, const uint8_t *bytes,
                    const uint32_t *rows, uint32_t count, cf_vector *out)
{
    decoder with = {coder, cf_bytes_of(bytes, strips->len), strips->bytes};
    size_t before = cf_vector_bytes(out);

    if (checksum_of(bytes, strips->len) != strips->checksum)
        return -EBADMSG;
    coder->kernels = cf_kernels_in_use();
    int rc = cf_shredded_reset(&coder->shredded, strips->info.type);
    if (rc == 0 && (rc = decode_node(&with, strips->rows, &coder->shredded)) == 0)
        rc = cf_assemble_rows(&coder->shredded, rows, rows ? count : strips->rows, out);
    trim(coder, strips->bytes);
    if (rc == 0 && (with.in.failed || with.in.left ||
                    (!rows && cf_vector_bytes(out) - before != strips->bytes)))
        return -EBADMSG;
    return rc == 0 || rc == -ENOMEM ? rc : -EBADMSG;
}
