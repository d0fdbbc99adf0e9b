/* Decoders for Parquet's streams of integers, which give any number of them at a time.
 *
 * The input must be followed by CF_SLACK readable bytes. Functions return whether it is sound. */
#ifndef CF_PARQUET_READ_INTEGERS_H
#define CF_PARQUET_READ_INTEGERS_H
#include "codec/core/buf.h"

/* The most integers that one call may ask for. */
#define CF_PARQUET_STEP 2048

/* The hybrid of runs and bit packing, for levels, dictionary indices and bools. */
typedef struct cf_parquet_runs {
    cf_bytes in;
    unsigned width;        /* at most 32 */
    uint64_t left;         /* of the present run */
    uint32_t value;        /* that it repeats, unless it is packed */
    const uint8_t *packed; /* or NULL */
    uint64_t bit;
    bool high_first; /* the old BIT_PACKED encoding: one packed run, from each byte's top bit */
} cf_parquet_runs;

/* Both fail on an integer above `greatest`. Levels that equal it are added to *at_greatest. */
bool cf_parquet_indices(cf_parquet_runs *runs, size_t count, uint32_t greatest, uint32_t *out);
bool cf_parquet_levels(cf_parquet_runs *runs, size_t count, uint8_t greatest, uint8_t *out,
                       size_t *at_greatest);

/* DELTA_BINARY_PACKED. Sums wrap, so the low half of each is right for 32-bit values. */
typedef struct cf_parquet_deltas {
    cf_bytes in;
    uint64_t miniblocks, miniblock_size;
    uint64_t left; /* values in all */
    uint64_t last, least;
    bool started;
    const uint8_t *widths, *packed;
    uint64_t widths_left, packed_left, bit;
    unsigned width;
} cf_parquet_deltas;

/* Moves `in` past the whole stream, having checked that it is all there. */
bool cf_parquet_deltas_open(cf_parquet_deltas *deltas, cf_bytes *in);
bool cf_parquet_deltas_read(cf_parquet_deltas *deltas, size_t count, uint64_t *out);
#endif
