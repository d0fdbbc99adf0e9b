#include "codec/delta/cdc.h"

#include "codec/core/buf.h"
#include "codec/delta/gear.h"

#define CUT_WINDOW 64
#define SKETCH_WINDOW 32
/* Below this, finding a base costs more room than a delta saves. */
#define SKETCH_MIN 256

size_t cf_cdc_next(const uint8_t *bytes, size_t len)
{
    const uint64_t rare = UINT64_MAX / (CF_CDC_MEAN - CF_CDC_MIN);
    size_t end = CF_MIN(len, CF_CDC_MAX), at = CF_CDC_MIN - CUT_WINDOW;
    uint64_t hash = 0;

    if (end <= CF_CDC_MIN)
        return end;
    for (; at < CF_CDC_MIN; at++)
        hash = (hash << 1) + cf_gear[bytes[at]];
#pragma GCC unroll 4
    for (; at < end; at++) {
        if (hash < rare)
            return at;
        hash = (hash << 1) + cf_gear[bytes[at]];
    }
    return end;
}

/* Keeps the least distinct hashes, in order. */
static void admit(cf_sketch *sketch, uint64_t hash)
{
    unsigned place = 0;

    while (place < sketch->count && sketch->hashes[place] < hash)
        place++;
    if (place < sketch->count && sketch->hashes[place] == hash)
        return;
    if (sketch->count < CF_SKETCH_HASHES)
        sketch->count++;
    for (unsigned i = sketch->count - 1; i > place; i--)
        sketch->hashes[i] = sketch->hashes[i - 1];
    sketch->hashes[place] = hash;
}

cf_sketch cf_sketch_of(const uint8_t *bytes, size_t len)
{
    cf_sketch sketch = {0};
    uint64_t hash = 0, bar = UINT64_MAX;
    size_t at = 0;

    if (len < SKETCH_MIN)
        return sketch;
    for (; at < SKETCH_WINDOW; at++)
        hash = (hash << 2) + cf_gear[bytes[at]];
#pragma GCC unroll 4
    for (; at < len; at++) {
        hash = (hash << 2) + cf_gear[bytes[at]];
        if (__builtin_expect(hash < bar, 0)) {
            admit(&sketch, hash);
            if (sketch.count == CF_SKETCH_HASHES)
                bar = sketch.hashes[CF_SKETCH_HASHES - 1];
        }
    }
    return sketch;
}
