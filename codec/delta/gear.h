/* The table behind the rolling hashes of cuts and sketches.
 *
 * `hash = (hash << n) + cf_gear[byte]` forgets a byte once it is shifted out, so the hash depends
 * on the last width / n bytes alone, and its top bits on all of them. */
#ifndef CF_GEAR_H
#define CF_GEAR_H
#include <stdint.h>

extern const uint64_t cf_gear[256];
#endif
