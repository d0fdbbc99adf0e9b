#include "src/format/parquet/read/integers.h"

#include <string.h>

#include "codec/core/type.h"
#include "src/format/parquet/thrift.h"

#define DELTA_BLOCK_MAX (1U << 16)

/* The bits from one on. At least 57 of them are right. */
static inline uint64_t bits_at(const uint8_t *packed, uint64_t bit)
{
    uint64_t word;

    memcpy(&word, packed + bit / 8, sizeof word);
    return word >> bit % 8;
}

static bool next_run(cf_parquet_runs *runs)
{
    uint64_t head = cf_bytes_bounded(&runs->in, UINT32_MAX);

    runs->left = head >> 1;
    runs->packed = NULL;
    if (head & 1) {
        /* Some writers leave out the padding of the last group. */
        size_t len = CF_MIN(runs->left * runs->width, runs->in.left);
        runs->packed = cf_bytes_take(&runs->in, len);
        runs->left = runs->width ? len * 8 / runs->width : runs->left * 8;
        runs->bit = 0;
    } else {
        size_t len = (runs->width + 7) / 8;
        const uint8_t *value = cf_bytes_take(&runs->in, len);
        runs->value = 0;
        if (value)
            memcpy(&runs->value, value, len);
    }
    return !runs->in.failed;
}

static inline __attribute__((always_inline)) void unpack_groups(const uint8_t *at, size_t groups,
                                                                unsigned width, uint32_t *out)
{
    for (; groups > 0; groups--, at += width, out += 8)
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++)
            out[i] = (uint32_t)(bits_at(at, (uint64_t)i * width) & ((UINT64_C(1) << width) - 1));
}

/* With a constant width, each shift and offset is a constant too. */
static void unpack_aligned(const uint8_t *at, size_t groups, unsigned width, uint32_t *out)
{
#define WIDTH(n)                                                                                   \
    case n:                                                                                        \
        unpack_groups(at, groups, n, out);                                                         \
        break
#define FOUR_WIDTHS(n)                                                                             \
    WIDTH(n);                                                                                      \
    WIDTH((n) + 1);                                                                                \
    WIDTH((n) + 2);                                                                                \
    WIDTH((n) + 3)
    switch (width) {
        FOUR_WIDTHS(1);
        FOUR_WIDTHS(5);
        FOUR_WIDTHS(9);
        FOUR_WIDTHS(13);
        FOUR_WIDTHS(17);
    default:
        unpack_groups(at, groups, width, out);
    }
}

static uint32_t unpack_one(cf_parquet_runs *runs)
{
    uint64_t bit = runs->bit, value = 0;

    runs->bit += runs->width;
    if (!runs->high_first)
        return (uint32_t)(bits_at(runs->packed, bit) & ((UINT64_C(1) << runs->width) - 1));
    for (; bit < runs->bit; bit++)
        value = value << 1 | (runs->packed[bit / 8] >> (7 - bit % 8) & 1U);
    return (uint32_t)value;
}

static void unpack(cf_parquet_runs *runs, size_t count, uint32_t *out)
{
    size_t done = 0;

    while (done < count && (runs->bit % 8 || runs->high_first))
        out[done++] = unpack_one(runs);
    size_t groups = (count - done) / 8;
    unpack_aligned(runs->packed + runs->bit / 8, groups, runs->width, out + done);
    runs->bit += groups * 8 * runs->width;
    for (done += groups * 8; done < count; done++)
        out[done] = unpack_one(runs);
}

/* How many of the next `count` lie in one run; 0 if the input is unsound. */
static size_t take_from_run(cf_parquet_runs *runs, size_t count)
{
    while (runs->left == 0)
        if (!next_run(runs))
            return 0;
    count = CF_MIN(count, runs->left);
    runs->left -= count;
    return count;
}

bool cf_parquet_indices(cf_parquet_runs *runs, size_t count, uint32_t greatest, uint32_t *out)
{
    uint32_t most = 0;

    for (size_t done = 0, take; done < count; done += take) {
        if (!(take = take_from_run(runs, count - done)))
            return false;
        if (runs->packed)
            unpack(runs, take, out + done);
        else
            for (size_t i = done; i < done + take; i++)
                out[i] = runs->value;
    }
    for (size_t i = 0; i < count; i++)
        most = CF_MAX(most, out[i]);
    return most <= greatest;
}

bool cf_parquet_levels(cf_parquet_runs *runs, size_t count, uint8_t greatest, uint8_t *out,
                       size_t *at_greatest)
{
    uint32_t wide[CF_PARQUET_STEP], most = 0;
    size_t equal = 0;

    for (size_t done = 0, take; done < count; done += take) {
        if (!(take = take_from_run(runs, count - done)))
            return false;
        if (!runs->packed) {
            memset(out + done, (int)runs->value, take);
            most = CF_MAX(most, runs->value);
            equal += runs->value == greatest ? take : 0;
            continue;
        }
        unpack(runs, take, wide);
        for (size_t i = 0; i < take; i++) {
            out[done + i] = (uint8_t)wide[i];
            most = CF_MAX(most, wide[i]);
            equal += wide[i] == greatest;
        }
    }
    *at_greatest += equal;
    return most <= greatest;
}

static bool next_miniblock(cf_parquet_deltas *deltas)
{
    if (deltas->widths_left == 0) {
        deltas->least = cf_unzigzag(cf_bytes_varint(&deltas->in));
        deltas->widths = cf_bytes_take(&deltas->in, deltas->miniblocks);
        deltas->widths_left = deltas->miniblocks;
    }
    if (deltas->in.failed)
        return false;
    deltas->widths_left--;
    deltas->width = *deltas->widths++;
    deltas->packed_left = CF_MIN(deltas->miniblock_size, deltas->left);
    deltas->bit = 0;
    size_t padded = deltas->miniblock_size / 8 * deltas->width;
    size_t used = (deltas->packed_left * deltas->width + 7) / 8;
    deltas->packed = cf_bytes_take(&deltas->in, CF_MAX(used, CF_MIN(padded, deltas->in.left)));
    return !deltas->in.failed && deltas->width <= 64;
}

bool cf_parquet_deltas_open(cf_parquet_deltas *deltas, cf_bytes *in)
{
    uint64_t block = cf_bytes_bounded(in, DELTA_BLOCK_MAX);

    *deltas = (cf_parquet_deltas){.miniblocks = cf_bytes_bounded(in, block)};
    deltas->left = cf_bytes_bounded(in, INT32_MAX);
    deltas->last = cf_unzigzag(cf_bytes_varint(in));
    if (in->failed || !deltas->miniblocks || block % (8 * deltas->miniblocks))
        return false;
    deltas->miniblock_size = block / deltas->miniblocks;
    deltas->in = *in;

    cf_parquet_deltas scout = *deltas;
    for (scout.left -= scout.left > 0; scout.left > 0; scout.left -= scout.packed_left)
        if (!next_miniblock(&scout))
            return false;
    *in = scout.in;
    return true;
}

static void add_deltas(cf_parquet_deltas *deltas, size_t count, uint64_t *out)
{
    unsigned width = deltas->width;
    uint64_t mask = (uint64_t)(((cf_u128)1 << width) - 1), least = deltas->least;
    uint64_t last = deltas->last, bit = deltas->bit;
    const uint8_t *packed = deltas->packed;

    for (size_t i = 0; i < count; i++, bit += width) {
        uint64_t delta = bits_at(packed, bit);
        if (width > 56)
            delta = (uint32_t)delta | bits_at(packed, bit + 32) << 32;
        out[i] = last += least + (delta & mask);
    }
    deltas->last = last;
    deltas->bit = bit;
}

bool cf_parquet_deltas_read(cf_parquet_deltas *deltas, size_t count, uint64_t *out)
{
    if (count > deltas->left)
        return false;
    for (size_t done = 0, take; done < count; done += take, deltas->left -= take) {
        if (!deltas->started) {
            deltas->started = true;
            out[0] = deltas->last;
            take = 1;
            continue;
        }
        if (deltas->packed_left == 0 && !next_miniblock(deltas))
            return false;
        take = CF_MIN(count - done, deltas->packed_left);
        add_deltas(deltas, take, out + done);
        deltas->packed_left -= take;
    }
    return true;
}
