/* The kernels on 16-byte vectors, which the compiler maps to whatever the processor has. */
#include "codec/kernel/kernels.h"

#include <string.h>

#define TARGET
#define KERNELS cf_kernels_portable

typedef uint32_t v32 __attribute__((vector_size(16)));
typedef uint64_t v64 __attribute__((vector_size(16)));

static inline v64 low_half(v32 lanes)
{
    return (v64)(v32){lanes[0], 0, lanes[1], 0};
}

static inline v64 high_half(v32 lanes)
{
    return (v64)(v32){lanes[2], 0, lanes[3], 0};
}

static inline v32 narrow(v64 low, v64 high)
{
    return (v32){(uint32_t)low[0], (uint32_t)low[1], (uint32_t)high[0], (uint32_t)high[1]};
}

static inline void store_pairs(void *to, v64 low, v64 high)
{
    v64 first = {low[0], high[0]}, second = {low[1], high[1]};

    memcpy(to, &first, sizeof first);
    memcpy((uint8_t *)to + sizeof first, &second, sizeof second);
}

#include "codec/kernel/lanes.h"

#include "codec/kernel/loops.h"
