/* Arrays of numbers, such as a model's weights, whose low bytes are noise and whose high bytes are
 * not. They compress once each byte of a value has a plane of its own, and far better as the
 * differences from an earlier state, which share no run of bytes with it. */
#ifndef CF_TENSOR_H
#define CF_TENSOR_H
#include "codec/core/buf.h"
#include "codec/delta/cdc.h"

/* Arrays are cut at multiples of this, so that each piece faces the same values in the next state.
 */
#define CF_TENSOR_CUT ((size_t)512 << 10)

/* The bytes of a value, 2, 4 or 8, plus 16 times those that come before the first whole value. */
typedef unsigned cf_tensor_code;

/* The length of the safetensors or .npy header that a file starts with, or 0. */
uint64_t cf_tensor_header(cf_bytes head);
/* Says from a sample how the bytes split into values, or gives 0 if they do not look like any. */
cf_tensor_code cf_tensor_detect(cf_bytes bytes);
/* Hashes that another state of the same values is likely to share. `place` tells apart the pieces
 * of one file. */
cf_sketch cf_tensor_sketch(cf_tensor_code code, cf_bytes bytes, uint64_t place);

/* In these, `base` is laid against the bytes so that their ends meet, and values that it does not
 * reach stay as they are. It may be empty. */

/* Estimates the bits in 1,024 that taking differences saves, or gives 0 if that is too few. */
unsigned cf_tensor_gain(cf_tensor_code code, cf_bytes base, cf_bytes bytes);
/* Fills as many bytes of `out` as it is given. */
void cf_tensor_split(cf_tensor_code code, cf_bytes base, cf_bytes bytes, uint8_t *out);
/* Undoes that. Returns 0, or -EBADMSG for a code that is none. */
int cf_tensor_join(uint64_t code, cf_bytes base, cf_bytes planes, uint8_t *out);
#endif
