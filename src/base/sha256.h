/* SHA-256, for names of content that must not collide even on purpose. */
#ifndef CF_SHA256_H
#define CF_SHA256_H
#include <stddef.h>
#include <stdint.h>

#define CF_SHA256_BYTES 32

typedef struct cf_sha256 {
    uint64_t state[16];
} cf_sha256;

void cf_sha256_start(cf_sha256 *hash);
void cf_sha256_add(cf_sha256 *hash, const void *bytes, size_t len);
/* The hash of the bytes so far. More may be added afterwards. */
void cf_sha256_get(const cf_sha256 *hash, uint8_t out[CF_SHA256_BYTES]);
#endif
