#include "codec/delta/tensor.h"

#include <errno.h>
#include <string.h>

#define DETECT_MIN ((size_t)16 << 10)
#define SAMPLES ((size_t)1024)
#define LANES 8
#define SKETCH_SIGNS 24
#define HEADER_MAX ((uint64_t)100 << 20)

#define INLINE static inline __attribute__((always_inline))

static size_t width_of(uint64_t code)
{
    return code % 16;
}

static size_t lead_of(uint64_t code)
{
    return code / 16;
}

INLINE uint64_t load(const uint8_t *at, size_t width)
{
    uint64_t value = 0;

    memcpy(&value, at, width);
    return value;
}

uint64_t cf_tensor_header(cf_bytes head)
{
    if (head.left < 12)
        return 0;
    if (memcmp(head.at, "\x93NUMPY", 6) == 0)
        return head.at[6] == 1 ? 10 + load(head.at + 8, 2) : 12 + load(head.at + 8, 4);
    return head.at[8] == '{' && load(head.at, 8) < HEADER_MAX ? 8 + load(head.at, 8) : 0;
}

/* For each offset modulo 8: how many equally likely values would repeat as often as its bytes do.
 */
static void measure_variety(cf_bytes bytes, double variety[LANES])
{
    uint16_t counts[LANES][256] = {{0}};
    size_t stride = bytes.left / LANES / SAMPLES, repeats[LANES] = {0};

    /* An odd stride does not keep to one column of a matrix. */
    stride -= stride % 2 == 0;
    for (size_t i = 0; i < SAMPLES; i++)
        for (size_t lane = 0; lane < LANES; lane++)
            repeats[lane] += counts[lane][bytes.at[i * stride * LANES + lane]]++;
    for (size_t lane = 0; lane < LANES; lane++)
        variety[lane] = (double)(SAMPLES * (SAMPLES - 1)) / 2 / (double)repeats[lane];
}

static bool repeats_every(const double variety[LANES], size_t width)
{
    for (size_t lane = width; lane < LANES; lane++)
        if (variety[lane] > 1.5 * variety[lane - width] ||
            variety[lane - width] > 1.5 * variety[lane])
            return false;
    return true;
}

cf_tensor_code cf_tensor_detect(cf_bytes bytes)
{
    double variety[LANES], most = 0, steepest = 0;
    size_t width = 2, top = 0;

    if (bytes.left < DETECT_MIN)
        return 0;
    measure_variety(bytes, variety);
    while (!repeats_every(variety, width))
        width *= 2;
    /* A value's highest byte is the one that is much duller than the byte below it. */
    for (size_t lane = 0; lane < width; lane++) {
        double drop = variety[(lane + width - 1) % width] / variety[lane];
        most = CF_MAX(most, variety[lane]);
        top = drop > steepest ? lane : top;
        steepest = CF_MAX(steepest, drop);
    }
    if (most < 128 || steepest < 3)
        return 0;
    size_t lead = 3 * variety[width - 1] <= most && variety[0] >= 128 ? 0 : (top + 1) % width;
    return (cf_tensor_code)(width + 16 * lead);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* Small steps flip few signs. The last hash finds any piece of this shape, for when they do. */
cf_sketch cf_tensor_sketch(cf_tensor_code code, cf_bytes bytes, uint64_t place)
{
    size_t width = width_of(code), end = bytes.left - (bytes.left - lead_of(code)) % width;
    cf_sketch sketch = {.count = CF_SKETCH_HASHES};

    for (size_t i = 0; i < CF_SKETCH_HASHES; i++) {
        uint64_t hash = mix(mix(i + 1, width), place);
        for (size_t k = 0; i + 1 < CF_SKETCH_HASHES && k < SKETCH_SIGNS; k++)
            hash = mix(hash, bytes.at[end - 1 - (i * SKETCH_SIGNS + k) * 37 * width] >> 7);
        sketch.hashes[i] = hash;
    }
    return sketch;
}

INLINE uint64_t zigzag(uint64_t step, size_t width)
{
    uint64_t all = UINT64_MAX >> (64 - 8 * width);

    return (step << 1 ^ -(step >> (8 * width - 1) & 1)) & all;
}

/* The values of some bytes. Those from `faced` on lie against whole values of the base. */
typedef struct layout {
    size_t width, lead, count, faced;
    const uint8_t *base; /* of value `faced` */
} layout;

static layout lay_out(uint64_t code, cf_bytes base, size_t len)
{
    layout l = {.width = width_of(code), .lead = CF_MIN(lead_of(code), len)};
    size_t missing = len - l.lead - CF_MIN(base.left, len - l.lead);

    l.count = (len - l.lead) / l.width;
    l.faced = CF_MIN((missing + l.width - 1) / l.width, l.count);
    if (l.faced < l.count)
        l.base = base.at + base.left - (len - l.lead - l.faced * l.width);
    return l;
}

static unsigned bits_between(const uint8_t *a, const uint8_t *b, size_t width)
{
    uint64_t step = zigzag(load(a, width) - load(b, width), width);

    return step ? 64 - (unsigned)__builtin_clzll(step) : 0;
}

/* Holds the base against what a stranger would do, for which other values of the bytes stand. */
unsigned cf_tensor_gain(cf_tensor_code code, cf_bytes base, cf_bytes bytes)
{
    layout l = lay_out(code, base, bytes.left);
    const uint8_t *values = bytes.at + l.lead + l.faced * l.width;
    size_t count = l.count - l.faced, near = 0, far = 0;

    if (count < SAMPLES || l.faced > count)
        return 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t at = i * count / SAMPLES, other = (at + count / 3 + i * 7) % count;
        near += bits_between(values + at * l.width, l.base + at * l.width, l.width);
        far += bits_between(values + at * l.width, values + other * l.width, l.width);
    }
    return near + SAMPLES * l.width < far ? (unsigned)((far - near) / (8 * l.width)) : 0;
}

INLINE void split(layout l, size_t width, const uint8_t *restrict values, uint8_t *restrict out)
{
    for (size_t i = 0; i < l.faced; i++)
        for (size_t plane = 0; plane < width; plane++)
            out[plane * l.count + i] = values[i * width + plane];
    for (size_t i = l.faced; i < l.count; i++) {
        uint64_t step = zigzag(
            load(values + i * width, width) - load(l.base + (i - l.faced) * width, width), width);
#pragma GCC unroll 8
        for (size_t plane = 0; plane < width; plane++)
            out[plane * l.count + i] = (uint8_t)(step >> 8 * plane);
    }
}

INLINE void join(layout l, size_t width, const uint8_t *restrict planes, uint8_t *restrict values)
{
    for (size_t i = 0; i < l.faced; i++)
        for (size_t plane = 0; plane < width; plane++)
            values[i * width + plane] = planes[plane * l.count + i];
    for (size_t i = l.faced; i < l.count; i++) {
        uint64_t step = 0;
#pragma GCC unroll 8
        for (size_t plane = 0; plane < width; plane++)
            step |= (uint64_t)planes[plane * l.count + i] << 8 * plane;
        uint64_t value = load(l.base + (i - l.faced) * width, width) + cf_unzigzag(step);
        memcpy(values + i * width, &value, width);
    }
}

/* The planes come first, then the bytes before the first value, then those after the last. */
void cf_tensor_split(cf_tensor_code code, cf_bytes base, cf_bytes bytes, uint8_t *out)
{
    layout l = lay_out(code, base, bytes.left);
    size_t planes = l.count * l.width, end = planes + l.lead;

    if (l.width == 2)
        split(l, 2, bytes.at + l.lead, out);
    else if (l.width == 4)
        split(l, 4, bytes.at + l.lead, out);
    else
        split(l, 8, bytes.at + l.lead, out);
    memcpy(out + planes, bytes.at, l.lead);
    memcpy(out + end, bytes.at + end, bytes.left - end);
}

int cf_tensor_join(uint64_t code, cf_bytes base, cf_bytes planes, uint8_t *out)
{
    size_t width = width_of(code);

    if ((width != 2 && width != 4 && width != 8) || lead_of(code) >= width)
        return -EBADMSG;
    layout l = lay_out(code, base, planes.left);
    size_t end = l.count * width + l.lead;
    if (width == 2)
        join(l, 2, planes.at, out + l.lead);
    else if (width == 4)
        join(l, 4, planes.at, out + l.lead);
    else
        join(l, 8, planes.at, out + l.lead);
    memcpy(out, planes.at + l.count * width, l.lead);
    memcpy(out + end, planes.at + end, planes.left - end);
    return 0;
}
