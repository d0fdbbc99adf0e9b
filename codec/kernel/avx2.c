/* The kernels on AVX2. */
#include "codec/kernel/kernels.h"

#if CF_SIMD_X86
#include <immintrin.h>

#define TARGET CF_TARGET_AVX2
#define KERNELS cf_kernels_avx2

typedef uint32_t v32 __attribute__((vector_size(32)));
typedef uint64_t v64 __attribute__((vector_size(32)));

/* Swaps the middle quarters, since most shuffles stay within 128 bits. */
TARGET static inline __m256i cross(v64 lanes)
{
    return _mm256_permute4x64_epi64((__m256i)lanes, _MM_SHUFFLE(3, 1, 2, 0));
}

TARGET static inline v64 low_half(v32 lanes)
{
    return (v64)_mm256_cvtepu32_epi64(_mm256_castsi256_si128((__m256i)lanes));
}

TARGET static inline v64 high_half(v32 lanes)
{
    return (v64)_mm256_cvtepu32_epi64(_mm256_extracti128_si256((__m256i)lanes, 1));
}

TARGET static inline v32 narrow(v64 low, v64 high)
{
    return (v32)cross((v64)_mm256_shuffle_ps((__m256)low, (__m256)high, _MM_SHUFFLE(2, 0, 2, 0)));
}

TARGET static inline void store_pairs(void *to, v64 low, v64 high)
{
    _mm256_storeu_si256(to, _mm256_unpacklo_epi64(cross(low), cross(high)));
    _mm256_storeu_si256((__m256i *)to + 1, _mm256_unpackhi_epi64(cross(low), cross(high)));
}

#include "codec/kernel/lanes.h"

#include "codec/kernel/loops.h"
#endif
