#include "src/base/checksum.h"

#include <string.h>
#include <xxhash.h>

int cf_checksum_add(cf_buf *out, size_t start)
{
    uint64_t checksum = out->failed ? 0 : XXH3_64bits(out->data + start, out->len - start);

    return cf_buf_add(out, &checksum, sizeof checksum);
}

bool cf_checksum_take(cf_bytes *message)
{
    uint64_t checksum;

    if (message->left < sizeof checksum)
        return false;
    message->left -= sizeof checksum;
    memcpy(&checksum, message->at + message->left, sizeof checksum);
    return checksum == XXH3_64bits(message->at, message->left);
}
