/* Splitting into planes and joining them gives the bytes back, whatever the code and the base. The
 * input is a code, the base's share in 256ths, and the bytes of both. */
#include <stdlib.h>
#include <string.h>

#include "codec/delta/tensor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cf_bytes bytes = cf_bytes_of(data, size);
    uint8_t code = cf_bytes_byte(&bytes), share = cf_bytes_byte(&bytes);
    size_t base_len = bytes.left * share / 256;
    cf_bytes base = cf_bytes_of(cf_bytes_take(&bytes, base_len), base_len);

    if (bytes.failed || bytes.left == 0)
        return 0;
    uint8_t *planes = malloc(bytes.left), *again = malloc(bytes.left);
    cf_tensor_code found = cf_tensor_detect(bytes);
    if (found)
        cf_tensor_sketch(found, bytes, cf_tensor_header(bytes));
    if (cf_tensor_join(code, base, bytes, again) == 0) {
        cf_tensor_gain(code, base, bytes);
        cf_tensor_split(code, base, bytes, planes);
        if (cf_tensor_join(code, base, cf_bytes_of(planes, bytes.left), again) < 0 ||
            memcmp(again, bytes.at, bytes.left) != 0)
            abort();
    }
    free(planes);
    free(again);
    return 0;
}
