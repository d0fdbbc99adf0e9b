/* Deltas in Git's format: two varints, the base's length and the result's, then instructions.
 *
 *     0nnnnnnn, n bytes              insert n bytes, 1 to 127
 *     1sssoooo, up to 4 + 3 bytes    copy from the base; each set bit brings one byte of the offset
 *                                    or the length, low byte first; a length of 0 is 65,536 */
#ifndef CF_DELTA_H
#define CF_DELTA_H
#include "codec/core/buf.h"

/* Replaces `out` with a delta that turns `base` into `target`. Fails with -E2BIG as soon as it
 * would pass `limit` bytes, with -EOVERFLOW for a base of 4 GiB, or with -ENOMEM. */
int cf_delta_encode(cf_bytes base, cf_bytes target, size_t limit, cf_buf *out);

/* Fills exactly `out_len` bytes, or fails with -EBADMSG and leaves `out` unspecified. */
int cf_delta_apply(cf_bytes base, cf_bytes delta, uint8_t *out, size_t out_len);
#endif
