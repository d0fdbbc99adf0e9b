/* The hash of a whole file, which finds damage.
 *
 * It is XXH3-128 and then 16 zero bytes, or else SHA-256. New ones are the first kind: a hash
 * names nothing, so it need not resist a forger, and SHA-256 can slow an import by a tenth. */
#ifndef CF_FILE_HASH_H
#define CF_FILE_HASH_H
#include <stdbool.h>

#include "src/base/sha256.h"

#define CF_FILE_HASH_BYTES CF_SHA256_BYTES

typedef struct cf_file_hash {
    union {
        _Alignas(64) uint8_t xxh3[640];
        cf_sha256 sha256;
    };
    bool is_sha256;
} cf_file_hash;

/* `like` is the hash that the result will be compared with, or NULL. */
void cf_file_hash_start(cf_file_hash *hash, const uint8_t *like);
void cf_file_hash_add(cf_file_hash *hash, const void *bytes, size_t len);
/* The hash of the bytes so far. More may be added afterwards. */
void cf_file_hash_get(const cf_file_hash *hash, uint8_t out[CF_FILE_HASH_BYTES]);
#endif
