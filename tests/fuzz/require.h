/* A fuzz target's assertion. The fuzzer takes the abort for a finding. */
#ifndef CF_FUZZ_REQUIRE_H
#define CF_FUZZ_REQUIRE_H
#include <stdbool.h>
#include <stdlib.h>

static inline void require(bool holds)
{
    if (!holds)
        abort();
}
#endif
