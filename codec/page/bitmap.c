#include "codec/page/bitmap.h"

#include <string.h>

#define LOW_BITS 0x0101010101010101U

void cf_bitmap_encode(cf_page_coder *coder, const uint8_t *bits, size_t count, cf_buf *out)
{
    uint64_t *bytes = coder->words[0];
    size_t len = (count + 7) / 8;

    coder->kernels->load(bits, 1, false, len, bytes);
    bytes[len - 1] &= 0xffU >> (len * 8 - count);
    cf_ints_encode(coder, bytes, len, out);
}

int cf_bitmap_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint8_t *bits)
{
    uint64_t *bytes = coder->words[0];
    size_t len = (count + 7) / 8;
    int set = 0;

    if (!cf_ints_decode(coder, in, len, bytes) || bytes[len - 1] >> (8 - (len * 8 - count)))
        return -1;
    coder->kernels->store(bytes, len, 1, bits);
    memset(bits + len, 0, 7);
    for (size_t i = 0; i < len; i += 8) {
        uint64_t word;
        memcpy(&word, bits + i, 8);
        set += __builtin_popcountll(word);
    }
    return set;
}

void cf_bools_encode(cf_page_coder *coder, const uint8_t *values, size_t count, cf_buf *out)
{
    uint8_t bits[CF_PAGE_ROWS / 8];

    if (memcmp(values, values + 1, count - 1) == 0) {
        cf_buf_byte(out, CF_ENC_CONSTANT);
        cf_signed_write(out, values[0]);
        return;
    }
    for (size_t i = 0; i < count; i += 8) {
        uint64_t eight;
        memcpy(&eight, values + i, 8);
        /* The product gathers the lowest bit of each byte in the top byte. */
        bits[i / 8] = (uint8_t)((eight & LOW_BITS) * 0x0102040810204080U >> 56);
    }
    cf_buf_byte(out, CF_ENC_BITMAP);
    cf_bitmap_encode(coder, bits, count, out);
}

bool cf_bools_decode(cf_page_coder *coder, cf_bytes *in, size_t count, uint8_t *values)
{
    uint8_t bits[CF_PAGE_ROWS / 8 + CF_SLACK];

    if (cf_stream_is(in, CF_ENC_CONSTANT)) {
        uint64_t value = cf_signed_read(in);
        memset(values, value == 1, count);
        return value <= 1;
    }
    if (!cf_stream_is(in, CF_ENC_BITMAP) || cf_bitmap_decode(coder, in, count, bits) < 0)
        return false;
    for (size_t i = 0; i < count; i += 8) {
        /* Byte k keeps bit k, and the sum carries any set bit to the top of its byte. */
        uint64_t eight = bits[i / 8] * LOW_BITS & 0x8040201008040201U;
        eight = (eight + 0x7f * LOW_BITS) >> 7 & LOW_BITS;
        memcpy(values + i, &eight, 8);
    }
    return true;
}

#define INLINE static inline __attribute__((always_inline))

INLINE void compact(const cf_vector *vector, const uint8_t *from, uint8_t *to, size_t size)
{
    const uint8_t *validity = vector->validity;

    for (size_t row = 0, rows = vector->count; row < rows; row++) {
        memcpy(to, from + row * size, size);
        to += cf_bit_get(validity, row) * size;
    }
}

void cf_nulls_remove(const cf_vector *vector, void *present)
{
    switch (cf_type_width(vector->type)) {
    case 0:
        *(int32_t *)present = 0;
        compact(vector, (const uint8_t *)(vector->offsets + 1), (uint8_t *)present + 4, 4);
        break;
    case 1:
        compact(vector, vector->values, present, 1);
        break;
    case 2:
        compact(vector, vector->values, present, 2);
        break;
    case 4:
        compact(vector, vector->values, present, 4);
        break;
    case 8:
        compact(vector, vector->values, present, 8);
        break;
    default:
        compact(vector, vector->values, present, 16);
    }
}

/* Works from the last row back, so that no value is overwritten before it has moved, and stops
 * at the first null, before which all are in place. */
INLINE void spread(cf_vector *vector, size_t size)
{
    static const uint8_t zero[16];
    const uint8_t *validity = vector->validity;
    uint8_t *values = vector->values;

    for (size_t row = vector->count, left = row - vector->nulls; row > left;) {
        if (row % 8 == 0 && validity[row / 8 - 1] == 0xff) {
            uint8_t eight[8 * 16];
            row -= 8;
            left -= 8;
            memcpy(eight, values + left * size, 8 * size);
            memcpy(values + row * size, eight, 8 * size);
            continue;
        }
        bool valid = cf_bit_get(validity, --row);
        left -= valid;
        memcpy(values + row * size, valid ? values + left * size : zero, size);
    }
}

static void spread_offsets(cf_vector *vector)
{
    const uint8_t *validity = vector->validity;
    int32_t *offsets = vector->offsets;

    for (size_t row = vector->count, left = row - vector->nulls; row > left; row--) {
        offsets[row] = offsets[left];
        left -= cf_bit_get(validity, row - 1);
    }
}

void cf_nulls_restore(cf_vector *vector)
{
    switch (cf_type_width(vector->type)) {
    case 0:
        spread_offsets(vector);
        break;
    case 1:
        spread(vector, 1);
        break;
    case 2:
        spread(vector, 2);
        break;
    case 4:
        spread(vector, 4);
        break;
    case 8:
        spread(vector, 8);
        break;
    default:
        spread(vector, 16);
    }
}
