#include "src/format/csv/structural.h"

#include <errno.h>
#include <string.h>

#include "codec/core/simd.h"
#include "codec/text/digits.h"
#if CF_SIMD_X86
#include <immintrin.h>
#endif

/* A bit for each byte of a stride that equals the given one. */
typedef uint64_t match_fn(const uint8_t *text, char byte);
/* Lists the places of the bits, from `base` on, and perhaps junk after them. */
typedef void places_fn(uint32_t *out, uint64_t bits, uint32_t base);

CF_INLINE uint64_t match_portable(const uint8_t *text, char byte)
{
    const uint64_t ones = 0x0101010101010101, low = 0x7f * ones;
    uint64_t bits = 0;

    for (unsigned i = 0; i < CF_STRUCTURAL_STRIDE; i += 8) {
        uint64_t word;
        memcpy(&word, text + i, sizeof word);
        word ^= (uint8_t)byte * ones;
        uint64_t zeros = ~(((word & low) + low) | word | low);
        bits |= (zeros * 0x0002040810204081 >> 56) << i;
    }
    return bits;
}

/* Sets each bit that has an odd number of bits at or below it. */
CF_INLINE uint64_t running_parity(uint64_t bits)
{
    bits ^= bits << 1;
    bits ^= bits << 2;
    bits ^= bits << 4;
    bits ^= bits << 8;
    bits ^= bits << 16;
    return bits ^ bits << 32;
}

/* Returns the separators that count. `returns` may follow a closing quote too. */
CF_INLINE uint64_t unquoted(cf_structural *structural, uint64_t quotes, uint64_t separators,
                            uint64_t returns)
{
    uint64_t starts = separators << 1 | !structural->mid_cell, inside, closing, reopens;

    /* Parity is right up to the first quote that opens in mid-cell, so drop those in turn. */
    for (;;) {
        inside = running_parity(quotes) ^ structural->inside;
        closing = quotes & ~inside;
        reopens = closing << 1 | structural->closed;
        uint64_t plain = quotes & inside & ~(starts | reopens);
        if (!plain)
            break;
        quotes ^= plain & -plain;
    }
    uint64_t stray = reopens & ~(separators | returns | quotes);
    structural->inside = 0 - (inside >> 63);
    structural->closed = closing >> 63;
    structural->mid_cell = !(separators >> 63);
    structural->stray = stray != 0;
    return separators & ~inside & ((stray & -stray) - 1);
}

/* Writing a fixed number, of which some are junk, spares the branches that a count would cost. */
CF_INLINE void put_places(uint32_t *out, uint64_t bits, uint32_t base)
{
    do {
#pragma GCC unroll 10
        for (unsigned i = 0; i < 10; i++, bits &= bits - 1)
            *out++ = base + (uint32_t)__builtin_ctzll(bits | 1ULL << 63);
    } while (bits);
}

/* The same for the rank of each of `bits` among `all`. */
CF_INLINE void put_ranks(uint32_t *out, uint64_t bits, uint64_t all, uint32_t base)
{
    do {
#pragma GCC unroll 2
        for (unsigned i = 0; i < 2; i++, bits &= bits - 1)
            *out++ = base + (uint32_t)__builtin_popcountll(all & ((bits & -bits) - 1));
    } while (bits);
}

CF_INLINE void scan(cf_structural *state, cf_grid *grid, size_t to, cf_buf *breaks, match_fn *match,
                    places_fn *places)
{
    const cf_syntax syntax = grid->syntax;
    const uint64_t quoting = syntax.quote == CF_NO_MARK ? 0 : UINT64_MAX;
    const uint64_t lone_returns = syntax.escapes == CF_DOUBLED ? UINT64_MAX : 0;
    uint32_t *ends = (uint32_t *)grid->ends.data;
    uint32_t *next_break = (uint32_t *)(breaks->data + breaks->len);
    uint32_t count = (uint32_t)(grid->ends.len / sizeof *ends);
    cf_structural structural = *state;

    for (size_t at = structural.scanned; at < to && !structural.stray; at += CF_STRUCTURAL_STRIDE) {
        const uint8_t *text = grid->text.data + at;
        uint64_t valid = to - at < CF_STRUCTURAL_STRIDE ? (1ULL << (to - at)) - 1 : UINT64_MAX;
        uint64_t returns = match(text, '\r'), line_ends = match(text, '\n');
        if (returns)
            line_ends |= returns & lone_returns & ~match(text + 1, '\n');
        line_ends &= valid;
        uint64_t separators = (match(text, syntax.delimiter) & valid) | line_ends;
        separators =
            unquoted(&structural, match(text, syntax.quote) & quoting & valid, separators, returns);
        structural.lines += (unsigned)__builtin_popcountll(line_ends);
        line_ends &= separators;
        places(ends + count, separators, (uint32_t)at);
        put_ranks(next_break, line_ends, separators, count);
        count += (uint32_t)__builtin_popcountll(separators);
        next_break += __builtin_popcountll(line_ends);
    }
    structural.scanned = to;
    *state = structural;
    grid->ends.len = count * sizeof *ends;
    breaks->len = (size_t)((uint8_t *)next_break - breaks->data);
}

static void scan_portable(cf_structural *structural, cf_grid *grid, size_t to, cf_buf *breaks)
{
    scan(structural, grid, to, breaks, match_portable, put_places);
}

#if CF_SIMD_X86
CF_TARGET_AVX2 CF_INLINE uint64_t match_avx2(const uint8_t *text, char byte)
{
    __m256i wanted = _mm256_set1_epi8(byte);
    __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)text), wanted);
    __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)text + 1), wanted);

    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

CF_TARGET_AVX2 static void scan_avx2(cf_structural *structural, cf_grid *grid, size_t to,
                                     cf_buf *breaks)
{
    scan(structural, grid, to, breaks, match_avx2, put_places);
}

CF_TARGET_AVX512 CF_INLINE uint64_t match_avx512(const uint8_t *text, char byte)
{
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(text), _mm512_set1_epi8(byte));
}

CF_TARGET_AVX512 CF_INLINE void put_places_avx512(uint32_t *out, uint64_t bits, uint32_t base)
{
    __m512i places =
        _mm512_add_epi32(_mm512_set1_epi32((int)base),
                         _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));

#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; i++, bits >>= 16) {
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi32((uint16_t)bits, places));
        out += __builtin_popcount((uint16_t)bits);
        places = _mm512_add_epi32(places, _mm512_set1_epi32(16));
    }
}

CF_TARGET_AVX512 static void scan_avx512(cf_structural *structural, cf_grid *grid, size_t to,
                                         cf_buf *breaks)
{
    scan(structural, grid, to, breaks, match_avx512, put_places_avx512);
}
#endif

int cf_structural_scan(cf_structural *structural, cf_grid *grid, size_t to, cf_buf *breaks)
{
    static void (*const kernels[CF_SIMD_LEVELS])(cf_structural *, cf_grid *, size_t, cf_buf *) = {
        scan_portable,
#if CF_SIMD_X86
        scan_avx2,
        scan_avx512,
#endif
    };
    size_t room = (to - structural->scanned + CF_STRUCTURAL_STRIDE) * sizeof(uint32_t);

    if (cf_buf_reserve(&grid->ends, room) < 0 || cf_buf_reserve(breaks, room) < 0)
        return -ENOMEM;
    kernels[cf_simd_level()](structural, grid, to, breaks);
    return 0;
}
