/* The kernels on AVX-512. */
#include "codec/kernel/kernels.h"

#if CF_SIMD_X86
#include <immintrin.h>

#define TARGET CF_TARGET_AVX512
#define KERNELS cf_kernels_avx512

typedef uint32_t v32 __attribute__((vector_size(64)));
typedef uint64_t v64 __attribute__((vector_size(64)));

TARGET static inline v64 low_half(v32 lanes)
{
    return (v64)_mm512_cvtepu32_epi64(_mm512_castsi512_si256((__m512i)lanes));
}

TARGET static inline v64 high_half(v32 lanes)
{
    return (v64)_mm512_cvtepu32_epi64(_mm512_extracti64x4_epi64((__m512i)lanes, 1));
}

TARGET static inline v32 narrow(v64 low, v64 high)
{
    const v32 evens = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};

    return (v32)_mm512_permutex2var_epi32((__m512i)low, (__m512i)evens, (__m512i)high);
}

TARGET static inline void store_pairs(void *to, v64 low, v64 high)
{
    const v64 first = {0, 8, 1, 9, 2, 10, 3, 11}, second = first + 4;

    _mm512_storeu_si512(to, _mm512_permutex2var_epi64((__m512i)low, (__m512i)first, (__m512i)high));
    _mm512_storeu_si512((__m512i *)to + 1,
                        _mm512_permutex2var_epi64((__m512i)low, (__m512i)second, (__m512i)high));
}

#include "codec/kernel/lanes.h"

#include "codec/kernel/loops.h"
#endif
