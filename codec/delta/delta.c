#include "codec/delta/delta.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define WINDOW 16
#define MATCH_MIN 4
#define MATCH_AMPLE 4096 /* no other candidate is worth trying */
#define CANDIDATES_MAX 16
#define RESUME_SPAN 32 /* how long after a copy to look for its continuation */
#define INSERT_MAX 127U
#define COPY_FLAG 0x80U
#define COPY_MAX 0xffffffU
#define COPY_DEFAULT 0x10000U
#define OFFSET_BYTES 4
#define LENGTH_BYTES 3

typedef struct match {
    size_t from, to, len; /* in the base, and in the target */
} match;

typedef struct encoder {
    cf_bytes base, target;
    /* The base's windows, counted from 1 and chained by the top bits of their hash. */
    uint32_t *buckets, *chain;
    unsigned shift;
    /* For each bucket, a bit for the next bits of each of its hashes. Most windows of new bytes end
     * here, at a branch that the processor foresees. */
    uint8_t *present;
    size_t done;      /* target bytes that instructions cover */
    size_t copied_to; /* where the last copy ended in the base */
    cf_buf *out;
} encoder;

/* Two products cost less than rolling a hash, even for a window at every byte. */
static uint32_t hash_window(const uint8_t *bytes)
{
    uint64_t words[WINDOW / sizeof(uint64_t)];

    memcpy(words, bytes, WINDOW);
    return (words[0] * 0x9e3779b97f4a7c15U + words[1] * 0xc2b2ae3d27d4eb4fU) >> 32;
}

static uint8_t presence_bit(const encoder *e, uint32_t hash)
{
    return (uint8_t)(1U << (hash >> (e->shift - 3) & 7));
}

static int index_base(encoder *e)
{
    size_t windows = e->base.left / WINDOW;
    unsigned bits = 4;

    while (((size_t)1 << bits) < 2 * windows)
        bits++;
    e->shift = 32 - bits;
    size_t buckets = (size_t)1 << bits;
    if (!(e->buckets = calloc(1, (buckets + windows + 1) * sizeof *e->buckets + buckets)))
        return -ENOMEM;
    e->chain = e->buckets + buckets;
    e->present = (uint8_t *)(e->chain + windows + 1);
    /* Backwards, so that a run of equal windows is met at its start, where it matches longest. */
    for (size_t window = windows; window > 0; window--) {
        uint32_t hash = hash_window(e->base.at + (window - 1) * WINDOW);
        e->chain[window] = e->buckets[hash >> e->shift];
        e->buckets[hash >> e->shift] = (uint32_t)window;
        e->present[hash >> e->shift] |= presence_bit(e, hash);
    }
    return 0;
}

static size_t common_prefix(const uint8_t *a, const uint8_t *b, size_t max)
{
    size_t len = 0;

    while (max - len >= 16 && memcmp(a + len, b + len, 16) == 0)
        len += 16;
    while (len < max && a[len] == b[len])
        len++;
    return len;
}

/* Grows a match both ways from a pair of positions, and keeps it if it is the longest. */
static inline void consider(const encoder *e, size_t from, size_t to, match *best)
{
    const uint8_t *base = e->base.at, *target = e->target.at;

    if (from + MATCH_MIN > e->base.left || memcmp(base + from, target + to, MATCH_MIN) != 0)
        return;
    size_t max = CF_MIN(e->base.left - from, e->target.left - to);
    match found = {from, to, common_prefix(base + from, target + to, max)};
    while (found.from > 0 && found.to > e->done && base[found.from - 1] == target[found.to - 1])
        found = (match){found.from - 1, found.to - 1, found.len + 1};
    if (found.len > best->len)
        *best = found;
}

/* Writes a copy instruction and returns its length. */
static size_t spell_copy(size_t from, size_t len, uint8_t *out)
{
    uint64_t fields = from | (uint64_t)len << (8 * OFFSET_BYTES);
    size_t used = 1;

    out[0] = COPY_FLAG;
    for (unsigned i = 0; i < OFFSET_BYTES + LENGTH_BYTES; i++, fields >>= 8) {
        if ((uint8_t)fields != 0) {
            out[0] |= 1U << i;
            out[used++] = (uint8_t)fields;
        }
    }
    return used;
}

static bool saves_room(match found)
{
    uint8_t instruction[1 + OFFSET_BYTES + LENGTH_BYTES];

    return found.len >= WINDOW ||
           (found.len > 0 && found.len > spell_copy(found.from, found.len, instruction));
}

/* Looks at every alignment of one window from `at`. Going on past a short match finds the long one
 * that the index, which has only aligned windows, shows a few bytes later. */
static match search(const encoder *e, size_t at)
{
    size_t size = e->target.left, end = CF_MIN(at + WINDOW, size - MATCH_MIN + 1);
    match best = {0};

    for (; at < end && best.len < MATCH_AMPLE; at++) {
        if (at - e->done < RESUME_SPAN && best.len == 0) {
            consider(e, e->copied_to + (at - e->done), at, &best); /* after a replacement */
            consider(e, e->copied_to, at, &best);                  /* after an insertion */
        }
        if (size - at < WINDOW)
            continue;
        uint32_t hash = hash_window(e->target.at + at);
        if (!(e->present[hash >> e->shift] & presence_bit(e, hash)))
            continue;
        uint32_t window = e->buckets[hash >> e->shift];
        for (unsigned n = 0; window && n < CANDIDATES_MAX && best.len < MATCH_AMPLE; n++) {
            consider(e, (size_t)(window - 1) * WINDOW, at, &best);
            window = e->chain[window];
        }
    }
    return best;
}

static void insert_until(encoder *e, size_t end)
{
    while (e->done < end) {
        size_t len = CF_MIN(end - e->done, INSERT_MAX);
        cf_buf_byte(e->out, (uint8_t)len);
        cf_buf_add(e->out, e->target.at + e->done, len);
        e->done += len;
    }
}

static void copy(encoder *e, match found)
{
    uint8_t instruction[1 + OFFSET_BYTES + LENGTH_BYTES];

    insert_until(e, found.to);
    e->done += found.len;
    e->copied_to = found.from + found.len;
    for (size_t from = found.from; from < e->copied_to; from += COPY_MAX) {
        size_t len = CF_MIN(e->copied_to - from, COPY_MAX);
        cf_buf_add(e->out, instruction, spell_copy(from, len, instruction));
    }
}

int cf_delta_encode(cf_bytes base, cf_bytes target, size_t limit, cf_buf *out)
{
    encoder e = {.base = base, .target = target, .out = out};
    size_t at = 0;

    if (base.left > UINT32_MAX)
        return -EOVERFLOW;
    if (index_base(&e) < 0)
        return -ENOMEM;
    cf_buf_clear(out);
    cf_buf_varint(out, base.left);
    cf_buf_varint(out, target.left);
    while (at + MATCH_MIN <= target.left && out->len <= limit) {
        match found = search(&e, at);
        if (saves_room(found)) {
            copy(&e, found);
            at = e.done;
        } else {
            /* Stride ever faster through new bytes: a match grows back over what was skipped. */
            at += WINDOW + (at - e.done) / 64;
        }
    }
    free(e.buckets);
    if (out->len + (target.left - e.done) > limit)
        return out->failed ? -ENOMEM : -E2BIG;
    insert_until(&e, target.left);
    if (out->failed)
        return -ENOMEM;
    return out->len > limit ? -E2BIG : 0;
}

/* Reads the bytes of a copy's field that `present` has a bit for. */
static size_t read_field(cf_bytes *delta, unsigned present, unsigned bytes)
{
    size_t value = 0;

    for (unsigned i = 0; i < bytes; i++)
        if (present & (1U << i))
            value |= (size_t)cf_bytes_byte(delta) << (8 * i);
    return value;
}

int cf_delta_apply(cf_bytes base, cf_bytes delta, uint8_t *out, size_t out_len)
{
    size_t done = 0;

    if (cf_bytes_varint(&delta) != base.left || cf_bytes_varint(&delta) != out_len || delta.failed)
        return -EBADMSG;
    while (delta.left > 0) {
        unsigned op = cf_bytes_byte(&delta);
        const uint8_t *source;
        size_t len = op;

        if (op & COPY_FLAG) {
            size_t from = read_field(&delta, op, OFFSET_BYTES);
            len = read_field(&delta, op >> OFFSET_BYTES, LENGTH_BYTES);
            len = len ? len : COPY_DEFAULT;
            if (from > base.left || len > base.left - from)
                return -EBADMSG;
            source = base.at + from;
        } else {
            source = cf_bytes_take(&delta, len);
        }
        if (delta.failed || len == 0 || len > out_len - done)
            return -EBADMSG;
        memcpy(out + done, source, len);
        done += len;
    }
    return done == out_len ? 0 : -EBADMSG;
}
