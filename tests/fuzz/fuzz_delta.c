/* The first byte splits the rest into a base and an input, which is applied as a delta, and then
 * encoded as a target that must come back. */
#include <stdlib.h>
#include <string.h>

#include "codec/delta/delta.h"

#define RESULT_MAX (1U << 20)

static void apply_untrusted(cf_bytes base, cf_bytes delta)
{
    cf_bytes header = delta;

    cf_bytes_varint(&header);
    size_t len = cf_bytes_varint(&header) % RESULT_MAX;
    uint8_t *out = malloc(len ? len : 1);
    cf_delta_apply(base, delta, out, len);
    free(out);
}

static void round_trip(cf_bytes base, cf_bytes target)
{
    uint8_t *out = malloc(target.left ? target.left : 1);
    cf_buf delta = {0};

    if (cf_delta_encode(base, target, SIZE_MAX, &delta) != 0 ||
        cf_delta_apply(base, cf_bytes_of(delta.data, delta.len), out, target.left) != 0 ||
        memcmp(out, target.at, target.left) != 0)
        abort();
    cf_buf_free(&delta);
    free(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    size_t len = CF_MIN((size_t)data[0] * 8, size - 1);
    /* A copy of its own lets AddressSanitizer catch a read past the base. */
    uint8_t *base = memcpy(malloc(len ? len : 1), data + 1, len);
    cf_bytes input = cf_bytes_of(data + 1 + len, size - 1 - len);

    apply_untrusted(cf_bytes_of(base, len), input);
    round_trip(cf_bytes_of(base, len), input);
    free(base);
    return 0;
}
