#include "tests/support/unit.h"

uint64_t test_random(uint64_t *seed)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15U;

    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}
