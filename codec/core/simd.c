#include "codec/core/simd.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[CF_SIMD_LEVELS] = {"portable", "avx2", "avx512"};

/* CF_SIMD_LEVELS until first asked for. Threads that race to set it agree on the value. */
static _Atomic cf_simd current = CF_SIMD_LEVELS;

/* The compiler's checks include whether the system saves the wide registers. */
static cf_simd best_supported(void)
{
#if CF_SIMD_X86
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") ||
        !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("popcnt"))
        return CF_SIMD_PORTABLE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512cd") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512vl"))
        return CF_SIMD_AVX2;
    return CF_SIMD_AVX512;
#else
    return CF_SIMD_PORTABLE;
#endif
}

/* CF_SIMD_LEVELS for a name that is not a level's. */
static cf_simd requested(void)
{
    const char *name = getenv("COLFS_SIMD");
    cf_simd level = CF_SIMD_PORTABLE;

    if (!name || !*name)
        return best_supported();
    while (level < CF_SIMD_LEVELS && strcmp(name, names[level]) != 0)
        level++;
    return level;
}

cf_simd cf_simd_level(void)
{
    cf_simd level = atomic_load_explicit(&current, memory_order_relaxed);

    if (level == CF_SIMD_LEVELS) {
        level = cf_simd_problem() ? best_supported() : requested();
        atomic_store_explicit(&current, level, memory_order_relaxed);
    }
    return level;
}

const char *cf_simd_name(void)
{
    return names[cf_simd_level()];
}

const char *cf_simd_problem(void)
{
    cf_simd level = requested();

    if (level == CF_SIMD_LEVELS)
        return "COLFS_SIMD must be portable, avx2 or avx512; unset it to use the best kernel";
    if (level > best_supported())
        return "this processor cannot run the kernel that COLFS_SIMD names; "
               "unset it to use the best one";
    return NULL;
}

bool cf_simd_use(cf_simd level)
{
    if (level > best_supported())
        return false;
    atomic_store_explicit(&current, level, memory_order_relaxed);
    return true;
}
