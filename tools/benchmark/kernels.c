/* Times bit packing and unpacking of 128-bit values on each kernel, beside memcpy of the same
 * values, over buffers larger than the cache. Speeds are GiB of unpacked values a second of
 * processor time, the best of several rounds in which the three take turns. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "codec/core/buf.h"
#include "codec/kernel/bitpack.h"

enum { ROUNDS = 5, COUNT = 32 << 20 }; /* 512 MiB of values */

#define BYTES (COUNT * sizeof(cf_u128))
#define BASE ((cf_u128)(cf_i128)-12345)

typedef struct work {
    cf_u128 *values, *result;
    uint8_t *packed;
    unsigned width;
} work;

static void fill(const work *w)
{
    cf_u128 state = 1;

    for (size_t i = 0; i < COUNT; i++) {
        state = state * 0xda942042e4dd58b5U + 1;
        w->values[i] = BASE + (state >> (128 - w->width));
    }
}

static void copy(const work *w)
{
    memcpy(w->result, w->values, BYTES);
}

static void pack(const work *w)
{
    for (size_t i = 0; i < COUNT; i += CF_CHUNK)
        cf_bitpack_wide(w->values + i, CF_CHUNK, BASE, w->width, w->packed + i / 8 * w->width);
}

static void unpack(const work *w)
{
    size_t len = cf_bitpack_size(CF_CHUNK, w->width);

    for (size_t i = 0; i < COUNT; i += CF_CHUNK)
        cf_bitunpack_wide(w->packed + i / 8 * w->width, len, CF_CHUNK, BASE, w->width,
                          w->result + i);
}

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void keep_fastest(double *best, void (*step)(const work *), const work *w)
{
    double start = seconds();

    step(w);
    double speed = (double)BYTES / (1 << 30) / (seconds() - start);
    *best = CF_MAX(*best, speed);
}

/* Returns whether the values came back. */
static bool measure(const work *w, bool json)
{
    double packing = 0, unpacking = 0, copying = 0;

    for (int round = 0; round < ROUNDS; round++) {
        keep_fastest(&copying, copy, w);
        keep_fastest(&packing, pack, w);
        keep_fastest(&unpacking, unpack, w);
    }
    printf(json ? "{\"kernel\": \"%s\", \"width\": %u, \"pack\": %.2f, \"unpack\": %.2f, "
                  "\"memcpy\": %.2f, \"ratio\": %.2f}\n"
                : "%-9s %5u %11.1f %13.1f %13.1f %14.2f\n",
           cf_simd_name(), w->width, packing, unpacking, copying, unpacking / copying);
    memset(w->result, 0, BYTES);
    unpack(w);
    return memcmp(w->result, w->values, BYTES) == 0;
}

int main(int argc, char **argv)
{
    static const unsigned widths[] = {24, 40, 100, 128};
    bool json = argc == 2 && strcmp(argv[1], "--json") == 0;

    if (argc > 1 && !json) {
        fprintf(stderr, "usage: %s [--json]\n", argv[0]);
        return 2;
    }
    work w = {malloc(BYTES), malloc(BYTES), malloc(BYTES), 0};
    const char *problem = w.values && w.result && w.packed ? NULL : "out of memory";
    if (!json && !problem)
        puts("kernel    width  pack GiB/s  unpack GiB/s  memcpy GiB/s  unpack/memcpy");
    for (size_t i = 0; i < CF_COUNT(widths) && !problem; i++) {
        w.width = widths[i];
        fill(&w);
        for (cf_simd level = 0; level < CF_SIMD_LEVELS && cf_simd_use(level); level++)
            if (!measure(&w, json))
                problem = "unpacking gave other values than were packed";
    }
    if (problem)
        fprintf(stderr, "%s: %s\n", argv[0], problem);
    free(w.values);
    free(w.result);
    free(w.packed);
    return problem != NULL;
}
