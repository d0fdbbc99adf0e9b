#include "codec/core/half.h"

#include <pthread.h>

#define FINITE_HALVES 0x7c00

static float shortest[FINITE_HALVES];

/* Tries ever finer steps. Powers of ten up to these are exact, so each candidate is rounded once.
 */
static float find_shortest(uint16_t half)
{
    double value = cf_half_to_float(half), up = 1e4, down = 1;

    for (;;) {
        double steps = value * down / up, nearest = nearbyint(steps);
        /* A power of two has more room above it than below. */
        for (int above = 0; above <= (nearest < steps); above++) {
            double candidate = (nearest + above) * up / down;
            if (cf_half_from_double(candidate) == half)
                return (float)candidate;
        }
        if (up > 1)
            up /= 10;
        else
            down *= 10;
    }
}

static void fill_shortest(void)
{
    for (uint16_t half = 0; half < FINITE_HALVES; half++)
        shortest[half] = find_shortest(half);
}

float cf_half_shortest(uint16_t half)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if ((half & 0x7fff) >= FINITE_HALVES)
        return cf_half_to_float(half);
    pthread_once(&once, fill_shortest);
    return half >> 15 ? -shortest[half & 0x7fff] : shortest[half];
}
