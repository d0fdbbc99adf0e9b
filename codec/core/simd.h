/* Chooses, once a process, which instruction set the kernels use.
 *
 * Invariants: the level never exceeds what the processor and the system support; every level
 * reads and writes the same bytes. COLFS_SIMD=portable|avx2|avx512 forces a level. */
#ifndef CF_SIMD_H
#define CF_SIMD_H
#include <stdbool.h>

typedef enum cf_simd { CF_SIMD_PORTABLE, CF_SIMD_AVX2, CF_SIMD_AVX512, CF_SIMD_LEVELS } cf_simd;

/* What a function of each level may use. They exist only where CF_SIMD_X86 is 1. */
#if defined(__x86_64__)
#define CF_SIMD_X86 1
#define CF_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define CF_TARGET_AVX512                                                                           \
    __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512cd,avx512dq,avx512vl")))
#else
#define CF_SIMD_X86 0
#endif

/* The level in use: the one COLFS_SIMD names if it can run here, else the best that can. */
cf_simd cf_simd_level(void);
const char *cf_simd_name(void);
/* NULL, or a sentence for the user on why COLFS_SIMD is not being followed. */
const char *cf_simd_problem(void);
/* Switches level, for tests and benchmarks. False, and no change, if it cannot run here. */
bool cf_simd_use(cf_simd level);
#endif
