#include "codec/kernel/bitpack.h"

#include <errno.h>
#include <string.h>

static void pack_stream(const uint64_t *values, size_t count, uint64_t base, unsigned width,
                        uint8_t *body)
{
    uint64_t word = 0;
    unsigned used = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t next = values[i] - base;
        word |= next << used;
        used += width;
        if (used >= 64) {
            memcpy(body, &word, 8);
            body += 8;
            used -= 64;
            word = next >> 1 >> (width - used - 1);
        }
    }
    memcpy(body, &word, (used + 7) / 8);
}

static void unpack_stream(const uint8_t *body, size_t count, uint64_t base, unsigned width,
                          uint64_t *values)
{
    uint64_t words[CF_CHUNK + 1], mask = UINT64_MAX >> (64 - width);
    size_t len = cf_bitpack_size(count, width);

    /* A padded copy lets the loop read whole words. */
    words[len / 8] = words[len / 8 + 1] = 0;
    memcpy(words, body, len);
    for (size_t i = 0, bit = 0; i < count; i++, bit += width) {
        cf_u128 pair = (cf_u128)words[bit / 64 + 1] << 64 | words[bit / 64];
        values[i] = base + ((uint64_t)(pair >> bit % 64) & mask);
    }
}

void cf_bitpack(const uint64_t *values, size_t count, uint64_t base, unsigned width, uint8_t *body)
{
    if (width == 0)
        return;
    if (count == CF_CHUNK)
        cf_kernels_in_use()->pack(values, base, width, body);
    else
        pack_stream(values, count, base, width, body);
}

void cf_bitpack_wide(const cf_u128 *values, size_t count, cf_u128 base, unsigned width,
                     uint8_t *body)
{
    uint64_t halves[CF_CHUNK];

    if (width == 128) {
        memcpy(body, values, count * 16);
    } else if (width > 64) {
        for (size_t i = 0; i < count; i++) {
            uint64_t low = (uint64_t)(values[i] - base);
            halves[i] = (uint64_t)((values[i] - base) >> 64);
            memcpy(body + i * 8, &low, 8);
        }
        cf_bitpack(halves, count, 0, width - 64, body + count * 8);
    } else {
        /* The high halves cannot change a difference that fits in the low ones. */
        cf_kernels_in_use()->load(values, 16, true, count, halves);
        cf_bitpack(halves, count, (uint64_t)base, width, body);
    }
}

static void unpack_any(const uint8_t *body, size_t count, uint64_t base, unsigned width,
                       uint64_t *values)
{
    if (width == 0)
        for (size_t i = 0; i < count; i++)
            values[i] = base;
    else if (count == CF_CHUNK)
        cf_kernels_in_use()->unpack(body, width, base, values);
    else
        unpack_stream(body, count, base, width, values);
}

int cf_bitunpack(const uint8_t *body, size_t len, size_t count, uint64_t base, unsigned width,
                 uint64_t *values)
{
    if (count > CF_CHUNK || width > 64 || len != cf_bitpack_size(count, width))
        return -EBADMSG;
    unpack_any(body, count, base, width, values);
    return 0;
}

static void unpack_stream_wide(const uint8_t *body, size_t count, cf_u128 base, unsigned width,
                               cf_u128 *values)
{
    uint64_t halves[CF_CHUNK];

    unpack_any(body, count, 0, width < 64 ? width : 64, halves);
    for (size_t i = 0; i < count; i++)
        values[i] = base + halves[i];
    if (width <= 64)
        return;
    unpack_any(body + count * 8, count, 0, width - 64, halves);
    for (size_t i = 0; i < count; i++)
        values[i] += (cf_u128)halves[i] << 64;
}

int cf_bitunpack_wide(const uint8_t *body, size_t len, size_t count, cf_u128 base, unsigned width,
                      cf_u128 *values)
{
    if (count > CF_CHUNK || width > 128 || len != cf_bitpack_size(count, width))
        return -EBADMSG;
    if (width == 128)
        memcpy(values, body, len);
    else if (count == CF_CHUNK && width > 0)
        cf_kernels_in_use()->unpack_wide(body, width, base, values);
    else
        unpack_stream_wide(body, count, base, width, values);
    return 0;
}
