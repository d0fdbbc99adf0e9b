#include "codec/delta/gear.h"

/* SplitMix64's outputs, worked out by the compiler. */
#define FOLD(x, shift) ((x) ^ ((x) >> (shift)))
#define STATE(i) (((i) + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15))
#define ROUND1(i) (FOLD(STATE(i), 30) * UINT64_C(0xbf58476d1ce4e5b9))
#define ROUND2(i) (FOLD(ROUND1(i), 27) * UINT64_C(0x94d049bb133111eb))
#define GEAR1(i) FOLD(ROUND2(i), 31)
#define GEAR4(i) GEAR1(i), GEAR1((i) + 1), GEAR1((i) + 2), GEAR1((i) + 3)
#define GEAR16(i) GEAR4(i), GEAR4((i) + 4), GEAR4((i) + 8), GEAR4((i) + 12)
#define GEAR64(i) GEAR16(i), GEAR16((i) + 16), GEAR16((i) + 32), GEAR16((i) + 48)

const uint64_t cf_gear[256] = {GEAR64(0), GEAR64(64), GEAR64(128), GEAR64(192)};
